"""The single most likely path of hidden states."""

import numpy as np

from agents_sim.arrays import Floats, Indices, Outcomes
from agents_sim.compiled import kernel
from agents_sim.markov.histories import UNOBSERVED
from agents_sim.markov.packing import unpack


def viterbi(model: Floats, symbols: Outcomes) -> tuple[Indices, float]:
    """The path, and the log of its joint probability with the history."""
    with np.errstate(divide="ignore"):
        initial, transition, emission = map(np.ascontiguousarray, unpack(np.log(model)))
    path = np.empty(len(symbols), np.int32)
    if not len(symbols):
        return path, 0.0
    scores = np.stack([initial, initial])
    came_from = np.zeros((len(symbols), len(initial)), np.int32)
    return path, _viterbi(transition, emission, symbols, scores, came_from, path)


@kernel
def _viterbi(
    transition: Floats,
    emission: Floats,
    symbols: Outcomes,
    scores: Floats,
    came_from: Indices,
    path: Indices,
) -> float:
    states = len(transition)
    for step, symbol in enumerate(symbols):
        before, now = scores[1 - step % 2], scores[step % 2]
        for state in range(states):
            if step > 0:
                now[state] = -np.inf
                for source in range(states):
                    score = before[source] + transition[source, state]
                    if score > now[state]:
                        now[state], came_from[step, state] = score, source
            if symbol != UNOBSERVED:
                now[state] += emission[state, symbol]
    final = scores[(len(symbols) - 1) % 2]
    path[-1] = 0
    for state in range(states):
        if final[state] > final[path[-1]]:
            path[-1] = state
    for step in range(len(symbols) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return float(final[path[-1]])
