"""The tables that answer questions about a sweep, whole or partial."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from agents_sim.errors import InputError
from agents_sim.storage.files import write_csv_parts
from agents_sim.sweeps import comparisons
from agents_sim.sweeps.folder import deriving
from agents_sim.sweeps.labels import described
from agents_sim.sweeps.rerunning import play_alone
from agents_sim.sweeps.stored import StoredSweep


class SweepResults:
    """A sweep folder's results. A column `x_ci` is the half-width of the 95% interval of `x`."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.stored = stored = StoredSweep(self.folder)
        self.keys = stored.keys
        self.runs, self.finished = stored.cells * stored.replicates, stored.finished
        self.failed = stored.failed
        self.contested = comparisons.contested_keys(
            self.keys, one_group=stored.one_group, sampled=stored.sampled
        )
        self.setting = [key for key in self.keys if key not in self.contested]

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each cell, replicate and observing group."""
        return _whole(self.stored.blocks())

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell and observing group, with means across replicates."""
        return _whole(self.summary_parts())

    @cached_property
    def winners(self) -> pd.DataFrame:
        """Which trust model did best in each setting, by regret and by estimation error."""
        return _whole(self.winner_parts())

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each run that raised an error, with its cause."""
        return _whole(self.stored.failures())

    def differences(self, baseline: int = 1) -> pd.DataFrame:
        """Each other cell's metrics less those of the cell `baseline`, paired by replicate."""
        return _whole(self.difference_parts(baseline))

    def rerun(
        self, cell: int, replicate: int, out: str | PathLike[str] | None = None
    ) -> pd.DataFrame:
        """Play one run again from the folder alone, and return its rows of `results`.

        With `out`, also write its full log there, as a run folder.
        """
        if not 1 <= replicate <= self.stored.replicates:
            raise InputError(
                f"there is no replicate {replicate}. Choose from 1 to {self.stored.replicates:,}."
            )
        cell, replicate = int(cell), int(replicate)
        result = play_alone(
            self.folder, self.stored.recipe(cell), replicate, Path(out) if out else None
        )
        return self.stored.table(cell, replicate, result)

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from agents_sim.sweeps.report import write_report

        write_report(self, Path(path))

    @cached_property
    def verdict(self) -> str:
        """Who had the lowest regret, in how many settings and how surely."""
        wins: Counter[str] = Counter()
        clear: Counter[str] = Counter()
        for part in self.winner_parts(["regret"]):
            wins.update(part.winner)
            clear.update(part.winner[part.clear.astype(bool)])
        if not wins:
            return self._lowest_regret()
        settings = wins.total()
        if settings == 1:
            [name] = wins
            sureness = "the lead is clear" if clear else "the lead could be luck"
            text = f"{name} had the lowest regret, and {sureness}."
        else:
            shares = [
                f"{name} in {count:,} (clearly in {clear[name]:,})"
                for name, count in wins.most_common(5)
            ]
            others = ["others in the rest"] if len(wins) > 5 else []
            text = f"Lowest regret, of {settings:,} settings: {'; '.join(shares + others)}."
        if self.stored.replicates == 1:
            return f"{text} A verdict needs replicates (--replicates 10)."
        return text

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        found = []
        if self.failed:
            first = next(self.stored.failures()).iloc[0]
            found.append(
                f"{self.failed:,} of {self.runs:,} runs failed, and the tables leave them out; "
                f"failures.csv has each cause. The first, cell {first.cell} with "
                f"{described(first[self.keys].to_dict())}: {first.error}"
            )
        if self.finished + self.failed < self.runs:
            found.append(
                f"This sweep is partial: {self.finished:,} of {self.runs:,} runs are done. Repeat "
                "its command to finish it."
            )
        if len(self.stored.packages) > 1:
            found.append(f"The runs come from several releases: {'; '.join(self.stored.packages)}.")
        return found

    def summary_parts(self) -> Iterator[pd.DataFrame]:
        """This and the next two give a table a block at a time, however large it is."""
        for block in self.stored.blocks():
            yield comparisons.means(block, self.keys, self.stored.metrics)

    def difference_parts(self, baseline: int = 1) -> Iterator[pd.DataFrame]:
        metrics, before = self.stored.metrics, self.stored.cell(baseline)
        for block in self.stored.blocks():
            gaps = comparisons.less(block[block.cell != baseline], before, metrics)
            yield comparisons.means(gaps, self.keys, metrics)

    def winner_parts(self, metrics: Iterable[str] = comparisons.CONTESTS) -> Iterator[pd.DataFrame]:
        for metric in metrics:
            for block in self.stored.blocks_by_setting(self.setting):
                block = block.reindex(columns=["setting", *self.keys, "replicate", "group", metric])
                block["contender"] = self.contenders(block)
                yield comparisons.winners(block.astype({metric: float}), self.setting, metric)

    def contenders(self, table: pd.DataFrame) -> "pd.Series[str]":
        return comparisons.contenders(table, self.contested, one_group=self.stored.one_group)

    def _lowest_regret(self) -> str:
        if not self.finished:
            return "No run has finished."
        lowest = _whole(part.nsmallest(1, "regret") for part in self.summary_parts())
        best = lowest.nsmallest(1, "regret").to_dict("records")[0]
        values = {key: best[key] for key in self.keys}
        return f"Regret was lowest, at {best['regret']:.3f}, with {described(values)}."


def write_results(folder: Path) -> SweepResults:
    """Make the tables and the report from the ledger."""
    with deriving(folder):
        results = SweepResults(folder)
        write_csv_parts(results.stored.blocks(), folder / "results.csv")
        write_csv_parts(results.summary_parts(), folder / "summary.csv")
        write_csv_parts(results.difference_parts(), folder / "differences.csv")
        write_csv_parts(results.winner_parts(), folder / "winners.csv")
        if results.failed:
            write_csv_parts(results.stored.failures(), folder / "failures.csv")
        else:
            (folder / "failures.csv").unlink(missing_ok=True)
        results.report(folder / "report.html")
    return results


def _whole(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    tables = list(parts)
    return pd.concat([t for t in tables if len(t)] or tables[:1], ignore_index=True)
