"""Lets every expert learn from an outcome, and weighs them by Bayes' rule."""

from functools import cache
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Outcomes
from agents_sim.compiled import inlined, kernel, look_ahead
from agents_sim.estimators.adaptive import cycles, outlook, owners, spells, tallies
from agents_sim.estimators.adaptive.lanes import alike, fetch, larger, put, summed
from agents_sim.estimators.adaptive.records import BLANK, Layout, Record, layout

_PRIOR = np.array(
    [
        [28, 28, 28, 28, 28, 28, 28, 28],  # Open spells, from brief to long.
        [10, 12, 15, 18, 22, 26, 30, 32],  # Habitual spells.
        [20, 13, 8, 5, 3, 2, 2, 1],  # Swings.
        [60, 55, 50, 45, 40, 30, 0, 0],  # Cycles, by period.
        [3, 10, 35, 75, 90, 40, 10, 5],  # Steady odds, from a weak prior to a strong one.
        [3, 3, 4, 4, 4, 4, 3, 3],  # Echoes.
    ],
    np.float32,
)
# With other tracks to learn habits from, habitual spells do the work of open ones, and better.
_SHARED_PRIOR = _PRIOR * np.array([[0.02], [8], [1], [1], [1], [1]], np.float32)
_PRIORS = np.array([prior / prior.sum() for prior in (_PRIOR, _SHARED_PRIOR)])
_CYCLES, _STEADY, _ECHOING = range(spells.BANKS, len(_PRIOR))

# After outcome n, the share early / n + lasting of the weight goes back to the prior.
_EARLY_DOUBT = 0.01
_LASTING_DOUBT = 2e-4
# Early counts were shared out by experts that knew little, so they fade at a rate of the same form.
_EARLY_FADING = 0.3
_LASTING_FADING = 1e-5
_LEAST_SHARE_OF_PRIOR = 0.01  # An owner never writes an expert off.


class Layouts(NamedTuple):
    track: Layout
    outlook: Layout
    owner: Layout
    workspace: Layout


@cache
def layouts(outcomes: int) -> Layouts:
    levels, experts = len(spells.starting_levels(outcomes)), (np.float32, _PRIOR.shape)
    track = layout(
        fits=experts,  # Each expert's weight on this track, divided by its prior weight.
        spells=spells.state(outcomes, levels),
        cycles=cycles.state(outcomes),
        tallies=tallies.state(outcomes),
    )
    workspace = layout(
        likelihoods=experts,
        weights=experts,
        usual=(np.float64, outcomes),  # The rates of the owner's other tracks.
        spells=spells.workspace(outcomes, levels),
        cycles=cycles.workspace(outcomes),
    )
    return Layouts(
        track, outlook.state(outcomes), owners.state(outcomes, levels, experts), workspace
    )


def workspace(outcomes: int) -> Array:
    work = np.zeros(1, layouts(outcomes).workspace)
    work["spells"]["start"] = spells.starting_levels(outcomes).T
    return work


@kernel
def observe(
    track_records: Array,
    outlooks: Array,
    owner_records: Array,
    work: Array,
    slots: Indices,
    owner_slots: Indices,
    outcomes: Outcomes,
    elapsed: Indices,
    predictions: Floats,
) -> None:
    """The slots are those of each row."""
    for row, slot in enumerate(slots):
        look_ahead(track_records, slots, row, 1)
        look_ahead(outlooks, slots, row, 1)
        track, owner = track_records[slot], owner_records[owner_slots[row]]
        is_owned = owner_slots[row] != BLANK
        if track.tallies.seen:
            outlook.predict(outlooks[slot], elapsed[row], predictions[row])
        else:
            owners.predict_stranger(owner, predictions[row])
            if is_owned:
                owners.meet(owner, outcomes[row])
        if is_owned:  # A track's prior must come from the others alone.
            owners.pool(owner, track, -1.0)
        _learn(track, outlooks[slot], owner, work[0], outcomes[row], elapsed[row])
        if is_owned:
            owners.pool(owner, track, 1.0)


@kernel
def forecast(
    outlooks: Array,
    owner_records: Array,
    slots: Indices,
    owner_slots: Indices,
    elapsed: Indices,
    predictions: Floats,
    evidence: Floats,
) -> None:
    """`evidence` is left alone for a stranger, and may be empty."""
    for row, slot in enumerate(slots):
        look_ahead(outlooks, slots, row, 4)
        if slot == BLANK:
            owners.predict_stranger(owner_records[owner_slots[row]], predictions[row])
            continue
        outlook.predict(outlooks[slot], elapsed[row], predictions[row])
        if len(evidence):
            evidence[row] = outlook.evidence(outlooks[slot], elapsed[row], predictions[row])


@inlined
def _learn(
    track: Record, ahead: Record, owner: Record, work: Record, outcome: int, elapsed: int
) -> None:
    seen, likelihoods, weights = track.tallies.seen, work.likelihoods, work.weights
    if not seen:
        cycles.start(track.cycles, ahead)
        for fits in track.fits:
            put(fits, alike(1))
    owners.find_usual(owner, work.usual, work.spells.usual)
    kept = 1 - _EARLY_FADING / (seen + 6) - _LASTING_FADING

    spells.filter_outcome(track.spells, work.spells, outcome, elapsed, not seen, likelihoods)
    cycles.learn(track.cycles, work.cycles, ahead, outcome, elapsed, kept, likelihoods[_CYCLES])
    steady, echoing = likelihoods[_STEADY], likelihoods[_ECHOING]
    tallies.learn(track.tallies, work.usual, outcome, elapsed, kept, steady, echoing)
    _reweigh(track.fits, owner, work, doubt=_EARLY_DOUBT / (seen + 2) + _LASTING_DOUBT)
    spells.move_levels(track.spells, outcome, kept, weights)

    # The first sets the outlook's settled values, and the others add to them.
    tallies.foretell(track.tallies, work.usual, weights[_STEADY], weights[_ECHOING], ahead)
    spells.foretell(track.spells, work.spells, weights, ahead)
    cycles.foretell(track.cycles, weights[_CYCLES], ahead)


@inlined
def _reweigh(fits: Array, owner: Record, work: Record, doubt: float) -> None:
    """Bayes' rule with a fixed share of `doubt`, so that an expert can win its weight back.

    The owner's prior then takes a step the way that the weights moved, which is online EM.
    """
    step = owners.step_size(owner)
    starting = _PRIORS[int(step > 0)]
    priors = before = after = alike(0)
    for row in range(len(_PRIOR)):
        prior = fetch(starting[row]) + fetch(owner.leanings[row])
        priors, before = priors + prior, before + prior * fetch(fits[row])
        after = after + prior * fetch(fits[row]) * fetch(work.likelihoods[row])
    total = summed(priors)
    per_prior, per_before, per_after = 1 / total, total / summed(before), total / summed(after)
    for row in range(len(_PRIOR)):
        given, old = fetch(starting[row]), fetch(fits[row])
        prior = (given + fetch(owner.leanings[row])) * per_prior
        new = old * fetch(work.likelihoods[row]) * per_after
        put(fits[row], new * (1 - doubt) + doubt)
        put(work.weights[row], fetch(fits[row]) * prior)
        if step:
            moved = prior * (1 + (new - old * per_before) * step)
            put(owner.leanings[row], larger(moved, given * _LEAST_SHARE_OF_PRIOR) - given)
