"""What the HMM estimators share: each track is filtered with a model (equation 6)."""

from typing import TYPE_CHECKING

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.estimators.base import Clock, Estimator

if TYPE_CHECKING:
    from agents_sim.markov import Filters


class Filtering(Estimator):
    _filters: "Filters"

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        return self._filters.observe(tracks, outcomes, elapsed)

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        return self._filters.forecast(tracks, elapsed)

    def uses_elapsed(self, clock: Clock) -> bool:
        return clock == "step"
