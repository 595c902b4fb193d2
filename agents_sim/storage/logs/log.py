"""A log that has been read, and the clocks of its principals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, Outcomes
from agents_sim.compiled import kernel
from agents_sim.tabular.columns import Column


@dataclass(frozen=True)
class OutcomeLog:
    """A row for each outcome, oldest first."""

    title: str
    names: Column
    principals: Indices
    """Each row's place in `names`."""
    outcomes: Outcomes
    grades: int
    """How many different outcomes there can be."""
    times: Array | None
    step: float | None
    """The length of a step, in the unit of `times`. Without it, each row is one step."""
    meaning: str
    """Which values became which outcome."""
    notes: list[str]

    def __len__(self) -> int:
        return len(self.outcomes)

    @cached_property
    def lengths(self) -> Offsets:
        """How many outcomes each principal has."""
        lengths = np.zeros(len(self.names), np.int64)
        np.add.at(lengths, self.principals, 1)
        return lengths

    @cached_property
    def clocks(self) -> tuple[Indices, Indices]:
        """Each row's step on its principal's own clock, and each principal's step at the end."""
        times = np.zeros(len(self))
        if self.step and self.times is not None:
            times = (self.times - self.times[0]).astype(np.float64) / self.step
        steps, now = np.empty(len(self), np.int32), np.zeros(len(self.names), np.int32)
        latest = np.zeros(len(now))
        _count_steps(self.principals, times, latest, now, steps)
        return steps, now + np.maximum(np.rint(times[-1] - latest), 1).astype(np.int32)


@kernel
def _count_steps(
    principals: Indices, times: Array, latest: Array, clocks: Indices, steps: Indices
) -> None:
    """A gap is rounded to whole steps, and is never less than one."""
    for row, principal in enumerate(principals):
        gap = times[row] - latest[principal] if clocks[principal] else 0.0
        clocks[principal] += max(round(gap), 1)
        steps[row], latest[principal] = clocks[principal], times[row]
