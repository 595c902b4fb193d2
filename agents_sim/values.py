"""Values and keys as users write them: in TOML, in a spec or on the command line."""

import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w


def parse_value(text: str) -> Any:
    """Read a value as TOML would. Anything else is a bare string."""
    text = text.strip()
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return float(text) if re.fullmatch(r"[-+]?(\.\d+|\d+\.)", text) else text
    return value if isinstance(value, str | int | float | list | dict) else text


def format_value(value: Any) -> str:
    """The inverse of `parse_value`."""
    if isinstance(value, list):
        return f"[{','.join(_as_toml(item) for item in value)}]"
    return value if isinstance(value, str) and parse_value(value) == value else _as_toml(value)


def normal_key(key: object) -> str:
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def _as_toml(value: Any) -> str:
    if isinstance(value, list):
        return format_value(value)
    if isinstance(value, dict):
        return f"{{{','.join(f'{_as_toml(k)}={_as_toml(v)}' for k, v in value.items())}}}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def plain(value: Any) -> Any:
    """The value in types that TOML can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float) else repr(value)
