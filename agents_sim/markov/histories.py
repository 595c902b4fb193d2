"""Sequences of outcomes, as users give them and as kernels read them."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, Outcomes
from agents_sim.compiled import kernel
from agents_sim.errors import InputError

History: TypeAlias = Sequence[float | None] | Array
"""Outcomes from 0 to K-1, oldest first. None or NaN is a step that nobody observed."""

UNOBSERVED = -1


class Histories(NamedTuple):
    """Ragged histories laid end to end: history `h` is at `starts[h]:starts[h + 1]`.

    `elapsed` counts the steps since the previous outcome. The first step is step 1, so a history
    with no gaps has 1 everywhere.
    """

    outcomes: Outcomes
    elapsed: Indices
    starts: Offsets

    @classmethod
    def of(cls, histories: Iterable[History], outcomes: int) -> "Histories":
        """Check and pack a 2-D array or a ragged collection of histories."""
        if isinstance(histories, np.ndarray) and histories.ndim == 2:
            flat = _as_numbers(histories.reshape(-1))
            starts = np.arange(len(histories) + 1) * histories.shape[1]
        else:
            arrays = [_as_numbers(history) for history in histories]
            flat = np.concatenate(arrays) if arrays else np.empty(0)
            starts = np.array([0, *accumulate(map(len, arrays))])
        symbols, gaps = _checked(flat, outcomes, starts)
        if not gaps:
            return cls(symbols, np.ones(len(symbols), np.int32), starts)
        seen = np.flatnonzero(symbols != UNOBSERVED)
        origin = starts[np.searchsorted(starts, seen, side="right") - 1] - 1
        elapsed = np.minimum(np.diff(seen, prepend=-1), seen - origin)
        return cls(symbols[seen], elapsed.astype(np.int32), np.searchsorted(seen, starts))

    @classmethod
    def of_rows(cls, rows: Outcomes) -> "Histories":
        """Pack outcomes that are known to be valid, and have no gaps."""
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return cls(rows.ravel(), np.ones(rows.size, np.int32), starts)

    def take(self, members: Offsets) -> "Histories":
        return self.stretches(self.starts[members], np.diff(self.starts)[members])

    def stretches(self, firsts: Offsets, lengths: Offsets) -> "Histories":
        """New histories, each made of the `lengths` rows from one of `firsts`."""
        starts = np.concatenate([[0], np.cumsum(lengths)])
        rows = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        return Histories(self.outcomes[rows], self.elapsed[rows], starts)

    def owners(self) -> Indices:
        """The history that each outcome belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


def as_symbols(history: History, outcomes: int) -> Outcomes:
    """Check each entry and mark the gaps."""
    return _checked(_as_numbers(history), outcomes)[0]


def _checked(values: Array, outcomes: int, starts: Offsets | None = None) -> tuple[Outcomes, int]:
    """The symbols, and how many are gaps. `starts` lets an error name one of many histories."""
    symbols = np.empty(len(values), np.int16)
    valid, gaps = _read(values, outcomes, symbols)
    if valid == len(values):
        return symbols, gaps
    place = f"history[{valid}]"
    if starts is not None and len(starts) > 2:
        which = np.searchsorted(starts, valid, side="right") - 1
        place = f"histories[{which}][{valid - starts[which]}]"
    raise InputError(
        f"{place} is {values[valid]:g}. An outcome is a whole number from 0 to "
        f"{outcomes - 1}, or None for a step that was not observed."
    )


@kernel
def _read(values: Array, outcomes: int, symbols: Outcomes) -> tuple[int, int]:
    """Return how many values come before the first bad one, and how many of those are gaps."""
    gaps = 0
    for index, value in enumerate(values):
        if value != value:
            symbols[index] = UNOBSERVED
            gaps += 1
        elif 0 <= value < outcomes and value == int(value):
            symbols[index] = value
        else:
            return index, gaps
    return len(values), gaps


def _as_numbers(history: History) -> Array:
    try:
        values = np.asarray(history)
        if isinstance(history, np.ma.MaskedArray):
            values = np.where(history.mask, np.nan, values)
        if values.ndim == 1:
            return np.ascontiguousarray(values, np.int64 if values.dtype.kind in "ib" else float)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"a history is a flat list of outcomes such as [1, 1, 0], not {history!r:.60}."
    )
