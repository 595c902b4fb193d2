import itertools
import math
import tracemalloc

import numpy as np
import plugins
import pytest
import truth
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import agents_sim as sim
from agents_sim import compiled

PAPER = truth.paper_hmm(0.8)


def by_enumeration(hmm, predict, length):
    """Equation 11, one history and one hidden path at a time."""
    error = 0.0
    for history in itertools.product(range(hmm.outcomes), repeat=length):
        predicted = predict(list(history))
        for path, chance in truth.path_probabilities(hmm, history).items():
            real = hmm.transition[path[-1]] @ hmm.emission
            error += chance * (real * np.log(real / predicted)).sum()
    return error


def assert_within_sampling_error(table, errors):
    assert (abs(table.error - errors) <= 4 * table.stderr + 1e-12).all()


def test_exact_errors_match_the_reference():
    table = sim.exact_error(PAPER, ["beta", "beta-decay:decay=0.5", "oracle"], 10)
    assert_allclose(table.error, [0.1573014415, 0.0689837185, 0.0615069267], rtol=0, atol=1e-10)
    assert_allclose(table.floor, 0.0615069267, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("states", "outcomes"), [(1, 3), (2, 2), (3, 3)])
def test_exact_errors_match_enumeration_of_hidden_paths(states, outcomes):
    rng = np.random.default_rng(states)
    hmm, other = (truth.random_hmm(rng, states, outcomes) for _ in range(2))
    specs = ["beta:prior=0.5", "beta-decay:decay=0.6", "plugins.Recent:last=2"]
    predictors = [sim.estimator(spec, outcomes) for spec in specs]
    table = sim.exact_error(hmm, [*specs, other], 4)
    expected = [by_enumeration(hmm, each.predict, 4) for each in [*predictors, other]]
    assert_allclose(table.error, expected)
    floor = by_enumeration(hmm, lambda history: truth.prediction(hmm, history), 4)
    assert_allclose(table.floor, floor, atol=1e-14)


def test_counts_and_enumeration_agree_on_a_fixed_behaviour():
    table = sim.exact_error("fixed:success=0.3", ["beta", "beta-window:window=99"], [0, 1, 17])
    assert_allclose(table.error[:3], table.error[3:])


def test_counts_reach_lengths_that_enumeration_cannot():
    behaviour = {"kind": "fixed", "probabilities": [0.2, 0.3, 0.5]}
    table = sim.exact_error(behaviour, ["beta", "maximum-likelihood"], 100_000)
    assert table.error.tolist() == [pytest.approx((3 - 1) / (2 * 100_000), rel=1e-3), math.inf]


def test_impossible_histories_add_nothing():
    stuck = sim.HMM([0.5, 0.5], np.eye(2), np.eye(2))
    table = sim.exact_error(stuck, ["maximum-likelihood", "beta"], 20)
    assert_allclose(table.error, [0, math.log(22 / 21)])


def test_sampling_agrees_with_the_exact_curve():
    estimators, lengths = ["beta", "hmm:states=2", "adaptive", "oracle", plugins.Recent], [6, 0, 1]
    sampled = sim.estimation_error(PAPER, estimators, lengths, 6000, rng=1)
    exact = sim.exact_error(PAPER, estimators, lengths)
    assert sampled.estimator[::3].tolist() == [*estimators[:4], "plugins.Recent"]
    assert sampled.length.tolist() == lengths * 5
    assert_within_sampling_error(sampled, exact.error)
    assert (abs(sampled.excess - exact.excess) <= 4 * sampled.excess_stderr + 1e-12).all()
    assert_allclose(sampled.error, sampled.floor + sampled.excess)


def test_the_standard_error_is_the_spread_of_repeats():
    # Each table merges two batches.
    tables = [sim.estimation_error(PAPER, "beta", 5, 5000, rng=seed) for seed in range(200)]
    spread = np.std([table.error[0] for table in tables])
    assert tables[0].stderr[0] == pytest.approx(spread, rel=0.15)


def test_an_estimators_row_depends_on_neither_its_company_nor_the_threads(monkeypatch):
    monkeypatch.setattr(compiled, "_threads", lambda: 3)
    together = sim.estimation_error(PAPER, ["hmm", "beta"], 200, 3000, rng=2)
    monkeypatch.setattr(compiled, "_threads", lambda: 1)
    alone = sim.estimation_error(PAPER, "hmm", 200, 3000, rng=2)
    assert_frame_equal(alone, together[:1], check_exact=True)


def test_a_random_behaviour_is_drawn_anew_for_each_sample():
    # With a uniform chance of success, Beta is the Bayes estimator: 1/2 at first, then 1/3 or 2/3.
    table = sim.estimation_error("random:states=1", ["beta"], [0, 1], 20_000, rng=3)
    assert_within_sampling_error(table, [math.log(2) - 0.5, math.log(3 / 2 ** (2 / 3)) - 0.5])
    assert_allclose(table.floor, 0, atol=1e-12)


def test_a_scripted_behaviour_has_no_floor():
    table = sim.estimation_error(plugins.Collapse(at=10), "beta", [8, 9, 10], 50, rng=4)
    assert_allclose(table.error, np.log([10 / 9, 11, 12 / 2]))
    assert table.floor.isna().all()


def test_a_built_in_script_is_averaged_over_its_members():
    # After one outcome Beta gives it 2/3. Half of the members then repeat it, and half turn.
    scam = "exit-scam:after=1,spread=1,good=1,bad=0"
    [row] = sim.estimation_error(scam, "beta", 1, 4000, rng=1).itertuples()
    assert row.error == pytest.approx(np.log([3 / 2, 3]).mean(), abs=4 * row.stderr)
    assert 0 < row.stderr < 0.01


def test_an_infinite_error_is_reported_as_infinite():
    [row] = sim.estimation_error(PAPER, "maximum-likelihood", 3, 9000, rng=5).itertuples()
    assert (row.error, row.excess, math.isnan(row.stderr)) == (math.inf, math.inf, True)


def test_memory_does_not_grow_with_the_samples():
    def peak(samples):
        tracemalloc.start()
        sim.estimation_error(PAPER, "beta", 10, samples, rng=6)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(700_000) < 1.5 * peak(140_000)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sim.estimation_error(PAPER, "beta", -1), "length is -1"),
        (lambda: sim.estimation_error(PAPER, "beta", 2.5), "whole number"),
        (lambda: sim.estimation_error(PAPER, "beta", []), "no length"),
        (lambda: sim.estimation_error(PAPER, "beta", samples=0), "samples is 0"),
        (lambda: sim.estimation_error(PAPER, []), "no estimator"),
        (lambda: sim.estimation_error(PAPER, "betta"), "Did you mean 'beta'"),
        (lambda: sim.estimation_error(PAPER, sim.HMM([1], [[1]], [[1, 0, 0]])), "has 3 outcomes"),
        (lambda: sim.exact_error(PAPER, "beta", 23), "at most 22"),
        (lambda: sim.exact_error("random", "beta", 3), "one HMM"),
    ],
)
def test_bad_questions_are_named(ask, message):
    with pytest.raises(sim.InputError, match=message):
        ask()
