"""Array types. Kernels are compiled for each dtype, so each kind of value has just one."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]
Outcomes: TypeAlias = NDArray[np.int16]
Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.integer[Any] | np.random.Generator | None

MAX_OUTCOMES = 1000


def positions(keys: Array, wanted: Array) -> Indices:
    """Where each wanted value is among the distinct `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1, np.int32)
    order = np.argsort(keys, kind="stable")  # The quickest kind on keys that are nearly in order.
    found = order.take(np.searchsorted(keys.take(order), wanted), mode="clip")
    return np.where(keys.take(found) == wanted, found, -1).astype(np.int32)
