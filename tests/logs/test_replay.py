import json
import math
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agents_sim as sim
from agents_sim.analysis import scores
from agents_sim.analysis.replay import scoring
from agents_sim.cli import app

COLUMNS = {"principal": "who", "time": "at", "outcome": "ok", "success": 1}
FLAGS = [f"--{key}={value}" for key, value in COLUMNS.items()]


def made_up(rows=600, principals=5, seed=0):
    rng = np.random.default_rng(seed)
    who = rng.integers(principals, size=rows)
    ok = rng.random(rows) < rng.random(principals)[who]
    return pd.DataFrame({"who": who, "at": rng.integers(rows // 2, size=rows), "ok": ok * 1})


def decayed_loss(frame, decay, grades=2):
    counts, total = defaultdict(lambda: np.zeros(grades)), 0
    for row in sorted(frame.itertuples(), key=lambda row: row.at):
        total -= math.log((counts[row.who][row.ok] + 1) / (counts[row.who].sum() + grades))
        counts[row.who] = counts[row.who] * decay + np.eye(grades)[row.ok]
    return total / len(frame)


def test_log_loss_is_that_of_a_plain_loop(monkeypatch):
    monkeypatch.setattr(scoring, "_NUMBERS_AT_ONCE", 64)
    frame, names = made_up(), ["beta-decay:decay=0.9", "beta", "beta-decay:decay=0.9,per=step"]
    league = sim.replay(frame, names, **COLUMNS).league
    assert league.estimator.tolist() == names
    assert league.outcomes.tolist() == [600] * 3
    expected = np.array([decayed_loss(frame, decay) for decay in (0.9, 1, 0.9)])
    np.testing.assert_allclose(league.log_loss, expected)
    np.testing.assert_allclose(league.behind, expected - expected.min(), atol=1e-12)


def test_grades_are_scored_as_such():
    frame = made_up().assign(ok=np.random.default_rng(1).integers(3, size=600))
    result = sim.replay(frame, "beta", **COLUMNS | {"success": None}, grades=[0, 1, 2])
    assert result.league.log_loss[0] == pytest.approx(decayed_loss(frame, 1, grades=3))
    rows = result.predictions()
    brier = scores.brier(rows[["p0", "p1", "p2"]].to_numpy(), rows.outcome.to_numpy())
    assert result.league.brier[0] == pytest.approx(brier.mean())


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("spec", ["adaptive", "hmm", "beta-decay:per=step", "beta-window"])
def test_later_rows_cannot_change_a_prediction(spec, step):
    frame = made_up(200).sort_values("at", kind="stable", ignore_index=True)
    changed = frame.assign(ok=np.r_[frame.ok[:120], 1 - frame.ok[120:]])
    changed.loc[150:, "who"] += 5
    whole, flipped, cut = (
        sim.replay(log, spec, **COLUMNS, step=step).predictions().p1.to_numpy()
        for log in (frame, changed, frame[:121])
    )
    np.testing.assert_allclose(flipped[:121], whole[:121], rtol=1e-9)
    np.testing.assert_allclose(cut, whole[:121], rtol=1e-9)
    assert not np.allclose(flipped[121:150], whole[121:150])


def test_present_trust_and_its_course():
    frame = pd.DataFrame({"who": list("babb"), "at": [1, 2, 3, 6], "ok": [1, 1, 0, 1]})
    result = sim.replay(frame, "beta", **COLUMNS)
    assert result.trust.principal.tolist() == ["b", "a"]
    np.testing.assert_allclose(result.trust.iloc[:, 1:], [[3, 2 / 3, 3 / 5], [1, 1, 2 / 3]])
    course = result.over_time.query("principal == 'b'")
    np.testing.assert_allclose(
        course[["time", "beta", "observed"]].T, [[1, 3, 6], [1 / 2, 2 / 3, 1 / 2], [1, 0, 1]]
    )
    # Three steps have passed unseen since a's one success.
    aged = sim.replay(frame, "beta-decay:decay=0.5,per=step", **COLUMNS, step=1).trust
    assert aged.iloc[1, -1] == pytest.approx((1 + 1 / 8) / (2 + 1 / 8))


def test_calibration_bins_the_predictions():
    result = sim.replay(made_up(), "beta-decay", **COLUMNS)
    rows = result.predictions()
    expected = rows.groupby((rows.p1 * 10).astype(int))[["p1", "outcome"]].mean()
    np.testing.assert_allclose(result.calibration[["predicted", "observed"]], expected)


@pytest.mark.parametrize("principals", [1, 100])
def test_the_interval_of_a_gap_matches_its_spread_over_logs(principals):
    hmm = sim.HMM([0.5, 0.5], [[0.95, 0.05], [0.05, 0.95]], [[0.8, 0.2], [0.1, 0.9]])
    gaps = []
    for seed in range(60):
        ok = hmm.sample(4000 // principals, principals, rng=seed).outcomes.ravel()
        frame = pd.DataFrame({"who": np.arange(4000) * principals // 4000, "at": 0, "ok": ok})
        gaps.append(sim.replay(frame, ["beta", "beta-decay"], **COLUMNS).league.iloc[0])
    gaps = pd.DataFrame(gaps)
    assert 0.85 < gaps.behind_ci.mean() / (1.96 * gaps.behind.std()) < 1.5


def test_verdicts():
    def verdict(frame, *names):
        return sim.replay(frame, names, **COLUMNS).verdict

    assert "lead is clear" in verdict(made_up(), "beta", "beta-decay:decay=0.1")
    assert "lead is clear" in verdict(made_up(), "beta", "maximum-likelihood")
    assert "could be luck" in verdict(made_up(8, 1), "beta", "beta-decay")
    assert "tied" in verdict(made_up(), "beta", "beta-decay:decay=1")


def test_a_plain_plug_in_is_scored():
    class Coin:
        def predict(self, history):
            return [0.5, 0.5]

    assert sim.replay(made_up(), Coin(), **COLUMNS).league.log_loss[0] == pytest.approx(math.log(2))


def test_json_is_all_that_is_printed(tmp_path):
    made_up().to_csv(tmp_path / "log.csv")
    estimators = ["--estimator=beta", "--estimator=maximum-likelihood"]
    result = CliRunner().invoke(app, ["replay", str(tmp_path), *FLAGS, *estimators, "--json"])
    beta, unsmoothed = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (beta["estimator"], beta["outcomes"]) == ("beta", 600)
    assert beta["log_loss"] == pytest.approx(decayed_loss(made_up(), 1))
    assert unsmoothed["log_loss"] == math.inf


def test_names_stay_text_and_nothing_is_overwritten_unasked(tmp_path):
    names = np.array(["<b>x</b>", "$a_$", "=1+1", "[red]y"])
    made_up(60, 4).assign(who=lambda frame: names[frame.who]).to_csv(tmp_path / "log.csv")
    command = ["replay", str(tmp_path / "log.csv"), *FLAGS, "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(app, command)
    assert all(name in result.stdout for name in [*names, "adaptive"])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x</b>" not in page
    assert "'=1+1" in pd.read_csv(tmp_path / "out/trust.csv").principal.tolist()
    assert "--overwrite" in CliRunner().invoke(app, command).stderr


def test_a_fault_in_the_log_is_reported_without_heavy_imports(tmp_path):
    made_up().to_csv(tmp_path / "log.csv")
    command = ["-m", "agents_sim", "replay", tmp_path, "--outcome=ok", "--success=7"]
    result = subprocess.run(
        [sys.executable, "-Ximporttime", *command], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "matches no row" in result.stderr
    assert "pandas" in imported
    assert not imported & {"numba", "mesa", "matplotlib"}
