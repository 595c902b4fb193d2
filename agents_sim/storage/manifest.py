"""A run folder's manifest: what was run, with what, and how far it got."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import pydantic
from pydantic import Field

from agents_sim.errors import InputError
from agents_sim.estimators.base import Clock
from agents_sim.events.structure import EventStructure
from agents_sim.simulation.groups import CATALOGUES, Group
from agents_sim.simulation.scenario import Events, Scenario
from agents_sim.storage.files import replacing

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_PACKAGES = ("agents-sim", "mesa", "networkx", "numba", "numpy", "pyarrow")


class GroupOutline(pydantic.BaseModel):
    name: str
    behaviour: str | None
    estimator: str | None
    policy: str | None
    reputation: str | None
    reporting: str | None
    opinion_cost: float

    @classmethod
    def of(cls, group: Group) -> "GroupOutline":
        texts = {part: group.text_of(part) for part in CATALOGUES}
        return cls(name=group.name, opinion_cost=group.witnesses.cost, **texts)

    @property
    def lies(self) -> bool:
        return self.reporting not in (None, "honest")


class Outline(pydantic.BaseModel):
    """What analysis needs of the scenario. Reading it imports none of the scenario's plug-ins."""

    title: str
    steps: int
    warmup: int
    replicates: int
    clock: Clock
    utilities: list[float]
    decline_utility: float
    snapshot_interval: int
    events: Events | None
    groups: list[GroupOutline]

    @classmethod
    def of(cls, scenario: Scenario) -> "Outline":
        derived = {
            "groups": [GroupOutline.of(group) for group in scenario.agents],
            "utilities": scenario.outcome_utilities.tolist(),
            "snapshot_interval": scenario.snapshot_interval,
        }
        return cls.model_validate(dict(scenario) | derived)

    @property
    def structure(self) -> EventStructure | None:
        return self.events.structure if self.events else None

    @property
    def names(self) -> list[str]:
        return [group.name for group in self.groups]


class Manifest(pydantic.BaseModel):
    kind: Literal["agents-sim run"] = "agents-sim run"
    format_version: int = FORMAT_VERSION
    packages: dict[str, str] = Field(default_factory=lambda: {p: version(p) for p in _PACKAGES})
    seed: int
    finished: bool = False
    steps_done: list[int] = []
    """How many steps of each replicate are safely on disk."""
    outline: Outline

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST) as path:
            path.write_text(self.model_dump_json(indent=2) + "\n", "utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(
                f"{folder}: is not a run folder, since it has no {MANIFEST}. Give the folder "
                "that `agents-sim run --out` wrote."
            )
        document = read_versioned(path, FORMAT_VERSION, damaged(path))
        try:
            return cls.model_validate(document)
        except ValueError:
            raise damaged(path) from None


def read_versioned(path: Path, newest: int, if_damaged: InputError) -> Any:
    """A manifest's JSON, unless a later release wrote it."""
    try:
        document = json.loads(path.read_bytes())
        is_newer = document["format_version"] > newest
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise if_damaged from None
    if is_newer:
        raise InputError(
            f"{path}: has format version {document['format_version']}, and this agents-sim reads "
            f"up to {newest}. Upgrade agents-sim."
        )
    return document


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path}: is missing or damaged. Restore it from a copy, or run the folder's "
        "scenario.toml again."
    )
