"""Topologies from files: GraphML, GML, Pajek and edge lists, gzipped or not."""

import re
import shlex
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np

from agents_sim.errors import InputError, within
from agents_sim.simulation.network import Network
from agents_sim.text_files import format_suffix, read_utf8

MAX_FILE_BYTES = 500_000_000


@dataclass
class NetworkFile:
    file: Path
    directed: bool | None = None
    """By default, what the file says; an edge list that says nothing is undirected."""
    integer_ids: bool = False
    """GraphML holds every id as text."""

    @cached_property
    def network(self) -> Network:
        from agents_sim.simulation.edge_lists import parse_edge_list  # Arrow is slow to import.

        content = read_utf8(self.file, MAX_FILE_BYTES)
        with within(self.file):
            if parse := _PARSERS.get(format_suffix(self.file)):
                network = parse(content.decode())
            else:
                network = parse_edge_list(content, self.directed)
            if self.integer_ids:
                network = _with_integer_ids(network)
        if not len(network):
            raise InputError(f"{self.file}: has no nodes. Check that it is the right file.")
        if self.directed in (None, network.directed):
            return network
        return Network.of(
            network.ids,
            *network.arcs().T,
            directed=bool(self.directed),
            attributes=network.attributes,
        )


def _parse_graphml(text: str) -> Network:
    import networkx as nx

    try:
        with warnings.catch_warnings(action="ignore"):  # About ports and untyped keys.
            return Network.from_networkx(nx.parse_graphml(text.strip(), force_multigraph=True))
    except (nx.NetworkXError, ParseError, ValueError, KeyError) as error:
        raise InputError(f"is not valid GraphML: {error}. Mend it or export it again.") from None


def _parse_gml(text: str) -> Network:
    import networkx as nx

    # Files often have parallel edges that they do not declare, which networkx would refuse.
    text = re.sub(r"\bmultigraph\s+[01]\b", "", text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    try:
        graph = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label="id")
    except (nx.NetworkXError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"is not valid GML: {error}. Mend it or export it again.") from None
    return _named_by_label(Network.from_networkx(graph))


def _parse_pajek(text: str) -> Network:
    """Unlike networkx, this keeps nodes that share a label, and files with arcs and edges both."""
    labels: list[Hashable] = []
    arcs: list[tuple[int, int]] = []
    section, directed, matrix_row = "", False, 0
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        try:
            if not fields or fields[0].startswith("%"):
                continue
            if fields[0].startswith("*"):
                section, matrix_row = fields[0].lower(), 0
                if section == "*vertices" and not labels:
                    labels = list(range(1, min(int(fields[1]), MAX_FILE_BYTES // 50) + 1))
                elif section == "*vertices":  # A project file goes on with partitions.
                    section = ""
            elif section == "*vertices" and fields[1:]:
                label = shlex.split(line)[1] if fields[1].startswith('"') else fields[1]
                labels[_vertex(fields[0], labels)] = label
            elif section in ("*arcs", "*edges", "*arcslist", "*edgeslist"):
                ends = fields if section.endswith("list") else [fields[0], fields[1]]
                source, *targets = (_vertex(end, labels) for end in ends)
                arcs += [(source, target) for target in targets]
                if section.startswith("*edges"):
                    arcs += [(target, source) for target in targets]
                directed |= section.startswith("*arcs")
            elif section == "*matrix":
                matrix_row, directed = matrix_row + 1, True
                joined = [column for column, weight in enumerate(fields, 1) if float(weight)]
                arcs += [(_vertex(matrix_row, labels), _vertex(end, labels)) for end in joined]
        except (ValueError, IndexError):
            raise InputError(
                f"line {number} is not valid Pajek: {line.strip()!r:.60}. Vertices are numbered "
                "from 1 to the count on the *Vertices line."
            ) from None
    sources, targets_of_arcs = np.array(arcs, np.int64).reshape(-1, 2).T
    attributes = [{"label": label} for label in labels]
    ids = list(range(1, len(labels) + 1))
    return _named_by_label(
        Network.of(ids, sources, targets_of_arcs, directed=directed, attributes=attributes)
    )


def _vertex(number: str | int, labels: Sequence[Hashable]) -> int:
    return range(1, len(labels) + 1).index(int(number))


def _with_integer_ids(network: Network) -> Network:
    for node in network.ids:
        if not re.fullmatch(r"0|-?[1-9][0-9]*", str(node)):
            raise InputError(f"the node {node!r:.60} is no whole number. Leave integer_ids out.")
    return replace(network, ids=[int(str(node)) for node in network.ids])


def _named_by_label(network: Network) -> Network:
    """Use the labels as ids, unless some are missing or repeated."""
    labels = [attributes.get("label") for attributes in network.attributes]
    usable = {str(label) for label in labels if isinstance(label, str | int)}
    return replace(network, ids=labels) if len(usable) == len(network) else network


_PARSERS = {
    ".graphml": _parse_graphml,
    ".xml": _parse_graphml,
    ".gml": _parse_gml,
    ".net": _parse_pajek,
    ".paj": _parse_pajek,
    ".pajek": _parse_pajek,
}
