"""Who is drawn, and where. Nobody moves once placed."""

import numpy as np
from scipy.spatial import KDTree

from agents_sim.analysis.network_plot import MOST_NODES, lay_out
from agents_sim.arrays import Array, Floats, Indices, Offsets
from agents_sim.simulation.network import Network, undirected_keys
from agents_sim.simulation.world import World

_SPOTS_TO_TRY = 200
_NUDGES = 40


class Stage:
    """All of a small world, or the neighbourhood of the nodes with the serials `centre`."""

    def __init__(self, world: World, centre: tuple[int, ...]) -> None:
        network = Network(range(len(world.nodes)), world.edges, world.network.directed)
        nodes, _, positions = lay_out(network, np.searchsorted(world.serials, centre).tolist())
        self.serials: Indices = world.serials[nodes]
        self.positions: Floats = _filling_a_square(_spaced_out(_filling_a_square(positions[nodes])))
        self._newest = world.serials.max(initial=-1)
        self._enter(world)

    def follow(self, world: World) -> None:
        """Let go of those who have left, and give newcomers a place while there is room."""
        if world is self.world:
            return
        is_whole = len(self.serials) == len(self.world.nodes)
        stays = np.isin(self.serials, world.serials)
        self.serials, self.positions = self.serials[stays], self.positions[stays]
        for row in np.flatnonzero(world.serials > self._newest):
            if len(self.serials) == MOST_NODES:
                break
            touching = world.edges[(world.edges == row).any(axis=1)]
            neighbours = np.isin(self.serials, world.serials[touching])
            if is_whole or neighbours.any():
                self._admit(world.serials[row], self.positions[neighbours])
        self._newest = world.serials.max(initial=self._newest)
        self._enter(world)

    def places(self, serials: Array | list[int]) -> Offsets:
        """Rows of `positions`."""
        return np.searchsorted(self.serials, serials)

    def nearest(self, point: tuple[float, float]) -> int:
        return int(self.serials[np.linalg.norm(self.positions - point, axis=1).argmin()])

    def _enter(self, world: World) -> None:
        self.world, self.pairs = world, among(world, self.serials, world.pairs)
        """Rows of `World.pairs`."""
        self.nodes = world.nodes[np.searchsorted(world.serials, self.serials)]
        self.ends = self.places(world.serials[world.pairs[self.pairs]])
        links = self.places(world.serials[world.edges[among(world, self.serials, world.edges)]])
        self.idle_links = links[~np.isin(undirected_keys(*links.T), undirected_keys(*self.ends.T))]
        """The edges along which nobody can use anybody."""

    def _admit(self, serial: np.int32, neighbours: Floats) -> None:
        """A spot with room round it, and if possible near its neighbours."""
        spots = np.random.default_rng(serial).uniform(-0.9, 0.9, (_SPOTS_TO_TRY, 2))
        room = np.linalg.norm(spots[:, None] - self.positions, axis=2).min(axis=1, initial=1)
        way = np.linalg.norm(spots - neighbours.sum(axis=0) / max(len(neighbours), 1), axis=1)
        self.serials = np.append(self.serials, serial)
        self.positions = np.vstack([self.positions, spots[np.argmax(room - way / 8)]])


def among(world: World, serials: Indices, links: Indices) -> Indices:
    """The rows of a world's pairs, or of its edges, that join two of these nodes."""
    shown = np.isin(world.serials, serials)
    return np.flatnonzero(shown[links[:, 0]] & shown[links[:, 1]]).astype(np.int32)


def _spaced_out(positions: Floats) -> Floats:
    """Push apart the nodes that a spring layout has put on top of each other."""
    room = 1.3 / np.sqrt(len(positions))
    for _ in range(_NUDGES):
        near = KDTree(positions).query_pairs(room, output_type="ndarray")
        apart = positions[near[:, 0]] - positions[near[:, 1]]
        lengths = np.linalg.norm(apart, axis=1, keepdims=True) + 1e-9
        pushes = apart * (room - lengths) / (3 * lengths)
        np.add.at(positions, near, np.stack([pushes, -pushes], axis=1))
    return positions


def _filling_a_square(positions: Floats) -> Floats:
    low, high = positions.min(axis=0, initial=0), positions.max(axis=0, initial=0)
    filling: Floats = (2 * positions - low - high) / np.maximum(high - low, 1e-9)
    return filling
