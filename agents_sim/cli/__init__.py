"""The command line. Commands import what they need when called, so that `--help` is instant."""

from typing import Annotated

import typer

from agents_sim.cli import estimation, logs, runs, server, sweeps
from agents_sim.cli.terminal import guarded

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for module in (runs, server, sweeps, estimation, logs):
    for command in module.COMMANDS:
        app.command()(guarded(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"agents-sim {version('agents-sim')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Which trust model should my agents use, and how wrong will it be?"""
