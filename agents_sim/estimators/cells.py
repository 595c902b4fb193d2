from collections.abc import Iterable
from typing import Any

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Outcomes
from agents_sim.compiled import kernel
from agents_sim.errors import InputError
from agents_sim.estimators.base import Estimator
from agents_sim.estimators.rearranging import carried
from agents_sim.events.structure import Configuration, EventStructure
from agents_sim.markov.histories import as_symbols
from agents_sim.specs import Positive, Probability


class Cells(Estimator):
    """A Dirichlet model for each cell of an event structure, as in the slides.

    A cell counts, and forgets, only in the runs that decide it.
    """

    events: EventStructure | None = None

    def __init__(self, decay: Probability = 1.0, prior: Positive = 1.0) -> None:
        self.decay, self.prior = decay, prior

    def allocate(self, tracks: int) -> None:
        self._runs = self._incidence(self._structure.runs)
        self._counts = np.zeros((tracks, self._runs.shape[1]))

    def rearrange(self, sources: Indices) -> None:
        self._counts = carried(self._counts, sources)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        return self._of_runs(self._count(self._counts, tracks, self._runs[outcomes]))

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        nothing = np.zeros((len(tracks), self._runs.shape[1]), np.bool_)
        return self._of_runs(self._count(self._counts, tracks, nothing))

    def evidence(self, tracks: Indices, elapsed: Indices) -> Floats:
        """That of the first cell, which every run decides."""
        first = self._counts[tracks, : len(self._structure.cells[0])]
        evidence: Floats = (first + self.prior).sum(axis=1)
        return evidence

    def predict(self, history: Any) -> Floats:
        """The distribution of the next run. A history may hold sets of events, even partial."""
        return self._structure.distribution(self.chances(history))

    def chances(self, history: Iterable[Any]) -> dict[str, float]:
        """Each event's chance of being the one chosen in its cell, once that cell is reached."""
        seen = self._incidence([*map(self._configuration, history), frozenset()])
        chances = self._count(np.zeros((1, seen.shape[1])), np.zeros(len(seen), np.int32), seen)
        return dict(zip(self._columns(), chances[-1].tolist(), strict=True))

    @property
    def _structure(self) -> EventStructure:
        if self.events is None:
            raise InputError(
                "the cells estimator needs an event structure. Give the scenario an [events] "
                "table, or call estimator('cells', outcomes=structure)."
            )
        return self.events

    def _configuration(self, entry: Any) -> Configuration:
        if isinstance(entry, Iterable):
            return self._structure.configuration(entry)
        runs = self._structure.runs
        return [*runs, frozenset()][int(as_symbols([entry], len(runs))[0])]  # A gap is the last.

    def _columns(self) -> list[str]:
        return [event for cell in self._structure.cells for event in cell]

    def _incidence(self, configurations: list[Configuration]) -> Array:
        columns = self._columns()
        return np.array([[event in seen for event in columns] for seen in configurations])

    def _count(self, counts: Floats, tracks: Indices, seen: Array) -> Floats:
        """Learn from each row of `seen`, and return the chances as they stood before it."""
        ends = np.cumsum([0, *map(len, self._structure.cells)])
        chances = np.empty(seen.shape)
        _count(counts, ends, float(self.decay), float(self.prior), tracks, seen, chances)
        return chances

    def _of_runs(self, chances: Floats) -> Floats:
        runs: Floats = np.exp(np.log(chances) @ self._runs.T)
        return runs


@kernel
def _count(
    counts: Floats,
    ends: Array,
    decay: float,
    prior: float,
    tracks: Indices,
    seen: Array,
    chances: Floats,
) -> None:
    for row, track in enumerate(tracks):
        for cell in range(len(ends) - 1):
            total, decided = 0.0, False
            for event in range(ends[cell], ends[cell + 1]):
                total += counts[track, event] + prior
                decided |= seen[row, event]
            for event in range(ends[cell], ends[cell + 1]):
                chances[row, event] = (counts[track, event] + prior) / total
                if decided:
                    counts[track, event] = counts[track, event] * decay + seen[row, event]
