"""Says who is behind each pair in the log, and forgets a pair once the log is past it."""

import numpy as np

from agents_sim.arrays import Array, Indices
from agents_sim.simulation.records import Records
from agents_sim.simulation.world import World


class Directory:
    """The columns of `World.describe`, for the pairs of one part of a log. Give it each in turn."""

    def __init__(self, first_world: World) -> None:
        self._columns = first_world.describe()
        self._ended = np.empty(0, np.int32)
        self._changed = False
        self.sources: Indices | None = None
        """The previous row of each pair, or -1. None if the last part changed nothing."""
        self.began = np.empty(0, np.int32)
        """The first step of each pair that the last part added."""

    def __getitem__(self, column: str) -> Array:
        return self._columns[column]

    def enter(self, records: Records) -> Records:
        """Take in a part, and return it with each `pair` turned into a row of this directory."""
        links, begun = records.links, records.links["present"]
        self.sources, self.began = None, links["step"][begun]
        if len(self.began) or len(self._ended):
            kept = np.delete(np.arange(len(self["pair"])), self._rows(self._ended))
            self.sources = np.append(kept, np.full(len(self.began), -1)).astype(np.int32)
            self._columns = {
                name: np.concatenate([column[kept], links[name][begun]])
                for name, column in self._columns.items()
            }
            self._changed = True
        self._ended = links["pair"][~begun]
        if not self._changed:
            return records
        return Records(
            *(t | {"pair": self._rows(t["pair"])} if "pair" in t else t for t in records)
        )

    def _rows(self, serials: Indices) -> Indices:
        return np.searchsorted(self["pair"], serials).astype(np.int32)
