"""Plots of tables of estimation errors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agents_sim.analysis import style
from agents_sim.analysis.estimation.paper import DECAYS, FIGURES, FLOOR
from agents_sim.analysis.formats import number

_ERROR = "Estimation error (nats)"
_FLOOR_LOOK: dict[str, Any] = {"color": style.INK, "linestyle": ":", "linewidth": 1.2}


def paper_figures(errors: pd.DataFrame) -> dict[str, Figure]:
    """The paper's two figures, by the names of their files."""
    return {
        name: _panels(
            errors[errors.stability.isin(shown)], "stability", against_decay, "Stability {:g}"
        )
        for name, shown in FIGURES.items()
    }


def by_group(errors: pd.DataFrame) -> Figure:
    """A panel for each group's behaviour, with learning curves or, at a single length, bars."""
    draw = learning_curves if errors.length.nunique() > 1 else bars
    return _panels(errors, "group", draw, "{}")


def against_decay(errors: pd.DataFrame, axes: Axes) -> None:
    decays = errors[errors.estimator.isin(DECAYS)]
    axes.set(xlabel="Decay", ylabel=_ERROR, xlim=(0, 1))
    _curve(axes, decays.estimator.map(DECAYS), decays, "Beta with decay", style.line(0))
    others = errors[~errors.estimator.isin([*DECAYS, FLOOR])]
    for index, (name, row) in enumerate(others.groupby("estimator", sort=False), 1):
        _curve(axes, [0, 1], pd.concat([row, row]), name, style.line(index))
    axes.axhline(errors.floor.iloc[0], label=FLOOR, **_FLOOR_LOOK)


def learning_curves(errors: pd.DataFrame, axes: Axes) -> None:
    errors = errors.sort_values("length", kind="stable")
    for index, (name, rows) in enumerate(errors.groupby("estimator", sort=False)):
        _curve(
            axes, rows.length, rows, name, style.line(index) | {"marker": "." * (len(rows) < 30)}
        )
    axes.plot(rows.length, rows.floor, label=FLOOR, **_FLOOR_LOOK)
    axes.set(xlabel="Outcomes seen", ylabel=_ERROR)
    if rows.length.max() > 4 * rows.length.median():
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter("{x:,.0f}")


def bars(errors: pd.DataFrame, axes: Axes) -> None:
    labels = [number(error, 4) for error in errors.error]
    style.bars(axes, errors.estimator, errors.error, _spread(errors), style.colour(0), labels)
    axes.axvline(errors.floor.iloc[0], label=FLOOR, **_FLOOR_LOOK)
    axes.set_xlabel(_ERROR)


def _curve(axes: Axes, x: Any, rows: pd.DataFrame, name: object, look: dict[str, Any]) -> None:
    """A line in the band of its 95% interval."""
    error, spread = style.finite(rows.error), _spread(rows)
    label = f"{name} (∞ not drawn)" if np.isinf(rows.error).any() else name
    axes.plot(x, error, label=style.literal(label), **look)
    axes.fill_between(x, error - spread, error + spread, color=look["color"], alpha=0.2, lw=0)


def _spread(errors: pd.DataFrame) -> "pd.Series[float] | float":
    """Half the width of a 95% interval. An exact table has none."""
    return 1.96 * errors.stderr.fillna(0) if "stderr" in errors else 0.0


def _panels(
    errors: pd.DataFrame,
    by: str,
    draw: Callable[[pd.DataFrame, Axes], None],
    title: str,
) -> Figure:
    groups = errors.groupby(by, sort=False)
    columns = math.ceil(math.sqrt(len(groups)))
    rows = math.ceil(len(groups) / columns)
    figure = Figure(figsize=(2.5 + 3.5 * columns, 0.6 + 3.2 * rows), dpi=120, layout="constrained")
    for place, (value, table) in enumerate(groups, 1):
        axes = style.styled(figure.add_subplot(rows, columns, place))
        draw(table, axes)
        axes.set_title(style.literal(title.format(value)), fontsize=11)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    names = [str(name) for name in lines if not str(name).startswith("_")]
    figure.legend(
        [lines[name] for name in names],
        names,
        loc="outside upper center",
        ncols=columns + 1,
        frameon=False,
        fontsize=9,
    )
    return figure
