"""What a run depends on besides its scenario's text: a network file, and the code of plug-ins."""

import ast
import hashlib
import inspect
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import pydantic

from agents_sim.specs import Spec, plain

Digests = dict[str, str]
"""The SHA-256 of each input, by name."""

IN_MEMORY = "class "
"""Starts the name of an input that is an object or a class with no module to import it from."""

_PACKAGE = __name__.partition(".")[0]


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
        self._data: dict[str, str] = {}

    def modules(self, scenario: pydantic.BaseModel) -> Digests:
        found: Digests = {}
        for spec in _specs(scenario):
            source = _class_of(spec)
            if _is_users(source) and _is_importable(source):
                if source.__module__ not in self._modules:
                    self._modules[source.__module__] = self._read(source.__module__)
                found |= self._modules[source.__module__]
        return found

    def others(self, scenario: pydantic.BaseModel) -> Digests:
        """Files that a plug-in's options name, and whatever the scenario's text cannot hold."""
        found: Digests = {}
        for number, spec in enumerate(_specs(scenario), 1):
            source = _class_of(spec)
            if source is spec.source and not _is_users(source):
                continue
            for value in spec.options.values():
                if (
                    isinstance(value, str | Path)
                    and len(str(value)) < 256
                    and Path(value).is_file()
                ):
                    if str(value) not in self._data:
                        self._data[str(value)] = digest(Path(value).read_bytes())
                    found[f"data {value}"] = self._data[str(value)]
            options = {key: value for key, value in spec.options.items() if value is not None}
            if source is not spec.source or not _is_importable(source) or not _is_plain(options):
                found[f"{IN_MEMORY}{source.__qualname__} ({number})"] = _state(spec)
        return found

    def _read(self, module: str) -> Digests:
        file = Path(inspect.getfile(sys.modules[module]))
        root = file.parents[module.count(".") + (file.stem == "__init__")]
        if root.name in ("site-packages", "dist-packages"):  # Workers have their own copy.
            return {f"module {module}": digest(file.read_bytes())}
        self.roots.append(str(root))
        found: Digests = {}
        names = [module.partition(".")[0]]
        for name in names:  # Grows with what these import from beside them.
            for path in [*root.glob(f"{name}.py"), *sorted(root.glob(f"{name}/**/*.py"))]:
                content = path.read_bytes()
                found[path.relative_to(root).as_posix()] = digest(content)
                self.contents[digest(content)] = content
                names += sorted(_imported(content) - {_PACKAGE, *names, *sys.stdlib_module_names})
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


def _class_of(spec: Spec) -> type:
    return spec.source if inspect.isclass(spec.source) else type(spec.source)


def _is_users(source: type) -> bool:
    return source.__module__.partition(".")[0] not in (_PACKAGE, *sys.stdlib_module_names)


def _is_importable(source: type) -> bool:
    module = sys.modules.get(source.__module__)
    is_in_a_file = source.__module__ != "__main__" and hasattr(module, "__file__")
    return is_in_a_file and "<locals>" not in source.__qualname__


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


def _state(spec: Spec) -> str:
    """A digest of a plug-in's options, attributes and code, which is the same in any process."""
    attributes = None if inspect.isclass(spec.source) else getattr(spec.source, "__dict__", None)
    return digest(repr(_essence([_class_of(spec), spec.options, attributes], set())).encode())


def _essence(value: Any, seen: set[int]) -> Any:
    if isinstance(value, list | tuple):
        return [_essence(item, seen) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_essence(item, seen)) for item in value)
    if isinstance(value, Mapping):
        return [(key, _essence(item, seen)) for key, item in value.items()]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts, seen)
    if inspect.isfunction(value) or inspect.isclass(value):
        if id(value) in seen or (_is_importable(value) and not _is_users(value)):  # type: ignore[arg-type]
            return value.__qualname__
        seen.add(id(value))
        return _essence(_definition(value), seen)
    if isinstance(value, staticmethod | classmethod | property):
        return _essence(value.fget if isinstance(value, property) else value.__func__, seen)
    text = plain(value)
    return type(value).__qualname__ if " at 0x" in str(text) else text


def _definition(value: Any) -> list[Any]:
    """A class's bases and members, or a function's code and the outer values that it reads."""
    if inspect.isclass(value):
        members = {k: v for k, v in vars(value).items() if k[:2] != "__" or callable(v)}
        return [[base for base in value.__bases__ if _is_users(base)], members]
    outer = inspect.getclosurevars(value)
    read = {
        k: v for k, v in {**outer.globals, **outer.nonlocals}.items() if not inspect.ismodule(v)
    }
    return [value.__code__, value.__defaults__, sorted(read.items())]
