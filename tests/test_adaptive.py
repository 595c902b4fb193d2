import copy
import pickle
import tracemalloc

import numpy as np
import pytest
import truth
from numpy.testing import assert_allclose, assert_array_equal

import agents_sim as sim


def ready(tracks, owners=None, outcomes=2):
    estimator = sim.estimator("adaptive", outcomes)
    estimator.allocate(tracks)
    if owners is not None:
        estimator.belong_to(np.int32(owners))
    return estimator


def feed(estimator, tracks, outcomes, elapsed=1):
    tracks, outcomes, elapsed = np.broadcast_arrays(tracks, outcomes, elapsed)
    return estimator.observe(*map(np.array, (tracks, outcomes, elapsed), ("i4", "i2", "i4")))


def ahead(method, *elapsed):
    return method(np.zeros(len(elapsed), np.int32), np.int32(elapsed))


def log_loss(predictions, outcomes):
    return -np.log(predictions[np.arange(len(outcomes)), outcomes]).mean()


def ring(period, regularity=0.95):
    transition = regularity * np.roll(np.eye(period), 1, axis=1) + (1 - regularity) / period
    emission = 0.85 * np.eye(3)[[0, 2, 1, 1, 2, 2, 0][:period]] + 0.05
    return sim.HMM(np.full(period, 1 / period), transition, emission)


def short_histories(seed, rates, rows=6000):
    rng = np.random.default_rng(seed)
    tracks = rng.integers(len(rates), size=rows)
    return tracks, (rng.random(rows) < rates[tracks]).astype(int)


@pytest.mark.parametrize(
    "hmm",
    [
        sim.HMM([1], [[1]], [[0.3, 0.7]]),
        sim.HMM([1, 0, 0], [[0.1, 0.8, 0.1], [0.6, 0, 0.4], [0.3, 0.2, 0.5]], np.eye(3)),
        *(truth.paper_hmm(stability) for stability in (0, 0.9, 0.99)),
        *(ring(period) for period in range(2, 8)),
    ],
)
def test_it_comes_close_to_knowing_the_true_model(hmm):
    table = sim.estimation_error(hmm, ["adaptive"], length=2000, samples=60, rng=1)
    assert table.excess[0] < 0.012


def test_it_beats_every_decay_on_sticky_behaviour():
    decays = [f"beta-decay:decay={decay}" for decay in (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)]
    hmm = truth.paper_hmm(0.95)
    table = sim.estimation_error(hmm, ["adaptive", *decays], length=300, samples=600, rng=1)
    assert table.excess[0] < table.excess[1:].min() / 3


@pytest.mark.parametrize("hmm", [truth.paper_hmm(0.95), ring(2), ring(5, 0.99)])
def test_it_learns_and_forecasts_across_gaps(hmm):
    rng = np.random.default_rng(2)
    history = np.where(rng.random(9000) < 0.4, hmm.sample(9000, rng=rng).outcomes, np.nan)
    steps = np.flatnonzero(~np.isnan(history))
    rows = 0, history[steps].astype(int), np.diff(steps, prepend=-1)
    oracle = sim.estimator("oracle", hmm.outcomes)
    oracle.know(hmm.packed[None])
    oracle.allocate(1)
    best = log_loss(feed(oracle, *rows), rows[1])
    assert log_loss(feed(ready(1, outcomes=hmm.outcomes), *rows), rows[1]) < best + 0.025


def test_trust_and_evidence_fade_while_nothing_is_seen():
    estimator = ready(1)
    feed(estimator, 0, np.tile(np.repeat([0, 1], 40), 5))
    trust = ahead(estimator.forecast, 1, 10, 40, 2**31 - 1)[:, 1]
    assert (np.diff(trust) < 0).all()
    assert_allclose(trust[[0, -1]], [0.97, 0.5], atol=0.08)
    soon, late = ahead(estimator.evidence, 1, 1000)
    assert soon > 2 * late


