"""Extending a sweep, noticing changes, and opening folders of other releases."""

import json
import shutil
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sweeping import STABILITY, TAG, sql, tables

import agents_sim as sim
from agents_sim.cli.sweeps import analyze_sweep
from agents_sim.running import summarise
from agents_sim.sweeps import SweepResults, is_sweep

pytestmark = pytest.mark.usefixtures("in_process")
FIXTURE = Path(__file__).parents[1] / "fixtures" / "sweep-v1"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def runs_needed(*arguments, **options):
    marks = []
    sim.sweep(*arguments, advance=lambda done, total: marks.append(total - done), **options)
    return marks[0]


def test_adding_values_and_replicates_plays_only_those(uninterrupted, project):
    for tags, replicates, played in ([3, 1], 2, 4), ([1], 1, 4), ([1, 2, 3, 4], 3, 12):
        results = sim.sweep(project.file, {TAG: tags}, replicates=replicates, out=project.out)
        assert len(project.played()) == played
        assert len(results.results) == len(tags) * replicates
    assert tables(project.out) == uninterrupted


def test_equal_scenarios_share_runs_however_they_are_written(market, tmp_path):
    assert runs_needed(market, {STABILITY: [0.5, 0.9]}, out=tmp_path) == 2
    assert runs_needed(market, {"steps": [12, 20], STABILITY: [0.5, 0.9]}, out=tmp_path) == 2
    spellings = {"agents.buyers.estimator": ["beta-decay:decay=0.7", "Beta_Decay: decay=.7"]}
    assert runs_needed(market.with_values({"title": "New"}), spellings, out=tmp_path) == 0


def test_a_larger_sobol_sample_keeps_its_first_points(market, tmp_path):
    design = {"sample": {STABILITY: (0.5, 1), "steps": (5, 20)}, "out": tmp_path}
    assert runs_needed(market, points=3, **design) == 3
    assert runs_needed(market, points=7, **design) == 4


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("probed.toml", "decay=0.7", "decay=0.8", "buyers.estimator.decay was 0.7 and is now 0.8"),
        ("probed.toml", "steps = 12", "steps = 12\nseed = 2", "seed was 1 and is now 2"),
        ("ring.txt", "n0 n1\n", "n0 n6\n", "ring.txt has changed"),
        ("sweep_probe.py", "step == 5", "step == 6", "sweep_probe.py has changed"),
        ("sweep_probe_settings.py", "0.6", "0.65", "sweep_probe_settings.py has changed"),
    ],
)
def test_a_change_is_noticed_and_never_mixed_in(file, old, new, message, project):
    sim.sweep(project.file, {TAG: [1, 2]}, out=project.out)
    before = tables(project.out)
    edit(project.folder / file, old, new)
    for tags in [1, 2, 3], [7]:
        with pytest.raises(sim.InputError, match=message):
            sim.sweep(project.file, {TAG: tags}, out=project.out)
    assert tables(project.out) == before
    assert runs_needed(project.file, {TAG: [1, 2]}, out=project.out, update=True) == 2
    assert runs_needed(project.file, {TAG: [1, 2]}, out=project.out) == 0
    assert runs_needed(project.file, {TAG: [1, 2]}, out=project.out, overwrite=True) == 2


def test_comments_and_a_move_are_no_change(project, tmp_path_factory):
    sim.sweep(project.file, {TAG: [1, 2]}, out=project.out)
    edit(project.file, "steps = 12", "steps  =  12  # A dozen.\nclock = 'step'")
    moved = Path(shutil.copytree(project.folder, tmp_path_factory.mktemp("moved") / "here"))
    assert runs_needed(moved / "probed.toml", {TAG: [1, 2]}, out=moved / "out") == 0


def test_a_plug_in_with_no_module_is_known_by_its_code_and_data(market, tmp_path):
    def design(hope):
        class Hopeful:
            def __init__(self, data=""):
                self.data = data

            def predict(self, history):
                return [1 - hope, hope]

        estimator = {"kind": Hopeful, "data": str(tmp_path / "data.txt")}
        return market.with_values({"agents.buyers.estimator": estimator}), {"steps": [3, 4]}

    out = tmp_path / "out"
    (tmp_path / "data.txt").write_text("1")
    assert [runs_needed(*design(0.6), out=out) for _ in range(2)] == [2, 0]
    with pytest.raises(sim.InputError, match=r"Hopeful.* has changed"):
        sim.sweep(*design(0.7), out=out)
    (tmp_path / "data.txt").write_text("2")
    with pytest.raises(sim.InputError, match=r"data\.txt has changed"):
        sim.sweep(*design(0.6), out=out)


