"""Goodness of fit: the real histories beside simulated ones of the same lengths and gaps."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agents_sim.analysis.replay.kinds import Kind
from agents_sim.arrays import Array, Floats, Offsets, Outcomes
from agents_sim.markov.histories import Histories

_REPLICATES = 39  # A 40th like them falls outside their range one time in 20.
_RATE_BINS = 10


class Goodness(NamedTuple):
    """Each table has `real`, the mean `simulated`, and the simulations' range `low` to `high`."""

    measures: pd.DataFrame
    by_kind: pd.DataFrame
    """The success rate and the mean runs of each kind."""
    runs: pd.DataFrame
    """The share of runs that reach each length."""
    rates: pd.DataFrame
    """The share of principals in each bin of success rate."""

    @property
    def rate_error(self) -> float:
        return float(abs(self.measures.real[0] - self.measures.simulated[0]))


def goodness_of_fit(
    histories: Histories, kinds: dict[str, Kind], grades: int, rng: np.random.Generator
) -> Goodness:
    """With grades, a success is an outcome in their upper half, and a rate is a mean grade."""
    lengths = np.unique(np.geomspace(1, np.diff(histories.starts).max(), 40).round().astype(int))
    kind_of = np.empty(len(histories.starts) - 1, np.int64)
    for index, kind in enumerate(kinds.values()):
        kind_of[kind.members] = index
    draws = (_simulate(histories, list(kinds.values()), rng) for _ in range(_REPLICATES))
    real = _measure(histories, grades, kind_of, lengths)
    simulated = [_measure(histories._replace(outcomes=d), grades, kind_of, lengths) for d in draws]

    rate = "success rate" if grades == 2 else "mean grade"
    basics = [rate, "mean run of successes", "mean run of failures"]
    more = ["longest run of successes", "longest run of failures", f"spread of {rate}s"]
    labels: list[dict[str, Any]] = [
        {"measure": basics + more},
        {"kind": list(kinds), "measure": basics},
        {"of": ["successes", "failures"], "length": lengths},
        {"rate": (np.arange(_RATE_BINS) + 0.5) / _RATE_BINS},
    ]
    measures, *others = map(_compared, labels, real, zip(*simulated, strict=True))
    return Goodness(measures if len(kind_of) > 1 else measures[:-1], *others)


def _compared(labels: dict[str, Any], real: Floats, draws: tuple[Floats, ...]) -> pd.DataFrame:
    table = pd.MultiIndex.from_product([*labels.values()], names=list(labels)).to_frame(index=False)
    simulated = pd.DataFrame(np.reshape(draws, (len(draws), -1)))  # pandas passes over NaN.
    table = table.assign(real=real.ravel(), simulated=simulated.mean())
    table = table.assign(low=simulated.min(), high=simulated.max())
    return table.assign(
        within=~((table.real < table.low - 1e-9) | (table.real > table.high + 1e-9))
    )


def _measure(histories: Histories, grades: int, kind_of: Offsets, lengths: Offsets) -> list[Floats]:
    """The figures for each table of `Goodness`."""
    starts, sizes = histories.starts[:-1], np.diff(histories.starts)
    worth = np.add.reduceat(histories.outcomes, starts, dtype=np.int64) / (grades - 1)
    good = histories.outcomes >= grades // 2
    begins = np.diff(good, prepend=False)
    begins[starts] = True
    firsts = np.flatnonzero(begins)
    runs = np.diff(firsts, append=len(good))
    kind_of_run = np.repeat(kind_of, np.diff(np.searchsorted(firsts, histories.starts)))
    sides = good[firsts], ~good[firsts]

    def by_kind(kinds: Array, totals: Array | None = None) -> Array:
        return np.bincount(kinds, totals, kind_of.max() + 1)

    totals = np.array([by_kind(kind_of, worth), *(by_kind(kind_of_run[s], runs[s]) for s in sides)])
    counts = np.array([by_kind(kind_of, sizes), *(by_kind(kind_of_run[s]) for s in sides)])
    longest = [runs[side].max(initial=0) for side in sides]
    reaching = [side.sum() - np.searchsorted(np.sort(runs[side]), lengths) for side in sides]
    with np.errstate(invalid="ignore"):  # There may be no run of one side.
        return [
            np.r_[totals.sum(axis=1) / counts.sum(axis=1), longest, np.std(worth / sizes)],
            (totals / counts).T,
            np.array(reaching) / counts[1:].sum(axis=1, keepdims=True),
            np.histogram(worth / sizes, _RATE_BINS, (0, 1))[0] / len(sizes),
        ]


def _simulate(histories: Histories, kinds: list[Kind], rng: np.random.Generator) -> Outcomes:
    """Draw every step of each history from its kind's model, and keep those that were observed."""
    sizes, passed = np.diff(histories.starts), np.cumsum(histories.elapsed)
    steps = passed - np.repeat(passed[histories.starts[:-1]], sizes)
    spans = steps[histories.starts[1:] - 1] + 1
    # Histories of about one length are drawn together.
    batches, origins, drawn, used = np.log2(spans).astype(int), np.empty_like(spans), [], 0
    for model, members in kinds:
        for batch in np.unique(batches[members]):
            alike = members[batches[members] == batch]
            span = spans[alike].max()
            drawn.append(model.sample(span, len(alike), rng=rng).outcomes.ravel())
            origins[alike] = used + span * np.arange(len(alike))
            used += span * len(alike)
    return np.concatenate(drawn).take(np.repeat(origins, sizes) + steps).astype(np.int16)
