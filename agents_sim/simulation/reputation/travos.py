import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from agents_sim.arrays import Array, Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import inlined, kernel
from agents_sim.estimators.rearranging import carried
from agents_sim.simulation.reputation.base import Circle, Opinions
from agents_sim.simulation.reputation.beta_distribution import beta_mass
from agents_sim.simulation.reputation.pooled import Pooled
from agents_sim.specs import Probability

_UNIFORM_DEVIATION = math.sqrt(1 / 12)
_NO_BIN = -1


@dataclass
class Travos(Pooled):
    """Listens only while unsure, and discounts by each witness's record (Teacy and others).

    An observer is sure when `threshold` of its Beta distribution is within `epsilon` of the mean.
    An opinion falls in one of `bins`, and is believed as far as the outcomes that followed the
    same witness's earlier opinions in that bin bear them out.
    """

    epsilon: Probability = 0.2
    threshold: Probability = 0.95
    bins: Annotated[int, Field(ge=1, le=100)] = 5
    needs_two_outcomes = True

    def __post_init__(self) -> None:
        self._records = np.empty((0, self.bins, 2), np.int32)
        self._accuracies = np.empty((0, self.bins))

    def join(self, circle: Circle) -> None:
        super().join(circle)
        self._records = carried(self._records, circle.tie_sources)
        self._accuracies = carried(self._accuracies, circle.tie_sources, 1 / self.bins)

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        circle, moments = self.circle, np.empty(reports.counts.shape)
        self._bins = np.empty(len(moments), np.int8)
        self._heard = np.empty(own.counts.shape)
        _summarise(reports.counts, reports.dates, self.bins, self._bins, moments)
        asked = circle.offsets, circle.pairs, circle.ties
        _discount(*asked, self._bins, moments, self._accuracies, self._heard)

    def learn(self, own: Opinions, options: Indices, outcomes: Outcomes) -> None:
        asked = self.circle.offsets, self.circle.pairs, self.circle.ties
        _record(*asked, self._bins, options, outcomes, self._records, self._accuracies)

    def credibility(self) -> Floats:
        accuracies: Floats = self._accuracies[self.circle.ties, self._bins[self.circle.pairs]]
        return accuracies

    def _accepted(self, own: Opinions) -> Floats:
        accepted = self._heard.copy()
        _ignore_if_sure(own.counts, self.epsilon, self.threshold, accepted)
        return accepted


@kernel
def _summarise(counts: Floats, dates: Indices, count: int, bins: Array, moments: Floats) -> None:
    """Each opinion's bin, and how far its mean and deviation are from the uniform's."""
    for row in range(len(counts)):
        total = counts[row, 0] + counts[row, 1] + 2
        mean = (counts[row, 1] + 1) / total
        moments[row, 0] = mean - 0.5
        moments[row, 1] = math.sqrt(mean * (1 - mean) / (total + 1)) - _UNIFORM_DEVIATION
        # A mean on an edge belongs to the bin below, even if rounding has lifted it.
        bins[row] = int(mean * count - 1e-9) if dates[row] else _NO_BIN


@kernel
def _discount(
    offsets: Offsets,
    pairs: Indices,
    ties: Indices,
    bins: Array,
    moments: Floats,
    accuracies: Floats,
    heard: Floats,
) -> None:
    for option in range(len(heard)):
        failures = successes = 0.0
        for witness in range(np.uint64(offsets[option]), np.uint64(offsets[option + 1])):
            pair = np.uint32(pairs[witness])
            if bins[pair] != _NO_BIN:
                share = accuracies[np.uint32(ties[witness]), np.uint8(bins[pair])]
                mean = 0.5 + share * moments[pair, 0]
                deviation = _UNIFORM_DEVIATION + share * moments[pair, 1]
                total = mean * (1 - mean) / deviation**2 - 1
                # Matching moments can give a count below zero, which means nothing.
                failures += max((1 - mean) * total - 1, 0.0)
                successes += max(mean * total - 1, 0.0)
        heard[option, 0], heard[option, 1] = failures, successes


@kernel
def _record(
    offsets: Offsets,
    pairs: Indices,
    ties: Indices,
    bins: Array,
    options: Indices,
    outcomes: Outcomes,
    records: Array,
    accuracies: Floats,
) -> None:
    span = 1 / records.shape[1]
    for row, option in enumerate(options):
        for witness in range(offsets[option], offsets[option + 1]):
            tie, place = ties[witness], bins[pairs[witness]]
            if place != _NO_BIN:
                records[tie, place, outcomes[row]] += 1
                accuracies[tie, place] = _mass(
                    records[tie, place], place * span, (place + 1) * span
                )


@kernel
def _ignore_if_sure(own: Floats, epsilon: float, threshold: float, heard: Floats) -> None:
    for option in range(len(own)):
        total = own[option, 0] + own[option, 1] + 2
        mean = (own[option, 1] + 1) / total
        # The density is at most total - 1, which settles the many options with little evidence.
        may_be_sure = 2 * epsilon * (total - 1) >= threshold
        if may_be_sure and _mass(own[option], mean - epsilon, mean + epsilon) >= threshold:
            heard[option, 0] = heard[option, 1] = 0.0


@inlined
def _mass(counts: Array, low: float, high: float) -> float:
    return beta_mass(float(counts[0]), float(counts[1]), low, high)
