import numpy as np
import pytest
import truth
from numpy.testing import assert_allclose, assert_array_equal

import agents_sim as sim

SEPARATED = sim.HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], [[0.9, 0.1], [0.1, 0.9]])
TEXTBOOK = {"tolerance": 0, "pseudocount": 0}


def parameters(hmm):
    return [hmm.initial, hmm.transition, hmm.emission]


def assert_same_model(hmm, expected, atol=1e-9):
    for ours, theirs in zip(parameters(hmm), expected, strict=True):
        assert_allclose(ours, theirs, atol=atol)


@pytest.mark.parametrize(("states", "outcomes"), [(2, 2), (2, 5), (3, 2)])
def test_textbook_updates_match_hmmlearn(states, outcomes):
    rng = np.random.default_rng(states)
    source, start = (truth.random_hmm(rng, states, outcomes) for _ in range(2))
    histories = [source.sample(length, rng=rng).outcomes for length in (30, 301, 4000)]
    fits = sim.fit_hmms(histories, start=start, iterations=20, **TEXTBOOK)
    for history, fit in zip(histories, fits, strict=True):
        peer = truth.as_hmmlearn(start, n_iter=20, tol=-np.inf).fit(history[:, None])
        assert_same_model(fit.model, [peer.startprob_, peer.transmat_, peer.emissionprob_], 1e-7)
        assert fit.log_likelihood == pytest.approx(peer.score(history[:, None]))
        assert fit.iterations == 20


@pytest.mark.parametrize(("states", "outcomes"), [(2, 2), (3, 3)])
def test_histories_side_by_side_match_hmmlearn_and_their_fits_alone(states, outcomes, monkeypatch):
    monkeypatch.setattr("agents_sim.markov.weaving.PAYS_HERE", True)
    rng = np.random.default_rng(outcomes)
    source, start = (truth.random_hmm(rng, states, outcomes) for _ in range(2))
    whole = [source.sample(length, rng=rng).outcomes for length in [2500, *range(30, 1500, 60)]]
    histories = [*whole, [], [1], [0, None, 1] * 20, [1] * 1900]
    options = {"start": start, "iterations": 15, **TEXTBOOK}
    fits = sim.fit_hmms(histories, **options)
    for history, fit in zip(histories, fits, strict=True):
        assert fit == sim.fit_hmm(history, **options)
    for history, fit in zip(whole[::5], fits[::5], strict=False):
        peer = truth.as_hmmlearn(start, n_iter=15, tol=-np.inf).fit(history[:, None])
        assert_same_model(fit.model, [peer.startprob_, peer.transmat_, peer.emissionprob_], 1e-7)
        assert fit.log_likelihood == pytest.approx(peer.score(history[:, None]))


def test_very_unlikely_outcomes_do_not_underflow():
    start = sim.HMM([0.5, 0.5], SEPARATED.transition, [[1, 1e-25], [1, 2e-25]])
    for fit in sim.fit_hmms([[1] * 100] * 5, start=start, iterations=0, **TEXTBOOK):
        assert fit.log_likelihood == pytest.approx(start.log_likelihood([1] * 100))


@pytest.mark.parametrize("pseudocount", [0, 1])
def test_more_updates_or_restarts_never_fit_worse(pseudocount):
    histories = truth.paper_hmm(0.8).sample(200, 30, rng=8).outcomes

    def heights(**options):
        fits = sim.fit_hmms(histories, pseudocount=pseudocount, **options)
        priors = np.log(fits.packed).sum(axis=(1, 2)) if pseudocount else 0
        return np.array([fit.log_likelihood for fit in fits]) + priors

    for option, values in {"iterations": (0, 1, 2, 3, 8, 1000), "restarts": range(2, 10)}.items():
        assert np.diff([heights(**{option: value}) for value in values], axis=0).min() > -1e-8


def test_a_pooled_fit_matches_hmmlearn():
    start = truth.random_hmm(np.random.default_rng(0), 2, 2)
    histories = [SEPARATED.sample(length, rng=length).outcomes for length in range(1, 80)]
    [fit] = sim.fit_hmms(histories, start=start, iterations=10, pooled=True, **TEXTBOOK)
    peer = truth.as_hmmlearn(start, n_iter=10, tol=-np.inf)
    peer.fit(np.concatenate(histories)[:, None], [len(history) for history in histories])
    assert_same_model(fit.model, [peer.startprob_, peer.transmat_, peer.emissionprob_])


