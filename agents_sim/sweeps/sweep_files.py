"""A sweep written as a TOML file, and the values of a key written on the command line."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from agents_sim.errors import InputError, unknown, within
from agents_sim.simulation.keys import anchored_value
from agents_sim.simulation.scenario import MAX_SCENARIO_BYTES, Scenario
from agents_sim.sweeps.labels import Named
from agents_sim.text_files import read_text
from agents_sim.values import normal_key, parse_value

DESIGN = ("vary", "cases", "sample", "points", "method", "replicates")
_KEYS = ("scenario", "set", *DESIGN)


def read(
    path: str | PathLike[str] | None, values: Mapping[str, Any]
) -> tuple[Scenario, dict[str, Any]]:
    """The scenario and the arguments of `Sweep`, of which a plain scenario file has none."""
    document = {} if path is None else _document(Path(path))
    if path is None or not document.keys() & {"scenario", "vary", "cases", "sample"}:
        return Scenario.load(path, values), {}
    folder = Path(path).parent
    with within(path):
        for key in document:
            if key not in _KEYS:
                raise InputError(
                    f"{unknown('key of a sweep', key, _KEYS)} A scenario's own keys go under "
                    '[set], or in the file named by scenario = "FILE".'
                )
        file, cases = document.pop("scenario", None), document.get("cases", [])
        if not isinstance(file, str | None):
            raise InputError('scenario: must name a file, as in scenario = "market.toml".')
        if not isinstance(cases, list):
            raise InputError("cases: start each case with a line [[cases]].")
        document["cases"] = [_by_key("cases", case, folder) for case in cases]
        for name in ("set", "vary", "sample"):
            document[name] = _by_key(name, document.get(name, {}), folder)
        scenario = folder / file.replace("\\", "/") if file else None
        return Scenario.load(scenario, document.pop("set") | dict(values)), document


def parse_values(key: str, text: str) -> list[Any]:
    """Read `0.5,0.7`, `beta,hmm` or a TOML array."""
    if isinstance(values := parse_value(text), list):
        return values
    if isinstance(values := parse_value(f"[{text}]"), list):
        return values
    parts = [part.strip() for part in text.strip().rstrip(",").split(",")]
    for part in parts:
        if not part or part[0] in "[{\"'" or "=" in part.partition(":")[0]:
            raise InputError(
                f"{key}: cannot read {part!r:.40} in {text!r:.80}. Give values that contain commas "
                'as a TOML array: \'KEY=["beta", "beta-decay:decay=0.7,per=step"]\'.'
            )
    return [parse_value(part) for part in parts]


def _document(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_SCENARIO_BYTES)
    try:
        return {normal_key(key): value for key, value in tomllib.loads(text).items()}
    except (ValueError, RecursionError):
        return {}  # Loading it as a scenario then explains the fault.


def _by_key(name: str, table: object, folder: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{name}: must be a table, with a line KEY = … for each key.")
    if name == "set":
        return {key: anchored_value(key, value, folder) for key, value in _dotted(table).items()}
    return {key: _located(key, value, folder) for key, value in _dotted(table).items()}


def _located(key: str, value: Any, folder: Path) -> Any:
    """A path is relative to the sweep file, and the tables show it as it was written."""
    if isinstance(value, list):
        return [_located(key, item, folder) for item in value]
    found = anchored_value(key, value, folder)
    return value if found == value else Named(value, found)


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted dotted key as tables within tables. Make it one key again."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_path = isinstance(value, dict) and "." not in key and key != "place"
        if is_path and not isinstance(value.get("kind"), str):
            flat |= _dotted(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
