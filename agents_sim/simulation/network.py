"""A topology as arrays. Nodes are numbered from 0, and keep the user's ids for reporting."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from agents_sim.arrays import Array, Indices, Offsets
from agents_sim.compiled import kernel

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class Network:
    ids: Sequence[Hashable]
    edges: Indices
    """A sorted row (source, target) for each edge, with no loops and no repeats."""
    directed: bool
    attributes: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    """One mapping for each node, or none at all."""

    @classmethod
    def of(
        cls,
        ids: Sequence[Hashable],
        sources: ArrayLike,
        targets: ArrayLike,
        *,
        directed: bool = False,
        attributes: Sequence[Mapping[str, Any]] = (),
    ) -> "Network":
        """Drop self-loops, since nobody serves themselves, and merge parallel edges."""
        first, second = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
        keys = (edge_keys if directed else undirected_keys)(first, second)
        return cls(ids, _sorted_edges(keys), directed, attributes)

    @classmethod
    def from_networkx(cls, graph: "nx.Graph[Any]") -> "Network":
        number = {node: index for index, node in enumerate(graph)}
        ends = np.fromiter((number[end] for edge in graph.edges() for end in edge), np.int32)
        attributes = [dict(data) for _, data in graph.nodes(data=True)]
        return cls.of(
            list(graph), ends[::2], ends[1::2], directed=graph.is_directed(), attributes=attributes
        )

    def to_networkx(self) -> "nx.Graph[Any]":
        import networkx as nx

        graph: nx.Graph[Any] = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(zip(self.ids, self.attributes or [{}] * len(self), strict=True))
        graph.add_edges_from((self.ids[u], self.ids[v]) for u, v in self.edges.tolist())
        return graph

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def integer_ids(self) -> bool:
        return bool(self._labels.dtype != object)

    def degrees(self) -> Offsets:
        return np.bincount(self.edges.ravel(), minlength=len(self))

    def arcs(self) -> Indices:
        """A sorted row (user, used) for each way in which an edge can be used."""
        if self.directed:
            return self.edges
        first, second = self.edges.T
        return _sorted_edges(np.concatenate([edge_keys(first, second), edge_keys(second, first)]))

    def id_of(self, serial: int) -> Any:
        """The serials past the last node are those of newcomers."""
        return self.ids[serial] if serial < len(self) else self.labels(np.array([serial])).item()

    def serial_of(self, node: Hashable) -> int:
        """The inverse of `id_of`, which compares ids as text. -1 if there can be no such node."""
        for serial in np.flatnonzero(self._labels.astype(str) == str(node)):
            return int(serial)
        first = self.id_of(len(self))
        digits = str(node).removeprefix(first[:-1] if isinstance(first, str) else "")
        later = int(digits) - (1 if isinstance(first, str) else first) if digits.isdecimal() else -1
        return len(self) + later if later >= 0 else -1

    def labels(self, serials: Array) -> Array:
        """Ids as a table column. Newcomers take the next whole numbers, or else a numbered name."""
        labels = self._labels.take(serials, mode="clip")
        if serials.max(initial=0) >= len(self):
            late = serials >= len(self)
            numbers = (serials[late] - len(self) + 1).astype(self._labels.dtype)
            as_text = self._labels.dtype == object
            labels[late] = self._newcomers_follow + (numbers.astype(str) if as_text else numbers)
        return labels

    @cached_property
    def _labels(self) -> Array:
        if isinstance(self.ids, range):
            return np.arange(len(self))
        if all(isinstance(node, int | np.integer) and abs(int(node)) < 2**62 for node in self.ids):
            return np.array(self.ids, np.int64)
        return np.array([str(node) for node in self.ids], object)

    @cached_property
    def _newcomers_follow(self) -> Any:
        if self._labels.dtype != object:
            return self._labels.max()
        prefix = "new-"
        while any(label.startswith(prefix) for label in self._labels):
            prefix += "new-"
        return prefix


def edge_keys(sources: Array, targets: Array) -> Offsets:
    """One number for each edge, which sorts by source and then by target."""
    keys: Offsets = np.left_shift(sources, 32, dtype=np.int64)
    keys |= targets
    return keys


def undirected_keys(first: Array, second: Array) -> Offsets:
    return edge_keys(np.minimum(first, second), np.maximum(first, second))


def _sorted_edges(keys: Offsets) -> Indices:
    keys.sort()
    edges = np.empty((len(keys), 2), np.int32)
    return edges[: _split_keys(keys, edges)]


@kernel
def _split_keys(keys: Offsets, edges: Indices) -> int:
    """Leave out loops and repeats, and return how many edges that leaves."""
    count, previous = 0, -1
    for key in keys:
        source, target = key >> 32, key & 0xFFFFFFFF
        edges[count, 0], edges[count, 1] = source, target
        count, previous = count + (key != previous and source != target), key
    return count
