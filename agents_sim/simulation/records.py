"""What a simulation leaves behind, which is all that offline analysis needs."""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agents_sim.arrays import Array
from agents_sim.compiled import in_background
from agents_sim.estimators.memory import Memory

Columns: TypeAlias = dict[str, Array]
Layout: TypeAlias = dict[str, np.dtype[np.generic]]

_MOST_SPARE_BYTES = 1 << 24
_PAGE_BYTES = 4096
_MOST_STEPS_IN_A_PART = 2000


class Records(NamedTuple):
    """The log of some consecutive steps. Each table is in order of its column `step`."""

    interactions: Columns
    declines: Columns
    """Observers who chose not to interact, under their first pair, or who were turned away."""
    snapshots: Columns
    turnover: Columns
    links: Columns
    """Pairs that began or ended."""
    consultations: Columns
    audits: Columns
    """What one group of `liars` cost an observing group, and how well it was told apart."""


def layouts(outcomes: int) -> dict[str, Layout]:
    """The columns of each table in `Records`, but for `step`."""

    def whole(*names: str) -> dict[str, str]:
        return dict.fromkeys(names, "i4")

    trust = {"predicted": f"({outcomes},)f8", "truth": f"({outcomes},)f8"}
    choice = {"best_utility": "f8", "regret": "f8"}
    ends = whole("observer_serial", "provider_serial", "group_index", "provider_group_index")
    tables = (
        whole("pair") | {"outcome": "i2", "state": "i2"} | trust | choice,
        whole("pair") | {"refused": "?"} | choice,
        whole("pair") | trust | {"score": "f8"},
        whole("node_serial", "group_index") | {"present": "?"},
        whole("pair") | ends | whole("model", "since") | {"present": "?"},
        whole("group_index") | {"opinions": "i8"},
        whole("group_index", "liars_index") | {"harm": "f8", "detection": "f8"},
    )
    return {
        name: {column: np.dtype(kind) for column, kind in table.items()}
        for name, table in zip(Records._fields, tables, strict=True)
    }


def empty(layout: Layout, rows: int = 0) -> Columns:
    return {name: np.empty(rows, kind) for name, kind in layout.items()}


