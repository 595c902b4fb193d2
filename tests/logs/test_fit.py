from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agents_sim as sim
from agents_sim.analysis.replay import fitting
from agents_sim.cli import app

COLUMNS = {"principal": "who", "outcome": "ok", "success": 1}
MOODY = sim.HMM([0.5, 0.5], [[0.9, 0.1], [0.05, 0.95]], [[0.9, 0.1], [0.05, 0.95]])
STEADY = sim.HMM([1], [[1]], [[0.02, 0.98]])


def log_of(histories, names=None):
    names = np.repeat(names or range(len(histories)), [*map(len, histories)])
    return pd.DataFrame({"who": names, "ok": np.concatenate(histories)})


def test_few_principals_each_get_their_own_model():
    histories = [model.sample(5000, rng=1).outcomes for model in (MOODY, STEADY)]
    fitted = sim.fit_scenario(log_of(histories, ["moody", "steady"]), **COLUMNS)
    for name, truth in {"moody": MOODY, "steady": STEADY}.items():
        np.testing.assert_allclose(fitted.models[name].transition, truth.transition, atol=0.03)
        np.testing.assert_allclose(fitted.models[name].emission, truth.emission, atol=0.03)
    written = fitted.scenario.agents[0].behaviour.build()
    np.testing.assert_allclose(written.transition, fitted.models["moody"].transition, atol=1e-5)
    assert fitted.goodness.measures.within[:3].all()


def test_real_measures_are_those_of_the_log():
    histories = MOODY.sample(80, 3, rng=2).outcomes
    runs = [
        [len(list(run)) for h in histories for ok, run in groupby(h) if ok == side]
        for side in (1, 0)
    ]
    expected = [
        histories.mean(),
        *map(np.mean, runs),
        *map(max, runs),
        histories.mean(axis=1).std(),
    ]
    goodness = sim.fit_scenario(log_of(histories), **COLUMNS, states=1).goodness
    np.testing.assert_allclose(goodness.measures.real, expected)
    reaching = goodness.runs.query("of == 'failures' and length == 3").real.item()
    assert reaching == pytest.approx(np.mean(np.array(runs[1]) >= 3))
    assert not goodness.measures.within[1]  # One state cannot make such long runs.


def test_many_principals_are_sorted_into_kinds():
    histories = [*MOODY.sample(200, 15, rng=1).outcomes, *STEADY.sample(200, 45, rng=1).outcomes]
    kinds = sim.fit_scenario(log_of(histories), **COLUMNS).kinds
    assert kinds[["principals", "states", "providers"]].to_numpy().tolist() == [
        [45, 1, 45],
        [15, 2, 15],
    ]


def test_luck_is_not_taken_for_a_difference():
    fitted = sim.fit_scenario(
        log_of(np.random.default_rng(1).binomial(1, 0.7, (300, 5))), **COLUMNS
    )
    assert fitted.kinds.states.tolist() == [1]


def test_histories_that_end_in_failure_keep_their_success_rate():
    lengths = np.random.default_rng(1).geometric(0.1, 300)
    frame = log_of([[1] * length + [0, 0] for length in lengths])
    fitted = sim.fit_scenario(frame, **COLUMNS, kinds=1)
    [model] = fitted.models.values()
    assert (model.stationary() @ model.emission)[1] == pytest.approx(frame.ok.mean(), abs=0.01)
    assert "one principal after another" in fitted.notes[0]


def test_gaps_are_steps_when_a_step_is_given():
    seen = np.flatnonzero(np.random.default_rng(1).random(20_000) < 0.3)
    frame = pd.DataFrame({"who": "a", "at": seen, "ok": MOODY.sample(20_000, rng=1).outcomes[seen]})
    fitted = sim.fit_scenario(frame, **COLUMNS, time="at", step=1, states=2)
    np.testing.assert_allclose(fitted.models["a"].transition, MOODY.transition, atol=0.02)
    assert fitted.goodness.measures.within[:3].all()


@pytest.mark.parametrize("principals", [2, 400])
def test_a_large_log_is_sampled(monkeypatch, principals):
    monkeypatch.setattr(fitting, "_MOST_OUTCOMES", 1000)
    frame = log_of(STEADY.sample(4000 // principals, principals, rng=1).outcomes)
    fitted = sim.fit_scenario(frame, **COLUMNS)
    assert fitted.kinds.outcomes.sum() == 1000
    assert "sample of 1,000" in fitted.notes[0]


def test_the_command_writes_a_scenario_that_runs(tmp_path):
    names = ["beta", '<b>x</b> "$a_$"\\', "long" * 80]
    log_of([[0, 1, 2, 2] * 5, [2], [0] * 9], names).to_csv(tmp_path / "log.csv")
    out = tmp_path / "new/fitted.toml"
    command = ["fit", str(tmp_path / "log.csv"), "--principal=who", "--outcome=ok"]
    command += ["--grades=0,1,2", "--out", str(out)]
    assert "mean grade" in CliRunner().invoke(app, command).stdout
    scenario = sim.Scenario.load(out)
    assert (scenario.outcomes, scenario.agents[1].name) == (3, names[1])
    model = sim.TrustModel(scenario)
    model.run(2)
    assert len(model.interactions()) == 2 * 90
    assert "<b>x</b>" not in out.with_suffix(".html").read_text("utf-8")
    assert "--overwrite" in CliRunner().invoke(app, command).stderr
