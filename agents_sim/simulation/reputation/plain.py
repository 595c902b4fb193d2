"""Adapts a user's class that defines `combine(own, opinions)` for one provider."""

from itertools import pairwise
from typing import Any, NamedTuple

from agents_sim.arrays import Floats
from agents_sim.markov.distributions import checked_answers
from agents_sim.simulation.reputation.base import Opinions, Scheme


class Opinion(NamedTuple):
    trust: list[float]
    counts: list[float]
    step: int
    """That of the latest outcome behind it, or 0 if there was none."""


class Plain(Scheme):
    def __init__(self, plug_in: Any) -> None:
        self._plug_in = plug_in

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        given, pairs = _one_by_one(reports), self.circle.pairs.tolist()
        self._heard = [
            [given[pair] for pair in pairs[first:stop] if given[pair].step]
            for first, stop in pairwise(self.circle.offsets.tolist())
        ]

    def combine(self, own: Opinions, step: int) -> Floats:
        answers = [
            self._plug_in.combine(mine, list(theirs))
            for mine, theirs in zip(_one_by_one(own), self._heard, strict=True)
        ]
        source = f"{type(self._plug_in).__name__}.combine()"
        return checked_answers(source, answers, own.trust.shape[1])


def _one_by_one(opinions: Opinions) -> list[Opinion]:
    return list(map(Opinion, *(column.tolist() for column in opinions)))
