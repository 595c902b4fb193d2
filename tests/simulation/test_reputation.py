from collections import defaultdict

import networkx as nx
import numpy as np
import plain_reputation as plain
import pytest
import truth
from numpy.testing import assert_allclose
from scipy.special import betainc
from worlds import market, played

import agents_sim as sim
from agents_sim.simulation.reputation import SCHEMES
from agents_sim.simulation.reputation.base import Circle, Opinions
from agents_sim.simulation.reputation.beta_distribution import beta_mass
from agents_sim.simulation.reputation.eigentrust import global_trust

EVERYONE = {"most": 1000}


def opinions(*pairs):
    counts = np.array(pairs, float)[:, ::-1].copy()
    trust = (counts + 1) / (counts.sum(axis=1, keepdims=True) + 2)
    return Opinions(trust, counts, np.ones(len(pairs), np.int32))


def asking(name, witnesses):
    """A scheme for one observer with one provider."""
    scheme, each = SCHEMES.spec(name).build(), np.arange(witnesses, dtype=np.int32)
    ends, none = np.array([0, witnesses]), np.zeros(1, np.int32)
    scheme.join(Circle(ends, each, each, none, each * 0, each * 0 - 1, none - 1, *[None] * 5))
    return scheme


def trust_after(scheme, own, reports):
    scheme.hear(opinions(own), opinions(*reports), 1)
    return scheme.combine(opinions(own), 1)[0, 1]


@pytest.mark.parametrize(("name", "expected"), [("pooled", 0.5972222222), ("whitby", 0.8076923077)])
def test_the_reference_values_of_the_beta_reputation_system(name, expected):
    reports = [(9, 1), (8, 2), (8, 2), (7, 3), (9, 1), (1, 9), (0, 10)]
    assert trust_after(asking(name, 7), (0, 0), reports) == pytest.approx(expected, abs=1e-9)


def test_the_reference_values_of_travos():
    scheme, reports = asking("travos", 3), [(15, 46), (4, 1), (3, 0)]
    for witness, (successes, failures) in enumerate([(11, 4), (22, 10), (18, 8)]):
        scheme.hear(opinions((0, 0)), opinions(*reports).withheld(np.arange(3) != witness), 1)
        outcomes = np.repeat(np.int16([1, 0]), [successes, failures])
        scheme.learn(None, np.zeros(len(outcomes), np.int32), outcomes)
    assert trust_after(scheme, (0, 0), reports) == pytest.approx(0.741889, abs=1e-6)
    assert_allclose(scheme.credibility(), [0.0048924245, 0.7801884077, 0.7424000075], atol=1e-9)
    assert trust_after(scheme, (17, 5), reports) == 18 / 24
    assert trust_after(scheme, (3, 0), reports) != 4 / 5


@pytest.mark.parametrize(
    ("damping", "expected"),
    [
        (0.5, [0.3787375415, 0.4485049834, 0.1594684385, 0.0132890365]),
        (0.15, [0.3025889517, 0.4201442275, 0.2428614489, 0.0344053719]),
    ],
)
def test_the_reference_values_of_eigentrust(damping, expected):
    local = np.array([[0, 3, 1, 0], [2, 0, 2, 0], [1, 4, 0, 1], [0, 0, 0, -2]], float)
    raters, rated = np.indices((4, 4), np.int32).reshape(2, -1)
    found = global_trust(raters, rated, local.ravel(), np.array([0.5, 0.5, 0, 0]), damping)
    assert_allclose(found, expected, atol=1e-9)


def test_the_beta_distribution_is_scipys():
    rng = np.random.default_rng(0)
    for failures, successes in 10 ** rng.uniform(-3, 6, (500, 2)) * (rng.random((500, 2)) < 0.9):
        total = failures + successes + 2
        x = np.clip((successes + 1) / total + rng.normal() / 2 / total**0.5, 0, 1)
        expected = betainc(successes + 1, failures + 1, x)
        assert beta_mass(failures, successes, 0.0, x) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("name", ["pooled", "whitby", "travos", "eigentrust"])
