"""Each group's scores so far, from the same sums as a report's."""

import numpy as np
import pandas as pd

from agents_sim.analysis.estimates import Estimates, Sums
from agents_sim.analysis.metrics import METRICS
from agents_sim.analysis.tally import Tally, period_ends
from agents_sim.simulation.model import TrustModel
from agents_sim.simulation.records import Records
from agents_sim.storage.manifest import Outline

SHOWN = ("estimation_error", "success_rate", "regret")
_FIRST_HORIZON = 100


class Scoreboard:
    def __init__(self, model: TrustModel) -> None:
        self.outline = outline = Outline.of(model.scenario)
        self.warmup, self.steps_done = outline.warmup, 0
        horizons = np.minimum(_FIRST_HORIZON * 2 ** np.arange(32), outline.steps)
        self._periods = {steps: period_ends(steps, self.warmup) for steps in horizons.tolist()}
        self._ends = np.unique(np.concatenate(list(self._periods.values())))
        self._tally = Tally(outline, model.first_world, self._ends, self.warmup)
        self.steps = min(self._periods)
        """How far the plots reach. It doubles as needed, so that a long run's start can be seen."""
        self._over_time: pd.DataFrame | None = None

    def add(self, records: Records) -> None:
        """Take in one step."""
        self._tally.add(records)
        self.steps_done, self._over_time = self.steps_done + 1, None
        self.steps = next(steps for steps in self._periods if steps >= self.steps_done)

    @property
    def is_warm(self) -> bool:
        return self.steps_done > self.warmup

    @property
    def summary(self) -> pd.DataFrame:
        """As `Analysis.summary`: since the warm-up, or since the start while that lasts."""
        estimates = self._estimates()
        columns = estimates.grid()
        for metric in SHOWN:
            columns |= estimates.ratio(metric, *map(estimates.after_warmup, METRICS[metric]))
        return pd.DataFrame(columns)

    @property
    def over_time(self) -> pd.DataFrame:
        """As `Analysis.over_time`. The period under way ends at the present step."""
        if self._over_time is None:
            estimates, ends = self._estimates(), self._periods[self.steps]
            starts = np.searchsorted(self._ends, np.r_[0, ends[:-1]], side="right")

            def by_period(name: str) -> Sums:
                return lambda sums: np.add.reduceat(sums[name], starts, axis=-1)

            columns = estimates.grid(step=np.minimum(ends, self.steps_done))
            for metric in SHOWN:
                columns |= estimates.ratio(metric, *map(by_period, METRICS[metric]))
            self._over_time = pd.DataFrame(columns)
        return self._over_time

    def _estimates(self) -> Estimates:
        return Estimates([self._tally], self.outline, self._ends > self.warmup * self.is_warm)
