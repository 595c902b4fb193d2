"""Figures of a sweep. Each takes rows of its summary, or of its winners."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from agents_sim.analysis import style
from agents_sim.analysis.formats import number
from agents_sim.arrays import Floats
from agents_sim.sweeps.labels import short, shown

_MOST_TICKS = 10
_MOST_NUMBERS_IN_A_MAP = 64
_UNSURE = 0.3


def ranking(table: pd.DataFrame, metric: str, order: list[str]) -> Axes:
    """Each contender's mean and interval, the best at the top."""
    rows = table.sort_values(metric, kind="stable")
    axes = style.new_axes(height=1.2 + 0.3 * len(rows))
    colours = [style.colour(order.index(name)) for name in rows.contender]
    labels = [number(value) for value in rows[metric]]
    style.bars(axes, rows.contender, rows[metric], rows[f"{metric}_ci"], colours, labels)
    axes.set_xlabel(_words(metric))
    return axes


def lines(table: pd.DataFrame, key: str, metric: str, order: list[str], *, joined: bool) -> Axes:
    """A metric against one key, for each contender. Only like points are `joined`."""
    axes = style.new_axes()
    rows = table.assign(x=_positions(axes, "x", table[key])).sort_values("x", kind="stable")
    rows = rows.sort_values("contender", key=lambda names: names.map(order.index), kind="stable")
    if joined and _is_numeric(table[key]):
        style.curves(axes, rows, "x", metric, order, by="contender")
    else:
        groups = rows.groupby("contender", sort=False)
        gap = 0 if _is_numeric(table[key]) else 0.5 / len(groups)
        marks = [
            axes.errorbar(
                own.x + gap * (index - (len(groups) - 1) / 2),
                style.finite(own[metric]),
                own[f"{metric}_ci"].fillna(0),
                fmt="o",
                markersize=4 if len(own) < 200 else 1.5,
                elinewidth=0.8 if len(own) < 200 else 0,
                color=style.colour(order.index(str(name))),
                rasterized=len(own) >= 200,
            )[0]
            for index, (name, own) in enumerate(groups)
        ]
        style.legend(axes, marks, list(rows.contender.unique()))
    axes.set_ylabel(_words(metric))
    return axes


def heat_map(
    table: pd.DataFrame,
    keys: Sequence[str],
    metric: str,
    limits: tuple[float, float],
    *,
    grid: bool,
) -> Axes:
    """One contender's metric over two keys. Maps with the same `limits` can be compared."""
    axes, values = style.new_axes(), style.finite(table[metric]).to_numpy()
    x, y = keys
    look: dict[str, Any] = {"cmap": "viridis", "vmin": limits[0], "vmax": limits[1]}
    if grid:
        columns, rows = _slots(axes, "x", table[x]), _slots(axes, "y", table[y])
        image = np.full((rows.max() + 1, columns.max() + 1), np.nan)
        image[rows, columns] = values
        drawn: Any = _show(axes, image, **look)
        if image.size <= _MOST_NUMBERS_IN_A_MAP and image.shape[1] <= 8:
            for column, row, value in zip(columns, rows, values, strict=True):
                ink = "white" if value < sum(limits) / 2 else style.INK
                axes.text(column, row, f"{value:.3f}", color=ink, size=8, ha="center", va="center")
    else:
        columns, rows = _positions(axes, "x", table[x]), _positions(axes, "y", table[y])
        drawn = axes.scatter(columns, rows, c=values, **_dots(len(table)), **look)
    bar = axes.figure.colorbar(drawn, ax=axes, label=_words(metric))
    bar.ax.tick_params(labelsize=9, length=0)
    return axes


def winner_map(table: pd.DataFrame, keys: Sequence[str], order: list[str], *, grid: bool) -> Axes:
    """The winner's colour over one or two keys, pale where its lead could be luck."""
    axes = style.new_axes(height=3.5 if keys[1:] else 1.7)
    colours = np.array(
        [
            to_rgba(style.colour(order.index(name)), 1 if is_clear else _UNSURE)
            for name, is_clear in zip(table.winner, table.clear, strict=True)
        ]
    )
    locate = _slots if grid else _positions
    columns = locate(axes, "x", table[keys[0]])
    rows = locate(axes, "y", table[keys[1]]) if keys[1:] else np.zeros(len(table), int)
    if grid:
        image = np.zeros((rows.max() + 1, columns.max() + 1, 4))
        image[rows, columns] = colours
        _show(axes, image)
    else:
        axes.scatter(columns, rows, c=colours, **_dots(len(table)))
    if not keys[1:]:
        axes.set_yticks([])
    names = [name for name in order if name in set(table.winner)]
    style.legend(axes, [Patch(color=style.colour(order.index(name))) for name in names], names)
    return axes


def _words(metric: str) -> str:
    return metric.replace("_", " ")


def _is_numeric(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iuf" and not values.isna().any()


def _positions(axes: Axes, which: str, values: "pd.Series[Any]") -> Any:
    """Numbers stand at their own places, on a log scale if that spreads them more evenly."""
    if not _is_numeric(values):
        return _slots(axes, which, values)
    numbers: Floats = values.to_numpy(np.float64)
    low, middle, high = np.quantile(np.unique(numbers), [0, 0.5, 1])
    is_log = low > 0 and high >= 20 * low and middle - low < (high - low) / 4
    scale = "log" if is_log else "linear"
    axes.set(**{f"{which}scale": scale, f"{which}label": style.literal(short(str(values.name)))})
    return numbers


def _slots(axes: Axes, which: str, values: "pd.Series[Any]") -> Any:
    """One place for each distinct value."""
    codes, distinct = pd.factorize(values, sort=_is_numeric(values), use_na_sentinel=False)
    axis = axes.xaxis if which == "x" else axes.yaxis
    ticks = range(0, len(distinct), -(-len(distinct) // _MOST_TICKS))
    labels = [style.literal(shown(distinct[tick])) for tick in ticks]
    is_crowded = which == "x" and len(labels) * max(map(len, labels)) > 48
    slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if is_crowded else {}
    axis.set_ticks(ticks, labels, **slant)
    axis.set_minor_locator(NullLocator())
    axis.set_label_text(style.literal(short(str(values.name))))
    return codes


def _show(axes: Axes, image: Floats, **look: Any) -> Any:
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    is_coarse = max(image.shape[:2]) <= 30
    across, up = (np.arange(size + 1) - 0.5 for size in image.shape[1::-1])
    edges = "white" if is_coarse else "none"
    return axes.pcolormesh(across, up, image, edgecolors=edges, rasterized=not is_coarse, **look)


def _dots(count: int) -> dict[str, Any]:
    return {"s": np.clip(4000 / count, 3, 70), "linewidths": 0, "rasterized": count > 500}
