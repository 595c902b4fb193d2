"""The backward pass: each step's hidden state given the whole history."""

from agents_sim.compiled import kernel
from agents_sim.markov.lanes import filled, larger
from agents_sim.markov.vectors import Rows, load, store, times

_TINY = 1e-300


@kernel
def smooth(transition: Rows, transposed: Rows, beliefs: Rows) -> None:
    """Turn filtered beliefs into smoothed ones, in place.

    Working on probabilities, not on the backward variable, leaves nothing to rescale.
    """
    for step in range(len(beliefs) - 2, -1, -1):
        filtered = load(beliefs[step])
        expected = larger(times(filtered, transition), filled(filtered, _TINY))
        store(beliefs[step], filtered * times(load(beliefs[step + 1]) / expected, transposed))
