"""Columns of a user's table, as Arrow arrays: their text, however it was typed."""

import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agents_sim.arrays import Array, Indices

Column: TypeAlias = Any
"""An Arrow array, chunked or not."""

_UNPRINTABLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\x{feff}]"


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
    raw = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    tidy = pc.dictionary_encode(as_text(raw.dictionary))
    codes = raw.indices.to_numpy()
    if len(tidy.dictionary) < len(tidy):
        codes = tidy.indices.to_numpy().take(codes)
    return codes, tidy.dictionary
