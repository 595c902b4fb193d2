"""Columns of a user's table, as Arrow arrays: their text, however it was typed."""

import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agents_sim.arrays import Array, Indices

Column: TypeAlias = Any
"""An Arrow array, chunked or not."""

_Result = TypeVar("_Result")
_PIECE = 1 << 19
_UNPRINTABLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\x{feff}]"


CODED = pa.dictionary(pa.int32(), pa.string())
"""Text held as a number for each row, and each different text once."""


def in_threads(work: Callable[[Any], _Result], items: Sequence[Any]) -> list[_Result]:
    """`map`, for work in Arrow or NumPy, which release the interpreter's lock."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def piecewise(work: Callable[[Column], Column], column: Column) -> Column:
    """Do a row-by-row job on several threads."""
    pieces = [column[row : row + _PIECE] for row in range(0, max(len(column), 1), _PIECE)]
    return joined(in_threads(work, pieces))


def joined(columns: Sequence[Column]) -> Column:
    """End to end, as text if their types differ."""
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return pa.chunked_array(chunks, columns[0].type)


def first(mask: Array | Column) -> list[int]:
    """The first row where `mask` is true, or none, to loop over."""
    mask = np.asarray(mask)
    return [int(mask.argmax())] if mask.any() else []


def as_text(column: Column) -> Column:
    """Cells as trimmed text, with each accent and space spelt one way. A null becomes empty."""
    text = pc.fill_null(column.cast(pa.string()), "")
    if not pc.all(pc.ascii_is_printable(text), min_count=0).as_py():
        cleaned = pc.replace_substring_regex(text, _UNPRINTABLE, "").to_pylist()
        text = pa.array([unicodedata.normalize("NFKC", cell) for cell in cleaned], pa.string())
    return pc.utf8_trim_whitespace(text)


def distinct(column: Column) -> tuple[Indices, Column]:
    """Each row's place in the list of different texts, and that list, in order of appearance."""
    if column.type == CODED:
        chunks = column.unify_dictionaries().chunks
    else:
        chunks = pc.dictionary_encode(as_text(column) if column.null_count else column).chunks
    tidy = pc.dictionary_encode(as_text(chunks[0].dictionary))
    codes = np.concatenate([chunk.indices for chunk in chunks])
    if len(tidy.dictionary) < len(tidy):
        codes = tidy.indices.to_numpy()[codes]
    return codes, tidy.dictionary


def differing_in_case(names: Column) -> Column:
    """Those of some different names that only letter case tells from another."""
    folded = pc.dictionary_encode(pc.utf8_lower(names)).indices.to_pandas()
    return names.filter(folded.duplicated(keep=False).to_numpy())
