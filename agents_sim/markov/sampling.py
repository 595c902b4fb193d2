"""Drawing states and outcomes."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import inlined, kernel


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


@kernel
def sample(
    moves: Floats, emits: Floats, uniforms: Floats, states: Indices, outcomes: Outcomes
) -> None:
    """Fill a history into each row. `moves` has the initial distribution in its first row."""
    for history in range(len(states)):
        state = -1
        for step in range(states.shape[1]):
            state = draw(moves[1 + state], uniforms[history, step, 0])
            states[history, step] = state
            outcomes[history, step] = draw(emits[state], uniforms[history, step, 1])
