"""Moves the state of tracks along when an open network gains and loses edges."""

import numpy as np
from numpy.typing import ArrayLike

from agents_sim.arrays import Array, Indices

NEW = -1
"""The source of a track that continues no other."""


def carried(rows: Array, sources: Indices, empty: ArrayLike = 0) -> Array:
    """Row `sources[i]` for each `i`, or `empty` where that is `NEW`."""
    if len(rows):
        moved = rows.take(sources, axis=0)
    else:
        moved = np.empty((len(sources), *rows.shape[1:]), rows.dtype)
    moved[np.flatnonzero(sources == NEW)] = empty
    return moved
