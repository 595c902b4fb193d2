"""Plays a scenario into a run folder, streaming the log so that memory stays flat."""

import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from agents_sim.errors import InputError
from agents_sim.simulation.footprint import require_memory
from agents_sim.simulation.frames import Labeller
from agents_sim.simulation.model import TrustModel
from agents_sim.simulation.records import Records
from agents_sim.simulation.scenario import Scenario
from agents_sim.storage import tables
from agents_sim.storage.manifest import MANIFEST, Manifest, Outline
from agents_sim.storage.scenario_files import write_scenario

RESULTS = ("summary.csv", "replicates.csv", "report.html")
_BYTES_IN_A_PART = 28_000_000


def write_run(
    scenario: Scenario,
    folder: Path,
    *,
    overwrite: bool,
    advance: Callable[[], object] = lambda: None,
    first: int = 1,
) -> None:
    """Play the replicates from `first` on. Whatever stops the run, its whole steps are kept."""
    _check_free(folder, overwrite=overwrite)
    require_memory(scenario, scenario.steps)
    model = TrustModel(scenario, replicate=first)  # If this fails, the folder is untouched.
    skipped = [0] * (first - 1)
    manifest = Manifest(seed=scenario.seed, outline=Outline.of(scenario), steps_done=skipped)
    folder.mkdir(parents=True, exist_ok=True)
    manifest.write(folder)
    for name in RESULTS:
        (folder / name).unlink(missing_ok=True)
    for name in tables.TABLES:
        shutil.rmtree(folder / name, ignore_errors=True)
    write_scenario(scenario, folder)

    for replicate in range(first, scenario.replicates + 1):
        if replicate > first:
            model = TrustModel(scenario, replicate=replicate)
        _Stream(model, folder, manifest).play(advance)
        model.discard()
    manifest.finished = True
    manifest.write(folder)


class _Stream:
    """Writes each part on a second thread while the next is being simulated."""

    def __init__(self, model: TrustModel, folder: Path, manifest: Manifest) -> None:
        self._model, self._folder, self._manifest = model, folder, manifest
        self._labeller = Labeller(model.first_world, model.scenario)
        self._handed_over = 0

    def play(self, advance: Callable[[], object]) -> None:
        model = self._model
        with ThreadPoolExecutor(1) as thread:
            writing = thread.submit(
                tables.write_world, self._folder, model.replicate, model.first_world
            )
            try:
                while model.running:
                    model.step()
                    advance()
                    if model.log.holds_a_part(_BYTES_IN_A_PART):
                        writing = self._hand_over(thread, writing)
            finally:
                self._hand_over(thread, writing).result()

    def _hand_over(self, thread: ThreadPoolExecutor, writing: Future[None]) -> Future[None]:
        writing.result()
        steps = range(self._handed_over + 1, self._model.steps_done + 1)
        if not steps:
            return writing
        self._handed_over = steps[-1]
        return thread.submit(self._write, steps, self._model.log.drain())

    def _write(self, steps: range, records: Records) -> None:
        replicate = self._model.replicate
        tables.write_part(self._folder, replicate, steps, self._labeller.tables(records))
        self._manifest.steps_done[replicate - 1 :] = [steps[-1]]
        self._manifest.write(self._folder)


def _check_free(folder: Path, *, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    manifest = folder / MANIFEST
    if not manifest.is_file() or b'"agents-sim run"' not in manifest.read_bytes():
        raise InputError(
            f"{folder}: already exists and is not a run. Choose a new or empty folder."
        )
    if not overwrite:
        raise InputError(
            f"{folder}: already holds a run. Choose another folder, or use --overwrite."
        )
