"""What the page shows, against the log and the analysis of the same scenario."""

import gc
import io
import weakref
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from worlds import OPEN, market

import agents_sim as sim
from agents_sim.analysis.network_plot import MOST_NODES
from agents_sim.web import downloads, edits
from agents_sim.web.diary import WINDOW
from agents_sim.web.frames import Painter
from agents_sim.web.inspector import OWN
from agents_sim.web.network_view import attackers
from agents_sim.web.scoreboard import SHOWN
from agents_sim.web.session import Session, opening

EXAMPLES = Path(__file__).parents[2] / "scenarios"
FILES = sorted([*EXAMPLES.glob("*.toml"), *EXAMPLES.glob("attacks/*.toml")])
ODD = {
    "open": market(**OPEN),
    "ranking": market(buyers={"reputation": "eigentrust"}),
    "hearsay": market(**OPEN | {"buyers": {"reputation": "travos", "witnesses": {"every": 3}}}),
    "pair clock": market(clock="pair", buyers={"policy": "threshold:minimum=0.6"}),
    "dying out": market(sellers={"leaves": 0.5}, buyers={"leaves": 0.5}),
    "empty nodes": market(network="ring:nodes=40"),
}


def played(scenario, steps):
    session = Session(opening(scenario))
    for _ in range(steps):
        session.step()
    assert not session.failure
    return session


@pytest.mark.parametrize("name", [*(path.stem for path in FILES), *ODD])
def test_the_page_draws_it_and_shows_the_numbers_of_its_download(name):
    scenario = ODD.get(name) or sim.Scenario.load(next(p for p in FILES if p.stem == name))
    session = played(scenario.with_values({"warmup": 10, "steps": 30}), 25)
    frame = Painter(session).paint(reveal=True)
    assert frame.status == "Step 25 of 30"
    assert (frame.inspection is None) == (name == "dying out")

    again = sim.analyze(sim.TrustModel(downloads.as_played(session.model)).run())
    for metric in SHOWN:
        assert_allclose(session.scoreboard.summary[metric], again.summary[metric])


def test_the_curves_end_as_those_of_the_report_and_play_stops_there():
    scenario = market(warmup=7, steps=230)
    session = played(scenario, 240)
    assert (session.model.steps_done, session.running) == (230, False)
    shown = session.scoreboard.over_time
    reported = sim.analyze(sim.TrustModel(scenario).run()).over_time
    pd.testing.assert_frame_equal(shown, reported[shown.columns])


@pytest.mark.parametrize(("clock", "sellers"), [("step", 200), ("interaction", 8), ("pair", 8)])
def test_a_pair_picked_late_shows_its_whole_history(clock, sellers):
    steps = WINDOW + 30
    scenario = market({"count": sellers}, {"count": sellers}, steps=steps, clock=clock)
    session, log = played(scenario, steps), sim.TrustModel(scenario).run().interactions()
    strangers = log[~log.observer.isin(session.stage.serials)]
    assert len(strangers) or sellers < MOST_NODES
    observer, provider = (strangers if len(strangers) else log).iloc[-1][["observer", "provider"]]
    session.compare("beta,  beta-decay: decay=0.5, prior=2 oracle")
    session.inspect(observer, provider)

    visits = log[(log.observer == observer) & (log.provider == provider)].set_index("step")
    shown = session.inspector.trace().steps
    assert shown.index.tolist() == list(range(31, steps + 1))
    assert session.inspector.meetings == len(visits)
    met = shown.dropna(subset="outcome")
    logged = visits.loc[31:, ["outcome", "truth_1", "predicted_1"]]
    assert_allclose(met[["outcome", "truth", OWN]].iloc[1:], logged.iloc[1:])
    before = [visits.outcome[visits.index < step] for step in shown.index]
    assert_allclose(shown["beta"], [(seen.sum() + 1) / (len(seen) + 2) for seen in before])
    history = [visits.outcome.get(step) for step in range(1, steps)]
    history = history if clock == "step" else before[-1].tolist()
    assert shown["oracle"].iloc[-1] == pytest.approx(session.inspector.true_hmm.predict(history)[1])
    assert "beta-decay:decay=0.5,prior=2.0" in shown


def test_the_learned_hmm_is_the_observers_own():
    session = played(
        market(buyers={"estimator": "hmm:restarts=1,pseudocount=3", "count": 3}, steps=20), 20
    )
    inspector = session.inspector
    learned, [group] = inspector.learned_hmm, session.model.observers.values()
    assert learned.emission[0, 0] != 0.5
    assert learned == group.estimator.model(inspector.pair)
    assert_allclose(np.diag(inspector.true_hmm.transition), 0.9)


def test_the_starter_opens_on_a_pair_where_beta_lags():
    steps = played(sim.Scenario.load(), WINDOW).inspector.trace().steps
    gaps = steps[["beta", "hmm"]].sub(steps.truth, axis=0).abs().mean()
    assert gaps["hmm"] < 0.7 * gaps["beta"]


def test_nobody_moves_while_others_come_and_go():
    session, places = played(market(**OPEN), 0), {}
    for _ in range(60):
        session.step()
        assert session.stage.serials.tolist() == session.model.world.serials.tolist()
        for serial, place in zip(session.stage.serials, session.stage.positions, strict=True):
            assert places.setdefault(serial, tuple(place)) == tuple(place)
    assert len(set(places.values())) == len(places) > 40


