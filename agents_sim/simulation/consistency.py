"""Checks that the parts of a scenario, each valid alone, make sense together."""

from collections import Counter
from typing import TYPE_CHECKING

from agents_sim.errors import InputError
from agents_sim.estimators import estimator
from agents_sim.estimators.oracle import Oracle
from agents_sim.simulation.behaviours import is_scripted, outcomes_of
from agents_sim.simulation.policies import as_policy
from agents_sim.simulation.topologies import Market
from agents_sim.specs import Spec

if TYPE_CHECKING:
    from agents_sim.simulation.scenario import Group, Scenario

MAX_NODES = 10_000_000
MAX_EDGES = 100_000_000


def check_group(group: "Group") -> None:
    if group.count is not None and group.share is not None:
        raise InputError("has both a count and a share. Keep one.")
    if group.count is None and group.share is None and not group.names_nodes:
        raise InputError("needs a size. Add count = 100, or share = 0.5.")
    if group.policy and not group.estimator:
        raise InputError('has a policy, but no trust to choose by. Add estimator = "beta".')
    needs_evidence = group.policy and as_policy(group.policy.build()).needs_evidence
    if needs_evidence and not estimator(group.estimator).has_evidence:
        raise InputError(
            f"the policy {group.policy} needs to know how sure each prediction is, which "
            f"{group.estimator} cannot say. Use epsilon-greedy, softmax or another estimator."
        )


def check_scenario(scenario: "Scenario") -> None:
    _check_roles(scenario)
    _check_outcomes(scenario)
    _check_size(scenario)
    if scenario.warmup >= scenario.steps:
        raise InputError(
            f"warmup is {scenario.warmup}, which leaves none of the {scenario.steps} steps to "
            "summarise. Lower it, or raise steps."
        )


def nodes_to_generate(scenario: "Scenario", topology: Spec) -> int:
    if nodes := topology.options.get("nodes"):
        return int(nodes)
    for group in scenario.agents:
        if group.share is not None:
            raise InputError(
                f"agents.{group.name}: a share needs a network of known size. Give a count, or "
                "set nodes = 200 under [network]."
            )
    return sum(
        len(group.place) if group.count is None else group.count for group in scenario.agents
    )


def _check_roles(scenario: "Scenario") -> None:
    groups = scenario.agents
    name, uses = Counter(group.name for group in groups).most_common(1)[0]
    if uses > 1:
        raise InputError(f"agents: {uses} groups are called {name!r}. Give each its own name.")
    if not any(group.behaviour for group in groups):
        raise InputError('agents: nobody serves. Give a group behaviour = "paper".')
    if not any(group.estimator for group in groups):
        raise InputError('agents: nobody observes. Give a group estimator = "beta".')
    scripted = [
        group for group in groups if group.behaviour and is_scripted(group.behaviour.source)
    ]
    for group in groups:
        if scripted and group.estimator and isinstance(group.estimator.build(), Oracle):
            raise InputError(
                f"agents.{group.name}.estimator: the oracle needs every provider's HMM, and "
                f"{scripted[0].name} follow none. Use another estimator."
            )


def _check_outcomes(scenario: "Scenario") -> None:
    counts = {g.name: outcomes_of(g.behaviour.build()) for g in scenario.agents if g.behaviour}
    first, outcomes = next(iter(counts.items()))
    for name, count in counts.items():
        if count < 2:
            raise InputError(f"agents.{name}.behaviour: has one outcome. Give it at least two.")
        if count != outcomes:
            raise InputError(
                f"agents.{name}.behaviour: has {count} outcomes, but that of {first} has "
                f"{outcomes}. Give all behaviours the same outcomes."
            )
    utilities = scenario.utilities
    if utilities is not None and len(utilities) != outcomes:
        raise InputError(f"utilities: give one for each of the {outcomes} outcomes.")
    if utilities and list(utilities) != sorted(utilities):
        raise InputError(
            "utilities: outcomes run from worst to best, so these cannot fall. Did you mean "
            f"{sorted(utilities)}?"
        )


def _check_size(scenario: "Scenario") -> None:
    if sum(group.share or 0 for group in scenario.agents) > 1 + 1e-5:
        raise InputError("agents: the shares add up to more than 1. Lower them.")
    if not isinstance(scenario.network, Spec):
        return
    topology, nodes = scenario.network.build(), nodes_to_generate(scenario, scenario.network)
    if not 2 <= nodes <= MAX_NODES:
        raise InputError(f"agents: there are {nodes:,}. Make it from 2 to {MAX_NODES:,}.")
    try:
        edges = topology.expected_edges(nodes)
    except InputError as error:
        raise InputError(f"network: {error}") from None
    if edges > MAX_EDGES:
        raise InputError(
            f"network: {scenario.network} on {nodes:,} nodes has about {edges:,.0f} edges, and the "
            f"limit is {MAX_EDGES:,}. Use fewer agents, or a sparse kind such as watts-strogatz."
        )
    for group in scenario.agents:
        if isinstance(topology, Market) and group.place in ("highest-degree", "lowest-degree"):
            raise InputError(
                f"agents.{group.name}.place: a market's edges are drawn after the groups are "
                "placed, so it has no degrees yet. Leave place out."
            )
