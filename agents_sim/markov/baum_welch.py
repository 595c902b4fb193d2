"""Baum-Welch: climb from each starting model, and keep the best (the paper's equation 5).

Vector registers have lanes for several climbs at once. Those are the restarts for one history or,
when each history makes a fixed number of updates from one start, different histories.
"""

import numpy as np

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import kernel, spread
from agents_sim.markov import weaving
from agents_sim.markov.climbing import Settings, climb
from agents_sim.markov.compression import compressed
from agents_sim.markov.expectation import Workspace
from agents_sim.markov.histories import Histories
from agents_sim.markov.lanes import of_lane
from agents_sim.markov.products import Products
from agents_sim.markov.vectors import Rows, empty_rows

RESULT = np.dtype([("log_likelihood", "f8"), ("iterations", "i8"), ("converged", "?")], align=True)

_LANES_FOR_RESTARTS = 4
_MOST_STATES_IN_LANES = 6  # More fill a register by themselves.


def baum_welch(
    histories: Histories, histories_each: int, starts: Floats, settings: Settings
) -> tuple[Floats, Array]:
    """Fit a packed model to each run of `histories_each` histories. Return them with `RESULT`s."""
    count = (len(histories.starts) - 1) // histories_each
    restarts, rows, states = starts.shape
    outcomes = rows - 1 - states
    models, results = np.empty((count, rows, states)), np.empty(count, RESULT)
    steps = (len(histories.outcomes) + 50 * count) * restarts * min(settings.iterations, 30)

    def fit(lanes: int, products: Products, positions: int, rules: int) -> None:
        work = Workspace.with_room(positions, 2 * (outcomes + 1) + rules, states, lanes)
        scratch = empty_rows((4, rows), states, lanes)
        _fit_each(products, starts, settings, work, scratch, models, results)

    def fit_woven(first: int, stop: int) -> None:
        fit(together.shape[1], *weaving.woven(histories, together[first:stop], outcomes))

    def fit_compressed(first: int, stop: int) -> None:
        # What could be woven is spared, so that it rounds alike alone and in company.
        made = compressed(histories, histories_each, apart[first:stop], states, outcomes, longest)
        in_lanes = restarts > 1 and states <= _MOST_STATES_IN_LANES
        fit(_LANES_FOR_RESTARTS if in_lanes else 1, *made)

    in_step = restarts == histories_each == 1 and settings.tolerance == 0
    longest = weaving.longest_worth_weaving(states, outcomes) if in_step else 0
    apart = np.arange(count)
    if longest and count >= weaving.FEWEST:
        together, apart = weaving.side_by_side(histories, states, outcomes)
        spread(fit_woven, len(together), nanoseconds=steps * states / 2)
    spread(fit_compressed, len(apart), nanoseconds=steps * states * len(apart) / max(count, 1))
    return models, results


@kernel
def _fit_each(
    products: Products,
    starts: Floats,
    settings: Settings,
    work: Workspace,
    scratch: Rows,
    models: Floats,
    results: Array,
) -> None:
    bounds, model = products.bounds, scratch[0]
    states, lanes = model[0].cells.shape
    for product, fits in enumerate(products.fits):
        tokens = products.tokens[bounds[product, 0] : bounds[product + 1, 0]]
        rules = products.rules[bounds[product, 1] : bounds[product + 1, 1]]
        best = 0.0
        for first in range(0, len(starts), lanes):
            for lane in range(lanes):
                start = min(first + lane, len(starts) - 1)
                for row in range(len(model)):
                    for state in range(states):
                        model[row].cells[state, lane] = starts[start, row, state]
            height, log_likelihood, updates, converged = climb(
                tokens, products.choices, rules, settings, work, scratch
            )
            for lane in range(lanes):
                # A tie goes to the earlier start, so that rounding never decides.
                if first + lane == 0 or len(fits) > 1 or of_lane(height, lane) > best + 1e-9:
                    best, fit = of_lane(height, lane), fits[lane % len(fits)]
                    for row in range(len(model)):
                        for state in range(states):
                            models[fit, row, state] = model[row].cells[state, lane]
                    results[fit].log_likelihood = of_lane(log_likelihood, lane)
                    results[fit].iterations = of_lane(updates, lane)
                    results[fit].converged = of_lane(converged, lane)
