"""The command line. Commands import what they need when called, so that `--help` is instant."""

import atexit
import gc
from functools import partial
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
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Which trust model should my agents use, and how wrong will it be?"""
    # Imports and agents are many objects and no garbage, which a brief command need not search.
    if context.invoked_subcommand != "serve":
        context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
