"""Tables in text as people save them: any separator, with comments, titles and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from agents_sim.errors import InputError
from agents_sim.tabular.blocks import COMMENT, BlockReader, Cells, Row, end_of_block, read_rows

_ONE_COLUMN = "\x1f"
_SAMPLED_ROWS, _MOST_HEADINGS = 200, 10
_SAMPLED_BYTES = 1 << 18
_FIGURE = re.compile(r"[-+−]?\.?\d[-+\d\s.,:/TZeE]*")


class TextTable:
    """UTF-8 text with Unix newlines. `head` shows its first rows, and `columns` reads the rest."""

    def __init__(self, content: bytes, *, may_be_one_column: bool = True) -> None:
        _refuse_totals(content)
        self._content = content
        sample = content[: end_of_block(content, 0, _SAMPLED_BYTES)].decode()
        self.separator = _find_separator(sample, may_be_one_column)
        self.head = list(islice(read_rows(sample, self.separator, 1), _SAMPLED_ROWS))
        self.body = [row for row in self.head if not row.is_comment]
        """The rows of `head` that are not comments."""

    def headings(self) -> list[Row]:
        """The titles and the header, as far as they can be told from data without their names."""
        rows = self.body
        for count in range(min(_MOST_HEADINGS, len(rows) - 1), 0, -1):
            above = rows[:count]
            below = [row for row in rows[count:] if row.fields != above[-1].fields]
            if not below:
                continue
            words = {field for row in above for field in row.fields if field}
            is_title = count == above[0].filled == 1 < below[0].filled
            if any(map(_FIGURE.fullmatch, words)) or any(words & {*row.fields} for row in below):
                continue
            if _has_figures(below) or (is_title and below[0].line > above[0].line + 1):
                return above
        return []

    def sample(self, column: int, after: int) -> list[str]:
        rows = (row.fields for row in self.body if row.line > after)
        return [fields[column] for fields in rows if column < len(fields)]

    def columns(
        self,
        wanted: Sequence[int],
        header: Row | None,
        after: int,
        hints: Mapping[int, pa.DataType],
    ) -> Cells:
        """The `wanted` columns below line `after`, as text that may have stray spaces.

        A column comes in the type that is hinted for it, if all of it fits. Rows have the width
        of the `header`, or else the usual one.
        """
        below = [row for row in self.body if row.line > after]
        after = below[0].line - 1 if below else after
        widths = [len(row.fields) for row in below if row.filled > 1]
        width = len(header.fields) if header else max(widths, key=widths.count, default=1)
        types = {column: hints.get(column, pa.string()) for column in wanted}
        return BlockReader(self._content, self.separator, width, header, types).read(wanted, after)


def _find_separator(sample: str, may_be_one_column: bool) -> str:
    """The mark that cuts the most rows into the same number of fields."""
    lines = [line for line in sample.split("\n") if line.strip() and not COMMENT.match(line)]
    if not may_be_one_column:
        lines = [line for line in lines if re.search(r"[\s;,|]", line.strip())]
    lines = [line.strip(" ")[:10_000] for line in lines[:_SAMPLED_ROWS]]

    def agreement(mark: str) -> float:
        cut = [" ".join(line.split()) for line in lines] if mark == " " else lines
        try:
            widths = list(map(len, csv.reader(cut, delimiter=mark, skipinitialspace=True)))
        except csv.Error:
            return 0
        agreeing = Counter(width for width in widths if width > 1)
        is_usual = 2 * agreeing.total() >= len(widths) > 0
        return max(agreeing.values()) / len(widths) if is_usual else 0

    if agreement(best := max("\t;,|", key=agreement)):
        return best
    return " " if agreement(" ") > 0.5 or not may_be_one_column else _ONE_COLUMN


def _refuse_totals(content: bytes) -> None:
    found = re.search(rb'\n("?(grand )?totals?"?[,;\t|]).*\s*\Z', content[-2000:], re.I)
    if found and content.count(b"\n" + found[1]) == 1:
        raise InputError(
            "its last row seems to hold totals. Delete it, or if it is data, move it up."
        )


def _has_figures(rows: list[Row]) -> bool:
    """Whether some column holds nothing but numbers or dates."""
    full = [row for row in rows if row.filled > 1] or rows
    columns = zip(*(row.fields for row in full), strict=False)
    return any(all(map(_FIGURE.fullmatch, column)) for column in columns)
