import numpy as np
import pytest
import truth
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import rel_entr

import agents_sim as sim
from agents_sim.estimators import ESTIMATORS
from agents_sim.estimators.tracker import Tracker
from agents_sim.markov.packing import stack

EVERY = [
    *ESTIMATORS.built_in,
    "beta-decay:per=step",
    "hmm:growth=1",
    "hmm:states=auto",
    "plugins.Recent:last=4",
]


def fresh(spec, outcomes=2, tracks=None):
    if spec == "cells":
        outcomes = sim.EventStructure(conflicts=[list("abc"[:outcomes])])
    estimator = sim.estimator(spec, outcomes)
    if spec == "oracle":
        estimator.know(truth.random_hmm(np.random.default_rng(0), 2, outcomes).packed[None])
    if tracks is not None:
        estimator.allocate(tracks)
    return estimator


def batch(seed, outcomes, rows=150, tracks=4):
    rng = np.random.default_rng(seed)
    return (
        rng.integers(tracks, size=rows, dtype=np.int32),
        rng.integers(outcomes, size=rows, dtype=np.int16),
        rng.integers(1, 5, size=rows, dtype=np.int32),
    )


@pytest.mark.parametrize("outcomes", [2, 3])
@pytest.mark.parametrize("spec", EVERY)
class TestContract:
    def test_predictions_are_distributions(self, spec, outcomes):
        predictions = fresh(spec, outcomes, 4).observe(*batch(1, outcomes))
        assert predictions.shape == (150, outcomes)
        assert (predictions >= 0).all()
        assert_allclose(predictions.sum(axis=1), 1)

    def test_a_batch_is_its_rows_in_turn_and_each_is_forecast_beforehand(self, spec, outcomes):
        rows = batch(2, outcomes)
        together = fresh(spec, outcomes, 4).observe(*rows)
        estimator = fresh(spec, outcomes, 4)
        for row, expected in enumerate(together):
            track, outcome, elapsed = (column[row : row + 1] for column in rows)
            assert_allclose(estimator.forecast(track, elapsed)[0], expected, atol=1e-12)
            assert_allclose(estimator.observe(track, outcome, elapsed)[0], expected, atol=1e-12)

    def test_tracks_are_independent(self, spec, outcomes):
        rows = batch(3, outcomes)
        mine = rows[0] == 2
        alone = fresh(spec, outcomes, 4).observe(*(column[mine] for column in rows))
        assert_allclose(alone, fresh(spec, outcomes, 4).observe(*rows)[mine], atol=1e-12)

    @pytest.mark.parametrize("sources", [[3, -1, 0, -1, -1, 1], [-1, 2]], ids=len)
    def test_rearranged_tracks_carry_on_and_new_ones_start_empty(self, spec, outcomes, sources):
        earlier, later = batch(7, outcomes), batch(8, outcomes, tracks=len(sources))
        moved, still = fresh(spec, outcomes, 4), fresh(spec, outcomes, 10)
        moved.observe(*earlier)
        still.observe(*earlier)
        moved.rearrange(np.int32(sources))
        place = np.int32([4 + new if old < 0 else old for new, old in enumerate(sources)])
        expected = still.observe(place[later[0]], *later[1:])
        assert_allclose(moved.observe(*later), expected, atol=1e-12)

    def test_tracks_can_all_go_and_come(self, spec, outcomes):
        estimator, rows = fresh(spec, outcomes, 4), batch(9, outcomes)
        first = estimator.observe(*rows)
        estimator.rearrange(np.int32([]))
        estimator.rearrange(np.int32([-1] * 4))
        assert_array_equal(estimator.observe(*rows), first)

    def test_predict_leaves_the_tracks_alone(self, spec, outcomes):
        estimator = fresh(spec, outcomes, 4)
        tracks, seen, elapsed = batch(4, outcomes)
        estimator.observe(tracks, seen, elapsed)
        before = estimator.forecast(tracks, elapsed)
        estimator.predict([0, 0, 0])
        assert_array_equal(estimator.forecast(tracks, elapsed), before)

    def test_an_empty_batch_is_fine(self, spec, outcomes):
        assert fresh(spec, outcomes, 4).observe(*batch(5, outcomes, rows=0)).shape == (0, outcomes)

    @pytest.mark.parametrize("history", [[], [1], [0] * 3000, [None], [1, None, 0, None]], ids=len)
    def test_odd_histories_give_a_valid_prediction(self, spec, outcomes, history):
        prediction = fresh(spec, outcomes).predict(history)
        assert (prediction >= 0).all()
        assert prediction.sum() == pytest.approx(1)

    def test_evidence_is_positive_where_there_is_any(self, spec, outcomes):
        estimator = fresh(spec, outcomes, 4)
        tracks, seen, elapsed = batch(6, outcomes)
        estimator.observe(tracks, seen, elapsed)
        if estimator.has_evidence:
            assert (estimator.evidence(tracks, elapsed) > 0).all()
        else:
            with pytest.raises(NotImplementedError):
                estimator.evidence(tracks, elapsed)


