"""Turns a column into outcomes, by a test of success or by one test for each grade."""

import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from agents_sim.arrays import MAX_OUTCOMES, Array, Outcomes
from agents_sim.errors import InputError
from agents_sim.storage.logs.cells import (
    NUMBER,
    is_repetitive,
)
from agents_sim.storage.logs.values import Measurements, Values
from agents_sim.tabular.columns import Column

Missing: TypeAlias = Literal["error", "skip", "failure"]
SKIPPED = -1

_ABSENT = ["", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SYNONYMS = {"≥": ">=", "≤": "<=", "≠": "!=", "=>": ">=", "=<": "<=", "<>": "!=", "−": "-"}


@dataclass(frozen=True)
class Test:
    """`ok`, `0`, `>0`, `200..299`, any of several as in `ok|passed`, or none as in `!=a|b`."""

    text: str
    negated: bool
    words: list[str]
    numbers: list[float]
    ranges: list[list[tuple[Callable[[Any, Any], Any], float]]]

    @classmethod
    def parse(cls, given: object) -> "Test":
        if isinstance(given, list | tuple | set):
            given = "|".join(map(str, given))
        text = unicodedata.normalize("NFKC", str(given)).strip()
        # The Windows command prompt passes single quotes on.
        rest = re.sub(r"^'(.+)'$", r"\1", text).lower().strip()
        for written, meant in _SYNONYMS.items():
            rest = rest.replace(written, meant)
        test = cls(text, rest.startswith("!="), [], [], [])
        for part in rest.removeprefix("!=").split("|"):
            test._add(part.strip())
        return test

    def _add(self, part: str) -> None:
        low, dots, high = part.partition("..")
        value = re.sub(r"^==?\s*", "", part)
        if found := re.fullmatch(r"([<>]=?)([^<>]*|[^a-z].*)", part, re.S):
            self.ranges.append([(_COMPARISONS[found[1]], self._bound(found[2]))])
        elif dots and None not in (_number(low), _number(high)):
            self.ranges.append([(operator.ge, self._bound(low)), (operator.le, self._bound(high))])
        elif not value:
            raise InputError(
                f"the test {self.text!r:.60} lacks a value. Write one such as ok or 0, a "
                """comparison such as '>0', or '""' for an empty cell."""
            )
        elif (number := _number(value)) is not None:
            self.numbers.append(number)
        else:
            word = re.sub(r'^"(.*)"$', r"\1", value).rstrip(".")
            self.words.append(word.encode(errors="replace").decode())

    def _bound(self, text: str) -> float:
        if (number := _number(text)) is None:
            raise InputError(
                f"the test {self.text!r:.60} compares with {text.strip()!r:.40}, which is not a "
                "plain number. Write one such as '>0', '<=2.5' or 200..299."
            )
        return number

    def passes(self, values: Values) -> Array:
        passed = values.among(self.words)
        if self.numbers:
            passed = passed | np.isin(values.numbers, self.numbers)
        for bounds in self.ranges:
            passed = passed | np.all([holds(values.numbers, at) for holds, at in bounds], axis=0)
        return passed ^ self.negated


def _number(text: str) -> float | None:
    text = {"true": "1", "false": "0"}.get(text, text.strip())
    text = re.sub(r"^([-+]?\d+),(\d\d?)$", r"\1.\2", text)
    return float(text) if re.fullmatch(NUMBER, text) else None


def parse_tests(success: object, grades: str | Sequence[object] | None) -> list[Test]:
    """One test of success, or one for each grade, or none if neither is given."""
    if grades is None:
        return [] if success is None else [Test.parse(success)]
    if success is not None:
        raise InputError("--success and --grades both say what an outcome is. Keep one.")
    tests = [Test.parse(t) for t in (grades.split(",") if isinstance(grades, str) else grades)]
    if not 2 <= len(tests) <= MAX_OUTCOMES:
        raise InputError(
            f"--grades needs from 2 to {MAX_OUTCOMES} tests, worst first, as in bad,fair,good."
        )
    return tests


def read_outcomes(column: Column, tests: list[Test], missing: Missing) -> tuple[Outcomes, str]:
    """Each row's outcome, or `SKIPPED`, and a sentence on which values became which outcome."""
    compares = bool(tests) and all(test.ranges and not test.words for test in tests)
    is_measured = compares and not is_repetitive(column[:200].to_pylist())
    values = Measurements(column) if is_measured else Values(column)
    if not tests:
        raise InputError(
            "say which outcomes are good, with --success TEST, or list them from worst to best, "
            f"with --grades. The column has {values.describe()}."
        )
    named = values.among([word for test in tests for word in test.words])
    absent = values.among(_ABSENT) & ~named
    remedy = "Mend it, or say what such rows are with --missing skip or --missing failure."
    if missing == "error":
        values.refuse(absent, f"the outcome is missing ({{}}). {remedy}")
    if any(test.ranges for test in tests):
        absent |= np.isnan(values.numbers) & ~named
        if missing == "error":
            values.refuse(absent, f"the outcome {{}} is no number to compare. {remedy}")
    passed = [test.passes(values) & ~absent for test in tests]
    outcomes = _graded(values, tests, passed, absent) if tests[1:] else passed[0].astype(np.int16)
    if len(tests) == 1 and not outcomes.any():
        raise InputError(
            f"--success {tests[0].text!r:.60} matches no row. The column has "
            f"{values.describe()}. Give one of these, several as in 'a|b', or a comparison."
        )
    outcomes[absent] = SKIPPED if missing == "skip" else 0
    labels = [f"Grade {test.text}" for test in tests] if tests[1:] else ["Failure", "Success"]
    meaning = [
        f"{label}: {values.describe(outcomes == k) or 'no row'}." for k, label in enumerate(labels)
    ]
    return values.of_rows(outcomes), " ".join(meaning[:10])


def _graded(values: Values, tests: list[Test], passed: list[Array], absent: Array) -> Outcomes:
    """A value has the first grade whose test it passes."""
    values.refuse(~np.any(passed, axis=0) & ~absent, "{} is none of the --grades. Add it to them.")
    grades: Outcomes = np.argmax(passed, axis=0).astype(np.int16)
    for grade, test in enumerate(tests):
        if passed[grade].any() and not (grades == grade).any():
            raise InputError(
                f"the grade {test.text!r:.60} gets no row, because each value takes the first "
                "test that it passes. Narrow the earlier ones, as in '<0,<5,>=5'."
            )
    return grades
