"""Scores of predictions. Each takes a row for each prediction, and gives a number for each."""

import math

import numpy as np

from agents_sim.arrays import Floats, Offsets, Outcomes
from agents_sim.compiled import Width, inlined, kernel, width

_MOST_RANKED = 200


def relative_entropy(truth: Floats, predicted: Floats) -> Floats:
    """The estimation error, KL(truth || predicted): equation 8."""
    if truth.shape != predicted.shape:
        truth = np.broadcast_to(truth, predicted.shape).copy()
    flat = np.ascontiguousarray(truth, np.float64).ravel()
    ratios, errors = np.empty(len(flat)), np.empty(predicted.shape[:-1])
    _divide(flat, np.ascontiguousarray(predicted, np.float64).ravel(), ratios)
    np.log(ratios, out=ratios)  # NumPy's logarithm uses vector instructions, and Numba's does not.
    _weigh(flat, ratios, width(predicted.shape[-1]), errors.ravel())
    return errors


def log_loss(predicted: Floats, outcomes: Outcomes) -> Floats:
    losses = np.empty(len(predicted))
    _chances_given(np.ascontiguousarray(predicted), outcomes, losses)
    with np.errstate(divide="ignore"):
        return np.negative(np.log(losses, out=losses), out=losses)


def brier(predicted: Floats, outcomes: Outcomes) -> Floats:
    """Half the summed squared error, which with two outcomes is (P(success) - outcome)²."""
    errors = np.empty(len(predicted))
    _brier(np.ascontiguousarray(predicted), outcomes, width(predicted.shape[1]), errors)
    return errors


@inlined
def brier_of_one(prediction: Floats, seen: int, each: Width) -> float:
    error = 0.0
    for outcome in range(len(each)):
        error += (prediction[outcome] - (outcome == seen)) ** 2
    return error / 2


def rank_correlation(truth: Floats, estimates: Floats, starts: Offsets) -> Floats:
    """Spearman's coefficient within each segment `starts[i]:starts[i + 1]`.

    It is NaN where the truth is all tied, and 0 where only the estimates are. A long segment is
    thinned evenly to 200 values.
    """
    correlations = np.empty(len(starts) - 1)
    _spearman(
        truth.round(12),
        (estimates / (np.abs(estimates).max() or 1)).round(12),
        starts,
        np.empty((2, _MOST_RANKED)),
        correlations,
    )
    return correlations


@kernel
def _divide(truth: Floats, predicted: Floats, ratios: Floats) -> None:
    for at in range(len(ratios)):
        ratios[at] = truth[at] / predicted[at] if truth[at] > 0 else 1.0


@kernel
def _weigh(truth: Floats, logarithms: Floats, each: Width, errors: Floats) -> None:
    for row in range(len(errors)):
        error = 0.0
        for outcome in range(len(each)):
            error += truth[row * len(each) + outcome] * logarithms[row * len(each) + outcome]
        errors[row] = 0.0 if error < 0 else error


@kernel
def _chances_given(predicted: Floats, outcomes: Outcomes, chances: Floats) -> None:
    for row in range(len(chances)):
        chances[row] = predicted[row, np.uint16(outcomes[row])]


@kernel
def _brier(predicted: Floats, outcomes: Outcomes, each: Width, errors: Floats) -> None:
    for row in range(len(errors)):
        errors[row] = brier_of_one(predicted[row], outcomes[row], each)


@kernel
def _spearman(
    truth: Floats, estimates: Floats, starts: Offsets, scratch: Floats, correlations: Floats
) -> None:
    left, right = scratch[0], scratch[1]
    for segment in range(len(correlations)):
        first, stop, size = starts[segment], starts[segment + 1], 0
        for row in range(first, stop, (stop - first - 1) // _MOST_RANKED + 1):
            left[size], right[size], size = truth[row], estimates[row], size + 1
        both = left_spread = right_spread = 0
        for one in range(size):
            left_rank = right_rank = 0  # Twice the rank's distance from the middle one.
            for other in range(size):
                left_rank += int(left[one] > left[other]) - int(left[one] < left[other])
                right_rank += int(right[one] > right[other]) - int(right[one] < right[other])
            both += left_rank * right_rank
            left_spread += left_rank**2
            right_spread += right_rank**2
        correlations[segment] = both / math.sqrt(left_spread * max(right_spread, 1))
