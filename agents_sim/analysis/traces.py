"""One observer's trust in one provider over time, beside the hidden truth."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from agents_sim.errors import InputError
from agents_sim.simulation.records import Columns, World
from agents_sim.storage.runs import Run

_STEPS_TO_SHOW = 300
_ROWS_TO_SEARCH = 10_000_000


class Trace(NamedTuple):
    observer: Hashable
    provider: Hashable
    group: str
    steps: pd.DataFrame
    """By step: `truth` and `trust` as P(best outcome), and `outcome`. NaN where not recorded."""


def trace(run: Run, replicate: int, world: World, observer: Hashable, provider: Hashable) -> Trace:
    ids = [str(node) for node in world.network.ids]
    chosen = observer is not None or provider is not None
    if not chosen:
        pair = _telling_pair(run, replicate, world)
    else:
        ends = [ids.index(str(end)) if str(end) in ids else -1 for end in (observer, provider)]
        pair = next(iter(np.flatnonzero((world.pairs == ends).all(axis=1))), -1)
        if pair < 0:
            raise InputError(
                f"node {observer!r} cannot use node {provider!r}. Pick a pair that met."
            )
    source, target = world.pairs[pair]
    # Under the step clock, the provider's other visitors reveal its truth between our visits.
    revealing = (
        world.pairs[:, 1] == target
        if run.outline.clock == "step"
        else np.arange(len(world.pairs)) == pair
    )
    frames = []
    for rows in _tables(run, replicate, whole=chosen):
        kept = np.flatnonzero(revealing[rows["pair"]])
        ours = np.where(rows["pair"][kept] == pair, 1, np.nan)
        columns = {
            "step": rows["step"][kept],
            "truth": rows["truth"][kept, -1],
            "trust": rows["predicted"][kept, -1] * ours,
            "outcome": rows["outcome"][kept] * ours if "outcome" in rows else np.nan,
        }
        frames.append(pd.DataFrame(columns).groupby("step").first())
    group = run.outline.names[world.group_of_node[source]]
    steps = pd.concat(frames).groupby("step").first()
    return Trace(world.network.ids[source], world.network.ids[target], group, steps)


def _telling_pair(run: Run, replicate: int, world: World) -> int:
    """One that met often while the truth changed."""
    count, total, squares = np.zeros((3, len(world.pairs)))
    for rows in _tables(run, replicate, whole=False):
        np.add.at(count, rows["pair"], 1.0)
        np.add.at(total, rows["pair"], rows["truth"][:, -1])
        np.add.at(squares, rows["pair"], rows["truth"][:, -1] ** 2)
    return int(np.argmax(squares - total**2 / np.maximum(count, 1) + 1e-6 * count))


def _tables(run: Run, replicate: int, *, whole: bool) -> Iterator[Columns]:
    """The interactions and the snapshots, of the whole run or only of its opening."""
    seen = 0
    for visits, _, snapshots in run.records(replicate):
        for rows in (visits, snapshots):
            stop = None if whole else np.searchsorted(rows["step"], _STEPS_TO_SHOW, side="right")
            yield {name: column[:stop] for name, column in rows.items()}
        seen += len(visits["step"])
        if not whole and (
            seen > _ROWS_TO_SEARCH or visits["step"].max(initial=0) >= _STEPS_TO_SHOW
        ):
            return
