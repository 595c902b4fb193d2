"""The commands that measure estimation error against a known behaviour."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agents_sim.cli.options import (
    Overwrite,
    ScenarioFile,
    Seed,
    Settings,
    load_scenario,
    require_free,
)
from agents_sim.cli.terminal import progress, say, show_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Samples = Annotated[int, typer.Option(min=1, help="How many histories to draw.")]

_TABLE, _PLOT = "errors.csv", "errors.png"


def estimation_error(
    file: ScenarioFile = None,
    estimators: Annotated[
        list[str] | None,
        typer.Option(
            "--estimator", metavar="SPEC", help="Repeat it for each one. By default, the file's."
        ),
    ] = None,
    lengths: Annotated[
        list[str] | None,
        typer.Option(
            "--length",
            metavar="N[,N…]",
            help="Outcomes seen; 300 by default. Several give a learning curve.",
        ),
    ] = None,
    samples: Samples = 10_000,
    exact: Annotated[
        bool, typer.Option("--exact", help="Sum over all histories instead of sampling.")
    ] = False,
    settings: Settings = None,
    seed: Seed = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the table and a plot.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure how wrong estimators are about each behaviour in a scenario, watching every step."""
    from agents_sim.analysis.estimation.scenarios import answer, questions_about
    from agents_sim.estimators import named
    from agents_sim.values import parse_value

    scenario = load_scenario(file, settings, seed=seed)
    parts = (part for text in lengths or ["300"] for part in text.split(","))
    questions = questions_about(
        scenario, named(estimators) if estimators else None, [*map(parse_value, parts)]
    )
    if out:
        _prepare(out, [_TABLE, _PLOT], overwrite)
    with progress("Measuring", None if exact else samples * len(questions)) as advance:
        errors = answer(questions, None if exact else samples, scenario.seed, advance)
        if out:
            from agents_sim.analysis.estimation.plots import by_group

            _save(out, errors, {_PLOT: by_group(errors)})
    shown = (
        errors if exact else errors.assign(error_ci=errors.stderr, excess_ci=errors.excess_stderr)
    )
    names = ("group", "estimator", "length", "error", "floor", "excess")
    show_table(shown, {name: name for name in names}, places=10 if exact else 4)
    say("In nats." if exact else f"In nats, ± one standard error over {samples:,} histories.")
    if out:
        say(f"Wrote {_TABLE} and {_PLOT} in {out}.")


def paper(
    out: Annotated[Path, typer.Option(help="A folder for errors.csv and the two figures.")],
    estimators: Annotated[
        list[str] | None,
        typer.Option("--estimator", metavar="SPEC", help="Add one, such as adaptive or your own."),
    ] = None,
    length: Annotated[int, typer.Option(min=0, help="Of each history.")] = 300,
    samples: Samples = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the samples.")] = 1,
    overwrite: Overwrite = False,
) -> None:
    """Run the experiment of the paper "HMM-based Trust Model", and draw its Figures 2 and 3."""
    from agents_sim.analysis.estimation import paper
    from agents_sim.estimators import named

    others = named(estimators) if estimators else {}
    _prepare(out, [_TABLE, *paper.FIGURES], overwrite)
    with progress("Sampling", samples * len(paper.STABILITIES)) as advance:
        errors = paper.experiment(length, samples, seed, others, advance)

        from agents_sim.analysis.estimation.plots import paper_figures

        _save(out, errors, paper_figures(errors))
    summary = paper.summary(errors)
    say(f"Expected estimation error in nats, from {samples:,} histories of {length:,}:", "bold")
    show_table(summary, {name: name for name in summary.columns}, places=4)
    say(f"Wrote {', '.join([_TABLE, *paper.FIGURES])} in {out}.")


def _prepare(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    for name in names:
        require_free(folder / name, overwrite)
    folder.mkdir(parents=True, exist_ok=True)


def _save(folder: Path, errors: "pd.DataFrame", figures: dict[str, "Figure"]) -> None:
    from agents_sim.storage.files import replacing, write_csv

    write_csv(errors, folder / _TABLE)
    for name, figure in figures.items():
        with replacing(folder / name) as draft:
            figure.savefig(draft, format="png")


COMMANDS = (estimation_error, paper)
