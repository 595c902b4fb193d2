from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from agents_sim.arrays import Floats, Indices
from agents_sim.compiled import kernel
from agents_sim.simulation.reputation.base import Circle, Opinions, Scheme

_TOLERANCE = 1e-12


@dataclass
class EigenTrust(Scheme):
    """One global ranking from everybody's reports (Kamvar, Schlosser and Garcia-Molina).

    It solves t = (1 - `damping`) Cᵀt + `damping` p. The pre-trust p is spread evenly over the
    identities of the `pretrusted` groups, by default all that observe.
    """

    damping: Annotated[float, Field(ge=0.01, le=1)] = 0.15
    pretrusted: str | list[str] | None = None
    needs_counts = only_ranks = True
    named_groups = np.True_
    """Which groups `pretrusted` names. The simulation sets it."""

    def join(self, circle: Circle) -> None:
        super().join(circle)
        world = circle.world
        self._raters: Indices = world.pairs[:, 0].copy()
        self._rated: Indices = world.pairs[:, 1].copy()
        weights = np.where(self.named_groups, circle.identities, 0)
        pretrust = np.append(weights, 0)[world.group_of_node]
        if not pretrust.any():  # They have all left.
            pretrust += 1
        self._pretrust = pretrust / max(pretrust.sum(), 1)

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        satisfaction = reports.counts @ np.linspace(-1, 1, reports.counts.shape[1])
        self._global: Floats = global_trust(
            self._raters, self._rated, satisfaction, self._pretrust, self.damping
        )

    def combine(self, own: Opinions, step: int) -> Floats:
        return self._global.take(self._rated[self.circle.options])

    def credibility(self) -> Floats:
        return self._global[self._raters[self.circle.pairs]]


def global_trust(
    raters: Indices, rated: Indices, satisfaction: Floats, pretrust: Floats, damping: float
) -> Floats:
    """`satisfaction` is successes less failures, for each edge from a rater."""
    content = np.flatnonzero(satisfaction > 0)
    raters, rated, satisfaction = raters[content], rated[content], satisfaction[content]
    totals = np.bincount(raters, satisfaction, len(pretrust))
    shares = satisfaction / totals[raters] * (1 - damping)
    trust, passed_on, change = np.zeros((3, len(pretrust)))
    passed_on += pretrust
    # An empty row passes its trust on to p, which only rescales t. So t is the normalised sum
    # of p, (1 - damping) Cᵀp, and so on, in which an empty row passes on nothing.
    _sum_series(raters, rated, shares, passed_on, change, trust)
    return trust / max(trust.sum(), 1)


@kernel
def _sum_series(
    raters: Indices, rated: Indices, shares: Floats, term: Floats, following: Floats, total: Floats
) -> None:
    mass = 1.0
    while mass > _TOLERANCE:
        for edge, share in enumerate(shares):
            following[np.uint32(rated[edge])] += term[np.uint32(raters[edge])] * share
        mass = 0.0
        for node in range(len(total)):
            total[node] += term[node]
            term[node], following[node] = following[node], 0.0
            mass += term[node]
