import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets
from agents_sim.compiled import Width, kernel, width
from agents_sim.estimators.counting import posterior_mean
from agents_sim.simulation.reputation.base import Opinions, Scheme


class Pooled(Scheme):
    """Adds every witness's counts to one's own: the Beta reputation system (Jøsang and Ismail)."""

    needs_counts = True

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        self._heard = np.empty(own.counts.shape)
        each = width(own.counts.shape[1])
        _pool(self.circle.offsets, self.circle.pairs, reports.counts, each, self._heard)

    def combine(self, own: Opinions, step: int) -> Floats:
        trust = own.counts + self._accepted(own)
        _normalise(trust, self.prior, width(trust.shape[1]))
        return trust

    def evidence(self, own: Opinions) -> Floats:
        return self._accepted(own) @ np.ones(own.counts.shape[1])

    def _accepted(self, own: Opinions) -> Floats:
        return self._heard


@kernel
def _pool(offsets: Offsets, pairs: Indices, counts: Floats, each: Width, pooled: Floats) -> None:
    for option in range(len(pooled)):
        for outcome in range(len(each)):
            total = 0.0
            for witness in range(np.uint64(offsets[option]), np.uint64(offsets[option + 1])):
                total += counts[np.uint32(pairs[witness]), outcome]
            pooled[option, outcome] = total


@kernel
def _normalise(counts: Floats, prior: float, each: Width) -> None:
    for row in range(len(counts)):
        posterior_mean(counts[row], 1.0, prior, each, counts[row])
