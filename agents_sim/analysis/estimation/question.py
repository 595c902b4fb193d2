"""What Monte Carlo and the exact sums share: the question, checked, and the table of answers."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from agents_sim import markov
from agents_sim.arrays import Floats, Outcomes
from agents_sim.errors import InputError
from agents_sim.estimators import ESTIMATORS, Estimator, estimator
from agents_sim.estimators.filtering import Filtering
from agents_sim.events.structure import EventStructure
from agents_sim.markov.histories import Histories
from agents_sim.markov.packing import unpack
from agents_sim.simulation.behaviours import BEHAVIOURS, outcomes_of
from agents_sim.specs import Spec

if TYPE_CHECKING:
    import pandas as pd

Lengths: TypeAlias = int | Iterable[int]

MAX_LENGTH = 10**7
_CELLS_AT_ONCE = 1 << 19
_HISTORIES_AT_ONCE = 4096


class Question:
    """How wrong will these estimators be about this behaviour, after so many outcomes?"""

    def __init__(
        self,
        behaviour: object,
        estimators: Mapping[str, Spec],
        length: Lengths,
        events: EventStructure | None = None,
    ) -> None:
        self.behaviour = BEHAVIOURS.spec(behaviour).build()
        self.outcomes = outcomes_of(self.behaviour)
        events = events or getattr(self.behaviour, "events", None)
        self.estimators = {
            name: estimator(spec, events or self.outcomes) for name, spec in estimators.items()
        }
        self._is_curve = isinstance(length, Iterable) and not isinstance(length, str)
        lengths: Any = length if self._is_curve else [length]
        self.lengths = [whole_number("length", each, 0, MAX_LENGTH) for each in lengths]
        if not self.lengths:
            raise InputError("there is no length. Give one, such as 300, or a list of them.")

    def batch_size(self, length: int) -> int:
        """How many histories to hold at once."""
        return max(min(_CELLS_AT_ONCE // ((length + 1) * self.outcomes), _HISTORIES_AT_ONCE), 1)

    def table(self, **columns: Floats) -> "pd.DataFrame":
        """Each column has a value for each estimator and length, or for each length."""
        import pandas as pd

        shape = len(self.estimators), len(self.lengths)
        labels = {"estimator": np.repeat(list(self.estimators), shape[1])}
        if self._is_curve:
            labels["length"] = np.tile(self.lengths, shape[0])
        values = {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()}
        return pd.DataFrame(labels | values)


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


def named(estimators: Any) -> dict[str, Spec]:
    """Check one estimator or many. Each goes by the name that the user wrote."""
    many = isinstance(estimators, Iterable) and not isinstance(estimators, str | Mapping)
    specs: dict[str, Spec] = {}
    for given in estimators if many else [estimators]:
        if hasattr(given, "emission"):  # An `HMM`, recognised without importing Numba.
            name, spec = "given HMM", ESTIMATORS.spec(GivenModel(given))
        else:
            spec = ESTIMATORS.spec(given)
            name = given.strip() if isinstance(given, str) else str(spec)
        specs[f"{name} ({len(specs) + 1})" if name in specs else name] = spec
    if not specs:
        raise InputError('there is no estimator to score. Give some, such as ["beta", "hmm"].')
    return specs


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if not isinstance(value, Real) or not low <= float(value) <= high or value % 1:
        raise InputError(f"{name} is {value!r}, but must be a whole number from {low} to {high:,}.")
    return int(float(value))


def true_predictions(models: Floats) -> Floats:
    """Equation 7 for each packed model: a row for the time before any move, then for each state."""
    return models[:, : 1 + models.shape[-1]] @ unpack(models)[2]


def predict_after(estimator: Estimator, rows: Outcomes) -> Floats:
    return estimator.predict_each(Histories.of_rows(rows), np.ones(len(rows), np.int32))
