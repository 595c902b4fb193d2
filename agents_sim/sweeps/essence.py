"""Describes an object, with its code, in a way that is the same in any process.

A pickle would not do: it holds addresses, file names and line numbers.
"""

import dis
import inspect
import sys
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

PACKAGE = __name__.partition(".")[0]


def is_importable(definition: Any) -> bool:
    """Whether another process can find this class or function by its name."""
    module = definition.__module__
    is_in_a_module = module != "__main__" and getattr(sys.modules.get(module), "__spec__", None)
    return bool(is_in_a_module) and "<" not in definition.__qualname__


def is_users(definition: Any) -> bool:
    package = str(definition.__module__).partition(".")[0]
    return package != PACKAGE and package not in sys.stdlib_module_names


def is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return "site-packages" in file or "dist-packages" in file


def essence(value: Any, seen: dict[int, Any] | None = None) -> Any:
    """Nested lists of plain values. `seen` keeps its objects alive, so that no id is used twice."""
    seen = {} if seen is None else seen
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return value
    if isinstance(value, set | frozenset):
        return sorted(repr(essence(item, dict(seen))) for item in value)
    if id(value) in seen:
        return seen[id(value)][0]
    if not isinstance(value, tuple):  # Whether equal tuples are one object is a matter of chance.
        seen[id(value)] = f"object {len(seen)}", value
    return [essence(part, seen) for part in _parts(value)]


def _parts(value: Any) -> list[Any]:
    if type(value) in (list, tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if inspect.isfunction(value) or inspect.isclass(value):
        return _definition(value)
    if isinstance(value, staticmethod | classmethod | property):
        return [value.fget if isinstance(value, property) else value.__func__]
    if hasattr(value, "__wrapped__"):  # Compiled or cached.
        return [value.__wrapped__]
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # A module or a lock, say.
        return [getattr(value, "__name__", type(value).__name__)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _definition(value: Any) -> list[Any]:
    """A class's bases and members, or a function's code and the outer values that it reads."""
    if not is_users(value) or is_installed(value.__module__):
        return [value.__qualname__]
    if inspect.isclass(value):
        members = vars(value).items()
        return [value.__bases__, {k: v for k, v in members if k[:2] != "__" or callable(v)}]
    outer = inspect.getclosurevars(value)
    read = {name: value.__globals__.get(name) for name in _names(value.__code__)} | dict(
        outer.nonlocals
    )
    return [value.__code__, value.__defaults__, value.__kwdefaults__, sorted(read.items())]


def _names(code: CodeType) -> Iterator[str]:
    """Also those in the comprehensions and functions within."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _names(instruction.argval)
