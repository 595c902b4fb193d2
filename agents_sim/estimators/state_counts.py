"""Chooses how many hidden states a history calls for."""

from collections.abc import Callable

import numpy as np

from agents_sim import markov
from agents_sim.arrays import Floats
from agents_sim.markov.histories import Histories
from agents_sim.markov.packing import stack

MOST_STATES = 6
_PATIENCE = 2  # A cycle of three gains little from a second state, and much from a third.


def best_models(
    histories: Histories, outcomes: int, fit: Callable[[Histories, int], "markov.Fits"]
) -> Floats:
    """For each history the model with the best AIC (Akaike, 1974), padded to `MOST_STATES`.

    States are added until `_PATIENCE` more have brought nothing.
    """
    count = len(histories.starts) - 1
    models = np.zeros((count, 1 + MOST_STATES + outcomes, MOST_STATES))
    scores, chosen = np.full(count, -np.inf), np.zeros(count, int)
    for states in range(1, MOST_STATES + 1):
        hopeful = states - chosen <= _PATIENCE
        if not hopeful.any():
            break
        fits = fit(histories.take(np.flatnonzero(hopeful)), states)
        parameters = states * (states - 1) + states * (outcomes - 1)
        score = np.array([each.log_likelihood for each in fits]) - parameters
        wins = score > scores[hopeful]
        winners = np.flatnonzero(hopeful)[wins]
        models[winners] = stack([fits.packed[wins], models[:0]], outcomes)
        scores[winners], chosen[winners] = score[wins], states
    return models
