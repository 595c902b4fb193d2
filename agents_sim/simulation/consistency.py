"""Checks that the parts of a scenario, each valid alone, make sense together."""

from collections import Counter
from itertools import compress
from typing import TYPE_CHECKING

from agents_sim.errors import InputError, within
from agents_sim.estimators import estimator
from agents_sim.estimators.counting import Bayesian
from agents_sim.estimators.oracle import Oracle
from agents_sim.simulation.behaviours import is_scripted, outcomes_of
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.policies import as_policy
from agents_sim.simulation.reputation import as_scheme
from agents_sim.simulation.topologies import Market
from agents_sim.specs import Spec

if TYPE_CHECKING:
    from agents_sim.simulation.groups import Group
    from agents_sim.simulation.scenario import Scenario

MAX_NODES = 10_000_000
MAX_EDGES = 100_000_000
_NEEDED_BY = {
    "estimator": (("policy", "reputation", "reporting", "switch_below"), '"adaptive"'),
    "behaviour": (("victims", "capacity"), '"paper"'),
}


def check_group(group: "Group") -> None:
    if group.count is not None and group.share is not None:
        raise InputError("has both a count and a share. Keep one.")
    if group.count is None and group.share is None and not group.names_nodes:
        raise InputError("needs a size. Add count = 100, or share = 0.5.")
    if group.arrives > 1 and (group.count is None or group.place != "random"):
        raise InputError("arrives late, so it takes no nodes. Give a count, and no share or place.")
    for part, (keys, example) in _NEEDED_BY.items():
        for key in keys:
            if getattr(group, key) is not None and not getattr(group, part):
                raise InputError(
                    f"has {key}, which needs a group's {part}. Add {part} = {example}."
                )
    if group.estimator:
        _check_pairing(group)


def _check_pairing(group: "Group") -> None:
    policy, built = as_policy(group.policy_in_use.build()), estimator(group.estimator)
    if policy.needs_evidence and not built.has_evidence:
        raise InputError(
            f"the policy {group.policy} needs to know how sure each prediction is, which "
            f"{group.estimator} cannot say. Use epsilon-greedy, softmax or another estimator."
        )
    if not group.reputation:
        return
    scheme = as_scheme(group.reputation.build())
    if scheme.needs_counts and not isinstance(built, Bayesian):
        raise InputError(
            f"the reputation {group.reputation} adds up Beta counts, which {group.estimator} does "
            'not keep. Use beta, beta-decay or beta-window, or reputation = "adaptive".'
        )
    if scheme.only_ranks and (policy.needs_probabilities or group.switch_below is not None):
        what = f"the policy {group.policy}" if policy.needs_probabilities else "switch_below"
        raise InputError(
            f"{group.reputation} only ranks providers, and {what} needs probabilities. Use "
            "another scheme, or greedy or epsilon-greedy with no switch_below."
        )
    if scheme.only_ranks and group.witnesses.reach:
        raise InputError(f"{group.reputation} hears everybody. Leave witnesses.reach out.")


def check_scenario(scenario: "Scenario") -> None:
    _check_roles(scenario)
    _check_names(scenario)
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
        len(group.place) if group.count is None else group.count_at_start or 0
        for group in scenario.agents
    )


def expected_size(scenario: "Scenario") -> tuple[int, float]:
    """The nodes and the edges, without generating any."""
    source = scenario.network
    if isinstance(source, Spec):
        nodes = nodes_to_generate(scenario, source)
        return nodes, source.build().expected_edges(nodes)
    network = source.network if isinstance(source, NetworkFile) else source
    return len(network), len(network.edges)


def _check_roles(scenario: "Scenario") -> None:
    groups = scenario.agents
    name, uses = Counter(group.name for group in groups).most_common(1)[0]
    if uses > 1:
        raise InputError(f"agents: {uses} groups are called {name!r}. Give each its own name.")
    if not any(group.behaviour for group in groups):
        raise InputError('agents: nobody serves. Give a group behaviour = "paper".')
    if not any(group.estimator for group in groups):
        raise InputError('agents: nobody observes. Give a group estimator = "beta".')
    scripted = [g for g in groups if any(is_scripted(spec.source) for spec in g.behaviours)]
    for group in groups:
        if scripted and group.estimator and isinstance(group.estimator.build(), Oracle):
            raise InputError(
                f"agents.{group.name}.estimator: the oracle needs every provider's HMM, and "
                f"{scripted[0].name} follow none. Use another estimator."
            )


def _check_names(scenario: "Scenario") -> None:
    for group in scenario.agents:
        reporting = group.reporting_in_use
        with within(f"agents.{group.name}.victims.groups"):
            scenario.named(group.victims.groups if group.victims else None)
        with within(f"agents.{group.name}.reputation.pretrusted"):
            scenario.named(group.reputation.options.get("pretrusted") if group.reputation else None)
        with within(f"agents.{group.name}.reporting.allies"):
            allies = scenario.named(reporting.options.get("allies") or group.name)
            if reporting.kind == "ballot-stuff" and not any(
                other.behaviour for other in compress(scenario.agents, allies)
            ):
                raise InputError("names no providers to praise. Give allies a group that serves.")


def _check_outcomes(scenario: "Scenario") -> None:
    events = scenario.structure
    first, outcomes = "[events]", len(events.runs) if events else 0
    for group in scenario.agents:
        for key, spec in zip(("behaviour", "victims.behaviour"), group.behaviours, strict=False):
            with within(f"agents.{group.name}.{key}"):
                count = outcomes_of(spec.build())
                if count < 2:
                    raise InputError("has one outcome. Give it at least two.")
                if not outcomes:
                    first, outcomes = f"that of {group.name}", count
                if count != outcomes:
                    raise InputError(
                        f"has {count} outcomes, but {first} has {outcomes}. Give all behaviours "
                        "the same outcomes."
                    )
    for group in scenario.agents:
        with within(f"agents.{group.name}"):
            _check_fit_to_outcomes(group, outcomes)
    if events and scenario.utilities:
        raise InputError("utilities: with events, give them under [events], for each event.")
    utilities = scenario.utilities
    if utilities is not None and len(utilities) != outcomes:
        raise InputError(f"utilities: give one for each of the {outcomes} outcomes.")
    if utilities and list(utilities) != sorted(utilities):
        raise InputError(
            "utilities: outcomes run from worst to best, so these cannot fall. Did you mean "
            f"{sorted(utilities)}?"
        )


def _check_fit_to_outcomes(group: "Group", outcomes: int) -> None:
    if group.estimator and getattr(group.estimator.build(), "events", True) is None:
        raise InputError(f"{group.estimator} needs events. Give the scenario an [events] table.")
    if group.reputation and as_scheme(group.reputation.build()).needs_two_outcomes and outcomes > 2:
        raise InputError(
            f"{group.reputation} knows only success and failure, and there are {outcomes} "
            "outcomes. Use pooled or adaptive."
        )


def _check_size(scenario: "Scenario") -> None:
    if sum(group.share or 0 for group in scenario.agents) > 1 + 1e-5:
        raise InputError("agents: the shares add up to more than 1. Lower them.")
    if not isinstance(scenario.network, Spec):
        return
    topology, nodes = scenario.network.build(), nodes_to_generate(scenario, scenario.network)
    if not 2 <= nodes <= MAX_NODES:
        raise InputError(f"agents: there are {nodes:,}. Make it from 2 to {MAX_NODES:,}.")
    with within("network"):
        edges = topology.expected_edges(nodes)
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
