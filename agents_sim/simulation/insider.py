"""The best that anyone could know: the true models, filtered with everybody's outcomes."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import inlined, kernel
from agents_sim.estimators.base import Clock
from agents_sim.estimators.rearranging import carried
from agents_sim.markov.packing import true_predictions


class Insider:
    """A belief about each chain's state before its next move. Column 0 is "not yet begun"."""

    def __init__(self, models: Floats, clock: Clock) -> None:
        self._models, self._clock = models, clock
        states = models.shape[-1]
        self._truths = true_predictions(models)
        self._beliefs = np.empty((0, 1 + states))

    def follow(self, model_of_chain: Indices, sources: Indices) -> None:
        self._model_of_chain = model_of_chain
        self._beliefs = carried(self._beliefs, sources, np.eye(self._beliefs.shape[1])[0])

    def forecast(self, chains: Indices, truth: Floats) -> Floats:
        """A script hides nothing from one who knows it, so there the `truth` stands."""
        hidden = self._model_of_chain[chains] >= 0
        beliefs, models = self._beliefs[chains[hidden]], self._model_of_chain[chains[hidden]]
        truth[hidden] = np.einsum("cs,cso->co", beliefs, self._truths[models])
        return truth

    def see(self, chains: Indices, outcomes: Outcomes) -> None:
        """Take a whole step's visits, in the order in which they were served."""
        state = self._models, self._model_of_chain, self._beliefs
        _see(*state, self._clock == "step", chains, outcomes, np.empty(self._models.shape[-1]))


@kernel
def _see(
    models: Floats,
    model_of_chain: Indices,
    beliefs: Floats,
    all_move: bool,
    chains: Indices,
    outcomes: Outcomes,
    scratch: Floats,
) -> None:
    for chain, model in enumerate(model_of_chain):
        if all_move and model >= 0:
            _move(beliefs[chain], models[model], scratch)
    for visit, chain in enumerate(chains):
        if model_of_chain[chain] >= 0:
            model, belief = models[model_of_chain[chain]], beliefs[chain]
            if not all_move:
                _move(belief, model, scratch)
            total = 0.0
            for state in range(len(scratch)):
                # The floor lets a belief recover where rounding had made the truth impossible.
                belief[1 + state] += 1e-300
                belief[1 + state] *= model[len(belief) + outcomes[visit], state]
                total += belief[1 + state]
            for state in range(len(scratch)):
                belief[1 + state] /= total


@inlined
def _move(belief: Floats, model: Floats, scratch: Floats) -> None:
    for state in range(len(scratch)):
        scratch[state] = 0.0
        for source in range(len(belief)):
            scratch[state] += belief[source] * model[source, state]
    belief[0] = 0.0
    for state in range(len(scratch)):
        belief[1 + state] = scratch[state]
