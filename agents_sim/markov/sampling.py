"""Drawing states and outcomes."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import inlined, kernel
from agents_sim.markov.packing import unpack


def thresholds(distributions: Floats) -> Floats:
    """Cumulative probabilities for `draw`, scaled so that rounding cannot pick an impossibility."""
    cumulative = np.cumsum(distributions, axis=-1)
    totals = cumulative[..., -1:]
    return np.ascontiguousarray(cumulative[..., :-1] / np.where(totals > 0, totals, 1))


@inlined
def draw(cumulative: Floats, uniform: float) -> int:
    """Invert a row of `thresholds`. Counting, unlike searching, has no branch to mispredict."""
    index = 0
    for threshold in cumulative:
        index += uniform >= threshold
    return index


def sample(
    models: Floats, samples: int, length: int, rng: np.random.Generator
) -> tuple[Outcomes, Indices]:
    """Histories and their hidden states, as rows. They take the stack of packed models in turn."""
    outcomes, states = np.empty((samples, length), np.int16), np.empty((samples, length), np.int32)
    moves, emits = thresholds(models[:, : 1 + models.shape[-1]]), thresholds(unpack(models)[2])
    _sample(moves, emits, rng.random((samples, length, 2)), states, outcomes)
    return outcomes, states


@kernel
def _sample(
    moves: Floats, emits: Floats, uniforms: Floats, states: Indices, outcomes: Outcomes
) -> None:
    """`moves` has the initial distribution in its first row."""
    for history in range(len(states)):
        model, state = history % len(moves), -1
        for step in range(states.shape[1]):
            state = draw(moves[model, 1 + state], uniforms[history, step, 0])
            states[history, step] = state
            outcomes[history, step] = draw(emits[model, state], uniforms[history, step, 1])