def test_a_neighbourhood_that_dies_out_is_replaced():
    brief = {"count": 400, "leaves": 0.3, "joins": 60}
    session = played(market(brief, brief, steps=15), 0)
    for _ in range(15):
        session.step()
        assert session.inspector
        assert len(session.stage.serials) <= MOST_NODES


def test_hiding_leaves_no_trace_of_the_truth():
    """Two worlds in which observers have seen the same, but whose truths differ."""
    frames = {}
    for bad in 0.0, 1.0:
        behaviour = {"kind": "exit-scam", "good": 1.0, "bad": bad, "after": 1}
        others = [{"name": "unvisited", "count": 3, "behaviour": behaviour}]
        scenario = market(others=others, buyers={"policy": "threshold:minimum=2,epsilon=0"})
        painter = Painter(played(scenario, 5))
        frames[bad] = [painter.paint(reveal=reveal) for reveal in (True, False)]
    (shown, hidden), (other_shown, other_hidden) = frames.values()
    assert shown.network != other_shown.network
    assert (hidden.network, hidden.inspection) == (other_hidden.network, other_hidden.inspection)
    assert "Attacker" in shown.key
    assert "Attacker" not in hidden.key


def test_attackers_include_the_allies_of_liars():
    scenario = sim.Scenario.load(EXAMPLES / "attacks" / "collusion.toml")
    names = np.array([group.name for group in scenario.agents])
    assert names[attackers(scenario)].tolist() == ["ring sellers", "ring buyers"]


def test_a_network_keeps_its_ids_and_comes_with_the_download(tmp_path):
    graph = nx.relabel_nodes(nx.cycle_graph(10), lambda node: f"<b>${node}_$")
    halves = {"count": None, "share": 0.5}
    session = played(market(halves, halves | {"name": "<b>x</b>"}, network=graph), 5)
    frame = Painter(session).paint(reveal=True)
    assert {frame.inspection.observer, *frame.inspection.providers} <= set(graph)
    assert "<b>x" not in frame.key + frame.table + frame.inspection.gaps

    scenario = downloads.as_played(session.model)
    _, make = downloads.files(scenario)["Scenario"]
    zipfile.ZipFile(io.BytesIO(make(scenario))).extractall(tmp_path)
    summary = sim.summarise(sim.Scenario.load(tmp_path / "scenario.toml"), 1)
    assert_allclose(summary.regret, session.scoreboard.summary.regret)


@pytest.mark.parametrize("name", ["marketplace", "file-sharing", "ebay"])
def test_every_kind_on_offer_fits_the_scenario(name):
    scenario = sim.Scenario.load(EXAMPLES / f"{name}.toml")
    changes = [{"network": value} for value in edits.topologies(scenario, 100).values()]
    changes += [{"agents": edits.with_attackers(scenario, name)} for name in edits.ATTACKERS]
    for group in scenario.agents[0], scenario.agents[-1]:
        for part in {"behaviour", "estimator", "policy"} & set(group.parts):
            offered = edits.kinds(part, group, scenario).values()
            changes += [{f"agents.{group.name}.{part}": value} for value in offered]
    for change in changes:
        if "market" not in str(change.get("network")):  # It has no hubs to place a group on.
            assert sim.TrustModel(scenario.with_values(change)).steps_done == 0


def test_an_option_survives_being_shown_and_typed_back():
    for scenario in map(sim.Scenario.load, FILES):
        for group in scenario.agents:
            for part, spec in group.parts.items():
                for option, value in spec.options.items() if spec else ():
                    table = edits.with_option(spec, option, edits.as_text(value))
                    changed = scenario.with_values({f"agents.{group.name}.{part}": table})
                    twin = changed.agents[scenario.agents.index(group)]
                    assert twin.parts[part].table() == spec.table()


def test_attackers_give_back_their_share():
    halves = {"count": None, "share": 0.5}
    scenario = market(halves, halves, network="ring:nodes=40")
    attacked = scenario.with_values({"agents": edits.with_attackers(scenario, "whitewashers")})
    assert [group.share for group in attacked.agents] == [0.45, 0.45, 0.1]
    assert attacked.with_values({"agents": edits.without(attacked, "whitewashers")}) == scenario


def test_a_fault_in_a_plug_in_stops_the_model_with_a_message():
    class Brittle:
        def distribution(self, age):
            return [0.5, 0.5] if age < WINDOW + 5 else 1 / 0

    session = played(market({"behaviour": Brittle}, steps=300), WINDOW + 4)
    painter = Painter(session)
    last = painter.paint(reveal=True)
    session.step()
    assert not session.running
    assert "ZeroDivisionError" in session.failure
    assert painter.paint(reveal=True) == last


def test_too_large_a_world_is_refused():
    with pytest.raises(sim.InputError, match="up to 200,000 agents"):
        opening(market({"count": 5_000_000}))


def test_a_session_is_freed():
    session = played(market(), 3)
    Painter(session).paint(reveal=True)
    model = weakref.ref(session.model)
    del session
    gc.collect()
    assert model() is None
