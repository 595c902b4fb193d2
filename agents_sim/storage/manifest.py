"""A run folder's manifest: what was run, with what, and how far it got."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import pydantic
from pydantic import Field

from agents_sim.errors import InputError
from agents_sim.estimators.base import Clock
from agents_sim.simulation.scenario import Scenario
from agents_sim.storage.files import replacing

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_PACKAGES = ("agents-sim", "mesa", "networkx", "numba", "numpy", "pyarrow")


class GroupOutline(pydantic.BaseModel):
    name: str
    behaviour: str | None
    estimator: str | None
    policy: str | None


class Outline(pydantic.BaseModel):
    """What analysis needs of the scenario. Reading it imports none of the scenario's plug-ins."""

    title: str
    steps: int
    warmup: int
    replicates: int
    clock: Clock
    utilities: list[float]
    decline_utility: float
    groups: list[GroupOutline]

    @classmethod
    def of(cls, scenario: Scenario) -> "Outline":
        groups = [
            GroupOutline(
                name=group.name,
                behaviour=group.behaviour and str(group.behaviour),
                estimator=group.estimator and str(group.estimator),
                policy=group.estimator and str(group.policy_in_use),
            )
            for group in scenario.agents
        ]
        derived = {"groups": groups, "utilities": scenario.outcome_utilities.tolist()}
        return cls.model_validate(dict(scenario) | derived)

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
        try:
            document = json.loads(path.read_bytes())
            newer = document["format_version"] > FORMAT_VERSION
            if not newer:
                return cls.model_validate(document)
        except (ValueError, KeyError, TypeError):
            raise damaged(path) from None
        raise InputError(
            f"{path}: has format version {document['format_version']}, and this agents-sim reads "
            f"up to {FORMAT_VERSION}. Upgrade agents-sim."
        )


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path}: is missing or damaged. Restore it from a copy, or run the folder's "
        "scenario.toml again."
    )
