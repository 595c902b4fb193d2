import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import mesa
import networkx as nx
import numpy as np
import pytest
import truth
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import rel_entr
from worlds import market, played

import agents_sim as sim

PAPER = truth.paper_hmm(0.9)


@pytest.mark.parametrize(
    ("clock", "chain"), [("interaction", ["provider"]), ("pair", ["provider", "observer"])]
)
def test_the_truth_is_equation_7_from_the_state_before_each_visit(clock, chain):
    log = played(None, {"count": 1} if clock == "interaction" else None, clock=clock).interactions()
    before = log.groupby(chain).state.shift()
    expected = PAPER.predict_from_state(before.fillna(0).astype(int))[:, 1]
    assert_allclose(log.truth_1, np.where(before.isna(), 0.5, expected))


def test_under_the_step_clock_visitors_share_a_state_and_regret_is_against_the_best_option():
    model = sim.TrustModel(market()).run(1)
    for _ in range(20):
        sellers = model.agents.select(lambda agent: agent.group == "sellers")
        worth = {a.node: PAPER.predict_from_state(a.state)[1] for a in sellers}
        log = model.run(1).interactions()
        for row in log[log.step == model.steps].itertuples():
            best = max(worth[seller.node] for seller in model.agent_at(row.observer).providers)
            assert row.state == model.agent_at(row.provider).state
            assert row.truth_1 == pytest.approx(worth[row.provider])
            assert row.regret == pytest.approx(best - worth[row.provider])


@pytest.mark.parametrize("clock", ["step", "interaction", "pair"])
def test_outcomes_follow_the_truth(clock):
    log = played(None, {"count": 200}, clock=clock, steps=300).interactions()
    assert_allclose(log.groupby("state").outcome.mean(), [0, 0.3, 0.7, 1], atol=0.02)
    assert abs((log.outcome - log.truth_1).mean()) < 0.02


def test_the_interaction_clock_moves_at_each_visit_in_a_random_order():
    flip = sim.HMM([1, 0], [[0, 1], [1, 0]], np.eye(2))
    log = played({"count": 1, "behaviour": flip}, clock="interaction").interactions()
    assert (log.groupby("step").outcome.sum() == 6).all()
    assert log.groupby("observer").outcome.mean().between(0.25, 0.75).all()


def test_the_error_in_the_papers_setting_is_the_papers():
    buyers = {"count": 20_000, "estimator": "beta-decay:decay=0.5", "policy": "random"}
    sellers = {"behaviour": "paper:stability=0.8"}
    log = played(sellers, buyers, clock="pair", network="market:k=1", steps=11).interactions()
    last = log[log.step == 11]
    errors = rel_entr(last.filter(like="truth").values, last.filter(like="predicted").values)
    assert errors.sum(axis=1).mean() == pytest.approx(0.0689837185, abs=0.002)


@pytest.mark.parametrize("spec", ["beta", "beta-decay:per=step", "plugins.Recent", "oracle"])
def test_trust_is_the_estimator_on_the_history_with_its_gaps(spec):
    model = played(None, {"estimator": spec})
    row = model.interactions().iloc[-1]
    buyer, log = model.agent_at(row.observer), model.interactions()
    own = log[(log.observer == row.observer) & (log.provider == row.provider)]
    history = own.set_index("step").outcome.reindex(range(1, 61)).to_numpy()
    expected = (PAPER if spec == "oracle" else sim.estimator(spec)).predict(history)
    assert buyer.history(row.provider) == own.outcome.tolist()
    assert_allclose(buyer.trust(row.provider), expected)


def test_swapping_the_estimator_leaves_the_luck_alone():
    logs = [played(None, {"estimator": e}).interactions() for e in ("beta", "beta-window")]
    both = logs[0].merge(logs[1], on=["step", "observer", "provider"])
    assert 100 < len(both) < len(logs[0])
    assert (both.outcome_x == both.outcome_y).all()
    assert (logs[0].best_utility == logs[1].best_utility).all()


