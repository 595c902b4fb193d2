"""The answer in words: which group did best, by how much and how surely."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from agents_sim.analysis.intervals import ratio_with_interval, tail_for_pairs
from agents_sim.simulation.placement import NOBODY
from agents_sim.tabular.columns import differing_in_case

if TYPE_CHECKING:
    from agents_sim.analysis.results import Analysis


def differences(replicates: pd.DataFrame) -> pd.DataFrame:
    regret = replicates.pivot_table("regret", index="replicate", columns="group", sort=False)
    best, *others = list(regret.mean().sort_values(kind="stable").index) or [None]
    gaps = regret[others].sub(regret.get(best, 0), axis=0).to_numpy(np.float64)
    tail = tail_for_pairs(1 + len(others))
    mean, spread = ratio_with_interval(np.nan_to_num(gaps), 1.0 - np.isnan(gaps), tail)
    columns = {"extra_regret": mean, "extra_regret_ci": spread, "lost": (gaps > 0).sum(axis=0)}
    return pd.DataFrame({"group": others, "best": best, **columns})


def verdict(analysis: "Analysis") -> str:
    if not analysis.contenders:
        return "No observer made a choice after the warm-up, so there is nothing to compare."
    regret = analysis.summary.set_index("group").regret[analysis.contenders]
    gaps, replicates = analysis.differences, len(analysis.replicate_numbers)
    if gaps.empty:
        return (
            f"{regret.index[0]} lost {regret.iloc[0]:.3f} of utility at each step to the best "
            "choice. Add a second observing group to compare estimators."
        )
    best, second, gap, spread = gaps[["best", "group", "extra_regret", "extra_regret_ci"]].iloc[0]
    if gap < 1e-12:
        return f"{best} and {second} tied, with a regret of {regret[best]:.3f}."
    lead = (
        f"{best} did best, with a regret of {regret[best]:.3f}: {gap:.2g} "
        f"({gap / regret[second]:.0%}) less than {second}."
    )
    if replicates == 1:
        return f"{lead} That is one world; a verdict needs replicates (--replicates 10)."
    interval = f"(95% interval {gap - spread:.2g} to {gap + spread:.2g})"
    unclear = gaps.group[~(gaps.extra_regret > gaps.extra_regret_ci)].tolist()
    if second in unclear:
        return (
            f"{lead} Over {replicates} replicates that could be luck {interval}. Add more to tell."
        )
    if unclear:
        return (
            f"{lead} Over {replicates} replicates that lead is clear {interval}, but the lead over "
            f"{' and '.join(unclear)} could be luck. Add more to tell."
        )
    return f"{lead} Over {replicates} replicates the lead is clear {interval}."


def notes(analysis: "Analysis") -> list[str]:
    outline, found = analysis.outline, []
    if not analysis.run.finished:
        found.append(
            f"This run is partial: it covers {analysis.steps:,} of {outline.steps:,} steps, in "
            f"{len(analysis.replicate_numbers)} of {outline.replicates} replicates."
        )
    if analysis.warmup < outline.warmup:
        found.append("The warm-up was not over, so the summary includes it.")
    if empty := np.count_nonzero(analysis.world.group_of_node == NOBODY):
        found.append(f"{empty:,} of the {len(analysis.world.network):,} nodes have no agent.")
    network = analysis.world.network
    ids = pa.array([] if network.integer_ids else map(str, network.ids), pa.string())
    if twins := ", ".join(map(repr, differing_in_case(ids)[:4].to_pylist())):
        found.append(f"Ids that differ only in letter case are separate nodes: {twins}.")
    if idle := analysis.summary.idle.sum():
        observers = analysis.summary.observers.sum()
        found.append(
            f"{round(idle, 1):,g} of {observers:,} observers start with no provider, and are idle."
        )
    return found
