"""Edge lists: a source and a target on each line, and perhaps more columns, which are ignored."""

import csv
import re
from collections.abc import Hashable, Iterator

import numpy as np

from agents_sim.errors import InputError
from agents_sim.simulation.network import Network

_SOURCE = re.compile(r"(source|src|from|start|origin|sender|tail)[ _-]?(node)?[ _-]?(id)?", re.I)
_TARGET = re.compile(
    r"(target|dst|dest|destination|to|end|receiver|head)[ _-]?(node)?[ _-]?(id)?", re.I
)
_NUMBERED = re.compile(r"(node|id|vertex)[ _-]?1,(node|id|vertex)[ _-]?2", re.I)
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_Row = tuple[int, list[str]]


def parse_edge_list(text: str, directed: bool | None) -> Network:
    if directed is None:  # As SNAP and KONECT files declare it.
        directed = bool(re.search(r"^(#\s*Directed graph|%\s*asym)", text[:2000], re.M | re.I))
    rows = list(_rows(text))
    first, source, target = _find_columns(rows)
    sources, targets, alone = [], [], []
    for number, fields in rows[first:]:
        ends = [fields[column] if column < len(fields) else "" for column in (source, target)]
        if all(ends):
            sources.append(ends[0])
            targets.append(ends[1])
        elif ends[0] and sum(map(bool, fields)) == 1:
            alone.append(ends[0])
        else:
            raise InputError(f"line {number} lacks a source or a target. Add it, or drop the line.")
    if alone and not sources:
        raise InputError(
            "has no line with two nodes. Separate them with a comma, semicolon, tab or space."
        )
    names = {*sources, *targets, *alone}
    whole = all(map(_WHOLE.fullmatch, names))
    ordered = sorted(names, key=int) if whole else sorted(names)
    ids: list[Hashable] = [int(name) if whole else name for name in ordered]
    numbers = {name: index for index, name in enumerate(ordered)}
    columns = (np.fromiter(map(numbers.get, column), np.int32) for column in (sources, targets))
    return Network.of(ids, *columns, directed=directed)


def _rows(text: str) -> Iterator[_Row]:
    """The number and the fields of each line that is neither blank nor a comment."""
    lines = [
        (number, line.partition(" #")[0].partition(" {")[0])  # networkx appends a dict.
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith(("#", "%", "sep="))
    ]
    sample = [line for _, line in lines[-20:]]
    common = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in sample) >= len(sample)]
    reader = csv.reader(
        (line if common else line.strip().replace("\t", " ") for _, line in lines),
        delimiter=common[0] if common else " ",
        skipinitialspace=True,
        strict=False,
    )
    try:
        for fields in reader:
            yield lines[reader.line_num - 1][0], [field.strip() for field in fields]
    except csv.Error as error:
        number = lines[reader.line_num - 1][0]
        raise InputError(f"line {number} cannot be read: {error}. Check its quotes.") from None


def _find_columns(rows: list[_Row]) -> tuple[int, int, int]:
    """The first row of data, and the columns of the source and the target."""
    for index, (_, fields) in enumerate(rows[:10]):
        sources = [column for column, name in enumerate(fields) if _SOURCE.fullmatch(name)]
        targets = [column for column, name in enumerate(fields) if _TARGET.fullmatch(name)]
        if sources and targets:
            return index + 1, sources[0], targets[0]
        if _NUMBERED.fullmatch(",".join(fields[:2])):
            return index + 1, 0, 1
    # Words above nothing but numbers are a title or a header, whatever they say.
    worded = [
        index
        for index, (_, fields) in enumerate(rows)
        if not any(_WHOLE.fullmatch(name) for name in fields[:2] or [""])
    ]
    first = len(worded) if worded == list(range(len(worded))) and len(worded) < len(rows) else 0
    first = first if first <= 3 else 0
    widths = [len(fields) for _, fields in rows[first:] if len(fields) > 1]
    for number, fields in rows[first:]:
        if len(fields) > 1 and len(fields) != widths[-1]:
            raise InputError(
                f"line {number} has {len(fields)} fields, but the last has {widths[-1]}. Give one "
                "edge on each line, quote names that contain the separator, and start a title "
                "with #."
            )
    return first, 0, 1
