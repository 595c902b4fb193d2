"""Means, paired differences and winners. The unit is the replicate, never the interaction.

Each function takes a block of results with all the replicates of the cells that it compares.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from agents_sim.analysis.intervals import half_width, tail_for_pairs
from agents_sim.sweeps.labels import shown
from agents_sim.values import normal_key

CONTESTS = ("regret", "estimation_error")
"""The metrics by which winners are named. Lower is better."""

_TRUST_PARTS = ("estimator", "policy", "reputation")


def means(block: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each cell and group. `x_ci` is the half-width of the 95% interval of `x`."""
    by = ["cell", "group"]
    groups = block.groupby(by, sort=False)
    values = block[list(metrics)].astype(float).groupby([block[name] for name in by], sort=False)
    mean = values.mean().to_numpy()
    spread = half_width(values.std().to_numpy(), values.count().to_numpy(np.float64))
    columns: dict[str, Any] = {"replicates": groups.size().to_numpy()}
    for index, metric in enumerate(metrics):
        columns[metric], columns[f"{metric}_ci"] = mean[:, index], spread[:, index]
    names = groups.head(1)[["cell", *keys, "group"]].reset_index(drop=True)
    return pd.concat([names, pd.DataFrame(columns)], axis=1)


def less(block: pd.DataFrame, baseline: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Each run's metrics less those of the same group in the same replicate of another cell."""
    pair = ["replicate", "group"]
    both = block.merge(baseline[[*pair, *metrics]], on=pair, suffixes=("", " before"))
    before = both[[f"{metric} before" for metric in metrics]].to_numpy(np.float64)
    with np.errstate(invalid="ignore"):
        both[list(metrics)] = both[list(metrics)].to_numpy(np.float64) - before
    return both


def contested_keys(keys: Sequence[str], *, one_group: bool, sampled: Sequence[str]) -> list[str]:
    """The keys whose values compete, as the groups do. The other keys make the setting.

    They name a kind of trust model, or are its parameters. With no kind varied, parameters
    compete only if there is a single group, and so nothing else to compare.
    """
    paths = {key: normal_key(key).removesuffix(".kind").split(".") for key in keys}
    kinds = [paths[key] for key in keys if _names_a_kind(key)]

    def competes(path: list[str]) -> bool:
        if kinds:
            return any(path[: len(kind)] == kind for kind in kinds)
        return one_group and any(part in _TRUST_PARTS for part in path[2:])

    return [key for key in keys if key not in sampled and competes(paths[key])]


def _names_a_kind(key: str) -> bool:
    return normal_key(key).removesuffix(".kind").rpartition(".")[2] in _TRUST_PARTS


def contenders(
    table: pd.DataFrame, contested: Sequence[str], *, one_group: bool
) -> "pd.Series[str]":
    """Each row's group, with the values of the contested keys that belong to that group."""

    def name(group: str, *values: Any) -> str:
        own = [
            shown(value) if _names_a_kind(key) else f"{key.rpartition('.')[2]}={shown(value)}"
            for key, value in zip(contested, values, strict=True)
            if f".{group}." in key and not pd.isna(value)
        ]
        if not own:
            return group
        return ", ".join(own) if one_group else f"{group}: {', '.join(own)}"

    rows = table[["group", *contested]].itertuples(index=False, name=None)
    return pd.Series([name(*row) for row in rows], table.index, dtype=object)


def winners(block: pd.DataFrame, setting: Sequence[str], metric: str) -> pd.DataFrame:
    """The best contender in each setting, and its lead over the next."""
    index = ["setting", "contender"]
    runs = block.groupby([*index, "replicate"], sort=False)[metric].mean().dropna().reset_index()
    ranked = runs.groupby(index, sort=False)[metric].mean().sort_values(kind="stable").reset_index()
    best = ranked.drop_duplicates("setting")
    pairs = runs.merge(
        runs.merge(best[index]), on=["setting", "replicate"], suffixes=("", "_best")
    ).query("contender != contender_best")
    gaps = (pairs[metric] - pairs[f"{metric}_best"]).groupby([pairs[name] for name in index])
    leads = gaps.agg(["mean", "std", "count"]).reset_index()
    rivals = leads.groupby("setting").contender.transform("size").to_numpy()
    deviations, units = (leads[name].to_numpy(np.float64) for name in ("std", "count"))
    leads["lead_ci"] = half_width(deviations, units, tail_for_pairs(rivals + 1))
    is_beaten = (leads["mean"] > leads.lead_ci) | (np.isposinf(leads["mean"]) & (units > 1))
    leads["clear"] = is_beaten.groupby(leads.setting).transform("all")
    closest = leads.sort_values("mean", kind="stable").drop_duplicates("setting")
    table = (
        block.drop_duplicates("setting")[["setting", *setting]]
        .merge(best.rename(columns={"contender": "winner", metric: "value"}), on="setting")
        .merge(closest.rename(columns={"contender": "runner_up", "mean": "lead"}), on="setting")
        .assign(metric=metric)
    )
    return table[[*setting, "metric", "winner", "value", "runner_up", "lead", "lead_ci", "clear"]]
