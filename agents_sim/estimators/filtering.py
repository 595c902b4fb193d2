"""What the HMM estimators share: each track is filtered with a model (equation 6)."""

import numpy as np

from agents_sim import markov
from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.estimators.base import Clock, Estimator
from agents_sim.estimators.rearranging import NEW


class Filtering(Estimator):
    _filters: "markov.Filters"

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        return self._filters.observe(tracks, outcomes, elapsed)

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        return self._filters.forecast(tracks, elapsed)

    def uses_elapsed(self, clock: Clock) -> bool:
        return clock == "step"

    def _continue_in(self, filters: "markov.Filters", sources: Indices) -> None:
        """Hand beliefs on to new filters. A stack of models may have gained or lost padding."""
        old, new = self._filters.beliefs, filters.beliefs
        kept, states = np.flatnonzero(sources != NEW), min(old.shape[1], new.shape[1])
        new[kept, :states] = old[sources[kept], :states]
        self._filters = filters
