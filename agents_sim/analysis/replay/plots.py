"""Plots of a `Replay` and of a `FittedScenario`. Each draws on the given axes, or on new ones."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from agents_sim.analysis import style
from agents_sim.analysis.formats import number
from agents_sim.storage.logs import OutcomeLog

if TYPE_CHECKING:
    from agents_sim.analysis.replay.fitting import FittedScenario
    from agents_sim.analysis.replay.league import Replay

_MOST_CURVES, _FEWEST_IN_A_BIN = 3, 10


def league(replay: "Replay", axes: Axes | None = None) -> Axes:
    table = replay.league.sort_values("rank", kind="stable")
    axes = axes or style.new_axes(height=max(3.5, 0.3 * len(table)))
    colours = [style.colour(index) for index in table.index]
    labels = [number(gap, 4) if gap else "best" for gap in table.behind]
    style.bars(axes, table.estimator, table.behind, table.behind_ci, colours, labels)
    axes.set_xlabel("Log loss above the best (nats)")
    return axes


def calibration(replay: "Replay", axes: Axes | None = None) -> Axes:
    axes = axes or style.new_axes()
    table, order = replay.calibration, list(replay.league.estimator)
    table = table[table.outcomes >= min(_FEWEST_IN_A_BIN, table.outcomes.max())]
    axes.plot([0, 1], [0, 1], color=style.INK, linewidth=0.8, linestyle=":")
    shown = table[table.estimator.isin(_shown(replay))]
    style.curves(axes, shown, "predicted", "observed", order, marker="o", by="estimator")
    axes.set(
        xlabel=_trust_label(replay.log) + ", as predicted",
        ylabel="Observed",
        xlim=(0, 1),
        ylim=(0, 1),
    )
    return axes


def trust_over_time(replay: "Replay", principal: str, axes: Axes | None = None) -> Axes:
    """One of the principals in `replay.over_time`."""
    axes = axes or style.new_axes(11, 2.8)
    rows = replay.over_time[replay.over_time.principal == principal]
    order, names = list(replay.league.estimator), _shown(replay)
    lines = [
        axes.plot(rows.time, rows[name], lw=1.2, zorder=9 - rank, **style.line(order.index(name)))[
            0
        ]
        for rank, name in enumerate(names)
    ]
    marks = axes.scatter(rows.time, rows.observed, s=5, color=style.INK, linewidth=0, zorder=10)
    style.legend(axes, [*lines, marks], [*names, "Observed"])
    if rows.time.dtype.kind == "M":
        locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axes.set_xlabel("Row" if replay.log.times is None else "Time")
    axes.set(ylabel=_trust_label(replay.log), ylim=(-0.04, 1.04))
    axes.margins(x=0.005)
    return axes


def run_lengths(fitted: "FittedScenario", axes: Axes | None = None) -> Axes:
    axes = axes or style.new_axes()
    table, marks, names = fitted.goodness.runs, [], []
    for index, (side, rows) in enumerate(table.groupby("of", sort=False)):
        colour, rows = style.colour(index), rows[rows.high + rows.real > 0]
        real = rows.real.where(rows.real > 0)
        marks += axes.plot(rows.length, real, "o", color=colour, markersize=4)
        axes.plot(rows.length, rows.simulated, color=colour)
        axes.fill_between(rows.length, rows.low, rows.high, color=colour, alpha=0.15, linewidth=0)
        names.append(f"Runs of {side}")
    style.legend(axes, marks, names)
    axes.set(xlabel="Length of the run", ylabel="Share of runs at least this long")
    axes.set(xscale="log", yscale="log", ylim=(table.real[table.real > 0].min() / 3, 1.3))
    return axes


def success_rates(fitted: "FittedScenario", axes: Axes | None = None) -> Axes:
    """The rate of each principal if each has its own behaviour, and else their histogram."""
    axes, goodness = axes or style.new_axes(), fitted.goodness
    rate = goodness.measures.measure[0]
    if (fitted.kinds.principals == 1).all():
        table = goodness.by_kind[goodness.by_kind.measure == rate]
        places, width = np.arange(len(table)), 0.4
        labels = [style.literal(kind[:20]) for kind in table.kind]
        axes.set_xticks(places, labels, rotation=90 * (len(labels) * max(map(len, labels)) > 60))
        axes.set_ylabel(rate.capitalize())
    else:
        table, places, width = goodness.rates, goodness.rates.rate.to_numpy(), 0.04
        axes.set(xlabel=rate.capitalize(), ylabel="Share of principals", xlim=(0, 1))
    spread = np.abs([table.simulated - table.low, table.high - table.simulated])
    real = axes.bar(places - width / 2, table.real, width, color=style.colour(0))
    drawn = axes.bar(places + width / 2, table.simulated, width, yerr=spread, color=style.colour(4))
    style.legend(axes, [real[0], drawn[0]], ["Real", "Simulated"])
    return axes


def _shown(replay: "Replay") -> list[str]:
    """The best estimators and the worst, since more curves would hide each other."""
    names = list(replay.league.sort_values("rank", kind="stable").estimator)
    return names if len(names) <= _MOST_CURVES else [*names[: _MOST_CURVES - 1], names[-1]]


def _trust_label(log: OutcomeLog) -> str:
    return "Chance of success" if log.grades == 2 else "Expected grade, 0 to 1"
