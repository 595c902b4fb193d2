"""Feeds a run's histories to an estimator that took no part in it."""

from itertools import pairwise

import numpy as np

from agents_sim.arrays import Floats
from agents_sim.estimators import estimator
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.records import NO_MODEL, Records, World
from agents_sim.storage.manifest import Outline


class Rescorer:
    """Give it a replicate's records in order."""

    def __init__(self, spec: object, world: World, outline: Outline) -> None:
        built = estimator(spec, len(outline.utilities))
        self._unknown = np.zeros(len(world.pairs), np.bool_)
        if isinstance(built, Oracle):
            models = world.model_of_node[world.pairs[:, 1]]
            self._unknown = models == NO_MODEL
            stand_in = np.full((1, 2 + built.outcomes, 1), 1 / built.outcomes)
            built.know(world.models if len(world.models) else stand_in, np.maximum(models, 0))
        self._any_unknown = bool(self._unknown.any())
        self._tracker = Tracker(built, world.pairs[:, 0], outline.clock)

    def predict(self, records: Records) -> tuple[Floats, Floats]:
        """The predictions for each interaction and each snapshot. NaN where an oracle is lost."""
        visits, snapshots = records.interactions, records.snapshots
        at_visits, at_snapshots = (
            np.empty(visits["truth"].shape),
            np.empty(snapshots["truth"].shape),
        )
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
        if self._any_unknown:
            at_visits[self._unknown[visits["pair"]]] = np.nan
            at_snapshots[self._unknown[snapshots["pair"]]] = np.nan
        return at_visits, at_snapshots
