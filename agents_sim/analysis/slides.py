"""The family A_ε = (successes + ε) / (n + 2ε), against a fixed chance of success θ.

After Sassone's slides, "Opportunities for formal methods in the analysis of pervasive adaptation"
(2007). A_0 is maximum likelihood and A_1 is Beta. As an estimator, A_ε is `beta:prior=ε`.
"""

import math

import numpy as np
from scipy.optimize import brentq

from agents_sim.analysis.estimation.exact import binomial, error_by_counts
from agents_sim.analysis.estimation.question import MAX_LENGTH
from agents_sim.errors import InputError, whole_number


def expected_cross_entropy(theta: float, n: int, epsilon: float) -> float:
    """ED^n(θ || A_ε), exactly: the expected estimation error after `n` outcomes."""
    _check(theta, n, epsilon)
    if epsilon == math.inf:
        n, epsilon = 0, 1  # No evidence can move it.
    return float(error_by_counts(np.array([1.0 - theta, theta]), int(n), epsilon))


def expected_squared_error(theta: float, n: int, epsilon: float) -> float:
    """E[(A_ε(success) - θ)²]: the variance plus the squared bias."""
    _check(theta, n, epsilon)
    if epsilon == math.inf or n == 0:
        return (theta - 0.5) ** 2
    return (n * theta * (1 - theta) + (epsilon * (1 - 2 * theta)) ** 2) / (n + 2 * epsilon) ** 2


def closed_form_epsilon(theta: float) -> float:
    """The ε of the slides' second theorem, 2θ(1 - θ) / (2θ - 1)², which is infinite at θ = 1/2.

    It is the best for every n under squared error, but under cross entropy only for n ≤ 2.
    """
    _check(theta)
    return math.inf if theta == 0.5 else 2 * theta * (1 - theta) / (2 * theta - 1) ** 2


def best_epsilon(theta: float, n: int) -> float:
    """The ε with the least expected cross entropy after exactly `n` outcomes."""
    n = whole_number("n", n, 1, MAX_LENGTH)
    guess = closed_form_epsilon(theta)
    if guess in (0, math.inf):
        return guess
    rarer = min(theta, 1 - theta)  # The answer is symmetric, and small chances round less.
    counts, weights = binomial(n, rarer)

    def slope(epsilon: float) -> float:
        """The derivative of the expected cross entropy, times n + 2ε."""
        own, other = counts + epsilon, n - counts + epsilon
        overshoot = counts - n * rarer + epsilon * (1 - 2 * rarer)
        return float(weights @ (overshoot * (n - 2 * counts) / (own * other)))

    return float(brentq(slope, guess / 2, 2 * guess + 2, xtol=guess * 1e-14, maxiter=2000))


def _check(theta: float, n: int = 0, epsilon: float = 0) -> None:
    whole_number("n", n, 0, MAX_LENGTH)
    if not 0 <= theta <= 1:
        raise InputError(f"theta is {theta}, but must be from 0 to 1.")
    if not epsilon >= 0:
        raise InputError(f"epsilon is {epsilon}, but must be 0 or more.")
