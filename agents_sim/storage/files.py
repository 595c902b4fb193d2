"""Writing files so that a crash leaves either the old one or the new one."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[=+\-@\t\r](?!\d*\.?\d+$)")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, and then move it into place."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_csv_parts([table], path)


def write_csv_parts(tables: Iterable["pd.DataFrame"], path: Path) -> None:
    """Write tables with the same columns as one, holding only one of them at a time."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for index, table in enumerate(tables):
            safe = table.copy()
            for name in table.select_dtypes(exclude=["number", "bool"]):
                safe[name] = table[name].astype(object).map(_as_text)
            safe = safe.rename(columns=_as_text)
            safe.to_csv(file, header=index == 0, index=False, lineterminator="\n")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
