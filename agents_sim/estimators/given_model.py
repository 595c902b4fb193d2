import numpy as np

from agents_sim import markov
from agents_sim.errors import InputError
from agents_sim.estimators.filtering import Filtering


class GivenModel(Filtering):
    """Filters with one HMM that was fitted beforehand: the paper's H_η (equation 6)."""

    def __init__(self, model: "markov.HMM") -> None:
        self._model = model

    def allocate(self, tracks: int) -> None:
        if self._model.outcomes != self.outcomes:
            raise InputError(
                f"the HMM given as an estimator has {self._model.outcomes} outcomes, but the "
                f"behaviour has {self.outcomes}. Fit it with outcomes={self.outcomes}."
            )
        self._filters = markov.Filters(self._model.packed[None].copy(), np.zeros(tracks, np.int32))
