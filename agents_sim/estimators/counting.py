"""What the Beta family shares: weighted counts of outcomes, and the mean of their Dirichlet."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import Width, inlined, kernel, look_ahead, width
from agents_sim.estimators.base import Estimator
from agents_sim.estimators.rearranging import carried


class Counting(Estimator):
    def __init__(self, prior: float, decay: float = 1.0, *, decays_each_step: bool = False) -> None:
        self._weights = float(prior), float(decay), float(decay) if decays_each_step else 1.0

    def allocate(self, tracks: int) -> None:
        self._counts = np.zeros((tracks, self.outcomes))

    def rearrange(self, sources: Indices) -> None:
        self._counts = carried(self._counts, sources)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        predictions = np.empty((len(tracks), self.outcomes))
        each = width(self.outcomes)
        _observe(self._counts, *self._weights, tracks, outcomes, elapsed, each, predictions)
        return predictions

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        prior, _, idle_decay = self._weights
        predictions = np.empty((len(tracks), self.outcomes))
        each = width(self.outcomes)
        _forecast(self._counts, prior, idle_decay, tracks, elapsed, each, predictions)
        return predictions

    def counts(self, tracks: Indices, elapsed: Indices) -> Floats:
        """The weight that each outcome has by now, without the prior."""
        *_, idle_decay = self._weights
        counts: Floats = self._counts.take(tracks, axis=0)
        return counts if idle_decay == 1 else counts * (idle_decay ** (elapsed - 1))[:, None]


class Bayesian(Counting):
    """Counts with a prior, which makes a posterior whose spread is known."""

    def evidence(self, tracks: Indices, elapsed: Indices) -> Floats:
        prior, _, idle_decay = self._weights
        evidence = np.empty(len(tracks))
        _evidence(self._counts, prior, idle_decay, tracks, elapsed, width(self.outcomes), evidence)
        return evidence


@inlined
def posterior_mean(counts: Floats, kept: float, prior: float, each: Width, mean: Floats) -> None:
    """Equations 1 and 2, for any prior and any number of outcomes. With nothing known, uniform."""
    total = _total(counts, kept, prior, each)
    if total == 0:
        prior, total = 1.0, len(each)
    for outcome in range(len(each)):
        mean[outcome] = (counts[outcome] * kept + prior) / total


@kernel
def _observe(
    counts: Floats,
    prior: float,
    decay: float,
    idle_decay: float,
    tracks: Indices,
    outcomes: Outcomes,
    elapsed: Indices,
    each: Width,
    predictions: Floats,
) -> None:
    for row in range(len(tracks)):
        track, kept = np.uint32(tracks[row]), _kept(idle_decay, elapsed[row])
        look_ahead(counts, tracks, row)
        posterior_mean(counts[track], kept, prior, each, predictions[row])
        for outcome in range(len(each)):  # Equation 3, one outcome at a time.
            faded = counts[track, outcome] * (kept * decay)
            counts[track, outcome] = _flushed(faded) + np.float64(outcome == outcomes[row])


@kernel
def _forecast(
    counts: Floats,
    prior: float,
    idle_decay: float,
    tracks: Indices,
    elapsed: Indices,
    each: Width,
    predictions: Floats,
) -> None:
    for row in range(len(tracks)):
        track, kept = np.uint32(tracks[row]), _kept(idle_decay, elapsed[row])
        look_ahead(counts, tracks, row)
        posterior_mean(counts[track], kept, prior, each, predictions[row])


@kernel
def _evidence(
    counts: Floats,
    prior: float,
    idle_decay: float,
    tracks: Indices,
    elapsed: Indices,
    each: Width,
    evidence: Floats,
) -> None:
    for row, track in enumerate(tracks):
        evidence[row] = _total(counts[track], _kept(idle_decay, elapsed[row]), prior, each)


@inlined
def _total(counts: Floats, kept: float, prior: float, each: Width) -> float:
    total = 0.0
    for outcome in range(len(each)):
        total += counts[outcome] * kept + prior
    return total


@inlined
def _kept(idle_decay: float, elapsed: int) -> float:
    """The weight left after the steps that were missed: `idle_decay ** (elapsed - 1)`."""
    kept, missed = 1.0, elapsed - 1 if idle_decay < 1 else 0
    while missed > 0:
        kept *= idle_decay if missed & 1 else 1.0
        idle_decay, missed = _flushed(idle_decay * idle_decay), missed >> 1
    return kept


@inlined
def _flushed(weight: float) -> float:
    """Arithmetic on the tiniest floats is many times slower, and they change no prediction."""
    return weight if weight > 1e-100 else 0.0
