"""The forward algorithm: beliefs about the hidden state, and predictions (equation 6)."""

import math

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import inlined, kernel, look_ahead, spread
from agents_sim.markov.histories import UNOBSERVED, Histories
from agents_sim.markov.lanes import filled
from agents_sim.markov.packing import unpack
from agents_sim.markov.vectors import Rows, Vector, as_rows, empty_rows, load, store, times, total

_MOST_POWERS, _NUMBERS_FOR_EACH_TRACK, _MOST_NUMBERS = 512, 16, 1 << 19


def forward(model: Floats, symbols: Outcomes, beliefs: Floats) -> float:
    """Return a history's log likelihood, and write P(state | outcomes so far) into `beliefs`.

    `beliefs` has a row for each step, or a single row that is left with the last.
    """
    return _forward(as_rows(model), symbols, as_rows(beliefs))


class Filters:
    """Many tracks, each filtered with one of a stack of packed models.

    Models that are `fixed` get a table of their powers, which crosses a gap in one step.
    """

    def __init__(self, models: Floats, model_of_track: Indices, *, fixed: bool = False) -> None:
        self.models = models
        self._states = models.shape[-1]
        self._outcomes = models.shape[1] - 1 - self._states
        # A track's belief is about the state one step after its last outcome.
        self.beliefs = models[model_of_track, 0]
        room = min(_NUMBERS_FOR_EACH_TRACK * len(model_of_track), _MOST_NUMBERS) * fixed
        powers = as_rows(_powers(unpack(models)[1], room))
        self._model_of_track = model_of_track
        self._tracks = as_rows(models), powers, model_of_track, as_rows(self.beliefs)

    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        """Take outcomes in order, and return the prediction made before each."""
        predictions = np.empty((len(tracks), self._outcomes))
        _observe(*self._tracks, tracks, outcomes, elapsed, self._scratch(), predictions)
        return predictions

    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        predictions = np.empty((len(tracks), self._outcomes))

        def work(first: int, stop: int) -> None:
            part = slice(first, stop)
            _forecast(
                *self._tracks, tracks[part], elapsed[part], self._scratch(), predictions[part]
            )

        spread(work, len(tracks), nanoseconds=10 * self._states * len(tracks))
        return predictions

    def refilter(self, tracks: Indices, histories: Histories) -> None:
        """Go through the whole history of each track again, after its model has changed."""
        self.beliefs[tracks] = self.models[self._model_of_track[tracks], 0]
        self.observe(tracks[histories.owners()], histories.outcomes, histories.elapsed)

    def _scratch(self) -> Rows:
        return empty_rows((2, self._states), self._states)


def _powers(transitions: Floats, room: int) -> Floats:
    """`[model, n]` is its matrix to the power `n`, as far as `room` numbers allow."""
    most = min(room // max(transitions.size, 1), _MOST_POWERS)
    powers = np.empty((len(transitions), 1 << most.bit_length() >> 1, *transitions.shape[1:]))
    powers[:, :1], known = np.eye(transitions.shape[-1]), 1
    while known < powers.shape[1]:
        powers[:, known : 2 * known] = powers[:, :known] @ transitions[:, None]
        transitions, known = transitions @ transitions, 2 * known
    return powers


@kernel
def _forward(model: Rows, symbols: Outcomes, beliefs: Rows) -> float:
    belief = load(model[0])
    log_likelihood = 0.0
    for step, symbol in enumerate(symbols):
        if symbol != UNOBSERVED:
            belief, probability = _conditioned(belief, model, symbol)
            if probability == 0:
                return -math.inf
            log_likelihood += math.log(probability)
        store(beliefs[min(step, len(beliefs) - 1)], belief)
        belief = times(belief, model[1:])
    return log_likelihood


@kernel
def _observe(
    models: Rows,
    powers: Rows,
    model_of_track: Indices,
    beliefs: Rows,
    tracks: Indices,
    outcomes: Outcomes,
    elapsed: Indices,
    scratch: Rows,
    predictions: Floats,
) -> None:
    for row, track in enumerate(tracks):
        look_ahead(beliefs, tracks, row)
        look_ahead(model_of_track, tracks, row)
        model, known = models[model_of_track[track]], powers[model_of_track[track]]
        prior = _moved(load(beliefs[track]), model[1:], known, elapsed[row] - 1, scratch)
        _predict(prior, model, predictions[row])
        belief, probability = _conditioned(prior, model, outcomes[row])
        if probability == 0:  # The model ruled this outcome out, so the past is no guide.
            belief, probability = _conditioned(filled(prior, 1.0), model, outcomes[row])
        store(beliefs[track], times(belief if probability > 0 else prior, model[1:]))


@kernel
def _forecast(
    models: Rows,
    powers: Rows,
    model_of_track: Indices,
    beliefs: Rows,
    tracks: Indices,
    elapsed: Indices,
    scratch: Rows,
    predictions: Floats,
) -> None:
    for row, track in enumerate(tracks):
        model, known = models[model_of_track[track]], powers[model_of_track[track]]
        belief = _moved(load(beliefs[track]), model[1:], known, elapsed[row] - 1, scratch)
        _predict(belief, model, predictions[row])


@inlined
def _conditioned(belief: Vector, model: Rows, outcome: int) -> tuple[Vector, float]:
    """Bayes' rule: the belief after an outcome, and the probability that the outcome had."""
    joint = belief * load(model[1 + len(belief) + outcome])
    probability = total(joint)
    return joint / probability, probability


@inlined
def _predict(belief: Vector, model: Rows, prediction: Floats) -> None:
    for outcome in range(len(prediction)):
        prediction[outcome] = min(_conditioned(belief, model, outcome)[1], 1.0)


@inlined
def _moved(belief: Vector, transition: Rows, powers: Rows, moves: int, scratch: Rows) -> Vector:
    """`belief @ transition**moves`, by repeated squaring while that is cheaper than stepping."""
    if moves < len(powers):
        return times(belief, powers[moves])
    if moves == 0:
        return belief
    power, spare = transition, 0
    while moves > 2 * len(belief):
        if moves & 1:
            belief = times(belief, power)
        for state in range(len(belief)):
            store(scratch[spare, state], times(load(power[state]), power))
        power, spare = scratch[spare], 1 - spare
        moves >>= 1
    for _ in range(moves):
        belief = times(belief, power)
    return belief / total(belief)
