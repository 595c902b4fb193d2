"""A sweep folder: its files, its manifest and the lock that keeps a second sweep out."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from filelock import FileLock, Timeout

from agents_sim.errors import InputError
from agents_sim.storage.files import replacing
from agents_sim.storage.manifest import MANIFEST, read_versioned
from agents_sim.storage.scenario_files import INPUTS

FORMAT_VERSION = 1
KIND = "agents-sim sweep"
LEDGER = "sweep.sqlite"
LOGS = "logs"
DERIVED = (
    "results.csv",
    "summary.csv",
    "differences.csv",
    "winners.csv",
    "failures.csv",
    "report.html",
)
"""The files that are made from the ledger, and can be made again."""


def is_sweep(folder: str | PathLike[str]) -> bool:
    """Whether this is a sweep's folder, even a damaged or newer one."""
    manifest = Path(folder, MANIFEST)
    return Path(folder, LEDGER).is_file() or (
        manifest.is_file() and f'"{KIND}"'.encode() in manifest.read_bytes()
    )


def check_format(folder: Path) -> None:
    if not is_sweep(folder):
        raise InputError(
            f"{folder}: is not a sweep folder. Give the folder that `agents-sim sweep --out` wrote."
        )
    read_versioned(folder / MANIFEST, FORMAT_VERSION, damaged(folder / MANIFEST))


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path}: is missing or damaged. Restore it from a copy, or run the sweep again with "
        "--overwrite."
    )


@contextmanager
def claimed(folder: Path, *, overwrite: bool) -> Iterator[None]:
    """Make or reopen a sweep's folder. The system lets go of the lock however the process ends."""
    is_taken = folder.is_file() or any(folder.glob("[!.]*"))
    if is_taken and not is_sweep(folder):
        raise InputError(
            f"{folder}: already exists and is not a sweep. Choose a new or empty folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".sweep.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another sweep is running in this folder. Wait for it, or choose another."
        ) from None
    with lock:
        if overwrite or not is_sweep(folder):
            _start_afresh(folder)
        check_format(folder)
        if (folder / DERIVED[0]).exists() and not (folder / LEDGER).exists():
            raise damaged(folder / LEDGER)
        for draft in folder.glob(".*.tmp"):  # Left by a process that was killed.
            with deriving(folder):
                draft.unlink(missing_ok=True)
        yield


def deriving(folder: Path) -> FileLock:
    """Held while the derived files are made, so that older ones never replace newer."""
    return FileLock(folder / ".derived.lock")


def remove_derived(folder: Path) -> None:
    with deriving(folder):
        for name in DERIVED:
            (folder / name).unlink(missing_ok=True)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


def _start_afresh(folder: Path) -> None:
    remove_derived(folder)
    for name in (f"{LEDGER}-journal", LEDGER):
        (folder / name).unlink(missing_ok=True)
    for name in (LOGS, INPUTS):
        shutil.rmtree(folder / name, ignore_errors=True)
    manifest = {"kind": KIND, "format_version": FORMAT_VERSION}
    write_files(folder, {MANIFEST: json.dumps(manifest, indent=2).encode() + b"\n"})
