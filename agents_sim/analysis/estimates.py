"""Turns tallies into means with intervals: across replicates, or else across observers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agents_sim.analysis.intervals import equally_weighted, ratio_with_interval
from agents_sim.analysis.tally import Tally
from agents_sim.arrays import Array, Floats
from agents_sim.storage.manifest import Outline

Sums = Callable[[dict[str, Floats]], Floats]
"""Picks from a tally's sums an array whose first axes are (batch, group)."""


class Estimates:
    """Results have a row for each observing group, and each place on any further axes."""

    def __init__(self, tallies: Sequence[Tally], outline: Outline, warm: Array) -> None:
        self._tallies, self._warm = tallies, warm
        self.observing = [index for index, group in enumerate(outline.groups) if group.estimator]
        self.names = np.array(outline.names, object)[self.observing]

    def after_warmup(self, name: str) -> Sums:
        return lambda sums: sums[name][..., self._warm].sum(axis=-1)

    def by_replicate(self, sums: Sums) -> Floats:
        return np.array(
            [sums(tally.sums)[:, self.observing].sum(axis=0) for tally in self._tallies]
        )

    def ratio(self, name: str, totals: Sums, counts: Sums) -> dict[str, Floats]:
        """The columns `name` and `name_ci`."""
        if len(self._tallies) == 1:
            parts = [sums(self._tallies[0].sums)[:, self.observing] for sums in (totals, counts)]
            above, below = np.broadcast_arrays(*parts)
        else:
            parts = [self.by_replicate(sums) for sums in (totals, counts)]
            above, below = equally_weighted(*np.broadcast_arrays(*parts))
        mean, spread = ratio_with_interval(above, below)
        return {name: mean.ravel(), f"{name}_ci": spread.ravel()}

    def grid(self, **axes: Any) -> dict[str, Any]:
        """The columns that label the rows."""
        axes = {"group": self.names, **axes}
        grids = np.meshgrid(*axes.values(), indexing="ij")
        return {name: grid.ravel() for name, grid in zip(axes, grids, strict=True)}
