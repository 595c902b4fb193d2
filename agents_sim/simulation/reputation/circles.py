"""Finds the witnesses of each pair.

A provider's users stand in a ring, each at a place drawn once for its identity, and an observer
asks those that follow it. So it keeps to the same few, also while others come and go.
"""

from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets
from agents_sim.compiled import inlined, kernel
from agents_sim.simulation.groups import Witnesses
from agents_sim.simulation.lookup import positions
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.network import Network, edge_keys
from agents_sim.simulation.reputation.base import Circle
from agents_sim.simulation.world import World


class Rings:
    def __init__(self, world: World, identities: Indices, luck: Luck) -> None:
        self.world, self.identities = world, identities
        self.observers, self.providers = np.ascontiguousarray(world.pairs.T)
        voices = np.append(identities, 0)[world.group_of_node]  # One for each identity of a node.
        copies = voices.take(self.observers)
        firsts = np.cumsum(copies) - copies
        pairs = np.repeat(np.arange(len(copies), dtype=np.int32), copies)
        first_voices, speakers = np.cumsum(voices) - voices, np.repeat(world.serials, voices)
        copy_numbers = np.arange(len(speakers)) - np.repeat(first_voices, voices)
        self.names = edge_keys(copy_numbers, speakers)
        """Of each voice. They outlast changes to the network."""
        places = (luck.uniforms(Purpose.WITNESS, 0, self.names) * 2**31).astype(np.int32)
        voice = (first_voices.take(self.observers) - firsts).take(pairs) + np.arange(len(pairs))
        order = np.argsort(edge_keys(self.providers.take(pairs), places.take(voice)), kind="stable")
        self.pairs, self.voices = pairs.take(order), voice.take(order).astype(np.int32)
        """Ring after ring, an entry for each identity of each user."""
        entry_of = np.empty(len(order), np.int64)
        entry_of[order] = np.arange(len(order))
        self.entry_of_pair = entry_of[firsts]
        sizes = np.bincount(self.providers[pairs], minlength=len(world.nodes))
        self.starts = np.concatenate([[0], np.cumsum(sizes)])


class _Ties(NamedTuple):
    """Observer `i` hears the voices at `starts[i]:starts[i + 1]`."""

    starts: Offsets
    voices: Indices


class Asker:
    """Finds one group's circle again after each change, and keeps track of who was in it before."""

    def __init__(self, group: int, rule: Witnesses, outcomes: int) -> None:
        self._group, self._rule, self._outcomes = group, rule, outcomes
        self._names, self._observers = np.empty(0, np.int64), np.empty(0, np.int32)
        self._ties = _Ties(np.zeros(1, np.int64), np.empty(0, np.int32))

    def circle(self, rings: Rings, pair_sources: Indices) -> Circle:
        world, options = rings.world, rings.world.pairs_of(self._group)
        offsets, entries = self._ask(rings, options)
        askers = rings.observers[options]
        bounds = np.flatnonzero(np.diff(askers, prepend=-1, append=-1)) if len(askers) else [0]
        observers = world.serials.take(askers[bounds[:-1]])
        observer_sources = positions(self._observers, observers)
        tie_of_witness, voices, sources = np.empty((3, len(entries)), np.int32)
        ties = _Ties(np.zeros(len(bounds), np.int64), voices)
        _number_ties(
            offsets[bounds],
            rings.voices.take(entries),
            self._ties,
            observer_sources,
            positions(rings.names, self._names),
            np.full(len(rings.names), -1, np.int32),
            ties,
            sources,
            tie_of_witness,
        )
        self._ties, self._observers, self._names = ties, observers, rings.names
        rows = np.arange(len(observers), dtype=np.int32)
        return Circle(
            offsets,
            rings.pairs.take(entries),
            tie_of_witness,
            np.repeat(rows, np.diff(bounds)),
            np.repeat(rows, np.diff(ties.starts)),
            sources[: ties.starts[-1]],
            observer_sources,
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
def _number_ties(
    witness_starts: Offsets,
    voices: Indices,
    old: _Ties,
    observer_sources: Indices,
    new_voices: Indices,
    latest_tie: Indices,
    new: _Ties,
    sources: Indices,
    tie_of_witness: Indices,
) -> None:
    """Number the different voices among each observer's witnesses, and find their old ties."""
    count = 0
    for observer, source in enumerate(observer_sources):
        first = count
        for witness in range(witness_starts[observer], witness_starts[observer + 1]):
            voice = np.uint32(voices[witness])
            if latest_tie[voice] < first:
                latest_tie[voice], new.voices[count], sources[count] = count, voice, -1
                count += 1
            tie_of_witness[witness] = latest_tie[voice]
        new.starts[observer + 1] = count
        if source >= 0:
            for tie in range(old.starts[source], old.starts[source + 1]):
                same = new_voices[old.voices[tie]]
                if same >= 0 and latest_tie[same] >= first:
                    sources[latest_tie[same]] = tie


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