def test_a_whole_run_is_that_of_the_plain_scheme(name):
    liars = [{"name": "liars", "count": 5, "estimator": "beta", "reporting": "invert"}]
    buyers = {"estimator": "beta", "reputation": name, "witnesses": EVERYONE}
    sellers = {"behaviour": "random:states=1"}
    model = played(sellers, buyers, liars, steps=40, snapshots={"every": 1})
    counts, schemes = defaultdict(lambda: defaultdict(lambda: [0, 0])), {}
    log, snapshots = model.interactions(), model.table("snapshots").query("group == 'buyers'")
    for step, visits in log.groupby("step"):
        said = {
            w: {p: c[:: -1 if model.agent_at(w).group == "liars" else 1] for p, c in seen.items()}
            for w, seen in counts.items()
        }

        def heard(row, said=said):
            others = {w: s[row.provider] for w, s in said.items() if row.provider in s}
            return {w: c for w, c in others.items() if w != row.observer and any(c)}

        views = snapshots[snapshots.step == step]
        if name == "eigentrust":
            local = {w: {p: good - bad for p, (good, bad) in s.items()} for w, s in said.items()}
            ranks = plain.eigentrust(local, {a.node: bool(a.estimator) / 17 for a in model.agents})
            assert_allclose(views.score, views.provider.map(ranks), atol=1e-9)
        for row in views.itertuples() if name != "eigentrust" else ():
            scheme = schemes.setdefault(row.observer, getattr(plain, name.title())())
            own = counts[row.observer][row.provider]
            assert row.predicted_1 == pytest.approx(scheme.trust(own, heard(row)), abs=1e-9)
        for row in visits.itertuples():
            if row.observer in schemes:
                schemes[row.observer].learn(heard(row), row.outcome)
            counts[row.observer][row.provider][1 - row.outcome] += 1


def test_a_whole_run_is_that_of_the_plain_adaptive_scheme():
    liars = [{"name": "liars", "count": 7, "estimator": "beta", "reporting": "invert"}]
    buyers = {"estimator": "beta", "reputation": "adaptive", "witnesses": EVERYONE}
    model = played(None, buyers, liars, snapshots={"every": 1})
    users = {a.node: {p.node for p in a.providers} for a in model.agents if a.estimator}
    schemes = {a.node: plain.Adaptive() for a in model.agents if a.reputation}
    for observer, scheme in schemes.items():
        for witness in users:
            if witness != observer and users[witness] & users[observer]:
                scheme.meet(witness)
    held = defaultdict(lambda: (0, 0, 0))
    snapshots = model.table("snapshots").query("group == 'buyers'")
    for step, visits in model.interactions().groupby("step"):
        said = defaultdict(dict)
        for (witness, provider), (good, bad, date) in held.items():
            chance = plain.mean(good, bad) if witness in schemes else plain.mean(bad, good)
            said[provider][witness] = chance, good + bad, date

        def heard(row, said=said):
            return {w: r for w, r in said[row.provider].items() if w != row.observer}

        for row in snapshots[snapshots.step == step].itertuples():
            own = said[row.provider].get(row.observer, (0.5, 0, 0))
            expected = schemes[row.observer].trust(row.provider, own, heard(row), step)
            assert row.predicted_1 == pytest.approx(expected, abs=1e-9)
        for row in visits.itertuples():
            if row.observer in schemes:
                schemes[row.observer].learn(row.provider, heard(row), row.outcome)
            good, bad, _ = held[row.observer, row.provider]
            held[row.observer, row.provider] = good + row.outcome, bad + 1 - row.outcome, step


@pytest.mark.parametrize("estimator", ["beta-decay", "hmm", "adaptive", "plugins.Recent"])
@pytest.mark.parametrize("outcomes", [2, 4])
def test_adaptive_reputation_helps_any_estimator(estimator, outcomes):
    def error(reputation):
        sellers = {"behaviour": f"random:outcomes={outcomes},stability=0.98,concentration=0.3"}
        buyers = {"count": 30, "estimator": estimator, "policy": "random", "reputation": reputation}
        return sim.analyze(played(sellers, buyers, steps=100)).summary.estimation_error[0]

    assert error("adaptive") < 0.8 * error("none")


def test_a_ranking_has_no_estimation_error():
    [row] = sim.analyze(played(None, {"reputation": "eigentrust"})).summary.itertuples()
    assert np.isnan([row.estimation_error, row.log_loss, row.brier]).all()
    assert row.rank_correlation > 0
    assert row.regret > 0


@pytest.mark.parametrize(("reach", "voices"), [(1, 2), (2, 4), (9, 6), (None, 6)])
def test_reach_and_that_no_evidence_comes_back_round_a_cycle(reach, voices):
    sellers = {"count": None, "place": [0], "behaviour": "fixed:success=1"}
    buyers = {"count": 7, "estimator": "beta", "reputation": "pooled"}
    model = played(sellers, buyers | {"witnesses": {"reach": reach}}, network=nx.wheel_graph(8))
    log = model.interactions()
    successes = (log.step - 1) * (1 + voices)
    assert_allclose(log.predicted_1, (successes + 1) / (successes + 2))


