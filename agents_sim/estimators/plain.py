"""Adapts a user's class that defines only `predict(history)`."""

from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.errors import InputError
from agents_sim.estimators.base import Estimator
from agents_sim.estimators.rearranging import carried
from agents_sim.markov.distributions import checked_answers
from agents_sim.markov.histories import Histories


class _History(list[int]):
    """A list that the plug-in cannot change, which spares copying it for each call."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("predict() must not change its history. Work on list(history).")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)


class Plain(Estimator):
    """Asks the plug-in once for each new outcome, and remembers the answer."""

    def __init__(self, plug_in: Any) -> None:
        self._plug_in = plug_in
        self.outcomes = plug_in.outcomes

    def allocate(self, tracks: int) -> None:
        self._histories = np.zeros(tracks, object)  # A list is made at a track's first outcome.
        self._first = self._checked([self._answer(_History())])
        self._next = np.repeat(self._first, tracks, axis=0)

    def rearrange(self, sources: Indices) -> None:
        self._histories = carried(self._histories, sources)
        self._next = carried(self._next, sources, self._first)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        answers = []
        latest: dict[int, int] = {}
        previous = []
        for row, (track, outcome) in enumerate(
            zip(tracks.tolist(), outcomes.tolist(), strict=True)
        ):
            history = self._histories[track]
            if not history:
                history = self._histories[track] = _History()
            list.append(history, outcome)
            answers.append(self._answer(history))
            previous.append(latest.get(track, -1))
            latest[track] = row
        after, before = self._checked(answers), np.array(previous, np.int64)
        predictions: Floats = np.where(before[:, None] < 0, self._next[tracks], after[before])
        self._next[list(latest)] = after[list(latest.values())]
        return predictions

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        return self._next[tracks]

    def predict_each(self, histories: Histories, elapsed: Indices) -> Floats:
        wholes = (histories.outcomes[slice(*ends)].tolist() for ends in pairwise(histories.starts))
        return self._checked([self._answer(_History(whole)) for whole in wholes])

    def _answer(self, history: _History) -> Any:
        answer = self._plug_in.predict(history)
        # The plug-in may fill the same list or array on its next call.
        return answer.copy() if isinstance(answer, list | np.ndarray) else answer

    def _checked(self, answers: list[Any]) -> Floats:
        return checked_answers(f"{type(self._plug_in).__name__}.predict()", answers, self.outcomes)
