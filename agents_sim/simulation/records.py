"""What a simulation leaves behind, which is all that offline analysis needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from agents_sim.arrays import Array, Floats, Indices
from agents_sim.simulation.network import Network

Columns: TypeAlias = dict[str, Array]

NO_MODEL = -1
_MOST_SPARE_BYTES = 1 << 27


@dataclass(frozen=True)
class World:
    """The facts of one replicate that do not change from step to step."""

    network: Network
    group_of_node: Indices
    pairs: Indices
    """A row (observer, provider) for each pair that can meet. Records refer to these rows."""
    models: Floats
    """A stack of packed HMMs."""
    model_of_node: Indices


class Records(NamedTuple):
    """The log of some consecutive steps. Each table is in order of `step`."""

    interactions: Columns
    declines: Columns
    snapshots: Columns


def layouts(outcomes: int) -> list[dict[str, np.dtype[np.generic]]]:
    """The columns of each table in `Records`. A decline names its observer's first pair."""
    when = {"step": "i4", "pair": "i4"}
    trust = {"predicted": f"({outcomes},)f8", "truth": f"({outcomes},)f8"}
    choice = {"best_utility": "f8", "regret": "f8"}
    tables = when | {"outcome": "i2", "state": "i2"} | trust | choice, when | choice, when | trust
    return [{name: np.dtype(kind) for name, kind in table.items()} for table in tables]


class Table:
    """Columns that grow at the end. Kernels write straight into the rows that `extend` returns."""

    def __init__(self, layout: dict[str, np.dtype[np.generic]]) -> None:
        self._layout = layout
        self._most_spare = _MOST_SPARE_BYTES // sum(kind.itemsize for kind in layout.values())
        self._full: list[Columns] = []
        self._block = self._allocate(0)
        self._used = self._room = self._ever = 0

    def extend(self, rows: int) -> Columns:
        if self._used + rows > self._room:
            self._close_block()
            # Large blocks get huge pages, which are several times cheaper to touch.
            self._room = rows + min(max(self._ever, 64 * rows), self._most_spare)
            self._block = self._allocate(self._room)
        part = slice(self._used, self._used + rows)
        self._used += rows
        self._ever += rows
        return {name: column[part] for name, column in self._block.items()}

    def read(self) -> Columns:
        """Everything since the last `clear`."""
        self._close_block()
        if len(self._full) != 1:
            blocks = [self._allocate(0), *self._full]
            self._full = [
                {name: np.concatenate([b[name] for b in blocks]) for name in self._layout}
            ]
        return self._full[0]

    def __len__(self) -> int:
        return self._ever

    def truncate(self, rows: int) -> None:
        """Forget all but the first `rows` that were ever added."""
        columns = self.read()
        kept = len(columns["step"]) - (self._ever - rows)
        self._full, self._ever = [{name: column[:kept] for name, column in columns.items()}], rows

    def clear(self) -> None:
        self._close_block()
        self._full = []

    def _close_block(self) -> None:
        if self._used:
            self._full.append({name: column[: self._used] for name, column in self._block.items()})
            self._block = {name: column[self._used :] for name, column in self._block.items()}
            self._room, self._used = self._room - self._used, 0

    def _allocate(self, rows: int) -> Columns:
        return {name: np.empty(rows, kind) for name, kind in self._layout.items()}


class Log:
    def __init__(self, outcomes: int) -> None:
        self._tables = self.interactions, self.declines, self.snapshots = [
            Table(layout) for layout in layouts(outcomes)
        ]
        self._drained = False

    @contextmanager
    def whole_step(self) -> Iterator[None]:
        """Keep nothing of a step that fails or is interrupted."""
        sizes = [len(table) for table in self._tables]
        try:
            yield
        except BaseException:
            for table, size in zip(self._tables, sizes, strict=True):
                table.truncate(size)
            raise

    def read(self) -> Records:
        if self._drained:
            raise RuntimeError("this model's log went to a run folder. Read it from there.")
        return Records(*(table.read() for table in self._tables))

    def drain(self) -> Records:
        """Hand over what has been logged since the last call, and forget it."""
        records = Records(*(table.read() for table in self._tables))
        for table in self._tables:
            table.clear()
        self._drained = True
        return records
