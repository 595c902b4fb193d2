"""Fitting HMMs to histories: the public functions, their starting points and their results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from agents_sim.arrays import MAX_OUTCOMES, Array, Floats, Seed
from agents_sim.errors import InputError
from agents_sim.markov.baum_welch import baum_welch
from agents_sim.markov.climbing import Settings
from agents_sim.markov.histories import Histories, History
from agents_sim.markov.hmm import HMM
from agents_sim.markov.packing import pack, unpack
from agents_sim.markov.starts import starting_models


@dataclass(frozen=True)
class Fit:
    model: HMM
    log_likelihood: float
    """Of the history under `model`, without the pseudocounts' prior."""
    iterations: int
    converged: bool


class Fits(Sequence[Fit]):
    """One `Fit` for each history, held as arrays until it is asked for."""

    def __init__(self, packed: Floats, results: Array) -> None:
        self.packed = packed
        self._results = results

    def __len__(self) -> int:
        return len(self.packed)

    @overload
    def __getitem__(self, index: int) -> Fit: ...
    @overload
    def __getitem__(self, index: slice) -> "Fits": ...
    def __getitem__(self, index: int | slice) -> "Fit | Fits":
        if isinstance(index, slice):
            return Fits(self.packed[index], self._results[index])
        return Fit(HMM.from_packed(self.packed[index]), *self._results[index].item())

    def __repr__(self) -> str:
        return f"<{len(self)} fits, {self._results['converged'].sum()} converged>"


def fit_hmms(
    histories: Iterable[History] | Histories,
    states: int | None = None,
    outcomes: int | None = None,
    *,
    start: HMM | None = None,
    restarts: int = 24,
    iterations: int = 1000,
    tolerance: float = 1e-4,
    pseudocount: float = 1.0,
    rng: Seed = 0,
    pooled: bool = False,
) -> Fits:
    """Fit an HMM to each history by Baum-Welch. A fit never depends on the other histories.

    Args:
        histories: A 2-D array or a ragged collection. None marks an unobserved step.
        states: Defaults to that of `start`, or else 2.
        outcomes: Defaults to that of `start`, or else 2.
        start: The one model to start from; its order of states is kept. Without it, the best of
            `restarts` fits is returned, with its states ordered from worst to best.
        restarts: How many starts to try. All but the first two depend on `rng`.
        iterations: The most updates from each start.
        tolerance: Stop when two accelerated updates gain less than this, in nats. With 0, make
            exactly `iterations` textbook updates.
        pseudocount: Added to each expected count. With 0 the fit is maximum likelihood.
        pooled: Fit a single model to all the histories together.
    """
    usual = (start.states, start.outcomes) if start else (2, 2)
    states = usual[0] if states is None else states
    outcomes = usual[1] if outcomes is None else outcomes
    if start and (states, outcomes) != usual:
        raise InputError(
            f"start has {start.states} states and {start.outcomes} outcomes, not {states} and "
            f"{outcomes}. Leave states and outcomes out."
        )
    _require_within(1, MAX_OUTCOMES, states=states, outcomes=outcomes, restarts=restarts)
    _require_within(0, 10**9, iterations=iterations, tolerance=tolerance, pseudocount=pseudocount)
    if not isinstance(histories, Histories):
        histories = Histories.of(histories, outcomes)
    if start:
        starts = start.packed[None]
    else:
        seed = rng if isinstance(rng, int) else int(np.random.default_rng(rng).integers(2**63))
        starts = starting_models(states, outcomes, restarts, seed)

    histories_each = max(len(histories.starts) - 1, 1) if pooled else 1
    settings = Settings(int(iterations), float(tolerance), float(pseudocount))
    models, results = baum_welch(histories, histories_each, starts, settings)
    if not start:
        return Fits(_in_canonical_order(models), results)
    log_likelihoods = results["log_likelihood"]
    if len(results) and log_likelihoods[index := log_likelihoods.argmin()] == -np.inf:
        raise InputError(
            f"{'a history' if pooled else f'histories[{index}]'} is impossible under the "
            "starting model. Start from one without zeros."
        )
    return Fits(models, results)


def fit_hmm(history: History, *arguments: Any, **options: Any) -> Fit:
    """Fit one history, with the options of `fit_hmms`."""
    return fit_hmms([history], *arguments, **options)[0]


def _require_within(low: float, high: float, **values: float) -> None:
    for name, value in values.items():
        if not low <= value <= high:
            raise InputError(f"{name} is {value}, but must be from {low} to {high}.")


def _in_canonical_order(models: Floats) -> Floats:
    """Order each model's states by their mean outcome, and then by how long they last."""
    initial, transition, emission = unpack(models)
    mean_outcome = (emission * np.arange(emission.shape[-1])).sum(axis=-1)
    order = np.lexsort((transition.diagonal(axis1=1, axis2=2), mean_outcome))
    each = np.arange(len(models))[:, None]
    return pack(
        initial[each, order],
        transition[each[..., None], order[:, :, None], order[:, None, :]],
        emission[each, order],
    )
