"""Reads a user's text file, gzipped or not, in whatever encoding it was saved."""

import gzip
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from agents_sim.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, unpacked, with newlines as on Unix."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot be read: {reason}. Check the path and the file."
        ) from None
    if len(content) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 10**6:,} MB.")
    decoded = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1, enable_fallback=False)
    if not decoded:
        raise InputError(f"{path}: is not text. Save it as UTF-8.")
    best = min(decoded, key=lambda match: "utf_8" not in match.could_be_from_charset)
    return str(best).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
