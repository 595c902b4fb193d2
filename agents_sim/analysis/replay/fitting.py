"""Behaviours fitted to a real log, as a scenario that is ready to run."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agents_sim.analysis.replay.goodness import goodness_of_fit
from agents_sim.analysis.replay.kinds import Kind, one_after_another, one_kind_each, shared_kinds
from agents_sim.arrays import Floats, Seed
from agents_sim.errors import InputError, whole_number
from agents_sim.markov.histories import Histories
from agents_sim.storage.files import replacing
from agents_sim.storage.logs import Logs, OutcomeLog, read_log
from agents_sim.values import format_value

if TYPE_CHECKING:
    from agents_sim.simulation.scenario import Scenario

DEFAULT_KINDS, MOST_KINDS, MOST_GIVEN_STATES = 12, 90, 16
_MOST_OUTCOMES, _MOST_STEPS = 300_000, 10_000_000
_PROVIDERS = 60
_OBSERVERS = {"adaptive": "adaptive", "beta": "beta", "beta-decay": "beta-decay:decay=0.9"}

_OPENING = """\
# Providers that act like those of a real log, and three kinds of observer that choose among them.
# Run it with: agents-sim run FILE --out runs/fitted

title = {title}
steps = 500       # A step is {step}.
warmup = 100
seed = 1
replicates = 5
clock = "step"

[network]
kind = "market"
k = 5             # Providers known to each observer.
"""
_PROVIDER = """
# Fitted to {outcomes:,} outcomes of {principals:,} of the log's principals.
[[agents]]
name = {name}
count = {providers}

