"""Means with 95% intervals, over units that can be taken as independent."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from agents_sim.arrays import Floats


def ratio_with_interval(
    totals: Floats, counts: Floats, tail: float = 0.025
) -> tuple[Floats, Floats]:
    """sum(totals) / sum(counts) over the first axis, and the half-width of its t interval.

    The half-width is NaN with fewer than two units, or an infinite mean.
    """
    units = (counts > 0).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = totals.sum(axis=0) / counts.sum(axis=0)
        variance = ((totals - mean * counts) ** 2).sum(axis=0) * units / (units - 1)
        quantiles = stdtrit(np.arange(-1, len(counts)), 1 - tail)[units]
        return mean, quantiles * np.sqrt(variance) / counts.sum(axis=0)


def half_width(deviation: Floats, units: Floats, tail: float | Floats = 0.025) -> Floats:
    """That of a mean's t interval, from the sample standard deviation. NaN with one unit."""
    with np.errstate(divide="ignore", invalid="ignore"):
        spread: Floats = stdtrit(units - 1, 1 - tail) * deviation / np.sqrt(units)
    return spread


def equally_weighted(totals: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Turn each unit into its own mean, with a count of 1, or of 0 if it has nothing."""
    means = np.divide(totals, counts, out=np.zeros(totals.shape), where=counts > 0)
    return means, (counts > 0).astype(np.float64)


def tail_for_pairs(contenders: Any) -> Any:
    """Where the best is picked after the fact, intervals allow for every pairing (Bonferroni)."""
    return 0.025 / np.maximum(contenders * (contenders - 1) / 2, 1)
