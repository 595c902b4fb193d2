"""Reads a user's text file, gzipped or not, in whatever encoding it was saved."""

import gzip
import math
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from agents_sim.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PIECE = 1 << 24


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, unpacked, with newlines as on Unix."""
    return read_utf8(path, limit).decode()


def read_utf8(path: Path, limit: int) -> bytes:
    """`read_text` as UTF-8, which spares a large file from being decoded."""
    content = _unpacked(path, limit)
    if not content.isascii():
        decoded = from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=math.inf, enable_fallback=False
        )
        if not decoded:
            raise InputError(f"{path}: is not text. Save it as UTF-8.")
        best = min(decoded, key=lambda match: "utf_8" not in match.could_be_from_charset)
        content = str(best).removeprefix("\ufeff").encode()
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def format_suffix(path: Path) -> str:
    """`.csv` for `a.CSV` and `a.csv.gz` alike."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _unpacked(path: Path, limit: int) -> bytes:
    pieces = []
    try:
        stored, size = path.stat().st_size, 0
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            while max(stored, size) <= limit and (piece := file.read(max(stored, _PIECE))):
                pieces.append(piece)
                size += len(piece)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot be read: {reason}. Check the path and the file."
        ) from None
    if max(stored, size) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 10**6:,} MB.")
    return b"".join(pieces)
