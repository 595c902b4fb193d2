"""Where Baum-Welch starts. It finds only a local maximum, so the starts should differ in kind."""

from functools import lru_cache
from itertools import product

import numpy as np

from agents_sim.arrays import Floats
from agents_sim.markov.packing import pack

# The chances that even and odd states stay. Random starts seldom come near the extremes, and so
# miss a single change of regime or a strict cycle.
_MILD = [(0.9, 0.9), (0.1, 0.1), (0.9, 0.1), (0.1, 0.9)]
_STAYS = _MILD + [pair for pair in product([0.995, 0.005, 0.9, 0.1], repeat=2) if pair not in _MILD]


@lru_cache(maxsize=32)
def starting_models(states: int, outcomes: int, restarts: int, seed: int) -> Floats:
    """A sticky start, a cycling one, and then other patterns of staying, and random ones."""
    # Drawn start by start, so that more restarts add to the same ones.
    weights = np.random.default_rng(seed).exponential(size=(restarts, states, states + outcomes))
    transition, emission = map(_normalised, np.split(weights, [states], axis=-1))

    # States run from bad to good. Chance lets them differ in other ways too, and an extreme
    # pattern starts blurred, since it is the weak ones that are hard to find.
    distance = np.subtract.outer(np.linspace(0, 1, states), np.linspace(0, 1, outcomes))
    graded = _normalised(np.exp(-1.5 * np.abs(distance)))
    onward = _normalised(np.roll(np.eye(states), 1, axis=1) + 0.2 * (1 - np.eye(states)))
    # With more states the patterns cover less, so they take turns with random starts.
    patterned = [start for start in range(restarts) if start < 2 or states == 2 or start % 2]
    for start, pair in zip(patterned, _STAYS, strict=False):
        stay = np.resize(pair, states)
        transition[start] = np.diag(stay) + (1 - stay[:, None]) * onward
        chance, blur = 0.5 * (start >= 2), 1.5 * (pair not in _MILD)
        emission[start] = _normalised(graded + chance * emission[start] + blur / outcomes)
    models = pack(np.full((restarts, states), 1 / states), transition, emission)
    models.flags.writeable = False
    return models


def _normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
