import gc
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import truth
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from worlds import OPEN, market, played

import agents_sim as sim
from agents_sim.simulation.lookup import positions


def pairs_of(model):
    return {(agent.node, other.node) for agent in model.agents for other in agent.providers}


@pytest.mark.parametrize("clock", ["step", "pair"])
@pytest.mark.parametrize(
    "network",
    ["market:k=4", "watts-strogatz:k=6", nx.relabel_nodes(nx.complete_graph(20), "n{}".format)],
    ids=["directed", "undirected", "named"],
)
def test_the_agents_the_graph_and_the_log_agree(network, clock):
    buyers = OPEN["buyers"] | {"reputation": "travos"}
    model = sim.TrustModel(market(**OPEN | {"buyers": buyers}, network=network, clock=clock))
    nodes, pairs, seen = set(model.graph), pairs_of(model), {}
    for step in range(1, 41):
        agents = dict(model.run(1).graph.nodes(data="agent"))
        arcs = model.graph.to_directed(as_view=True).edges
        usable = {(u, v) for u, v in arcs if agents[u].estimator and agents[v].behaviour}
        assert set(agents) == {agent.node for agent in model.agents}
        assert usable == pairs_of(model)
        seen[step] = set(agents), usable
    tables = [model.table(name) for name in ("turnover", "links", "interactions")]
    for step, expected in seen.items():
        turnover, links, log = (table[table.step == step] for table in tables)
        nodes ^= set(turnover.node)
        pairs ^= set(zip(links.observer, links.provider, strict=True))
        assert (nodes, pairs) == expected
        assert set(zip(log.observer, log.provider, strict=True)) <= pairs
    assert 5 < model.table("turnover").present.sum() < len(model.table("turnover")) - 5


@pytest.mark.parametrize("spec", ["beta-decay:per=step", "plugins.Recent", "oracle"])
def test_trust_stays_with_its_pair_and_the_floor_is_the_oracles_error(spec):
    model = played(**OPEN | {"buyers": OPEN["buyers"] | {"estimator": spec}})
    log, links, turnover = (model.table(name) for name in ("interactions", "links", "turnover"))
    born = turnover[turnover.present].set_index("node").step
    met = links[links.present].groupby(["observer", "provider"]).step.max()
    for observer, provider in pairs_of(model):
        own = log[(log.observer == observer) & (log.provider == provider)]
        own = own[own.step >= met.get((observer, provider), 1)].set_index("step").outcome
        history = own.reindex(range(born.get(provider, 1), 61)).to_numpy()
        expected = (truth.paper_hmm(0.9) if spec == "oracle" else sim.estimator(spec)).predict(
            history
        )
        assert model.history(observer, provider) == own.tolist()
        assert_allclose(model.trust(observer, provider), expected)
    analysis = sim.analyze(model)
    assert_allclose(analysis.score(spec).estimation_error, analysis.summary.estimation_error)
    assert (analysis.summary.excess[0] == pytest.approx(0)) == (spec == "oracle")


def test_hidden_states_are_carried_through_changes():
    frozen = sim.HMM([0.5, 0.5], np.eye(2), np.eye(2))
    log = played(**OPEN | {"sellers": OPEN["sellers"] | {"behaviour": frozen}}).interactions()
    assert (log.groupby("provider").state.nunique() == 1).all()


def test_a_steady_turnover_keeps_the_size_and_the_degree():
    flux = {"count": 200, "joins": 4, "leaves": 0.02}
    model = played(flux, flux, network="market:k=6", steps=250)
    assert len(model.agents) == pytest.approx(400, rel=0.15)
    assert len(model.world.pairs) / len(model.agents) == pytest.approx(3, rel=0.2)


def test_rewiring_moves_edges_and_loses_none():
    model = sim.TrustModel(market({"count": 100}, {"count": 100}, network="ring:k=6", rewire=0.01))
    before = set(model.graph.edges)
    after = set(model.run().graph.edges)
    assert len(after) == len(before)
    assert len(after & before) / len(before) == pytest.approx(0.99**59, abs=0.07)


