import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from agents_sim.cli import app

# Computed independently from 200,000 histories: floor, decays 0.4, 0.9 and 1, HMM fitted once.
REFERENCE = {
    0.0: [0.013513, 0.121688, 0.059383, 0.034415, 0.01356],
    0.4: [0.004873, 0.028281, 0.023907, 0.013333, 0.00489],
    0.7: [0.043298, 0.044798, 0.091418, 0.11237, 0.044515],
    0.9: [0.073282, 0.108816, 0.149309, 0.256232, 0.09389],
}
SCENARIO = """
[[agents]]
name = "<b>$a_$</b>"
count = 20
behaviour = "paper:stability=0.8"

[[agents]]
name = "=1+1"
count = 20
behaviour = "fixed:success=0.8"
estimator = "beta"
"""


def invoke(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "market.toml").write_text(SCENARIO)
    return tmp_path / "market.toml"


def test_paper_agrees_with_the_reference_and_draws_both_figures(tmp_path):
    result = invoke("paper", "--out", tmp_path, "--samples", 600, "--estimator", "beta-window")
    assert result.exit_code == 0, result.output
    errors = pd.read_csv(tmp_path / "errors.csv").set_index(["stability", "estimator"])
    decays = [f"beta-decay:decay={decay}" for decay in (0.4, 0.9, 1)]
    for stability, expected in REFERENCE.items():
        rows = errors.loc[stability].loc[["floor", *decays, "hmm fitted once on 100000 outcomes"]]
        assert (abs(rows.error - expected) < 4 * rows.stderr + 1e-4).all()
    assert len(errors) == 11 * (21 + 4)
    assert np.isfinite(errors.error).all()
    for name in ("figure-2.png", "figure-3.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


def test_each_behaviour_of_a_scenario_is_asked_about(scenario, tmp_path):
    result = invoke("estimation-error", scenario, "--exact", "--length", 10, "--out", tmp_path)
    errors = pd.read_csv(tmp_path / "errors.csv")
    assert errors.group.tolist() == ["<b>$a_$</b>", "'=1+1"]
    assert errors.error.tolist() == pytest.approx([0.1573014415, 0.0355684641])
    assert "<b>$a_$</b>" in result.output
    assert "0.1573014415" in result.output


def test_a_learning_curve_is_kept_until_overwriting_is_asked_for(scenario, tmp_path):
    command = ["estimation-error", scenario, "--samples", 200, "--out", tmp_path / "curve"]
    command += ["--estimator", "maximum-likelihood", "--estimator", "hmm", "--length", "0,3,90"]
    assert invoke(*command).exit_code == 0
    first = (tmp_path / "curve/errors.csv").read_text()
    assert first.count("\n") == 1 + 2 * 2 * 3
    assert "--overwrite" in invoke(*command, "--seed", 2).output
    assert (tmp_path / "curve/errors.csv").read_text() == first
    assert invoke(*command, "--seed", 2, "--overwrite").exit_code == 0
    assert (tmp_path / "curve/errors.csv").read_text() != first


@pytest.mark.parametrize(
    "command",
    [["paper", "--out", "x", "--estimator", "betta"], ["estimation-error", "--length", "ten"]],
)
def test_a_mistake_is_refused_before_anything_heavy_is_imported(command, tmp_path):
    arguments = [sys.executable, "-X", "importtime", "-m", "agents_sim", *command]
    result = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert "Error: " in result.stderr
    assert not {"numba", "mesa", "matplotlib"} & set(result.stderr.split())
    assert not list(tmp_path.iterdir())


def test_a_protocol_is_asked_about_with_its_events():
    ebay = Path(__file__).parents[2] / "scenarios/ebay.toml"
    result = invoke("estimation-error", ebay, "--exact", "--length", 2, "--estimator", "cells")
    assert result.exit_code == 0, result.output
    assert "cells" in result.output
