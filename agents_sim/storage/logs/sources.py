"""Finds the wanted columns in delimited text, Parquet, JSON Lines or a DataFrame."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from agents_sim.errors import InputError, unknown, within
from agents_sim.storage.logs.cells import TIME_TYPES, converted, is_repetitive, listed, name_key
from agents_sim.tabular.blocks import Row
from agents_sim.tabular.columns import CODED, Column, joined
from agents_sim.tabular.layout import TextTable
from agents_sim.text_files import format_suffix, read_utf8

MAX_LOG_BYTES = 4_000_000_000
Name: TypeAlias = str | int
"""A column's name, or its position counted from 1."""
_Wanted: TypeAlias = Mapping[str, Name]
"""The column of each role: the outcome, and perhaps the principal and the time or its text."""


class Source(NamedTuple):
    name: str
    columns: list[Column]
    line: Callable[[int], int] | None = None
    headings: Sequence[Row] = ()
    """Rows that were left out for their looks alone."""

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.line is None else f"line {self.line(row)}"
        return f"{self.name}: {where}"


def read_source(log: Path | pd.DataFrame, wanted: _Wanted) -> Source:
    """With nothing wanted, the error says what there is to choose from."""
    if isinstance(log, pd.DataFrame):
        name, content = "the DataFrame", None
    elif format_suffix(log) in (".xlsx", ".xls", ".ods", ".zip"):
        raise InputError(f"{log}: is a workbook or an archive. Save the table in it as CSV.")
    else:
        is_parquet = format_suffix(log) in (".parquet", ".pq")
        name, content = str(log), None if is_parquet else read_utf8(log, MAX_LOG_BYTES)
    with within(name):
        if isinstance(log, pd.DataFrame):
            return Source(name, _from_frame(log, wanted))
        if content is None:
            return Source(name, _from_parquet(log, wanted))
        if format_suffix(log) in (".json", ".jsonl", ".ndjson") or re.match(rb'\s*{\s*"', content):
            return Source(name, _from_json(content, wanted))
        return _from_text(name, content, wanted)


def _from_text(name: str, content: bytes, wanted: _Wanted) -> Source:
    table = TextTable(content)
    if not table.body:
        raise InputError("has no rows. Check that it is the right file.")
    headings = table.headings()
    widest = max(table.body[:20], key=lambda row: row.filled)
    names = {name_key(column) for column in wanted.values() if _position(column) is None}
    header: Row | None
    if wanted and not names:
        columns = [_find(column, widest.fields, by_name=False) for column in wanted.values()]
        header = headings[-1] if headings and headings[-1].filled >= widest.filled else None
        after = headings[-1].line if headings else 0
    else:
        header = _header(table, names, widest)
        columns, after, headings = _find_all(wanted, header.fields), header.line, []
    hints = {
        at: _hint(role, table.sample(at, after)) for role, at in zip(wanted, columns, strict=True)
    }
    cells = table.columns(columns, header, after, hints)
    return Source(name, cells.columns, cells.line, headings)


def _hint(role: str, sample: list[str]) -> pa.DataType:
    """The type in which a column is quickest to read."""
    if role == "principal" or (role == "outcome" and is_repetitive(sample)):
        return CODED
    kinds = TIME_TYPES if role == "time" else [pa.float64()] if role == "outcome" else []
    typed = converted(pa.array(sample, pa.string()), *kinds)
    return pa.string() if typed is None else typed.type


def _header(table: TextTable, names: set[str], widest: Row) -> Row:
    """The first row that has the most of the names. It may be written as a comment."""
    header = max(table.head, key=lambda row: (_shared(row, names), row.filled > 1))
    others = [row for row in table.body if row.fields != header.fields]
    if _shared(header, names) and not any(_shared(row, names) for row in others):
        return header
    if not _shared(header, names):
        header = widest
    if not any(re.match(r"[-+]?\d", field) for field in header.fields):
        return header
    cells = [f"{place} is {field!r:.30}" for place, field in enumerate(header.fields, 1)]
    raise InputError(
        "seems to have no header, so give each column by its position, as in --outcome "
        f"{len(cells)}. On line {header.line}, {listed(cells)}."
    )


