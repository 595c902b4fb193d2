"""Slow, obvious computations that share no code with the package."""

import itertools

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import agents_sim as sim


def random_hmm(rng, states, outcomes, concentration=1.0):
    return sim.HMM(
        rng.dirichlet(np.full(states, concentration)),
        rng.dirichlet(np.full(states, concentration), states),
        rng.dirichlet(np.full(outcomes, concentration), states),
    )


def paper_hmm(stability):
    transition = np.where(np.eye(4), stability, (1 - stability) / 3)
    return sim.HMM([0.25] * 4, transition, [[1, 0], [0.7, 0.3], [0.3, 0.7], [0, 1]])


def path_probabilities(hmm, history):
    """P(path and history) for each path of hidden states. None is an unobserved step."""
    table = {}
    for path in itertools.product(range(hmm.states), repeat=len(history)):
        probability = hmm.initial[path[0]]
        for source, target in itertools.pairwise(path):
            probability *= hmm.transition[source, target]
        for state, outcome in zip(path, history, strict=True):
            probability *= 1 if outcome is None else hmm.emission[state, outcome]
        table[path] = probability
    return table


def likelihood(hmm, history):
    return sum(path_probabilities(hmm, history).values()) if len(history) else 1.0


def prediction(hmm, history):
    joint = [likelihood(hmm, [*history, outcome]) for outcome in range(hmm.outcomes)]
    return np.array(joint) / sum(joint)


def baum_welch_update(hmm, history, pseudocount):
    initial = np.full(hmm.states, float(pseudocount))
    transition = np.full((hmm.states, hmm.states), float(pseudocount))
    emission = np.full((hmm.states, hmm.outcomes), float(pseudocount))
    paths = path_probabilities(hmm, history)
    total = sum(paths.values())
    for path, probability in paths.items():
        initial[path[0]] += probability / total
        for source, target in itertools.pairwise(path):
            transition[source, target] += probability / total
        for state, outcome in zip(path, history, strict=True):
            if outcome is not None:
                emission[state, outcome] += probability / total
    return [part / part.sum(axis=-1, keepdims=True) for part in (initial, transition, emission)]


def as_hmmlearn(hmm, **options):
    peer = CategoricalHMM(hmm.states, n_features=hmm.outcomes, init_params="", **options)
    peer.startprob_, peer.transmat_ = hmm.initial.copy(), hmm.transition.copy()
    peer.emissionprob_ = hmm.emission.copy()
    return peer
