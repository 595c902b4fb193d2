"""Who is on the network at one moment, and who can use whom.

Arrays refer to nodes and pairs by row. Rows shift when principals come and go, so each node and
pair also has a serial number, which is never reused and is what the log records.
"""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Offsets
from agents_sim.simulation.network import Network, edge_keys

SCRIPTED, NO_MODEL = -1, -2
NODE = np.dtype([("serial", "i4"), ("group", "i4"), ("born", "i4"), ("models", "i4", (2,))])
"""`born` is its first step. `models` are its usual behaviour, and that towards its victims."""


@dataclass(frozen=True)
class World:
    network: Network
    """As it was at the start, when serials and rows were the same."""
    models: Floats
    """A stack of packed HMMs."""
    nodes: Array
    edges: Indices
    pairs: Indices
    """A row (observer, provider) for each pair that can meet, by group and then in order."""
    victims: Array
    """Whether each pair's observer is one of its provider's victims."""
    renamed: Indices | None = None
    """The serial of each pair, once that is no longer its row."""

    @cached_property
    def serials(self) -> Indices:
        return np.ascontiguousarray(self.nodes["serial"])

    @cached_property
    def group_of_node(self) -> Indices:
        return np.ascontiguousarray(self.nodes["group"])

    @cached_property
    def pair_keys(self) -> Offsets:
        """One number for each pair, made of its two serials."""
        return edge_keys(*self.serials.take(self.pairs).T)

    def pairs_of(self, group: int) -> slice:
        if group not in self._pairs_of_group:
            observers, key = self.pairs[:, 0], self.group_of_node.item
            ends = (bisect_left(observers, each, key=key) for each in (group, group + 1))
            self._pairs_of_group[group] = slice(*ends)
        return self._pairs_of_group[group]

    def pairs_of_observer(self, serial: int) -> Indices:
        """Empty if it has left."""
        row = int(np.searchsorted(self.serials, np.int32(serial)))
        if serial not in self.serials[row : row + 1]:
            return np.empty(0, np.int32)
        group, observers = self.pairs_of(self.group_of_node[row]), self.pairs[:, 0]
        first, stop = (bisect_left(observers, r, group.start, group.stop) for r in (row, row + 1))
        return np.arange(first, stop, dtype=np.int32)

    def pair_between(self, observer: int, provider: int) -> int:
        """The row of the pair with these serials, or -1."""
        rows = self.pairs_of_observer(observer)
        return int(next(iter(rows[self.serials[self.pairs[rows, 1]] == provider]), -1))

    def name_pairs(self, rows: Indices) -> None:
        """Turn rows of `pairs` into serials, in place."""
        if self.renamed is not None:
            rows[:] = self.renamed.take(rows)

    def describe(self, rows: Array | slice = slice(None)) -> dict[str, Array]:
        """What the log needs to know of these pairs."""
        observers, providers = np.ascontiguousarray(self.pairs[rows].T)
        pairs = np.arange(len(self.pairs), dtype=np.int32)[rows]
        self.name_pairs(pairs)
        return {
            "pair": pairs,
            "observer_serial": self.serials.take(observers),
            "provider_serial": self.serials.take(providers),
            "group_index": self.group_of_node.take(observers),
            "provider_group_index": self.group_of_node.take(providers),
            "model": self.nodes["models"].take(2 * providers + self.victims[rows]),
            "since": self.nodes["born"].take(providers),
        }

    def ids(self, rows: Indices) -> list[Hashable]:
        return [self.network.id_of(serial) for serial in self.serials[rows].tolist()]

    def present_network(self) -> Network:
        known = self.network.attributes
        serials: list[int] = self.serials.tolist()
        attributes = [known[serial] if serial < len(known) else {} for serial in serials]
        ids = self.ids(np.arange(len(self.nodes), dtype=np.int32))
        return Network(ids, self.edges, self.network.directed, attributes)

    @cached_property
    def _pairs_of_group(self) -> dict[int, slice]:
        return {}
