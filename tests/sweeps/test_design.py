"""Designs, sweep files and the command line's values."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sweeping import MARKET, STABILITY

import agents_sim as sim
from agents_sim.sweeps.sampling import METHODS, Range
from agents_sim.sweeps.sweep_files import parse_values

DECAY = "agents.buyers.estimator.decay"
EXAMPLES = sorted((Path(__file__).parents[2] / "scenarios" / "sweeps").glob("*.toml"))
SMALL = sim.Scenario.parse(MARKET, Path())
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def values(design):
    return [cell.values for cell in design.cells()]


def test_cases_and_a_grid_multiply(market):
    design = sim.Sweep(market, {"seed": np.arange(2)}, cases=[{"steps": 3}, {"clock": "pair"}])
    assert values(design) == [
        {"steps": 3, "seed": 0},
        {"steps": 3, "seed": 1},
        {"clock": "pair", "seed": 0},
        {"clock": "pair", "seed": 1},
    ]
    assert len(design) == 4


@pytest.mark.parametrize("method", METHODS)
def test_a_sample_has_one_point_in_each_stratum(method, market):
    ranges = {DECAY: (0, 1), "steps": "11..26", "decline_utility": (1e-8, 1e8, "log")}
    design = sim.Sweep(market, sample=ranges, points=16, method=method)
    decays, steps, utilities = zip(*(point.values() for point in values(design)), strict=True)
    assert sorted(int(decay * 16) for decay in decays) == list(range(16))
    assert sorted(steps) == list(range(11, 27))
    assert sorted(np.floor(np.log10(utilities))) == list(range(-8, 8))
    other = sim.Sweep(market.with_values({"seed": 2}), sample=ranges, points=16, method=method)
    assert values(design) == values(design) != values(other)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5, .7,1,", [0.5, 0.7, 1]),
        ("beta, hmm:states=3", ["beta", "hmm:states=3"]),
        ('["beta", "beta-decay:decay=0.7,per=step"]', ["beta", "beta-decay:decay=0.7,per=step"]),
        ("[0,1],[-1,1]", [[0, 1], [-1, 1]]),
        ("true,false", [True, False]),
        ('{kind="ring",k=4},{kind="complete"}', [{"kind": "ring", "k": 4}, {"kind": "complete"}]),
    ],
)
def test_values_on_the_command_line(text, expected):
    assert parse_values("key", text) == expected


@seeded
@given(st.text("01.,-e:=[]{}\"' \nlogab", max_size=14))
def test_any_text_is_values_or_a_range_or_a_clear_error(text):
    with suppress(sim.InputError):
        assert values(sim.Sweep(SMALL, {"seed": parse_values("seed", text)}))
    with suppress(sim.InputError):
        found = Range.of("seed", text)
        assert found.low <= found.at(0.5) <= found.high


@seeded
@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e9), st.floats(0, 1, exclude_max=True))
def test_a_sampled_value_is_in_range_and_rounded_only_a_little(low, width, share):
    value = Range.of("k", f"{low!r}..{low + width!r}").at(share)
    assert low <= value <= low + width
    assert value == pytest.approx(low + width * share, abs=width * 1e-5, rel=1e-15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary", f"{DECAY}=0.5,0.7,7"], f"with {DECAY}=7: "),
        (["--vary", "agents.byers.count=1"], "Did you mean 'buyers'"),
        (["--vary", "agents.buyers.estimator=beta-decay,beta", "--vary", f"{DECAY}=0.5"], "=beta,"),
        (["--vary", "agents.buyers.estimator=beta,beta-decay:decay=0.7,per=step"], "TOML array"),
        (["--vary", "network.file=missing.gml"], "missing.gml: cannot be read"),
        (["--vary", "network.file=pair.txt"], "the network has 2 nodes"),
        (["--vary", "steps=5,5"], "twice"),
        (["--vary", "steps=5", "--vary", "steps=6"], "twice"),
        (["--vary", "steps=5", "--sample", "Steps=1..9"], "twice"),
        (["--vary", "steps=[]"], "no values"),
        (["--vary", "replicates=1,2"], "cannot be varied"),
        (["--vary", "steps=5", "--points", 8], "no range to sample"),
        ([], "nothing to vary"),
        (["--sample", "steps=9..1"], "lower one first"),
        (["--sample", "steps=1..9", "--method", "sobel"], "Did you mean 'sobol'"),
        (["--sample", "steps=1..9", "--points", 10**6, "--replicates", 11], "limits are"),
        (["--replicates", 0], "replicates is 0"),
        (["--replicates", 2, "--workers", 0], "workers is 0"),
    ],
)
def test_a_bad_design_is_refused_before_any_run(options, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("market.toml").write_text(MARKET)
    Path("pair.txt").write_text("a b\n")
    result = cli("sweep", "market.toml", *options, "--out", "out")
    assert result.exit_code == 1
    assert message in result.output
    assert not Path("out").exists()


def test_refusing_a_design_imports_nothing_heavy(tmp_path):
    command = ["-X", "importtime", "-m", "agents_sim", "sweep", "--vary", "steps=0", "--out", "out"]
    result = subprocess.run(
        [sys.executable, *command], cwd=tmp_path, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Error: with steps=0" in result.stderr
    assert not imported & {"mesa", "numba", "matplotlib", "pandas"}


def test_a_sweep_file_as_windows_saves_it_with_paths_relative_to_it(tmp_path):
    (tmp_path / "market.toml").write_text(MARKET)
    (tmp_path / "sweeps").mkdir()
    text = f"""
        Scenario = '..\\market.toml'
        replicates = 4
        [set]
        title = "Café"
        [[cases]]
        agents.buyers.estimator = {{ kind = "hmm", states = 3 }}
        [Vary]
        network.file = ["a/net.gml", "b/net.gml"]
        "{STABILITY}" = [0.5, 0.6]
    """
    (tmp_path / "sweeps/s.toml").write_text(text, "utf-8-sig", newline="\r\n")
    design = sim.Sweep.load(tmp_path / "sweeps/s.toml", {"steps": 7}, vary={STABILITY: [0.7]})
    assert (design.scenario.title, design.scenario.steps, design.replicates) == ("Café", 7, 4)
    _, second = design.cells()
    assert second.labels["network.file"] == "b/net.gml"
    assert second.values == {
        "agents.buyers.estimator": {"kind": "hmm", "states": 3},
        "network.file": tmp_path / "sweeps/b/net.gml",
        STABILITY: 0.7,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replicats = 3\n[vary]\nsteps = [200]", "Did you mean 'replicates'"),
        ("[vary]\nsteps = 200", "needs a list"),
        ("[vary]\nsteps = [200", "not valid TOML"),
        ("vary = 3", "must be a table"),
        ("[cases]\nsteps = 200", r"\[\[cases\]\]"),
        ("scenario = 3", "must name a file"),
        ("points = 'many'\n[sample]\nsteps = [200, 300]", "points is 'many'"),
    ],
)
def test_a_bad_sweep_file_is_named(text, message, tmp_path):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(sim.InputError, match=rf"s\.toml: .*{message}"):
        sim.Sweep.load(tmp_path / "s.toml")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_each_cell_of_the_examples_is_a_scenario(path):
    design = sim.Sweep.load(path)
    assert len({repr(design.scenario.with_values(cell)) for cell in values(design)}) == len(design)