def test_a_whitewasher_starts_its_script_again_under_a_new_name():
    sellers = {"behaviour": "exit-scam:after=5,good=1,bad=0", "whitewash_every": 20}
    log = played(sellers, {"estimator": "beta"}).interactions()
    assert (log.truth_1 == ((log.step - 1) % 20 < 5)).all()
    assert (log[log.step % 20 == 1].predicted_1 == 0.5).all()
    assert log.provider.nunique() == 24


def test_a_group_can_arrive_late():
    late = [{"name": "late", "count": 3, "arrives": 30, "behaviour": "fixed:success=1"}]
    model = played(None, None, late)
    assert model.table("turnover")[["step", "node"]].values.tolist() == [
        [30, n] for n in (20, 21, 22)
    ]
    assert model.interactions().query("provider >= 20").step.min() >= 30
    assert sim.analyze(model).load.query("group == 'late'").visits.sum() > 50


def test_observers_who_switch_find_the_good_providers():
    bad = [{"name": "bad", "count": 30, "behaviour": "fixed:success=0"}]
    buyers = {"estimator": "beta", "switch_below": 0.4}
    model = played({"behaviour": "fixed:success=1"}, buyers, bad, network="market:k=1")
    assert model.interactions().query("step == 60").outcome.tolist() == [1] * 12


def test_capacity_turns_the_rest_away_at_random():
    model = played({"count": 1, "capacity": 3, "behaviour": "fixed:success=1"}, steps=400)
    log, refusals = model.interactions(), model.table("declines")
    assert (log.groupby("step").size() == 3).all()
    assert log.observer.value_counts().between(70, 130).all()
    assert refusals.refused.all()
    assert set(refusals.provider) == set(log.provider)
    assert sim.analyze(model).summary.regret[0] == pytest.approx(0.75)


def test_removing_agents_takes_effect_even_when_none_is_left(tmp_path):
    model = sim.TrustModel(market(None, {"reputation": "adaptive"})).run(10)
    gone = model.agent_at(model.interactions().provider[0])
    gone.remove()
    assert gone.node not in model.graph
    assert gone.node not in set(model.run(10).interactions().query("step > 10").provider)
    model.remove_all_agents()
    assert model.run().interactions().step.max() == 20
    sim.analyze(model).report(tmp_path / "report.html")


def test_an_agent_may_remove_itself_as_it_steps():
    class Quitter(sim.Principal):
        def step(self):
            if self.model.steps == 5:
                self.remove()

    model = sim.TrustModel(market(), agent_classes={"buyers": Quitter}).run()
    assert model.interactions().step.max() == 4


def test_memory_follows_the_live_population():
    flux = {"count": 30, "joins": 6, "leaves": 0.2}
    model = sim.TrustModel(market(flux, flux | {"reputation": "travos"}))

    def held_after(steps):
        model.run(steps).log.drain()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(5)
    tracemalloc.start()
    early, late = held_after(20), held_after(200)
    tracemalloc.stop()
    assert late - early < 8 * 200 * 6 * 4 * 2  # Less than the ids of the pairs that have passed.


def test_histories_asked_for_along_the_way_are_those_of_the_log():
    model = sim.TrustModel(market(**OPEN))
    for steps in (0, 1, 1, 7, 40):
        log = model.run(steps).table("interactions")
        links = model.table("links").query("present")
        for observer, provider in pairs_of(model):
            theirs = (links.observer == observer) & (links.provider == provider)
            began = max(links.step[theirs], default=0)
            met = (log.observer == observer) & (log.provider == provider) & (log.step >= began)
            assert model.history(observer, provider) == list(log.outcome[met])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-9, 40), unique=True), st.lists(st.integers(-9, 40)))
def test_positions_are_those_of_a_dict(keys, wanted):
    places = {key: place for place, key in enumerate(keys)}
    found = positions(np.array(keys, int), np.array(wanted, int))
    assert found.tolist() == [places.get(value, -1) for value in wanted]
