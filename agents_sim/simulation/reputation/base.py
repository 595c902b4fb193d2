"""What every reputation scheme is given, and what it must do."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Offsets, Outcomes
from agents_sim.simulation.world import World


class Opinions(NamedTuple):
    """What observers hold, or claim to hold, from their own experience. A row for each pair."""

    trust: Floats
    counts: Floats
    """Of each outcome: weighted as a Beta estimator weights them, and otherwise plain."""
    dates: Indices
    """The step of the latest outcome. 0 means that there is no opinion, and no counts."""

    def withheld(self, rows: Array) -> "Opinions":
        return Opinions(self.trust, self.counts * ~rows[:, None], self.dates * ~rows)


class Circle(NamedTuple):
    """Whom a group asks: about option `i`, the witnesses at `offsets[i]:offsets[i + 1]`."""

    offsets: Offsets
    pairs: Indices
    """The row of each witness's opinion."""
    ties: Indices
    """Numbers each (observer, witness). Each identity of a Sybil is another witness."""
    observer_of_option: Indices
    observer_of_tie: Indices
    tie_sources: Indices
    """The number that each tie had before the network changed, or -1."""
    observer_sources: Indices
    pair_sources: Indices
    world: World
    options: slice
    """The group's own rows of `world.pairs`."""
    identities: Indices
    """By group, how many identities a member speaks with."""
    outcomes: int


class Scheme(ABC):
    """Serves one group. `own` has a row for each of its options."""

    needs_counts: ClassVar[bool] = False
    needs_two_outcomes: ClassVar[bool] = False
    only_ranks: ClassVar[bool] = False

    prior: float = 1.0
    """The simulation sets it to that of the group's estimator."""

    def join(self, circle: Circle) -> None:
        """Called at the start, and whenever the network has changed."""
        self.circle = circle

    @abstractmethod
    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        """Digest what witnesses say. An audit calls this on a shallow copy, so bind new arrays."""

    @abstractmethod
    def combine(self, own: Opinions, step: int) -> Floats:
        """Trust in each option, or if the scheme only ranks, a score."""

    def learn(self, own: Opinions, options: Indices, outcomes: Outcomes) -> None:  # noqa: B027
        """Judge the witnesses by a step's outcomes, which `own` does not yet include."""

    def evidence(self, own: Opinions) -> Floats:
        """How many outcomes the hearsay on each option is worth."""
        return np.zeros(len(own.dates))

    def credibility(self) -> Floats:
        """How much each witness in the circle was last believed, on any scale."""
        return np.ones(len(self.circle.pairs))
