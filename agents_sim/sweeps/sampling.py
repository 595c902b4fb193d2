"""Points spread evenly over ranges of values, by Sobol's sequence or a Latin hypercube."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from agents_sim.errors import InputError, unknown
from agents_sim.values import normal_key, parse_value

METHODS = ("sobol", "latin-hypercube")
_RANGE = re.compile(r"(.+?)\.\.(.+?)(?::\s*(log))?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool

    @classmethod
    def of(cls, key: str, given: object) -> "Range":
        """Read `"0.1..0.9"`, `"1..1000:log"`, `(0.1, 0.9)` or `(1, 1000, "log")`."""
        parts: list[Any] = list(given) if isinstance(given, list | tuple) else []
        if isinstance(given, str) and (found := _RANGE.fullmatch(given)):
            parts = [parse_value(part.lower()) for part in found.groups() if part]
        ends = [end for end in parts[:2] if isinstance(end, Real) and not isinstance(end, bool)]
        if len(ends) < 2 or parts[2:] not in ([], ["log"]):
            raise InputError(
                f"{key}: {given!r:.60} is not a range. Write 0.1..0.9, or 1..1000:log."
            )
        low, high = parts[:2]
        if not -1e15 < low < high < 1e15:
            raise InputError(f"{key}: the range needs finite ends, with the lower one first.")
        if parts[2:] and low <= 0:
            raise InputError(f"{key}: a log range must start above 0.")
        return cls(low, high, log=bool(parts[2:]))

    @property
    def whole(self) -> bool:
        """Whole ends ask for whole numbers, except that 0..1 is the range of a probability."""
        ends = self.low, self.high
        return all(isinstance(end, Integral) for end in ends) and ends != (0, 1)

    def at(self, share: float) -> float:
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        if self.whole:
            return int(min(math.floor(value), self.high))
        # Few digits, so that a value can be typed again, and does not hang on the last bit.
        scale = value if self.log else high - low
        digits = 6 - math.floor(math.log10(min(scale, high - low)))
        return float(min(max(round(value, digits), low), high))


def method_named(given: object) -> str:
    name = normal_key(given).replace("_", "-")
    if name not in METHODS:
        raise InputError(unknown("method", given, METHODS))
    return name


def draw(
    ranges: Mapping[str, Range], points: int, method: str, seed: int
) -> Iterator[dict[str, Any]]:
    """A Sobol sample starts with every smaller one from its seed. A Latin hypercube does not."""
    if not ranges:
        yield {}
        return
    from scipy.stats import qmc

    rng = np.random.default_rng(seed)
    if method == "sobol":
        shares = qmc.Sobol(len(ranges), rng=rng).random_base2((points - 1).bit_length())[:points]
    else:
        shares = qmc.LatinHypercube(len(ranges), rng=rng).random(points)
    keys = sorted(ranges)  # The order in which they were given changes nothing.
    for point in shares:
        yield {key: ranges[key].at(float(point[keys.index(key)])) for key in ranges}
