"""Reads delimited text block by block: with Arrow where it is regular, and else row by row."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from agents_sim.errors import InputError
from agents_sim.tabular.columns import CODED, Column, in_threads, joined

COMMENT = re.compile(r"[#%]+(\s|$)|```|sep=")
_BLOCK_BYTES = 1 << 22


class Row(NamedTuple):
    line: int
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.fields))

    @property
    def is_comment(self) -> bool:
        """Other rows that start with # are data, such as a channel's name and its outcome."""
        first = self.fields[0]
        return bool(COMMENT.match(first)) or (first.startswith("#") and self.filled == 1)


class Cells(NamedTuple):
    columns: list[Column]
    line: Callable[[int], int]
    """Finds the line of a row."""


@dataclass
class BlockReader:
    content: bytes
    separator: str
    width: int
    header: Row | None
    types: dict[int, pa.DataType]
    """The columns to read."""

    def read(self, wanted: Sequence[int], after: int) -> Cells:
        """Read what follows line `after`."""
        cuts = [0]
        for _ in range(after):
            cuts = [self.content.find(b"\n", cuts[0]) + 1 or len(self.content)]
        while len(cuts) < 2 or cuts[-1] < len(self.content):
            cuts.append(end_of_block(self.content, cuts[-1], _BLOCK_BYTES))
        spans = list(pairwise(cuts))
        blocks: list[Any] = in_threads(self._regular, spans)
        counted, line = 0, 1
        for index, (start, stop) in enumerate(spans):
            if blocks[index] is None:
                line, counted = line + self.content.count(b"\n", counted, start), start
                blocks[index] = self._irregular(start, stop, line)[0]
        firsts = np.cumsum([0, *map(len, blocks)])

        def line_of(row: int) -> int:
            index = int(firsts.searchsorted(row, side="right")) - 1
            start, stop = spans[index]
            _, lines = self._irregular(start, stop, 1 + self.content.count(b"\n", 0, start))
            return lines[row - int(firsts[index])]

        return Cells([joined([block[str(at)] for block in blocks]) for at in wanted], line_of)

    def _regular(self, span: tuple[int, int]) -> pa.Table | None:
        """Let Arrow read a block, if each of its lines is empty or a full row of data."""

        def has(text: bytes) -> bool:
            # Looking for one byte is many times faster than for two, and usually settles it.
            around = max(span[0] - 1, 0), span[1]
            return all(self.content.find(part, *around) >= 0 for part in (text[-1:], text))

        oddities = [
            b"\n#",
            b"\n%",
            b"\n`",
            b' "',
            *[b"\t", b"  ", b"\n "] * (self.separator == " "),
        ]
        if self.content.startswith((b"#", b"%", b" "), span[0]) or any(map(has, oddities)):
            return None
        block = memoryview(self.content)[slice(*span)]
        for types in (self.types, self._text_types):
            if (table := self._parsed(block, types)) is not None:
                break
        else:
            return None
        if has(b'"') and len(table) != self.content.count(b"\n", span[0], span[1] - 1) + 1:
            return None
        # One column with no empty cell, and without its name, rules out empty rows and headers.
        if any(kind not in (CODED, pa.string()) for kind in types.values()):
            return table
        for column in sorted(types, key=lambda column: types[column] != CODED):
            cells = table[str(column)].combine_chunks()
            values = pc.ascii_trim_whitespace(getattr(cells, "dictionary", cells))
            name = self.header.fields[column] if self.header else ""
            if not pc.any(pc.is_in(values, pa.array(["", name]))).as_py():
                return table
        return None

    def _parsed(self, block: memoryview, types: dict[int, pa.DataType]) -> pa.Table | None:
        named = {str(column): kind for column, kind in types.items()}
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self.width))),
                    block_size=len(block) + 1,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=named,
                    include_columns=list(named),
                    null_values=[],
                ),
            )
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            return None

    @property
    def _text_types(self) -> dict[int, pa.DataType]:
        return {at: CODED if kind == CODED else pa.string() for at, kind in self.types.items()}

    def _irregular(self, start: int, stop: int, first_line: int) -> tuple[pa.Table, list[int]]:
        """The rows, and the line of each."""
        cells: dict[int, list[str]] = {column: [] for column in self.types}
        lines = []
        for row in read_rows(self.content[start:stop].decode(), self.separator, first_line):
            line, fields = row
            if row.is_comment or (self.header and fields == self.header.fields):
                continue
            if any(fields[self.width :]) or (
                self.separator == " " and 1 < len(fields) < self.width
            ):
                raise InputError(
                    f"line {line} has {len(fields)} fields, but the table has {self.width}. Quote "
                    "values that contain the separator, and start a title with #."
                )
            lines.append(line)
            for column, values in cells.items():
                values.append(fields[column] if column < len(fields) else "")
        columns = {
            str(column): pa.array(cells[column], kind) for column, kind in self._text_types.items()
        }
        return pa.table(columns), lines


def read_rows(text: str, separator: str, first_line: int) -> Iterator[Row]:
    """The rows that are not empty."""
    if separator == " ":
        text = re.sub(r" +$", "", text.replace("\t", " "), flags=re.M)
    lines, done = io.StringIO(text).readlines(), 0
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = read(lines)
    try:
        for cells in reader:
            if reader.line_num > done + 1:  # A stray quote must not swallow the rows below it.
                next(read(lines[done : reader.line_num], strict=True))
            if any(fields := [cell.strip() for cell in cells]):
                yield Row(first_line + done, fields)
            done = reader.line_num
    except csv.Error as error:
        line = first_line + done
        raise InputError(f"line {line} cannot be read: {error}. Check its quotes.") from None


def end_of_block(content: bytes, start: int, size: int) -> int:
    """The first end of a line, `size` bytes or more after `start`, that is outside quotes."""
    stop = content.find(b"\n", start + size) + 1 or len(content)
    quotes = content.count(b'"', start, stop) if content.find(b'"', start, stop) >= 0 else 0
    while quotes % 2 and (closing := content.find(b'"', stop, start + 2 * size)) >= 0:
        previous, stop = stop, content.find(b"\n", closing) + 1 or len(content)
        quotes += content.count(b'"', previous, stop)
    return stop
