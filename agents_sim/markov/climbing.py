"""The loop of Baum-Welch. Each lane climbs from its own start, until all have arrived."""

import math
from typing import NamedTuple

from agents_sim.arrays import Array
from agents_sim.compiled import inlined
from agents_sim.markov.expectation import Workspace, expected_counts
from agents_sim.markov.lanes import (
    Lanes,
    as_bits,
    exponent,
    filled,
    larger,
    power_of_two,
    scaled_log,
    smaller,
    square_root,
    where,
)
from agents_sim.markov.products import Choices
from agents_sim.markov.vectors import Rows, Vector, load, store, total

# Arithmetic on the tiniest floats is many times slower, and they change no prediction.
_NEGLIGIBLE = 1e-100


class Settings(NamedTuple):
    iterations: int
    tolerance: float
    pseudocount: float


@inlined
def climb(
    tokens: Array,
    choices: Choices,
    rules: Array,
    settings: Settings,
    work: Workspace,
    scratch: Rows,
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Improve `scratch[0]`. Return its objective, log likelihood, updates and convergence.

    With a tolerance, every second update leaps ahead along the path of the last two (SQUAREM:
    Varadhan and Roland, 2008). A leap that loses ground is taken back.
    """
    model, following, origin, fallback = scratch[0], scratch[1], scratch[2], scratch[3]
    iterations, tolerance, pseudocount = settings
    updates = filled(load(model[0])[0], 0.0)
    previous = cycle_began_at = updates - math.inf
    converged, reach, update = updates > 0, updates + 4, 0
    while True:
        height = log_likelihood = expected_counts(model, tokens, choices, rules, work, following)
        if pseudocount > 0 and (tolerance > 0 or update == iterations):
            height = height + _log_product(model) * pseudocount  # The pseudocounts' prior.
        has_leapt = tolerance > 0 and update % 2 == 0
        gained = height >= previous
        if has_leapt:
            converged = converged | (gained & (height - cycle_began_at < tolerance))
            cycle_began_at = where(gained, height, previous)
            reach = where(gained, reach, larger(reach / 4, 2))
        impossible = (log_likelihood == -math.inf) & (updates == 0)
        stopped = converged | impossible
        if update == iterations or as_bits(stopped) == as_bits(updates >= 0):
            return height, log_likelihood, updates, converged

        _maximise(following, pseudocount, model)
        if has_leapt:
            _copy_where(gained, model, origin, origin)
            _copy_where(gained, following, fallback, following)
        elif tolerance > 0 and update + 1 < iterations:
            stride = _leap(origin, model, following, fallback, reach)
            reach = where(stride == reach, reach * 2, reach)
        _copy_where(stopped, model, following, model)
        previous, update = height, update + 1
        updates = where(stopped, updates, update)


@inlined
def _maximise(counts: Rows, pseudocount: float, model: Rows) -> None:
    """The M step, in place. A state with no counts keeps the distributions that `model` has."""
    occupancy = filled(load(model[0]), 0.0)
    first_outcome = 1 + len(occupancy)
    for row in range(first_outcome, len(model)):
        occupancy = occupancy + (load(counts[row]) + pseudocount)
    for row in range(len(model)):
        weights = load(counts[row]) + pseudocount
        whole = filled(weights, total(weights)) if row < first_outcome else occupancy
        store(counts[row], where(whole > 0, _flushed(weights / whole), load(model[row])))


@inlined
def _leap(origin: Rows, model: Rows, following: Rows, fallback: Rows, reach: Lanes) -> Lanes:
    """Move `following` further along the curve through all three models. Return the stride.

    `origin` and `fallback` are left with the step to resume from if the leap is taken back.
    """
    speed = bend = filled(load(model[0]), 0.0)
    for row in range(len(model)):
        first = load(model[row]) - load(origin[row])
        change = load(following[row]) - load(model[row]) - first
        speed, bend = speed + first * first, bend + change * change
    stride = smaller(larger(square_root(total(speed) / total(bend)), 1), reach)
    for row in range(len(model)):
        began, middle, ended = load(origin[row]), load(model[row]), load(following[row])
        first = middle - began
        ahead = began + first * (stride * 2) + (ended - middle - first) * (stride * stride)
        # A parameter that reached zero could never leave it.
        store(following[row], larger(ahead, ended * 0.1))
        store(origin[row], middle)
        store(fallback[row], ended)
    _maximise(following, 0.0, fallback)
    return stride


@inlined
def _log_product(model: Rows) -> Lanes:
    power = filled(load(model[0])[0], 0.0)
    product = power + 1
    for row in range(len(model)):
        cells = load(model[row])
        for state in range(len(cells)):
            product = product * cells[state]
            if as_bits(product < _NEGLIGIBLE):
                shift = exponent(product)
                product, power = product * power_of_two(0 - shift), power + shift
    return scaled_log(product, power)


@inlined
def _flushed(probabilities: Vector) -> Vector:
    return where(probabilities > _NEGLIGIBLE, probabilities, 0)


@inlined
def _copy_where(condition: Lanes, chosen: Rows, otherwise: Rows, target: Rows) -> None:
    for row in range(len(target)):
        store(target[row], where(condition, load(chosen[row]), load(otherwise[row])))
