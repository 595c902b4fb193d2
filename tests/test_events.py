import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from worlds import EBAY, played

import agents_sim as sim

STRUCTURE = sim.EventStructure(**EBAY)
HISTORY = [{"pay", "confirm", "positive"}, {"pay", "confirm", "neutral"}, {"pay"}]


def random_structure(rng):
    """Cells that each wait for a few events of earlier cells, and so cannot be confused."""
    conflicts, causes = [], {}
    for number in range(4):
        cell = [f"{letter}{number}" for letter in "abc"[: rng.integers(1, 4)]]
        before = [str(rng.choice(earlier)) for earlier in conflicts if rng.random() < 0.4]
        conflicts.append(cell)
        causes |= dict.fromkeys(cell, before)
    return conflicts, causes


def by_definition(conflicts, causes):
    """Every set of events that is free of conflict and holds the causes of its members."""
    events = [event for conflict in conflicts for event in conflict]
    subsets = (set(c) for n in range(len(events) + 1) for c in itertools.combinations(events, n))
    return {
        frozenset(chosen)
        for chosen in subsets
        if all(len(chosen & set(conflict)) < 2 for conflict in conflicts)
        and all(set(causes[event]) <= chosen for event in chosen)
    }


@pytest.mark.parametrize("seed", range(40))
def test_configurations_and_runs_are_those_of_the_definition(seed):
    conflicts, causes = random_structure(np.random.default_rng(seed))
    expected = by_definition(conflicts, causes)
    if set().union(*expected) != set(causes):
        with pytest.raises(sim.InputError, match="can never happen"):
            sim.EventStructure(conflicts, causes)
        return
    structure = sim.EventStructure(conflicts, causes)
    assert sorted(structure.configurations(), key=sorted) == sorted(expected, key=sorted)
    assert set(structure.runs) == {c for c in expected if not any(c < other for other in expected)}
    assert structure.distribution({}).sum() == pytest.approx(1)


def test_ebay_has_three_cells_and_nine_runs_from_worst_to_best():
    assert sorted(map(list, STRUCTURE.cells)) == sorted(EBAY["conflicts"])
    assert len(STRUCTURE.runs) == 9
    assert STRUCTURE.runs[0] == {"pay", "time-out", "negative"}
    assert STRUCTURE.runs[-1] == {"pay", "confirm", "positive"}


def test_a_conflict_may_be_stated_although_it_is_inherited():
    structure = sim.EventStructure([*EBAY["conflicts"], ["confirm", "ignore"]], EBAY["causes"])
    assert set(structure.runs) == set(STRUCTURE.runs)


@pytest.mark.parametrize(
    ("conflicts", "causes", "message"),
    [
        (["a", "b"], {"a": "b", "b": "a"}, "circle: a → b → a"),
        ([["a", "b"]], {"b": "a"}, "'b' can never happen: it needs both 'a' and 'b'"),
        ([["a", "b"], ["b", "c"]], {}, "'b' is in conflict with both 'a' and 'c'"),
        ([["a", "b"], "c"], {"b": "c"}, "only 'b' waits for 'c'"),
        ([["pay", "Pay"]], {}, "look alike"),
        ([], {}, "name 0 events"),
    ],
)
def test_a_faulty_structure_names_its_events(conflicts, causes, message):
    with pytest.raises(sim.InputError, match=re.escape(message)):
        sim.EventStructure(conflicts, causes)


def test_too_many_runs_are_refused_with_their_number():
    with pytest.raises(sim.InputError, match=f"at least {2**60:,} complete runs"):
        played(events={"conflicts": [[f"a{n}", f"b{n}"] for n in range(60)]})


@pytest.mark.parametrize(
    ("events", "message"), [({"confirm"}, "without 'pay'"), ({"pay", "ignore"}, "cannot both")]
)
def test_a_history_holds_configurations_only(events, message):
    with pytest.raises(sim.InputError, match=message):
        sim.estimator("cells", STRUCTURE).predict([events])


def test_a_partial_run_leaves_undecided_cells_alone():
    chances = sim.estimator("cells", STRUCTURE).chances(HISTORY)
    assert [chances[e] for e in ("pay", "confirm", "positive")] == [4 / 5, 3 / 4, 2 / 5]
    faded = sim.estimator("cells:decay=0.5", STRUCTURE).chances(HISTORY)
    assert [faded[e] for e in ("pay", "confirm")] == [2.75 / 3.75, 2.5 / 3.5]
    assert sim.estimator("cells", STRUCTURE).predict(HISTORY)[-1] == pytest.approx(0.24)


def test_one_cell_is_beta_decay():
    structure = sim.EventStructure([["bad", "fair", "good"]], utilities={"fair": 1, "good": 2})
    history = [2, 0, None, 1, 2, 2]
    expected = sim.estimator("beta-decay:decay=0.8", 3).predict(history)
    assert_allclose(sim.estimator("cells:decay=0.8", structure).predict(history), expected)


def test_a_protocol_goes_through_the_whole_product(tmp_path):
    sellers = {"behaviour": {"kind": "protocol", "states": [{"pay": 0.9, "confirm": 0.7}]}}
    buyers = {"count": 100, "estimator": "cells:decay=0.9", "policy": "thompson"}
    model = played(sellers, buyers, events=EBAY)
    log, analysis = model.interactions(), sim.analyze(model)
    shares = analysis.events.set_index("event").share
    assert_allclose(shares[["pay", "confirm", "neutral"]], [0.9, 0.63, 1 / 3], atol=0.02)
    assert shares["time-out"] == pytest.approx(log.events.str.contains("time-out").mean())
    assert analysis.summary.mean_utility[0] == pytest.approx(
        sum(shares[event] * worth for event, worth in STRUCTURE.utilities.items())
    )
    assert_allclose(analysis.score("cells:decay=0.9").log_loss, analysis.summary.log_loss)
    ends = log.observer[0], log.provider[0]
    expected = sim.estimator("cells:decay=0.9", STRUCTURE).predict(model.history(*ends))
    assert_allclose(model.trust(*ends), expected)
    analysis.report(tmp_path / "report.html")
    assert "time-out" in (tmp_path / "report.html").read_text("utf-8")
