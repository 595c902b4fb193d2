"""Feeds a run's histories to an estimator that took no part in it."""

from itertools import pairwise

import numpy as np

from agents_sim.arrays import Floats
from agents_sim.estimators import estimator
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.directory import Directory
from agents_sim.simulation.records import Records
from agents_sim.storage.manifest import Outline


class Rescorer:
    """Give it each part of a replicate, just after `directory` has taken that in."""

    def __init__(
        self, spec: object, directory: Directory, models: Floats, outline: Outline
    ) -> None:
        self._directory, outcomes = directory, len(outline.utilities)
        self._estimator = estimator(spec, outcomes)
        self._models = models if len(models) else np.full((1, 2 + outcomes, 1), 1 / outcomes)
        self._tell_the_oracle()
        self._tracker = Tracker(self._estimator, directory["observer_serial"], outline.clock)

    def predict(self, records: Records) -> tuple[Floats, Floats]:
        """The predictions for each interaction and each snapshot. NaN where an oracle is lost."""
        self._follow_the_directory()
        visits, snapshots = records.interactions, records.snapshots
        at_visits, at_snapshots = (np.empty(rows["truth"].shape) for rows in (visits, snapshots))
        done = 0

        def observe_until(stop: int) -> int:
            columns = (visits[name][done:stop] for name in ("pair", "outcome", "step"))
            at_visits[done:stop] = self._tracker.observe(*columns)
            return stop

        starts = np.flatnonzero(np.diff(snapshots["step"], prepend=0, append=0))
        for first, stop in pairwise(starts):
            step = snapshots["step"][first]
            done = observe_until(int(np.searchsorted(visits["step"], step)))
            at_snapshots[first:stop] = self._tracker.forecast(snapshots["pair"][first:stop], step)
        observe_until(len(at_visits))
        if self._is_lost:
            at_visits[self._directory["model"][visits["pair"]] < 0] = np.nan
            at_snapshots[self._directory["model"][snapshots["pair"]] < 0] = np.nan
        return at_visits, at_snapshots

    def _follow_the_directory(self) -> None:
        directory = self._directory
        if directory.sources is not None:
            self._tell_the_oracle()
            knows_ages = isinstance(self._estimator, Oracle)
            began = directory["since"][directory.sources < 0] if knows_ages else directory.began
            self._tracker.rearrange(directory.sources, directory["observer_serial"], began)

    def _tell_the_oracle(self) -> None:
        self._is_lost = False
        if isinstance(self._estimator, Oracle):
            self._estimator.know(self._models, np.maximum(self._directory["model"], 0))
            self._is_lost = bool((self._directory["model"] < 0).any())
