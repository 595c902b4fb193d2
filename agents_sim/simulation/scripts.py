"""Behaviours that follow a plan in time, as attackers do, and not a Markov chain."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from agents_sim.arrays import Array, Floats, Indices
from agents_sim.errors import InputError
from agents_sim.markov.distributions import checked_answers, checked_distributions
from agents_sim.specs import Count

Steps = Annotated[int, Field(ge=0, le=10**9)]


class Script(ABC):
    @abstractmethod
    def distributions(self, ages: Indices, quirks: Floats) -> Floats:
        """Each provider's odds. Its age is 1 in its first step; its quirk is fixed, in [0, 1)."""


@dataclass(kw_only=True)
class TwoFaced(Script):
    """Mixes `good` odds with `bad`. Each is a chance of success, or a list with one per outcome."""

    good: Any = 0.9
    bad: Any = 0.1

    def __post_init__(self) -> None:
        self._good, self._bad = _odds("good", self.good), _odds("bad", self.bad)
        if len(self._good) != len(self._bad):
            raise InputError("good and bad have different numbers of outcomes. Give both as lists.")

    @abstractmethod
    def badness(self, ages: Indices, quirks: Floats) -> Array: ...

    def distributions(self, ages: Indices, quirks: Floats) -> Floats:
        badness = self.badness(ages, quirks)[:, None]
        mixed: Floats = (1 - badness) * self._good + badness * self._bad
        return mixed


@dataclass
class OnOff(TwoFaced):
    """Good for `good_for` steps and bad for `bad_for`, again and again, each at its own time."""

    good_for: Count = 40
    bad_for: Count = 20
    together: bool = False

    def badness(self, ages: Indices, quirks: Floats) -> Array:
        period = self.good_for + self.bad_for
        lead = np.int64(0) if self.together else (quirks * period).astype(np.int64)
        return (ages - 1 + lead) % period >= self.good_for


@dataclass
class ExitScam(TwoFaced):
    """Good for `after` steps and up to `spread` more, and then bad for ever."""

    after: Steps = 100
    spread: Steps = 0

    def badness(self, ages: Indices, quirks: Floats) -> Array:
        return ages > self.after + np.floor(quirks * (self.spread + 1))


@dataclass
class Drift(TwoFaced):
    """Good for `after` steps, and then evenly worse `over` the next."""

    after: Steps = 0
    over: Count = 300

    def badness(self, ages: Indices, quirks: Floats) -> Array:
        return np.clip((ages - self.after) / self.over, 0, 1)


class Plain(Script):
    """Adapts a user's class that defines `distribution(age)`."""

    def __init__(self, plug_in: Any) -> None:
        self._plug_in, self._source = plug_in, f"{type(plug_in).__name__}.distribution()"
        first = plug_in.distribution(1)
        self._outcomes = len(
            checked_distributions(f"the answer of {self._source}", first, dimensions=1)
        )

    def distributions(self, ages: Indices, quirks: Floats) -> Floats:
        distinct, places = np.unique(ages, return_inverse=True)
        answers = [np.copy(self._plug_in.distribution(age)) for age in distinct.tolist()]
        return checked_answers(self._source, answers, self._outcomes)[places]


def as_script(built: object) -> Script:
    return built if isinstance(built, Script) else Plain(built)


def _odds(name: str, given: Any) -> Floats:
    if isinstance(given, int | float) and not 0 <= given <= 1:
        raise InputError(f"{name} is {given}, but a chance of success is from 0 to 1.")
    odds = [1 - given, given] if isinstance(given, int | float) else given
    return checked_distributions(name, odds, dimensions=1)
