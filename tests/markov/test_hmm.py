import math

import numpy as np
import pytest
import truth
from numpy.testing import assert_allclose

import agents_sim as sim

STICKY = sim.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.1, 0.9]])
ALWAYS_GOOD = sim.HMM([0, 1], [[1, 0], [0, 1]], [[1, 0], [0, 1]])


@pytest.mark.parametrize("seed", range(16))
def test_inference_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    hmm = truth.random_hmm(rng, states=1 + seed % 4, outcomes=rng.integers(2, 5))
    history = [None if rng.random() < 0.3 else int(o) for o in hmm.sample(5, rng=rng).outcomes]
    paths = truth.path_probabilities(hmm, history)
    total = sum(paths.values())
    marginals = np.zeros((5, hmm.states))
    for path, probability in paths.items():
        marginals[range(5), path] += probability / total

    assert hmm.log_likelihood(history) == pytest.approx(math.log(total), abs=1e-12)
    assert_allclose(hmm.predict(history), truth.prediction(hmm, history))
    assert_allclose(hmm.smooth(history), marginals)
    assert_allclose(hmm.filter([*history, 0])[4], marginals[-1])
    assert paths[tuple(hmm.viterbi(history))] == pytest.approx(max(paths.values()))


def test_long_inference_matches_hmmlearn():
    hmm = truth.random_hmm(np.random.default_rng(1), states=4, outcomes=3)
    history = hmm.sample(5000, rng=2).outcomes
    peer, column = truth.as_hmmlearn(hmm), history[:, None]
    assert hmm.log_likelihood(history) == pytest.approx(peer.score(column))
    assert_allclose(hmm.smooth(history), peer.predict_proba(column), atol=1e-9)
    path = hmm.viterbi(history)
    joint = np.log(hmm.initial[path[0]]) + np.log(hmm.transition[path[:-1], path[1:]]).sum()
    assert joint + np.log(hmm.emission[path, history]).sum() == pytest.approx(
        peer.decode(column)[0]
    )


def test_samples_have_the_models_frequencies():
    hmm = truth.random_hmm(np.random.default_rng(3), states=3, outcomes=2)
    outcomes, states = hmm.sample(3, 200_000, rng=4)
    for history in np.ndindex(2, 2, 2):
        share = (outcomes == history).all(axis=1).mean()
        assert share == pytest.approx(truth.likelihood(hmm, history), abs=0.004)
    assert_allclose(np.bincount(states[:, 0]) / len(states), hmm.initial, atol=0.004)


def test_equation_7_moves_the_state_before_it_emits():
    assert_allclose(STICKY.predict_from_state(0), [0.82, 0.18])
    assert_allclose(STICKY.predict([]), [0.5, 0.5])


@pytest.mark.parametrize(
    ("initial", "transition", "expected"),
    [
        ([1, 0], [[0.9, 0.1], [0.2, 0.8]], [2 / 3, 1 / 3]),
        ([1, 0], [[0, 1], [1, 0]], [0.5, 0.5]),
        ([0.3, 0.7], [[1, 0], [0, 1]], [0.3, 0.7]),
        ([1, 0], [[1 - 1e-12, 1e-12], [3e-12, 1 - 3e-12]], [0.75, 0.25]),
    ],
)
def test_stationary(initial, transition, expected):
    assert_allclose(sim.HMM(initial, transition, np.eye(2)).stationary(), expected)


def test_an_impossible_history_has_no_likelihood_and_no_prediction():
    assert ALWAYS_GOOD.log_likelihood([1, 0]) == -math.inf
    for infer in (ALWAYS_GOOD.predict, ALWAYS_GOOD.smooth, ALWAYS_GOOD.viterbi):
        with pytest.raises(sim.InputError, match="impossible"):
            infer([1, 0])


@pytest.mark.parametrize("history", [[2], [-1], [0.5], ["yes"], [[0, 1]]])
def test_a_bad_history_is_refused(history):
    with pytest.raises(sim.InputError, match="history"):
        STICKY.predict(history)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (([0.5, 0.5], [[0.9, 0.2], [0.5, 0.5]], np.eye(2)), "transition row 1 of 2 sums to 1.1"),
        (([1.5, -0.5], np.eye(2), np.eye(2)), "initial is"),
        (([math.nan, 1], np.eye(2), np.eye(2)), "initial is"),
        (([1], np.eye(2), np.eye(2)), "Make it 1 by 1"),
        (([1, 0], np.eye(2), [[1, 0], [1]]), "emission must be rows"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(sim.InputError, match=message):
        sim.HMM(*parameters)
