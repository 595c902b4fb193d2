"""The values of an outcome column, as tests see them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agents_sim.arrays import Array
from agents_sim.storage.logs.cells import (
    CellError,
    as_numbers,
    listed,
    once_each,
)
from agents_sim.tabular.columns import Column, distinct, first


class Values:
    """The different values of a column. Tests look at each once, however many rows have it."""

    def __init__(self, column: Column) -> None:
        self.codes, self.texts = distinct(column)
        self.words = pc.utf8_rtrim(pc.utf8_lower(self.texts), ".")

    @cached_property
    def numbers(self) -> Array:
        numbers = once_each(as_numbers, self.codes, self.texts)
        return np.select([self.among(["true"]), self.among(["false"])], [1, 0], numbers)

    @cached_property
    def counts(self) -> Array:
        counts = np.zeros(len(self.texts), np.int64)
        np.add.at(counts, self.codes, 1)
        return counts

    def among(self, words: Sequence[str]) -> Array:
        return np.asarray(pc.is_in(self.words, pa.array(words, pa.string())))

    def describe(self, chosen: Array | bool = True) -> str:
        """The commonest of the chosen values, each with its count."""
        places = np.flatnonzero(np.broadcast_to(chosen, len(self.texts)))
        places = places[np.argsort(-self.counts[places], kind="stable")]
        return listed(f"{self.texts[i].as_py()!r:.40} ({self.counts[i]:,})" for i in places[:9])

    def of_rows(self, of_values: Array) -> Array:
        return of_values[self.codes]

    def refuse(self, faulty: Array, message: str) -> None:
        """Raise for the first row that has a faulty value, which takes the place of {}."""
        for value in first(faulty):
            shown = f"{self.texts[value].as_py()!r:.60}"
            raise CellError(first(self.of_rows(faulty))[0], message.replace("{}", shown, 1))


class Measurements(Values):
    """Numbers that seldom repeat, such as latencies. Each row is a value of its own."""

    def __init__(self, column: Column) -> None:
        self.texts, self.numbers = column, as_numbers(column)

    def among(self, words: Sequence[str]) -> Array:
        return np.zeros(len(self.texts), np.bool_)

    def describe(self, chosen: Array | bool = True) -> str:
        count = np.count_nonzero(np.broadcast_to(chosen, len(self.texts)))
        numbers = self.numbers[chosen].ravel()
        return (
            f"{np.fmin.reduce(numbers):g} to {np.fmax.reduce(numbers):g} ({count:,})"
            if count
            else ""
        )

    def of_rows(self, of_values: Array) -> Array:
        return of_values
