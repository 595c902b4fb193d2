"""First-hand experience, as witnesses report it, and trust that adds hearsay to it."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.estimators.base import Clock, Estimator
from agents_sim.estimators.counting import Counting
from agents_sim.estimators.rearranging import carried
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.reputation.base import Opinions, Scheme


class Experience(Tracker):
    """Hearsay never enters it, so no evidence can come back round a cycle."""

    def __init__(self, estimator: Estimator, owners: Indices, clock: Clock) -> None:
        super().__init__(estimator, owners, clock)
        self._counts = np.zeros((len(owners), estimator.outcomes))
        self._dates = np.zeros(len(owners), np.int32)
        self._latest: Opinions | None = None

    def opinions(self, step: int) -> Opinions:
        if self._latest is None:
            tracks = np.arange(len(self._dates), dtype=np.int32)
            weighs = isinstance(self.estimator, Counting)
            counts = self.counts(tracks, step) if weighs else self._counts.copy()
            self._latest = Opinions(self.forecast(tracks, step), counts, self._dates.copy())
        return self._latest

    def observe(self, tracks: Indices, outcomes: Outcomes, steps: Indices) -> Floats:
        self._counts[tracks, outcomes] += 1
        self._dates[tracks], self._latest = steps, None
        return super().observe(tracks, outcomes, steps)

    def rearrange(self, sources: Indices, owners: Indices, step: int | Indices) -> None:
        self._counts, self._dates = carried(self._counts, sources), carried(self._dates, sources)
        self._latest = None
        super().rearrange(sources, owners, step)


class Informed:
    """Answers as a `Tracker` does, from experience and hearsay together."""

    ages = True

    def __init__(self, experience: Experience, scheme: Scheme) -> None:
        self.experience, self.scheme = experience, scheme
        self._combined: Floats | None = None
        self._unread: tuple[Opinions, Opinions, int] | None = None

    def hear(self, reports: Opinions, step: int) -> None:
        """The scheme is told once it is needed, since newer reports often come first."""
        self._unread, self._combined = (self.experience.opinions(step), reports, step), None

    def begin_step(self) -> None:
        """An answer given between steps may be out of date, if the scheme knows the truth."""
        self._combined = None

    def combined(self, step: int) -> Floats:
        if self._unread:
            self.scheme.hear(*self._unread)
            self._unread = None
        if self._combined is None:
            self._combined = self.scheme.combine(self.experience.opinions(step), step)
        return self._combined

    def values(self, utilities: Floats, step: int) -> Floats:
        return self.combined(step) if self.scheme.only_ranks else self.combined(step) @ utilities

    def forecast(self, tracks: Indices, step: int) -> Floats:
        if self.scheme.only_ranks:
            return np.full((len(tracks), self.experience.estimator.outcomes), np.nan)
        return self.combined(step).take(tracks, axis=0)

    def evidence(self, tracks: Indices, step: int) -> Floats:
        self.combined(step)
        heard = self.scheme.evidence(self.experience.opinions(step))
        return self.experience.evidence(tracks, step) + heard.take(tracks)

    def observe(self, tracks: Indices, outcomes: Outcomes, steps: Indices) -> Floats:
        predictions = np.empty((0, self.experience.estimator.outcomes))
        if len(tracks):
            self.combined(int(steps[0]))
            predictions = self.forecast(tracks, int(steps[0]))
            self.scheme.learn(self.experience.opinions(int(steps[0])), tracks, outcomes)
        self.experience.observe(tracks, outcomes, steps)
        self._combined = None
        return predictions
