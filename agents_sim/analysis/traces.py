"""One observer's trust in one provider over time, beside the hidden truth."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from agents_sim.errors import InputError
from agents_sim.simulation.directory import Directory
from agents_sim.simulation.records import Columns
from agents_sim.simulation.world import World
from agents_sim.storage.runs import Run

_STEPS_TO_SHOW = 300
_ROWS_TO_SEARCH, _ROWS_TO_SHOW = 1_000_000, 10_000_000


class Trace(NamedTuple):
    observer: Hashable
    provider: Hashable
    group: str
    steps: pd.DataFrame
    """By step: `truth` and `trust` as P(best outcome), and `outcome`. NaN where not recorded."""


def trace(run: Run, replicate: int, world: World, observer: Hashable, provider: Hashable) -> Trace:
    chosen = observer is not None or provider is not None
    if chosen:
        source, target = (world.network.serial_of(node) for node in (observer, provider))
    else:
        source, target = world.pairs[_telling_pair(run, replicate, world)].tolist()
    # Under the step clock, the provider's other visitors reveal its truth between our visits.
    is_public = run.outline.clock == "step" and not world.victims.any()
    directory, frames, group = Directory(world), [], None
    for rows in _tables(run, replicate, directory, None if chosen else _ROWS_TO_SHOW):
        theirs = directory["provider_serial"] == target
        ours = theirs & (directory["observer_serial"] == source)
        group = next(iter(directory["group_index"][ours]), group)
        kept = np.flatnonzero((theirs if is_public else ours)[rows["pair"]])
        seen = np.where(ours[rows["pair"][kept]], 1, np.nan)
        columns = {
            "step": rows["step"][kept],
            "truth": rows["truth"][kept, -1],
            "trust": rows["predicted"][kept, -1] * seen,
            "outcome": rows["outcome"][kept] * seen if "outcome" in rows else np.nan,
        }
        frames.append(pd.DataFrame(columns).groupby("step").first())
    if group is None:
        raise InputError(f"node {observer!r} cannot use node {provider!r}. Pick a pair that met.")
    steps, id_of = pd.concat(frames).groupby("step").first(), world.network.id_of
    return Trace(id_of(source), id_of(target), run.outline.names[group], steps)


def _telling_pair(run: Run, replicate: int, world: World) -> int:
    """One of the first pairs, which met often while the truth changed, and which has trust."""
    directory, (count, total, squares) = Directory(world), np.zeros((3, len(world.pairs) + 1))
    for rows in _tables(run, replicate, directory, _ROWS_TO_SEARCH):
        pairs = np.minimum(directory["pair"][rows["pair"]], len(world.pairs))
        truth = np.where(np.isnan(rows["predicted"][:, -1]), 0, rows["truth"][:, -1])
        np.add.at(count, pairs, 1.0)
        np.add.at(total, pairs, truth)
        np.add.at(squares, pairs, truth**2)
    return int(np.argmax((squares - total**2 / np.maximum(count, 1) + 1e-6 * count)[:-1]))


def _tables(run: Run, replicate: int, directory: Directory, most: int | None) -> Iterator[Columns]:
    """The interactions and the snapshots, of the whole run or of an opening of `most` rows."""
    seen = 0
    for records in map(directory.enter, run.records(replicate)):
        for rows in (records.interactions, records.snapshots):
            stop = np.searchsorted(rows["step"], _STEPS_TO_SHOW, side="right") if most else None
            yield {name: column[:stop] for name, column in rows.items()}
        steps = records.interactions["step"]
        seen += len(steps)
        if most and (seen > most or steps.max(initial=0) >= _STEPS_TO_SHOW):
            return
