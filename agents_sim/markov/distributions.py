"""Checks that numbers given by a user are probability distributions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agents_sim.arrays import MAX_OUTCOMES, Floats
from agents_sim.errors import InputError

# Admits thirds written to six places and single-precision input.
SUM_TOLERANCE = 1e-5


def checked_parameters(
    initial: ArrayLike, transition: ArrayLike, emission: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """The parameters of an HMM as fresh arrays, or an `InputError` that names the bad one."""
    start = checked_distributions("initial", initial, dimensions=1)
    moves = checked_distributions("transition", transition, dimensions=2)
    emits = checked_distributions("emission", emission, dimensions=2)
    states = len(start)
    if moves.shape != (states, states):
        raise InputError(
            f"transition is {moves.shape[0]} by {moves.shape[1]}, but initial has {states} "
            f"states. Make it {states} by {states}."
        )
    if len(emits) != states:
        raise InputError(
            f"emission has {len(emits)} rows, but initial has {states} states. "
            "Give one row for each state."
        )
    if emits.shape[1] > MAX_OUTCOMES:
        raise InputError(f"emission has {emits.shape[1]} outcomes; the limit is {MAX_OUTCOMES}.")
    return start, moves, emits


def checked_distributions(name: str, values: ArrayLike, *, dimensions: int) -> Floats:
    """One distribution, or a matrix with one in each row, scaled to sum to exactly 1."""
    form = "a list of numbers" if dimensions == 1 else "rows of numbers, all of one length"
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {form}.") from None
    if array.ndim != dimensions or array.size == 0:
        raise InputError(f"{name} must be {form}.")
    rows = np.atleast_2d(array)
    in_range = np.asarray(((rows >= 0) & (rows <= 1 + SUM_TOLERANCE)).all(axis=1))
    sums = np.abs(rows).sum(axis=1)
    for index in np.flatnonzero(~in_range | (np.abs(sums - 1) > SUM_TOLERANCE))[:1]:
        row = rows[index]
        place = name if dimensions == 1 else f"{name} row {index + 1} of {len(rows)}"
        if not in_range[index]:
            raise InputError(f"{place} is {row.tolist()}. Each number must be from 0 to 1.")
        remedy = f" Did you mean {(row / sums[index]).round(6).tolist()}?" if sums[index] else ""
        raise InputError(f"{place} sums to {sums[index]:.8g}, not 1.{remedy}")
    rows /= sums[:, None]
    return array


def checked_answers(source: str, answers: Sequence[Any], outcomes: int) -> Floats:
    """What a user's function returned on each of several calls, as a row for each."""
    if not answers:
        return np.empty((0, outcomes))
    try:
        rows = checked_distributions(source, answers, dimensions=2)
    except InputError:
        rows = None
    if rows is not None and rows.shape[1] == outcomes:
        return rows
    if len(answers) > 1:
        for answer in answers:
            checked_answers(source, [answer], outcomes)
    raise InputError(
        f"{source} returned {answers[0]!r:.60}. It must return {outcomes} probabilities that sum "
        "to 1, the worst outcome's first."
    )
