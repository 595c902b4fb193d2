"""Scores of predictions. Each takes a row for each prediction, and gives a number for each."""

import math

import numpy as np

from agents_sim.arrays import Floats, Offsets, Outcomes
from agents_sim.compiled import kernel

_MOST_RANKED = 200


def relative_entropy(truth: Floats, predicted: Floats) -> Floats:
    """The estimation error, KL(truth || predicted): equation 8."""
    with np.errstate(divide="ignore", over="ignore"):
        ratios = np.divide(truth, predicted, out=np.ones(predicted.shape), where=truth > 0)
    return np.maximum(_row_sums(truth * np.log(ratios)), 0)


def log_loss(predicted: Floats, outcomes: Outcomes) -> Floats:
    with np.errstate(divide="ignore"):
        return -np.log(_of_outcome(predicted, outcomes))


def brier(predicted: Floats, outcomes: Outcomes) -> Floats:
    """Half the summed squared error, which with two outcomes is (P(success) - outcome)²."""
    return (_row_sums(predicted * predicted) + 1) / 2 - _of_outcome(predicted, outcomes)


def rank_correlation(truth: Floats, estimates: Floats, starts: Offsets) -> Floats:
    """Spearman's coefficient within each segment `starts[i]:starts[i + 1]`.

    It is NaN where the truth is all tied, and 0 where only the estimates are. A long segment is
    thinned evenly to 200 values.
    """
    correlations = np.empty(len(starts) - 1)
    _spearman(truth.round(12), estimates.round(12), starts, correlations)
    return correlations


def _row_sums(rows: Floats) -> Floats:
    return rows @ np.ones(rows.shape[-1])  # Many times faster than summing along a short axis.


def _of_outcome(predicted: Floats, outcomes: Outcomes) -> Floats:
    return predicted.take(np.arange(0, predicted.size, predicted.shape[1]) + outcomes)


@kernel
def _spearman(truth: Floats, estimates: Floats, starts: Offsets, correlations: Floats) -> None:
    for segment in range(len(correlations)):
        first, stop = starts[segment], starts[segment + 1]
        stride = (stop - first - 1) // _MOST_RANKED + 1
        left, right = truth[first:stop:stride], estimates[first:stop:stride]
        both = left_spread = right_spread = 0
        for one in range(len(left)):
            left_rank = right_rank = 0  # Twice the rank's distance from the middle one.
            for other in range(len(left)):
                left_rank += int(left[one] > left[other]) - int(left[one] < left[other])
                right_rank += int(right[one] > right[other]) - int(right[one] < right[other])
            both += left_rank * right_rank
            left_spread += left_rank**2
            right_spread += right_rank**2
        correlations[segment] = both / math.sqrt(left_spread * max(right_spread, 1))
