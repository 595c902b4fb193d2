"""How providers act: the catalogue of behaviours, and those that are hidden Markov models."""

from abc import ABC, abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from agents_sim import markov
from agents_sim.arrays import MAX_OUTCOMES, Floats
from agents_sim.errors import InputError
from agents_sim.events.structure import EventStructure
from agents_sim.markov.distributions import checked_distributions, checked_parameters
from agents_sim.markov.packing import pack, stack
from agents_sim.simulation.scripts import Drift, ExitScam, OnOff, as_script
from agents_sim.specs import Catalogue, Positive, Probability, Spec


class Markovian(ABC):
    @abstractmethod
    def models(self, members: int, rng: np.random.Generator) -> Floats:
        """A stack of packed HMMs: one for each member of a group, or one that all share."""


class Explicit(Markovian):
    """Any HMM, given by its matrices."""

    def __init__(self, initial: Any, transition: Any, emission: Any) -> None:
        self.initial, self.transition, self.emission = checked_parameters(
            initial, transition, emission
        )

    def models(self, members: int, rng: np.random.Generator) -> Floats:
        return pack(self.initial, self.transition, self.emission)[None]


class Fixed(Explicit):
    """The same odds for ever: the chance of `success`, or `probabilities` for each outcome."""

    def __init__(self, success: Probability | None = None, probabilities: Any = None) -> None:
        if (success is None) == (probabilities is None):
            raise InputError("give either success = 0.8 or probabilities = [0.1, 0.2, 0.7].")
        odds = probabilities if success is None else [1 - success, success]
        super().__init__([1], [[1]], [checked_distributions("probabilities", odds, dimensions=1)])
        self.success, self.probabilities = success, probabilities


class Paper(Explicit):
    """Four states from always failing to always succeeding (equations 23 and 24)."""

    def __init__(self, stability: Probability = 0.9) -> None:
        emission = [[1, 0], [0.7, 0.3], [0.3, 0.7], [0, 1]]
        super().__init__([0.25] * 4, _sticky(4, stability), emission)
        self.stability = stability


class Example1(Explicit):
    """The paper's Example 1: a bad state and a good one, both fairly stable."""

    def __init__(self) -> None:
        super().__init__([0.5, 0.5], [[0.88, 0.12], [0.1, 0.9]], [[0.95, 0.05], [0.05, 0.95]])


class Random(Markovian):
    """An HMM of its own for each member.

    A state lasts with probability `stability`, and where it then leads is drawn uniformly. Each
    state's odds come from a Dirichlet distribution: a low `concentration` makes them extreme.
    """

    def __init__(
        self,
        states: Annotated[int, Field(ge=1, le=64)] = 2,
        outcomes: Annotated[int, Field(ge=2, le=MAX_OUTCOMES)] = 2,
        stability: Probability = 0.9,
        concentration: Positive = 1.0,
    ) -> None:
        self.states, self.outcomes = states, outcomes
        self.stability, self.concentration = stability, concentration

    def models(self, members: int, rng: np.random.Generator) -> Floats:
        states = self.states
        transition = np.ones((members, states, states))
        if states > 1:
            exits = rng.dirichlet(np.ones(states - 1), (members, states)) * (1 - self.stability)
            transition *= self.stability
            transition[:, ~np.eye(states, dtype=bool)] = exits.reshape(members, states**2 - states)
        emission = rng.dirichlet(np.full(self.outcomes, self.concentration), (members, states))
        # Number the states from worst to best, so that a state means the same in every member.
        order = np.argsort(emission @ np.arange(self.outcomes), axis=1)
        emission = np.take_along_axis(emission, order[..., None], axis=1)
        return pack(np.full((members, states), 1 / states), transition, emission)


class Protocol(Markovian):
    """Each hidden state gives every event a chance within its cell, and so emits whole runs.

    Without a `transition` matrix, a state lasts with probability `stability`.
    """

    events: EventStructure | None = None

    def __init__(
        self,
        states: Annotated[list[dict[str, Probability]], Field(min_length=1, max_length=64)],
        stability: Probability = 0.9,
        transition: Any = None,
        initial: Any = None,
    ) -> None:
        self.states, self.stability = states, stability
        self.transition, self.initial = transition, initial

    def models(self, members: int, rng: np.random.Generator) -> Floats:
        if self.events is None:
            raise InputError("a protocol needs events. Give the scenario an [events] table.")
        count = len(self.states)
        return Explicit(
            np.full(count, 1 / count) if self.initial is None else self.initial,
            _sticky(count, self.stability) if self.transition is None else self.transition,
            [self.events.distribution(chances) for chances in self.states],
        ).models(members, rng)


def _sticky(states: int, stability: float) -> Floats:
    """Equation 23: a state lasts with probability `stability`, or else leads to any other."""
    if states == 1:
        return np.ones((1, 1))
    return np.where(np.eye(states), stability, (1 - stability) / (states - 1))


class _Behaviours(Catalogue):
    def spec(self, given: object) -> Spec:
        if hasattr(given, "emission"):  # An `HMM`, recognised without importing Numba.
            parts = ("initial", "transition", "emission")
            given = {"kind": "hmm"} | {part: getattr(given, part).tolist() for part in parts}
        return super().spec(given)


BEHAVIOURS = _Behaviours(
    "behaviour",
    {
        "fixed": Fixed,
        "paper": Paper,
        "example-1": Example1,
        "hmm": Explicit,
        "random": Random,
        "protocol": Protocol,
        "on-off": OnOff,
        "exit-scam": ExitScam,
        "drift": Drift,
    },
    methods=("hmm", "distribution", "models", "distributions"),
)


def is_scripted(behaviour: object) -> bool:
    return hasattr(behaviour, "distribution") or hasattr(behaviour, "distributions")


def models_of(behaviour: Any, members: int, rng: np.random.Generator) -> Floats:
    """`Markovian.models`, also for a user's class that defines `hmm(rng)`."""
    if isinstance(behaviour, Markovian):
        return behaviour.models(members, rng)
    drawn = [behaviour.hmm(rng) for _ in range(max(members, 1))]
    if any(not isinstance(hmm, markov.HMM) or hmm.outcomes != drawn[0].outcomes for hmm in drawn):
        raise InputError(
            f"{type(behaviour).__name__}.hmm() must return an agents_sim.HMM, always with the "
            "same number of outcomes."
        )
    return stack([hmm.packed[None] for hmm in drawn], drawn[0].outcomes)


def outcomes_of(behaviour: Any) -> int:
    if is_scripted(behaviour):
        return int(as_script(behaviour).distributions(np.ones(1, np.int32), np.zeros(1)).shape[1])
    _, rows, states = models_of(behaviour, 1, np.random.default_rng(0)).shape
    return int(rows - 1 - states)
