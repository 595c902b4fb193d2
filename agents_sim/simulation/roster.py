"""Keeps Mesa's agents, and the graph that they sit on, in step with the world."""

from collections.abc import Hashable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import mesa

from agents_sim.arrays import Array
from agents_sim.errors import InputError, unknown
from agents_sim.simulation.agents import Principal
from agents_sim.simulation.placement import NOBODY
from agents_sim.simulation.world import World

if TYPE_CHECKING:
    import networkx as nx

    from agents_sim.simulation.model import TrustModel


class Roster:
    def __init__(self, model: "TrustModel", classes: Mapping[str, type[Principal]]) -> None:
        names = [group.name for group in model.scenario.agents]
        for name in classes.keys() - names:
            raise InputError(f"agent_classes: {unknown('group', name, names)}")
        self._model, self._classes = model, [classes.get(name, Principal) for name in names]
        self._by_node: dict[Hashable, Principal] = {}
        self._graph: nx.Graph[Any] | None = None
        self.removed: list[int] = []
        """The serials of agents that have been removed, and are still in the world."""

    def get(self, node: Hashable) -> Principal | None:
        return self._by_node.get(node)

    def at(self, node: Hashable) -> Principal:
        if node not in self._by_node:
            raise InputError(unknown("occupied node", node, islice(self._by_node, 10_000)))
        return self._by_node[node]

    def remove(self, agent: Principal) -> None:
        if self._by_node.pop(agent.node, None):
            self.removed.append(agent.serial)

    def update(self, world: World, joined: Array, left: Array) -> None:
        id_of = world.network.id_of
        for serial in left["serial"].tolist():
            if agent := self._by_node.get(id_of(serial)):
                agent.remove()
        self.removed, self._graph = [], None
        for serial, group in zip(joined["serial"].tolist(), joined["group"].tolist(), strict=True):
            if group != NOBODY:
                self._by_node[id_of(serial)] = self._classes[group](self._model, serial, group)
        for index, observers in self._model.observers.items():
            if self._classes[index].choose is not Principal.choose:
                nodes = map(id_of, observers.options.serials.tolist())
                observers.defer_to([self._by_node[node] for node in nodes])

    def graph(self, world: World) -> "nx.Graph[Any]":
        import networkx as nx

        if self._graph is None:
            graph = world.present_network().to_networkx()
            for node, agent in self._by_node.items():
                graph.nodes[node].update(agent=agent, group=agent.group)
            self._graph = nx.freeze(graph)
        return self._graph

    def step_agents(self) -> None:
        """Step the agents whose class has a `step` of its own, principals or not."""
        for kind, agents in list(self._model.agents_by_type.items()):
            if kind.step not in (Principal.step, mesa.Agent.step):
                agents.shuffle_do("step")
