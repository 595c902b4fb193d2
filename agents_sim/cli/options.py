"""The options that several commands take, and how they are read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agents_sim.errors import InputError

if TYPE_CHECKING:
    from agents_sim.simulation.scenario import Scenario

ScenarioFile = Annotated[
    Path | None, typer.Argument(help="A scenario. By default, the starter.", show_default=False)
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a value, as in agents.beta.count=50."),
]
Seed = Annotated[int | None, typer.Option(help="Replaces the scenario's seed.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]


def load_scenario(file: Path | None, settings: list[str] | None, **options: object) -> "Scenario":
    from agents_sim.simulation.scenario import Scenario
    from agents_sim.values import parse_value

    values = {key: parse_value(text) for key, text in assignments(settings, "--set").items()}
    given = {key: value for key, value in options.items() if value is not None}
    return Scenario.load(file, values | given)


def require_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path}: already exists. Choose another --out, or add --overwrite.")


def assignments(texts: list[str] | None, option: str, *, once: bool = False) -> dict[str, str]:
    """Split each KEY=VALUE. A key's last value counts, unless it may be given only `once`."""
    found = {}
    for text in texts or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{option} {text}: has no value. Write {option} KEY=VALUE.")
        if once and key.strip() in found:
            raise InputError(f"{option} {key}: is given twice. Put all its values in one.")
        found[key.strip()] = value
    return found
