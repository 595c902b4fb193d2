"""The tables, against direct runs and SciPy, and the report."""

import base64
import gc
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sweeping import STABILITY, TAG

import agents_sim as sim
from agents_sim.running import summarise
from agents_sim.sweeps import SweepResults, comparisons, stored

pytestmark = pytest.mark.usefixtures("in_process")
DRAWS = True
ESTIMATOR, DECAY = "agents.buyers.estimator", "agents.buyers.estimator.decay"


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(SweepResults, "report", lambda *_: None)


def half(interval):
    return (interval.high - interval.low) / 2


def test_each_column_holds_its_own_keys_values(market, tmp_path, no_report):
    vary = {"steps": [5, 9], "agents.buyers.count": [3, 4], STABILITY: [0.5, 0.9]}
    sim.sweep(market, vary, replicates=2, out=tmp_path)
    table = pd.read_csv(tmp_path / "results.csv")
    assert len(table) == 16
    assert list(table.interactions) == list(table.steps * table["agents.buyers.count"])
    for row in table.to_dict("records"):
        alone = summarise(market.with_values({key: row[key] for key in vary}), row["replicate"])
        expected = alone.iloc[0].dropna().to_dict()
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_reputation_and_open_networks_are_keys_like_any_other(market, tmp_path, no_report):
    scenario = market.with_values(
        {"agents.buyers.reporting": "invert", "agents.sellers.joins": 0.3}
    )
    key = "agents.buyers.reputation"
    found = sim.sweep(scenario, {key: [None, "travos"]}, out=tmp_path)
    alone = [summarise(scenario.with_values({key: scheme}), 1) for scheme in (None, "travos")]
    assert list(found.results.log_loss) == [table.log_loss[0] for table in alone]
    assert {found.winners.winner[0], found.winners.runner_up[0]} == {"buyers", "travos"}


def test_ten_replicates_differ_repeat_and_are_paired(market, tmp_path, no_report):
    scenario = market.with_values({"agents.buyers.policy": "random"})
    first, again = (
        sim.sweep(scenario, {DECAY: [0.5, 0.9]}, replicates=10, out=tmp_path / name).results
        for name in "ab"
    )
    pd.testing.assert_frame_equal(first, again)
    low, high = (rows.reset_index() for _, rows in first.groupby(DECAY))
    assert low.estimation_error.nunique() == 10
    assert list(low.success_rate) == list(high.success_rate)  # Only the same luck gives this.
    assert all(low.estimation_error != high.estimation_error)


def test_hundreds_of_runs_leave_no_model_behind(market, tmp_path, no_report):
    def models(kind=sim.TrustModel):
        gc.collect()
        return sum(type(thing) is kind for thing in gc.get_objects())

    before = models()
    assert sim.sweep(market, {"steps": [1]}, replicates=200, out=tmp_path).finished == 200
    assert models() <= before


def test_intervals_and_differences_are_across_replicates(market, tmp_path, monkeypatch, no_report):
    monkeypatch.setattr(stored, "_ROWS_IN_A_BLOCK", 2)
    vary = {ESTIMATOR: ["beta", "beta-decay", "oracle"], STABILITY: [0.5, 0.95]}
    found = sim.sweep(market, vary, replicates=6, out=tmp_path)
    regret = found.results.pivot_table("regret", "replicate", "cell")
    for row in found.summary.itertuples():
        assert row.regret == pytest.approx(regret[row.cell].mean())
        interval = stats.ttest_1samp(regret[row.cell], 0).confidence_interval()
        assert row.regret_ci == pytest.approx(half(interval))
    differences = found.differences(baseline=4)
    assert list(differences.cell) == [1, 2, 3, 5, 6]
    for row in differences.itertuples():
        assert row.regret == pytest.approx((regret[row.cell] - regret[4]).mean())
        interval = stats.ttest_rel(regret[row.cell], regret[4]).confidence_interval()
        assert row.regret_ci == pytest.approx(half(interval))

    winners = found.winners[found.winners.metric == "regret"]
    assert list(winners[STABILITY]) == [0.5, 0.95]
    for row, cells in zip(winners.itertuples(), ([1, 3, 5], [2, 4, 6]), strict=True):
        rivals = regret[cells].set_axis(vary[ESTIMATOR], axis=1)
        best, second, _ = rivals.mean().sort_values(kind="stable").index
        interval = stats.ttest_rel(rivals[second], rivals[best]).confidence_interval(1 - 0.05 / 3)
        assert (row.winner, row.runner_up) == (best, second)
        assert row.lead_ci == pytest.approx(half(interval))


def test_a_kinds_parameters_compete_along_with_it(market, tmp_path, no_report):
    cases = [{ESTIMATOR: "beta"}, {ESTIMATOR: "beta-decay", DECAY: 0.5}, {DECAY: 0.9}]
    found = sim.sweep(market, {"steps": [5, 9]}, cases=cases, out=tmp_path)
    assert found.setting == ["steps"]
    assert set(found.contenders(found.summary)) == {"beta", "beta-decay, decay=0.5", "decay=0.9"}
    assert list(found.winners.steps) == [5, 9, 5, 9]