def test_ten_replicates_differ_and_repeat():
    def outcomes():
        models = (sim.TrustModel(market(), 7, replicate=n).run() for n in range(1, 11))
        return [tuple(model.interactions().outcome) for model in models]

    assert len(set(outcomes())) == 10
    assert outcomes() == outcomes()


def test_a_seed_may_be_text_or_a_numpy_integer():
    logs = [sim.TrustModel(market(), rng).run(5).interactions() for rng in (3, "3", np.int64(3))]
    assert_frame_equal(logs[0], logs[1])
    assert_frame_equal(logs[0], logs[2])


def test_the_log_is_the_same_on_one_thread_and_on_two():
    script = (
        "import hashlib, worlds; log = worlds.played(None, {'count': 500, 'estimator': 'hmm'}, "
        "steps=20).interactions(); print(hashlib.sha256(log.to_csv().encode()).hexdigest())"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"NUMBA_NUM_THREADS": threads},
        )
        for threads in "12"
    }
    assert len(digests) == 1


def test_snapshots_are_taken_at_exactly_the_steps_asked_for():
    snapshots = played(snapshots={"every": 5, "observers": 3}).table("snapshots")
    assert snapshots.groupby("step").size().to_dict() == dict.fromkeys(range(5, 61, 5), 12)


@pytest.mark.parametrize("ids", [[0, 1, 5, 10, 15], list("abcde"), [(0, n) for n in range(5)]])
def test_nodes_keep_their_own_ids(ids, tmp_path):
    groups = {"count": None, "place": ids[:2]}, {"count": 3}
    model = played(*groups, network=nx.complete_graph(ids))
    assert {agent.pos for agent in model.agents} == set(model.graph) == set(ids)
    assert set(model.interactions().provider.astype(str)) == {str(node) for node in ids[:2]}
    sim.analyze(model).report(tmp_path / "report.html")


def test_models_are_freed():
    models = [weakref.ref(sim.TrustModel(market()).run(2)) for _ in range(20)]
    gc.collect()
    assert not any(model() for model in models)


class TestMesaHabits:
    def test_agent_sets_and_the_data_collector(self):
        model = sim.TrustModel(market())
        collector = mesa.DataCollector(agent_reporters={"state": "state"})
        collector.collect(model.run(3))
        assert model.agents.groupby("group").count() == {"sellers": 8, "buyers": 12}
        assert collector.get_agent_vars_dataframe().state.count() == 8

    def test_an_overridden_step_and_choice_take_effect(self):
        class Loyal(sim.Principal):
            steps = 0

            def step(self):
                self.steps += 1

            def choose(self, options, suggested):
                return options[0]

        model = sim.TrustModel(market(), agent_classes={"buyers": Loyal}).run()
        assert (model.interactions().groupby("observer").provider.nunique() == 1).all()
        assert set(model.agents_by_type[Loyal].get("steps")) == {60}

    @pytest.mark.parametrize("name", ["state", "estimator", "group", "pos", "reporting", "node"])
    def test_writing_what_the_arrays_hold_raises(self, name):
        with pytest.raises(AttributeError):
            setattr(next(iter(sim.TrustModel(market()).agents)), name, 1)

    def test_stepping_the_agents_alone_raises(self):
        model = sim.TrustModel(market())
        with pytest.raises(RuntimeError, match=r"model\.step"):
            model.agents.shuffle_do("step")

    def test_a_step_that_fails_leaves_only_whole_steps(self):
        class Fails:
            def predict(self, history):
                return [0.5, 0.5] if len(history) < 5 else 1 / 0

        model = sim.TrustModel(market({"count": 1}, {"estimator": Fails}))
        with pytest.raises(ZeroDivisionError):
            model.run()
        assert model.interactions().step.value_counts().to_dict() == dict.fromkeys([1, 2, 3, 4], 12)
