"""The tables that answer questions about a run."""

from collections.abc import Callable, Hashable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agents_sim.analysis import traces, verdicts
from agents_sim.analysis.intervals import equally_weighted, ratio_with_interval
from agents_sim.analysis.rescoring import Rescorer
from agents_sim.analysis.tally import CALIBRATION_BINS, METRICS, Tally, period_ends
from agents_sim.arrays import Floats, Offsets
from agents_sim.errors import InputError
from agents_sim.estimators import ESTIMATORS
from agents_sim.simulation.records import Records
from agents_sim.storage.runs import ModelRun, Run, StoredRun

if TYPE_CHECKING:
    from agents_sim.simulation.model import TrustModel

_Select = Callable[[Floats], Floats]
_OF_PREDICTIONS = list(METRICS)[list(METRICS).index("estimation_error") :]


def analyze(source: "str | PathLike[str] | TrustModel") -> "Analysis":
    """Analyse a run folder, or the log that a model has in memory."""
    if isinstance(source, str | PathLike):
        run: Run = StoredRun(Path(source))
        if not run.steps_done:
            raise InputError(f"{source}: the run stopped before it stored a step. Run it again.")
    else:
        run = ModelRun(source)
        if not run.steps_done:
            raise InputError("the model has not taken a step yet. Call model.run() first.")
    return Analysis(run)


