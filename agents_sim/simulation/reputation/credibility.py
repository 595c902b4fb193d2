"""How far each observer believes each of its witnesses, judged by what it then saw itself."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import kernel
from agents_sim.estimators.rearranging import carried
from agents_sim.simulation.reputation.base import Circle, Opinions

_PRIOR = (0.6, 0.2, 0.2)  # Honest, useless and inverted.
_PRIOR_WEIGHT = 10.0  # In witnesses.
_CHANGE = 0.003  # The chance, at each test, that a witness has become another kind.
_ACCURACY = 0.7  # Even an honest prediction is partly out of date.


class Credibility:
    """A posterior over three kinds of witness. An observer also learns how common each is."""

    def __init__(self) -> None:
        self._likelihoods, self._shares = np.empty((2, 0, 3))

    def join(self, circle: Circle) -> None:
        self._circle = circle
        self._likelihoods = carried(self._likelihoods, circle.tie_sources, 1.0)
        self._shares = carried(self._shares, circle.observer_sources, _PRIOR)
        self.leaning = np.empty(len(circle.tie_sources))
        """For each tie, P(honest) - P(inverted)."""
        self._weigh()

    def test(self, reports: Opinions, options: Indices, outcomes: Outcomes) -> None:
        circle = self._circle
        asked = circle.offsets, circle.pairs, circle.ties, circle.observer_of_option
        _test(
            *asked, reports.trust, reports.dates, options, outcomes, self._shares, self._likelihoods
        )
        kinds = self._weigh()
        self._shares = kinds / (kinds @ np.ones((3, 1)))

    def _weigh(self) -> Floats:
        """Set `leaning`, and return how many of each kind each observer expects to have."""
        kinds = np.tile(np.multiply(_PRIOR, _PRIOR_WEIGHT), (len(self._shares), 1))
        _weigh(self._circle.observer_of_tie, self._likelihoods, self._shares, self.leaning, kinds)
        return kinds


@kernel
def _test(
    offsets: Offsets,
    pairs: Indices,
    ties: Indices,
    observers: Indices,
    trust: Floats,
    dates: Indices,
    options: Indices,
    outcomes: Outcomes,
    shares: Floats,
    likelihoods: Floats,
) -> None:
    guess = 1 / trust.shape[1]
    for row, option in enumerate(options):
        prior, seen = shares[observers[option]], outcomes[row]
        for witness in range(offsets[option], offsets[option + 1]):
            said, record = trust[pairs[witness]], likelihoods[ties[witness]]
            if dates[pairs[witness]]:
                honest = record[0] * (guess + _ACCURACY * (said[seen] - guess))
                useless = record[1] * guess
                inverted = record[2] * (guess + _ACCURACY * (said[-1 - seen] - guess))
                kept = (1 - _CHANGE) / (
                    honest * prior[0] + useless * prior[1] + inverted * prior[2]
                )
                record[0], record[1] = honest * kept + _CHANGE, useless * kept + _CHANGE
                record[2] = inverted * kept + _CHANGE


@kernel
def _weigh(
    observers: Indices, likelihoods: Floats, shares: Floats, leaning: Floats, kinds: Floats
) -> None:
    for tie in range(len(leaning)):
        observer = np.uint32(observers[tie])
        honest = likelihoods[tie, 0] * shares[observer, 0]
        useless = likelihoods[tie, 1] * shares[observer, 1]
        inverted = likelihoods[tie, 2] * shares[observer, 2]
        scale = 1 / (honest + useless + inverted)
        leaning[tie] = (honest - inverted) * scale
        kinds[observer, 0] += honest * scale
        kinds[observer, 1] += useless * scale
        kinds[observer, 2] += inverted * scale
