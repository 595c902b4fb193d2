"""Plots of an `Analysis`. Each draws on the given axes, or on new ones, and returns them."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from agents_sim.analysis import style
from agents_sim.analysis.formats import number
from agents_sim.analysis.results import Analysis
from agents_sim.analysis.traces import Trace
from agents_sim.storage.manifest import Outline

LABELS = {
    "success_rate": "Success rate",
    "mean_utility": "Mean utility",
    "regret": "Regret",
    "participation": "Participation",
    "estimation_error": "Error on chosen partners (nats)",
    "estimation_error_all": "Error on all neighbours (nats)",
    "floor": "Floor (nats)",
    "floor_all": "Floor on all neighbours (nats)",
    "excess": "Excess error (nats)",
    "log_loss": "Log loss (nats)",
    "brier": "Brier score",
    "rank_correlation": "Rank correlation",
    "time_to_notice": "Steps to notice a fall",
    "opinions": "Opinions heard at each step",
}


class Timeline(Protocol):
    """An `Analysis`, or the scores of a model that is still being played."""

    outline: Outline
    steps: int
    warmup: int

    @property
    def over_time(self) -> pd.DataFrame: ...


def group_order(analysis: Timeline) -> list[str]:
    """A group's place here picks its colour, the same in every plot."""
    return [g.name for g in sorted(analysis.outline.groups, key=lambda g: g.estimator is None)]


def by_group(analysis: Analysis, metric: str = "regret", axes: Axes | None = None) -> Axes:
    table, order = analysis.summary.sort_values(metric, kind="stable"), group_order(analysis)
    axes = axes or style.new_axes(height=max(3.5, 0.3 * len(table)))
    colours = [style.colour(order.index(name)) for name in table.group]
    labels = [number(value) for value in table[metric]]
    style.bars(axes, table.group, table[metric], table[f"{metric}_ci"], colours, labels)
    axes.set_xlabel(LABELS[metric])
    return axes


def over_time(analysis: Timeline, metric: str = "regret", axes: Axes | None = None) -> Axes:
    axes = axes or style.new_axes()
    table = analysis.over_time
    style.curves(axes, table, "step", metric, group_order(analysis))
    if analysis.warmup:
        axes.axvspan(0, analysis.warmup, color=style.FAINT, alpha=0.4, linewidth=0, zorder=0)
    if np.isinf(table[metric]).any():
        axes.text(0.99, 0.97, "infinite values are not drawn", transform=axes.transAxes, ha="right")
    axes.set(xlabel="Step", ylabel=LABELS[metric], xlim=(0, analysis.steps))
    return axes


def traffic(analysis: Analysis, providers: str, axes: Axes | None = None) -> Axes:
    """The share of each group's visits that went to one serving group."""
    axes = axes or style.new_axes()
    table = analysis.traffic[analysis.traffic.providers == providers]
    style.curves(axes, table, "step", "share", group_order(analysis))
    axes.set(
        xlabel="Step", ylabel=f"Visits to {style.literal(providers)}", xlim=(0, analysis.steps)
    )
    axes.set_ylim(0, min(axes.get_ylim()[1], 1))
    return axes


def calibration(analysis: Analysis, axes: Axes | None = None) -> Axes:
    """Leaves out the bins that hold under 0.5% of a group's interactions."""
    axes = axes or style.new_axes()
    axes.plot([0, 1], [0, 1], color=style.INK, linewidth=0.8, linestyle=":")
    table = analysis.calibration
    filled = table.interactions >= table.groupby("group").interactions.transform("sum") / 200
    style.curves(axes, table[filled], "predicted", "observed", group_order(analysis), marker="o")
    axes.set(xlabel="Predicted chance of success", ylabel="Observed", xlim=(0, 1), ylim=(0, 1))
    return axes


def load(analysis: Analysis, axes: Axes | None = None) -> Axes:
    """Each serving group's providers, from the busiest to the least used."""
    axes = axes or style.new_axes()
    order, shares = group_order(analysis), np.linspace(0, 1, 201)
    lines, names = [], []
    for name, table in analysis.load.groupby("group", observed=True):
        visits = np.quantile(table.visits, 1 - shares, method="inverted_cdf")
        rates = visits / (analysis.steps - analysis.warmup)
        lines += axes.plot(100 * shares, rates, **style.line(order.index(str(name))))
        names.append(name)
    style.legend(axes, lines, names)
    axes.set(xlabel="Providers, busiest first (%)", ylabel="Visits per step", xlim=(0, 100))
    axes.set_ylim(bottom=0)
    return axes


def trust_and_truth(trace: Trace, axes: Axes | None = None) -> Axes:
    """Any further columns of `trace.steps` are other predictions. `truth` may be left out."""
    axes = axes or style.new_axes(11, 3.2)
    columns = {str(name): column.dropna() for name, column in trace.steps.items()}
    outcomes, drawn = columns.pop("outcome"), dict[str, Artist]()
    if (truth := columns.pop("truth", None)) is not None:
        axes.fill_between(truth.index, truth, step="mid", color=style.INK, alpha=0.07, linewidth=0)
        [drawn["Hidden truth"]] = axes.step(
            truth.index, truth, where="mid", color=style.INK, linewidth=1
        )
    for index, (name, trust) in enumerate(columns.items()):
        has_gaps = len(trust) < 2 or np.ptp(trust.index) >= len(trust)
        [drawn["Trust" if name == "trust" else name]] = axes.plot(
            trust.index, trust, marker="." * int(has_gaps), markersize=3, **style.line(index)
        )
    heights = outcomes / max(outcomes.max(), 1) * 1.12 - 0.06
    drawn["Outcomes"] = axes.scatter(
        outcomes.index, heights, marker="|", s=25, color=style.INK, linewidth=1
    )
    style.legend(axes, list(drawn.values()), list(drawn))
    axes.set(xlabel="Step", ylabel="Chance of success", ylim=(-0.12, 1.12))
    axes.margins(x=0.005)
    return axes
