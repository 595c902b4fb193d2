"""What witnesses say when they are asked."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from agents_sim.arrays import Array, Floats
from agents_sim.markov.distributions import checked_answers
from agents_sim.simulation.reputation.base import Opinions
from agents_sim.simulation.scripts import Steps
from agents_sim.specs import Catalogue, Positive


class Question(NamedTuple):
    step: int
    about_allies: Array
    """For each opinion, whether its provider is in an allied group."""
    rng: np.random.Generator


@dataclass(kw_only=True)
class Reporting(ABC):
    after: Steps = 0
    """The witness is honest for this many steps first."""
    sybils: Annotated[int, Field(ge=0, le=1000)] = 0
    """Further identities that say the same."""

    @abstractmethod
    def distort(self, honest: Opinions, question: Question) -> Opinions: ...

    def attacks(self, step: int) -> bool:
        return step > self.after


@dataclass
class Honest(Reporting):
    def distort(self, honest: Opinions, question: Question) -> Opinions:
        return honest

    def attacks(self, step: int) -> bool:
        return self.sybils > 0


@dataclass
class Invert(Reporting):
    """Swaps good and bad."""

    def distort(self, honest: Opinions, question: Question) -> Opinions:
        return Opinions(honest.trust[:, ::-1], honest.counts[:, ::-1], honest.dates)


@dataclass
class Silent(Reporting):
    def distort(self, honest: Opinions, question: Question) -> Opinions:
        return honest.withheld(np.ones(len(honest.dates), np.bool_))


@dataclass
class Exaggerate(Reporting):
    """Raises the odds to the power `factor`, and claims `factor` times the experience."""

    factor: Annotated[float, Field(ge=1, le=100)] = 3.0

    def distort(self, honest: Opinions, question: Question) -> Opinions:
        trust = honest.trust**self.factor
        trust /= trust.sum(axis=1, keepdims=True)
        return Opinions(trust, trust * _totals(honest) * self.factor, honest.dates)


@dataclass(kw_only=True)
class Inventing(Reporting):
    claims: Positive = 10.0
    """The number of fresh outcomes that an invented opinion claims to rest on."""

    def _invented(self, shares: Floats, step: int) -> Opinions:
        counts = shares * self.claims
        trust = (counts + 1) / (self.claims + shares.shape[1])
        return Opinions(trust, counts, np.full(len(shares), max(step - 1, 1), np.int32))


@dataclass
class Random(Inventing):
    """Invents new odds each time."""

    def distort(self, honest: Opinions, question: Question) -> Opinions:
        rows, outcomes = honest.trust.shape
        return self._invented(question.rng.dirichlet(np.ones(outcomes), rows), question.step)


@dataclass(kw_only=True)
class Collude(Inventing):
    """Praises the groups that are its `allies`, by default its own, and slanders all others."""

    allies: str | list[str] | None = None

    def distort(self, honest: Opinions, question: Question) -> Opinions:
        worst, *_, best = np.eye(honest.trust.shape[1])
        invented = self._invented(
            np.where(question.about_allies[:, None], best, worst), question.step
        )
        truthful = self._tells_the_truth(question.about_allies)
        invented.trust[truthful] = honest.trust[truthful]
        invented.counts[truthful] = honest.counts[truthful]
        invented.dates[truthful] = honest.dates[truthful]
        return invented

    def _tells_the_truth(self, about_allies: Array) -> Array:
        return np.zeros_like(about_allies)


class BadMouth(Collude):
    """Slanders all but its allies."""

    def _tells_the_truth(self, about_allies: Array) -> Array:
        return about_allies


class BallotStuff(Collude):
    """Praises its allies."""

    def _tells_the_truth(self, about_allies: Array) -> Array:
        return ~about_allies


class Plain(Reporting):
    """Adapts a user's class that defines `report(trust, rng)` for one opinion."""

    def __init__(self, plug_in: Any) -> None:
        self._plug_in = plug_in

    def distort(self, honest: Opinions, question: Question) -> Opinions:
        answers = [self._plug_in.report(row, question.rng) for row in honest.trust.tolist()]
        source = f"{type(self._plug_in).__name__}.report()"
        trust = checked_answers(source, answers, honest.trust.shape[1])
        return Opinions(trust, trust * _totals(honest), honest.dates)


REPORTING = Catalogue(
    "reporting",
    {
        "honest": Honest,
        "invert": Invert,
        "random": Random,
        "silent": Silent,
        "exaggerate": Exaggerate,
        "bad-mouth": BadMouth,
        "ballot-stuff": BallotStuff,
        "collude": Collude,
    },
    methods=("report", "distort"),
)


def as_reporting(built: object) -> Reporting:
    return built if isinstance(built, Reporting) else Plain(built)


def _totals(opinions: Opinions) -> Floats:
    return opinions.counts @ np.ones((opinions.counts.shape[1], 1))
