"""The expected error as a finite sum (equation 10): over all histories, or over their counts."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from agents_sim.analysis.estimation.question import Lengths, Question, predict_after
from agents_sim.analysis.scores import relative_entropy
from agents_sim.arrays import Array, Floats, Offsets, Outcomes
from agents_sim.errors import InputError
from agents_sim.estimators import Estimator, named
from agents_sim.estimators.beta import Beta
from agents_sim.estimators.beta_decay import BetaDecay
from agents_sim.estimators.maximum_likelihood import MaximumLikelihood
from agents_sim.estimators.oracle import Oracle
from agents_sim.markov.packing import true_predictions, unpack
from agents_sim.simulation.behaviours import is_scripted, models_of

if TYPE_CHECKING:
    import pandas as pd

MAX_HISTORIES = 1 << 22


def exact_error(behaviour: object, estimators: object, length: Lengths) -> "pd.DataFrame":
    """`estimation_error` with no sampling: the columns are estimator, error, floor and excess.

    It sums over every history, of which there may be up to 4,194,304. Against a fixed behaviour,
    Beta and maximum likelihood need only the counts, and then any length will do.
    """
    return exact(Question(behaviour, named(estimators), length))


def exact(question: Question) -> "pd.DataFrame":
    model = _only_model(question.behaviour)
    truth = true_predictions(model)
    emission = unpack(model)[2]
    is_fixed = (emission == emission[0]).all()
    estimators = list(question.estimators.values())
    priors = [_prior_of_counts(each) if is_fixed else None for each in estimators]
    enumerated = [index for index, prior in enumerate(priors) if prior is None]
    for index in enumerated[:1]:
        _require_few_histories(question, list(question.estimators)[index])

    floor = np.zeros(len(question.lengths))
    excess = np.zeros((len(estimators), len(floor)))
    for column, length in enumerate(question.lengths):
        for index, prior in enumerate(priors):
            if prior is not None:
                excess[index, column] = error_by_counts(emission[0], length, prior)
        for rows, chances, beliefs in _possible(question, model, length) if enumerated else ():
            best = beliefs @ truth
            for state, row in enumerate(truth):
                reached = beliefs[:, state] > 0
                errors = relative_entropy(row, best[reached])
                floor[column] += (chances * beliefs[:, state])[reached] @ errors
            for index in enumerated:
                if not isinstance(estimators[index], Oracle):
                    errors = relative_entropy(best, predict_after(estimators[index], rows))
                    excess[index, column] += math.inf if math.inf in errors else chances @ errors
    return question.table(error=floor + excess, floor=floor, excess=excess)


def error_by_counts(odds: Floats, length: int, prior: float) -> float:
    """The expected error of (count + prior) / (length + K prior) against fixed odds.

    Each outcome's term depends on its own count alone, which is binomial.
    """
    if length == 0:
        prior = 1.0  # With nothing known, maximum likelihood is uniform too.
    if prior == 0 and np.count_nonzero(odds) > 1:
        return math.inf  # However unlikely, some possible outcome may not have come yet.
    error = 0.0
    for chance in odds[odds > 0]:
        counts, weights = binomial(length, chance)
        predicted = (counts + prior) / (length + len(odds) * prior)
        error += chance * (weights @ np.log(chance / predicted))
    return error


def binomial(trials: int, chance: float) -> tuple[Offsets, Floats]:
    """The counts whose probability a float can hold, and those probabilities."""
    from scipy.stats import binom

    weights = binom.pmf(np.arange(trials + 1), trials, chance)
    return np.flatnonzero(weights), weights[weights > 0]


def _prior_of_counts(estimator: Estimator) -> float | None:
    """What the estimator adds to each count, if the counts are all that it uses."""
    if type(estimator) is Beta or (type(estimator) is BetaDecay and estimator.decay == 1):
        return estimator.prior
    return 0.0 if type(estimator) is MaximumLikelihood else None


def _only_model(behaviour: object) -> Floats:
    if not is_scripted(behaviour):
        models = models_of(behaviour, 16, np.random.default_rng(0))
        if (models == models[0]).all():
            model: Floats = models[0]
            return model
    raise InputError(
        "an exact error needs a behaviour that is one HMM, not a script or a random draw. "
        "Sample it instead."
    )


def _require_few_histories(question: Question, name: str) -> None:
    longest = int(math.log(MAX_HISTORIES + 1, question.outcomes))
    if max(question.lengths) > longest:
        raise InputError(
            f"the exact error of {name} is a sum over {question.outcomes}^{max(question.lengths)} "
            f"histories, which is too many. Give a length of at most {longest}, or sample instead."
        )


def _possible(
    question: Question, model: Floats, length: int
) -> Iterator[tuple[Outcomes, Floats, Floats]]:
    """Batches of all possible histories, with their probabilities and beliefs.

    A belief is over the rows of `true_predictions`: no state yet, or the last state.
    """
    states, size = model.shape[1], question.batch_size(length)
    moves, shows = model[: 1 + states], model[1 + states :]
    pending: list[tuple[Array, ...]] = [
        (np.empty((1, 0), np.int16), np.ones(1), np.eye(1, 1 + states))
    ]
    while pending:
        rows, chances, beliefs = pending.pop()
        if rows.shape[1] == length:
            yield rows, chances, beliefs
            continue
        joint = (beliefs @ moves)[:, None] * shows
        odds = joint.sum(axis=-1)
        history, outcome = odds.nonzero()
        longer = (
            np.column_stack([rows[history], outcome.astype(np.int16)]),
            chances[history] * odds[history, outcome],
            np.pad(joint[history, outcome] / odds[history, outcome, None], [(0, 0), (1, 0)]),
        )
        for first in range(0, len(history), size):
            pending.append(tuple(part[first : first + size] for part in longer))
