"""Estimators scored on a real log, each outcome predicted from earlier ones only."""

from collections.abc import Callable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agents_sim.analysis import scores
from agents_sim.analysis.formats import number
from agents_sim.analysis.intervals import ratio_with_interval, tail_for_pairs
from agents_sim.analysis.replay.scoring import Playback, Watched, total_scores, units_of
from agents_sim.arrays import Array, Offsets
from agents_sim.estimators import named
from agents_sim.specs import Spec
from agents_sim.storage.files import write_csv
from agents_sim.storage.logs import Logs, OutcomeLog, read_log

DEFAULT_ESTIMATORS = (
    "adaptive",
    "beta",
    "beta-decay:decay=0.7",
    "beta-decay:decay=0.9",
    "beta-decay:decay=0.98",
    "hmm",
)
FILES = ("league.csv", "trust.csv", "report.html")


def replay(logs: Logs, estimators: object = None, **options: Any) -> "Replay":
    """Score estimators on files or DataFrames. The options are those of `read_log`.

    >>> replay("builds.csv", ["adaptive", "beta"], outcome="status", success="passed").league
    """
    specs = named(DEFAULT_ESTIMATORS if estimators is None else estimators)
    return Replay(read_log(logs, **options), specs)


class Replay:
    """The result of `replay`. A column that ends in `_ci` is the half-width of a 95% interval."""

    def __init__(
        self,
        log: OutcomeLog,
        estimators: Mapping[str, Spec],
        advance: Callable[[int], object] = lambda rows: None,
    ) -> None:
        self.log, self._specs = log, estimators
        units, self._watched = units_of(log), Watched.of(log)
        self._totals = {
            name: total_scores(log, spec, units, self._watched, advance)
            for name, spec in estimators.items()
        }

    @cached_property
    def league(self) -> pd.DataFrame:
        """A row for each estimator, in the order given. `behind` is its gap to the best."""
        counts, losses, briers = (
            np.stack([getattr(totals, name).sum(axis=1) for totals in self._totals.values()], 1)
            for name in ("outcomes", "log_loss", "brier")
        )
        table = pd.DataFrame({"estimator": list(self._totals), "outcomes": len(self.log)})
        table["log_loss"], table["log_loss_ci"] = ratio_with_interval(losses, counts)
        best = table.log_loss.argmin()
        tail = tail_for_pairs(len(table))
        with np.errstate(invalid="ignore"):  # The best may itself be infinite.
            gaps = losses - losses[:, [best]]
        table["behind"], table["behind_ci"] = ratio_with_interval(gaps, counts, tail)
        table.loc[best, ["behind", "behind_ci"]] = 0.0, np.nan
        table["brier"], table["brier_ci"] = ratio_with_interval(briers, counts)
        table["rank"] = table.log_loss.rank(method="min").astype(int)
        return table

    @cached_property
    def trust(self) -> pd.DataFrame:
        """A row for each principal, busiest first, with each estimator's trust in it now."""
        log = self.log
        columns = {
            "principal": log.names.to_pandas(),
            "outcomes": log.lengths,
            "success_rate": np.bincount(log.principals, log.outcomes)
            / log.lengths
            / (log.grades - 1),
            **{name: totals.trust for name, totals in self._totals.items()},
        }
        table = pd.DataFrame(columns)
        return table.sort_values("outcomes", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """What was predicted and what came, in ten bins of trust."""
        tables = []
        for name, totals in self._totals.items():
            predicted, _ = ratio_with_interval(totals.predicted, totals.outcomes)
            observed, spread = ratio_with_interval(totals.observed, totals.outcomes)
            columns = {"predicted": predicted, "observed": observed, "observed_ci": spread}
            counts = totals.outcomes.sum(axis=0).astype(int)
            tables.append(pd.DataFrame({"estimator": name, "outcomes": counts, **columns}))
        return pd.concat(tables).query("outcomes > 0").reset_index(drop=True)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """Trust in the busiest principals. A long history gives the means of its stretches."""
        rows, points, starts = self._watched
        counts = np.bincount(points)
        sums = {name: totals.watched for name, totals in self._totals.items()}
        sums["observed"] = np.bincount(points, self.log.outcomes[rows]) / (self.log.grades - 1)
        means = {name: total / counts for name, total in sums.items()}
        return self._rows(starts).drop(columns="outcome").assign(outcomes=counts, **means)

    def predictions(self) -> pd.DataFrame:
        """Every row for every estimator, with the chance `p0`, `p1`, … given to each outcome."""
        rows, tables = self._rows(np.arange(len(self.log))), []
        for name, spec in self._specs.items():
            made = np.concatenate([predictions for _, predictions in Playback(self.log, spec)])
            chances = {f"p{outcome}": column for outcome, column in enumerate(made.T)}
            losses = scores.log_loss(made, self.log.outcomes)
            tables.append(rows.assign(estimator=name, **chances, log_loss=losses))
        return pd.concat(tables, ignore_index=True)

    @property
    def verdict(self) -> str:
        table = self.league.sort_values("rank", kind="stable")
        best, others = table.iloc[0], table.iloc[1:]
        loss = f"a log loss of {number(best.log_loss, 4)}"
        if others.empty:
            return f"{best.estimator} had {loss}. Add an estimator to compare it with."
        second = others.iloc[0]
        if not second.behind > 1e-12:
            return f"{best.estimator} and {second.estimator} tied, with {loss}."
        lead = (
            f"{best.estimator} predicted best, with {loss} against "
            f"{number(second.log_loss, 4)} for {second.estimator}."
        )
        clear = (others.behind > others.behind_ci) | np.isinf(others.behind)
        if clear.all():
            return f"{lead} The lead is clear."
        return f"{lead} Its lead over {' and '.join(others.estimator[~clear])} could be luck."

    def report(self, path: str | PathLike[str]) -> None:
        """Write the league table, the plots and the present trust as one HTML file."""
        from agents_sim.analysis.pages import write_page
        from agents_sim.analysis.replay import plots

        write_page("replay.html", Path(path), replay=self, log=self.log, plots=plots)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write `league.csv`, `trust.csv` and `report.html`."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        league, trust, report = (Path(folder, name) for name in FILES)
        write_csv(self.league, league)
        write_csv(self.trust, trust)
        self.report(report)

    def __repr__(self) -> str:
        return f"{self.league.to_string(index=False)}\n{self.verdict}"

    def _rows(self, rows: Offsets) -> pd.DataFrame:
        log = self.log
        columns: dict[str, Array | pd.Categorical] = {
            "principal": pd.Categorical.from_codes(log.principals[rows], log.names.to_pandas()),
            "time": rows + 1 if log.times is None else log.times[rows],
            "outcome": log.outcomes[rows],
        }
        return pd.DataFrame(columns)