class Table:
    """Columns that grow at the end. Kernels write straight into the rows that `extend` returns."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._row_bytes = sum(kind.itemsize for kind in layout.values())
        self._most_spare = _MOST_SPARE_BYTES // self._row_bytes
        self._full: list[Columns] = []
        self._block = empty(layout)
        self._coming: Future[Columns] | None = None
        self._steps: list[tuple[int, int]] = []  # The open block's steps, with their rows.
        self._used = self._room = self._last_part = 0
        self.rows = self.steps = 0
        """Since the last `clear`."""

    @property
    def bytes(self) -> int:
        return self.rows * self._row_bytes

    def extend(self, step: int, rows: int) -> Columns:
        if self._used + rows > self._room:
            self._close_block()
            self._open_block(rows)
        part = slice(self._used, self._used + rows)
        self._steps.append((step, rows))
        self._used += rows
        self.rows += rows
        self.steps += 1
        return {name: column[part] for name, column in self._block.items()}

    def append(self, step: int, values: Mapping[str, Any]) -> None:
        """Add as many rows as the first value has entries."""
        for name, column in self.extend(step, np.size(next(iter(values.values())))).items():
            column[:] = values[name]

    def read(self) -> Columns:
        """Everything since the last `clear`."""
        self._close_block()
        if len(self._full) != 1:
            blocks = [{"step": np.empty(0, np.int32)} | empty(self._layout), *self._full]
            self._full = [{name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}]
        return self._full[0]

    def latest(self, name: str, rows: int) -> Array:
        """The end of one column, at a cost that does not depend on what came before."""
        self._close_block()
        pieces = [np.empty(0, self._layout[name])]
        for block in reversed(self._full):
            if not rows:
                break
            pieces.append(block[name][-rows:])
            rows -= len(pieces[-1])
        return np.concatenate(pieces[::-1])

    def forget(self, step: int) -> None:
        """Drop the rows from this step on."""
        columns = self.read()
        kept = np.searchsorted(columns["step"], np.int32(step))
        self._full = [{name: column[:kept] for name, column in columns.items()}]
        self.rows = int(kept)

    def clear(self) -> None:
        self._close_block()
        self._full, self._block, self._last_part = [], empty(self._layout), self.rows
        self._room = self.rows = self.steps = 0

    def _open_block(self, rows: int) -> None:
        if self._last_part:  # A part that outgrows its block has to be copied, so leave a margin.
            spare = min(max(self.rows, self._last_part * 9 // 8 + rows), 4 * self._most_spare)
        else:
            spare = min(max(self.rows, 128 * rows), self._most_spare)
        room = (1 + spare // max(rows, 1)) * rows + rows // 32  # Whole steps, which vary a little.
        ready, self._coming = self._coming.result() if self._coming else {}, None
        self._block = ready if _length(ready) >= rows else _block(self._layout, room)
        self._room = _length(self._block)
        if not self._last_part and room > self._most_spare / 2:
            # The first touch of fresh memory can cost as much as the simulation that fills it.
            self._coming = in_background(lambda: _touched(_block(self._layout, room)))

    def _close_block(self) -> None:
        if self._steps:
            steps = np.repeat(*np.array(self._steps, np.int32).T)
            used = {name: column[: len(steps)] for name, column in self._block.items()}
            self._full.append({"step": steps} | used)
            self._block = {name: column[len(steps) :] for name, column in self._block.items()}
            self._room, self._used, self._steps = self._room - len(steps), 0, []


def _block(layout: Layout, rows: int) -> Columns:
    """All in one piece of memory, which then gets huge pages. They are far cheaper to touch."""
    ends = np.cumsum([-(-rows * kind.itemsize // 64) * 64 for kind in layout.values()])
    pieces = np.split(np.empty(ends[-1], np.uint8), ends)
    return {
        name: np.frombuffer(piece.data, kind, rows)
        for (name, kind), piece in zip(layout.items(), pieces, strict=False)
    }


def _length(columns: Columns) -> int:
    return max(map(len, columns.values()), default=0)


def _touched(columns: Columns) -> Columns:
    for column in columns.values():
        column.reshape(-1).view(np.uint8)[::_PAGE_BYTES] = 0
    return columns


class Log:
    def __init__(self, outcomes: int) -> None:
        self._tables = [Table(layout) for layout in layouts(outcomes).values()]
        self.interactions, self.declines, self.snapshots = self._tables[:3]
        self.turnover, self.links, self.consultations, self.audits = self._tables[3:]
        self._drained = False
        self._memory, self._remembered = Memory(0), 0  # Filled only if a history is asked for.

    def holds_a_part(self, size: int) -> bool:
        """Whether it is time to drain: at this many bytes, or after many steps with few."""
        large = self.interactions, self.declines, self.snapshots, self.links
        held = sum([table.bytes for table in large])
        return held >= size or self.interactions.steps >= _MOST_STEPS_IN_A_PART

    def history(self, pair: int) -> list[int]:
        """The outcomes of the pair with this serial."""
        self._require_whole()
        if fresh := self.interactions.rows - self._remembered:
            pairs, outcomes = (self.interactions.latest(n, fresh) for n in ("pair", "outcome"))
            self._memory.make_room(int(pairs.max()) + 1)
            self._memory.append(pairs, outcomes, np.ones(fresh, np.int32))
            self._remembered += fresh
        self._memory.make_room(pair + 1)
        history: list[int] = self._memory.recall(np.array([pair], np.int32)).outcomes.tolist()
        return history

    def forget(self, step: int) -> None:
        for table in self._tables:
            table.forget(step)

    def read(self) -> Records:
        self._require_whole()
        return Records(*(table.read() for table in self._tables))

    def drain(self) -> Records:
        """Hand over what has been logged since the last call, and forget it."""
        records = Records(*(table.read() for table in self._tables))
        for table in self._tables:
            table.clear()
        self._drained = True
        return records

    def _require_whole(self) -> None:
        if self._drained:
            raise RuntimeError("this model's log went to a run folder. Read it from there.")