@pytest.mark.parametrize(
    ("spec", "history", "success"),
    [
        ("beta", [1, 1, 0], 3 / 5),
        ("beta:prior=0.5", [1, 1, 0], 2.5 / 4),
        ("maximum-likelihood", [1, 1, 0], 2 / 3),
        ("maximum-likelihood", [], 1 / 2),
        ("beta-decay:decay=0.5", [1, 1, 0], 1.75 / 3.75),
        ("beta-decay:decay=0", [0, 0, 1], 2 / 3),
        ("beta-decay:decay=0.5", [1, None, 0, None], 1.5 / 3.5),
        ("beta-decay:decay=0.5,per=step", [1, None, 0, None], 1.125 / 2.625),
        ("beta-window:window=3", [0, 0, 0, 0, 0, 1, 0, 1], 3 / 5),
        ("beta-window:window=1000000000", [1, 1, 0], 3 / 5),
        ("hmm:states=1", [1, 1, 0], 3 / 5),
        ("hmm", [], 1 / 2),
        ("plugins.Recent:last=2", [0, 0, 1, 1], 3 / 4),
    ],
)
def test_closed_forms(spec, history, success):
    assert_allclose(sim.estimator(spec).predict(history), [1 - success, success])


def test_beta_is_dirichlet_with_more_outcomes():
    assert_allclose(sim.estimator("beta", outcomes=3).predict([2, 2, 0]), [2 / 6, 1 / 6, 3 / 6])


def test_evidence_is_the_weight_of_counts_and_prior():
    estimator = fresh("beta-decay:decay=0.5,per=step", tracks=1)
    estimator.observe(np.zeros(2, np.int32), np.ones(2, np.int16), np.ones(2, np.int32))
    assert_allclose(estimator.evidence(np.zeros(2, np.int32), np.int32([1, 3])), [3.5, 2.375])


def test_counts_are_weighted_and_leave_out_the_prior():
    tracker = Tracker(sim.estimator("beta-decay:decay=0.5,per=step"), np.int32([0]), "step")
    tracker.observe(np.int32([0, 0]), np.int16([0, 1]), np.int32([1, 2]))
    assert_allclose(tracker.counts(np.int32([0]), step=4), [[0.25, 0.5]])


def test_the_oracle_matches_enumeration_over_gaps():
    hmm = truth.random_hmm(np.random.default_rng(0), 2, 2)
    history = [None, 1, *[None] * 7, 0, None]
    assert_allclose(fresh("oracle").predict(history), truth.prediction(hmm, history))


@pytest.mark.parametrize("tracks", [1, 40, 3000])
def test_the_oracle_crosses_gaps_within_and_beyond_its_table_of_powers(tracks):
    hmm, rng = truth.paper_hmm(0.99), np.random.default_rng(tracks)
    oracle, elapsed = sim.estimator("oracle"), rng.integers(1, 700, tracks, np.int32)
    oracle.know(hmm.packed[None])
    oracle.allocate(tracks)
    everyone = np.arange(tracks, dtype=np.int32)
    oracle.observe(everyone, np.ones(tracks, np.int16), np.ones_like(everyone))
    belief = hmm.emission[:, 1] / hmm.emission[:, 1].sum()
    expected = [belief @ np.linalg.matrix_power(hmm.transition, n) @ hmm.emission for n in elapsed]
    assert_allclose(oracle.forecast(everyone, elapsed), expected)


