"""An HMM as one array with a column for each state, the form in which kernels take it.

Row 0 is the initial distribution, the next N rows are the transition matrix, and the last K rows
are the transposed emission matrix. Leading axes stack many models.
"""

from collections.abc import Sequence

import numpy as np

from agents_sim.arrays import Floats


def pack(initial: Floats, transition: Floats, emission: Floats) -> Floats:
    parts = [initial[..., None, :], transition, emission.swapaxes(-1, -2)]
    return np.ascontiguousarray(np.concatenate(parts, axis=-2))


def unpack(packed: Floats) -> tuple[Floats, Floats, Floats]:
    """Views of the initial distribution, the transition matrix and the emission matrix."""
    split = 1 + packed.shape[-1]
    return packed[..., 0, :], packed[..., 1:split, :], packed[..., split:, :].swapaxes(-1, -2)


def true_predictions(packed: Floats) -> Floats:
    """Equation 7: the odds of the next outcome before any move, and then from each state."""
    return packed[..., : 1 + packed.shape[-1], :] @ unpack(packed)[2]


def stack(models: Sequence[Floats], outcomes: int) -> Floats:
    """Join stacks of packed models, padding the smaller with states that are never reached."""
    states = max((batch.shape[-1] for batch in models), default=1)
    stacked = np.zeros((sum(map(len, models)), 1 + states + outcomes, states))
    first = 0
    for batch in models:
        size = batch.shape[-1]
        target = stacked[first : first + len(batch), :, :size]
        target[:, : 1 + size] = batch[:, : 1 + size]
        target[:, 1 + states :] = batch[:, 1 + size :]
        first += len(batch)
    return stacked
