"""Sums over one replicate's log, taken a part at a time so that memory stays flat."""

from collections import defaultdict

import numpy as np

from agents_sim.analysis import scores
from agents_sim.analysis.noticing import Falls
from agents_sim.analysis.rescoring import Rescorer
from agents_sim.arrays import Array, Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import kernel
from agents_sim.simulation.directory import Directory
from agents_sim.simulation.records import Columns, Records
from agents_sim.simulation.world import World
from agents_sim.storage.manifest import Outline

BATCHES = 32
CALIBRATION_BINS = 10
_PERIODS = 50
_NUMBERS_AT_ONCE = 1 << 15  # The temporary arrays then stay in the cache.
_OF_VISITS = (
    "interactions",
    "successes",
    "utility",
    "regret",
    "error",
    "floor",
    "log_loss",
    "brier",
)


def period_ends(steps: int, warmup: int) -> Offsets:
    """The last step of each period. The warm-up ends with one of them."""
    length = -(-steps // _PERIODS)
    return np.unique([*range(length, steps, length), min(warmup, steps) or steps, steps])


class Tally:
    """Each of `sums` has the axes (batch, group, x), a batch being some of a group's observers.

    x is the period, or after the warm-up: the calibration bin, the outcome, or another group.
    With `estimator`, predictions are those that it would have made.
    """

    def __init__(
        self, outline: Outline, world: World, ends: Offsets, warmup: int, estimator: object = None
    ) -> None:
        self._outline, self._ends, self._warmup = outline, ends, warmup
        self._utilities = np.array(outline.utilities)
        self._directory = directory = Directory(world)
        self._rescorer = (
            Rescorer(estimator, directory, world.models, outline) if estimator else None
        )
        has_floor = outline.clock != "interaction" and len(world.models)
        self._oracle = Rescorer("oracle", directory, world.models, outline) if has_floor else None
        self._falls = Falls(len(world.pairs))

        groups = len(outline.groups)
        self._of_visits = np.zeros((BATCHES, groups, len(ends), len(_OF_VISITS)))
        self._binned = np.zeros((BATCHES, groups, CALIBRATION_BINS, 3))
        self._outcomes = np.zeros((BATCHES, groups, len(self._utilities)))
        self._served = np.zeros((BATCHES, groups, groups, 2))
        self.sums: dict[str, Floats] = defaultdict(lambda: np.zeros((BATCHES, groups, len(ends))))
        self.sums |= _named(self._of_visits, *_OF_VISITS) | {"outcomes": self._outcomes}
        self.sums |= _named(self._binned, "binned", "binned_chances", "binned_successes")
        self.sums |= _named(self._served, "served", "served_regret")
        for name in ("audits", "harm", "detections", "detection"):
            self.sums[name] = np.zeros((BATCHES, groups, groups))
        self.traffic = np.zeros((groups, groups, len(ends)))
        """Visits by (observing group, serving group, period)."""
        self.group_of_node, self.load = world.group_of_node, np.zeros(len(world.nodes), np.int64)
        """By serial, for all who were ever there."""
        observers = world.pairs[np.diff(world.pairs[:, 0], prepend=-1) != 0, 0]
        self.idle = self.members - np.bincount(world.group_of_node[observers], minlength=groups)

    @property
    def members(self) -> Offsets:
        return np.bincount(self.group_of_node + 1, minlength=len(self.traffic) + 1)[1:]

    def add(self, records: Records) -> None:
        records = self._directory.enter(records)
        if self._directory.sources is not None:
            self._falls.rearrange(self._directory.sources)
        if len(joined := records.turnover["group_index"][records.turnover["present"]]):
            self.group_of_node = np.concatenate([self.group_of_node, joined])
            self.load = np.pad(self.load, (0, len(joined)))
        visits, snapshots = dict(records.interactions), dict(records.snapshots)
        if self._rescorer:
            visits["predicted"], snapshots["predicted"] = self._rescorer.predict(records)
            snapshots["score"] = snapshots["predicted"] @ self._utilities
        if self._oracle:
            visits["oracle"], snapshots["oracle"] = self._oracle.predict(records)
        visits["period"] = self._periods(visits)
        size = _NUMBERS_AT_ONCE // len(self._utilities)
        for first in range(0, len(visits["step"]), size):
            part = slice(first, first + size)
            self._add_visits({name: column[part] for name, column in visits.items()})
        declines = records.declines
        if len(declines["step"]):
            self._add(self._cells(declines), declines=None, regret=declines["regret"])
        self.sums["decisions"] = self.sums["interactions"] + self.sums["declines"]
        self._add_snapshots(snapshots)
        if len(records.consultations["step"]) or len(records.audits["step"]):
            self._add_hearsay(records.consultations, records.audits)

    def close(self, *, keep_batches: bool) -> None:
        """Add the sums that follow from others, and let go of all that only `add` needs."""
        sums = self.sums
        shares = sums["decisions"] / np.maximum(sums["decisions"].sum(axis=0), 1)
        sums["opinions"] = sums["opinions"].sum(axis=0) * shares
        costs = np.array([[group.opinion_cost] for group in self._outline.groups])
        sums["utility"] += (
            sums["declines"] * self._outline.decline_utility - sums["opinions"] * costs
        )
        sums["unnoticed"] *= self._outline.snapshot_interval
        with np.errstate(invalid="ignore"):
            sums["excess"] = sums["error"] - sums["floor"]
        if not keep_batches:
            sums |= {name: each.sum(axis=0, keepdims=True) for name, each in sums.items()}
        del self._directory, self._rescorer, self._oracle, self._falls
        del self._of_visits, self._binned, self._outcomes, self._served

    def _add_visits(self, visits: Columns) -> None:
        predicted, outcomes, directory = visits["predicted"], visits["outcome"], self._directory
        _add_visits(
            directory["observer_serial"],
            directory["group_index"],
            directory["provider_serial"],
            self.group_of_node,
            self._utilities,
            int(np.searchsorted(self._ends, self._warmup, side="right")),
            visits["period"],
            visits["pair"],
            outcomes,
            predicted,
            visits["regret"],
            scores.relative_entropy(visits["truth"], predicted),
            _floor(visits),
            scores.log_loss(predicted, outcomes),
            scores.brier(predicted, outcomes),
            self._of_visits,
            self._binned,
            self._outcomes,
            self._served,
            self.traffic,
            self.load,
        )

    def _add_snapshots(self, snapshots: Columns) -> None:
        pairs, cells = snapshots["pair"], self._cells(snapshots)
        errors = scores.relative_entropy(snapshots["truth"], snapshots["predicted"])
        self._add(cells, snapshots=None, error_all=errors, floor_all=_floor(snapshots))
        levels = (self._utilities - self._utilities[0]) / (np.ptp(self._utilities) or 1)
        worth = snapshots["truth"] @ levels
        falls, unnoticed = self._falls.follow(pairs, worth, snapshots["predicted"] @ levels)
        self._add(cells, falls=falls, unnoticed=unnoticed)
        views = snapshots["step"].astype(np.int64) << 32 | self._directory["observer_serial"][pairs]
        starts = np.flatnonzero(np.diff(views, prepend=-1, append=-1))
        if len(starts):
            ranks = scores.rank_correlation(worth, snapshots["score"], starts)
            known = ~np.isnan(ranks)
            self._add(cells[starts[:-1]][known], rankings=None, rank_correlation=ranks[known])

    def _add_hearsay(self, consultations: Columns, audits: Columns) -> None:
        """These are logged for whole groups, so they go to the first batch."""
        cells = consultations["group_index"] * len(self._ends) + self._periods(consultations)
        self._add(cells, opinions=consultations["opinions"])
        cells = audits["group_index"] * len(self.traffic) + audits["liars_index"]
        warm = audits["step"] > self._warmup
        self._add(cells[warm], audits=None, harm=audits["harm"][warm])
        known = warm & ~np.isnan(audits["detection"])
        self._add(cells[known], detections=None, detection=audits["detection"][known])

    def _periods(self, rows: Columns) -> Indices:
        stops = np.searchsorted(rows["step"], self._ends.astype(np.int32), side="right")
        stops[-1] = len(rows["step"])
        return np.repeat(np.arange(len(stops), dtype=np.int32), np.diff(stops, prepend=0))

    def _cells(self, rows: Columns) -> Offsets:
        batches = self._directory["observer_serial"].take(rows["pair"]) % BATCHES
        groups = batches * len(self.traffic) + self._directory["group_index"].take(rows["pair"])
        cells: Offsets = groups * len(self._ends) + self._periods(rows)
        return cells

    def _add(self, cells: Array, **columns: Array | None) -> None:
        """Add each column's values, or else count the rows."""
        for name, values in columns.items() if len(cells) else ():
            sums = self.sums[name]
            sums += np.bincount(cells, values, sums.size).reshape(sums.shape)


def _named(sums: Floats, *names: str) -> dict[str, Floats]:
    return {name: sums[..., column] for column, name in enumerate(names)}


def _floor(rows: Columns) -> Floats:
    if "oracle" not in rows:
        return np.full(len(rows["step"]), np.nan)
    return scores.relative_entropy(rows["truth"], rows["oracle"])


@kernel
def _add_visits(
    observers: Indices,
    groups: Indices,
    providers: Indices,
    group_of_node: Indices,
    utilities: Floats,
    first_warm_period: int,
    periods: Indices,
    pairs: Indices,
    outcomes: Outcomes,
    predicted: Floats,
    regrets: Floats,
    errors: Floats,
    floors: Floats,
    log_losses: Floats,
    briers: Floats,
    sums: Floats,
    binned: Floats,
    by_outcome: Floats,
    served: Floats,
    traffic: Floats,
    load: Offsets,
) -> None:
    best = len(utilities) - 1
    for row in range(len(pairs)):
        pair, period, outcome = (
            np.uint32(pairs[row]),
            np.uint32(periods[row]),
            np.uint16(outcomes[row]),
        )
        batch, group = np.uint32(observers[pair] & BATCHES - 1), np.uint32(groups[pair])
        provider = np.uint32(providers[pair])
        server, success = np.uint32(group_of_node[provider]), np.float64(outcome == best)
        of_choice = 1.0, success, utilities[outcome], regrets[row]
        of_prediction = errors[row], floors[row], log_losses[row], briers[row]
        for column in range(4):  # In the order of `_OF_VISITS`.
            sums[batch, group, period, column] += of_choice[column]
            sums[batch, group, period, 4 + column] += of_prediction[column]
        traffic[group, server, period] += 1
        if period >= first_warm_period:
            load[provider] += 1
            by_outcome[batch, group, outcome] += 1
            served[batch, group, server, 0] += 1
            served[batch, group, server, 1] += regrets[row]
            chance = predicted[row, best]
            if chance >= 0:
                place = min(int(chance * CALIBRATION_BINS), CALIBRATION_BINS - 1)
                binned[batch, group, place, 0] += 1
                binned[batch, group, place, 1] += chance
                binned[batch, group, place, 2] += success
