"""Sorts a log's principals into kinds, each of which follows one HMM."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from agents_sim import markov
from agents_sim.analysis.scores import log_loss
from agents_sim.arrays import Array, Floats, Offsets
from agents_sim.markov.histories import Histories

MOST_STATES = 6
# Enough to keep every outcome possible, and too little to blur a rare state.
_PSEUDOCOUNT = 0.1
_ROUNDS = 12


class Kind(NamedTuple):
    model: "markov.HMM"
    members: Offsets
    """Places among the histories."""


def one_kind_each(histories: Histories, outcomes: int, states: int | None) -> list[Kind]:
    kinds = []
    for members in np.arange(len(histories.starts) - 1)[:, None]:
        model = _best_model(histories.take(members), outcomes, states)
        # One history says next to nothing about its first state.
        kinds.append(
            Kind(markov.HMM(model.stationary(), model.transition, model.emission), members)
        )
    return kinds


def one_after_another(histories: Histories, outcomes: int, states: int | None) -> Kind:
    """One kind for all, in which a newcomer takes the place of a principal whose history ends."""
    [kind] = one_kind_each(histories._replace(starts=histories.starts[[0, -1]]), outcomes, states)
    return Kind(kind.model, np.arange(len(histories.starts) - 1))


def shared_kinds(
    histories: Histories, outcomes: int, states: int | None, most: int, rng: np.random.Generator
) -> list[Kind]:
    """A mixture of HMMs, with its number of kinds doubled for as long as BIC improves."""
    lengths = np.diff(histories.starts)
    means = np.add.reduceat(histories.outcomes, histories.starts[:-1], dtype=np.int64)
    ranked = np.argsort((means + histories.outcomes.mean()) / (lengths + 1), kind="stable")
    best: list[Kind] = []
    lowest, count = math.inf, 1
    while True:
        kinds = [
            Kind(_best_model(histories.take(members), outcomes, states), members)
            for members in np.array_split(ranked, count)
        ]
        if count > 1:
            kinds = [
                Kind(_best_model(histories.take(members), outcomes, states, model), members)
                for model, members in _regrouped(histories, kinds, rng)
            ]
        likelihood = logsumexp(_log_joint(histories, kinds), axis=0).sum()
        shares = (len(kinds) - 1) * len(np.unique(_bands(histories)))
        size = shares + sum(_parameters(kind.model) for kind in kinds)
        if (criterion := _bic(likelihood, size, histories)) >= lowest:
            return best
        best, lowest = kinds, criterion
        if count == most:
            return best
        count = min(2 * count, most)


def _regrouped(histories: Histories, kinds: list[Kind], rng: np.random.Generator) -> list[Kind]:
    """Stochastic EM. Taking each history's likeliest kind would turn luck into differences."""
    for _ in range(_ROUNDS):
        chances = softmax(_log_joint(histories, kinds), axis=0)
        drawn = (chances.cumsum(axis=0)[:-1] < rng.random(chances.shape[1])).sum(axis=0)
        groups = [(kind.model, np.flatnonzero(drawn == k)) for k, kind in enumerate(kinds)]
        kinds = [
            Kind(_fit(histories.take(members), start=model, iterations=10).model, members)
            for model, members in groups
            if len(members)
        ]
    return kinds


def _log_joint(histories: Histories, kinds: list[Kind]) -> Floats:
    """log P(kind, outcomes | length of the history), with a row for each kind.

    A principal that fails is seldom used for long, so a kind's share may depend on the length.
    """
    bands = _bands(histories)
    owners, count = histories.owners(), len(histories.starts) - 1
    rows: list[Array] = []
    for model, members in kinds:
        filters = markov.Filters(model.packed[None].copy(), np.zeros(count, np.int32))
        predictions = filters.observe(owners, histories.outcomes, histories.elapsed)
        surprise = np.bincount(owners, log_loss(predictions, histories.outcomes))
        in_band = np.bincount(bands[members], minlength=bands.max() + 1) + 1 / len(kinds)
        rows.append(np.log(in_band / (np.bincount(bands) + 1))[bands] - surprise)
    return np.array(rows)


def _bands(histories: Histories) -> Offsets:
    return np.log2(np.diff(histories.starts)).astype(np.int64)


def _best_model(
    histories: Histories, outcomes: int, states: int | None, known: "markov.HMM | None" = None
) -> "markov.HMM":
    """Add states for as long as BIC improves. A `known` model competes with those."""

    def criterion(fit: markov.Fit) -> float:
        return _bic(fit.log_likelihood, _parameters(fit.model), histories)

    fits: list[markov.Fit] = []
    for count in [states] if states else range(1, MOST_STATES + 1):
        fits.append(
            _fit(histories, states=count, outcomes=outcomes, restarts=1 if count == 1 else 4)
        )
        if min(fits, key=criterion) is not fits[-1]:
            break
    if known:
        fits.append(_fit(histories, start=known))
    return min(fits, key=criterion).model


def _fit(histories: Histories, iterations: int = 200, **options: Any) -> "markov.Fit":
    [fit] = markov.fit_hmms(
        histories,
        pooled=True,
        iterations=iterations,
        tolerance=0.01,
        pseudocount=_PSEUDOCOUNT,
        **options,
    )
    return fit


def _parameters(model: "markov.HMM") -> int:
    return model.states * (model.states + model.outcomes - 1) - 1


def _bic(log_likelihood: float, parameters: int, histories: Histories) -> float:
    return parameters * math.log(len(histories.outcomes)) - 2 * log_likelihood
