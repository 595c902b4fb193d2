"""Dotted keys."""

import copy
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents_sim as sim
from agents_sim.simulation import keys
from agents_sim.storage.scenario_files import resolved_text

DOCUMENT = {
    "steps": 20,
    "network": {"kind": "watts-strogatz", "k": 4},
    "agents": [
        {"name": "sellers", "count": 6, "behaviour": {"kind": "paper", "stability": 0.9}},
        {"name": "v1", "count": 5, "estimator": "beta-decay:decay=0.7,per=step"},
        {"name": "v1.2", "count": 5, "estimator": "beta"},
    ],
}
BASE = sim.Scenario(**DOCUMENT)


@pytest.fixture(params=["document", "scenario"])
def change(request):
    """Keys are set both in a file's tables and in a checked scenario."""
    if request.param == "scenario":
        return BASE.with_values
    return lambda values: sim.Scenario(**keys.with_values(DOCUMENT, values))


def test_an_option_changes_and_its_fellows_stay(change):
    estimator = change({"agents.v1.estimator.decay": 0.2}).agents[1].estimator
    assert (estimator.options["decay"], estimator.options["per"]) == (0.2, "step")


def test_wholes_are_set_before_their_parts(change):
    values = {"network.k": 6, "network.kind": "ring", "agents.v1.estimator.states": 3}
    scenario = change(values | {"agents.v1.estimator": "hmm"})
    assert (str(scenario.network), str(scenario.agents[1].estimator)) == (
        "ring:k=6",
        "hmm:states=3",
    )


def test_another_kind_drops_the_old_options_and_the_same_kind_keeps_them(change):
    assert str(change({"network.kind": "complete"}).network) == "complete"
    for spelling in "watts-strogatz", "Watts_Strogatz":
        assert change({"network.kind": spelling}).network.options["k"] == 4


def test_parts_that_were_left_at_their_defaults_have_keys(change):
    scenario = change({"agents.v1.policy.epsilon": 0.3, "snapshots.every": 5})
    assert str(scenario.agents[1].policy) == "epsilon-greedy:epsilon=0.3"
    assert scenario.snapshots.every == 5


def test_a_name_may_have_dots_and_a_key_any_case(change):
    scenario = change({" Agents.v1.2.Count ": 9, "Decline-Utility": 0.2})
    assert [group.count for group in scenario.agents] == [6, 5, 9]
    assert scenario.decline_utility == 0.2


def test_a_share_replaces_a_count(change):
    group = change({"agents.v1.share": 0.5, "network.nodes": 40}).agents[1]
    assert (group.count, group.share) == (None, 0.5)


def test_a_place_by_attribute_can_be_set_by_key(change):
    assert change({"agents.v1.place.Country": "UK"}).agents[1].place == {"Country": "UK"}


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("", "dotted path"),
        ("network.", "dotted path"),
        ("agents.v1..count", "dotted path"),
        ("agents.v1", "agents.v1.count"),
        ("agents.seller.count", "Did you mean 'sellers'"),
        ("steps.more", "no keys of its own"),
        ("agents.v1.estimator.decai", "Did you mean 'decay'"),
        ("file", "unknown key 'file'"),
        ("agents.v1.kind", "agents.v1: unknown key 'kind'"),
    ],
)
def test_a_bad_key_is_explained(key, message, change):
    with pytest.raises(sim.InputError, match=message):
        change({key: 1})


def test_a_file_is_relative_to_the_scenario_unless_it_is_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    text = resolved_text(BASE.with_values({"network": {"file": "~a.txt", "directed": True}}))
    Path("in/s.toml").write_text(text)
    assert sim.Scenario.load("in/s.toml").network.file == tmp_path / "in" / "~a.txt"
    network = sim.Scenario.load("in/s.toml", {"network.file": "b.txt"}).network
    assert (network.file, network.directed) == (tmp_path / "b.txt", True)


WORDS = st.sampled_from(
    re.split(
        ",",
        "agents,v1,2,sellers,network,estimator,behaviour,policy,kind,file,k,decay,count,share,"
        "name,place,steps,clock,snapshots,every,utilities,directed,beta,ring,é,, ",
    )
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 8) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
KEYS = st.builds(
    lambda start, words: start + ".".join(words),
    st.sampled_from(["", "agents.v1.", "agents.sellers.", "network."]),
    st.lists(WORDS, min_size=1, max_size=2),
)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=2))
def test_any_key_gives_a_scenario_or_a_clear_error_and_changes_no_original(values):
    before = copy.deepcopy(DOCUMENT), copy.deepcopy(values), resolved_text(BASE)
    for change in BASE.with_values, lambda v: sim.Scenario(**keys.with_values(DOCUMENT, v)):
        with suppress(sim.InputError):
            resolved_text(change(values))
    assert repr((DOCUMENT, values, resolved_text(BASE))) == repr(before)
