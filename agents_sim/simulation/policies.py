"""How observers choose a provider, given their trust in each."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from agents_sim.arrays import Floats, Indices, Offsets
from agents_sim.compiled import Width, inlined, kernel, width
from agents_sim.simulation.luck import uniform
from agents_sim.simulation.options import DECLINED, Options
from agents_sim.specs import Catalogue, NonNegative, Positive, Probability

# Values that differ by rounding alone are tied.
_TIE = 1e-12


class Policy(ABC):
    """Chooses for all of a group's observers at once."""

    needs_evidence: ClassVar[bool] = False
    needs_probabilities: ClassVar[bool] = True
    """If not, a ranking will do."""
    declines: bool = False

    @abstractmethod
    def pick(self, options: Options) -> Indices:
        """For each observer, the index of the option taken, or `DECLINED`."""


@dataclass
class EpsilonGreedy(Policy):
    """A provider at random with probability `epsilon`, and otherwise the most trusted."""

    epsilon: Probability = 0.1
    needs_probabilities = False

    def pick(self, options: Options) -> Indices:
        return best_of(options, options.values(), self.epsilon)


class Greedy(Policy):
    """The provider with the highest expected utility. Ties are broken at random."""

    needs_probabilities = False

    def pick(self, options: Options) -> Indices:
        return best_of(options, options.values())


class Random(Policy):
    """Any provider, whatever the trust."""

    needs_probabilities = False
    epsilon = 1.0

    def pick(self, options: Options) -> Indices:
        return best_of(options, np.empty(0), self.epsilon)


@dataclass
class Threshold(Policy):
    """Epsilon-greedy, but declines when even the best expected utility is below `minimum`.

    By default `minimum` is the utility of declining. Exploring lets a provider win trust back.
    """

    minimum: Annotated[float, Field(ge=-1e12, le=1e12)] | None = None
    epsilon: Probability = 0.0
    declines = True

    def pick(self, options: Options) -> Indices:
        minimum = options.decline_utility if self.minimum is None else self.minimum
        return best_of(options, options.values(), self.epsilon, minimum)


@dataclass
class Softmax(Policy):
    """Each provider with a probability in proportion to exp(expected utility / `temperature`)."""

    temperature: Positive = 0.1

    def pick(self, options: Options) -> Indices:
        picks = np.empty(len(options.serials), np.int32)
        weights = np.empty(len(options))
        _below_best(options.offsets, options.values(), weights)
        np.exp(np.maximum(weights / self.temperature, -700), out=weights)
        _draw_by_weight(options.offsets, weights, options.serials, *options.luck, picks)
        return picks


@dataclass
class UCB(Policy):
    """The highest upper bound: expected utility + `exploration` × sqrt(2 ln step) deviations."""

    exploration: NonNegative = 1.0
    needs_evidence = True

    def pick(self, options: Options) -> Indices:
        scale = self.exploration * math.sqrt(2 * math.log(options.step))
        bounds, each = np.empty(len(options)), width(len(options.utilities))
        _upper_bounds(options.trust(), options.evidence(), options.utilities, each, scale, bounds)
        return best_of(options, bounds)


class Thompson(Policy):
    """The best provider in one draw from the posterior over everyone's odds (Thompson, 1933)."""

    needs_evidence = True

    def pick(self, options: Options) -> Indices:
        shapes = options.trust() * options.evidence()[:, None]
        gammas = options.generator().standard_gamma(shapes)
        # The trust itself stands in where a tiny prior makes every draw underflow.
        gammas += shapes * 1e-290
        return best_of(options, gammas @ options.utilities / (gammas @ np.ones(shapes.shape[1])))


class Plain(Policy):
    """Adapts a user's class that defines `choose(options, rng)` for one observer."""

    needs_probabilities = False

    def __init__(self, plug_in: Any) -> None:
        self._plug_in = plug_in
        self.declines = bool(getattr(plug_in, "declines", False))

    def pick(self, options: Options) -> Indices:
        rng = options.generator()
        name = type(self._plug_in).__name__
        picks = [
            options.index_of(self._plug_in.choose(menu, rng), observer, name, self.declines)
            for observer, menu in enumerate(options.menus())
        ]
        return np.array(picks, np.int32)


POLICIES = Catalogue(
    "policy",
    {
        "epsilon-greedy": EpsilonGreedy,
        "random": Random,
        "greedy": Greedy,
        "softmax": Softmax,
        "ucb": UCB,
        "thompson": Thompson,
        "threshold": Threshold,
    },
    methods=("choose", "pick"),
)


def as_policy(built: object) -> Policy:
    return built if isinstance(built, Policy) else Plain(built)


def best_of(
    options: Options, scores: Floats, epsilon: float = 0.0, minimum: float = -math.inf
) -> Indices:
    picks = np.empty(len(options.serials), np.int32)
    limits, tied = (float(epsilon), float(minimum)), np.empty(options.most, np.int32)
    _pick_best(options.offsets, scores, *limits, options.serials, *options.luck, tied, picks)
    return picks


@kernel
def _pick_best(
    offsets: Offsets,
    scores: Floats,
    epsilon: float,
    minimum: float,
    observers: Indices,
    key: int,
    step: int,
    tied: Indices,
    picks: Indices,
) -> None:
    for row, observer in enumerate(observers):
        first, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        draw = uniform(key, step, observer)
        if draw < epsilon:
            picks[row] = offsets[row] + _below(offsets[row + 1] - offsets[row], draw / epsilon)
            continue
        best, count = _highest(scores, first, stop), np.uint32(0)
        slack = _TIE * min(abs(best), 1e300)  # A score may be infinite.
        for option in range(first, stop):  # With no branch to mispredict.
            tied[count] = option
            count = np.uint32(count + (scores[option] >= best - slack))
        pick = tied[_below(max(int(count), 1), (draw - epsilon) / (1 - epsilon))]
        picks[row] = pick if best + slack >= minimum else DECLINED


@kernel
def _upper_bounds(
    trust: Floats, evidence: Floats, utilities: Floats, each: Width, scale: float, bounds: Floats
) -> None:
    for option in range(len(bounds)):
        mean = square = 0.0
        for outcome in range(len(each)):
            mean += trust[option, outcome] * utilities[outcome]
            square += trust[option, outcome] * utilities[outcome] ** 2
        bounds[option] = mean + scale * math.sqrt(max(square - mean**2, 0) / (evidence[option] + 1))


@kernel
def _below_best(offsets: Offsets, scores: Floats, gaps: Floats) -> None:
    for row in range(len(offsets) - 1):
        first, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        best = _highest(scores, first, stop)
        for option in range(first, stop):
            gaps[option] = scores[option] - best


@kernel
def _draw_by_weight(
    offsets: Offsets, weights: Floats, observers: Indices, key: int, step: int, picks: Indices
) -> None:
    for row, observer in enumerate(observers):
        mine = weights[offsets[row] : offsets[row + 1]]
        left = mine.sum() * uniform(key, step, observer)
        picks[row] = offsets[row]
        for weight in mine[:-1]:
            left -= weight
            picks[row] += left >= 0


@inlined
def _highest(scores: Floats, first: Any, stop: Any) -> float:
    best = -math.inf
    for option in range(first, stop):
        best = scores[option] if scores[option] > best else best
    return best


@inlined
def _below(count: int, fraction: float) -> int:
    return min(int(fraction * count), count - 1)
