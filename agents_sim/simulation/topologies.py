"""Generated topologies. The common ones are built as arrays, which scales to millions of nodes."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from agents_sim.arrays import Floats, Indices, Offsets
from agents_sim.compiled import kernel
from agents_sim.errors import InputError
from agents_sim.simulation.network import Network, undirected_keys
from agents_sim.specs import Catalogue, Count, Probability

Even = Annotated[int, Field(ge=2, multiple_of=2)]


@dataclass(kw_only=True)
class Topology(ABC):
    nodes: Count | None = None
    """By default, as many as the groups count."""

    @abstractmethod
    def expected_edges(self, nodes: int) -> float:
        """How large the network will be. Raises `InputError` if it cannot have this many nodes."""

    @abstractmethod
    def generate(self, nodes: int, rng: np.random.Generator) -> Network: ...


@dataclass
class Complete(Topology):
    def expected_edges(self, nodes: int) -> float:
        return math.comb(nodes, 2)

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        return Network.of(range(nodes), *np.triu_indices(nodes, 1))


@dataclass
class Ring(Topology):
    """Each node is joined to its `k` nearest on a circle."""

    k: Even = 2

    def expected_edges(self, nodes: int) -> float:
        return nodes * min(self.k, nodes - 1) / 2

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        return Network.of(range(nodes), *_ring(nodes, self.k))


@dataclass
class Grid(Topology):
    """Rows of `columns` nodes, square by default. The last row may be short."""

    columns: Count | None = None

    def expected_edges(self, nodes: int) -> float:
        return 2 * nodes

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        columns = self.columns or math.ceil(math.sqrt(nodes))
        left, upper = np.arange(nodes - 1), np.arange(nodes - columns)
        left = left[(left + 1) % columns > 0]
        return Network.of(range(nodes), np.r_[left, upper], np.r_[left + 1, upper + columns])


@dataclass
class ErdosRenyi(Topology):
    """Each pair of nodes is joined with probability `p`."""

    p: Probability = 0.1

    def expected_edges(self, nodes: int) -> float:
        return math.comb(nodes, 2) * self.p

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        pairs = math.comb(nodes, 2)
        chosen = rng.choice(pairs, rng.binomial(pairs, self.p), replace=False, shuffle=False)
        # Pair number i joins node i % n to the node 1 + i // n further round a circle.
        reach, sources = np.divmod(chosen, nodes)
        return Network.of(range(nodes), sources, (sources + reach + 1) % nodes)


@dataclass
class WattsStrogatz(Ring):
    """A ring in which each edge's far end is moved, with probability `p`, to a random node."""

    k: Even = 10
    p: Probability = 0.1

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        sources, targets = _ring(nodes, self.k)
        moving = np.flatnonzero(rng.random(len(sources)) < self.p)
        for _ in range(20):  # In a nearly complete graph an edge may find no room, and stays.
            if not len(moving):
                break
            taken = np.sort(undirected_keys(sources, targets))
            proposals = rng.integers(nodes, size=len(moving))
            keys, first = np.unique(undirected_keys(sources[moving], proposals), return_index=True)
            free = first[taken.take(np.searchsorted(taken, keys), mode="clip") != keys]
            free = free[proposals[free] != sources[moving[free]]]
            targets[moving[free]] = proposals[free]
            moving = np.delete(moving, free)
        return Network.of(range(nodes), sources, targets)


@dataclass
class BarabasiAlbert(Topology):
    """Each new node joins `m` older ones, and prefers those that are well joined."""

    m: Count = 3

    def expected_edges(self, nodes: int) -> float:
        _require_fewer("m", self.m, nodes)
        return nodes * self.m

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        import networkx as nx

        return Network.from_networkx(nx.barabasi_albert_graph(nodes, self.m, _seed(rng)))


@dataclass
class RandomRegular(Topology):
    """Every node has `k` neighbours."""

    k: Count = 4

    def expected_edges(self, nodes: int) -> float:
        _require_fewer("k", self.k, nodes)
        if nodes * self.k % 2:
            raise InputError(f"{nodes} nodes cannot all have {self.k} edges. Make either even.")
        return nodes * self.k / 2

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        import networkx as nx

        # Drawing a dense regular graph can take for ever, so draw its complement.
        sparse = nx.random_regular_graph(min(self.k, nodes - 1 - self.k), nodes, _seed(rng))
        graph = nx.complement(sparse) if 2 * self.k >= nodes else sparse
        return Network.of(range(nodes), *np.array(graph.edges).T)


@dataclass
class Market(Topology):
    """Each observer may use `k` providers drawn at random, or all of them if there are fewer."""

    k: Count = 10

    def expected_edges(self, nodes: int) -> float:
        return nodes * min(self.k, nodes) / 2

    def generate(self, nodes: int, rng: np.random.Generator) -> Network:
        """The nodes alone, because the edges depend on who is placed where."""
        return Network.of(range(nodes), [], [], directed=True)

    def link(
        self, nodes: int, observers: Indices, providers: Indices, rng: np.random.Generator
    ) -> Network:
        uniforms = rng.random((len(observers), min(self.k + 1, len(providers))))
        drawn = np.empty(uniforms.shape, np.int32)
        _deal(providers.copy(), uniforms, drawn)
        # The spare card replaces the observer itself, if it was dealt.
        others = drawn != observers[:, None]
        rows, columns = np.nonzero(others & (others.cumsum(axis=1) <= self.k))
        return Network.of(range(nodes), observers[rows], drawn[rows, columns], directed=True)


TOPOLOGIES = Catalogue(
    "topology",
    {
        "complete": Complete,
        "ring": Ring,
        "grid": Grid,
        "erdos-renyi": ErdosRenyi,
        "watts-strogatz": WattsStrogatz,
        "barabasi-albert": BarabasiAlbert,
        "random-regular": RandomRegular,
        "market": Market,
    },
    methods=("expected_edges",),
)


def _ring(nodes: int, k: int) -> tuple[Offsets, Offsets]:
    reach, sources = np.divmod(np.arange(min(nodes * k // 2, math.comb(nodes, 2))), nodes)
    return sources, (sources + reach + 1) % nodes


def _require_fewer(name: str, value: int, nodes: int) -> None:
    if value >= nodes:
        raise InputError(f"{name} is {value}, but must be less than the {nodes} nodes.")


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


@kernel
def _deal(deck: Indices, uniforms: Floats, hands: Indices) -> None:
    """Fill each row with distinct cards, by a partial Fisher-Yates shuffle."""
    for hand in range(len(hands)):
        for card in range(hands.shape[1]):
            other = card + int(uniforms[hand, card] * (len(deck) - card))
            deck[card], deck[other] = deck[other], deck[card]
            hands[hand, card] = deck[card]
