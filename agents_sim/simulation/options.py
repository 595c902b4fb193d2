"""What a policy may know: each observer's providers, and its trust in them."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import Width, kernel, width
from agents_sim.errors import InputError
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.luck import Luck, Purpose

DECLINED = -1


class Option(NamedTuple):
    """One provider, as a policy written in plain Python sees it."""

    provider: Hashable
    trust: list[float]
    value: float
    """The expected utility under `trust`."""
    index: int  # type: ignore[assignment]


class Options:
    """A group's options, laid end to end: observer `i` has `offsets[i]:offsets[i + 1]`.

    Option `j` is track `j` of the group's estimator. Observers with no provider are left out.
    """

    def __init__(
        self,
        arcs: Indices,
        tracker: Tracker,
        *,
        utilities: Floats,
        decline_utility: float,
        ids: Sequence[Hashable],
        luck: Luck,
        group: int,
    ) -> None:
        starts = np.flatnonzero(np.diff(arcs[:, 0], prepend=-1))
        self.offsets: Offsets = np.append(starts, len(arcs))
        self.observers: Indices = arcs[starts, 0]
        self.providers: Indices = np.ascontiguousarray(arcs[:, 1])
        self.utilities, self.decline_utility = utilities, decline_utility
        self.step = 1
        """The step for which choices are made next."""
        self._tracker, self._ids, self._luck, self._group = tracker, ids, luck, group
        self._all = np.arange(len(arcs), dtype=np.int32)
        self._values: Floats | None = None

    def __len__(self) -> int:
        return len(self.providers)

    def trust(self, options: Indices | None = None) -> Floats:
        return self._tracker.forecast(self._all if options is None else options, self.step)

    def evidence(self) -> Floats:
        return self._tracker.evidence(self._all, self.step)

    def values(self) -> Floats:
        """The expected utility of each option."""
        if self._values is None:
            self._values = np.empty(len(self))
            self._revalue(self._all, self._values)
        return self._values

    @property
    def luck(self) -> tuple[int, int]:
        """The key and the step to give to `uniform`."""
        return self._luck.key(Purpose.CHOICE), self.step

    def generator(self) -> np.random.Generator:
        return self._luck.generator(Purpose.CHOICE, self._group, self.step)

    def learn(self, options: Indices, outcomes: Outcomes, steps: Indices) -> Floats:
        """End the step with its outcomes, and return the prediction made before each."""
        predictions = self._tracker.observe(options, outcomes, steps)
        self.step += 1
        if self._tracker.ages:
            self._values = None
        elif self._values is not None:
            self._revalue(options, self._values)
        return predictions

    def menus(self, first: int = 0, stop: int | None = None) -> Iterator[list[Option]]:
        """The options of each observer in a range, for plain Python to choose from."""
        bounds = self.offsets[first : None if stop is None else stop + 1].tolist()
        options = self._all[bounds[0] : bounds[-1]]
        trust = self.trust(options)
        providers = [self._ids[node] for node in self.providers[options].tolist()]
        columns = providers, trust.tolist(), (trust @ self.utilities).tolist(), options.tolist()
        flat = list(map(Option, *columns))
        return (flat[start - bounds[0] : end - bounds[0]] for start, end in pairwise(bounds))

    def index_of(self, choice: object, observer: int, chooser: str, declines: bool) -> int:
        """Check what a user's `choose` returned."""
        if choice is None and declines:
            return DECLINED
        first, stop = self.offsets[observer], self.offsets[observer + 1]
        if isinstance(choice, Option) and first <= choice.index < stop:
            return choice.index
        raise InputError(
            f"{chooser}.choose() returned {choice!r:.60}. It must return one of the options that "
            "it was given, or None if its class sets declines = True."
        )

    def _revalue(self, options: Indices, values: Floats) -> None:
        _weigh(options, self.trust(options), self.utilities, width(len(self.utilities)), values)


@kernel
def _weigh(options: Indices, trust: Floats, utilities: Floats, each: Width, values: Floats) -> None:
    for row, option in enumerate(options):
        value = 0.0
        for outcome in range(len(each)):
            value += trust[row, outcome] * utilities[outcome]
        values[option] = value
