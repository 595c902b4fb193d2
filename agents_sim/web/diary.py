"""What the page remembers of the pairs that it draws, so that any of them can be inspected."""

from collections import deque
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.simulation.model import TrustModel
from agents_sim.simulation.records import Columns, Table

WINDOW = 200
NO_VISIT = -1


class Moment(NamedTuple):
    """One step, with an entry for each pair. Chances are those of the best outcome."""

    step: int
    pairs: Indices
    """Their serials."""
    outcomes: Outcomes
    truth: Floats
    trust: Floats
    """What the observer expects after the step. NaN under a scheme that only ranks."""


class Diary:
    """Every outcome of these pairs, and their truth and trust in the last `WINDOW` steps."""

    def __init__(self) -> None:
        self.moments: deque[Moment] = deque(maxlen=WINDOW)
        self._visits = Table({"pair": np.dtype("i4"), "outcome": np.dtype("i2")})

    def note(self, model: TrustModel, rows: Indices, visits: Columns) -> Moment:
        """Record the step just taken, for these rows of `World.pairs`."""
        pairs = rows.copy()
        model.world.name_pairs(pairs)
        _, met, logged = np.intersect1d(pairs, visits["pair"], True, return_indices=True)
        outcomes = np.full(len(rows), NO_VISIT, np.int16)
        outcomes[met] = visits["outcome"][logged]
        truth = model.providers.truth(rows)[:, -1].copy()
        truth[met] = visits["truth"][logged, -1]  # A visit may have moved the state since.
        self._visits.append(model.steps_done, {"pair": pairs[met], "outcome": outcomes[met]})
        self.moments.append(Moment(model.steps_done, pairs, outcomes, truth, trust_of(model, rows)))
        return self.moments[-1]

    def before_the_window(self, pair: int) -> tuple[Outcomes, Indices]:
        """A pair's earlier outcomes, and their steps."""
        visits = self._visits.read()
        first = self.moments[0].step if self.moments else 0
        kept = (visits["pair"] == pair) & (visits["step"] < first)
        return visits["outcome"][kept], visits["step"][kept]


def trust_of(model: TrustModel, rows: Indices, *, or_rank: bool = False) -> Floats:
    """With `or_rank`, a scheme that only ranks gives each provider's place in the ranking."""
    trust = np.empty(len(rows))
    for group in model.observers.values():
        first, stop = np.searchsorted(rows, [group.pairs.start, group.pairs.stop])
        options = rows[first:stop] - np.int32(group.pairs.start)
        if or_rank and group.informed and group.informed.scheme.only_ranks:
            scores = group.options.values()[options]
            below, up_to = (np.searchsorted(np.sort(scores), scores, s) for s in ("left", "right"))
            trust[first:stop] = (below + up_to) / (2 * len(scores) or 1)
        elif len(options):
            trust[first:stop] = group.options.trust(options)[:, -1]
    return trust
