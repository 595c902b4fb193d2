"""Finds where values are, at the least cost when they come nearly in order, as serials do."""

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets
from agents_sim.compiled import kernel


def positions(keys: Array, wanted: Array) -> Indices:
    """Where each wanted whole number is among the distinct `keys`, or -1."""
    found = np.full(len(wanted), -1, np.int32)
    if len(keys) and len(wanted):
        keys, wanted = (np.ascontiguousarray(values, np.int64) for values in (keys, wanted))
        _find(keys, np.argsort(keys, kind="stable"), wanted, found)
    return found


@kernel
def _find(keys: Offsets, order: Offsets, wanted: Offsets, found: Indices) -> None:
    at = 0
    for row, value in enumerate(wanted):
        if at == len(keys) or keys[order[at]] != value:  # Mostly it follows the last one found.
            at, stop = 0, len(keys)
            while at < stop:
                middle = (at + stop) >> 1
                at, stop = (middle + 1, stop) if keys[order[middle]] < value else (at, middle)
        if at < len(keys) and keys[order[at]] == value:
            found[row] = order[at]
            at += 1
