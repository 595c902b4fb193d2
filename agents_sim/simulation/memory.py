"""Refuses a world that cannot fit in memory, before any of it is built."""

import contextlib
from pathlib import Path

import psutil

from agents_sim.errors import InputError
from agents_sim.simulation.scenario import Scenario

# Peak bytes, measured on whole runs and rounded down, so that no job that fits is refused.
_LIBRARIES = 300e6
_FOR_A_NODE, _FOR_AN_EDGE, _FOR_A_PAIR_AND_OUTCOME, _FOR_AN_OPINION = 400, 60, 16, 40


def require_memory(scenario: Scenario, nodes: int, edges: float) -> None:
    groups = scenario.agents
    sizes = [group.count_at_start or (group.share or 0) * nodes for group in groups]
    edges_each = edges / max(nodes, 1)
    needed = _LIBRARIES + nodes * _FOR_A_NODE + edges * _FOR_AN_EDGE
    for group, size in zip(groups, sizes, strict=True):
        if group.estimator:
            witnesses = min(group.witnesses.most, edges_each) if group.reputation else 0
            each = scenario.outcomes * _FOR_A_PAIR_AND_OUTCOME + witnesses * _FOR_AN_OPINION
            needed += size * edges_each * each
    if needed > (allowed := _allowed()):
        raise InputError(
            f"network: {nodes:,} nodes and about {edges:,.0f} edges need at least "
            f"{needed / 2**30:,.1f} GiB of memory, and there are {allowed / 2**30:,.1f}. Use fewer "
            "agents, edges or witnesses."
        )


def _allowed() -> float:
    """The machine's memory, or less under a container's limit or `ulimit -v`."""
    limits: list[float] = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with contextlib.suppress(AttributeError):  # Only some systems have it.
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
