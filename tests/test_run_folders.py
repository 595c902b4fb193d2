import errno
import gc
import json
import resource
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
import weakref
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner
from worlds import market

import agents_sim as sim
from agents_sim.cli import app
from agents_sim.simulation import footprint
from agents_sim.storage import tables
from agents_sim.storage.writer import write_run

SHORT = ["--set", "steps=20", "--set", "warmup=0", "--replicates", "2"]
VERSION_1 = Path(__file__).parent / "fixtures" / "run-1"


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    sim.run(market(), folder)
    return folder


@pytest.fixture
def stored(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_new_run_and_analyze(tmp_path):
    file, out = tmp_path / "mine.toml", tmp_path / "out"
    assert cli("new", file).exit_code == 0
    assert "already exists" in cli("new", file).output
    assert "did best" in cli("run", file, *SHORT, "--seed", 5, "--out", out).output
    summary = (out / "summary.csv").read_text()
    (out / "report.html").unlink()
    assert "beta-window" in cli("analyze", out, "--estimator", "beta-window").output
    assert (out / "summary.csv").read_text() == summary
    assert (out / "report.html").exists()
    assert json.loads((out / "manifest.json").read_text())["seed"] == 5


def test_nothing_is_overwritten_unasked(stored, tmp_path):
    before = (stored / "summary.csv").read_text()
    result = cli("run", *SHORT, "--out", stored)
    assert (result.exit_code, (stored / "summary.csv").read_text()) == (1, before)
    assert "--overwrite" in result.output
    assert "is not a run" in cli("run", *SHORT, "--overwrite", "--out", tmp_path).output
    assert cli("run", *SHORT, "--overwrite", "--out", stored).exit_code == 0
    assert sim.analyze(stored).steps == 20


def test_a_folder_can_be_run_again_by_itself(tmp_path):
    first = sim.run(market(network=nx.cycle_graph("abcdefghijklmnopqrst")), tmp_path / "a")
    again = sim.run(tmp_path / "a" / "scenario.toml", tmp_path / "a", overwrite=True)
    assert_frame_equal(first.summary, again.summary)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_opens_as_partial(stop, tmp_path):
    options = ["--set", "steps=100000000", "--set", "agents.adaptive.estimator=beta"]
    command = [sys.executable, "-m", "agents_sim", "run", *options, "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(tmp_path.glob("interactions/0*"))) < 2:
            time.sleep(0.02)
        process.send_signal(stop)
        message = process.stderr.read()
    assert "Traceback" not in message
    assert ("the run is partial" in message) == (stop == signal.SIGINT)
    assert "This run is partial" in cli("analyze", tmp_path).output


def test_a_full_disk_leaves_a_partial_run(tmp_path, monkeypatch):
    def write_part(folder, replicate, steps, parts, write=tables.write_part):
        if steps[0] > 30:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(folder, replicate, steps, parts)

    monkeypatch.setattr("agents_sim.storage.writer._BYTES_IN_A_PART", 112_000)
    monkeypatch.setattr(tables, "write_part", write_part)
    assert "No space left" in cli("run", "--out", tmp_path).output
    analysis = sim.analyze(tmp_path)
    assert "partial" in analysis.notes[0]
    assert 30 <= analysis.steps == pd.read_parquet(tmp_path / "interactions").step.max() < 60


@pytest.mark.parametrize("part", ["manifest.json", "interactions/*", "snapshots/*", "nodes/*"])
@pytest.mark.parametrize("harm", ["cut", "deleted"])
def test_damage_is_named(stored, part, harm):
    [path] = stored.glob(part)
    path.write_bytes(path.read_bytes()[:100]) if harm == "cut" else path.unlink()
    result = cli("analyze", stored)
    assert result.exit_code == 1
    assert part.removesuffix("/*") in result.output


def test_a_newer_folder_asks_for_an_upgrade(stored):
    (stored / "manifest.json").write_text('{"kind": "agents-sim run", "format_version": 99}')
    assert "Upgrade agents-sim" in cli("analyze", stored).output


def test_a_run_of_format_version_1_opens_whole():
    analysis, then = sim.analyze(VERSION_1), pd.read_csv(VERSION_1 / "summary.csv")
    figures = then.select_dtypes("number").dropna(axis=1, how="all")
    assert_frame_equal(analysis.summary[figures.columns], figures, check_dtype=False)
    assert sim.Scenario.load(VERSION_1 / "scenario.toml").steps == analysis.steps


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--set", "steps=0", "--out", "x"]])
def test_help_and_errors_import_no_heavy_library(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "agents_sim", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"mesa", "numba", "matplotlib", "pandas"}
    assert "Traceback" not in report


def test_a_job_too_large_for_a_memory_cap_is_refused_with_its_estimate(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)

    values = ["--set", "network=complete", "--set", "agents.sellers.count=12000"]
    command = [sys.executable, "-m", "agents_sim", "run", *values, "--out", tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert "GiB of memory, and there are 3.0" in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("sellers", "buyers", "group"),
    [
        ({}, {"estimator": "adaptive", "count": 100_000}, "buyers"),
        ({}, {"estimator": "hmm", "count": 20_000}, "buyers"),
        ({"behaviour": "random:states=64", "count": 50_000}, {}, "sellers"),
    ],
)
def test_the_estimate_counts_what_each_group_keeps(tmp_path, monkeypatch, sellers, buyers, group):
    monkeypatch.setattr(footprint, "_allowed", lambda: 2**30)
    footprint.require_memory(market({}, {"count": 100_000}), steps=5000)
    with pytest.raises(sim.InputError, match=f"agents.{group}: .* GiB of memory"):
        sim.run(market(sellers, buyers, steps=5000), tmp_path / "run")


@pytest.mark.parametrize("estimator", ["adaptive", "hmm:growth=2", "beta"])
def test_the_estimate_is_below_the_real_peak_and_not_far(monkeypatch, estimator):
    scenario = market({}, {"estimator": estimator, "count": 1000}, steps=40)
    sim.TrustModel(scenario).run(2)
    tracemalloc.start()
    sim.TrustModel(scenario).run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    monkeypatch.setattr(footprint, "_LIBRARIES", 0)
    monkeypatch.setattr(footprint, "_allowed", lambda: peak)
    footprint.require_memory(scenario, 40)
    monkeypatch.setattr(footprint, "_allowed", lambda: peak / 20)
    with pytest.raises(sim.InputError):
        footprint.require_memory(scenario, 40)


def test_each_replicate_is_freed_before_the_next_without_a_collection(tmp_path):
    alive, counts = weakref.WeakSet(), []

    class Counted(type(sim.estimator("beta"))):
        def allocate(self, tracks):
            super().allocate(tracks)
            alive.add(self)
            counts.append(len(alive))

    gc.disable()
    try:
        write_run(market({}, {"estimator": Counted}, replicates=3), tmp_path, overwrite=False)
    finally:
        gc.enable()
    assert counts == [1, 1, 1]


def test_a_part_has_fewer_rows_when_they_are_wide(tmp_path, monkeypatch):
    monkeypatch.setattr("agents_sim.storage.writer._BYTES_IN_A_PART", 200_000)
    for outcomes in (2, 50):
        scenario = market({"behaviour": f"random:outcomes={outcomes}"}, snapshots={"every": 60})
        write_run(scenario, tmp_path / str(outcomes), overwrite=False)
    assert [len(list((tmp_path / n / "interactions").iterdir())) for n in ("2", "50")] == [1, 3]


def test_a_stored_scenario_still_plays_the_log_that_it_played():
    scenario = sim.Scenario.load(VERSION_1 / "scenario.toml", {"network.integer_ids": True})
    model = sim.TrustModel(scenario).run()
    stored, played = pd.read_parquet(VERSION_1 / "interactions"), model.interactions()
    stored = stored.query("replicate == 1")[played.columns]
    assert_frame_equal(played, stored, check_dtype=False, check_categorical=False)


@pytest.mark.parametrize("name", [int, "{}".format, "n{}".format])
def test_a_graph_keeps_its_ids_when_its_folder_is_run_again(tmp_path, name):
    graph = nx.relabel_nodes(nx.complete_graph(20), name)
    scenario = market({"joins": 0.3}, network=graph, steps=10)
    write_run(scenario, tmp_path, overwrite=False)
    again = sim.TrustModel(sim.Scenario.load(tmp_path / "scenario.toml")).run()
    assert_frame_equal(again.interactions(), sim.TrustModel(scenario).run().interactions())


def test_adaptive_stops_with_a_message_when_memory_runs_out(tmp_path, monkeypatch):
    free = iter([2**40, 0])
    monkeypatch.setattr("agents_sim.estimators.adaptive.records._free_memory", lambda: next(free))
    result = cli("run", "--set", "agents.adaptive.count=12000", "--out", tmp_path)
    assert result.exit_code == 1
    assert "not enough memory" in result.output
    assert "partial" in sim.analyze(tmp_path).notes[0]
