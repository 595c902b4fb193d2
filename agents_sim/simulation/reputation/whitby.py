import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from agents_sim.arrays import Array, Floats, Indices, Offsets
from agents_sim.compiled import inlined, kernel
from agents_sim.simulation.reputation.base import Opinions
from agents_sim.simulation.reputation.beta_distribution import beta_mass
from agents_sim.simulation.reputation.pooled import Pooled


@dataclass
class Whitby(Pooled):
    """Pooled, less the witnesses who find the pooled mean implausible (Whitby and others).

    A witness is dropped if that mean lies in either `quantile` tail of its own Beta distribution.
    This is repeated until nobody is dropped.
    """

    quantile: Annotated[float, Field(ge=0, lt=0.5)] = 0.01
    needs_two_outcomes = True

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        offsets, pairs = self.circle.offsets, self.circle.pairs
        self._heard, self._kept = np.empty(own.counts.shape), np.empty(len(pairs), np.bool_)
        bounds = np.empty((len(reports.dates), 4))
        _start_bounds(reports.counts, self.quantile, bounds)
        evidence = own.counts, reports.counts, self.prior
        _filter(offsets, pairs, *evidence, self.quantile, bounds, self._kept, self._heard)

    def credibility(self) -> Floats:
        return self._kept.astype(np.float64)


@kernel
def _start_bounds(counts: Floats, quantile: float, bounds: Floats) -> None:
    """An opinion rejects means up to column 0 and from column 3, and accepts those from 1 to 2."""
    for row in range(len(counts)):
        a, b = counts[row, 1] + 1, counts[row, 0] + 1
        mean = a / (a + b)
        deviation = math.sqrt(mean * (1 - mean) / (a + b + 1))
        # With a, b ≥ 1, over 1% lies beyond 0.98 deviations. The exponential limit has least.
        reach = 0.98 * deviation if quantile <= 0.01 else -1.0
        bounds[row, 0], bounds[row, 3] = -1.0, 2.0
        bounds[row, 1], bounds[row, 2] = mean - reach, mean + reach


@kernel
def _filter(
    offsets: Offsets,
    pairs: Indices,
    own: Floats,
    counts: Floats,
    prior: float,
    quantile: float,
    bounds: Floats,
    kept: Array,
    heard: Floats,
) -> None:
    for option in range(len(heard)):
        first, stop = np.uint64(offsets[option]), np.uint64(offsets[option + 1])
        for witness in range(first, stop):
            kept[witness] = True
        dropping = True
        while dropping:
            failures = successes = 0.0
            for witness in range(first, stop):
                failures += counts[np.uint32(pairs[witness]), 0] * kept[witness]
                successes += counts[np.uint32(pairs[witness]), 1] * kept[witness]
            heard[option, 0], heard[option, 1] = failures, successes
            failures, successes = failures + own[option, 0], successes + own[option, 1]
            mean = (successes + prior) / (failures + successes + 2 * prior)
            dropping = False
            for witness in range(first, stop):
                pair = np.uint32(pairs[witness])
                if kept[witness] and not _accepts(counts[pair], mean, quantile, bounds[pair]):
                    kept[witness], dropping = False, True


@inlined
def _accepts(counts: Floats, mean: float, quantile: float, bounds: Floats) -> bool:
    """Many observers ask the same witness, so each answer narrows what must be worked out."""
    if bounds[1] <= mean <= bounds[2]:
        return True
    if mean <= bounds[0] or mean >= bounds[3]:
        return False
    below = beta_mass(counts[0], counts[1], 0.0, mean)
    if below < quantile:
        bounds[0] = mean
    elif below > 1 - quantile:
        bounds[3] = mean
    else:
        bounds[1], bounds[2] = min(bounds[1], mean), max(bounds[2], mean)
    return quantile <= below <= 1 - quantile
