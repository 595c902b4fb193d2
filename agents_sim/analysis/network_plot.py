"""Draws the network, or the neighbourhood of one node if the whole is too large to read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from scipy.sparse.csgraph import shortest_path

from agents_sim.analysis import plots, style
from agents_sim.analysis.results import Analysis
from agents_sim.arrays import Floats, Indices, Offsets
from agents_sim.simulation.network import Network

MOST_NODES = 300
MOST_LABELLED = 60
_MOST_EDGES = 3000


class Layout(NamedTuple):
    nodes: Offsets
    edges: Indices
    positions: Floats
    """A row for each node of the network. Only those in `nodes` mean anything."""


def lay_out(network: Network, centre: int | Sequence[int]) -> Layout:
    shown = np.ones(len(network), np.bool_)
    if len(network) > MOST_NODES:
        shown = _neighbourhood(network, centre)
    nodes = np.flatnonzero(shown)
    edges = network.edges[shown[network.edges[:, 0]] & shown[network.edges[:, 1]]]
    if len(edges) > _MOST_EDGES:
        edges = np.random.default_rng(0).choice(edges, _MOST_EDGES, replace=False)
    graph: nx.Graph[int] = nx.Graph(edges.tolist())
    positions = np.zeros((len(network), 2))
    # Kamada-Kawai untangles small graphs best, but its cost grows with the cube of their size.
    small = 1 < len(graph) <= MOST_LABELLED and nx.is_connected(graph)
    placed = nx.kamada_kawai_layout(graph) if small else _sprung(graph)
    positions[list(placed)] = np.reshape(list(placed.values()), (-1, 2))
    alone = np.setdiff1d(nodes, edges)  # In a row below, so that they do not squeeze the rest.
    positions[alone] = np.c_[
        np.linspace(-1, 1, len(alone)), np.full(len(alone), positions[:, 1].min() - 0.2)
    ]
    return Layout(nodes, edges, positions)


def network(analysis: Analysis, axes: Axes | None = None) -> Axes:
    """The first replicate. Providers are squares, sized by their load."""
    axes = axes or style.new_axes(11, 5.6)
    world, order = analysis.world, plots.group_order(analysis)
    visits = analysis.visits_by_node
    nodes, edges, positions = lay_out(world.network, int(world.pairs[len(world.pairs) // 2, 0]))
    draw_edges(axes, positions[edges], colors="#BBBBBB", linewidths=0.5)
    size = node_size(len(nodes))
    marks, names = [], []
    for index in np.unique(world.group_of_node[nodes]):
        members = nodes[world.group_of_node[nodes] == index]
        group = analysis.outline.groups[index] if index >= 0 else None
        serves = bool(group and group.behaviour)
        busy = 0.5 + 1.5 * visits[members] / max(visits[nodes].max(), 1)
        colour = style.colour(order.index(group.name)) if group else style.FAINT
        area = size * (busy if serves else 0.8)
        marks.append(draw_nodes(axes, positions[members], serves=serves, s=area, color=colour))
        names.append(group.name if group else "no agent")
    if len(nodes) <= MOST_LABELLED:
        label_nodes(axes, positions[nodes], [world.network.ids[node] for node in nodes])
    style.legend(axes, marks, names)
    axes.set_axis_off()
    return axes


def node_size(nodes: int) -> float:
    return min(9000 / max(nodes, 1), 130)


def draw_edges(axes: Axes, ends: Floats, **look: Any) -> None:
    """`ends` has the shape (edge, end, coordinate)."""
    axes.add_collection(LineCollection(list(ends), zorder=1, **look), autolim=False)


def draw_nodes(axes: Axes, positions: Floats, *, serves: bool, **look: Any) -> PathCollection:
    """Providers are squares, and all others are circles."""
    look = {"marker": "s" if serves else "o", "edgecolors": "white", "linewidths": 0.6} | look
    return axes.scatter(positions[:, 0], positions[:, 1], zorder=2, **look)


def label_nodes(axes: Axes, positions: Floats, ids: Sequence[object]) -> None:
    for position, node in zip(positions, ids, strict=True):
        text = style.literal(node)
        axes.annotate(text, position, (0, 9), textcoords="offset points", ha="center", fontsize=8)


def _sprung(graph: "nx.Graph[int]") -> dict[int, Floats]:
    """From a random start, springs leave a grid or a ring twisted. So start from hop distances."""
    if not graph:
        return {}
    hops = shortest_path(nx.to_scipy_sparse_array(graph), unweighted=True)
    squares = np.minimum(hops, hops[np.isfinite(hops)].max() + 1) ** 2
    # Classical multidimensional scaling, with a jitter that parts nodes with the same neighbours.
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    start = np.linalg.eigh(centred)[1][:, :2] * np.sqrt(len(graph)) / 3
    start += np.random.default_rng(0).normal(0, 0.005, start.shape)
    return dict(nx.spring_layout(graph, pos=dict(zip(graph, start, strict=True)), seed=0))


def _neighbourhood(network: Network, centre: int | Sequence[int]) -> "np.typing.NDArray[np.bool_]":
    """The nodes nearest to `centre`, breadth first."""
    shown = np.isin(np.arange(len(network)), centre)
    while room := MOST_NODES - int(shown.sum()):
        inside = shown[network.edges]
        crossing = inside[:, 0] != inside[:, 1]
        fresh = np.unique(network.edges[crossing][~inside[crossing]])[:room]
        if not len(fresh):
            break
        shown[fresh] = True
    return shown
