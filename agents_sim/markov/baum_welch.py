"""Baum-Welch: climb from each starting model, and keep the best (the paper's equation 5)."""

import math
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined, kernel, spread
from agents_sim.markov.compression import Product, compress, longest_product
from agents_sim.markov.expectation import Workspace, expected_counts
from agents_sim.markov.histories import Histories
from agents_sim.markov.vectors import Rows, as_rows, empty_rows, filled, larger, load, store, total

RESULT = np.dtype([("log_likelihood", "f8"), ("iterations", "i8"), ("converged", "?")], align=True)


class Settings(NamedTuple):
    iterations: int
    tolerance: float
    pseudocount: float


def baum_welch(
    histories: Histories, histories_each: int, starts: Floats, settings: Settings
) -> tuple[Floats, Array]:
    """Fit a packed model to each run of `histories_each` histories. Return them with `RESULT`s."""
    fits = (len(histories.starts) - 1) // histories_each
    _, rows, states = starts.shape
    models = np.empty((fits, rows, states))
    results = np.empty(fits, RESULT)

    def work(first: int, stop: int) -> None:
        bounds = histories.starts[first * histories_each : stop * histories_each + 1]
        length = longest_product(histories.elapsed, bounds, histories_each)
        product = Product.with_room(length, outcomes=rows - 1 - states)
        _fit_each(
            Histories(histories.outcomes, histories.elapsed, bounds),
            histories_each,
            as_rows(starts),
            settings,
            product,
            Workspace.with_room(length, len(product.rules), states),
            empty_rows((4, rows), states),
            as_rows(models[first:stop]),
            results[first:stop],
        )

    steps = (len(histories.outcomes) + 50 * fits) * len(starts) * min(settings.iterations, 30)
    spread(work, fits, nanoseconds=steps * states)
    return models, results


@kernel
def _fit_each(
    histories: Histories,
    histories_each: int,
    starts: Rows,
    settings: Settings,
    product: Product,
    work: Workspace,
    scratch: Rows,
    models: Rows,
    results: Array,
) -> None:
    states = len(load(starts[0, 0]))
    outcomes = starts.shape[1] - 1 - states
    for fit, result in enumerate(results):
        bounds = histories.starts[fit * histories_each : (fit + 1) * histories_each + 1]
        length, kinds = compress(
            histories.outcomes, histories.elapsed, bounds, outcomes, 1 + states, product
        )
        tokens, rules = product.tokens[:length], product.rules[:kinds]
        best = -math.inf
        for start in range(len(starts)):
            _copy(starts[start], scratch[0])
            height, log_likelihood, iterations, converged = _climb(
                tokens, rules, settings, work, scratch
            )
            # A tie goes to the earlier start, so that rounding never decides.
            if start == 0 or height > best + 1e-9:
                best = height
                _copy(scratch[0], models[fit])
                result.log_likelihood = log_likelihood
                result.iterations = iterations
                result.converged = converged


@inlined
def _climb(
    tokens: Array, rules: Array, settings: Settings, work: Workspace, scratch: Rows
) -> tuple[float, float, int, bool]:
    """Improve `scratch[0]`. Return its objective, log likelihood, updates and convergence.

    With a tolerance, every second update leaps ahead along the path of the last two (SQUAREM:
    Varadhan and Roland, 2008). A leap that loses ground is taken back.
    """
    model, counts, origin, fallback = scratch[0], scratch[1], scratch[2], scratch[3]
    accelerated = settings.tolerance > 0
    updates, reach = 0, 4.0
    previous = cycle_began_at = -math.inf
    leapt = False
    while True:
        log_likelihood = expected_counts(model, tokens, rules, work, counts)
        height = log_likelihood
        if accelerated or updates == settings.iterations:
            height += _log_prior(model, settings.pseudocount)
        if leapt and not height >= previous:
            _copy(fallback, model)
            leapt, reach = False, max(reach / 4, 2.0)
            continue
        if log_likelihood == -math.inf:
            return height, log_likelihood, updates, False
        if accelerated and updates % 2 == 0:
            if height - cycle_began_at < settings.tolerance:
                return height, log_likelihood, updates, True
            cycle_began_at = height
            _copy(model, origin)
        if updates == settings.iterations:
            return height, log_likelihood, updates, False
        previous, leapt = height, accelerated and updates % 2 == 1
        updates += 1
        if leapt:
            _copy(model, fallback)
            _maximise(counts, settings.pseudocount, fallback)
            if _leap(origin, model, fallback, reach) == reach:
                reach *= 2
        else:
            _maximise(counts, settings.pseudocount, model)


@inlined
def _maximise(counts: Rows, pseudocount: float, model: Rows) -> None:
    """The M step. A state with no counts at all keeps the distributions that it had."""
    occupancy = filled(load(model[0]), 0.0)
    first_outcome = 1 + len(occupancy)
    for row in range(first_outcome):
        weights = load(counts[row]) + pseudocount
        if total(weights) > 0:
            store(model[row], weights / total(weights))
    for row in range(first_outcome, len(model)):
        occupancy = occupancy + load(counts[row]) + pseudocount
    for state in range(len(occupancy)):
        if occupancy[state] > 0:
            for row in range(first_outcome, len(model)):
                weight = counts[row].cells[state] + pseudocount
                model[row].cells[state] = weight / occupancy[state]


@inlined
def _leap(origin: Rows, model: Rows, following: Rows, reach: float) -> float:
    """Move `model` past `following`, along the curve through all three. Return the stride."""
    speed = bend = 0.0
    for row in range(len(model)):
        first = load(model[row]) - load(origin[row])
        change = load(following[row]) - load(model[row]) - first
        speed += total(first * first)
        bend += total(change * change)
    stride = min(max(math.sqrt(speed / bend), 1.0), reach) if bend > 0 else 1.0
    for row in range(len(model)):
        first = load(model[row]) - load(origin[row])
        change = load(following[row]) - load(model[row]) - first
        ahead = load(origin[row]) + first * (2 * stride) + change * (stride * stride)
        # A parameter that reached zero could never leave it.
        store(model[row], larger(ahead, load(following[row]) * 0.1))
    _maximise(model, 0.0, model)
    return stride


@inlined
def _log_prior(model: Rows, pseudocount: float) -> float:
    """Pseudocounts are a Dirichlet prior; with them, EM climbs likelihood times prior."""
    if pseudocount == 0:
        return 0.0
    logarithm, product = 0.0, 1.0
    for row in range(len(model)):
        cells = load(model[row])
        for state in range(len(cells)):
            product *= cells[state]
            if product < 1e-100:
                logarithm, product = logarithm + math.log(product), 1.0
    return pseudocount * (logarithm + math.log(product))


@inlined
def _copy(source: Rows, target: Rows) -> None:
    for row in range(len(source)):
        store(target[row], load(source[row]))
