"""A sweep's report: which figures suit its design, and the page that holds them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agents_sim.analysis.pages import write_page
from agents_sim.sweeps import plots
from agents_sim.sweeps.comparisons import CONTESTS
from agents_sim.sweeps.labels import short, shown
from agents_sim.sweeps.results import SweepResults

_MOST_ROWS_DRAWN = 10_000
_MOST_ROWS_LISTED = 200
_MOST_KEYS = 4
_MOST_SLICES = 3
_MOST_CONTENDERS = 14
_MOST_HEAT_MAPS = 6

Captioned = tuple[Axes, str]


def write_report(results: SweepResults, path: Path) -> None:
    summary, is_whole = _first_rows(results.summary_parts())
    winners = {metric: _first_rows(results.winner_parts([metric]))[0] for metric in CONTESTS}
    figures = _Figures(results, summary, winners) if len(summary) else None
    write_page(
        "sweep.html",
        path,
        results=results,
        stored=results.stored,
        figures=figures,
        drawn=None if is_whole else summary.cell.max(),
        rows=summary.head(_MOST_ROWS_LISTED).to_dict("records"),
        winners=winners["regret"].head(_MOST_ROWS_LISTED).to_dict("records"),
        most_rows=_MOST_ROWS_LISTED,
        short=short,
        shown=shown,
    )


def _first_rows(parts: Iterable[pd.DataFrame]) -> tuple[pd.DataFrame, bool]:
    """As many rows as a figure can show, and whether those are all."""
    kept: list[pd.DataFrame] = []
    for part in parts:
        if sum(map(len, kept)) >= _MOST_ROWS_DRAWN:
            return pd.concat(kept, ignore_index=True), False
        kept.append(part)
    return pd.concat(kept, ignore_index=True), True


class _Figures:
    """Nothing is averaged over a key: a figure holds the other keys fixed, or shows every cell."""

    def __init__(
        self, results: SweepResults, summary: pd.DataFrame, winners: dict[str, pd.DataFrame]
    ) -> None:
        self._winners, self._sampled = winners, results.stored.sampled
        rows = summary.assign(contender=results.contenders(summary))
        self._order = list(rows.contender.unique())
        self._setting = [key for key in results.setting if rows[key].nunique(dropna=False) > 1]
        # A group that no contested key touches appears in several cells of one setting.
        self._rows = rows.drop_duplicates([*results.setting, "contender"])
        best = self._rows.groupby("contender").regret.mean().nsmallest(_MOST_CONTENDERS)
        self._rows = self._rows[self._rows.contender.isin(best.index)]
        # With no setting to speak of, the maps and lines are over the contested keys instead.
        self._keys = self._setting
        if not self._setting and summary.cell.nunique() > 1:
            numbers = [key for key in results.contested if summary[key].dtype.kind in "iuf"]
            if numbers == results.contested:
                self._keys, self._rows = numbers, summary.assign(contender=summary.group)
                self._order = list(summary.group.unique())

    def winner_maps(self) -> Iterator[Captioned]:
        keys = self._setting[:2]
        if not keys or any(table.empty for table in self._winners.values()):
            return
        slices = [self._slices(table, keys) for table in self._winners.values()]
        for same_slice in zip(*slices, strict=False):
            for metric, (rows, where) in zip(self._winners, same_slice, strict=True):
                axes = plots.winner_map(rows, keys, self._order, grid=self._is_grid(rows, keys))
                yield axes, f"Lowest {metric.replace('_', ' ')}{where}."

    def lines(self) -> Iterator[Captioned]:
        if not self._keys:
            for metric in CONTESTS:
                yield plots.ranking(self._rows, metric, self._order), _named(metric) + "."
        for key in self._keys[:_MOST_KEYS]:
            for rows, where in self._slices(self._rows, [key]):
                joined = not rows.duplicated([key, "contender"]).any()
                joined &= not any(rows[other].nunique() > 1 for other in self._keys if other != key)
                for metric in CONTESTS:
                    axes = plots.lines(rows, key, metric, self._order, joined=joined)
                    yield axes, f"{_named(metric)} against {short(key)}{where}."

    def heat_maps(self) -> Iterator[Captioned]:
        keys = self._keys[:2]
        if len(keys) == 1 and self._rows.contender.nunique() > 1 and not self._sampled:
            rows, keys = self._rows, [*keys, "contender"]
            yield plots.heat_map(rows, keys, "regret", _limits(rows), grid=True), "Regret of each."
        elif len(keys) == 2:
            yield from self._heat_map_of_each(keys)

    def _heat_map_of_each(self, keys: list[str]) -> Iterator[Captioned]:
        rows, where = next(self._slices(self._rows, keys))
        limits = _limits(rows)
        for name, own in list(rows.groupby("contender", sort=False))[:_MOST_HEAT_MAPS]:
            axes = plots.heat_map(own, keys, "regret", limits, grid=self._is_grid(own, keys))
            yield axes, f"Regret of {name}{where}."

    def _slices(
        self, table: pd.DataFrame, axes: Sequence[str]
    ) -> Iterator[tuple[pd.DataFrame, str]]:
        """The first, a middle and the last combination of the other keys, with words for each."""
        fixed = [key for key in self._keys if key not in [*axes, *self._sampled]]
        slices = (
            [rows for _, rows in table.groupby(fixed, sort=False, dropna=False)] if fixed else []
        )
        if all(len(rows.drop_duplicates(list(axes))) == 1 for rows in slices):
            yield table, ""
            return
        for index in np.unique(np.linspace(0, len(slices) - 1, _MOST_SLICES).round().astype(int)):
            rows = slices[index]
            values = {short(key): shown(rows[key].iloc[0]) for key in fixed}
            given = [f"{key} = {value}" for key, value in values.items() if value != shown(None)]
            yield rows, f", with {' and '.join(given)}" if given else ""

    def _is_grid(self, table: pd.DataFrame, keys: Sequence[str]) -> bool:
        return not set(keys) & set(self._sampled) and not table.duplicated(list(keys)).any()


def _named(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def _limits(rows: pd.DataFrame) -> tuple[float, float]:
    return rows.regret.min(), rows.regret.max()
