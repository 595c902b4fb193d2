"""Feeds an estimator from a log of steps, for the simulation and for offline analysis alike."""

from functools import lru_cache

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import kernel
from agents_sim.estimators.base import Clock, Estimator
from agents_sim.estimators.counting import Counting
from agents_sim.estimators.rearranging import carried


class Tracker:
    """Turns step numbers into the time that has elapsed on each track."""

    def __init__(self, estimator: Estimator, owners: Indices, clock: Clock) -> None:
        """`owners` has the observer of each track."""
        tracks = len(owners)
        self.estimator = estimator
        self.ages = estimator.uses_elapsed(clock)
        """Whether a forecast can change while nothing is observed."""
        self._last_seen = np.zeros(tracks if self.ages else 0, np.int32)
        estimator.allocate(tracks)
        estimator.belong_to(owners)

    def rearrange(self, sources: Indices, owners: Indices, step: int | Indices) -> None:
        """As `Estimator.rearrange`. `step` is the first step of all new tracks, or of each."""
        if self.ages:
            self._last_seen = carried(self._last_seen, sources, step - 1)
        self.estimator.rearrange(sources)
        self.estimator.belong_to(owners)

    def observe(self, tracks: Indices, outcomes: Outcomes, steps: Indices) -> Floats:
        if not self.ages:
            return self.estimator.observe(tracks, outcomes, _ones(len(tracks)))
        elapsed = np.empty(len(tracks), np.int32)
        _see(self._last_seen, tracks, steps, elapsed)
        return self.estimator.observe(tracks, outcomes, elapsed)

    def forecast(self, tracks: Indices, step: int | Indices) -> Floats:
        return self.estimator.forecast(tracks, self._elapsed(tracks, step))

    def evidence(self, tracks: Indices, step: int | Indices) -> Floats:
        return self.estimator.evidence(tracks, self._elapsed(tracks, step))

    def counts(self, tracks: Indices, step: int) -> Floats:
        """Only for an estimator that keeps counts."""
        assert isinstance(self.estimator, Counting)
        return self.estimator.counts(tracks, self._elapsed(tracks, step))

    def _elapsed(self, tracks: Indices, step: int | Indices) -> Indices:
        return step - self._last_seen.take(tracks) if self.ages else _ones(len(tracks))


@lru_cache(maxsize=8)
def _ones(size: int) -> Indices:
    return np.ones(size, np.int32)


@kernel
def _see(last_seen: Indices, tracks: Indices, steps: Indices, elapsed: Indices) -> None:
    for row, track in enumerate(tracks):
        elapsed[row], last_seen[track] = steps[row] - last_seen[track], steps[row]
