import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import Width, kernel, width
from agents_sim.estimators.counting import Bayesian, posterior_mean
from agents_sim.estimators.rearranging import carried
from agents_sim.specs import Count, Positive


class BetaWindow(Bayesian):
    """Beta over the last `window` outcomes alone."""

    def __init__(self, window: Count = 10, prior: Positive = 1.0) -> None:
        super().__init__(prior)
        self.window, self.prior = window, prior

    def allocate(self, tracks: int) -> None:
        super().allocate(tracks)
        self._seen = np.zeros(tracks, np.int32)
        self._recent = np.zeros((tracks, 1), np.int16)

    def rearrange(self, sources: Indices) -> None:
        super().rearrange(sources)
        self._seen, self._recent = carried(self._seen, sources), carried(self._recent, sources)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        predictions = np.empty((len(tracks), self.outcomes))
        done = 0
        while True:
            state = self._counts, self._seen, self._recent, self.window, float(self.prior)
            rest = tracks[done:], outcomes[done:], width(self.outcomes), predictions[done:]
            done += _observe(*state, *rest)
            if done == len(tracks):
                return predictions
            # The rings grow as they fill, so a wide window costs nothing until it is used.
            room = self._recent.shape[1]
            self._recent = np.pad(self._recent, [(0, 0), (0, min(room, self.window - room))])


@kernel
def _observe(
    counts: Floats,
    seen: Indices,
    recent: Outcomes,
    window: int,
    prior: float,
    tracks: Indices,
    outcomes: Outcomes,
    each: Width,
    predictions: Floats,
) -> int:
    """Return how many outcomes there was room for."""
    for row, track in enumerate(tracks):
        slot = seen[track] % window
        if slot == recent.shape[1]:
            return row
        posterior_mean(counts[track], 1.0, prior, each, predictions[row])
        if seen[track] >= window:
            counts[track, recent[track, slot]] -= 1
        counts[track, outcomes[row]] += 1
        recent[track, slot] = outcomes[row]
        seen[track] += 1
    return len(tracks)
