"""Draws the world of one replicate, and gives each principal its part in it."""

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Offsets
from agents_sim.compiled import kernel
from agents_sim.errors import InputError
from agents_sim.markov.packing import stack
from agents_sim.simulation.behaviours import is_scripted, models_of
from agents_sim.simulation.consistency import nodes_to_generate
from agents_sim.simulation.footprint import require_memory
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.network import Network, edge_keys
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.placement import place
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.topologies import Market
from agents_sim.simulation.world import NO_MODEL, NODE, SCRIPTED, World
from agents_sim.specs import Spec

_MODELS_FOR_NEWCOMERS = 1000


class Casting:
    def __init__(self, scenario: Scenario, luck: Luck) -> None:
        self._scenario, self._groups, self._luck = scenario, scenario.agents, luck
        # Indexed by group, with NOBODY last.
        self.observes = np.array([*(g.estimator is not None for g in self._groups), False])
        self.serves = np.array([*(g.behaviour is not None for g in self._groups), False])
        self._cast = np.zeros(len(self._groups), np.int64)
        self.next_serial = 0

        require_memory(scenario, steps=1)
        network, group_of_node = self._draw_network(scenario)
        models = self._draw_models(group_of_node, scenario.outcomes)
        nodes = self.newcomers(group_of_node, step=1)
        pairs, victims = self.pairs(nodes, network)
        if not len(pairs):
            raise InputError(
                "network: no observer has an edge to a provider, so nothing can happen. Add "
                "edges, or change where the groups are placed."
            )
        self.first_world = World(network, models, nodes, network.edges, pairs, victims)

    def newcomers(self, groups: Indices, step: int) -> Array:
        nodes = np.empty(len(groups), NODE)
        nodes["group"], nodes["models"] = groups, NO_MODEL
        for (group, face), models in self._models.items():
            members = np.flatnonzero(groups == group)
            turns = self._cast[group] + np.arange(len(members))
            nodes["models"][members, face] = models.start + turns % len(models)
        self._cast += np.bincount(groups + 1, minlength=len(self._groups) + 1)[1:]
        return self.renamed(nodes, step)

    def renamed(self, nodes: Array, step: int) -> Array:
        """Give the nodes new identities, in place."""
        nodes["serial"], nodes["born"] = self.next_serial + np.arange(len(nodes)), step
        self.next_serial += len(nodes)
        return nodes

    def pairs(self, nodes: Array, network: Network) -> tuple[Indices, Array]:
        """`World.pairs` and `World.victims`."""
        groups, arcs = nodes["group"].copy(), network.arcs()
        pairs, starts = np.empty_like(arcs), np.zeros(len(self._groups) + 1, np.int64)
        pairs = pairs[: _usable_by_group(arcs, groups, self.observes, self.serves, starts, pairs)]
        victims = np.zeros(len(pairs), np.bool_)
        for index, group in enumerate(self._groups):
            if rule := group.victims:
                targeted = self._scenario.named(rule.groups)
                rows = (groups[pairs[:, 1]] == index) & targeted[groups[pairs[:, 0]]]
                keys = edge_keys(*nodes["serial"][pairs[rows]].T)
                victims[rows] = self._luck.uniforms(Purpose.VICTIM, 0, keys) < rule.share
        return pairs, victims

    def _draw_network(self, scenario: Scenario) -> tuple[Network, Indices]:
        source, topology = scenario.network, None
        rng = self._luck.generator(Purpose.TOPOLOGY)
        if isinstance(source, Spec):
            topology, nodes = source.build(), nodes_to_generate(scenario, source)
            network: Network = topology.generate(nodes, rng)
        else:
            network = source.network if isinstance(source, NetworkFile) else source
        groups = place(self._groups, network, self._luck.generator(Purpose.PLACEMENT))
        if isinstance(topology, Market):
            observers, providers = (
                np.flatnonzero(role[groups]).astype(np.int32)
                for role in (self.observes, self.serves)
            )
            network = topology.link(len(network), observers, providers, rng)
        return network, groups

    def _draw_models(self, group_of_node: Indices, outcomes: int) -> Floats:
        stacks: list[Floats] = []
        self._models: dict[tuple[int, int], range] = {}
        for index, group in enumerate(self._groups):
            members = int(np.count_nonzero(group_of_node == index))
            if group.joins or group.arrives > 1:
                members = max(members, group.count or 0) + _MODELS_FOR_NEWCOMERS
            for face, spec in enumerate(group.behaviours):
                first, count = SCRIPTED, 1
                if not is_scripted(behaviour := spec.build()):
                    rng = self._luck.generator(Purpose.BEHAVIOUR, index, face)
                    first = sum(map(len, stacks))
                    stacks.append(models_of(behaviour, max(members, 1), rng))
                    count = len(stacks[-1])
                self._models[index, face] = range(first, first + count)
        return stack(stacks, outcomes)


@kernel
def _usable_by_group(
    arcs: Indices, groups: Indices, observes: Array, serves: Array, starts: Offsets, pairs: Indices
) -> int:
    """A counting sort of the arcs from an observer to a provider. Return how many there are."""
    for arc in range(len(arcs)):
        group = groups[arcs[arc, 0]]
        starts[group + 1] += observes[group] & serves[groups[arcs[arc, 1]]]
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    for arc in range(len(arcs)):
        group = groups[arcs[arc, 0]]
        if observes[group] & serves[groups[arcs[arc, 1]]]:
            pairs[starts[group], 0], pairs[starts[group], 1] = arcs[arc, 0], arcs[arc, 1]
            starts[group] += 1
    return int(starts[-1])