def test_a_reach_that_finds_nobody_is_refused():
    with pytest.raises(sim.InputError, match="no witness is within reach"):
        sim.TrustModel(market(None, {"reputation": "pooled", "witnesses": {"reach": 2}}))


def test_frequency_number_and_cost():
    witnesses = {"most": 3, "every": 10, "cost": 0.01}
    buyers = {"estimator": "beta", "reputation": "pooled", "witnesses": witnesses}
    model = played({"count": 1, "behaviour": "fixed:success=1"}, buyers)
    log = model.interactions()
    successes = log.step - 1 + 3 * ((log.step - 1) // 10 * 10)
    assert_allclose(log.predicted_1, (successes + 1) / (successes + 2))
    [row] = sim.analyze(model).summary.itertuples()
    assert (row.opinions, row.mean_utility) == pytest.approx((0.25, 1 - 0.0025))


@pytest.mark.parametrize(
    ("reporting", "successes", "failures"),
    [
        ("honest", 9, 0),
        ("honest:sybils=3", 36, 0),
        ("invert", 0, 9),
        ("invert:after=9", 0, 9),
        ("invert:after=10", 9, 0),
        ("silent", 0, 0),
        ("exaggerate:factor=2", 18 * 100 / 101, 18 / 101),
        ("bad-mouth", 0, 10),
        ("bad-mouth:allies=sellers", 9, 0),
        ("ballot-stuff:allies=sellers,claims=50", 50, 0),
        ("collude:sybils=1", 0, 20),
        ("plugins.Doubter", 4.5, 4.5),
    ],
)
def test_what_each_witness_reports(reporting, successes, failures):
    liar = [{"name": "liar", "count": 1, "estimator": "beta", "reporting": reporting}]
    buyer = {"count": 1, "estimator": "beta", "reputation": "pooled"}
    model = played({"count": 1, "behaviour": "fixed:success=1"}, buyer, liar, steps=10)
    last = model.interactions().query("group == 'buyers'").iloc[-1]
    assert last.predicted_1 == pytest.approx(plain.mean(9 + successes, failures))


def test_a_plug_in_scheme_equals_the_built_in():
    built_in = {"estimator": "beta:prior=2", "reputation": "pooled"}
    own = {"estimator": "beta", "reputation": "plugins.Pool:prior=2"}
    logs = [played(None, buyers).interactions() for buyers in (built_in, own)]
    assert_allclose(logs[0].predicted_1, logs[1].predicted_1)


def test_the_oracle_filters_everybodys_outcomes():
    model = played({"count": 1}, {"count": 3, "reputation": "oracle"})
    hmm = truth.paper_hmm(0.9)
    prior = hmm.initial
    for _, visits in model.interactions().groupby("step"):
        assert_allclose(visits.predicted_1, prior @ hmm.emission[:, 1])
        belief = prior * hmm.emission[:, visits.outcome].prod(axis=1)
        prior = belief / belief.sum() @ hmm.transition


def test_the_oracle_is_up_to_date_between_consultations():
    buyers = {"reputation": "oracle", "witnesses": {"every": 7}, "switch_below": -1}
    log = played({"behaviour": "drift:over=60"}, buyers).interactions()
    assert_allclose(log.predicted_1, log.truth_1)


def test_under_the_pair_clock_the_oracle_gains_nothing_from_others():
    summary = sim.analyze(played(None, {"reputation": "oracle"}, clock="pair")).summary
    assert summary.excess[0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("name", SCHEMES.built_in)
def test_audits_do_not_touch_the_run(name):
    liars = [{"name": "liars", "count": 9, "estimator": "beta", "reporting": "random"}]
    buyers = {"reputation": name, "witnesses": {"every": 7}}
    first, second = (played(None, buyers, liars, snapshots={"every": n}) for n in (1, 100))
    assert first.interactions().equals(second.interactions())


def test_harm_and_detection():
    liars = [{"name": "liars", "count": 30, "estimator": "beta-decay", "reporting": "invert"}]

    def found(name):
        buyers = {"count": 15, "reputation": name}
        model = played({"behaviour": "random:states=1"}, buyers, liars, steps=300, warmup=100)
        return sim.analyze(model).harm.query("role == 'witness'").iloc[0]

    pooled, travos, adaptive = map(found, ["pooled", "travos", "adaptive"])
    assert pooled.harm > 0.05
    assert pooled.detection == 0.5
    assert travos.detection > 0.55
    assert adaptive.detection > 0.8
    assert adaptive.harm < 0.01
