import contextlib

import plugins
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents_sim as sim
from agents_sim.estimators import ESTIMATORS
from agents_sim.values import format_value, parse_value


@pytest.mark.parametrize(
    "spelling",
    [
        "beta-decay:decay=0.7,per=step",
        " Beta_Decay : Decay = .7 ; per = step, ",
        {"kind": "beta-decay", "decay": 0.7, "per": "step", "prior": 1},
        sim.estimator("beta-decay:decay=0.7,per=step"),
    ],
)
def test_spellings_of_one_spec(spelling):
    spec = ESTIMATORS.spec(spelling)
    assert str(spec) == "beta-decay:decay=0.7,per=step"
    assert spec.table() == {"kind": "beta-decay", "decay": 0.7, "per": "step", "prior": 1.0}


def test_a_users_class_is_named_by_its_import_path():
    for spelling in (
        "plugins.Recent:last=5",
        {"kind": plugins.Recent, "last": 5},
        plugins.Recent(5),
    ):
        assert str(ESTIMATORS.spec(spelling)) == "plugins.Recent:last=5"


def test_an_entry_point_adds_a_name(tmp_path, monkeypatch):
    info = tmp_path / "mine-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[agents_sim.estimator]\nrecent = plugins:Recent\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert sim.estimator("recent:last=1").predict([0, 1])[1] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("beta-decy", "Did you mean 'beta-decay'"),
        ("beta-decay:decy=0.5", "Did you mean 'decay'"),
        ("beta-decay:decay=1.5", "decay is 1.5, but should be less than or equal to 1"),
        ("beta-decay:decay=nan", "decay is nan"),
        ("beta-decay:decay=0,7", "Write it with a point: 0.7"),
        ("beta-decay:per=steps", "Did you mean 'step'"),
        ("beta-decay:0.7", "name:key=value"),
        ("beta:prior=1,prior=2", "twice"),
        ("nowhere.Mine", "cannot import"),
        ("subprocess.Popen:args=true", "is no estimator"),
        ({"decay": 1}, "needs a kind"),
        (7, "is no estimator"),
    ],
)
def test_a_bad_spec_names_the_remedy(spec, message):
    with pytest.raises(sim.InputError, match=message):
        sim.estimator(spec)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "beta:", "beta-decay:decay=", "hmm:states=", "beta-window:window="]),
    st.text("=,:;. -+e019[]{}\"'abprio\n\0é", max_size=12),
)
def test_any_text_gives_an_estimator_or_a_clear_error(prefix, text):
    with contextlib.suppress(sim.InputError):
        spec = ESTIMATORS.spec(prefix + text)
        assert ESTIMATORS.spec(str(spec)) == spec


@settings(derandomize=True, deadline=None)
@given(st.recursive(st.integers() | st.floats(allow_nan=False) | st.text(), st.lists, max_leaves=5))
def test_values_survive_being_written(value):
    assert parse_value(format_value(value)) == value