def test_a_win_is_clear_only_over_every_rival():
    luck = np.array([0.0, 5, 9, 2])
    steady, erratic = np.array([1, 1.01, 0.99, 1]), np.array([9, -3, 8, -4])
    scores = {(1, "a"): 0, (1, "b"): steady, (2, "a"): 0, (2, "b"): steady, (2, "c"): erratic}
    block = pd.concat(
        pd.DataFrame({"setting": key, "x": key, "contender": name, "regret": luck + extra})
        for (key, name), extra in scores.items()
    ).reset_index(names="replicate")
    found = comparisons.winners(block, ["x"], "regret")
    assert list(zip(found.winner, found.runner_up, found.clear, strict=True)) == [
        ("a", "b", True),
        ("a", "b", False),
    ]


def test_an_infinite_error_stays_infinite_and_loses(market, tmp_path):
    vary = {ESTIMATOR: ["maximum-likelihood", "beta"]}
    found = sim.sweep(market, vary, replicates=3, out=tmp_path)
    assert found.summary.estimation_error[0] == np.inf
    assert found.winners.set_index("metric").winner["estimation_error"] == "beta"
    assert "∞" in (tmp_path / "report.html").read_text()


def test_any_row_can_be_played_again_from_the_folder_alone(project, cli, no_report, monkeypatch):
    monkeypatch.setattr(sim.Analysis, "report", lambda *_: None)
    found = sim.sweep(project.file, {TAG: [1, 2]}, replicates=3, out=project.out)
    assert not (project.out / "logs").exists()
    (project.folder / "ring.txt").unlink()
    expected = found.results.query("cell == 2 and replicate == 3").reset_index(drop=True)
    pd.testing.assert_frame_equal(found.rerun(2, 3), expected, check_exact=True)
    command = "rerun", project.out, "--cell", 2, "--replicate", 3, "--out", project.folder / "one"
    assert "Identical" in cli(*command).output
    logged = pd.read_csv(project.folder / "one" / "replicates.csv")
    assert list(logged.replicate) == [3]
    assert logged.regret[0] == pytest.approx(expected.regret[0])
    assert "already exists" in cli(*command).output
    assert "no cell 9" in cli("rerun", project.out, "--cell", 9).output

    monkeypatch.setattr("sweep_probe.SUCCESS", sys.modules["sweep_probe"].SUCCESS + 1e-13)
    assert "but for rounding" in cli("rerun", project.out, "--cell", 1).output
    monkeypatch.setattr("sweep_probe.SUCCESS", 0.1)
    assert cli("rerun", project.out, "--cell", 1).exit_code == 4


def test_logs_can_be_added_later_and_change_no_result(market, tmp_path, no_report):
    plain = sim.sweep(market, replicates=2, out=tmp_path).results
    logged = sim.sweep(market, replicates=2, out=tmp_path, keep_logs=True).results
    pd.testing.assert_frame_equal(logged.drop(columns="log"), plain, check_exact=True)
    assert len(pd.read_parquet(tmp_path / logged.log[1] / "interactions")) == 60


def figures(folder):
    page = Path(folder, "report.html").read_text("utf-8")
    found = re.findall(r'base64,([^"]*)" alt="([^"]*)"', page)
    return page, {caption: base64.b64decode(image).decode() for image, caption in found}


def test_the_report_has_each_kind_of_figure_and_keeps_text_as_text(market, tmp_path, monkeypatch):
    monkeypatch.setattr("agents_sim.sweeps.report._MOST_SLICES", 1)
    names = {"<b>x</b>": "beta", "$a_$": "oracle", "=1+1": "beta-decay"}
    vary = {ESTIMATOR: names, STABILITY: [0.5, 0.95], "clock": ["step", "pair"]}
    sim.sweep(market.with_values({"title": "<i>t</i>"}), vary, replicates=2, out=tmp_path)
    page, images = figures(tmp_path)
    assert "<b>x</b>" not in page
    assert "<i>" not in page
    assert {"Lowest regret.", "Regret of $a_$."} <= images.keys()
    assert "$a_$" in images["Regret against sellers.behaviour.stability, with clock = step."]
    assert "'=1+1" in (tmp_path / "results.csv").read_text()


def test_the_report_calls_a_lead_clear_only_where_it_is(market, tmp_path):
    vary = {"agents.buyers.policy": ["random", "greedy"], "steps": [1, 500]}
    winners = sim.sweep(market, vary, replicates=8, out=tmp_path).winners
    assert list(winners.query("metric == 'regret'").clear) == [False, True]
    assert re.findall("<td>(yes|no)</td>", (tmp_path / "report.html").read_text()) == ["no", "yes"]


@pytest.mark.parametrize(
    ("design", "caption"),
    [
        ({"replicates": 2}, "Regret."),
        ({"vary": {DECAY: [0.1, 0.5]}}, "Regret against buyers.estimator.decay."),
        ({"sample": {DECAY: (0.1, 0.9), "steps": "2..200:log"}, "points": 3}, "Regret of buyers."),
        ({"vary": {DECAY: [0.1, 0.5], "steps": [5, 9]}}, "Regret of each."),
        ({"cases": [{"steps": 5}, {"network.k": 2}, {}]}, "Regret against steps."),
    ],
)
def test_each_design_gets_figures_that_suit_it(design, caption, market, tmp_path):
    sim.sweep(market, out=tmp_path, **design)
    assert caption in figures(tmp_path)[1]


@pytest.mark.filterwarnings("ignore:2 of 2 runs failed")
def test_a_sweep_in_which_every_run_failed_still_reports(project):
    project.tell("raise", 0)
    found = sim.sweep(project.file, replicates=2, out=project.out)
    assert (len(found.results), len(found.summary), len(found.failures)) == (0, 0, 2)
    assert "as told" in figures(project.out)[0]
