"""What a column's cells say: numbers, however they were typed, and faults in them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agents_sim.arrays import Array, Indices
from agents_sim.errors import InputError
from agents_sim.tabular.columns import Column, as_text, first, piecewise

NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
TIME_TYPES = [pa.int64(), pa.float64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC")]
_MARKED = r"^[-+]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{point}]\d*)?(e[-+]?\d+)?$"


class CellError(InputError):
    """A fault in one row. Whoever knows where that row came from adds the place."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def converted(column: Column, *kinds: pa.DataType) -> Column | None:
    """The column as the first of `kinds` that all its cells are, in Arrow's strict spelling."""
    for kind in kinds:
        try:
            column[:100].cast(kind)  # A cast is slow to fail.
            return piecewise(partial(pc.cast, target_type=kind), column)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            continue
    return None


def as_numbers(column: Column) -> Array:
    """Cells as floats, with NaN for those that are no number."""
    if (numbers := converted(column, pa.float64())) is None:
        text = _with_points(pc.replace_substring(pc.utf8_lower(as_text(column)), "−", "-"))
        valid = pc.match_substring_regex(text, f"^({NUMBER})$")
        numbers = pc.if_else(valid, text, "nan").cast(pa.float64())
    return np.asarray(numbers)


def once_each(read: Callable[[Column], Array], codes: Indices, texts: Column) -> Array:
    """Read a column's `distinct` texts, and blame a fault on the first row that has it."""
    try:
        return read(texts)
    except CellError as error:
        raise CellError(first(codes == error.row)[0], str(error)) from None


def is_repetitive(sample: Sequence[object]) -> bool:
    return len(set(sample)) <= 100


def listed(texts: Iterable[str], most: int = 8) -> str:
    shown = list(islice(texts, most + 1))
    return ", ".join(shown[:most]) + " and more" * (len(shown) > most)


def name_key(name: object) -> str:
    """`Build Failed`, `build_failed` and `buildFailed` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold()) or str(name)


def _with_points(text: Column) -> Column:
    """Settle from the whole column whether a comma marks decimals or thousands."""

    def rows(pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(text, pattern))

    text = pc.replace_substring_regex(text, r"(\d)[ '](\d{3})", r"\1\2")
    with_comma = rows(r"^[-+]?[\d.]*,[\d.,]+(e[-+]?\d+)?$")
    if not with_comma.any():
        return text
    marked = with_comma | rows(r"^[-+]?\d*\.[\d.]+$")
    possible = [
        (group, point)
        for group, point in ((",", "."), (".", ","))
        if rows(_MARKED.format(group=group, point=point))[marked].all()
    ]
    if len(possible) != 1:
        [row] = first(with_comma)
        raise CellError(
            row,
            f"it is unclear whether the comma in {text[row].as_py()!r} marks decimals or "
            "thousands. Save the numbers with a decimal point and no other mark.",
        )
    [(group, point)] = possible
    return pc.replace_substring(pc.replace_substring(text, group, ""), point, ".")
