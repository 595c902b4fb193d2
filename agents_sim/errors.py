"""The one error that bad input raises, and the wording that such errors share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user can mend. The message names the place and the remedy."""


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
