"""One view of a run for analysis, whether it is in a folder or still in a model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from agents_sim.compiled import in_background
from agents_sim.simulation.records import Records
from agents_sim.simulation.world import World
from agents_sim.storage import tables
from agents_sim.storage.manifest import Manifest, Outline
from agents_sim.storage.scenario_files import SCENARIO, resolved_text

if TYPE_CHECKING:
    from agents_sim.simulation.model import TrustModel

_BYTES_IN_PASSING = 2_800_000


class Run(Protocol):
    outline: Outline
    seed: int
    finished: bool
    steps_done: dict[int, int]
    """By replicate."""

    def world(self, replicate: int) -> World: ...

    def records(self, replicate: int) -> Iterator[Records]: ...

    def scenario_text(self) -> str: ...


class StoredRun:
    def __init__(self, folder: Path) -> None:
        manifest = Manifest.read(folder)
        self.outline, self.seed, self.finished = manifest.outline, manifest.seed, manifest.finished
        self.steps_done = dict(enumerate(manifest.steps_done, 1))
        self._folder, self._outcomes = folder, len(self.outline.utilities)

    def world(self, replicate: int) -> World:
        return tables.read_world(self._folder, replicate, self._outcomes)

    def records(self, replicate: int) -> Iterator[Records]:
        """Each part is read while the one before it is in use."""
        read = partial(tables.read_records, self._folder, outcomes=self._outcomes)
        first, *later = tables.parts(self._folder, replicate, self.steps_done[replicate])
        records = read(first)
        for part in later:
            following = in_background(partial(read, part))
            yield records
            records = following.result()
        yield records

    def scenario_text(self) -> str:
        path = self._folder / SCENARIO
        return path.read_text("utf-8", "replace") if path.is_file() else ""


class ModelRun:
    """A model's log as it stands now."""

    finished = True

    def __init__(self, model: "TrustModel") -> None:
        self.outline, self.seed = Outline.of(model.scenario), model.scenario.seed
        self.steps_done = {model.replicate: model.steps_done} if model.steps_done else {}
        self._model, self._records = model, model.log.read()

    def world(self, replicate: int) -> World:
        return self._model.first_world

    def records(self, replicate: int) -> Iterator[Records]:
        yield self._records

    def scenario_text(self) -> str:
        return resolved_text(self._model.scenario)


class PassingRun(ModelRun):
    """Plays a new model as its records are read, which can be done once, and keeps none."""

    def __init__(self, model: "TrustModel") -> None:
        super().__init__(model)
        self.steps_done = {model.replicate: model.scenario.steps}

    def records(self, replicate: int) -> Iterator[Records]:
        model = self._model
        while model.running:
            model.step()
            if not model.running or model.log.holds_a_part(_BYTES_IN_PASSING):
                yield model.log.drain()
