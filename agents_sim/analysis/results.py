"""The tables that answer questions about a run."""

from collections.abc import Hashable
from functools import cached_property
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agents_sim.analysis import traces, verdicts
from agents_sim.analysis.estimates import Estimates
from agents_sim.analysis.intervals import equally_weighted, ratio_with_interval
from agents_sim.analysis.metrics import METRICS, OF_PREDICTIONS
from agents_sim.analysis.tally import CALIBRATION_BINS, Tally, period_ends
from agents_sim.arrays import Offsets
from agents_sim.errors import InputError
from agents_sim.estimators import ESTIMATORS
from agents_sim.storage.runs import ModelRun, Run, StoredRun

if TYPE_CHECKING:
    from agents_sim.simulation.model import TrustModel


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
        """That of the first replicate, at its start."""
        self._tallies = [self._tally(replicate, estimator) for replicate in self.replicate_numbers]
        self._estimates = Estimates(self._tallies, self.outline, self._ends > self.warmup)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each observing group."""
        estimates, rows = self._estimates, self._estimates.observing
        columns = estimates.grid() | {
            part: [getattr(self.outline.groups[row], part) for row in rows]
            for part in ("estimator", "policy", "reputation")
        }
        members, idle = np.mean([(t.members, t.idle) for t in self._tallies], axis=0)[:, rows]
        columns |= {"observers": members.round().astype(np.int64), "idle": idle}
        columns["interactions"] = self._interactions().sum(axis=0)
        for metric, ratio in METRICS.items():
            columns |= estimates.ratio(metric, *map(estimates.after_warmup, ratio))
        return pd.DataFrame(columns)

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate and observing group."""
        estimates = self._estimates
        columns = {
            "replicate": np.repeat(self.replicate_numbers, len(estimates.names)),
            "group": np.tile(estimates.names, len(self._tallies)),
            "interactions": self._interactions().ravel(),
        }
        for metric, ratio in METRICS.items():
            totals, counts = (estimates.by_replicate(estimates.after_warmup(n)) for n in ratio)
            with np.errstate(invalid="ignore", divide="ignore"):
                columns[metric] = np.where(counts > 0, totals / counts, np.nan).ravel()
        return pd.DataFrame(columns)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """A row for each observing group and each period of steps, which ends at `step`."""
        columns = self._estimates.grid(step=self._ends)
        for metric, ratio in METRICS.items():
            columns |= self._estimates.ratio(metric, *map(itemgetter, ratio))
        return pd.DataFrame(columns)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """How often the best outcome came, by the probability that it had been given."""
        estimates, counts = self._estimates, itemgetter("binned")
        columns = estimates.grid(lower=np.arange(CALIBRATION_BINS) / CALIBRATION_BINS)
        columns["interactions"] = estimates.by_replicate(counts).sum(axis=0).astype(int).ravel()
        columns |= estimates.ratio("predicted", itemgetter("binned_chances"), counts)
        columns |= estimates.ratio("observed", itemgetter("binned_successes"), counts)
        table = pd.DataFrame(columns).drop(columns="predicted_ci")
        return table[table.interactions > 0].reset_index(drop=True)

    @cached_property
    def events(self) -> pd.DataFrame:
        """The share of each group's interactions in which each event of the protocol happened."""
        structure, estimates = self.outline.structure, self._estimates
        if not structure:
            raise InputError("this scenario has no events. They are given in a table [events].")
        happens = np.array([[e in run for e in structure.events] for run in structure.runs])
        shares = estimates.ratio(
            "share",
            lambda sums: sums["outcomes"] @ happens,
            lambda sums: sums["outcomes"].sum(axis=-1, keepdims=True),
        )
        return pd.DataFrame(estimates.grid(event=structure.events) | shares)

    @cached_property
    def harm(self) -> pd.DataFrame:
        """The utility that each observing group lost at each step to each other group.

        To a `provider` group it is the regret on visits there. To lying `witness`es it is the
        gain from not hearing them, and `detection` is how often an honest one was believed more.
        """
        estimates, decisions = self._estimates, self._estimates.after_warmup("decisions")
        labels = estimates.grid(source=np.array(self.outline.names, object))
        serving = labels | {"role": "provider"}
        for name, total in (("harm", "served_regret"), ("share", "served")):
            serving |= estimates.ratio(name, itemgetter(total), lambda s: decisions(s)[..., None])
        lying = labels | {"role": "witness"}
        lying |= estimates.ratio("harm", itemgetter("harm"), itemgetter("audits"))
        lying |= estimates.ratio("detection", itemgetter("detection"), itemgetter("detections"))
        serves = np.tile([bool(g.behaviour) for g in self.outline.groups], len(estimates.names))
        table = pd.concat([pd.DataFrame(serving)[serves], pd.DataFrame(lying)])
        return table[table.harm.notna()].reset_index(drop=True)

    @cached_property
    def traffic(self) -> pd.DataFrame:
        """The share of each observing group's visits that each serving group got, by period."""
        serving = [index for index, group in enumerate(self.outline.groups) if group.behaviour]
        names = np.array(self.outline.names, object)[serving]
        visits = np.array([t.traffic[self._estimates.observing][:, serving] for t in self._tallies])
        totals = np.broadcast_to(visits.sum(axis=2, keepdims=True), visits.shape)
        share, spread = ratio_with_interval(*equally_weighted(visits, totals))
        columns = self._estimates.grid(providers=names, step=self._ends)
        return pd.DataFrame(columns | {"share": share.ravel(), "share_ci": spread.ravel()})

    @cached_property
    def load(self) -> pd.DataFrame:
        """The visits that each provider had in each replicate."""
        serves = np.array([*(group.behaviour is not None for group in self.outline.groups), False])
        tables = []
        for replicate, tally in zip(self.replicate_numbers, self._tallies, strict=True):
            nodes = np.flatnonzero(serves[tally.group_of_node])
            groups = pd.Index(self.outline.names)
            columns = {
                "replicate": replicate,
                "provider": self.world.network.labels(nodes),
                "group": pd.Categorical.from_codes(tally.group_of_node[nodes], groups),
                "visits": tally.load[nodes],
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    @property
    def visits_by_node(self) -> Offsets:
        """The load in the first replicate, by serial."""
        return self._tallies[0].load

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each other group's regret above the best group's, paired by replicate."""
        return verdicts.differences(self.replicates[self.replicates.group.isin(self.contenders)])

    @property
    def contenders(self) -> list[str]:
        """The groups that the verdict compares: those that made choices, liars only if all lie."""
        active = self.summary.group[self.summary.regret.notna()].tolist()
        return [g.name for g in self.outline.groups if g.name in active and not g.lies] or active

    @property
    def verdict(self) -> str:
        """Which group did best, by how much and how surely."""
        return verdicts.verdict(self)

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        return verdicts.notes(self)

    def score(self, *estimators: object) -> pd.DataFrame:
        """How well other estimators would have predicted from each group's own histories."""
        tables = []
        for spec in map(ESTIMATORS.spec, estimators):
            rescored = Analysis(
                self.run, estimator=spec.in_context({"events": self.outline.structure})
            )
            scores = [name + suffix for name in OF_PREDICTIONS for suffix in ("", "_ci")]
            summary = rescored.summary.assign(estimator=str(spec))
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
        tally = Tally(self.outline, world, self._ends, self.warmup, estimator)
        for records in self.run.records(replicate):
            tally.add(records)
        tally.close(keep_batches=len(self.replicate_numbers) == 1)
        return tally

    def _interactions(self) -> Offsets:
        counts = self._estimates.by_replicate(self._estimates.after_warmup("interactions"))
        return counts.astype(np.int64)
