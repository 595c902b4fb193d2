"""The commands that read real outcome logs."""

import json
import math
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agents_sim.cli.options import Overwrite, require_free
from agents_sim.cli.terminal import progress, say, show_table
from agents_sim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from agents_sim.storage.logs import OutcomeLog


def _reading(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Reading the log")


Logs = Annotated[
    list[Path],
    typer.Argument(
        metavar="LOG...",
        help="CSV, TSV, JSON Lines or Parquet files, gzipped or not, or folders of them.",
        show_default=False,
    ),
]
Outcome = Annotated[
    str | None, _reading("COL", "The outcome's column: its name, or its position from 1.")
]
Success = Annotated[
    str | None, _reading("TEST", "What a success is: ok, 0, '>0', 200..299, 'ok|passed', '!=down'.")
]
Grades = Annotated[
    str | None, _reading("TEST,TEST…", "In place of --success: a test for each grade, worst first.")
]
Principal = Annotated[
    str | None, _reading("COL", "Who gave the outcome. By default, each file is a principal.")
]
Time = Annotated[str | None, _reading("COL", "When it came. By default, the rows are in order.")]
TimeFormat = Annotated[
    str | None, _reading("FORMAT", "day-first, month-first, or a pattern such as '%d/%m/%Y %H:%M'.")
]
Step = Annotated[
    str | None, _reading("LENGTH", "A step of time, such as 1h. By default, each row is a step.")
]
Missing = Annotated[str, _reading("error|skip|failure", "What a row with no outcome is.")]

_READING = ("outcome", "success", "grades", "principal", "time", "time_format", "step", "missing")
_PRINCIPALS_SHOWN = 10


def replay(
    context: typer.Context,
    logs: Logs,
    outcome: Outcome = None,
    success: Success = None,
    grades: Grades = None,
    principal: Principal = None,
    time: Time = None,
    time_format: TimeFormat = None,
    step: Step = None,
    missing: Missing = "error",
    estimators: Annotated[
        list[str] | None,
        typer.Option(
            "--estimator",
            metavar="SPEC",
            help="Repeat it for each one. By default adaptive, Beta, three decays and hmm.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the league as JSON.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the report, the league and the present trust.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score estimators on real logs, each outcome predicted from earlier ones only."""
    from agents_sim.analysis.replay.league import DEFAULT_ESTIMATORS, FILES, Replay
    from agents_sim.estimators import named

    specs = named(estimators or DEFAULT_ESTIMATORS)
    if out:
        _check_free([out / name for name in FILES], logs, overwrite)
    log = _read(context, logs, aside=as_json)
    with progress("Replaying", len(log) * len(specs)) as advance:
        result = Replay(log, specs, advance)
        if out:
            result.save(out)
    if as_json:
        typer.echo(_as_json(result.league))
        return
    league = result.league.sort_values("rank", kind="stable")
    headings = {"estimator": "estimator", "log_loss": "log loss", "behind": "behind the best"}
    show_table(league, headings | {"brier": "Brier"}, places=4)
    best = league.estimator.iloc[0]
    busiest = f", the {_PRINCIPALS_SHOWN} busiest" * (len(log.names) > _PRINCIPALS_SHOWN)
    headings = {"principal": f"principal{busiest}", "outcomes": "outcomes"}
    headings |= {"success_rate": "success rate" if log.grades == 2 else "mean grade"}
    show_table(result.trust.head(_PRINCIPALS_SHOWN), headings | {best: f"trust now, by {best}"})
    say(result.verdict, "bold")
    say(f"Report: {out / 'report.html'}" if out else "For a report with plots, add --out FOLDER.")


def fit(
    context: typer.Context,
    logs: Logs,
    out: Annotated[Path, typer.Option(help="The scenario to write. A report goes beside it.")],
    outcome: Outcome = None,
    success: Success = None,
    grades: Grades = None,
    principal: Principal = None,
    time: Time = None,
    time_format: TimeFormat = None,
    step: Step = None,
    missing: Missing = "error",
    kinds: Annotated[
        int, typer.Option(help="The most behaviours. Up to so many principals get one each.")
    ] = 12,
    states: Annotated[
        int | None, typer.Option(help="Hidden states in each. By default the data decides.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the grouping and the simulations.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Fit behaviours to real logs, and write a scenario whose providers act like theirs."""
    from agents_sim.analysis.replay.fitting import FittedScenario

    if out.is_dir() or out.suffix.lower() == ".html":
        raise InputError(f"--out {out}: name the scenario's file, such as fitted.toml.")
    report = out.with_suffix(".html")
    _check_free([out, report], logs, overwrite)
    log = _read(context, logs)
    with progress("Fitting"):
        fitted = FittedScenario(log, kinds, states, seed)
        fitted.save(out)
        fitted.report(report)
    show_table(fitted.kinds, {name: name for name in fitted.kinds.columns})
    headings = {name: name for name in ("measure", "real", "simulated")}
    show_table(fitted.goodness.measures, headings | {"low": "from", "high": "to"})
    for note in fitted.notes:
        say(note, "yellow")
    say(fitted.verdict, "bold")
    say(f"Report: {report}")
    say(f"Wrote {out}. Next: agents-sim run {shlex.quote(str(out))} --out runs/fitted")


def _read(context: typer.Context, logs: list[Path], *, aside: bool = False) -> "OutcomeLog":
    """Read the log, and say how it was understood."""
    from agents_sim.storage.logs import read_log

    log = read_log(logs, **{name: context.params[name] for name in _READING})
    principals = f"{len(log.names):,} principal{'s' * (len(log.names) > 1)}"
    say(f"{len(log):,} outcomes of {principals}. {log.meaning}", aside=aside)
    for note in log.notes:
        say(note, "yellow", aside=True)
    return log


def _check_free(paths: Iterable[Path], logs: list[Path], overwrite: bool) -> None:
    for path in filter(Path.exists, paths):
        if path.resolve() in map(Path.resolve, logs):
            raise InputError(f"{path}: is one of the logs. Choose another --out.")
        require_free(path, overwrite)


def _as_json(table: "pd.DataFrame") -> str:
    """JSON has no word for infinity, but its readers take 1e999 for it."""
    rows = [
        {key: None if isinstance(v, float) and math.isnan(v) else v for key, v in row.items()}
        for row in table.to_dict("records")
    ]
    return re.sub(r"Infinity(,?)$", r"1e999\1", json.dumps(rows, indent=2), flags=re.M)


COMMANDS = (replay, fit)
