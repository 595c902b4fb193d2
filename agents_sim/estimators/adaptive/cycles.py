"""Experts that see cycles: states follow each other in a ring, and now and then the phase slips.

There is a ring for each of `PERIODS`. Its lanes are the phases that it may be in, and each lane
counts outcomes as if it were the true one. A lane that has slipped takes over the counts that all
lanes expect, as in online EM for HMMs. So the odds of each state and the rate of slips are learned
without going back over the history.
"""

import numpy as np

from agents_sim.arrays import Array
from agents_sim.compiled import inlined
from agents_sim.estimators.adaptive.lanes import (
    LANES,
    alike,
    fetch,
    larger,
    of_lane,
    picked,
    power,
    put,
    summed,
)
from agents_sim.estimators.adaptive.outlook import PERIODS, PLACES, SQUARES
from agents_sim.estimators.adaptive.records import Layout, Record, layout

_PSEUDOCOUNT = 0.4
_PRIOR_SLIPS = 1.0
_PRIOR_STEPS = 10.0

# The places of all rings lie end to end. Unsigned indices spare Numba's test for negative ones.
_FIRST_PLACE = np.cumsum([0, *PERIODS], dtype=np.uint32)
_ANY_PHASE = np.array([(np.arange(LANES) < period) / period for period in PERIODS], np.float32)
_STATE_OF_PHASE = np.array(
    [
        [*np.roll(range(period), -place), *range(period, LANES)]
        for period in PERIODS
        for place in range(period)
    ],
    np.float32,
)
_PHASE_OF_STATE = np.argsort(_STATE_OF_PHASE).astype(np.float32)


def state(outcomes: int) -> Layout:
    return layout(
        counts=(np.float32, (PLACES, outcomes, LANES)),
        beliefs=(np.float32, (len(PERIODS), LANES)),
        slips=(np.float32, (len(PERIODS), LANES)),
        steps=(np.float32, LANES),  # For each ring, the steps in which a slip could be seen.
        turned=(np.uint8, LANES),  # For each ring, the time modulo its period.
    )


def workspace(outcomes: int) -> Layout:
    return layout(expected=(np.float32, (outcomes, LANES)), slips=(np.float32, LANES))


@inlined
def start(cycles: Record, outlook: Record) -> None:
    """States have no names, so the first outcome may as well come in phase 0."""
    for place in range(PLACES):
        for counts in cycles.counts[place]:
            put(counts, alike(_PSEUDOCOUNT))
    for ring in range(len(PERIODS)):
        cycles.beliefs[ring, 0] = outlook.regularities[ring] = 1


@inlined
def learn(
    cycles: Record,
    work: Record,
    outlook: Record,
    outcome: int,
    elapsed: int,
    kept: float,
    likelihoods: Array,
) -> None:
    """Also writes the probability that each expert gave to the outcome."""
    regular = power(outlook.regularities, elapsed)
    # Slips after the first in a gap cannot be seen, so its steps count up to that one.
    steps = (1 - regular + 1e-20) / (1 - fetch(outlook.regularities) + 1e-20)
    put(cycles.steps, fetch(cycles.steps) * kept + steps)
    for ring in range(len(PERIODS)):
        cycles.turned[ring] = np.uint32(cycles.turned[ring] + elapsed) % np.uint32(PERIODS[ring])
        likelihoods[ring] = _learn_ring(cycles, work, ring, outcome, of_lane(regular, ring), kept)
    slipping = (fetch(work.slips) + _PRIOR_SLIPS) / (fetch(cycles.steps) + _PRIOR_STEPS)
    put(outlook.regularities, larger(1 - slipping, alike(0.01)))


@inlined
def _learn_ring(
    cycles: Record, work: Record, ring: int, outcome: int, regular: float, kept: float
) -> float:
    first, stop = _FIRST_PLACE[ring], _FIRST_PLACE[ring + 1]
    counts, now = cycles.counts, first + cycles.turned[ring]
    belief = fetch(cycles.beliefs[ring])
    own_total = expected_total = alike(1e-20)
    for each, expected in enumerate(work.expected):
        by_state = alike(0)
        for place in range(first, stop):
            by_phase = belief * fetch(counts[place, each])
            by_state = by_state + picked(by_phase, fetch(_PHASE_OF_STATE[place]))
        put(expected, by_state)
        own_total, expected_total = own_total + fetch(counts[now, each]), expected_total + by_state

    holding = belief * regular * fetch(counts[now, outcome]) / own_total
    odds = picked(fetch(work.expected[outcome]) / expected_total, fetch(_STATE_OF_PHASE[now]))
    joint = holding + fetch(_ANY_PHASE[ring]) * (1 - alike(regular)) * odds
    likelihood: float = summed(joint)
    slips = fetch(cycles.slips[ring])
    held = holding / (joint + 1e-20)
    slips = (slips * held + summed(belief * slips) * (1 - held)) * kept + (1 - held)
    put(cycles.slips[ring], slips)
    put(cycles.beliefs[ring], joint / likelihood)
    work.slips[ring] = summed(joint / likelihood * slips)

    own, taken, renewed = held * kept, (1 - held) * kept, alike((1 - kept) * _PSEUDOCOUNT)
    for place in range(first, stop):
        states = fetch(_STATE_OF_PHASE[place])
        for each, row in enumerate(counts[place]):
            put(
                row, fetch(row) * own + picked(fetch(work.expected[each]), states) * taken + renewed
            )
    put(counts[now, outcome], fetch(counts[now, outcome]) + 1)
    return likelihood


@inlined
def foretell(cycles: Record, weights: Array, outlook: Record) -> None:
    columns = outlook.columns
    for ring in range(len(PERIODS)):
        first, stop = _FIRST_PLACE[ring], _FIRST_PLACE[ring + 1]
        place = first + cycles.turned[ring]
        belief = fetch(cycles.beliefs[ring]) * weights[ring]
        for ahead in range(first, stop):
            total = squares = alike(1e-10)
            for row in cycles.counts[place]:
                total, squares = total + fetch(row), squares + fetch(row) * fetch(row)
            # A Dirichlet's expected squares are Σ a(a + 1) / (A(A + 1)).
            scale = belief / (total * (total + 1))
            columns[SQUARES].cycles[ahead] = summed((squares + total) * scale)
            for outcome in range(1, len(columns)):
                odds = fetch(cycles.counts[place, outcome]) * (total + 1) * scale
                columns[outcome].cycles[ahead] = summed(odds)
            place = place + np.uint32(1) if place + np.uint32(1) < stop else first
    for column in columns:  # After a slip, every place is as likely.
        first_place = 0
        for period in PERIODS:
            places = column.cycles[first_place : first_place + period]
            mean = places.sum() / np.float32(period)
            for index in range(period):
                places[index] -= mean
            column.settled += mean
            first_place += period
