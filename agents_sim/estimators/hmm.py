import math
from typing import Annotated

import numpy as np
from pydantic import Field

from agents_sim import markov
from agents_sim.arrays import Array, Floats, Indices, Outcomes
from agents_sim.compiled import kernel, spread
from agents_sim.errors import InputError
from agents_sim.estimators.filtering import Filtering
from agents_sim.estimators.memory import ENTRY, Memory
from agents_sim.estimators.rearranging import carried
from agents_sim.estimators.state_counts import MOST_STATES, best_models
from agents_sim.markov.histories import Histories
from agents_sim.markov.packing import pack, unpack
from agents_sim.specs import NonNegative

_SCHEDULE = np.dtype(
    [("surprise", "f8"), ("fit_at", "f8"), ("length", "i8"), ("fitted", "i8"), ("due", "?")],
    align=True,
)
_ROWS_AT_ONCE = 1 << 15


class FittedHMM(Filtering):
    """Fits an HMM to each history (equation 5) and predicts with it (equation 6).

    Asked about a whole history, it fits all of it. Fed as outcomes arrive, it filters, and fits
    afresh whenever a track's total log loss has grown by the factor `growth`: rarely while the
    model holds, and at once when it fails. The lengths fitted never add up to more than
    3 / (growth - 1) times the history, so the cost for each outcome is constant.

    With `states="auto"`, each fit also chooses the number of states.
    """

    def __init__(
        self,
        states: int | str = 2,
        pseudocount: NonNegative = 1.0,
        restarts: Annotated[int, Field(ge=1, le=1000)] = 4,
        growth: Annotated[float, Field(ge=1, le=2)] = 1.02,
    ) -> None:
        if str(states).lower() != "auto" and states not in range(1, 65):
            raise InputError(f"states is {states!r}, but should be from 1 to 64, or auto.")
        self.states: int | str = "auto" if isinstance(states, str) else states
        self.pseudocount = pseudocount
        self.restarts, self.growth = restarts, growth

    def allocate(self, tracks: int) -> None:
        uniform = np.repeat(self._uniform()[None], tracks, axis=0)
        self._filters = markov.Filters(uniform, np.arange(tracks, dtype=np.int32))
        self._memory = Memory(tracks)
        self._schedule = np.zeros(tracks, _SCHEDULE)

    def rearrange(self, sources: Indices) -> None:
        models = carried(self._filters.models, sources, self._uniform())
        self._continue_in(markov.Filters(models, np.arange(len(sources), dtype=np.int32)), sources)
        self._memory.rearrange(sources)
        self._schedule = carried(self._schedule, sources)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        predictions = np.empty((len(tracks), self.outcomes))
        for first in range(0, len(tracks), _ROWS_AT_ONCE):
            rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(tracks)))
            # A round takes each track as far as its next fit, so that fits are made in batches.
            while len(rows):
                guesses = super().observe(tracks[rows], outcomes[rows], elapsed[rows])
                held = np.empty(len(rows), np.bool_)
                growth = float(self.growth)
                _hold_for_fits(self._schedule, growth, tracks[rows], outcomes[rows], guesses, held)
                taken, rows = rows[~held], rows[held]
                predictions[taken] = guesses[~held]
                self._memory.append(tracks[taken], outcomes[taken], elapsed[taken])
                self._refit(np.unique(tracks[taken][self._schedule["due"][tracks[taken]]]))
        return predictions

    def predict_each(self, histories: Histories, elapsed: Indices) -> Floats:
        tracks = np.arange(len(elapsed), dtype=np.int32)
        filters = markov.Filters(self._fit(histories), tracks)
        filters.refilter(tracks, histories)
        predictions = filters.forecast(tracks, elapsed)
        predictions[np.diff(histories.starts) == 0] = 1 / self.outcomes
        return predictions

    def footprint(self, tracks: float, used: float, observed: float) -> float:
        return tracks * (self._uniform().nbytes + _SCHEDULE.itemsize) + observed * ENTRY.itemsize

    def model(self, track: int) -> "markov.HMM":
        """The model that a track has learned so far."""
        initial, transition, emission = unpack(self._filters.models[track])
        states = np.count_nonzero(emission.any(axis=1))  # The others are padding.
        return markov.HMM(initial[:states], transition[:states, :states], emission[:states])

    def _uniform(self) -> Floats:
        states = MOST_STATES if isinstance(self.states, str) else self.states
        by_state = np.full((1 + states, states), 1 / states)
        by_outcome = np.full((states, self.outcomes), 1 / self.outcomes)
        return pack(by_state[0], by_state[1:], by_outcome)

    def _fit(self, histories: Histories) -> Floats:
        if isinstance(self.states, str):
            return best_models(histories, self.outcomes, self._fit_with)
        return self._fit_with(histories, self.states).packed

    def _fit_with(self, histories: Histories, states: int) -> "markov.Fits":
        return markov.fit_hmms(
            histories, states, self.outcomes, restarts=self.restarts, pseudocount=self.pseudocount
        )

    def _refit(self, tracks: Indices) -> None:
        def work(first: int, stop: int) -> None:
            own = tracks[first:stop]
            histories = self._memory.recall(own)
            self._filters.models[own] = self._fit(histories)
            self._filters.refilter(own, histories)

        self._schedule["due"][tracks] = False
        outcomes = self._schedule["length"][tracks].sum() + 50 * len(tracks)
        spread(work, len(tracks), nanoseconds=30 * self.restarts * outcomes)


@kernel
def _hold_for_fits(
    schedule: Array,
    growth: float,
    tracks: Indices,
    outcomes: Outcomes,
    predictions: Floats,
    held: Array,
) -> None:
    """Mark the tracks that fall due, and hold their later rows until they have been fitted."""
    for row, track in enumerate(tracks):
        plan = schedule[track]
        held[row] = plan.due
        if not plan.due:
            plan.length += 1
            plan.surprise -= math.log(max(predictions[row, outcomes[row]], 1e-9))
            affordable = (plan.fitted + plan.length) * (growth - 1) <= 3 * plan.length
            if plan.surprise >= plan.fit_at and affordable:
                plan.due, plan.fit_at = True, plan.surprise * growth
                plan.fitted += plan.length
