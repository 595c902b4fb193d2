"""Experts that see spells: a level of quality lasts a while, and then another is drawn.

Each is an HMM whose states are the levels. It keeps its level with the probability in its lane of
`PERSISTENCES`, and otherwise draws one afresh. The three banks of lanes differ in how. All share
the odds of each level, which start evenly spread and move towards the outcomes seen there.
"""

from functools import cache

import numpy as np
from scipy.special import betaincinv

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined
from agents_sim.estimators.adaptive.lanes import LANES, Lanes, alike, fetch, power, put, summed
from agents_sim.estimators.adaptive.outlook import PERSISTENCES, SQUARES, expected_squares
from agents_sim.estimators.adaptive.records import Layout, Record, layout

OPEN = 0
"""Draws any level alike."""
HABITUAL = 1
"""Draws the levels that this track has been at lately."""
SWINGING = 2
"""Draws any level alike, and in place of keeping it swings between it and its opposite."""
BANKS = 3

_CONCENTRATION = 0.4  # Below 1, since providers that almost always or never work are common.
# In outcomes: what a level's starting odds are worth, and what the owner's other tracks are.
_START_STRENGTH = 4.0
_USUAL_HABITS_STRENGTH = 14.0
_HABIT_FADING = 0.008


@cache
def starting_levels(outcomes: int) -> Floats:
    """Odds from worst to best, each of which stands for a like share of a Dirichlet's mass."""
    if outcomes == 2:
        success = betaincinv(_CONCENTRATION, _CONCENTRATION, (np.arange(8) + 0.5) / 8)
        return np.stack([1 - success, success], axis=1)
    from scipy.cluster.vq import kmeans2

    sample = np.random.default_rng(0).dirichlet(np.full(outcomes, _CONCENTRATION), 4096)
    _, cluster = kmeans2(np.sqrt(sample), np.sqrt(sample[:16]), minit="matrix")
    levels = np.array([sample[cluster == level].mean(axis=0) for level in range(16)])
    return levels[np.argsort(levels @ np.arange(outcomes))]


def state(outcomes: int, levels: int) -> Layout:
    return layout(
        beliefs=(np.float32, (BANKS, levels, LANES)),
        counts=(np.float32, (outcomes, levels)),
        habits=(np.float32, levels),
    )


def workspace(outcomes: int, levels: int) -> Layout:
    return layout(
        start=(np.float32, (outcomes, levels)),
        usual=(np.float64, levels),  # The habits of the owner's other tracks.
        draws=(np.float32, (BANKS, levels)),
        odds=(np.float32, (outcomes, levels)),
        lanes=(np.float32, (2, levels, LANES)),
    )


@inlined
def filter_outcome(
    spells: Record, work: Record, outcome: int, elapsed: int, first: bool, likelihoods: Array
) -> None:
    """Equation 6 for every expert. Writes the probability that each gave to the outcome."""
    _find_draws_and_odds(spells, work)
    levels = len(spells.habits)
    kept = alike(0) if first else power(PERSISTENCES, elapsed)
    for bank in range(BANKS):
        beliefs, joints, likelihood = spells.beliefs[bank], work.lanes[0], alike(0)
        swung = bank == SWINGING and elapsed & 1
        for level in range(levels):
            before = fetch(beliefs[levels - 1 - level if swung else level])
            joint = (before * kept + (1 - kept) * work.draws[bank, level]) * work.odds[
                outcome, level
            ]
            put(joints[level], joint)
            likelihood = likelihood + joint
        put(likelihoods[bank], likelihood)
        scale = 1 / likelihood
        for level in range(levels):
            put(beliefs[level], fetch(joints[level]) * scale)


@inlined
def move_levels(spells: Record, outcome: int, kept: float, weights: Array) -> None:
    """Credit the outcome to the levels that probably gave it."""
    levels, total = len(spells.habits), alike(0)
    for bank in range(BANKS):
        total = total + fetch(weights[bank])
    scale = np.float32(1) / summed(total)
    for counts in spells.counts:
        for at in range(0, levels, LANES):
            put(counts[at:], fetch(counts[at:]) * kept + 1e-20)
    for level in range(levels):
        belief = alike(0)
        for bank in range(BANKS):
            belief = belief + fetch(spells.beliefs[bank, level]) * fetch(weights[bank])
        credit = summed(belief) * scale
        spells.counts[outcome, level] += credit
        spells.habits[level] = spells.habits[level] * np.float32(1 - _HABIT_FADING) + credit


@inlined
def foretell(spells: Record, work: Record, weights: Array, outlook: Record) -> None:
    _find_draws_and_odds(spells, work)
    levels = len(spells.habits)
    _write_squares(spells, work)
    staying, swinging = work.lanes[0], work.lanes[1]
    for level in range(levels):
        unusual = _deviation(spells, work, weights, HABITUAL, level)
        put(staying[level], _deviation(spells, work, weights, OPEN, level) + unusual)
        put(swinging[level], _deviation(spells, work, weights, SWINGING, level))
    for index, column in enumerate(outlook.columns):
        odds = work.odds[index]
        even = odd = settled = alike(0)
        for level in range(levels):
            even = even + (fetch(staying[level]) + fetch(swinging[level])) * odds[level]
            odd = odd + (fetch(staying[level]) + fetch(swinging[levels - 1 - level])) * odds[level]
        for bank in range(BANKS):
            for at in range(0, levels, LANES):
                drawn = fetch(work.draws[bank, at:]) * summed(fetch(weights[bank]))
                settled = settled + drawn * fetch(odds[at:])
        put(column.spells[0], even)
        put(column.spells[1], odd)
        column.settled += summed(settled)


@inlined
def _deviation(spells: Record, work: Record, weights: Array, bank: int, level: int) -> Lanes:
    return (fetch(spells.beliefs[bank, level]) - work.draws[bank, level]) * fetch(weights[bank])


@inlined
def _find_draws_and_odds(spells: Record, work: Record) -> None:
    """Here the lanes are eight levels."""
    levels = len(spells.habits)
    per_habit = 1 / (spells.habits.sum() + _USUAL_HABITS_STRENGTH)
    for level in range(levels):
        habit = spells.habits[level] + _USUAL_HABITS_STRENGTH * work.usual[level]
        work.draws[OPEN, level] = work.draws[SWINGING, level] = 1 / levels
        work.draws[HABITUAL, level] = habit * per_habit
    for at in range(0, levels, LANES):
        per_count = _per_count(spells, at)
        for outcome in range(len(spells.counts)):
            start = fetch(work.start[outcome, at:]) * _START_STRENGTH
            put(work.odds[outcome, at:], (fetch(spells.counts[outcome, at:]) + start) * per_count)


@inlined
def _write_squares(spells: Record, work: Record) -> None:
    for at in range(0, len(spells.habits), LANES):
        squares = alike(0)
        for odds in work.odds:
            squares = squares + fetch(odds[at:]) * fetch(odds[at:])
        put(work.odds[SQUARES, at:], expected_squares(squares, _per_count(spells, at)))


@inlined
def _per_count(spells: Record, at: int) -> Lanes:
    total = alike(_START_STRENGTH)
    for counts in spells.counts:
        total = total + fetch(counts[at:])
    return 1 / total
