"""Dotted keys, such as `agents.sellers.behaviour.stability`, name the values of a scenario."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pydantic

from agents_sim.errors import InputError, unknown, within
from agents_sim.simulation.groups import DEFAULTS
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.specs import Spec, as_table
from agents_sim.values import normal_key

# What a key stands for while the scenario does not give it.
_DEFAULTS = DEFAULTS | {"network": "market"}
_REPLACES = {"count": "share", "share": "count"}


def with_values(document: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a scenario's document with `values` set, wholes before their parts."""
    changed = dict(document)
    for key in sorted(values, key=lambda key: key.count(".") - key.endswith((".kind", ".file"))):
        with within(f"cannot set {key}"):
            changed = _set(changed, key.strip(), values[key])
    return changed


def anchored(document: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make the path of a network file relative to `folder`."""
    network = {normal_key(key): value for key, value in document.items()}.get("network")
    if isinstance(network, dict) and isinstance(file := _opened(network).get("file"), str):
        network = {**_opened(network), "file": _resolved(folder, file)}
        return {**_opened(document), "network": network}
    return dict(document)


def anchored_value(key: str, value: Any, folder: Path) -> Any:
    """The same for the value of a dotted key."""
    if normal_key(key) == "network.file" and isinstance(value, str):
        return _resolved(folder, value)
    return (
        anchored({"network": value}, folder)["network"] if normal_key(key) == "network" else value
    )


def _resolved(folder: Path, file: str) -> Path:
    # Unlike Path.expanduser, this leaves alone a name such as "~draft.gml".
    return folder / os.path.expanduser(file.replace("\\", "/"))  # noqa: PTH111


def _set(section: Any, key: str, value: Any, parent: str = "") -> dict[str, Any]:
    table = _opened(section)
    given, dot, rest = key.partition(".")
    name = normal_key(given)
    if not name or (dot and not rest):
        raise InputError("a key is a dotted path, such as agents.buyers.estimator.decay.")
    if rest and name == "agents":
        return {**table, name: _set_in_group(table.get(name), rest, value)}
    if rest and name == "place":  # Its keys are the user's node attributes, to be left as they are.
        place = table.get(name)
        return {**table, name: {**(place if isinstance(place, Mapping) else {}), rest: value}}
    if rest:
        inner = table.get(name) or _DEFAULTS.get(name, {})
        return {**table, name: _set(inner, rest, value, name)}
    is_choice = name == "kind" or (name, parent) == ("file", "network")
    if is_choice and _kind_of(table) not in (None, _kind_of({name: value})):
        return {name: value}  # The old options belong to the old kind.
    table.pop(_REPLACES.get(name, ""), None)
    return {**table, name: value}


def _kind_of(table: Mapping[str, Any]) -> str | None:
    """The same for all spellings of one kind, and for all network files."""
    kind = table.get("kind")
    if isinstance(kind, type):
        kind = f"{kind.__module__}.{kind.__qualname__}"
    return normal_key(kind) if kind else "a file" if "file" in table else None


def _set_in_group(given: Any, key: str, value: Any) -> list[Any]:
    groups = [_opened(group) for group in given] if isinstance(given, list | tuple) else []
    names = [str(group.get("name")) for group in groups]
    if key in names:
        raise InputError(f"name one of the group's keys, such as agents.{key}.count.")
    matches = [name for name in names if key.startswith(f"{name}.")]
    if not matches:
        raise InputError(unknown("group", key.partition(".")[0], names))
    name = max(matches, key=len)
    groups[names.index(name)] = _set(groups[names.index(name)], key[len(name) + 1 :], value)
    return groups


def _opened(section: Any) -> dict[str, Any]:
    """Any part of a scenario that has keys of its own, as a fresh table."""
    if isinstance(section, Spec):
        return section.unchecked()
    if isinstance(section, NetworkFile):
        return asdict(section)
    if isinstance(section, pydantic.BaseModel):
        return dict(section)
    if not isinstance(section, str | Mapping):
        raise InputError(f"{section!r:.40} has no keys of its own. Set it as a whole.")
    return {normal_key(key): value for key, value in as_table(section).items()}
