"""Puts each group's members on nodes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from agents_sim.arrays import Array, Indices
from agents_sim.errors import InputError, unknown
from agents_sim.simulation.network import Network

if TYPE_CHECKING:
    from agents_sim.simulation.groups import Group

NOBODY = -1


def place(groups: Sequence["Group"], network: Network, rng: np.random.Generator) -> Indices:
    """The group on each node. Groups that name their nodes go first, and those at random last."""
    group_of_node = np.full(len(network), NOBODY, np.int32)
    order = rng.permutation(len(network))
    candidates = [_candidates(group, network, order) for group in groups]
    sizes = _sizes(groups, candidates, len(network))
    for index in sorted(range(len(groups)), key=lambda index: _turn(groups[index])):
        free = candidates[index][group_of_node[candidates[index]] == NOBODY]
        if len(free) < sizes[index]:
            raise InputError(
                f"agents.{groups[index].name}: needs {sizes[index]} nodes, but only {len(free)} "
                "that suit it are free. Lower its count, or change where the groups are placed."
            )
        group_of_node[free[: sizes[index]]] = index
    return group_of_node


def _turn(group: "Group") -> int:
    if group.names_nodes:
        return 0 if isinstance(group.place, list) else 1
    return 3 if group.place == "random" else 2


def _sizes(groups: Sequence["Group"], candidates: list[Array], nodes: int) -> list[int]:
    """Shares divide the nodes that other groups leave, by the method of largest remainders."""
    counts = np.array(
        [
            len(named) if group.count is None and group.share is None else group.count_at_start or 0
            for group, named in zip(groups, candidates, strict=True)
        ]
    )
    if counts.sum() > nodes:
        raise InputError(
            f"agents: the groups count {counts.sum()} members, but the network has {nodes} nodes. "
            "Lower the counts, or give each group a share in place of its count."
        )
    exact = np.array([group.share or 0.0 for group in groups]) * (nodes - counts.sum())
    shared = np.floor(exact + 1e-9).astype(np.int64)
    total = min(int(exact.sum() + 0.5), nodes - counts.sum())
    shared[np.argsort(shared - exact, kind="stable")[: total - shared.sum()]] += 1
    for group, size in zip(groups, shared, strict=True):
        if group.share and not size:
            raise InputError(
                f"agents.{group.name}: a share of {group.share} of {nodes - counts.sum()} nodes "
                "is nobody. Raise it, or give a count."
            )
    return [int(size) for size in counts + shared]


def _candidates(group: "Group", network: Network, order: Array) -> Array:
    """The nodes that suit a group, best first. The random `order` breaks ties."""
    wanted = group.place
    if wanted == "random":
        return order
    if isinstance(wanted, str):
        sign = -1 if wanted == "highest-degree" else 1
        return order[np.argsort(sign * network.degrees()[order], kind="stable")]
    if isinstance(wanted, list):
        names: dict[str, Sequence[object]] = {"node": network.ids}
        wanted = {"node": wanted}
    else:
        keys = sorted({key for attributes in network.attributes for key in attributes})
        names = {key: [node.get(key) for node in network.attributes] for key in keys}
    suits = np.ones(len(network), np.bool_)
    for key, values in wanted.items():
        if key not in names:
            raise InputError(f"agents.{group.name}.place: {unknown('node attribute', key, names)}")
        present = ["" if value is None else str(value) for value in names[key]]
        accepted = {str(value) for value in (values if isinstance(values, list) else [values])}
        for value in sorted(accepted - set(present)):
            choices = filter(None, present[:10_000])
            raise InputError(f"agents.{group.name}.place: {unknown(key, value, choices)}")
        suits &= [value in accepted for value in present]
    return order[suits[order]]
