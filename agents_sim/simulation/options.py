"""What a policy may know: each observer's providers, and its trust in them."""

from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import Width, kernel, look_ahead, width
from agents_sim.errors import InputError
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.reputation.experience import Informed
from agents_sim.simulation.world import World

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
        world: World,
        group: int,
        beliefs: Tracker | Informed,
        utilities: Floats,
        decline_utility: float,
        luck: Luck,
        step: int,
    ) -> None:
        observers, self.providers = np.ascontiguousarray(world.pairs[world.pairs_of(group)].T)
        starts = np.flatnonzero(observers != np.r_[np.int32(-1), observers[:-1]])
        self.offsets: Offsets = np.append(starts, len(observers))
        self.most = int(np.diff(self.offsets).max(initial=0))
        """The most options that one observer has."""
        self.serials: Indices = world.serials[observers[starts]]
        """Those of the observers, which key their luck."""
        self.utilities, self.decline_utility = utilities, decline_utility
        self.step = step
        """The step for which choices are made next."""
        self._beliefs, self._world, self._luck, self._group = beliefs, world, luck, group
        self._all = np.arange(len(observers), dtype=np.int32)
        self._steps = np.empty(len(starts), np.int32)
        self._values: Floats | None = None

    def __len__(self) -> int:
        return len(self.providers)

    def trust(self, options: Indices | None = None) -> Floats:
        return self._beliefs.forecast(self._all if options is None else options, self.step)

    def evidence(self) -> Floats:
        return self._beliefs.evidence(self._all, self.step)

    def values(self) -> Floats:
        """The expected utility of each option, or its score under a scheme that only ranks."""
        if isinstance(self._beliefs, Informed):
            return self._beliefs.values(self.utilities, self.step)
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

    def learn(self, options: Indices, outcomes: Outcomes, predictions: Floats) -> None:
        """End the step with its outcomes, and write down the prediction made before each."""
        steps = self._steps[: len(options)]
        steps.fill(self.step)
        predictions[:] = self._beliefs.observe(options, outcomes, steps)
        self.step += 1
        if self._beliefs.ages:
            self._values = None
        elif self._values is not None:
            self._revalue(options, self._values)

    def menus(self) -> Iterator[list[Option]]:
        """The options of each observer, for plain Python to choose from."""
        columns = self.trust().tolist(), self.values().tolist(), range(len(self))
        flat = list(map(Option, self._world.ids(self.providers), *columns))
        return (flat[first:stop] for first, stop in pairwise(self.offsets.tolist()))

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
    for row in range(len(options)):
        look_ahead(values, options, row)
        value = 0.0
        for outcome in range(len(each)):
            value += trust[row, outcome] * utilities[outcome]
        values[np.uint32(options[row])] = value