def test_objects_are_told_apart_by_all_their_state_and_not_by_their_address(market, tmp_path):
    class Hopeful:
        def __init__(self, hope):
            self.hope = hope

        def predict(self, history):
            return [1 - self.hope(), self.hope()]

    def vary():
        hopes = {
            0.2: lambda: 0.2,
            0.3: lambda: 0.3,
            0.4: partial(np.max, np.full(2000, 0.4)),
            0.5: partial(np.max, np.insert(np.full(1999, 0.4), 1000, 0.5)),
        }
        return {"agents.buyers.estimator": {name: Hopeful(hope) for name, hope in hopes.items()}}

    first, second = vary(), vary()
    assert runs_needed(market, first, out=tmp_path) == 4
    assert runs_needed(market, second, out=tmp_path) == 0
    assert SweepResults(tmp_path).results.log_loss.nunique() == 4


def test_graphs_in_memory_give_what_they_give_outside_a_sweep(market, tmp_path):
    graphs = {"wheel": nx.wheel_graph(11), "named": nx.complete_graph("kjihgfedcba")}
    rows = sim.sweep(market, {"network": graphs}, out=tmp_path).results.set_index("network")
    for name, graph in graphs.items():
        assert rows.regret[name] == summarise(market.with_values({"network": graph}), 1).regret[0]


def test_a_folder_that_is_no_sweep_is_left_alone(market, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(sim.InputError, match="is not a sweep"):
        sim.sweep(market, replicates=2, out=tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]
    assert not is_sweep(tmp_path)


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(FIXTURE, tmp_path / "old"))


def test_format_1_opens_and_gives_the_tables_that_it_gave(old):
    analyze_sweep(old / "out")
    for name in "results.csv", "summary.csv":
        stored = pd.read_csv(FIXTURE / "out" / name)
        pd.testing.assert_frame_equal(pd.read_csv(old / "out" / name)[stored.columns], stored)


def test_format_1_resumes_whatever_keys_have_been_added_since(old):
    assert runs_needed(old / "sweep.toml", out=old / "out") == 0
    assert runs_needed(old / "sweep.toml", out=old / "out", replicates=3) == 4


def test_a_key_that_the_old_release_lacked_is_no_change(market, tmp_path):
    sim.sweep(market, {STABILITY: [0.5, 0.9]}, out=tmp_path)
    line = "decline_utility = 0.0\n"
    assert all(line in toml for (toml,) in sql(tmp_path, "SELECT toml FROM recipes"))
    sql(tmp_path, "UPDATE recipes SET toml = replace(toml, ?, ''), fingerprint = recipe", line)
    sql(tmp_path, "UPDATE sweep SET toml = replace(toml, ?, '')", line)
    sql(tmp_path, "UPDATE runs SET packages = 'agents-sim 0.0.1'")
    with pytest.raises(sim.InputError, match=r"decline_utility was 0\.0 and is now 0\.3"):
        sim.sweep(market.with_values({"decline_utility": 0.3}), {STABILITY: [0.5]}, out=tmp_path)
    assert runs_needed(market, {STABILITY: [0.5, 0.7, 0.9]}, out=tmp_path) == 1
    assert "several releases" in SweepResults(tmp_path).notes[0]


def test_a_partial_sweep_opens_and_says_so(old, capsys):
    sql(old / "out", "DELETE FROM runs WHERE replicate = 2 OR recipe = 1")
    analyze_sweep(old / "out")
    assert "partial: 3 of 8 runs" in capsys.readouterr().out
    assert list(pd.read_csv(old / "out/results.csv").cell.unique()) == [2, 3, 4]


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("manifest.json", lambda old: json.dumps({"format_version": 2}).encode(), "Upgrade"),
        ("manifest.json", lambda old: old[:20], "manifest.json: is missing or damaged"),
        ("manifest.json", None, "manifest.json: is missing or damaged"),
        ("sweep.sqlite", None, "sweep.sqlite: is missing or damaged"),
        ("sweep.sqlite", lambda old: old[: len(old) // 2], "sweep.sqlite: is missing or damaged"),
        ("sweep.sqlite", lambda old: b"text" * 100, "sweep.sqlite: is missing or damaged"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_untouched(name, spoil, message, old):
    path = old / "out" / name
    path.write_bytes(spoil(path.read_bytes())) if spoil else path.unlink()
    with pytest.raises(sim.InputError, match=message):
        analyze_sweep(old / "out")
    with pytest.raises(sim.InputError, match=message):
        sim.sweep(old / "sweep.toml", out=old / "out")
    assert (old / "out/results.csv").read_bytes() == (FIXTURE / "out/results.csv").read_bytes()


def test_a_changed_digit_is_found_and_only_that_run_is_played_again(old):
    sql(old / "out", "UPDATE runs SET result = replace(result, '0.', '1.') WHERE rowid = 3")
    with pytest.raises(sim.InputError, match="damaged in 1 of its runs"):
        SweepResults(old / "out")
    assert runs_needed(old / "sweep.toml", out=old / "out") == 1
