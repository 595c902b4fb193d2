"""The commands that make, play and analyse one scenario."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agents_sim.cli.options import (
    ScenarioFile,
    Seed,
    Settings,
    load_scenario,
)
from agents_sim.cli.terminal import progress, say, show_table
from agents_sim.errors import InputError

if TYPE_CHECKING:
    from agents_sim.analysis.results import Analysis

Replicates = Annotated[int | None, typer.Option(help="How many independent worlds to play.")]

_SCORES = {"estimation_error": "error, chosen", "estimation_error_all": "error, all"}


def new(file: Annotated[Path, typer.Argument(help="Where to write it.")]) -> None:
    """Write a commented starter scenario."""
    from agents_sim.simulation.scenario import starter_text

    if file.exists():
        raise InputError(f"{file}: already exists. Choose another name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(starter_text(), "utf-8")
    say(f"Wrote {file}. Edit it, then: agents-sim run {shlex.quote(str(file))} --out runs/first")


def run(
    out: Annotated[Path, typer.Option(help="The run folder to write.")],
    file: ScenarioFile = None,
    settings: Settings = None,
    seed: Seed = None,
    replicates: Replicates = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a run in OUT.")] = False,
) -> None:
    """Play a scenario, and write its log, summary and report."""
    scenario = load_scenario(file, settings, seed=seed, replicates=replicates)

    from agents_sim.storage.writer import write_run

    try:
        with progress("Simulating", scenario.steps * scenario.replicates) as advance:
            write_run(scenario, out, overwrite=overwrite, advance=advance)
    except KeyboardInterrupt:
        command = f"agents-sim analyze {shlex.quote(str(out))}"
        say(f"Interrupted: the run is partial. To see what it stored: {command}", aside=True)
        raise
    analyze(out)


def analyze(
    folder: Annotated[Path, typer.Argument(help="A run or sweep folder.")],
    estimators: Annotated[
        list[str] | None,
        typer.Option(
            "--estimator", metavar="SPEC", help="Also score this on the stored histories."
        ),
    ] = None,
) -> None:
    """Make the summary and the report again, from what a folder has stored."""
    from agents_sim.cli.sweeps import analyze_sweep
    from agents_sim.estimators import ESTIMATORS
    from agents_sim.running import write_results
    from agents_sim.sweeps.folder import is_sweep

    if is_sweep(folder):
        if estimators:
            raise InputError(f"{folder}: is a sweep, which has no histories. Drop --estimator.")
        analyze_sweep(folder)
        return
    specs = [ESTIMATORS.spec(given) for given in estimators or []]
    with progress("Analysing"):
        analysis = write_results(folder)
        scores = analysis.score(*specs) if specs else None
    _show(analysis)
    if scores is not None:
        say("\nOther estimators, on each group's histories:", "bold")
        show_table(
            scores, {"group": "group", "estimator": "estimator", **_SCORES, "log_loss": "log loss"}
        )
    say(f"Report: {folder / 'report.html'}")


def _show(analysis: "Analysis") -> None:
    headings = {"group": "group", "regret": "regret", "success_rate": "success", **_SCORES}
    if (analysis.summary.participation < 1).any():
        headings["participation"] = "took part"
    show_table(analysis.summary.sort_values("regret", kind="stable"), headings)
    for note in analysis.notes:
        say(note, "yellow")
    say(analysis.verdict, "bold")


COMMANDS = (new, run, analyze)