class Analysis:
    """A column `x_ci` is the half-width of the 95% interval of `x`.

    With several replicates, intervals are across them. With one, they are across observers, and
    hold for that world alone. Everything but `over_time` and `traffic` leaves out the warm-up.
    """

    def __init__(self, run: Run, *, estimator: object = None) -> None:
        self.run, self.outline = run, run.outline
        self.steps = max(run.steps_done.values())
        self.replicate_numbers = [n for n, done in run.steps_done.items() if done == self.steps]
        """A replicate that was cut short counts only if it is the only one."""
        self.warmup = self.outline.warmup if self.outline.warmup < self.steps else 0
        self._ends = period_ends(self.steps, self.warmup)
        self.world = run.world(self.replicate_numbers[0])
        """That of the first replicate."""
        self._observing = [i for i, group in enumerate(self.outline.groups) if group.estimator]
        self._tallies = [self._tally(replicate, estimator) for replicate in self.replicate_numbers]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each observing group."""
        groups = [self.outline.groups[index] for index in self._observing]
        members = np.mean([tally.members for tally in self._tallies], axis=0)[self._observing]
        active = np.mean([tally.active for tally in self._tallies], axis=0)[self._observing]
        columns = {
            "group": [group.name for group in groups],
            "estimator": [group.estimator for group in groups],
            "policy": [group.policy for group in groups],
            "observers": members.round().astype(np.int64),
            "idle": members - active,
            "interactions": self._interactions().sum(axis=0),
        }
        return pd.DataFrame(columns | self._metrics(self._after_warmup))

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate and observing group."""
        names = [self.outline.names[index] for index in self._observing]
        columns = {
            "replicate": np.repeat(self.replicate_numbers, len(names)),
            "group": names * len(self._tallies),
            "interactions": self._interactions().ravel(),
        }
        for metric in METRICS:
            totals, counts = self._by_replicate(METRICS[metric], self._after_warmup)
            with np.errstate(invalid="ignore"):
                columns[metric] = (totals / counts).ravel()
        return pd.DataFrame(columns)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """A row for each observing group and each period of steps, which ends at `step`."""
        index = self._grid(step=self._ends)
        return pd.DataFrame(index | self._metrics(self._of_observers))

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """How often the best outcome came, by the probability that it had been given."""
        columns = self._grid(lower=np.arange(CALIBRATION_BINS) / CALIBRATION_BINS)
        _, counts = self._by_replicate(("binned", "binned"), self._of_observers)
        columns["interactions"] = counts.sum(axis=0).astype(np.int64).ravel()
        columns["predicted"], _ = self._estimate(("binned_chances", "binned"), self._of_observers)
        observed = self._estimate(("binned_successes", "binned"), self._of_observers)
        columns["observed"], columns["observed_ci"] = observed
        table = pd.DataFrame(columns)
        return table[table.interactions > 0].reset_index(drop=True)

    @cached_property
    def traffic(self) -> pd.DataFrame:
        """The share of each observing group's visits that each serving group got, by period."""
        serving = [index for index, group in enumerate(self.outline.groups) if group.behaviour]
        columns = self._grid(providers=np.array(self.outline.names)[serving], step=self._ends)
        visits = np.array([tally.traffic[self._observing][:, serving] for tally in self._tallies])
        totals = np.broadcast_to(visits.sum(axis=2, keepdims=True), visits.shape)
        share, spread = ratio_with_interval(*equally_weighted(visits, totals))
        return pd.DataFrame(columns | {"share": share.ravel(), "share_ci": spread.ravel()})

    @cached_property
    def load(self) -> pd.DataFrame:
        """The visits that each provider had in each replicate."""
        serves = np.array([*(group.behaviour is not None for group in self.outline.groups), False])
        tables = []
        for replicate, tally in zip(self.replicate_numbers, self._tallies, strict=True):
            nodes = np.flatnonzero(serves[tally.group_of_node])
            columns = {
                "replicate": replicate,
                "provider": self.world.network.labels()[nodes],
                "group": pd.Categorical.from_codes(tally.group_of_node[nodes], self.outline.names),
                "visits": tally.load[nodes],
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    @property
    def visits_by_node(self) -> Offsets:
        """The load in the first replicate, with an entry for each node of `world`."""
        return self._tallies[0].load

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each other group's regret above the best group's, paired by replicate."""
        return verdicts.differences(self.replicates)

    @property
    def verdict(self) -> str:
        """Which group did best, by how much and how surely."""
        return verdicts.verdict(self.summary, self.differences, len(self._tallies))

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        return verdicts.notes(self)

    def score(self, *estimators: object) -> pd.DataFrame:
        """How well other estimators would have predicted from each group's own histories."""
        tables = []
        for spec in map(ESTIMATORS.spec, estimators):
            summary = Analysis(self.run, estimator=spec).summary.assign(estimator=str(spec))
            scores = [name + suffix for name in _OF_PREDICTIONS for suffix in ("", "_ci")]
            tables.append(summary[["group", "estimator", "interactions", *scores]])
        return pd.concat(tables, ignore_index=True)

    def trace(self, observer: Hashable = None, provider: Hashable = None) -> traces.Trace:
        """One pair's trust beside the truth, in the first replicate. By default, a telling pair."""
        return traces.trace(self.run, self.replicate_numbers[0], self.world, observer, provider)

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from agents_sim.analysis.report import write_report

        write_report(self, Path(path))

    def _tally(self, replicate: int, estimator: object) -> Tally:
        world = self.world if replicate == self.replicate_numbers[0] else self.run.world(replicate)
        tally = Tally(self.outline, world, self._ends, self.warmup)
        rescorer = Rescorer(estimator, world, self.outline) if estimator else None
        for records in self.run.records(replicate):
            if rescorer:
                at_visits, at_snapshots = rescorer.predict(records)
                records = Records(
                    records.interactions | {"predicted": at_visits},
                    records.declines,
                    records.snapshots | {"predicted": at_snapshots},
                )
            tally.add(records)
        tally.close(keep_batches=len(self.replicate_numbers) == 1)
        return tally

    def _of_observers(self, sums: Floats) -> Floats:
        return sums[:, self._observing]

    def _after_warmup(self, sums: Floats) -> Floats:
        summed: Floats = self._of_observers(sums)[..., self._ends > self.warmup].sum(axis=-1)
        return summed

    def _interactions(self) -> Offsets:
        return self._by_replicate(METRICS["success_rate"], self._after_warmup)[1].astype(np.int64)

    def _metrics(self, select: _Select) -> dict[str, Any]:
        columns = {}
        for metric, ratio in METRICS.items():
            columns[metric], columns[f"{metric}_ci"] = self._estimate(ratio, select)
        return columns

    def _estimate(self, ratio: tuple[str, str], select: _Select) -> tuple[Floats, Floats]:
        if len(self._tallies) == 1:
            totals, counts = (select(self._tallies[0].sums[name]) for name in ratio)
        else:
            totals, counts = equally_weighted(*self._by_replicate(ratio, select))
        mean, spread = ratio_with_interval(totals, counts)
        return mean.ravel(), spread.ravel()

    def _by_replicate(self, ratio: tuple[str, str], select: _Select) -> tuple[Floats, Floats]:
        totals, counts = (
            np.array([select(tally.sums[name]).sum(axis=0) for tally in self._tallies])
            for name in ratio
        )
        return totals, counts

    def _grid(self, **axes: Any) -> dict[str, Any]:
        """Columns with a row for each observing group and each combination of the axes."""
        axes = {"group": np.array(self.outline.names)[self._observing], **axes}
        grids = np.meshgrid(*axes.values(), indexing="ij")
        return {name: grid.ravel() for name, grid in zip(axes, grids, strict=True)}
