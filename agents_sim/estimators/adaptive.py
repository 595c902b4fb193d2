import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Outcomes
from agents_sim.compiled import inlined, kernel
from agents_sim.estimators.base import Clock, Estimator
from agents_sim.estimators.rearranging import carried

_DECAYS = np.array([0.3, 0.6, 0.8, 0.9, 0.95, 0.98, 0.995, 1.0])
_PRIOR = 0.5


class Adaptive(Estimator):
    """Averages over rates of forgetting, weighted by how well each has predicted so far."""

    def allocate(self, tracks: int) -> None:
        # For each rate: a count of each outcome, and then the logarithm of its weight.
        self._state = np.zeros((tracks, len(_DECAYS), self.outcomes + 1))

    def rearrange(self, sources: Indices) -> None:
        self._state = carried(self._state, sources)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        predictions = np.empty((len(tracks), self.outcomes))
        _observe(self._state, tracks, outcomes, elapsed, predictions)
        return predictions

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        return self._ahead(tracks, elapsed)[0]

    def evidence(self, tracks: Indices, elapsed: Indices) -> Floats:
        return self._ahead(tracks, elapsed)[1]

    def uses_elapsed(self, clock: Clock) -> bool:
        return clock == "step"

    def _ahead(self, tracks: Indices, elapsed: Indices) -> tuple[Floats, Floats]:
        predictions, evidence = np.empty((len(tracks), self.outcomes)), np.empty(len(tracks))
        _forecast(self._state, tracks, elapsed, predictions, evidence)
        return predictions, evidence


@inlined
def _mix(state: Array, elapsed: int, prediction: Floats) -> float:
    prediction[:] = 0
    evidence, best = 0.0, -np.inf
    for weight in state[:, -1]:
        best = max(best, weight)
    for rate, decay in enumerate(_DECAYS):
        kept, weight = decay ** (elapsed - 1), np.exp(state[rate, -1] - best)
        total = state[rate, :-1].sum() * kept + _PRIOR * len(prediction)
        evidence += weight * total
        for outcome in range(len(prediction)):
            prediction[outcome] += weight * (state[rate, outcome] * kept + _PRIOR) / total
    weights = prediction.sum()
    for outcome in range(len(prediction)):
        prediction[outcome] /= weights
    return float(evidence / weights)


@kernel
def _observe(
    states: Array, tracks: Indices, outcomes: Outcomes, elapsed: Indices, predictions: Floats
) -> None:
    for row, track in enumerate(tracks):
        state = states[track]
        _mix(state, elapsed[row], predictions[row])
        for rate, decay in enumerate(_DECAYS):
            kept = decay ** (elapsed[row] - 1)
            total = state[rate, :-1].sum() * kept + _PRIOR * predictions.shape[1]
            state[rate, -1] += np.log((state[rate, outcomes[row]] * kept + _PRIOR) / total)
            for outcome in range(predictions.shape[1]):
                state[rate, outcome] *= kept * decay
            state[rate, outcomes[row]] += 1


@kernel
def _forecast(
    states: Array, tracks: Indices, elapsed: Indices, predictions: Floats, evidence: Floats
) -> None:
    for row, track in enumerate(tracks):
        evidence[row] = _mix(states[track], elapsed[row], predictions[row])
