import networkx as nx
import pytest
from worlds import market, played

import agents_sim as sim


def graph(network, nodes=60):
    return sim.TrustModel(
        market({"count": nodes // 2}, {"count": nodes - nodes // 2}, network=network)
    ).graph


@pytest.mark.parametrize(
    ("network", "same"),
    [
        ("complete", nx.complete_graph(60)),
        ("ring", nx.cycle_graph(60)),
        ("ring:k=6", nx.circulant_graph(60, [1, 2, 3])),
        ("ring:k=100", nx.complete_graph(60)),
        ("grid:columns=10", nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 10))),
        ("erdos-renyi:p=1", nx.complete_graph(60)),
        ("watts-strogatz:k=4,p=0", nx.circulant_graph(60, [1, 2])),
    ],
)
def test_regular_topologies_are_those_of_networkx(network, same):
    assert nx.utils.edges_equal(graph(network).edges, same.edges)


def test_random_topologies_have_their_marks():
    assert graph("erdos-renyi:p=0.1", 400).size() == pytest.approx(7980, rel=0.04)
    small_world = graph("watts-strogatz:k=10,p=0.2", 2000)
    assert small_world.size() == 10_000
    assert nx.average_clustering(small_world) == pytest.approx(2 / 3 * 0.8**3, abs=0.02)
    degrees = [degree for _, degree in graph("barabasi-albert:m=2", 4000).degree]
    assert degrees.count(2) / 4000 == pytest.approx(0.5, abs=0.03)
    for k in (3, 50):
        assert {degree for _, degree in graph(f"random-regular:k={k}").degree} == {k}


def test_in_a_market_peers_get_k_others():
    peers = {"estimator": "beta"}
    model = sim.TrustModel(market(peers, {"behaviour": "paper"}, network="market:k=5"))
    assert {degree for _, degree in model.graph.out_degree} == {5}


def test_a_directed_edge_goes_one_way_and_the_rest_are_idle():
    network = nx.MultiDiGraph([("b", "s"), ("b", "s"), ("s", "c"), ("c", "c")])
    network.add_node("d")
    model = played({"count": None, "place": ["s"]}, {"count": 3}, network=network)
    assert set(model.interactions().observer) == {"b"}
    assert sim.analyze(model).summary.idle[0] == 2


@pytest.mark.parametrize(
    ("place", "nodes"),
    [("highest-degree", {0, 33}), ([3, "4"], {3, 4}), ({"club": "Officer", "key": 1}, {32, 33})],
)
def test_placement(place, nodes):
    club = nx.karate_club_graph()
    nx.set_node_attributes(club, {0: 1, 32: 1, 33: 1}, "key")
    model = sim.TrustModel(
        market({"count": 2, "place": place}, {"count": None, "share": 1}, network=club)
    )
    assert {agent.node for agent in model.agents if agent.behaviour} == nodes
    assert len(model.agents) == 34


def test_shares_fill_the_network():
    thirds = {"count": None, "share": 0.333333}
    others = [{"name": "rest", "estimator": "beta", "share": 0.333333}]
    model = sim.TrustModel(market(thirds, thirds, others, network=nx.complete_graph(40)))
    assert sorted(model.agents.groupby("group").count().values()) == [13, 13, 14]
