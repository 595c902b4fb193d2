"""What a run depends on besides its scenario's text: a network file, and the code of plug-ins."""

import ast
import hashlib
import inspect
import json
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pydantic

from agents_sim.specs import Spec
from agents_sim.sweeps.essence import PACKAGE, essence, is_importable, is_installed, is_users
from agents_sim.values import plain

Digests = dict[str, str]
"""The SHA-256 of each input, by name."""

IN_MEMORY = "class "
"""Starts the name of an input that is an object or a class with no module to import it from."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def bundle_name(inputs: Digests) -> str:
    """The folder that holds the copies of these inputs."""
    return digest(json.dumps(inputs, sort_keys=True).encode())[:16]


class Plugins:
    """Finds the code behind a scenario's specs, and reads each file once."""

    def __init__(self) -> None:
        self.roots: list[str] = []
        """The folders from which the user's own modules were imported."""
        self.contents: dict[str, bytes] = {}
        """Those modules' files, by digest."""
        self._modules: dict[str, Digests] = {}
        self._data = cache(lambda file: digest(Path(file).read_bytes()))

    def modules(self, scenario: pydantic.BaseModel) -> Digests:
        found: Digests = {}
        for spec in _specs(scenario):
            source = spec.cls
            if is_users(source) and is_importable(source):
                if source.__module__ not in self._modules:
                    self._modules[source.__module__] = self._read(source.__module__)
                found |= self._modules[source.__module__]
        return found

    def others(self, scenario: pydantic.BaseModel) -> Digests:
        """Files that a plug-in's options name, and whatever the scenario's text cannot hold."""
        found: Digests = {}
        for number, spec in enumerate(_specs(scenario), 1):
            source = spec.cls
            if source is spec.source and not is_users(source):
                continue
            for value in spec.options.values():
                if isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (never raises)
                    found[f"data {value}"] = self._data(value)
            options = {key: value for key, value in spec.options.items() if value is not None}
            if source is not spec.source or not is_importable(source) or not _is_plain(options):
                state = repr(essence([spec.source, options])).encode()
                found[f"{IN_MEMORY}{source.__qualname__} ({number})"] = digest(state)
        return found

    def _read(self, module: str) -> Digests:
        file = Path(inspect.getfile(sys.modules[module]))
        root = file.parents[module.count(".") + (file.stem == "__init__")]
        if is_installed(module):  # Workers have their own copy.
            return {f"module {module}": digest(file.read_bytes())}
        self.roots.append(str(root))
        found: Digests = {}
        names = [module.partition(".")[0]]
        for name in names:  # Grows with what these import from beside them.
            for path in [*root.glob(f"{name}.py"), *sorted(root.glob(f"{name}/**/*.py"))]:
                content = path.read_bytes()
                found[path.relative_to(root).as_posix()] = digest(content)
                self.contents[digest(content)] = content
                names += sorted(_imported(content) - {PACKAGE, *names, *sys.stdlib_module_names})
        return found


def _specs(part: object) -> Iterator[Spec]:
    if isinstance(part, Spec):
        yield part
        part = part.options
    if isinstance(part, pydantic.BaseModel | Mapping):
        part = list(dict(part).values())
    if isinstance(part, list | tuple):
        for item in part:
            if not isinstance(item, str | int | float | None):
                yield from _specs(item)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return type(plain(value)) is type(value)


def _imported(code: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):  # Nothing that works can be importing this file.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {name.partition(".")[0] for name in names}
