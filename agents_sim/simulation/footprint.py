"""Refuses a world that cannot fit in memory, before any of it is built."""

import contextlib
import math
from pathlib import Path

import numpy as np
import psutil

from agents_sim.errors import InputError
from agents_sim.estimators import estimator
from agents_sim.simulation import policies
from agents_sim.simulation.behaviours import Random
from agents_sim.simulation.consistency import expected_size
from agents_sim.simulation.groups import Group
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.topologies import Market
from agents_sim.specs import Spec

# Peak bytes, measured on whole runs and rounded down, so as not to refuse a job that fits.
_LIBRARIES = 300e6
_FOR_A_NODE, _FOR_AN_EDGE, _FOR_AN_OPINION, _FOR_A_PARAMETER = 400, 60, 40, 32
_FOR_A_VISIT_AND_OUTCOME = 16


def require_memory(scenario: Scenario, steps: int) -> None:
    """Refuse a scenario whose first `steps` cannot be played."""
    nodes, edges = expected_size(scenario)
    sizes = [group.count_at_start or (group.share or 0) * nodes for group in scenario.agents]
    roles = [(bool(group.behaviour), bool(group.estimator)) for group in scenario.agents]
    serving, observing = np.dot(sizes, roles)
    if isinstance(scenario.network, Spec) and isinstance(built := scenario.network.build(), Market):
        options = min(built.k, serving)
        edges = observing * options
    else:
        options = edges * serving / max(nodes, 1) ** 2
    needs = {"network": nodes * _FOR_A_NODE + edges * _FOR_AN_EDGE}
    for group, size in zip(scenario.agents, sizes, strict=True):
        each = _to_serve(group) + _to_observe(group, scenario, options, steps)
        needs[f"agents.{group.name}"] = size * each
    if (needed := _LIBRARIES + sum(needs.values())) > (allowed := _allowed()):
        raise InputError(
            f"{max(needs, key=needs.__getitem__)}: {nodes:,} nodes and about {edges:,.0f} edges "
            f"need at least {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{allowed / 2**30:,.1f}. Use fewer agents, edges or witnesses, or an estimator that "
            "keeps less, such as beta-decay."
        )


def _to_serve(group: Group) -> float:
    drawn = [built for spec in group.behaviours if isinstance(built := spec.build(), Random)]
    return sum(each.states * (each.states + each.outcomes) for each in drawn) * _FOR_A_PARAMETER


def _to_observe(group: Group, scenario: Scenario, options: float, steps: int) -> float:
    if not group.estimator or not options:
        return 0
    outcomes, policy = scenario.outcomes, group.policy_in_use.build()
    explores = isinstance(policy, policies.EpsilonGreedy | policies.Threshold | policies.Random)
    tries = 1 + steps * (policy.epsilon if explores else 0)
    met = options * -math.expm1(-tries / options)
    own = estimator(group.estimator, outcomes).footprint(options, met, steps * min(options, 1))
    witnesses = min(group.witnesses.most, options / 2) if group.reputation else 0
    return own + options * witnesses * _FOR_AN_OPINION + outcomes * _FOR_A_VISIT_AND_OUTCOME


def _allowed() -> float:
    """The machine's memory, or less under a container's limit or `ulimit -v`."""
    limits: list[float] = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with contextlib.suppress(AttributeError):  # Only some systems have it.
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
