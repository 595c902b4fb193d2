"""Specs name a pluggable part and its options: `name:key=value,…`, or a table with a `kind`."""

import copy
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import Field

from agents_sim.errors import InputError, describe, unknown
from agents_sim.values import format_value, normal_key, parse_value, plain

Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e12)]
NonNegative = Annotated[float, Field(ge=0, le=1e12)]
Count = Annotated[int, Field(ge=1, le=10**9)]

_COMMA_BEFORE_A_KEY = re.compile(r"[,;](?=\s*[\w -]+=)(?![^{]*\})")  # But not inside a table.


@dataclass(frozen=True)
class Spec:
    """A checked spec, with every default filled in."""

    kind: str
    options: dict[str, Any]
    source: Any
    """The class to call with `options`, or a ready object to copy."""
    context: dict[str, Any] = field(default_factory=dict, compare=False)
    """Attributes from the scenario, given to a class that declares them and not as options."""

    def build(self) -> Any:
        if inspect.isclass(self.source):
            built = self.source(**copy.deepcopy(self.options))
        else:
            built = copy.deepcopy(self.source)
        for name, value in self.context.items():
            if hasattr(built, name) and name not in self.options:
                setattr(built, name, value)
        return built

    def in_context(self, context: dict[str, Any]) -> "Spec":
        return replace(self, context=context)

    def table(self) -> dict[str, Any]:
        """The spec as TOML can hold it."""
        given = {key: plain(value) for key, value in self.options.items() if value is not None}
        return {"kind": self.kind, **given}

    def unchecked(self) -> dict[str, Any]:
        """A table to change and check again. Its `kind` is the class, unless that is built in."""
        return {"kind": self.cls if "." in self.kind else self.kind, **self.options}

    @property
    def cls(self) -> type:
        return self.source if inspect.isclass(self.source) else type(self.source)

    def __str__(self) -> str:
        """The short form, without the options that are at their defaults."""
        parameters = _parameters(self.cls)
        defaults = {name: plain(parameter.default) for name, parameter in parameters.items()}
        changed = [
            f"{key}={format_value(value)}"
            for key, value in list(self.table().items())[1:]
            if value != defaults.get(key)
        ]
        return f"{self.kind}:{','.join(changed)}" if changed else self.kind


@dataclass(frozen=True)
class Catalogue:
    """The kinds of one part: built in, offered through entry points, or named by import path."""

    what: str
    built_in: Mapping[str, type]
    methods: tuple[str, ...]
    """A user's class needs one of these."""

    def spec(self, given: object) -> Spec:
        """Check a spec string, a table, a class or an object."""
        if isinstance(given, Spec):
            return given
        if not isinstance(given, str | Mapping | type):
            return self._spec_of_object(given)
        options = as_table(given)
        if "kind" not in options:
            raise InputError(f"the {self.what} needs a kind: one of {', '.join(self.built_in)}.")
        kind, source = self._find(options.pop("kind"))
        spec = Spec(kind, _checked_options(kind, source, options), source)
        try:
            spec.build()
        except ValueError as error:
            raise InputError(f"{kind}: {error}") from None
        return spec

    def _find(self, kind: object) -> tuple[str, type]:
        if inspect.isclass(kind):
            return self._name_of(kind), self._checked(kind)
        given = str(kind).strip()
        name = re.sub(r"[\s_–]+", "-", given.lower())
        if name in self.built_in:
            return name, self.built_in[name]
        offered = entry_points(group=f"agents_sim.{self.what}")
        if given in offered.names:
            return given, self._checked(offered[given].load())
        if "." not in given:
            raise InputError(unknown(self.what, given, [*self.built_in, *offered.names]))
        try:
            with importing_from(Path.cwd()):
                return given, self._checked(pkgutil.resolve_name(given))
        except InputError:
            raise
        except (ImportError, AttributeError, ValueError, SyntaxError) as error:
            raise InputError(
                f"cannot import the {self.what} {given!r}: {error}. Name it as module.Class, with "
                "the module installed, beside the scenario or in the working folder."
            ) from None

    def _checked(self, source: object) -> type:
        # A scenario may come from a stranger, so it must not be able to call just anything.
        if not inspect.isclass(source) or not any(hasattr(source, name) for name in self.methods):
            raise InputError(
                f"{getattr(source, '__name__', source)!r} is no {self.what}. It must be a class "
                f"with a method called {self.methods[0]}."
            )
        return source

    def _name_of(self, source: type) -> str:
        names = [name for name, built_in in self.built_in.items() if built_in is source]
        return names[0] if names else f"{source.__module__}.{source.__qualname__}"

    def _spec_of_object(self, given: object) -> Spec:
        if not any(hasattr(given, name) for name in self.methods):
            example = next(iter(self.built_in))
            raise InputError(f'{given!r:.60} is no {self.what}. Give a name, such as "{example}".')
        source: Any = type(given)
        names = _parameters(source)
        options = {name: getattr(given, name) for name in names if hasattr(given, name)}
        return Spec(self._name_of(source), options, given)


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Look for plug-ins here too, after everything that is installed."""
    sys.path.append(str(folder))
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(str(folder))]


def as_table(given: str | Mapping[str, Any] | type) -> dict[str, Any]:
    """Spell out a spec string as a table with a `kind`."""
    if isinstance(given, Mapping):
        return dict(given)
    if not isinstance(given, str):
        return {"kind": given}
    kind, _, options = given.partition(":")
    table: dict[str, Any] = {"kind": kind.strip()}
    for option in _COMMA_BEFORE_A_KEY.split(options.strip().rstrip(",")) if options.strip() else []:
        key, equals, value = (part.strip() for part in option.partition("="))
        if not (key and equals and value):
            raise InputError(
                f"cannot read {option!r} in {given!r}. Write name:key=value,key=value."
            )
        if key in table:
            raise InputError(f"{given!r} gives {key} twice. Keep one.")
        table[key] = parse_value(value)
    return table


@cache
def _parameters(source: Any) -> dict[str, inspect.Parameter]:
    """The options of a class: what its constructor takes by name."""
    parameters = inspect.signature(source, eval_str=True).parameters
    return {
        name: parameter
        for name, parameter in parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def _checked_options(kind: str, source: type, given: dict[str, Any]) -> dict[str, Any]:
    names = {normal_key(name): name for name in _parameters(source)}
    for key in given:
        if normal_key(key) not in names:
            raise InputError(unknown(f"{kind} option", key, names.values()))
    try:
        checked = _checker(source)(**{names[normal_key(key)]: given[key] for key in given})
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{kind}: {fault['loc'][0]} {describe(fault)}") from None
    return {name: getattr(checked, f"option_{name}") for name in names.values()}


@cache
def _checker(source: type) -> type[pydantic.BaseModel]:
    # Aliases let an option have any name, even one that pydantic keeps for itself.
    fields: dict[str, Any] = {
        f"option_{name}": (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            Field(... if parameter.default is parameter.empty else parameter.default, alias=name),
        )
        for name, parameter in _parameters(source).items()
    }
    config = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    return pydantic.create_model("Options", __config__=config, **fields)