def test_evidence_matches_the_error_on_steady_odds():
    rng = np.random.default_rng(3)
    rates, tracks = rng.random(500), np.arange(500, dtype=np.int32)
    estimator = ready(500, owners=np.zeros(500))
    feed(estimator, np.tile(tracks, 60), (rng.random((60, 500)) < rates).ravel())
    trust = estimator.forecast(tracks, np.ones_like(tracks))[:, 1]
    variance = trust * (1 - trust) / (estimator.evidence(tracks, np.ones_like(tracks)) + 1)
    assert 0.5 < np.mean((trust - rates) ** 2) / variance.mean() < 1.5


def test_an_owner_learns_what_its_providers_are_like():
    rates = np.random.default_rng(4).beta(16, 2, 1000)
    tracks, outcomes = short_histories(4, rates)
    told = sim.estimator("beta")  # The exact posterior, had it been told the population.
    told.allocate(1000)
    feed(told, np.repeat(np.arange(1000), 16), np.tile([0, *[1] * 15], 1000))
    best = log_loss(feed(told, tracks, outcomes), outcomes)
    assert log_loss(feed(ready(1000, np.zeros(1000)), tracks, outcomes), outcomes) < best + 0.01
    assert log_loss(feed(ready(1000), tracks, outcomes), outcomes) > best + 0.04


def test_owners_learn_nothing_from_each_other_or_from_a_single_track():
    tracks, outcomes = short_histories(5, np.linspace(0.1, 0.9, 7), rows=400)
    owners = np.array([0, 0, 0, 5, 5, 5, 2])
    together = feed(ready(7, owners), tracks, outcomes)
    mine, single = owners[tracks] == 5, tracks == 6
    assert_array_equal(feed(ready(7, owners), tracks[mine], outcomes[mine]), together[mine])
    assert_allclose(feed(ready(1), 0, outcomes[single]), together[single], atol=1e-6)


def test_an_owners_predictions_are_forecast_beforehand():
    tracks, outcomes = short_histories(6, np.linspace(0.1, 0.9, 20), rows=100)
    together = feed(ready(20, np.zeros(20)), tracks, outcomes)
    estimator = ready(20, np.zeros(20))
    for track, outcome, expected in zip(tracks, outcomes, together, strict=True):
        assert_array_equal(estimator.forecast(np.int32([track]), np.int32([1]))[0], expected)
        feed(estimator, [track], [outcome])


def test_an_owner_keeps_its_experience_until_it_has_no_track():
    estimator = ready(10, owners=np.zeros(10))
    feed(estimator, np.arange(10), 1)
    trust = []
    for owner in (0, 1, 0):
        estimator.rearrange(np.int32([-1]))
        estimator.belong_to(np.int32([owner]))
        trust.append(ahead(estimator.forecast, 1)[0, 1])
    assert trust == pytest.approx([14 / 18, 0.5, 0.5])


def test_memory_follows_the_live_pairs_that_have_met():
    feed(ready(1), [0], [1])
    tracemalloc.start()
    estimator = ready(10_000)
    for turn in range(20):
        estimator.rearrange(np.full(10_000, -1, np.int32))
        estimator.belong_to(np.arange(10_000, dtype=np.int32) // 100 + 100 * turn)
        feed(estimator, np.arange(turn % 5, 10_000, 5), 1)
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < 2000 * 4096


@pytest.mark.parametrize("outcomes", [2, 3])
def test_extreme_histories_keep_it_finite_and_able_to_change_its_mind(outcomes):
    estimator = ready(2, owners=[0, 0], outcomes=outcomes)
    rng = np.random.default_rng(7)
    gaps = rng.choice([0, 1, 2, 10**4, 2**31 - 1], 3000)
    wild = feed(estimator, 1, rng.integers(outcomes, size=3000), gaps)
    steady = feed(estimator, 0, np.repeat([1, 0], [500_000, 8]))
    assert min(wild.min(), steady.min(), ahead(estimator.evidence, 1, 10**9).min()) > 0
    assert steady[-9, 1] > 0.9999
    assert steady[-1, 0] > 0.7


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it, 5))])
def test_a_copy_carries_on_alike(clone):
    estimator = ready(50, owners=np.zeros(50))
    feed(estimator, np.arange(10), 1)
    rows = short_histories(8, np.full(50, 0.7), rows=200)
    assert_array_equal(feed(clone(estimator), *rows), feed(estimator, *rows))
