"""Measures, without touching the run, what each group of liars does to a group that listens."""

import copy

import numpy as np

from agents_sim.arrays import Floats
from agents_sim.simulation.options import Options
from agents_sim.simulation.policies import best_of
from agents_sim.simulation.reputation.base import Opinions, Scheme
from agents_sim.simulation.reputation.experience import Informed

_MOST_OPINIONS_COMPARED = 5000


def audit(
    informed: Informed, options: Options, reports: Opinions, liars: list[int], worth: Floats
) -> dict[str, list[float]]:
    """For each group of liars, the `harm` and the `detection`. `worth` is each option's truth."""
    circle = informed.scheme.circle
    speakers = circle.world.group_of_node[circle.world.pairs[:, 0]]

    def having_heard(heard: Opinions) -> tuple[Scheme, float]:
        double = Informed(informed.experience, copy.copy(informed.scheme))
        double.hear(heard, options.step)
        picks = best_of(options, double.values(options.utilities, options.step))
        return double.scheme, float(worth[picks].mean())

    scheme, as_it_is = having_heard(reports)
    sample = slice(None, None, len(circle.pairs) // _MOST_OPINIONS_COMPARED + 1)
    pairs, credibility = circle.pairs[sample], scheme.credibility()[sample]
    given = reports.dates[pairs] > 0
    honest = np.sort(credibility[given & ~np.isin(speakers[pairs], liars)])
    return {
        "harm": [having_heard(reports.withheld(speakers == g))[1] - as_it_is for g in liars],
        "detection": [
            _outranked(credibility[given & (speakers[pairs] == g)], honest) for g in liars
        ],
    }


def _outranked(values: Floats, ordered: Floats) -> float:
    """The chance that one of `values` is below one of `ordered`, with a tie counted as half."""
    if not (len(values) and len(ordered)):
        return np.nan
    places = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return float(1 - places.mean() / 2 / len(ordered))