[agents.behaviour]
kind = "hmm"
initial = {initial}
transition = {transition}
emission = {emission}
"""
_OBSERVER = """
[[agents]]
name = "{}"
count = 30
estimator = "{}"
"""


def fit_scenario(
    logs: Logs,
    *,
    kinds: int = DEFAULT_KINDS,
    states: int | None = None,
    rng: Seed = 0,
    **options: Any,
) -> "FittedScenario":
    """Fit behaviours to files or DataFrames. The other options are those of `read_log`.

    Args:
        kinds: The most behaviours. With no more principals than this, each gets its own.
        states: The hidden states of each behaviour. By default the data decides, by BIC.
    """
    return FittedScenario(read_log(logs, **options), kinds, states, rng)


class FittedScenario:
    """The result of `fit_scenario`."""

    def __init__(self, log: OutcomeLog, kinds: int, states: int | None, rng: Seed) -> None:
        kinds = whole_number("kinds", kinds, 1, MOST_KINDS)
        states = None if states is None else whole_number("states", states, 1, MOST_GIVEN_STATES)
        self.log, generator = log, np.random.default_rng(rng)
        self._histories = histories = _sample(log, kinds, generator)
        self.notes: list[str] = []
        if (used := len(histories.outcomes)) < len(log):
            self.notes.append(f"The log is large, so the fit used a sample of {used:,} outcomes.")

        self._kinds = _named_kinds(log, histories, kinds, states, generator)
        self.goodness = goodness_of_fit(histories, self._kinds, log.grades, generator)
        # Where principals are dropped once they fail, no history shows a recovery, and providers
        # that are never dropped would sink far below the log's success rate.
        if len(log.names) > kinds and not self.goodness.measures.within[0]:
            in_turn = {"providers": one_after_another(histories, log.grades, states)}
            goodness = goodness_of_fit(histories, in_turn, log.grades, generator)
            if goodness.rate_error < self.goodness.rate_error / 2:
                self._kinds, self.goodness = in_turn, goodness
                self.notes.append(
                    "When a history ends depends on its outcomes. To keep the log's success rate, "
                    "each provider acts like one principal after another."
                )
        self.models = {name: kind.model for name, kind in self._kinds.items()}

    @cached_property
    def kinds(self) -> pd.DataFrame:
        """A row for each behaviour: what it was fitted to, and how many providers follow it."""
        lengths = np.diff(self._histories.starts)
        rows = [
            (name, len(members), int(lengths[members].sum()), model.states)
            for name, (model, members) in self._kinds.items()
        ]
        table = pd.DataFrame(rows, columns=["kind", "principals", "outcomes", "states"])
        shares = table.principals / len(lengths)
        return table.assign(providers=(shares * _PROVIDERS).round().clip(lower=1).astype(int))

    @cached_property
    def text(self) -> str:
        """The scenario as commented TOML."""
        title = _quoted(f"Providers like those of {self.log.title}")
        step = "the --step of the fit" if self.log.step else "one outcome of a principal in the log"
        parts = [_OPENING.format(title=title, step=step)]
        for row, (name, model) in zip(
            self.kinds.to_dict("records"), self.models.items(), strict=True
        ):
            matrices = {
                p: _matrix(getattr(model, p)) for p in ("initial", "transition", "emission")
            }
            parts.append(_PROVIDER.format_map(row | matrices | {"name": _quoted(name)}))
        return "".join([*parts, *(_OBSERVER.format(*pair) for pair in _OBSERVERS.items())])

    @cached_property
    def scenario(self) -> "Scenario":
        from agents_sim.simulation.scenario import Scenario

        return Scenario.parse(self.text, Path.cwd())

    @property
    def verdict(self) -> str:
        measures = self.goodness.measures
        if measures.within.all():
            return "The log is within the range of its simulations on every measure."
        return (
            f"The log is within the range of its simulations on {measures.within.sum()} of "
            f"{len(measures)} measures, and outside it on: "
            f"{', '.join(measures.measure[~measures.within])}."
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the scenario."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as draft:
            draft.write_text(self.text, "utf-8")

    def report(self, path: str | PathLike[str]) -> None:
        """Write the goodness of fit as one HTML file."""
        from agents_sim.analysis.pages import write_page
        from agents_sim.analysis.replay import plots

        write_page("fit.html", Path(path), fitted=self, log=self.log, notes=self.notes, plots=plots)

    def __repr__(self) -> str:
        return f"{self.goodness.measures.to_string(index=False)}\n{self.verdict}"


def _named_kinds(
    log: OutcomeLog, histories: Histories, most: int, states: int | None, rng: np.random.Generator
) -> dict[str, Kind]:
    if len(log.names) > most:
        found = shared_kinds(histories, log.grades, states, most, rng)
        found.sort(key=lambda kind: -len(kind.members))
        return {f"kind-{number}": kind for number, kind in enumerate(found, 1)}
    named: dict[str, Kind] = {}
    for name, kind in zip(
        log.names.to_pylist(), one_kind_each(histories, log.grades, states), strict=True
    ):
        is_usable = len(name) <= 200 and name not in named and name not in _OBSERVERS
        named[name if is_usable else f"{name[:190]} ({len(named) + 1})"] = kind
    return named


def _sample(log: OutcomeLog, kinds: int, rng: np.random.Generator) -> Histories:
    """Each principal's history. Of a large log, the latest part of some principals' histories."""
    order = np.argsort(log.principals, kind="stable")
    starts = np.concatenate([[0], np.cumsum(log.lengths)])
    elapsed = np.diff(log.clocks[0][order], prepend=0).astype(np.int32)
    chosen, lengths = np.arange(len(log.names)), log.lengths
    if len(log) > _MOST_OUTCOMES:
        lengths = np.minimum(lengths, _MOST_OUTCOMES // min(len(chosen), max(kinds + 1, 100)))
        shuffled = rng.permutation(chosen)
        chosen = np.sort(shuffled[np.cumsum(lengths[shuffled]) <= _MOST_OUTCOMES])
    whole = Histories(log.outcomes[order], elapsed, starts)
    histories = whole.stretches((starts[1:] - lengths)[chosen], lengths[chosen])
    histories.elapsed[histories.starts[:-1]] = 1
    if (steps := histories.elapsed.sum()) > _MOST_STEPS:
        raise InputError(
            f"at this --step the histories span {steps:,} steps, and the limit is "
            f"{_MOST_STEPS:,}. Give a longer step."
        )
    return histories


def _quoted(text: str) -> str:
    return format_value([text])[1:-1]


def _matrix(values: Floats) -> str:
    if values.ndim == 1:
        return f"[{', '.join(f'{value:.6g}' for value in values)}]"
    return "[\n" + "".join(f"    {_matrix(row)},\n" for row in values) + "]"
