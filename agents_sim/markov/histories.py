"""Sequences of outcomes, as users give them and as kernels read them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, Outcomes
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
            flat = histories.reshape(-1)
            starts = np.arange(len(histories) + 1) * histories.shape[1]
        else:
            arrays = [_as_numbers(history) for history in histories]
            flat = np.concatenate([np.empty(0, np.int16), *arrays])
            starts = np.cumsum([0, *map(len, arrays)])
        symbols = as_symbols(flat, outcomes, starts)
        if symbols.min(initial=0) != UNOBSERVED:
            return cls(symbols, np.ones(len(symbols), np.int32), starts)
        seen = np.flatnonzero(symbols != UNOBSERVED)
        origin = starts[np.searchsorted(starts, seen, side="right") - 1] - 1
        elapsed = np.minimum(np.diff(seen, prepend=-1), seen - origin)
        return cls(symbols[seen], elapsed.astype(np.int32), np.searchsorted(seen, starts))

    def owners(self) -> Indices:
        """The history that each outcome belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


def as_symbols(history: History, outcomes: int, starts: Offsets | None = None) -> Outcomes:
    """Check each entry and mark the gaps. `starts` lets an error name one of many histories."""
    values = _as_numbers(history)
    if values.dtype.kind != "f" and values.min(initial=0) >= 0 and values.max(initial=0) < outcomes:
        return values.astype(np.int16)
    gaps = np.isnan(values)
    valid = gaps | ((values >= 0) & (values < outcomes) & (values == np.floor(values)))
    for index in np.flatnonzero(~valid)[:1]:
        place = f"history[{index}]"
        if starts is not None and len(starts) > 2:
            which = np.searchsorted(starts, index, side="right") - 1
            place = f"histories[{which}][{index - starts[which]}]"
        raise InputError(
            f"{place} is {values[index]:g}. An outcome is a whole number from 0 to "
            f"{outcomes - 1}, or None for a step that was not observed."
        )
    return np.where(gaps, UNOBSERVED, values).astype(np.int16)


def _as_numbers(history: History) -> Array:
    try:
        values = np.asarray(history)
        if np.ma.is_masked(history):
            values = np.where(np.ma.getmaskarray(history), np.nan, values)
        if values.ndim == 1:
            return values if values.dtype.kind in "iub" else values.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"a history is a flat list of outcomes such as [1, 1, 0], not {history!r:.60}."
    )
