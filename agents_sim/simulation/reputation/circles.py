"""Finds the witnesses of each pair.

A provider's users stand in a ring, each at a place drawn once for its identity, and an observer
asks those that follow it. So it keeps to the same few, also while others come and go.
"""

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, positions
from agents_sim.compiled import inlined, kernel
from agents_sim.simulation.groups import Witnesses
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.network import Network, edge_keys
from agents_sim.simulation.reputation.base import Circle
from agents_sim.simulation.world import World


class Rings:
    def __init__(self, world: World, identities: Indices, luck: Luck) -> None:
        self.world, self.identities = world, identities
        self.observers, self.providers = np.ascontiguousarray(world.pairs.T)
        copies = identities[world.group_of_node[self.observers]]
        firsts = np.cumsum(copies) - copies
        pairs = np.repeat(np.arange(len(copies), dtype=np.int32), copies)
        names = edge_keys(
            np.arange(len(pairs)) - firsts[pairs], world.serials[self.observers[pairs]]
        )
        places = (luck.uniforms(Purpose.WITNESS, 0, names) * 2**31).astype(np.int32)
        order = np.argsort(edge_keys(self.providers[pairs], places), kind="stable")
        self.pairs, self.places = pairs[order], places[order]
        """Ring after ring, an entry for each identity of each user."""
        entry_of = np.empty(len(order), np.int64)
        entry_of[order] = np.arange(len(order))
        self.entry_of_pair = entry_of[firsts]
        sizes = np.bincount(self.providers[pairs], minlength=len(world.nodes))
        self.starts = np.concatenate([[0], np.cumsum(sizes)])


class Asker:
    """Finds one group's circle again after each change, and keeps track of who was in it before."""

    def __init__(self, group: int, rule: Witnesses, outcomes: int) -> None:
        self._group, self._rule, self._outcomes = group, rule, outcomes
        self._ties, self._observers = np.empty(0, np.int64), np.empty(0, np.int32)

    def circle(self, rings: Rings, pair_sources: Indices) -> Circle:
        world, options = rings.world, rings.world.pairs_of(self._group)
        offsets, entries = self._ask(rings, options)
        observers, observer_of_option = np.unique(
            world.serials[rings.observers[options]], return_inverse=True
        )
        askers = np.repeat(observers[observer_of_option], np.diff(offsets))
        ties, tie_of_witness = np.unique(
            edge_keys(askers, rings.places[entries]), return_inverse=True
        )
        sources = positions(self._ties, ties), positions(self._observers, observers)
        self._ties, self._observers = ties, observers
        return Circle(
            offsets,
            rings.pairs[entries],
            tie_of_witness.astype(np.int32),
            observer_of_option.astype(np.int32),
            np.searchsorted(observers, ties >> 32).astype(np.int32),
            *sources,
            pair_sources,
            world,
            options,
            rings.identities,
            self._outcomes,
        )

    def _ask(self, rings: Rings, options: slice) -> tuple[Offsets, Indices]:
        most, reach = self._rule.most, self._rule.reach or 0
        askers, providers = rings.observers[options], rings.providers[options]
        offsets = np.zeros(len(askers) + 1, np.int64)
        entries = np.empty(np.minimum(np.diff(rings.starts)[providers], most).sum(), np.int32)
        reached_by, queue = np.full((2, len(rings.world.nodes)), -1, np.int32)
        _walk_rings(
            askers,
            providers,
            rings.entry_of_pair[options],
            rings.starts,
            rings.observers[rings.pairs],
            most,
            reach,
            *_acquaintances(rings, needed=reach > 0),
            reached_by,
            queue,
            offsets,
            entries,
        )
        return offsets, entries[: offsets[-1]]


def _acquaintances(rings: Rings, *, needed: bool) -> tuple[Offsets, Indices, int]:
    """The edges between observers, in both directions, by source; and how many observe."""
    world = rings.world
    observes = np.zeros(len(world.nodes), np.bool_)
    observes[rings.observers] = needed
    edges = world.edges[observes[world.edges[:, 0]] & observes[world.edges[:, 1]]]
    sources, targets = Network.of(range(len(observes)), *edges.T).arcs().T
    starts = np.searchsorted(sources, np.arange(len(observes) + 1))
    return starts, np.ascontiguousarray(targets), int(observes.sum())


@kernel
def _walk_rings(
    askers: Indices,
    providers: Indices,
    own_entries: Offsets,
    starts: Offsets,
    users: Indices,
    most: int,
    reach: int,
    edge_starts: Offsets,
    targets: Indices,
    everyone: int,
    reached_by: Indices,
    queue: Indices,
    offsets: Offsets,
    entries: Indices,
) -> None:
    found = 0
    for option, asker in enumerate(askers):
        if reach and reached_by[asker] != asker:
            _spread(asker, reach, edge_starts, targets, everyone, reached_by, queue)
        first, stop = starts[providers[option]], starts[providers[option] + 1]
        entry = own_entries[option]
        for _ in range(stop - first - 1):
            entry = entry + 1 if entry + 1 < stop else first
            if users[entry] != asker and (not reach or reached_by[users[entry]] == asker):
                entries[found] = entry
                found += 1
                if found - offsets[option] == most:
                    break
        offsets[option + 1] = found


@inlined
def _spread(
    asker: int,
    reach: int,
    starts: Offsets,
    targets: Indices,
    everyone: int,
    reached_by: Array,
    queue: Indices,
) -> None:
    """Mark all within reach, breadth first."""
    queue[0] = reached_by[asker] = asker
    done, queued = 0, 1
    for _ in range(min(reach, everyone)):
        for node in queue[done:queued]:
            done += 1
            if queued == everyone:
                return
            for other in targets[starts[node] : starts[node + 1]]:
                if reached_by[other] != asker:
                    reached_by[other], queue[queued] = asker, other
                    queued += 1
