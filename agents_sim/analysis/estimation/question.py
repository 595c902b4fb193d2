"""What Monte Carlo and the exact sums share: the question, checked, and the table of answers."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from agents_sim.arrays import Floats, Outcomes
from agents_sim.errors import InputError, whole_number
from agents_sim.estimators import Estimator, estimator
from agents_sim.events.structure import EventStructure
from agents_sim.markov.histories import Histories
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


def predict_after(estimator: Estimator, rows: Outcomes) -> Floats:
    return estimator.predict_each(Histories.of_rows(rows), np.ones(len(rows), np.int32))
