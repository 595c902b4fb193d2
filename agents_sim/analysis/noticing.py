"""How long observers go on trusting a provider that has turned bad."""

import numpy as np

from agents_sim.arrays import Array, Floats, Indices
from agents_sim.compiled import kernel
from agents_sim.estimators.rearranging import carried

_FALL = 1 / 3
_PAIR = np.dtype([("peak", "f4"), ("trust", "f4"), ("halfway", "f4")])


class Falls:
    """Follows pairs through their snapshots. Levels run from 0, the worst utility, to 1.

    A fall is a drop of the truth to a third or more below its peak, while trust stood above the
    level halfway down. It is unnoticed for as long as trust is above that level and truth below.
    """

    def __init__(self, pairs: int) -> None:
        self._pairs = np.zeros(pairs, _PAIR)

    def rearrange(self, sources: Indices) -> None:
        self._pairs = carried(self._pairs, sources)

    def follow(self, pairs: Indices, truth: Floats, trust: Floats) -> Floats:
        """Two rows: whether each snapshot shows a new fall, and whether one that is unnoticed."""
        marks = np.zeros((2, len(pairs)))
        _follow(self._pairs, pairs, truth, trust, marks)
        return marks


@kernel
def _follow(state: Array, pairs: Indices, truth: Floats, trust: Floats, marks: Floats) -> None:
    for row, number in enumerate(pairs):
        pair = state[number]
        if pair.peak - truth[row] >= _FALL:
            halfway = (pair.peak + truth[row]) / 2
            if pair.trust > halfway and not pair.halfway:
                marks[0, row], pair.halfway = 1.0, halfway
            pair.peak = 0.0
        if truth[row] < pair.halfway < trust[row]:
            marks[1, row] = 1.0
        else:
            pair.halfway = 0.0
        pair.peak, pair.trust = max(pair.peak, truth[row]), trust[row]
