import re
from pathlib import Path

import pytest
from worlds import EBAY, OPEN, market

import agents_sim as sim
from agents_sim.simulation.scenario import starter_text
from agents_sim.storage.scenario_files import resolved_text

THREE = {"behaviour": "random:outcomes=3"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stepps": 5}, "unknown key 'stepps'. Did you mean 'steps'"),
        ({"clock": "steps"}, "clock has an unknown value 'steps'. Did you mean 'step'"),
        ({"warmup": 60}, "leaves none of the 60 steps"),
        ({"utilities": [1, 0]}, "Did you mean [0.0, 1.0]"),
        ({"network": "complete", "buyers": {"count": 10**6}}, "500,007,500,028 edges"),
        ({"sellers": {"behavior": "paper"}}, "agents.sellers: unknown key 'behavior'"),
        ({"sellers": {"name": "buyers"}}, "2 groups are called 'buyers'"),
        ({"sellers": {"reporting": "invert"}}, "has reporting, which needs a group's estimator"),
        ({"sellers": {"behaviour": "protocol:states=[{}]"}}, "behaviour: a protocol needs events"),
        ({"sellers": {"behaviour": "on-off:good=90"}}, "good is 90"),
        (
            {"sellers": {"behaviour": "hmm:initial=[1],transition=[[1]],emission=[[0.2,0.6]]"}},
            "agents.sellers.behaviour: hmm: emission row 1 of 1 sums to 0.8",
        ),
        (
            {"sellers": {"victims": {"groups": "byers", "behaviour": "paper"}}},
            "agents.sellers.victims.groups: unknown group 'byers'. Did you mean 'buyers'",
        ),
        ({"sellers": {"victims": THREE}}, "victims.behaviour: has 3 outcomes"),
        ({"buyers": {"estimator": "bta"}}, "agents.buyers.estimator: unknown estimator 'bta'"),
        ({"buyers": {"share": 0.5}}, "both a count and a share"),
        ({"buyers": {"estimator": "plugins.Recent", "policy": "ucb"}}, "how sure"),
        ({"buyers": {"estimator": "hmm", "reputation": "travos"}}, "adds up Beta counts"),
        ({"buyers": {"reputation": "eigentrust", "policy": "thompson"}}, "only ranks"),
        ({"buyers": {"reputation": "eigentrust:pretrusted=x"}}, "pretrusted: unknown group"),
        ({"buyers": {"reputation": "whitby"}, "sellers": THREE}, "only success and failure"),
        ({"buyers": {"reporting": "ballot-stuff"}}, "no providers to praise"),
        ({"buyers": {"witnesses": {"reech": 1}}}, "witnesses: unknown key 'reech'"),
        ({"buyers": {"estimator": "cells"}}, "needs events"),
        ({"events": EBAY}, "has 2 outcomes, but [events] has 9"),
        ({"events": EBAY | {"causes": {"pai": []}}}, "events: unknown event 'pai'"),
    ],
)
def test_a_fault_is_named_with_its_place(changes, message):
    with pytest.raises(sim.InputError, match=re.escape(message)):
        market(**changes)


def test_bad_toml_shows_the_line(tmp_path):
    (tmp_path / "s.toml").write_text("steps = 5\ntitle = “Mine”\n", "utf-8")
    with pytest.raises(sim.InputError, match=r"s.toml: is not valid TOML.*line 2.*straight quotes"):
        sim.Scenario.load(tmp_path / "s.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_means_the_same(tmp_path, encoding):
    text = starter_text().replace("sellers", "vendeurs à côté").replace("[network]", "[Network]")
    (tmp_path / "s.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    expected = resolved_text(sim.Scenario.parse(text, tmp_path))
    assert resolved_text(sim.Scenario.load(tmp_path / "s.toml")) == expected


@pytest.mark.parametrize(
    "changes",
    [
        OPEN,
        {"sellers": {"victims": {"behaviour": "exit-scam", "share": 0.5}}},
        {
            "buyers": {
                "reputation": "travos",
                "reporting": "collude:after=9",
                "witnesses": {"every": 3},
            }
        },
        {"events": EBAY, "sellers": {"behaviour": "protocol:states=[{pay=0.9},{pay=0.1}]"}},
    ],
    ids=["open", "victims", "reputation", "events"],
)
def test_the_resolved_scenario_plays_the_same(changes):
    scenario = market(**changes)
    again = sim.Scenario.parse(resolved_text(scenario), Path.cwd())
    first, second = (sim.TrustModel(s).run().interactions() for s in (scenario, again))
    assert first.equals(second)
    assert resolved_text(again) == resolved_text(scenario)


def test_keys_reach_into_every_part():
    scenario = market(
        {"behaviour": "protocol:states=[{pay=0.9}]"},
        {"reputation": "pooled"},
        events=sim.EventStructure(**EBAY),
    ).with_values(
        {
            "events.utilities.time-out": -9,
            "agents.buyers.witnesses.every": 4,
            "agents.buyers.reporting.sybils": 2,
            "agents.buyers.reputation": "none",
        }
    )
    buyers = scenario.agents[1]
    assert scenario.outcome_utilities[0] == pytest.approx(-9.3)
    assert (buyers.witnesses.every, str(buyers.reporting)) == (4, "honest:sybils=2")
    assert buyers.reputation is None
