import html

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import rel_entr
from worlds import OPEN, market, played

import agents_sim as sim
from agents_sim.running import summarise

RIVALS = [{"name": "rivals", "count": 12, "estimator": "beta", "policy": "random"}]


def errors(table):
    true, predicted = (table.filter(regex=f"^{n}_").to_numpy() for n in ("truth", "predicted"))
    return rel_entr(true, predicted).sum(axis=1)


@pytest.mark.parametrize("outcomes", [2, 3])
def test_each_figure_is_what_pandas_finds_in_the_log(outcomes):
    utilities = np.array([-2.0, 0.5, 1.0])[-outcomes:]
    sellers = {"behaviour": f"random:outcomes={outcomes}"}
    model = played(sellers, None, RIVALS, warmup=13, utilities=utilities.tolist())
    analysis = sim.analyze(model)
    for row in analysis.summary.itertuples():
        log, snapshots = (
            model.table(name).query(f"step > 13 and group == '{row.group}'")
            for name in ("interactions", "snapshots")
        )
        predicted, seen = log.filter(like="predicted").to_numpy(), np.eye(outcomes)[log.outcome]
        ranks = [
            stats.spearmanr(view.filter(like="truth") @ utilities, view.score.round(12)).statistic
            for _, view in snapshots.groupby(["step", "observer"])
        ]
        expected = {
            "interactions": len(log),
            "success_rate": seen[:, -1].mean(),
            "mean_utility": utilities[log.outcome].mean(),
            "regret": log.regret.mean(),
            "estimation_error": errors(log).mean(),
            "estimation_error_all": errors(snapshots).mean(),
            "log_loss": -np.log((predicted * seen).sum(axis=1)).mean(),
            "brier": ((predicted - seen) ** 2).sum(axis=1).mean() / 2,
            "rank_correlation": np.nan_to_num(ranks).mean(),
        }
        assert {name: getattr(row, name) for name in expected} == pytest.approx(expected)
        bins = pd.Series(seen[:, -1]).groupby((predicted[:, -1] * 10).astype(int)).mean()
        assert_allclose(analysis.calibration.query(f"group == '{row.group}'").observed, bins)
    visits = model.interactions().query("step > 13").provider.value_counts()
    assert analysis.load.set_index("provider").visits.to_dict() == visits.to_dict()


def test_harm_by_provider_adds_up_to_regret():
    cheats = [{"name": "cheats", "count": 8, "behaviour": "fixed:success=0.1"}]
    analysis = sim.analyze(played({"behaviour": "fixed:success=0.9"}, None, cheats))
    harm = analysis.harm.set_index("source").harm
    assert harm.to_dict() == pytest.approx({"sellers": 0, "cheats": analysis.summary.regret[0]})


def test_the_time_to_notice_a_collapse():
    # After 20 successes, a window of 8 must fill to half with failures.
    sellers = {"count": 1, "behaviour": "exit-scam:after=20,good=1,bad=0"}
    model = played(sellers, {"estimator": "beta-window:window=8"}, snapshots={"every": 1})
    assert sim.analyze(model).summary.time_to_notice[0] == 4


def test_an_infinite_error_is_reported_as_infinite(tmp_path):
    analysis = sim.analyze(played(None, {"estimator": "maximum-likelihood"}))
    assert analysis.summary.estimation_error[0] == np.inf
    analysis.report(tmp_path / "report.html")
    assert "∞" in (tmp_path / "report.html").read_text("utf-8")


def test_the_interaction_clock_has_no_floor():
    assert sim.analyze(played(clock="interaction")).summary.floor.isna().all()


def test_intervals_are_across_replicates_and_the_verdict_is_paired(tmp_path):
    analysis = sim.run(market(None, None, RIVALS, replicates=6, steps=200), tmp_path)
    regret = analysis.replicates.pivot_table("regret", "replicate", "group")
    for values, found in [
        (regret.buyers, analysis.summary.regret_ci[0]),
        (regret.rivals - regret.buyers, analysis.differences.extra_regret_ci[0]),
    ]:
        low, high = stats.ttest_1samp(values, 0).confidence_interval()
        assert found == pytest.approx((high - low) / 2)
    assert analysis.verdict.startswith("buyers did best")
    assert "the lead is clear" in analysis.verdict


def test_one_world_gives_no_verdict_and_an_empty_group_is_left_out(tmp_path):
    nobody = {"name": "nobody", "count": 0, "estimator": "beta"}
    analysis = sim.analyze(played(None, None, [*RIVALS, nobody]))
    assert "a verdict needs replicates" in analysis.verdict
    assert analysis.differences.group.tolist() == ["rivals"]
    analysis.report(tmp_path / "report.html")


@pytest.mark.parametrize("changes", [{}, OPEN], ids=["closed", "open"])
def test_a_folder_a_model_and_a_summary_agree_however_the_log_is_cut(
    changes, tmp_path, monkeypatch
):
    monkeypatch.setattr("agents_sim.storage.writer._BYTES_IN_A_PART", 17_000)
    monkeypatch.setattr("agents_sim.storage.runs._BYTES_IN_PASSING", 9500)
    liars = [{"name": "liars", "count": 4, "estimator": "beta", "reporting": "invert"}]
    buyers = changes.get("buyers", {}) | {"reputation": "travos"}
    scenario = market(**changes | {"buyers": buyers, "others": liars})
    model = sim.TrustModel(scenario).run()
    stored, live = sim.run(scenario, tmp_path), sim.analyze(model)
    assert len(list((tmp_path / "interactions").iterdir())) > 5
    for table in ("summary", "over_time", "load", "harm", "traffic"):
        assert_frame_equal(getattr(stored, table), getattr(live, table))
    assert_frame_equal(stored.score("beta-decay:per=step"), live.score("beta-decay:per=step"))
    assert_frame_equal(summarise(scenario, 1), live.replicates)
    log = model.interactions()
    assert_frame_equal(
        pd.read_parquet(tmp_path / "interactions")[log.columns], log, check_categorical=False
    )
    last = log.iloc[-1]
    trace = stored.trace(last.observer, last.provider).steps
    assert (trace.trust[last.step], trace.outcome[last.step]) == (last.predicted_1, last.outcome)


@pytest.mark.parametrize("name", ["<b>x</b>", "$a_$", "=1+1"])
def test_names_stay_text(name, tmp_path):
    sim.run(market(None, {"name": name}, title=name), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert html.escape(name) in page
    assert "<b>x" not in page
    assert "://" not in page
    assert pd.read_csv(tmp_path / "summary.csv").group[0] == name.replace("=", "'=")


def test_ids_that_differ_only_in_case_are_noted():
    graph = nx.complete_graph(["Cara", "CARA", *map(str, range(18))])
    [note] = sim.analyze(played(network=graph, steps=2)).notes
    assert "letter case are separate nodes: 'Cara', 'CARA'" in note
