"""How the values of varied keys appear in tables and messages."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from agents_sim.specs import Catalogue
from agents_sim.values import format_value, plain

_ANY_PART = Catalogue("part", {}, methods=("__init__",))


@dataclass(frozen=True)
class Named:
    """A value that the tables show under another name."""

    name: Any
    value: Any


def label(value: Any) -> Any:
    """A value as the tables hold it: a number, a truth value or text."""
    if isinstance(value, Named):
        return label(value.name)
    if isinstance(value, np.generic | np.ndarray | list | tuple | dict):
        value = plain(value)
    if isinstance(value, list | dict):
        return format_value(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type):
        return value.__name__
    is_own_text = isinstance(value, PathLike) or str(value) != repr(value)
    return str(value if is_own_text else _ANY_PART.spec(value))


def shown(value: object) -> str:
    """A label as text. A case that leaves a key alone has a dash for it."""
    if isinstance(value, float):
        return "–" if math.isnan(value) else f"{value:.10g}"
    return "–" if value is None else str(value)


def short(key: str) -> str:
    return key.removeprefix("agents.")


def described(labels: Mapping[Any, Any]) -> str:
    given = [f"{key}={shown(value)}" for key, value in labels.items() if shown(value) != "–"]
    return ", ".join(given) or "the scenario as it is"
