"""Draws the world of one replicate: the network, who is where, and each provider's model."""

import numpy as np

from agents_sim.arrays import Array, Floats, Indices
from agents_sim.errors import InputError
from agents_sim.markov.packing import stack
from agents_sim.simulation.behaviours import is_scripted, models_of
from agents_sim.simulation.consistency import nodes_to_generate
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.network import Network
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.placement import place
from agents_sim.simulation.records import NO_MODEL, World
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.topologies import Market
from agents_sim.specs import Spec


def draw_world(scenario: Scenario, luck: Luck) -> World:
    source, topology = scenario.network, None
    rng = luck.generator(Purpose.TOPOLOGY)
    if isinstance(source, Spec):
        topology = source.build()
        network: Network = topology.generate(nodes_to_generate(scenario, source), rng)
    else:
        network = source.network if isinstance(source, NetworkFile) else source
    group_of_node = place(scenario.agents, network, luck.generator(Purpose.PLACEMENT))
    observes = _nodes_with(scenario, "estimator", group_of_node)
    serves = _nodes_with(scenario, "behaviour", group_of_node)
    if isinstance(topology, Market):
        observers, providers = (
            np.flatnonzero(role).astype(np.int32) for role in (observes, serves)
        )
        network = topology.link(len(network), observers, providers, rng)

    arcs = network.arcs()
    pairs = arcs[observes[arcs[:, 0]] & serves[arcs[:, 1]]]
    if not len(pairs):
        raise InputError(
            "network: no observer has an edge to a provider, so nothing can happen. Add edges, or "
            "change where the groups are placed."
        )
    by_group = np.argsort(group_of_node[pairs[:, 0]].astype(np.int16), kind="stable")
    return World(
        network, group_of_node, pairs[by_group], *_draw_models(scenario, group_of_node, luck)
    )


def _nodes_with(scenario: Scenario, part: str, group_of_node: Indices) -> Array:
    has_part = [getattr(group, part) is not None for group in scenario.agents]
    return np.array([*has_part, False])[group_of_node]  # NOBODY is the last.


def _draw_models(scenario: Scenario, group_of_node: Indices, luck: Luck) -> tuple[Floats, Indices]:
    stacks: list[Floats] = []
    model_of_node = np.full(len(group_of_node), NO_MODEL, np.int32)
    for index, group in enumerate(scenario.agents):
        if group.behaviour and not is_scripted(behaviour := group.behaviour.build()):
            members = np.flatnonzero(group_of_node == index)
            models = models_of(behaviour, len(members), luck.generator(Purpose.BEHAVIOUR, index))
            model_of_node[members] = sum(map(len, stacks)) + np.arange(len(members)) % len(models)
            stacks.append(models)
    return stack(stacks, scenario.outcomes), model_of_node
