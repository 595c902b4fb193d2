"""Everything that the manual and the example folders tell a user to run."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import agents_sim as sim
from agents_sim.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCENARIOS = sorted([*ROOT.glob("scenarios/*.toml"), *ROOT.glob("scenarios/attacks/*.toml")])
# The other pages' commands need the reader's own files, a cluster or a browser.
WITH_COMMANDS = {"tutorial", "scenarios", "plug-ins"}


def name(path):
    return path.name


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    text = page.read_text("utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if file := re.match(r"# (\w+\.\w+)\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh" and page.stem in WITH_COMMANDS:
            for line in code.splitlines():
                result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert result.exit_code == 0, result.output
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("scenarios/*.py")), ids=name)
def test_a_script_prints_its_table(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert "adaptive" in capsys.readouterr().out


@pytest.mark.parametrize("file", SCENARIOS, ids=name)
def test_a_scenario_makes_its_point(file):
    winner, loser = {
        "marketplace": ("forget by step", "never forget"),
        "file-sharing": ("adaptive", "beta"),
        "sensor-network": ("adaptive", "beta-decay"),
        "ebay": ("cells", "whole runs"),
        "open-market": ("move on", "make do"),
        "discrimination": ("adaptive", "pooled"),
        "collusion": ("adaptive", "pooled"),
        "liars": ("adaptive", "pooled"),
    }.get(file.stem, ("adaptive", "alone"))
    results = sim.summarise(sim.Scenario.load(file), 1).set_index("group")
    losses = results.estimation_error if file.stem == "ebay" else -results.mean_utility
    assert losses[winner] < losses[loser]


def test_the_studies_of_reputation_run():
    matrix = runpy.run_path(str(ROOT / "analysis" / "attack_matrix.py"))
    for attack in [*matrix["BY_PROVIDERS"], *matrix["BY_WITNESSES"]]:
        assert matrix["scenario"](attack, 40, "travos", "beta", 1).agents[0].reputation
    steps_to_learn = runpy.run_path(str(ROOT / "analysis" / "newcomer.py"))["steps_to_learn"]
    assert steps_to_learn("adaptive", 1) < steps_to_learn("none", 1) / 2
