"""Records of state, kept only for the tracks or owners that have needed one."""

from typing import Any, TypeAlias

import numpy as np
import psutil

from agents_sim.arrays import Indices
from agents_sim.estimators.rearranging import carried

Layout: TypeAlias = np.dtype[np.void]
Record: TypeAlias = Any

BLANK = 0
"""The slot of every key that has no record of its own. It is never written."""
_WORTH_CHECKING = 1 << 24


def layout(**fields: Any) -> Layout:
    """A record's dtype. Kernels are compiled for each, so their loops have constant lengths."""
    return np.dtype(list(fields.items()), align=True)


class Shelf:
    """Gives keys a slot in arrays of records, which start as zeros and never move between slots."""

    def __init__(self, keys: int, *layouts: Layout) -> None:
        self.slots = np.full(keys, BLANK, np.int32)
        self.arrays = [np.zeros(1, each) for each in layouts]
        self._free = np.empty(0, np.int32)

    def claim(self, keys: Indices) -> Indices:
        """The slot of each key, made now if it has none."""
        slots = self.slots.take(keys)
        if slots.all():
            return slots
        newcomers = np.unique(keys[slots == BLANK])
        if len(newcomers) > len(self._free):
            self._grow(len(newcomers) - len(self._free))
        self.slots[newcomers], self._free = np.split(self._free, [len(newcomers)])
        return self.slots.take(keys)

    def rearrange(self, sources: Indices) -> None:
        dropped = np.zeros(len(self.arrays[0]), np.bool_)
        dropped[self.slots] = True
        self.slots = carried(self.slots, sources, BLANK)
        dropped[self.slots] = dropped[BLANK] = False
        freed = np.flatnonzero(dropped).astype(np.int32)
        for records in self.arrays:
            records[:, None].view(np.uint8)[freed] = 0  # Field by field would be far slower.
        self._free = np.concatenate([freed, self._free])

    def _grow(self, shortfall: int) -> None:
        room = len(self.arrays[0])
        wanted = min(room + max(shortfall, room // 32), len(self.slots) + 1)
        # How many pairs will meet cannot be foreseen, and Linux would kill rather than refuse.
        more = (wanted - room) * sum(records.itemsize for records in self.arrays)
        if more > _WORTH_CHECKING and more > _free_memory():
            raise MemoryError(f"adaptive needs another {more / 2**30:.1f} GiB, which is not free")
        self.arrays = [np.require(records, requirements="O") for records in self.arrays]
        for records in self.arrays:  # In place, so that a large array is never held twice.
            records.resize(wanted, refcheck=False)
        self._free = np.concatenate([self._free, np.arange(room, wanted, dtype=np.int32)])


def _free_memory() -> int:
    return psutil.virtual_memory().available + psutil.swap_memory().free
