"""Edge lists: a source and a target on each line, and perhaps more columns, which are ignored."""

import re
from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agents_sim.arrays import Indices
from agents_sim.errors import InputError
from agents_sim.simulation.network import Network
from agents_sim.tabular.blocks import Row
from agents_sim.tabular.columns import Column, distinct, first, joined
from agents_sim.tabular.layout import TextTable

_NODE = r"[ _-]?(node)?[ _-]?(id)?"
_SOURCE = re.compile(rf"(source|src|from|start|origin|sender|tail){_NODE}", re.I)
_TARGET = re.compile(rf"(target|dst|dest|destination|to|end|receiver|head){_NODE}", re.I)
_NUMBERED = re.compile(r"(node|id|vertex)[ _-]?1,(node|id|vertex)[ _-]?2|u,v", re.I)
_DIRECTED = re.compile(rb"^(#\s*Directed graph|%\s*asym)", re.M | re.I)  # As SNAP and KONECT say.
# As `numpy.savetxt` and spreadsheets write whole numbers.
_WHOLE_AS_FLOAT = r"^-?((0|[1-9]\d{0,14})(\.0+)?|\d(\.\d+)?[eE]\+(0\d|1[0-4]))$"
_REMARKS = {
    b"#": rb"\n *#.*| #\s.*",
    b"%": rb"\n *%.*",
    b"{": rb"[ \t,;]\{.*\}",  # networkx appends each edge's attributes.
}


def parse_edge_list(content: bytes, directed: bool | None) -> Network:
    if directed is None:
        directed = bool(_DIRECTED.search(content[:2000]))
    table = TextTable(_without_remarks(content), may_be_one_column=False)
    header, after, ends = _find_columns(table, content)
    cells = table.columns(ends, header, after, hints={})
    if not len(cells.columns[0]):
        return Network.of([], [], [])
    codes, names = distinct(joined(cells.columns))
    codes = codes.reshape(2, -1)
    has_source, has_target = np.asarray(pc.not_equal(names, ""))[codes]
    if not has_target.any():
        raise InputError(
            "has no line with two nodes. Separate them with a comma, semicolon, tab or space."
        )
    for row in first(~has_source):
        raise InputError(f"line {cells.line(row)} lacks a source. Add it, or drop the line.")
    unsplit = np.asarray(pc.match_substring_regex(names, r"^\d+[\s,;|]+\d+"))
    for row in first(unsplit[codes[0]] & ~has_target):
        raise InputError(
            f"line {cells.line(row)} has another separator than the rest. Use just one."
        )
    ids, numbers = _sorted_ids(names)
    # A line with one name is a node that has no edge.
    return Network.of(ids, *numbers[codes[:, has_target]], directed=directed)


def _without_remarks(content: bytes) -> bytes:
    """Lines keep their numbers."""
    for mark, remark in _REMARKS.items():
        if (end := content.rfind(mark)) >= 0:
            end = content.find(b"\n", end) + 1 or len(content)
            kept = re.sub(
                remark, lambda found: b"\n" * found[0].count(b"\n"), b"\n" + content[:end]
            )
            content = kept[1:] + content[end:]
    return content


def _find_columns(table: TextTable, content: bytes) -> tuple[Row | None, int, list[int]]:
    """The header, the last line above the data, and the columns of the source and the target."""
    for row in table.body[:10]:
        sources, targets = _named_ends(row.fields)
        if sources and targets:
            return row, row.line, [sources[0], targets[0]]
        if _NUMBERED.fullmatch(",".join(row.fields[:2])):
            return row, row.line, [0, 1]
    headings = table.headings()
    for row in headings[-1:]:
        sources, targets = _named_ends(row.fields)
        if row.filled > 1 and (targets[:1] == [0] or sources[:1] == [1]):
            raise InputError(
                f"line {row.line} names only one end of an edge, and not in its usual place. Call "
                "the two columns source and target."
            )
    after = max((row.line for row in headings), default=0)
    for row in table.body[:1]:  # A header may be written as a comment, but so may a sentence.
        for comment in content.split(b"\n", row.line - 1)[-2::-1]:
            names = re.findall(r"[^\s,;|#%\"]+", comment.decode())
            sources, targets = _named_ends(names)
            is_header = len(names) == row.filled and len(sources) == len(targets) == 1
            if is_header and abs(sources[0] - targets[0]) == 1:
                return None, after, sources + targets
    return None, after, [0, 1]


def _named_ends(names: list[str]) -> tuple[list[int], list[int]]:
    sources = [column for column, name in enumerate(names) if _SOURCE.fullmatch(name)]
    return sources, [column for column, name in enumerate(names) if _TARGET.fullmatch(name)]


def _sorted_ids(names: Column) -> tuple[list[Hashable], Indices]:
    """The ids in order, as whole numbers if they all are, and each name's place among them."""
    ids = pc.if_else(pc.equal(names, ""), None, names)
    if pc.all(pc.match_substring_regex(ids, r"^(0|-?[1-9]\d{0,17})$")).as_py():
        ids = ids.cast(pa.int64())
    elif pc.all(pc.match_substring_regex(ids, _WHOLE_AS_FLOAT)).as_py():
        floats = ids.cast(pa.float64())
        if pc.all(pc.equal(pc.floor(floats), floats)).as_py():
            ids = floats.cast(pa.int64())
    places = np.asarray(pc.rank(ids, tiebreaker="dense"), np.int32) - 1
    return pc.unique(ids).drop_null().sort().to_pylist(), places
