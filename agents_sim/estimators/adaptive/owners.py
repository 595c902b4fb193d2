"""What an owner learns from all its tracks, as a prior for each of them."""

import math
from typing import Any

import numpy as np

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined
from agents_sim.estimators.adaptive.records import Layout, Record, layout

_FIRST_PSEUDOCOUNT = 4.0
_USUAL_STRENGTH = 3.0  # In tracks.
_OUTCOMES_FOR_HALF_A_SAY = 2.0
_STEP = 1.5


def state(outcomes: int, levels: int, experts: Any) -> Layout:
    return layout(
        leanings=experts,  # Its prior weights, less those that it began with.
        habits=(np.float64, levels),
        rates=(np.float64, outcomes),
        firsts=(np.float64, outcomes),
        met=np.float64,
    )


@inlined
def predict_stranger(owner: Record, prediction: Floats) -> None:
    _smooth(owner.firsts, _FIRST_PSEUDOCOUNT * len(owner.firsts), prediction)


@inlined
def meet(owner: Record, first_outcome: int) -> None:
    owner.firsts[first_outcome] += 1
    owner.met += 1


@inlined
def pool(owner: Record, track: Record, sign: float) -> None:
    """Add a track's say, or take it back. Once it has a few outcomes, each has the same."""
    _add_shares(track.tallies.counts, sign, owner.rates)
    _add_shares(track.spells.habits, sign, owner.habits)


@inlined
def find_usual(owner: Record, rates: Floats, habits: Floats) -> None:
    _smooth(owner.rates, _USUAL_STRENGTH, rates)
    _smooth(owner.habits, _USUAL_STRENGTH, habits)


@inlined
def step_size(owner: Record) -> float:
    """How far the prior weights follow one track's. A single track has nothing to pool."""
    return _STEP * (1 - 1 / owner.met) / math.sqrt(owner.met) if owner.met else 0.0


@inlined
def _add_shares(counts: Array, sign: float, pooled: Floats) -> None:
    scale = sign / (counts.sum() + _OUTCOMES_FOR_HALF_A_SAY)
    for index in range(len(counts)):
        pooled[index] += counts[index] * scale


@inlined
def _smooth(counts: Floats, strength: float, shares: Floats) -> None:
    scale = 1 / (counts.sum() + strength)
    for index in range(len(counts)):
        shares[index] = (counts[index] + strength / len(counts)) * scale
