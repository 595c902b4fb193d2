"""Tables in text as people save them: any separator, with comments, titles and empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from agents_sim.errors import InputError
from agents_sim.text_columns import Column

_ONE_COLUMN = "\x1f"
_SAMPLED_ROWS, _MOST_HEADINGS = 200, 10
_SAMPLED_BYTES, _BLOCK_BYTES = 1 << 18, 1 << 23
_COMMENT = re.compile(r"[#%]+(\s|$)|```|sep=")
_FIGURE = re.compile(r"[-+−]?\.?\d[-+\d\s.,:/TZeE]*")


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
        return bool(_COMMENT.match(first)) or (first.startswith("#") and self.filled == 1)


class TextTable:
    """UTF-8 text with Unix newlines. `head` shows its first rows, and `columns` reads the rest."""

    def __init__(self, content: bytes, *, may_be_one_column: bool = True) -> None:
        self._content = content
        sample = content[: _end_of_block(content, 0, _SAMPLED_BYTES)].decode()
        self.separator = _find_separator(sample, may_be_one_column)
        self.head = list(islice(_rows(sample, self.separator, 1), _SAMPLED_ROWS))
        self.body = [row for row in self.head if not row.is_comment]
        """The rows of `head` that are not comments."""

    def headings(self) -> list[Row]:
        """The titles and the header, as far as they can be told from data without their names."""
        rows = self.body
        for count in range(min(_MOST_HEADINGS, len(rows) - 1), 0, -1):
            above, below = rows[:count], rows[count:]
            words = {field for row in above for field in row.fields if field}
            is_title = count == above[0].filled == 1 < below[0].filled
            if any(map(_FIGURE.fullmatch, words)) or any(words & {*row.fields} for row in below):
                continue
            if _has_figures(below) or (is_title and below[0].line > above[0].line + 1):
                return above
        return []

    def columns(self, wanted: Sequence[int], header: Row | None, after: int) -> list[Column]:
        """The `wanted` columns below line `after`, as text, and last each row's line number.

        Rows have the width of the `header`, or else the usual one. Cells may keep stray spaces.
        """
        widths = [len(row.fields) for row in self.body if row.line > after and row.filled > 1]
        width = len(header.fields) if header else max(widths, key=widths.count, default=1)
        start, line = 0, after + 1
        chunks: list[list[Column]] = [[] for _ in range(len(wanted) + 1)]
        for _ in range(after):
            start = self._content.find(b"\n", start) + 1 or len(self._content)
        while start < len(self._content):
            stop = _end_of_block(self._content, start, _BLOCK_BYTES)
            block = self._content[start:stop]
            count = int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))) + 1
            if parts := self._regular(block, count, wanted, width, header):
                parts.append(np.arange(line, line + count, dtype=np.int32))
            else:
                parts = self._irregular(block, line, wanted, width, header)
            for column, part in zip(chunks, parts, strict=True):
                column += getattr(part, "chunks", [part])
            start, line = stop, line + count
        *cells, lines = chunks
        return [
            *(pa.chunked_array(c, pa.string()) for c in cells),
            pa.chunked_array(lines, "int32"),
        ]

    def _regular(
        self, block: bytes, lines: int, wanted: Sequence[int], width: int, header: Row | None
    ) -> list[Column] | None:
        """Let Arrow read a block, if each of its lines is a full row of data."""
        oddities = [b"\n#", b"\n%", b' "', *[b"\t", b"  ", b"\n "] * (self.separator == " ")]
        # Looking for one byte is many times faster than for two, and usually settles it.
        if block[:1] in b"#%" or any(odd[-1:] in block and odd in block for odd in oddities):
            return None
        names = [str(column) for column in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[str(column) for column in set(wanted)],
                ),
            )
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            return None
        # One column with no empty cell, and no name in it, rules out empty rows and headers.
        for column in wanted:
            cells = pc.ascii_trim_whitespace(table[str(column)])
            suspects = pc.equal(cells, "")
            if header:
                suspects = pc.or_(suspects, pc.equal(cells, header.fields[column]))
            if len(table) == lines and not pc.any(suspects).as_py():
                return [table[str(column)] for column in wanted]
        return None

    def _irregular(
        self, block: bytes, first_line: int, wanted: Sequence[int], width: int, header: Row | None
    ) -> list[Column]:
        cells: list[list[str]] = [[] for _ in wanted]
        lines = []
        for row in _rows(block.decode(), self.separator, first_line):
            line, fields = row
            if row.is_comment or (header and fields == header.fields):
                continue
            if any(fields[width:]) or (self.separator == " " and 1 < len(fields) < width):
                raise InputError(
                    f"line {line} has {len(fields)} fields, but the table has {width}. Quote "
                    "values that contain the separator, and start a title with #."
                )
            lines.append(line)
            for column, values in zip(wanted, cells, strict=True):
                values.append(fields[column] if column < len(fields) else "")
        return [*(pa.array(values, pa.string()) for values in cells), pa.array(lines, pa.int32())]


def _rows(text: str, separator: str, first_line: int) -> Iterator[Row]:
    """The rows that are not empty."""
    if separator == " ":
        text = re.sub(r" +$", "", text.replace("\t", " "), flags=re.M)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if any(fields := [cell.strip() for cell in cells]):
                yield Row(line, fields)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} cannot be read: {error}. Check its quotes.") from None


def _find_separator(sample: str, may_be_one_column: bool) -> str:
    """The mark that cuts the most rows into the same number of fields."""
    lines = [line for line in sample.split("\n") if line.strip() and not _COMMENT.match(line)]
    if not may_be_one_column:
        lines = [line for line in lines if re.search(r"[\s;,|]", line.strip())]
    text = "\n".join(lines[:_SAMPLED_ROWS])

    def agreement(mark: str) -> float:
        widths = [len(row.fields) for row in _rows(text, mark, 1)] if mark in text else []
        agreeing = Counter(width for width in widths if width > 1)
        return (
            max(agreeing.values()) / len(widths) if 2 * agreeing.total() >= len(widths) > 0 else 0
        )

    if agreement(best := max("\t;,|", key=agreement)):
        return best
    return " " if agreement(" ") > 0.5 or not may_be_one_column else _ONE_COLUMN


def _has_figures(rows: list[Row]) -> bool:
    """Whether some column holds nothing but numbers or dates."""
    full = [row for row in rows if row.filled > 1] or rows
    columns = zip(*(row.fields for row in full), strict=False)
    return any(all(map(_FIGURE.fullmatch, column)) for column in columns)


def _end_of_block(content: bytes, start: int, size: int) -> int:
    """The first end of a line, `size` bytes or more after `start`, that is outside quotes."""
    stop = content.find(b"\n", start + size) + 1 or len(content)
    quotes = content.count(b'"', start, stop) if content.find(b'"', start, stop) >= 0 else 0
    while quotes % 2 and (closing := content.find(b'"', stop, start + 2 * size)) >= 0:
        previous, stop = stop, content.find(b"\n", closing) + 1 or len(content)
        quotes += content.count(b'"', previous, stop)
    return stop