@pytest.mark.parametrize("pseudocount", [0, 0.5])
@pytest.mark.parametrize(
    "history", [[0, None, 1, 1], [None, None, 0, 1], [1, *[None] * 7, 0], [None, 0, None, None, 1]]
)
def test_an_update_over_gaps_matches_enumeration(history, pseudocount):
    start = truth.random_hmm(np.random.default_rng(5), 2, 2)
    fit = sim.fit_hmm(history, start=start, iterations=1, tolerance=0, pseudocount=pseudocount)
    assert_same_model(fit.model, truth.baum_welch_update(start, history, pseudocount))


def test_the_reported_likelihood_is_the_models_across_long_gaps():
    rng = np.random.default_rng(6)
    history = SEPARATED.sample(20_000, rng=rng).outcomes.astype(float)
    history[rng.random(len(history)) < 0.9] = np.nan
    fit = sim.fit_hmm(history)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(history))
    assert fit.log_likelihood >= SEPARATED.log_likelihood(history) - 0.5


@pytest.mark.parametrize("seed", range(10))
def test_a_separated_model_is_recovered_in_canonical_order(seed):
    fit = sim.fit_hmm(SEPARATED.sample(20_000, rng=seed).outcomes, rng=seed)
    assert fit.converged
    assert_allclose(fit.model.transition, SEPARATED.transition, atol=0.02)
    assert_allclose(fit.model.emission, SEPARATED.emission, atol=0.02)


def test_the_starts_find_a_strict_cycle_and_a_single_change():
    """Weak ones, which a climb from a typical random model misses."""
    emission = [[0.6, 0.4], [0.4, 0.6]]
    for transition in ([[0, 1], [1, 0]], [[0.994, 0.006], [0, 1]]):
        source = sim.HMM([1, 0], transition, emission)
        histories = source.sample(300, 20, rng=9).outcomes
        for history, fit in zip(histories, sim.fit_hmms(histories, pseudocount=0), strict=True):
            assert fit.log_likelihood > source.log_likelihood(history) - 0.01


def test_a_fit_depends_on_neither_its_company_nor_the_threads(monkeypatch):
    monkeypatch.setattr("agents_sim.compiled._threads", lambda: 3)
    histories = SEPARATED.sample(120, 300, rng=7).outcomes
    together = sim.fit_hmms(histories)
    for index in (0, 151, 299):
        assert_array_equal(sim.fit_hmm(histories[index]).model.packed, together[index].model.packed)


@pytest.mark.parametrize("pseudocount", [0, 1])
@pytest.mark.parametrize("history", [[], [1], [1] * 500, [None, None], [0, 1] * 200])
def test_degenerate_histories_give_valid_models(history, pseudocount):
    model = sim.fit_hmm(history, states=3, pseudocount=pseudocount).model
    for part in (*parameters(model), model.predict(history)):
        assert_allclose(part.sum(axis=-1), 1)


def test_a_state_that_is_never_visited_keeps_valid_rows():
    start = sim.HMM([1, 0], [[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0.2, 0.8]])
    fit = sim.fit_hmm([0, 1, 1, 1] * 500, start=start, iterations=5, **TEXTBOOK)
    assert_same_model(fit.model, [[1, 0], start.transition, [[0.25, 0.75], [0.2, 0.8]]])


def test_an_unseen_outcome_stays_possible():
    assert sim.fit_hmm([0, 1] * 100, outcomes=3).model.predict([0, 1])[2] > 0


def test_bad_requests_are_named():
    with pytest.raises(sim.InputError, match=r"histories\[1\]\[2\] is 2"):
        sim.fit_hmms([[0, 1], [1, 1, 2]])
    with pytest.raises(sim.InputError, match="states is 0"):
        sim.fit_hmm([0, 1], states=0)
    never_fails = sim.HMM([0.5, 0.5], SEPARATED.transition, [[0, 1], [0, 1]])
    for options in ({}, TEXTBOOK):
        with pytest.raises(sim.InputError, match=r"histories\[4\] is impossible under the start"):
            sim.fit_hmms([[1, 1]] * 4 + [[1, 0, 1]], start=never_fails, **options)
