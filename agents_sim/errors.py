"""The one error that bad input raises, and the wording that such errors share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Real
from typing import Any


class InputError(ValueError):
    """Input that the user can mend. The message names the place and the remedy."""


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place` before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def unknown(what: str, given: object, choices: Iterable[object]) -> str:
    """Say that `given` is not a `what`, and name the nearest valid choice."""
    names = {str(choice).lower(): str(choice) for choice in choices}
    message = f"unknown {what} {given!r}."
    if nearest := get_close_matches(str(given).lower(), names, n=1, cutoff=0.5):
        message += f" Did you mean {names[nearest[0]]!r}?"
    if not names:
        return f"{message} There is none to give."
    listed = list(names.values())
    return f"{message} Choose from: {', '.join(listed[:15])}{', …' if listed[15:] else '.'}"


def describe(fault: Mapping[str, Any]) -> str:
    """Reword one of pydantic's faults, so that it follows the name of the value at fault."""
    given = fault["input"]
    if fault["type"] == "missing":
        return "is missing. Add it."
    if fault["type"] == "literal_error":
        choices = re.findall("'([^']*)'", fault["ctx"]["expected"])
        return f"has an {unknown('value', given, choices)}"
    if isinstance(given, str) and re.fullmatch(r"-?\d+,\d+", given):
        return f"is {given!r}. Write it with a point: {given.replace(',', '.')}."
    return f"is {given!r:.60}, but {re.sub('^[A-Z][a-z]+ should', 'should', fault['msg'])}."


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Check an argument. 1e4 will do for 10,000."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= high or value % 1:
        raise InputError(
            f"{name} is {value!r:.40}, but must be a whole number from {low} to {high:,}."
        )
    return int(value)
