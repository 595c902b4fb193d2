"""Plays a log to one estimator, and totals its scores in memory that does not grow with the log."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from agents_sim.analysis import scores
from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import Width, kernel, width
from agents_sim.estimators import estimator
from agents_sim.estimators.base import Clock
from agents_sim.estimators.tracker import Tracker
from agents_sim.specs import Spec
from agents_sim.storage.logs import OutcomeLog

BINS = 10
_NUMBERS_AT_ONCE = 1 << 16
_MOST_WATCHED, _MOST_POINTS = 3, 200
_STRETCHES, _SHORTEST_STRETCH, _MOST_UNITS = 40, 10, 1024


class Playback:
    """Iterating gives stretches of rows, each with the predictions made before its outcomes."""

    def __init__(self, log: OutcomeLog, spec: Spec) -> None:
        self._log = log
        owners = np.zeros(len(log.names), np.int32)  # One reader sees every principal.
        clock: Clock = "step" if log.step else "interaction"
        self._tracker = Tracker(estimator(spec, log.grades), owners, clock)
        # An estimator that ignores time is spared the counting of steps.
        self._steps, self._now = log.clocks if self._tracker.ages else (log.principals, owners)

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        log, size = self._log, _NUMBERS_AT_ONCE // self._log.grades
        for first in range(0, len(log), size):
            rows = slice(first, first + size)
            yield (
                rows,
                self._tracker.observe(log.principals[rows], log.outcomes[rows], self._steps[rows]),
            )

    def trust(self) -> Floats:
        """Each principal's next outcome, as predicted at the end of the log."""
        everyone = np.arange(len(self._now), dtype=np.int32)
        return self._tracker.forecast(everyone, self._now)


class Watched(NamedTuple):
    """The rows of the busiest principals, in stretches that each become a point of a plot."""

    rows: Offsets
    points: Offsets
    """The point of each of those rows."""
    starts: Offsets
    """The first row of each point."""

    @classmethod
    def of(cls, log: OutcomeLog) -> "Watched":
        rows, points, starts = [], [], np.empty(0, np.int64)
        for principal in np.argsort(-log.lengths, kind="stable")[:_MOST_WATCHED].tolist():
            rows.append(np.flatnonzero(log.principals == principal))
            each = -(-len(rows[-1]) // _MOST_POINTS)
            points.append(len(starts) + np.arange(len(rows[-1])) // each)
            starts = np.r_[starts, rows[-1][::each]]
        order = np.argsort(np.concatenate(rows), kind="stable")
        return cls(np.concatenate(rows)[order], np.concatenate(points)[order], starts)


class Totals(NamedTuple):
    """The first five are sums, with a row for each unit and a column for each bin of trust."""

    outcomes: Floats
    log_loss: Floats
    brier: Floats
    predicted: Floats
    observed: Floats
    watched: Floats
    """The trust before the watched rows, summed for each point."""
    trust: Floats
    """The trust in each principal at the end."""


def total_scores(
    log: OutcomeLog, spec: Spec, units: Indices, watched: Watched, advance: Callable[[int], object]
) -> Totals:
    """Trust is the chance of success, or with grades, the expected one on a scale of 0 to 1."""
    sums, seen = np.zeros((units.max() + 1, BINS, 5)), np.zeros(len(watched.starts))
    playback = Playback(log, spec)
    for rows, predictions in playback:
        trust = np.empty(len(predictions))
        outcomes = log.outcomes[rows]
        losses = scores.log_loss(predictions, outcomes)
        _add(sums, units[rows], predictions, outcomes, losses, width(log.grades), trust)
        part = slice(*np.searchsorted(watched.rows, [rows.start, rows.stop]))
        seen += np.bincount(watched.points[part], trust[watched.rows[part] - rows.start], len(seen))
        advance(len(trust))
    counts, log_loss, brier, predicted, observed = np.moveaxis(sums, -1, 0)
    at_end = playback.trust() @ np.linspace(0, 1, log.grades)
    return Totals(counts, log_loss, brier, predicted, observed, seen, at_end)


def units_of(log: OutcomeLog) -> Indices:
    """Sort the rows into units that can be taken as independent, for intervals.

    A principal's outcomes depend on each other, so its history is one unit, unless it is so large
    a part of the log that it must be cut into stretches. Many small units are pooled.
    """
    longest = max(-(-len(log) // _STRETCHES), _SHORTEST_STRETCH)
    stretches = -(-log.lengths // longest)
    units = np.empty(len(log), np.int32)
    sizes = -(-log.lengths // stretches)
    cursors = np.stack([np.cumsum(stretches) - stretches, sizes, sizes], axis=1).astype(np.int32)
    _number_units(log.principals, cursors, units)
    return units


@kernel
def _number_units(principals: Indices, cursors: Indices, units: Indices) -> None:
    """A cursor holds a principal's present unit, the room left in it, and the size of each."""
    for row, principal in enumerate(principals):
        if cursors[principal, 1] == 0:
            cursors[principal, 0] += 1
            cursors[principal, 1] = cursors[principal, 2]
        cursors[principal, 1] -= 1
        units[row] = cursors[principal, 0] % _MOST_UNITS


@kernel
def _add(
    sums: Floats,
    units: Indices,
    predictions: Floats,
    outcomes: Outcomes,
    losses: Floats,
    each: Width,
    trust: Floats,
) -> None:
    best = len(each) - 1
    for row, unit in enumerate(units):
        expected = 0.0
        for outcome in range(len(each)):
            expected += predictions[row, outcome] * outcome / best
        trust[row] = expected
        cell = sums[unit, min(max(int(expected * BINS), 0), BINS - 1)]
        cell[0] += 1
        cell[1] += losses[row]
        cell[2] += scores.brier_of_one(predictions[row], outcomes[row], each)
        cell[3] += expected
        cell[4] += outcomes[row] / best
