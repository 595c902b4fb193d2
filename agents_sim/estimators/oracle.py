import numpy as np

from agents_sim import markov
from agents_sim.arrays import Floats, Indices
from agents_sim.errors import InputError
from agents_sim.estimators.filtering import Filtering


class Oracle(Filtering):
    """Knows each provider's true model, but sees only outcomes. Its error is the floor."""

    _models: Floats | None = None

    def know(self, models: Floats, model_of_track: Indices | None = None) -> None:
        """Take a stack of packed models. Without `model_of_track`, all tracks follow the first.

        Call it before `allocate`, and again before `rearrange` for the tracks that will follow.
        """
        self._models, self._model_of_track = np.array(models), model_of_track

    def allocate(self, tracks: int) -> None:
        self._filters = self._fresh_filters(tracks)

    def rearrange(self, sources: Indices) -> None:
        self._continue_in(self._fresh_filters(len(sources)), sources)

    def _fresh_filters(self, tracks: int) -> "markov.Filters":
        if self._models is None:
            raise InputError(
                "the oracle needs the true model, which only a simulation has. With a model in "
                "hand, call its own predict(history)."
            )
        chosen = self._model_of_track
        chosen = np.zeros(tracks, np.int32) if chosen is None else chosen
        return markov.Filters(self._models, chosen, fixed=True)
