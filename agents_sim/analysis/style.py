"""The look that all plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#7A7A7A")
INK, FAINT = "#222222", "#D9D9D9"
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
    characters = 11 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi * 1.25
    columns = max(int(characters // (max(map(len, texts), default=0) + 5)), 1)
    axes.legend(
        handles,
        texts,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=min(columns, 5),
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
    for name, rows in table[table[y].notna()].groupby(by, sort=False):
        look, values, spread = line(order.index(str(name))), finite(rows[y]), rows[f"{y}_ci"]
        lines += axes.plot(
            rows[x], values, marker=marker or "." * (len(rows) < 20), markersize=4, **look
        )
        bounds = values - spread, values + spread
        axes.fill_between(rows[x], *bounds, color=look["color"], alpha=0.15, linewidth=0)
        names.append(name)
    legend(axes, lines, names)


def finite(values: "pd.Series[float]") -> "pd.Series[float]":
    return values.where(np.isfinite(values))