def test_the_oracle_learns_the_model_of_a_new_track():
    rng = np.random.default_rng(1)
    old, new = truth.random_hmm(rng, 2, 2), truth.random_hmm(rng, 3, 2)
    oracle = sim.estimator("oracle")
    oracle.know(old.packed[None])
    tracker = Tracker(oracle, np.int32([0]), "step")
    tracker.observe(np.int32([0]), np.int16([1]), np.int32([2]))
    oracle.know(stack([old.packed[None], new.packed[None]], 2), np.int32([1, 0]))
    tracker.rearrange(np.int32([-1, 0]), np.int32([0, 0]), step=4)
    expected = [truth.prediction(new, []), truth.prediction(old, [None, 1, None])]
    assert_allclose(tracker.forecast(np.int32([0, 1]), step=4), expected)


def test_hmm_fits_the_whole_of_a_history_that_it_is_asked_about():
    history = [*truth.paper_hmm(0.9).sample(207, rng=1).outcomes, None, 1, None]
    expected = sim.fit_hmm(history, restarts=4).model.predict(history)
    assert_allclose(sim.estimator("hmm").predict(history), expected)


@pytest.mark.parametrize("states", [1, 2, 3])
def test_hmm_finds_the_number_of_states(states):
    ring = 0.9 * np.roll(np.eye(states), 1, axis=1) + 0.1 / states
    hmm = sim.HMM(np.full(states, 1 / states), ring, 0.85 * np.eye(states, 3) + 0.05)
    history = hmm.sample(400, rng=3).outcomes.astype(np.int16)
    estimator = fresh("hmm:states=auto,growth=1.5", outcomes=3, tracks=1)
    estimator.observe(np.zeros(400, np.int32), history, np.ones(400, np.int32))
    assert estimator.model(0).states == states
    assert_allclose(estimator.predict(history), hmm.predict(history), atol=0.08)


@pytest.mark.parametrize("states", ["many", 0, 65])
def test_a_bad_number_of_states_names_both_remedies(states):
    with pytest.raises(sim.InputError, match="from 1 to 64, or auto"):
        sim.estimator(f"hmm:states={states}")


def test_hmm_leans_towards_the_first_outcome():
    assert 0.5 < sim.estimator("hmm").predict([1])[1] < 0.75


@pytest.mark.parametrize("stability", [0.1, 0.9, 0.99])
def test_the_refit_schedule_costs_under_five_percent(stability):
    hmm = truth.paper_hmm(stability)
    outcomes, states = hmm.sample(150, 60, rng=2)
    tracks = np.repeat(np.arange(60, dtype=np.int32), 150)

    def error(spec):
        seen = outcomes.ravel().astype(np.int16)
        predicted = fresh(spec, tracks=60).observe(tracks, seen, np.ones_like(tracks))
        true = hmm.predict_from_state(states[:, :-1])
        return rel_entr(true, predicted.reshape(60, 150, 2)[:, 1:]).sum(axis=-1).mean()

    assert error("hmm") < 1.05 * error("hmm:growth=1")


@pytest.mark.parametrize("answer", [0.7, [0.5, 0.6], [1.0], None, [float("nan"), 1], "ab"])
def test_a_plug_ins_bad_answer_is_named(answer):
    class Sloppy:
        def predict(self, history):
            return answer

    with pytest.raises(sim.InputError, match=r"Sloppy.predict\(\) returned"):
        sim.estimator(Sloppy).predict([1])


def test_a_plug_in_cannot_change_its_history():
    class Meddler:
        def predict(self, history):
            history.reverse()

    with pytest.raises(sim.InputError, match="must not change"):
        sim.estimator(Meddler()).predict([1, 0])


@pytest.mark.parametrize("spec", ["beta", "beta-decay", "beta-window", "hmm", "adaptive"])
def test_a_history_of_ten_million_gives_a_sound_prediction(spec):
    history = np.random.default_rng(0).random(10_000_000) < 0.8
    history[-10:] = [1, 1, 0, 1, 1, 1, 0, 1, 1, 1]
    assert sim.estimator(spec).predict(history)[1] == pytest.approx(0.8, abs=0.08)
