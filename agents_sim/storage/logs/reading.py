"""Joins one or many sources into one log, in order of time."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import TypeAlias, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from agents_sim.arrays import Indices, Offsets, Outcomes
from agents_sim.errors import InputError, unknown
from agents_sim.storage.logs.cells import CellError, listed
from agents_sim.storage.logs.log import OutcomeLog
from agents_sim.storage.logs.outcomes import SKIPPED, Missing, parse_tests, read_outcomes
from agents_sim.storage.logs.sources import Name, Source, read_source
from agents_sim.storage.logs.times import read_times, step_length, time_order
from agents_sim.tabular.columns import (
    CODED,
    Column,
    as_text,
    differing_in_case,
    distinct,
    first,
    in_threads,
    joined,
)

_Log: TypeAlias = str | PathLike[str] | pd.DataFrame
Logs: TypeAlias = _Log | Iterable[_Log]
MAX_STEPS = 1_000_000_000


def read_log(
    logs: Logs,
    *,
    outcome: Name | None = None,
    success: object = None,
    grades: str | Sequence[object] | None = None,
    principal: Name | None = None,
    time: Name | None = None,
    time_format: str | None = None,
    step: object = None,
    missing: Missing = "error",
) -> OutcomeLog:
    """Read files, folders of them or DataFrames.

    Args:
        outcome: A column's name, or its position counted from 1, as are `principal` and `time`.
        success: Which values are a success: `"ok"`, `0`, `">0"`, `"200..299"` or `"ok|passed"`.
        grades: In place of `success`, a test for each outcome, from worst to best.
        principal: Without it, each file is a principal.
        time: Without it, the rows are taken to be in order.
        time_format: `"day-first"`, `"month-first"`, `"year-first"` or a `strptime` pattern.
        step: The length of a step, such as `"1h"`. Without it, each row is one step.
        missing: Whether a row that lacks a value is an error, is skipped, or is a failure.
    """
    tests = parse_tests(success, grades)
    if missing not in get_args(Missing):
        raise InputError(unknown("--missing", missing, get_args(Missing)))
    time_role = "time" if time_format is None else "text of the time"
    roles = {"outcome": outcome, "principal": principal, time_role: time}
    wanted = {role: name for role, name in roles.items() if name is not None}
    items = _listed(logs)
    sources = [read_source(item, {} if outcome is None else wanted) for item in items]
    sizes = [len(source.columns[0]) for source in sources]
    if not any(sizes):
        raise InputError(f"{sources[0].name}: has no rows. Check that it is the right file.")
    columns = {role: joined([s.columns[i] for s in sources]) for i, role in enumerate(wanted)}
    notes, kept = _notes_on_sources(sources), None
    try:
        outcomes, meaning = read_outcomes(columns.pop("outcome"), tests, missing)
        if principal is None:
            columns["principal"] = _file_numbers(sizes)
        if missing == "skip" and len(complete := _complete_rows(outcomes, columns)) < sum(sizes):
            skipped = len(outcomes) - len(complete)
            notes.append(f"Left out {skipped:,} of {len(outcomes):,} rows for a missing value.")
            kept, outcomes = complete, outcomes[complete]
            columns = {role: _decoded(column).take(kept) for role, column in columns.items()}
        principals, names = _read_principals(columns["principal"])
        times = None if time is None else read_times(columns[time_role], time_format)
    except CellError as error:
        row = error.row if kept is None else kept[error.row]
        index = np.searchsorted(np.cumsum(sizes), row, side="right")
        raise InputError(f"{sources[index].place(row - sum(sizes[:index]))}: {error}") from None

    labels = _labels(items)
    if principal is None:
        names = pa.array(labels).take(names.cast("int32"))
    if times is not None and (order := time_order(times)) is not None:
        principals, outcomes, times = in_threads(itemgetter(order), [principals, outcomes, times])
    length = None if step is None else step_length(step, times)
    if times is not None and length and (times[-1] - times[0]).astype(float) > length * MAX_STEPS:
        raise InputError(f"--step {step}: makes more than {MAX_STEPS:,} steps. Lengthen it.")
    notes += _notes_on_rows(names, principals, outcomes, by_file=principal is None)
    grade_count = max(len(tests), 2)
    title = listed(labels, 4)
    return OutcomeLog(
        title, names, principals, outcomes, grade_count, times, length, meaning, notes
    )


def _listed(logs: Logs) -> list[Path | pd.DataFrame]:
    items: list[Path | pd.DataFrame] = []
    for log in [logs] if isinstance(logs, str | PathLike | pd.DataFrame) else logs:
        if isinstance(log, pd.DataFrame):
            items.append(log)
        elif not isinstance(log, str | PathLike):
            raise InputError(f"{log!r:.60} is no log. Give a path or a DataFrame.")
        elif Path(log).is_dir():
            items += sorted(p for p in Path(log).glob("[!._]*") if p.is_file())
        else:
            items.append(Path(log))
    if not items:
        raise InputError("there is no log to read. Give a file, or a folder that holds some.")
    paths = [item for item in items if isinstance(item, Path)]
    for index in first(pd.Index([path.resolve() for path in paths]).duplicated()):
        raise InputError(f"{paths[index]}: is given twice. Give it once.")
    return items


def _labels(items: list[Path | pd.DataFrame]) -> list[str]:
    """Files go by their bare names, unless two share one."""
    paths = [
        item if isinstance(item, Path) else Path(f"log {n}") for n, item in enumerate(items, 1)
    ]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    labels = stems if len(set(stems)) == len(stems) else map(str, paths)
    return [label.encode(errors="replace").decode() for label in labels]


def _file_numbers(sizes: list[int]) -> Column:
    numbered = [(size, pa.array([str(number)])) for number, size in enumerate(sizes) if size]
    return joined([pa.DictionaryArray.from_arrays(np.zeros(n, np.int32), t) for n, t in numbered])


def _decoded(column: Column) -> Column:
    return column.cast(pa.string()) if column.type == CODED else column


def _complete_rows(outcomes: Outcomes, others: dict[str, Column]) -> Offsets:
    filled = [np.asarray(pc.not_equal(as_text(column), "")) for column in others.values()]
    kept = np.flatnonzero(np.all([outcomes != SKIPPED, *filled], axis=0))
    if not len(kept):
        raise InputError("every row has a missing value. Check the columns.")
    return kept


def _read_principals(column: Column) -> tuple[Indices, Column]:
    principals, names = distinct(column)
    for blank in first(pc.equal(names, "")):
        raise CellError(
            first(principals == blank)[0],
            "the principal is missing. Fill it in, or leave such rows out with --missing skip.",
        )
    return principals, names


def _notes_on_sources(sources: list[Source]) -> list[str]:
    headings = [f"{s.name} line {row.line}" for s in sources for row in s.headings]
    empty = [source.name for source in sources if not len(source.columns[0])]
    found = {"Left out as a title or header": headings, "No rows in": empty}
    return [f"{what}: {listed(places, 4)}." for what, places in found.items() if places]


def _notes_on_rows(
    names: Column, principals: Indices, outcomes: Outcomes, *, by_file: bool
) -> list[str]:
    notes = []
    if outcomes.min() == outcomes.max():
        notes.append("Every row has the same outcome. Check the test.")
    elif by_file and len(failing := names.filter(np.bincount(principals, outcomes) == 0)):
        notes.append(f"No row is a success in: {listed(failing.to_pylist(), 4)}. Check the test.")
    if len(alike := differing_in_case(names)):
        shown = listed(map(repr, alike[:9].to_pylist()), 4)
        notes.append(f"Names that differ only in letter case are separate principals: {shown}.")
    return notes
