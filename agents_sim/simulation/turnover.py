"""Open networks: principals join, leave or take new identities, and edges move."""

from dataclasses import replace
from itertools import count, product
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Indices
from agents_sim.compiled import kernel
from agents_sim.errors import InputError
from agents_sim.estimators.rearranging import carried
from agents_sim.simulation.casting import Casting
from agents_sim.simulation.consistency import MAX_NODES
from agents_sim.simulation.lookup import positions
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.network import Network, edge_keys, undirected_keys
from agents_sim.simulation.records import Log
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.world import World

_ROLES = 4  # A bit for serving and a bit for observing.
_TRIES = 10


class Change(NamedTuple):
    world: World
    sources: Indices
    """The old row of each pair, or -1 for a new one."""
    joined: Array
    left: Array


class Turnover:
    def __init__(self, scenario: Scenario, casting: Casting, luck: Luck, log: Log) -> None:
        self._groups, self._rewire = scenario.agents, scenario.rewire
        self._casting, self._luck, self._log = casting, luck, log
        self._roles = casting.serves + 2 * casting.observes
        self._leaves = np.array([*(group.leaves for group in self._groups), 0])
        self._lifetimes = np.array([*(group.whitewash_every or -1 for group in self._groups), -1])
        self._directed = casting.first_world.network.directed
        self._next_pair = len(casting.first_world.pairs)
        grows = any(group.joins or group.arrives > 1 for group in self._groups)
        self._degrees = self._usual_degrees(casting.first_world) if grows else []

    def remove(self, world: World, step: int, serials: list[int]) -> Change:
        stays = ~np.isin(world.serials, serials)
        nodes, _, edges = _renumbered(world, stays, np.zeros_like(stays))
        return self._settle(world, step, nodes, edges)

    def step(self, world: World, step: int, dropped: Indices) -> Change | None:
        """The world at the start of a step, in which the observers of `dropped` pairs move on."""
        groups, rng = world.group_of_node, self._luck.generator(Purpose.TURNOVER, step)
        stays = self._luck.uniforms(Purpose.LEAVING, step, world.serials) >= self._leaves[groups]
        stays |= step == 1
        washed = stays & (step - world.nodes["born"] == self._lifetimes[groups])
        arrivals = self._arrivals(step, rng)
        rewired = rng.binomial(len(world.edges), self._rewire if step > 1 else 0)
        if stays.all() and not (washed.any() or len(arrivals) or rewired or len(dropped)):
            return None

        nodes, new_row, edges = _renumbered(world, stays & ~washed, washed)
        self._casting.renamed(nodes[len(nodes) - np.count_nonzero(washed) :], step)
        settled = len(nodes)
        nodes = np.concatenate([nodes, self._casting.newcomers(arrivals, step)])
        if len(nodes) > MAX_NODES:
            raise InputError(f"agents: step {step} passes {MAX_NODES:,} members. Lower joins.")
        roles = self._roles[nodes["group"]]

        moving = rng.choice(len(edges), min(rewired, len(edges)), replace=False)
        turned = rng.random(len(moving)) < (0 if self._directed else 0.5)
        ends = np.where(turned[:, None], edges[moving, ::-1], edges[moving])
        far_roles = roles[ends[:, 1]]
        for role in np.unique(far_roles):
            edges = self._move(edges, ends[far_roles == role], roles == role, rng)
        if len(arrivals):
            edges = np.concatenate([edges, *self._edges_of_newcomers(roles, settled, rng)])
        # Last, so that what observers choose changes no other draw.
        ends = new_row[world.pairs[dropped]]
        edges = self._move(edges, ends[(ends >= 0).all(axis=1)], roles % 2 == 1, rng)
        return self._settle(world, step, nodes, edges)

    def _arrivals(self, step: int, rng: np.random.Generator) -> Indices:
        counts = [
            rng.poisson(group.joins * (step > group.arrives))
            + (group.count or 0) * (step == group.arrives > 1)
            for group in self._groups
        ]
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def _usual_degrees(self, world: World) -> list[Array]:
        """The mean edges of a node of one role with those of another: outward, and then inward."""
        roles = self._roles[world.group_of_node]
        sources, targets = roles[world.network.arcs()].T
        arcs = np.bincount(sources * _ROLES + targets, minlength=_ROLES**2).reshape(_ROLES, _ROLES)
        members = np.bincount(roles, minlength=_ROLES)[:, None]
        return [
            np.where(members > 0, side / np.maximum(members, 1), side.sum(axis=0) / len(roles))
            for side in ([arcs, arcs.T] if self._directed else [arcs])
        ]

    def _edges_of_newcomers(
        self, roles: Array, settled: int, rng: np.random.Generator
    ) -> list[Array]:
        others = [np.flatnonzero(roles == role) for role in range(_ROLES)]
        olders = np.array([rows.searchsorted(range(settled, len(roles))) for rows in others]).T
        degrees = np.array(self._degrees)[:, roles[settled:]].swapaxes(0, 1).tolist()
        edges = []
        for node, older, sides in zip(count(settled), olders.tolist(), degrees):
            for inward, role in product(range(len(sides)), range(_ROLES)):
                if size := min(int(sides[inward][role] + rng.random()), older[role]):
                    ends = np.full((size, 2), node, np.int32)
                    ends[:, 1 - inward] = others[role][rng.choice(older[role], size, replace=False)]
                    edges.append(ends)
        return edges

    def _move(self, edges: Array, ends: Array, suitable: Array, rng: np.random.Generator) -> Array:
        """Give each edge (kept end, far end) a new far end. One that finds no room stays."""
        if not len(ends):
            return edges
        keys_of = edge_keys if self._directed else undirected_keys
        # Only the edges at a kept end can move, or be in the way.
        is_kept = np.zeros(len(suitable), np.bool_)
        is_kept[ends[:, 0]] = True
        near = np.flatnonzero(np.logical_or(*is_kept.take(edges).T))
        candidates = np.flatnonzero(suitable)
        for _ in range(_TRIES):
            keys, proposals = keys_of(*edges[near].T), rng.choice(candidates, len(ends))
            rows, wanted = positions(keys, keys_of(*ends.T)), keys_of(ends[:, 0], proposals)
            done = (positions(keys, wanted) < 0) & (proposals != ends[:, 0]) & (rows >= 0)
            done &= _first_of_each(wanted) & _first_of_each(rows)
            edges[near[rows[done]]] = np.stack([ends[done, 0], proposals[done]], axis=1)
            if not len(ends := ends[~done & (rows >= 0)]):
                break
        return edges

    def _settle(self, old: World, step: int, nodes: Array, edges: Array) -> Change:
        network = Network.of(range(len(nodes)), *edges.T, directed=self._directed)
        pairs, victims = self._casting.pairs(nodes, network)
        serials = np.empty(len(pairs), np.int32)
        new = replace(
            old, nodes=nodes, edges=network.edges, pairs=pairs, victims=victims, renamed=serials
        )
        sources = positions(old.pair_keys, new.pair_keys)
        has_ended = np.ones(len(old.pairs) + 1, np.bool_)  # The last is for a source of -1.
        has_ended.put(sources, False)
        begun, ended = np.flatnonzero(sources < 0), np.flatnonzero(has_ended[:-1])
        serials[:] = sources if old.renamed is None else carried(old.renamed, sources)
        serials[begun] = self._next_pair + np.arange(len(begun))
        self._next_pair += len(begun)

        left = old.nodes[positions(new.serials, old.serials) < 0]
        joined = nodes[positions(old.serials, new.serials) < 0]
        for present, world, members, rows in (
            (False, old, left, ended),
            (True, new, joined, begun),
        ):
            who = {"node_serial": members["serial"], "group_index": members["group"]}
            self._log.turnover.append(step, who | {"present": np.bool_(present)})
            self._log.links.append(step, world.describe(rows) | {"present": np.bool_(present)})
        return Change(new, sources, joined, left)


def _renumbered(world: World, stays: Array, goes_last: Array) -> tuple[Array, Indices, Indices]:
    """The nodes that remain, the new row of each old one, and the edges that remain."""
    order = np.concatenate([np.flatnonzero(stays), np.flatnonzero(goes_last)])
    new_row = np.full(len(stays), -1, np.int32)
    new_row[order] = np.arange(len(order))
    edges = np.empty_like(world.edges)
    return world.nodes.take(order), new_row, edges[: _renumber(world.edges, new_row, edges)]


@kernel
def _renumber(old: Indices, new_row: Indices, edges: Indices) -> int:
    kept = 0
    for edge in range(len(old)):
        source, target = new_row[old[edge, 0]], new_row[old[edge, 1]]
        edges[kept, 0], edges[kept, 1] = source, target
        kept += min(source, target) >= 0
    return kept


def _first_of_each(values: Array) -> Array:
    first = np.zeros(len(values), np.bool_)
    first[np.unique(values, return_index=True)[1]] = True
    return first
