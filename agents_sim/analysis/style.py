"""The look that all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#7A7A7A")
INK, FAINT = "#222222", "#D9D9D9"
# Red to blue, which they can tell apart too: a chance of success from 0 to 1, or else unknown.
CHANCE = LinearSegmentedColormap.from_list(
    "chance", ["#B2182B", "#E8896B", "#C9C5C2", "#5FA3CE", "#15498A"]
).with_extremes(bad="#DEDEDE")
_DASHES = ("-", "--", ":", "-.")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def line(index: int) -> dict[str, Any]:
    """Dashes tell lines apart once the colours have run out."""
    return {"color": colour(index), "linestyle": _DASHES[index // len(PALETTE) % len(_DASHES)]}


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    shown = str(text)
    return (shown if len(shown) <= 44 else shown[:43] + "…").replace("$", r"\$")


def new_axes(width: float = 5.4, height: float = 3.5) -> Axes:
    """Axes on a figure of their own, which `axes.figure.savefig(path)` writes."""
    return styled(Figure(figsize=(width, height), layout="constrained").add_subplot())


def styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=FAINT, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9, length=0)
    return axes


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[object]) -> None:
    """Above the plot, where it hides nothing."""
    texts = [literal(label) for label in labels]
    if (shown := axes.get_legend()) and [text.get_text() for text in shown.get_texts()] == texts:
        return  # A live plot is drawn again on the same axes, and a legend is slow to make.
    characters = 11 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi * 1.25
    columns = max(int(characters // (max(map(len, texts), default=0) + 5)), 1)
    if sum(len(text) + 5 for text in texts) <= characters:
        columns = len(texts) or 1
    axes.legend(
        handles,
        texts,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=min(columns, 6),
        frameon=False,
        fontsize=9,
        handlelength=1.4,
        columnspacing=1.2,
        borderaxespad=0.2,
    )


def curves(
    axes: Axes,
    table: pd.DataFrame,
    x: str,
    y: str,
    order: list[str],
    marker: str = "",
    by: str = "group",
) -> None:
    """A line for each value of `by`, coloured by its place in `order`, in a band of `y_ci`."""
    lines, names = [], []
    keys, xs, ys, spreads = (table[name].to_numpy() for name in (by, x, y, f"{y}_ci"))
    known, ys = ~np.isnan(ys), np.where(np.isfinite(ys), ys, np.nan)
    for name in pd.unique(keys[known]):
        look, rows = line(order.index(str(name))), known & (keys == name)
        dots = marker or "." * int(rows.sum() < 20)
        lines += axes.plot(xs[rows], ys[rows], marker=dots, markersize=4, **look)
        bounds = (ys - spreads)[rows], (ys + spreads)[rows]
        axes.fill_between(xs[rows], *bounds, color=look["color"], alpha=0.15, linewidth=0)
        names.append(name)
    legend(axes, lines, names)


def bars(
    axes: Axes,
    names: Iterable[object],
    values: "pd.Series[float]",
    spreads: Any,
    colours: Sequence[str] | str,
    labels: Sequence[str],
) -> None:
    """From the top down, each with its interval and its label. An infinite value has no bar."""
    places = -np.arange(len(values))
    drawn = axes.barh(
        places, finite(values).fillna(0), 0.6, xerr=np.nan_to_num(spreads), color=colours
    )
    axes.bar_label(drawn, labels, padding=4, fontsize=9)
    axes.set_yticks(places, [literal(name) for name in names])
    axes.margins(x=0.2)
    axes.grid(visible=False, axis="y")


def finite(values: "pd.Series[float]") -> "pd.Series[float]":
    return values.where(np.isfinite(values))
