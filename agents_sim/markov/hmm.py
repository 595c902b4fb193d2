"""The discrete hidden Markov model (the paper's definition 1)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agents_sim.arrays import Floats, Indices, Offsets, Outcomes, Seed
from agents_sim.errors import InputError
from agents_sim.markov import filtering, sampling, smoothing
from agents_sim.markov.distributions import checked_parameters
from agents_sim.markov.histories import History, as_symbols
from agents_sim.markov.packing import pack, true_predictions, unpack
from agents_sim.markov.vectors import as_rows
from agents_sim.markov.viterbi import viterbi


class Sample(NamedTuple):
    outcomes: Offsets
    states: Indices


class HMM:
    """An immutable HMM with N states and K outcomes.

    `initial` has shape (N,), `transition` (N, N) and `emission` (N, K); each row sums to 1.
    In a history, None stands for a step that was not observed.
    """

    def __init__(self, initial: ArrayLike, transition: ArrayLike, emission: ArrayLike) -> None:
        self._packed = pack(*checked_parameters(initial, transition, emission))

    @classmethod
    def from_packed(cls, packed: Floats) -> "HMM":
        """Wrap parameters that are known to be valid, laid out as `packing` describes."""
        model = cls.__new__(cls)
        model._packed = packed.copy()
        return model

    @property
    def packed(self) -> Floats:
        view = self._packed.view()
        view.flags.writeable = False
        return view

    @property
    def initial(self) -> Floats:
        return unpack(self.packed)[0]

    @property
    def transition(self) -> Floats:
        return unpack(self.packed)[1]

    @property
    def emission(self) -> Floats:
        return unpack(self.packed)[2]

    @property
    def states(self) -> int:
        return int(self._packed.shape[1])

    @property
    def outcomes(self) -> int:
        return len(self._packed) - 1 - self.states

    def sample(self, length: int, samples: int | None = None, *, rng: Seed = None) -> Sample:
        """Draw one history and its hidden states, or `samples` of them as rows."""
        shape = (1 if samples is None else samples, length)
        if min(shape) < 0:
            raise InputError("length and samples cannot be negative.")
        outcomes, states = sampling.sample(self._packed[None], *shape, np.random.default_rng(rng))
        wide = outcomes.astype(np.int64)  # So that Python's sum() of them cannot overflow.
        return Sample(wide[0], states[0]) if samples is None else Sample(wide, states)

    def log_likelihood(self, history: History) -> float:
        """log P(history), which is -inf if the history is impossible."""
        return filtering.forward(self._packed, self._symbols(history), np.empty((1, self.states)))

    def predict(self, history: History) -> Floats:
        """The distribution of the next outcome given a history: equation 6."""
        symbols = self._symbols(history)
        if not len(symbols):
            return self.initial @ self.emission
        belief: Floats = self._beliefs(symbols, rows=1)[0]
        return belief @ self.transition @ self.emission

    def predict_from_state(self, state: ArrayLike) -> Floats:
        """The distribution of the next outcome given the state before the move: equation 7."""
        predictions: Floats = true_predictions(self._packed)[1:][np.asarray(state)]
        return predictions

    def filter(self, history: History) -> Floats:
        """P(state | outcomes up to that step), with a row for each step."""
        symbols = self._symbols(history)
        return self._beliefs(symbols, rows=len(symbols))

    def smooth(self, history: History) -> Floats:
        """P(state | all outcomes), with a row for each step."""
        beliefs = self.filter(history)
        smoothing.smooth(
            as_rows(self.transition.copy()), as_rows(self.transition.T.copy()), as_rows(beliefs)
        )
        return beliefs

    def viterbi(self, history: History) -> Indices:
        """The most likely sequence of states."""
        path, log_probability = viterbi(self._packed, self._symbols(history))
        _require_possible(log_probability)
        return path

    def stationary(self) -> Floats:
        """The share of time spent in each state in the long run.

        Where the chain has several stationary distributions, this is the one that `initial`
        leads to.
        """
        # Staying put half the time keeps those shares and removes any period. Squaring has no
        # subtraction, so it stays accurate for chains that almost never move.
        limit = (self.transition + np.eye(self.states)) / 2
        for _ in range(128):
            limit = limit @ limit
            limit /= limit.sum(axis=1, keepdims=True)
        return self.initial @ limit

    def _symbols(self, history: History) -> Outcomes:
        return as_symbols(history, self.outcomes)

    def _beliefs(self, symbols: Outcomes, rows: int) -> Floats:
        beliefs = np.empty((rows, self.states))
        _require_possible(filtering.forward(self._packed, symbols, beliefs))
        return beliefs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HMM) and np.array_equal(self._packed, other._packed)

    def __hash__(self) -> int:
        return hash(tuple(self._packed.flat))

    def __repr__(self) -> str:
        initial, transition, emission = (part.round(6).tolist() for part in unpack(self._packed))
        return f"HMM({initial=}, {transition=}, {emission=})"


def _require_possible(log_probability: float) -> None:
    if log_probability == -math.inf:
        raise InputError(
            "this history is impossible under the model (its probability is 0), so nothing "
            "follows from it. Check the outcomes, or the zeros in the model."
        )
