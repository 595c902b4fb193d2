import math
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from agents_sim import markov
from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.estimators.filtering import Filtering
from agents_sim.estimators.memory import Memory
from agents_sim.markov.histories import Histories
from agents_sim.markov.packing import pack
from agents_sim.specs import NonNegative


class FittedHMM(Filtering):
    """Fits an HMM to each history (equation 5) and predicts with it (equation 6).

    Asked about a whole history, it fits all of it. Fed as outcomes arrive, it fits afresh
    whenever a history has grown by the factor `growth`, and filters in between. The lengths that
    it fits form a geometric series, so the cost for each outcome is constant.
    """

    def __init__(
        self,
        states: Annotated[int, Field(ge=1, le=64)] = 2,
        pseudocount: NonNegative = 1.0,
        restarts: Annotated[int, Field(ge=1, le=1000)] = 4,
        growth: Annotated[float, Field(ge=1, le=100)] = 1.2,
    ) -> None:
        self.states, self.pseudocount = states, pseudocount
        self.restarts, self.growth = restarts, growth

    def allocate(self, tracks: int) -> None:
        by_state = np.full((tracks, 1 + self.states, self.states), 1 / self.states)
        by_outcome = np.full((tracks, self.states, self.outcomes), 1 / self.outcomes)
        uniform = pack(by_state[:, 0], by_state[:, 1:], by_outcome)
        self._filters = markov.Filters(uniform, np.arange(tracks, dtype=np.int32))
        self._memory = Memory(tracks)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        # A round takes each track as far as its next fit, so that fits are made in batches.
        fits_at_first = self._fits_by(self._memory.lengths[tracks])
        entries, lengths = self._memory.append(tracks, outcomes, elapsed)
        fits_before = self._fits_by(lengths - 1)
        due = self._fits_by(lengths) > fits_before
        rounds = fits_before - fits_at_first
        predictions = np.empty((len(tracks), self.outcomes))
        order = np.argsort(rounds, kind="stable")
        for rows in np.split(order, np.cumsum(np.bincount(rounds))[:-1]):
            predictions[rows] = super().observe(tracks[rows], outcomes[rows], elapsed[rows])
            if len(last := rows[due[rows]]):
                histories = self._memory.recall(entries[last], lengths[last])
                self._filters.models[tracks[last]] = self._fit(histories)
                self._filters.refilter(tracks[last], histories)
        return predictions

    def predict_each(self, histories: Histories, elapsed: Indices) -> Floats:
        tracks = np.arange(len(elapsed), dtype=np.int32)
        filters = markov.Filters(self._fit(histories), tracks)
        filters.refilter(tracks, histories)
        predictions = filters.forecast(tracks, elapsed)
        predictions[np.diff(histories.starts) == 0] = 1 / self.outcomes
        return predictions

    def model(self, track: int) -> "markov.HMM":
        """The model that a track has learned so far."""
        return markov.HMM.from_packed(self._filters.models[track])

    def _fit(self, histories: Histories) -> Floats:
        options = self.states, self.outcomes
        fits = markov.fit_hmms(
            histories, *options, restarts=self.restarts, pseudocount=self.pseudocount
        )
        return fits.packed

    def _fits_by(self, lengths: Indices) -> Offsets:
        """How many fits a history of each length has had."""
        longest = 1 << int(lengths.max(initial=0)).bit_length()
        return np.searchsorted(_schedule(self.growth, longest), lengths, side="right")


@cache
def _schedule(growth: float, longest: int) -> Offsets:
    lengths = [1]
    while lengths[-1] < longest:
        lengths.append(max(lengths[-1] + 1, math.floor(lengths[-1] * growth)))
    return np.array(lengths)
