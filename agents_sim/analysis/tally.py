"""Sums over one replicate's log, taken a part at a time so that memory stays flat."""

from collections import defaultdict

import numpy as np

from agents_sim.analysis import scores
from agents_sim.analysis.rescoring import Rescorer
from agents_sim.arrays import Array, Floats, Offsets
from agents_sim.simulation.records import Columns, Records, World
from agents_sim.storage.manifest import Outline

METRICS = {
    "success_rate": ("successes", "interactions"),
    "mean_utility": ("utility", "decisions"),
    "regret": ("regret", "decisions"),
    "participation": ("interactions", "decisions"),
    "estimation_error": ("error", "interactions"),
    "floor": ("floor", "interactions"),
    "excess": ("excess", "interactions"),
    "estimation_error_all": ("error_all", "snapshots"),
    "floor_all": ("floor_all", "snapshots"),
    "log_loss": ("log_loss", "interactions"),
    "brier": ("brier", "interactions"),
    "rank_correlation": ("rank_correlation", "rankings"),
}
"""Each metric is one sum divided by another."""

BATCHES = 32
CALIBRATION_BINS = 10
_PERIODS = 100
_ROWS_AT_ONCE = 1 << 14  # The temporary arrays then stay in the cache.


def period_ends(steps: int, warmup: int) -> Offsets:
    """The last step of each period. The warm-up ends with one of them."""
    length = -(-steps // _PERIODS)
    return np.unique([*range(length, steps, length), min(warmup, steps) or steps, steps])


class Tally:
    """`sums[name]` has the axes (batch, group, period), or for calibration (batch, group, bin).

    A batch is some of a group's observers.
    """

    def __init__(self, outline: Outline, world: World, ends: Offsets, warmup: int) -> None:
        self._outline, self._ends, self._warmup = outline, ends, warmup
        self._utilities = np.array(outline.utilities)
        groups = len(outline.groups)
        self._observers, self._providers = np.ascontiguousarray(world.pairs.T)
        self.group_of_node = world.group_of_node
        nth = np.cumsum(np.diff(self._observers, prepend=-1) != 0, dtype=np.int32)
        self._cell_of_pair = nth % BATCHES * groups + world.group_of_node[self._observers]
        self._oracle = (
            None if outline.clock == "interaction" else Rescorer("oracle", world, outline)
        )

        self.sums: dict[str, Floats] = defaultdict(lambda: np.zeros((BATCHES, groups, len(ends))))
        for name in ("binned", "binned_chances", "binned_successes"):
            self.sums[name] = np.zeros((BATCHES, groups, CALIBRATION_BINS))
        self.traffic = np.zeros((groups, groups, len(ends)))
        """Visits by (observing group, serving group, period)."""
        self.load = np.zeros(len(world.network), np.int64)
        self.members = np.bincount(world.group_of_node + 1, minlength=groups + 1)[1:]
        self.active = np.bincount(world.group_of_node[np.unique(self._observers)], minlength=groups)

    def add(self, records: Records) -> None:
        visits, declines, snapshots = (dict(table) for table in records)
        if self._oracle:
            visits["oracle"], snapshots["oracle"] = self._oracle.predict(records)
        for first in range(0, len(visits["step"]), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            self._add_visits({name: column[part] for name, column in visits.items()})
        utility = np.full(len(declines["step"]), self._outline.decline_utility)
        self._add(self._cells(declines), declines=None, utility=utility, regret=declines["regret"])
        self._add_snapshots(snapshots)

    def close(self, *, keep_batches: bool) -> None:
        """Add the sums that follow from others, and let go of all that only `add` needs."""
        with np.errstate(invalid="ignore"):
            self.sums["excess"] = self.sums["error"] - self.sums["floor"]
        self.sums["decisions"] = self.sums["interactions"] + self.sums["declines"]
        if not keep_batches:
            self.sums |= {name: sums.sum(axis=0, keepdims=True) for name, sums in self.sums.items()}
        del self._oracle, self._observers, self._providers, self._cell_of_pair

    def _add_visits(self, visits: Columns) -> None:
        predicted, outcomes = visits["predicted"], visits["outcome"]
        successes = (outcomes == len(self._utilities) - 1).astype(np.float64)
        batches, periods = self._cell_of_pair.take(visits["pair"]), self._periods(visits)
        self._add(
            batches * len(self._ends) + periods,
            interactions=None,
            successes=successes,
            utility=self._utilities.take(outcomes),
            regret=visits["regret"],
            error=scores.relative_entropy(visits["truth"], predicted),
            floor=_floor(visits),
            log_loss=scores.log_loss(predicted, outcomes),
            brier=scores.brier(predicted, outcomes),
        )
        groups, providers = len(self.traffic), self._providers.take(visits["pair"])
        routes = batches % groups * groups + self.group_of_node.take(providers)
        _accumulate(self.traffic, routes * len(self._ends) + periods)

        warm = slice(np.searchsorted(visits["step"], self._warmup, side="right"), None)
        np.add.at(self.load, providers[warm], 1)
        chances = np.nan_to_num(predicted[warm, -1])
        bins = np.minimum((chances * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
        cells = batches[warm] * CALIBRATION_BINS + bins
        self._add(cells, binned=None, binned_chances=chances, binned_successes=successes[warm])

    def _add_snapshots(self, snapshots: Columns) -> None:
        truth, predicted, cells = snapshots["truth"], snapshots["predicted"], self._cells(snapshots)
        errors = scores.relative_entropy(truth, predicted)
        self._add(cells, snapshots=None, error_all=errors, floor_all=_floor(snapshots))
        views = snapshots["step"].astype(np.int64) << 32 | self._observers[snapshots["pair"]]
        starts = np.flatnonzero(np.diff(views, prepend=-1, append=-1))
        if len(starts):
            ranks = scores.rank_correlation(
                truth @ self._utilities, predicted @ self._utilities, starts
            )
            known = ~np.isnan(ranks)
            self._add(cells[starts[:-1]][known], rankings=None, rank_correlation=ranks[known])

    def _periods(self, rows: Columns) -> Offsets:
        stops = np.searchsorted(rows["step"], self._ends.astype(np.int32), side="right")
        return np.repeat(np.arange(len(stops)), np.diff(stops, prepend=0))

    def _cells(self, rows: Columns) -> Offsets:
        return self._cell_of_pair[rows["pair"]] * len(self._ends) + self._periods(rows)

    def _add(self, cells: Offsets, **columns: Floats | None) -> None:
        for name, values in columns.items():
            _accumulate(self.sums[name], cells, values)


def _accumulate(sums: Floats, cells: Array, values: Floats | None = None) -> None:
    """Add the values, or else count the rows."""
    sums += np.bincount(cells, values, sums.size).reshape(sums.shape)


def _floor(rows: Columns) -> Floats:
    if "oracle" not in rows:
        return np.full(len(rows["step"]), np.nan)
    return scores.relative_entropy(rows["truth"], rows["oracle"])