def _shared(row: Row, names: set[str]) -> int:
    return len(names.intersection(map(name_key, row.fields)))


def _from_parquet(path: Path, wanted: _Wanted) -> list[Column]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            names = _flattened(file.schema_arrow.empty_table()).column_names
            chosen = [names[column] for column in _find_all(wanted, names)]
            table = _flattened(file.read(list(set(chosen))))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error}. Check the file.") from None
    return [_plain(table[name], name) for name in chosen]


def _from_json(content: bytes, wanted: _Wanted) -> list[Column]:
    import pyarrow.json

    # Arrow is many times faster, but takes only JSON Lines in which each key keeps its type.
    try:
        if content.startswith(b"{"):
            table = _flattened(pyarrow.json.read_json(pa.py_buffer(content)))
            names = table.column_names
            return [_plain(table[column], names[column]) for column in _find_all(wanted, names)]
    except pa.ArrowException:
        pass
    is_array, records = content.lstrip().startswith(b"["), []
    for line, text in enumerate([content] if is_array else content.split(b"\n"), 1):
        try:
            parsed = json.loads(text) if text.strip() else []
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise InputError(f"line {line} is not valid JSON. Give one object on each.") from None
        records += parsed if isinstance(parsed, list) else [parsed]
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError('must hold an object for each outcome, such as {"status": "ok"}.')
    return _from_frame(pd.json_normalize(records), wanted)


def _from_frame(frame: pd.DataFrame, wanted: _Wanted) -> list[Column]:
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    names: list[Any] = [*frame.columns, *levels]
    columns = []
    for column in _find_all(wanted, names):
        is_level = column >= frame.shape[1]
        cells = frame.index.get_level_values(names[column]) if is_level else frame.iloc[:, column]
        try:
            array = pa.array(cells.astype(str) if cells.dtype.name.startswith("period") else cells)
        except (pa.ArrowException, OverflowError):  # Objects of several types.
            array = pa.array(cells.astype("string"))
        columns.append(_plain(joined([array]), names[column]))
    return columns


def _flattened(table: pa.Table) -> pa.Table:
    """Nested keys become columns with dotted names."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _plain(column: Column, name: object) -> Column:
    """The column as numbers, times or text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type), name)
    if pa.types.is_duration(kind):
        return column.cast(pa.duration("ns")).cast(pa.int64())
    if pa.types.is_integer(kind) or pa.types.is_float64(kind) or pa.types.is_timestamp(kind):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"column {name!r} holds {kind}. Choose one of numbers or text.") from None


def _find_all(wanted: _Wanted, names: Sequence[Any]) -> list[int]:
    if not wanted:
        choices = listed((f"{name!r:.40}" for name in names), 30)
        raise InputError(f"say which column holds the outcome, with --outcome. It has {choices}.")
    return [_find(column, names) for column in wanted.values()]


def _find(column: Name, names: Sequence[Any], *, by_name: bool = True) -> int:
    exact = [index for index, name in enumerate(names) if str(name) == str(column)]
    alike = [index for index, name in enumerate(names) if name_key(name) == name_key(column)]
    if by_name and (found := exact or alike):
        if len(found) > 1:
            raise InputError(f"has {len(found)} columns called {column!r}. Give its position.")
        return found[0]
    if (position := _position(column)) is None:
        raise InputError(
            unknown("column", column, (f"{name!s:.60}" for name in names if name != ""))
        )
    if not 1 <= position <= len(names):
        raise InputError(f"has no column {position}. Its columns run from 1 to {len(names)}.")
    return position - 1


def _position(column: Name) -> int | None:
    return int(column) if re.fullmatch(r"\s*-?\d{1,9}\s*", str(column)) else None
