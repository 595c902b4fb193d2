"""Draws an HMM as a row of states."""

import numpy as np
from matplotlib.axes import Axes

from agents_sim.analysis import network_plot, style
from agents_sim.markov.hmm import HMM

_MOST_LABELLED = 6
_LEAST_DRAWN = 0.002


def states(hmm: HMM, current: int | None = None, axes: Axes | None = None) -> Axes:
    """Each state shows its chance of success, and below that its chance of lasting a step.

    Arcs above lead to the right and arcs below to the left, thicker where more likely.
    """
    axes = axes or style.new_axes(3.2, 1.3)
    # A stack of models pads the smaller ones with states that emit nothing.
    real = np.flatnonzero(hmm.emission.any(axis=1))
    chances, moves = hmm.emission[real, -1], hmm.transition[np.ix_(real, real)]
    places = (np.arange(len(real)) + 0.5) / len(real)

    sources, targets = np.nonzero((moves >= _LEAST_DRAWN) & ~np.eye(len(real), dtype=bool))
    along, spans = np.linspace(0, 1, 17), (places[targets] - places[sources])[:, None]
    heights = np.sign(spans) * (0.25 + 0.5 * np.abs(spans)) * 4 * along * (1 - along)
    arcs = np.stack([places[sources, None] + spans * along, heights], axis=-1)
    widths = 0.3 + 3.5 * np.sqrt(moves[sources, targets])
    network_plot.draw_edges(axes, arcs, colors="#B5B5B5", linewidths=widths)
    for marker, ends in ((">", arcs[targets > sources, 8]), ("<", arcs[targets < sources, 8])):
        axes.plot(*ends.T, marker, color="#8A8A8A", markersize=4)

    look = {"color": style.CHANCE(chances), "s": min(26, 170 / len(real)) ** 2}
    rims = [style.INK if state == current else "white" for state in real]
    centres = np.c_[places, np.zeros(len(real))]
    network_plot.draw_nodes(axes, centres, serves=True, edgecolors=rims, linewidths=2.2, **look)
    for state in range(len(real) if len(real) <= _MOST_LABELLED else 0):
        ink = "white" if abs(chances[state] - 0.5) > 0.3 else style.INK
        x, stays = places[state], f"stays {moves[state, state]:.0%}"
        axes.text(x, 0, f"{chances[state]:.0%}", color=ink, ha="center", va="center", fontsize=8)
        axes.text(x, -0.92, stays, color=style.INK, ha="center", va="center", fontsize=7.5)
    axes.set(xlim=(0, 1), ylim=(-1.1, 0.75))
    axes.set_axis_off()
    return axes
