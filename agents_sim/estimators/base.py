"""What every estimator can do."""

import copy
from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.errors import InputError
from agents_sim.markov.histories import Histories, History

Clock: TypeAlias = Literal["step", "interaction", "pair"]


class Estimator(ABC):
    """Holds many independent tracks, such as observer-provider pairs, and serves them in batches.

    `elapsed` is the time since a track's previous outcome, or since its start: 1 means that no
    step was missed. A prediction is a row with one probability for each outcome.
    """

    outcomes: int = 2

    @abstractmethod
    def allocate(self, tracks: int) -> None:
        """Start afresh, with this many empty tracks."""

    @abstractmethod
    def observe(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> Floats:
        """Learn from outcomes in order, and return the prediction made before each."""

    @abstractmethod
    def forecast(self, tracks: Indices, elapsed: Indices) -> Floats:
        """Predict each track's next outcome, and change nothing."""

    def rearrange(self, sources: Indices) -> None:
        """Let track `i` continue the old track `sources[i]`, or start empty where that is -1.

        No old track is continued twice, and the others are dropped. Open networks need this.
        """
        raise InputError(
            f"{type(self).__name__} cannot follow a network whose edges change. Give it a "
            "method rearrange(sources), or let it define predict(history) alone."
        )

    def belong_to(self, owners: Indices) -> None:  # noqa: B027
        """Hear who holds each track, after `allocate` or `rearrange`.

        What is learned on one track may inform others with the same owner, and no more.
        """

    def uses_elapsed(self, clock: Clock) -> bool:
        """Whether missed steps matter under this clock. If not, `elapsed` is always 1."""
        return False

    def evidence(self, tracks: Indices, elapsed: Indices) -> Floats:
        """How sure each forecast is: the concentration of a Dirichlet with that mean. Optional."""
        raise NotImplementedError(f"{type(self).__name__} has no measure of its uncertainty")

    def footprint(self, tracks: float, used: float, observed: float) -> float:
        """The least bytes that it holds, once `used` of its tracks have `observed` outcomes."""
        return 8 * tracks * self.outcomes

    @property
    def has_evidence(self) -> bool:
        return type(self).evidence is not Estimator.evidence

    def predict(self, history: History) -> Floats:
        """The distribution of the outcome after `history`, in which None is a missed step."""
        histories = Histories.of([history], self.outcomes)
        elapsed = np.array([len(history) + 1 - histories.elapsed.sum()], np.int32)
        prediction: Floats = self.predict_each(histories, elapsed)[0]
        return prediction

    def predict_each(self, histories: Histories, elapsed: Indices) -> Floats:
        """Predict after each whole history, leaving this estimator's own tracks as they are."""
        tracks = np.arange(len(elapsed), dtype=np.int32)
        scratch = copy.copy(self)
        scratch.allocate(len(tracks))
        scratch.observe(histories.owners(), histories.outcomes, histories.elapsed)
        return scratch.forecast(tracks, elapsed)
