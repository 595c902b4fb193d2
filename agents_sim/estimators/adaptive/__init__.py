"""The estimator with nothing to tune. docs/adaptive.md explains its design."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.estimators.adaptive.records import BLANK, Shelf
from agents_sim.estimators.base import Clock, Estimator
from agents_sim.estimators.rearranging import NEW, carried


class Adaptive(Estimator):
    """Averages over many small models, each weighted by how well it has predicted so far.

    They cover steady odds, spells of any length, swings, cycles and Markov chains. An owner's
    tracks share what they learn of which are common.
    """

    # `mixture` is imported where it is used, because checking a spec must not import Numba.

    def allocate(self, tracks: int) -> None:
        from agents_sim.estimators.adaptive import mixture

        layouts = mixture.layouts(self.outcomes)
        self._tracks = Shelf(tracks, layouts.track, layouts.outlook)
        self._owners = Shelf(0, layouts.owner)
        self._owner_slots = np.full(tracks, BLANK, np.int32)
        self._work = mixture.workspace(self.outcomes)

    def rearrange(self, sources: Indices) -> None:
        self._tracks.rearrange(sources)
        self._owner_slots = carried(self._owner_slots, sources, BLANK)

    def belong_to(self, owners: Indices) -> None:
        has_tracks = np.bincount(owners) > 0
        everyone = np.arange(len(has_tracks), dtype=np.int32)
        stays = has_tracks & (everyone < len(self._owners.slots))
        self._owners.rearrange(np.where(stays, everyone, NEW))
        self._owners.claim(everyone[has_tracks])
        self._owner_slots = self._owners.slots.take(owners)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        from agents_sim.estimators.adaptive import mixture

        predictions = np.empty((len(tracks), self.outcomes))
        slots = self._tracks.claim(tracks), self._owner_slots.take(tracks)
        (records, outlooks), (owners,) = self._tracks.arrays, self._owners.arrays
        mixture.observe(
            records, outlooks, owners, self._work, *slots, outcomes, elapsed, predictions
        )
        return predictions

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        return self._look_ahead(tracks, elapsed, evidence=np.empty(0))

    def evidence(self, tracks: Indices, elapsed: Indices) -> Floats:
        evidence = np.full(len(tracks), float(self.outcomes))  # A stranger's odds could be any.
        self._look_ahead(tracks, elapsed, evidence)
        return evidence

    def uses_elapsed(self, clock: Clock) -> bool:
        return clock == "step"

    def footprint(self, tracks: float, used: float, observed: float) -> float:
        from agents_sim.estimators.adaptive import mixture

        layouts = mixture.layouts(self.outcomes)
        return used * (layouts.track.itemsize + layouts.outlook.itemsize)

    def _look_ahead(self, tracks: Indices, elapsed: Indices, evidence: Floats) -> Floats:
        from agents_sim.estimators.adaptive import mixture

        predictions = np.empty((len(tracks), self.outcomes))
        (_, outlooks), (owners,) = self._tracks.arrays, self._owners.arrays
        slots = self._tracks.slots.take(tracks), self._owner_slots.take(tracks)
        mixture.forecast(outlooks, owners, *slots, elapsed, predictions, evidence)
        return predictions
