"""The commands that play a sweep, open its folder and play one of its runs again."""

import logging
import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agents_sim.cli.options import Seed, Settings, assignments
from agents_sim.cli.terminal import meter, say, show_table

if TYPE_CHECKING:
    import pandas as pd

    from agents_sim.sweeps.results import SweepResults

SOME_RUNS_FAILED = 3
RESULT_DIFFERS = 4
_MOST_ROWS_SHOWN = 30


def sweep(
    out: Annotated[Path, typer.Option(help="The sweep folder to write, or to go on with.")],
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A scenario or a sweep file. By default, the starter.", show_default=False
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="A key's values. Several keys make a grid."),
    ] = None,
    sample: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=LOW..HIGH", help="A range to sample. Add :log for a log scale."),
    ] = None,
    points: Annotated[int | None, typer.Option(help="Points to sample. By default, 32.")] = None,
    method: Annotated[
        str | None, typer.Option(help="sobol, the default, or latin-hypercube.")
    ] = None,
    replicates: Annotated[
        int | None, typer.Option(help="Runs of each cell. By default, the scenario's.")
    ] = None,
    settings: Settings = None,
    seed: Seed = None,
    workers: Annotated[
        int | None, typer.Option(help="Local processes. By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play the runs on this Dask cluster.")
    ] = None,
    keep_logs: Annotated[
        bool, typer.Option("--keep-logs", help="Keep each run's full log.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Play again the runs whose scenario or inputs changed.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Discard a sweep in OUT.")] = False,
) -> None:
    """Play a scenario over many values. Repeat the command to resume or extend the sweep."""
    from agents_sim.sweeps.design import FailedRunsWarning, Sweep
    from agents_sim.sweeps.sweep_files import parse_values
    from agents_sim.values import parse_value

    values = {key: parse_value(text) for key, text in assignments(settings, "--set").items()}
    grid = assignments(vary, "--vary", once=True)
    design = Sweep.load(
        file,
        values | ({} if seed is None else {"seed": seed}),
        vary={key: parse_values(key, text) for key, text in grid.items()},
        sample=assignments(sample, "--sample", once=True),
        points=points,
        method=method,
        replicates=replicates,
    )
    # These log tracebacks of a lost link.
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).disabled = True
    try:
        with meter("Checking the design") as (advance, tell), warnings.catch_warnings():
            warnings.simplefilter("ignore", FailedRunsWarning)
            results = design.run(
                out,
                workers=workers,
                scheduler=scheduler,
                keep_logs=keep_logs,
                update=update,
                overwrite=overwrite,
                advance=advance,
                tell=tell,
            )
    except KeyboardInterrupt:
        say(
            f"Interrupted. To go on, repeat the command{' without --overwrite' * overwrite}. "
            f"To see the runs so far: agents-sim analyze {shlex.quote(str(out))}",
            aside=True,
        )
        raise
    _show(results)
    if results.failed:
        raise typer.Exit(SOME_RUNS_FAILED)


def rerun(
    folder: Annotated[Path, typer.Argument(help="A sweep folder.")],
    cell: Annotated[int, typer.Option(help="The row's cell, from results.csv.")],
    replicate: Annotated[int, typer.Option(help="The row's replicate.")] = 1,
    out: Annotated[
        Path | None, typer.Option(help="Also write its log and report to this run folder.")
    ] = None,
) -> None:
    """Play one run of a sweep again, alone, and compare it with the stored result."""
    from agents_sim.sweeps.results import SweepResults

    results = SweepResults(folder)
    rows = results.rerun(cell, replicate, out)
    _show_rows(rows, results.keys)
    if out:
        say(f"Report: {out / 'report.html'}")
    stored = results.stored.cell(cell)
    stored = stored[stored.replicate == replicate].reset_index(drop=True)
    if stored.empty:
        say("The sweep has no result for this run to compare with.", "yellow")
    elif rows.equals(stored[rows.columns]):
        say("Identical to the stored result.", "bold")
    elif _agree(rows, stored[rows.columns]):
        say("The same as the stored result, but for rounding.", "bold")
    else:
        releases = "; ".join(results.stored.packages)
        say(f"This differs from the stored result, which came from {releases}.", "red")
        raise typer.Exit(RESULT_DIFFERS)


def analyze_sweep(folder: Path) -> None:
    """What `analyze` does with a sweep folder: make its tables and report again."""
    from agents_sim.sweeps.folder import check_format

    check_format(folder)

    from agents_sim.sweeps.results import write_results

    _show(write_results(folder))


def _agree(rows: "pd.DataFrame", stored: "pd.DataFrame") -> bool:
    """The last digits depend on the processor and on the release."""
    import numpy as np

    new, old = (table.select_dtypes("number").to_numpy(float) for table in (rows, stored))
    return new.shape == old.shape and np.allclose(new, old, rtol=1e-9, atol=1e-12, equal_nan=True)


def _show(results: "SweepResults") -> None:
    if results.finished:
        summary = next(results.summary_parts())
        _show_rows(summary.head(_MOST_ROWS_SHOWN), results.keys)
        if len(summary) > _MOST_ROWS_SHOWN:
            say(f"The other rows are in {results.folder / 'summary.csv'}.", "dim")
    for note in results.notes:
        say(note, "yellow")
    say(results.verdict, "bold")
    say(f"Results: {results.folder / 'results.csv'}\nReport: {results.folder / 'report.html'}")


def _show_rows(table: "pd.DataFrame", keys: list[str]) -> None:
    from agents_sim.sweeps.labels import shown

    ends = [key.rpartition(".")[2] for key in keys]
    headings = {
        key: end if ends.count(end) == 1 else key for key, end in zip(keys, ends, strict=True)
    }
    metrics = {"regret": "regret", "success_rate": "success", "estimation_error": "error"}
    table = table.assign(**{key: table[key].map(shown) for key in keys})
    show_table(table, {"cell": "cell", **headings, "group": "group", **metrics})


COMMANDS = (sweep, rerun)
