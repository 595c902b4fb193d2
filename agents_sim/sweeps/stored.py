"""Reads a sweep folder's runs as tables, a block at a time so that memory stays flat."""

import json
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from agents_sim.errors import InputError
from agents_sim.sweeps.ledger import snapshot
from agents_sim.sweeps.planning import Recipe

_ROWS_IN_A_BLOCK = 2000


class StoredSweep:
    """The folder as it was when this was made. Reading it imports none of the sweep's plug-ins."""

    def __init__(self, folder: Path) -> None:
        self._database = database = snapshot(folder)
        weakref.finalize(self, database.close)
        database.create_function("values_of", 2, _values_of)
        title, keys, sampled, replicates, toml = database.execute(
            "SELECT title, keys, sampled, replicates, toml FROM sweep"
        ).fetchone()
        self.title: str = title
        self.keys: list[str] = json.loads(keys)
        self.sampled: list[str] = json.loads(sampled)
        self.replicates: int = replicates
        self.scenario_text: str = toml
        database.execute("""
            CREATE TEMP VIEW played AS SELECT * FROM cells CROSS JOIN runs USING (recipe)
            WHERE replicate <= (SELECT replicates FROM sweep)
        """)
        self.cells: int = database.execute("SELECT count(*) FROM cells").fetchone()[0]
        counts = database.execute("SELECT count(result), count(error), count(log) FROM played")
        self.finished, self.failed, logs = map(int, counts.fetchone())
        self._log_column = ["log"] if logs else []
        self.packages = [
            row[0] for row in database.execute("SELECT DISTINCT packages FROM played ORDER BY 1")
        ]
        names: dict[str, None] = {}
        self.one_group = True
        for (result,) in database.execute(
            "SELECT result FROM played WHERE result IS NOT NULL ORDER BY cell, replicate"
        ):
            columns = json.loads(result)
            names |= dict.fromkeys(columns)
            self.one_group &= len(columns["group"]) == 1
        self.metrics = [name for name in names if name != "group"]

    @property
    def columns(self) -> list[str]:
        return ["cell", *self.keys, "replicate", "group", *self.metrics, *self._log_column]

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The results by cell and replicate, in blocks of whole cells. There is at least one."""
        return self._cells_between(1, self.cells)

    def cell(self, cell: int) -> pd.DataFrame:
        return next(self._cells_between(self._checked(cell), int(cell)))

    def blocks_by_setting(self, setting: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Blocks that keep together the cells that agree on these keys, under one `setting`."""
        query = """
            SELECT min(cell) OVER (PARTITION BY values_of(varied, ?)),
                cell, varied, replicate, result, log
            FROM played WHERE result IS NOT NULL ORDER BY 1, cell, replicate
        """
        return self._blocks(self._database.execute(query, [json.dumps(setting)]))

    def failures(self) -> Iterator[pd.DataFrame]:
        rows = self._database.execute("""
            SELECT cell, varied, replicate, error, traceback FROM played
            WHERE error IS NOT NULL ORDER BY cell, replicate
        """)
        columns = ["cell", *self.keys, "replicate", "error", "traceback"]
        while True:
            part = rows.fetchmany(_ROWS_IN_A_BLOCK)
            records = [[cell, *self._values(varied), *rest] for cell, varied, *rest in part]
            yield pd.DataFrame(records, columns=columns)
            if len(part) < _ROWS_IN_A_BLOCK:
                return

    def recipe(self, cell: int) -> Recipe:
        query = "SELECT toml, inputs FROM cells JOIN recipes USING (recipe) WHERE cell = ?"
        return Recipe(*self._database.execute(query, [self._checked(cell)]).fetchone())

    def table(self, cell: int, replicate: int, result: str) -> pd.DataFrame:
        """One run's result, laid out as the stored ones are."""
        (varied,) = self._database.execute(
            "SELECT varied FROM cells WHERE cell = ?", [cell]
        ).fetchone()
        rows = next(self._blocks([(cell, cell, varied, replicate, result, None)]))
        return rows.drop(columns=["setting", *self._log_column])

    def _checked(self, cell: int) -> int:
        if not 1 <= cell <= self.cells:
            raise InputError(f"there is no cell {cell}. Choose from 1 to {self.cells:,}.")
        return int(cell)

    def _cells_between(self, first: int, last: int) -> Iterator[pd.DataFrame]:
        query = """
            SELECT cell, cell, varied, replicate, result, log FROM played
            WHERE result IS NOT NULL AND cell BETWEEN ? AND ? ORDER BY cell, replicate
        """
        for block in self._blocks(self._database.execute(query, [first, last])):
            yield block.drop(columns="setting")

    def _values(self, varied: str) -> list[Any]:
        return list(map(json.loads(varied).get, self.keys))

    def _blocks(self, runs: Iterable[tuple[Any, ...]]) -> Iterator[pd.DataFrame]:
        names = ["setting", *self.columns]
        parts: list[pd.DataFrame] = []
        rows: list[list[Any]] = []
        for setting, runs_of_setting in groupby(runs, key=lambda run: run[0]):
            if parts or len(rows) >= _ROWS_IN_A_BLOCK:
                yield _joined(parts, rows, names)
                parts, rows = [], []
            for _, cell, varied, replicate, result, log in runs_of_setting:
                if len(rows) >= 2 * _ROWS_IN_A_BLOCK:  # Python's numbers take far more room.
                    parts, rows = [*parts, pd.DataFrame(rows, columns=names)], []
                columns = json.loads(result)
                start, end = [setting, cell, *self._values(varied), replicate], [log]
                missing = [float("nan")] * len(columns["group"])
                for row in zip(
                    columns["group"], *(columns.get(m, missing) for m in self.metrics), strict=True
                ):
                    rows.append([*start, *row, *end[: len(self._log_column)]])
        yield _joined(parts, rows, names)


def _values_of(varied: str, keys: str) -> str:
    return json.dumps(list(map(json.loads(varied).get, json.loads(keys))))


def _joined(parts: list[pd.DataFrame], rows: list[list[Any]], names: list[str]) -> pd.DataFrame:
    return pd.concat([*parts, pd.DataFrame(rows, columns=names)], ignore_index=True)
