"""Experts that just count. Their lanes differ in the strength of the prior.

The steady ones count all outcomes, as Beta does. The echoing ones count what directly followed the
latest outcome before, which makes a Markov chain; after a gap they fall back on the overall rates.
"""

import numpy as np

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined
from agents_sim.estimators.adaptive.lanes import Lanes, alike, fetch, put, summed
from agents_sim.estimators.adaptive.outlook import SQUARES, expected_squares
from agents_sim.estimators.adaptive.records import Layout, Record, layout

_PSEUDOCOUNTS = np.array([0.15, 0.5, 1, 1.7, 3, 6, 20, 150], np.float32)
_MOST_CONTEXTS = 8  # With more outcomes than this, neighbouring ones share their counts.


def state(outcomes: int) -> Layout:
    return layout(
        seen=np.float64,
        counts=(np.float64, outcomes),
        followers=(np.float32, (min(outcomes, _MOST_CONTEXTS), outcomes)),
        context=np.int32,
    )


@inlined
def learn(
    tallies: Record,
    usual: Floats,
    outcome: int,
    elapsed: int,
    kept: float,
    steady: Array,
    echoing: Array,
) -> None:
    """Also writes the probability that each expert gave to the outcome."""
    strength = fetch(_PSEUDOCOUNTS) * len(usual)
    put(steady, (strength * usual[outcome] + tallies.counts[outcome]) / (strength + tallies.seen))
    rate = _rate(tallies, usual, outcome)
    put(echoing, alike(rate))
    if elapsed <= 1 and tallies.seen:
        followers = tallies.followers[tallies.context]
        put(echoing, (strength * rate + followers[outcome]) / (strength + followers.sum()))
        for each in range(len(usual)):
            followers[each] = max(followers[each] * kept + (each == outcome), 1e-20)
    tallies.counts[outcome] += 1
    tallies.seen += 1
    tallies.context = outcome * len(tallies.followers) // len(usual)


@inlined
def foretell(
    tallies: Record, usual: Floats, steady: Array, echoing: Array, outlook: Record
) -> None:
    strength = fetch(_PSEUDOCOUNTS) * len(usual)
    followers = tallies.followers[tallies.context]
    per_count, per_follower = 1 / (strength + tallies.seen), 1 / (strength + followers.sum())
    steady_squares = echo_squares = alike(0.0)
    rate_squares = 0.0
    for outcome in range(len(usual)):
        rate = _rate(tallies, usual, outcome)
        odds = (strength * usual[outcome] + tallies.counts[outcome]) * per_count
        echo = (strength * rate + followers[outcome]) * per_follower
        _write(outlook.columns[outcome], steady, echoing, odds, rate, echo)
        steady_squares, echo_squares = steady_squares + odds * odds, echo_squares + echo * echo
        rate_squares += rate * rate
    _write(
        outlook.columns[SQUARES],
        steady,
        echoing,
        expected_squares(steady_squares, per_count),
        expected_squares(rate_squares, 1 / (tallies.seen + len(usual))),
        expected_squares(echo_squares, per_follower),
    )


@inlined
def _rate(tallies: Record, usual: Floats, outcome: int) -> float:
    count: float = tallies.counts[outcome] + len(usual) * usual[outcome]
    return count / (float(tallies.seen) + len(usual))


@inlined
def _write(
    column: Record, steady: Array, echoing: Array, odds: Lanes, rate: float, echo: Lanes
) -> None:
    column.settled = summed(fetch(steady) * odds + fetch(echoing) * rate)
    column.echo = summed(fetch(echoing) * (echo - rate))
