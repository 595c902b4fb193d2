"""The paper's Monte Carlo procedure (section 6.1)."""

import copy
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from agents_sim.analysis.estimation.question import Lengths, Question, predict_after
from agents_sim.analysis.scores import relative_entropy
from agents_sim.arrays import Floats, Outcomes, Seed
from agents_sim.compiled import spread
from agents_sim.errors import whole_number
from agents_sim.estimators import ESTIMATORS, Estimator, named
from agents_sim.estimators.given_model import GivenModel
from agents_sim.estimators.oracle import Oracle
from agents_sim.markov.histories import Histories
from agents_sim.markov.packing import true_predictions
from agents_sim.markov.sampling import sample, thresholds
from agents_sim.simulation.behaviours import is_scripted, models_of
from agents_sim.simulation.scripts import as_script

if TYPE_CHECKING:
    import pandas as pd

MAX_SAMPLES = 10**10
_BATCHES_AT_ONCE = 16
_THREAD_SAFE = (*ESTIMATORS.built_in.values(), GivenModel)  # A user's own may not be.

_Batch = tuple[Outcomes, Floats, Floats | None]
"""Histories, the truth after each length of each, and the true models if there are any."""


def estimation_error(
    behaviour: object,
    estimators: object,
    length: Lengths = 300,
    samples: int = 10_000,
    *,
    rng: Seed = None,
) -> "pd.DataFrame":
    """The expected estimation error of each estimator (equation 20), all on the same samples.

    Args:
        behaviour: An `HMM`, or any behaviour that a scenario accepts.
        estimators: Specs or plug-ins. An `HMM` among them predicts as it is, and learns nothing.
        length: Of the histories. A list gives a learning curve, and a column `length`.
        samples: How many histories to draw.

    Returns:
        A row for each estimator, in order. `error` has the standard error `stderr`. It is the sum
        of `floor`, the error of the true model, and `excess`, which has `excess_stderr`.
    """
    return monte_carlo(Question(behaviour, named(estimators), length), samples, rng)


def monte_carlo(
    question: Question, samples: int, rng: Seed, advance: Callable[[int], object] = lambda _: None
) -> "pd.DataFrame":
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    draw = _scripted_batches if is_scripted(question.behaviour) else _markovian_batches
    batches = draw(question, samples, np.random.default_rng(rng))
    errors, floors, excesses = _Mean(), _Mean(), _Mean()
    while group := list(islice(batches, _BATCHES_AT_ONCE)):
        for error, floor in _score_each(question, group):
            errors.add(error)
            floors.add(floor)
            excesses.add(error - floor)
            advance(floor.shape[-1])
    return question.table(
        error=errors.mean,
        stderr=errors.stderr,
        floor=floors.mean,
        excess=excesses.mean,
        excess_stderr=excesses.stderr,
    )


def _batch_sizes(question: Question, samples: int) -> Iterator[int]:
    size = question.batch_size(max(question.lengths))
    return (min(size, samples - first) for first in range(0, samples, size))


def _markovian_batches(
    question: Question, samples: int, rng: np.random.Generator
) -> Iterator[_Batch]:
    for size in _batch_sizes(question, samples):
        models = models_of(question.behaviour, size, rng)
        rows, states = sample(models, size, max(question.lengths), rng)
        own = np.arange(size) % len(models)
        last = [
            states[:, length - 1] if length else np.full(size, -1) for length in question.lengths
        ]
        yield rows, true_predictions(models)[own, 1 + np.array(last)], models


def _scripted_batches(
    question: Question, samples: int, rng: np.random.Generator
) -> Iterator[_Batch]:
    script, ages = as_script(question.behaviour), np.arange(1, max(question.lengths) + 2)
    for size in _batch_sizes(question, samples):
        quirks = rng.random(size).repeat(len(ages))
        odds = script.distributions(np.tile(ages.astype(np.int32), size), quirks)
        odds = odds.reshape(size, len(ages), -1)
        draws = rng.random((size, len(ages) - 1, 1))
        rows = (draws >= thresholds(odds[:, :-1])).sum(-1, dtype=np.int16)
        yield rows, odds[:, question.lengths].swapaxes(0, 1), None


def _score_each(question: Question, batches: list[_Batch]) -> list[tuple[Floats, Floats]]:
    scores = {}

    def work(first: int, stop: int) -> None:
        scores.update({index: _score(question, batches[index]) for index in range(first, stop)})

    is_safe = all(type(each) in _THREAD_SAFE for each in question.estimators.values())
    spread(work, len(batches), nanoseconds=is_safe * 20 * len(batches) * batches[0][0].size)
    return [scores[index] for index in range(len(batches))]


def _score(question: Question, batch: _Batch) -> tuple[Floats, Floats]:
    """The errors of each estimator, and those of the true model."""
    rows, truth, models = batch
    floor = np.full(truth.shape[:-1], np.nan)
    if models is not None:
        oracle = Oracle()
        oracle.outcomes = question.outcomes
        oracle.know(models, np.arange(len(rows), dtype=np.int32) % len(models))
        floor = _errors(oracle, question, rows, truth)
    errors = [
        floor if isinstance(each, Oracle) else _errors(copy.copy(each), question, rows, truth)
        for each in question.estimators.values()
    ]
    return np.array(errors), floor


def _errors(estimator: Estimator, question: Question, rows: Outcomes, truth: Floats) -> Floats:
    """Equation 21, for each length and history."""
    if len(question.lengths) > 1 and type(estimator).predict_each is Estimator.predict_each:
        # It learns outcome by outcome, so one pass gives the whole curve.
        histories = Histories.of_rows(np.pad(rows, [(0, 0), (0, 1)]))
        estimator.allocate(len(rows))
        before_each = estimator.observe(histories.owners(), histories.outcomes, histories.elapsed)
        predicted = before_each.reshape(len(rows), -1, question.outcomes).swapaxes(0, 1)
        return relative_entropy(truth, predicted[question.lengths])
    predictions = [predict_after(estimator, rows[:, :length]) for length in question.lengths]
    return relative_entropy(truth, np.array(predictions))


class _Mean:
    """The sample average (equation 22) along the last axis of batches, and its standard error."""

    def __init__(self) -> None:
        self._count = 0
        self._total = self._squared_deviations = np.zeros(())

    def add(self, values: Floats) -> None:
        size = values.shape[-1]
        with np.errstate(invalid="ignore"):  # An infinite mean has no spread.
            shift = values.mean(axis=-1) - self._total / max(self._count, 1)
            between = shift**2 * self._count * size / (self._count + size)
            self._squared_deviations = self._squared_deviations + size * values.var(-1) + between
        self._count, self._total = self._count + size, self._total + values.sum(axis=-1)

    @property
    def mean(self) -> Floats:
        return self._total / self._count

    @property
    def stderr(self) -> Floats:
        return np.sqrt(self._squared_deviations / (self._count * (self._count - 1) or np.nan))
