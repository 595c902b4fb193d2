"""A scenario: who is on the network, how each group acts and chooses, and for how long."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from pydantic import Field, PlainValidator

from agents_sim.arrays import Array, Floats
from agents_sim.errors import InputError, describe, unknown, within
from agents_sim.estimators.base import Clock
from agents_sim.events.structure import EventStructure
from agents_sim.simulation import consistency, keys
from agents_sim.simulation.behaviours import outcomes_of
from agents_sim.simulation.groups import Group, Name, Names, Section, Utility
from agents_sim.simulation.network import Network
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.topologies import TOPOLOGIES
from agents_sim.specs import Catalogue, Count, Probability, Spec, importing_from
from agents_sim.text_files import read_text
from agents_sim.values import normal_key

MAX_SCENARIO_BYTES = 10_000_000
_NETWORK_FILES = Catalogue("network file", {"network": NetworkFile}, methods=())


def _as_network(given: Any) -> Spec | NetworkFile | Network:
    if isinstance(given, NetworkFile | Network):
        return given
    if hasattr(given, "is_directed"):
        return Network.from_networkx(given)
    if isinstance(given, Mapping) and "file" in given:
        if "kind" in given:
            raise InputError("has both a kind and a file. Keep one.")
        file: NetworkFile = _NETWORK_FILES.spec({"kind": "network", **given}).build()
        return replace(file, file=file.file.absolute())
    return TOPOLOGIES.spec(given)


class Snapshots(Section):
    """How trust in all neighbours is sampled."""

    every: Count | None = None
    """Steps between snapshots. By default a run has about 50."""
    observers: Count = 100
    """The most that are followed in each group."""


class Events(Section):
    """The arguments of an `EventStructure`."""

    conflicts: tuple[Names, ...]
    causes: dict[Name, Names] = Field(default={})
    utilities: dict[Name, Utility] = Field(default={})
    _structure: EventStructure = pydantic.PrivateAttr()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _take_a_structure(cls, given: Any) -> Any:
        if isinstance(given, EventStructure):
            return {name: getattr(given, name) for name in cls.model_fields}
        return given

    @pydantic.model_validator(mode="after")
    def _has_few_enough_runs(self) -> Self:
        self._structure = EventStructure(self.conflicts, self.causes, self.utilities)
        _ = self._structure.runs
        return self

    @property
    def structure(self) -> EventStructure:
        return self._structure


class Scenario(Section):
    """Immutable and checked. Make one with `load`, or from keywords that mirror the file."""

    title: str = ""
    steps: Count = 500
    warmup: Annotated[int, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    replicates: Annotated[int, Field(ge=1, le=100_000)] = 1
    clock: Annotated[Clock, pydantic.BeforeValidator(normal_key)] = "step"
    utilities: tuple[Utility, ...] | None = None
    decline_utility: Utility = 0.0
    snapshots: Snapshots = Field(default={})  # type: ignore[assignment]
    network: Annotated[Spec | NetworkFile | Network, PlainValidator(_as_network)] = Field(
        default="market"  # type: ignore[assignment]
    )
    rewire: Probability = 0.0
    events: Events | None = None
    agents: Annotated[tuple[Group, ...], Field(min_length=1, max_length=100)]

    _folder: Path = pydantic.PrivateAttr(default_factory=Path.cwd)

    @pydantic.field_validator("agents")
    @classmethod
    def _know_the_events(
        cls, groups: tuple[Group, ...], info: pydantic.ValidationInfo
    ) -> tuple[Group, ...]:
        events = info.data.get("events")
        return tuple(g.in_context(events=events.structure) for g in groups) if events else groups

    def __init__(self, /, **document: Any) -> None:
        try:
            super().__init__(**document)
        except pydantic.ValidationError as error:
            raise InputError(_explain(error.errors()[0], document)) from None
        consistency.check_scenario(self)

    @classmethod
    def load(
        cls, path: str | PathLike[str] | None = None, values: Mapping[str, Any] | None = None
    ) -> "Scenario":
        """Read a scenario file, or the starter scenario, and set `values` by dotted key."""
        text = starter_text() if path is None else read_text(Path(path), MAX_SCENARIO_BYTES)
        with within(path or "starter scenario"):
            return cls.parse(text, Path(path or "starter").absolute().parent, values)

    @classmethod
    def parse(cls, text: str, folder: Path, values: Mapping[str, Any] | None = None) -> "Scenario":
        """Read TOML whose network file and plug-ins are in `folder`."""
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            found = re.search(r"at line (\d+)", str(error))
            line = f": {text.splitlines()[int(found[1]) - 1].strip()!r:.80}" if found else ""
            raise InputError(
                f'is not valid TOML: {error}{line}. Write key = value, with "straight quotes" '
                "round text and a point in decimals."
            ) from None
        return cls._from(keys.anchored(document, folder), folder, values or {})

    def with_values(self, values: Mapping[str, Any]) -> "Scenario":
        """A copy with some values changed: `{"agents.sellers.behaviour.stability": 0.8}`."""
        return self._from(dict(self), self._folder, values)

    @classmethod
    def _from(cls, document: dict[str, Any], folder: Path, values: Mapping[str, Any]) -> "Scenario":
        with importing_from(folder):
            scenario = cls(**keys.with_values(document, values))
        scenario._folder = folder
        return scenario

    @property
    def structure(self) -> EventStructure | None:
        return self.events.structure if self.events else None

    @property
    def has_reputation(self) -> bool:
        return any(group.reputation for group in self.agents)

    @property
    def is_open(self) -> bool:
        """Whether its principals or its edges can change."""
        return self.rewire > 0 or any(
            g.joins or g.leaves or g.whitewash_every or g.arrives > 1 or g.switch_below is not None
            for g in self.agents
        )

    def named(self, names: str | Collection[str] | None) -> Array:
        """For each group, whether it is among these names. None stands for all."""
        known = [group.name for group in self.agents]
        names = known if names is None else [names] if isinstance(names, str) else names
        for name in sorted({*names} - {*known}):
            raise InputError(unknown("group", name, known))
        return np.array([name in names for name in known])

    @property
    def outcomes(self) -> int:
        return outcomes_of(next(g.behaviour for g in self.agents if g.behaviour).build())

    @property
    def outcome_utilities(self) -> Floats:
        """`utilities` or those of the protocol's runs. By default they run evenly from 0 to 1."""
        if events := self.structure:
            return np.array([events.utility(run) for run in events.runs])
        return np.array(self.utilities or np.linspace(0, 1, self.outcomes))

    @property
    def snapshot_interval(self) -> int:
        return self.snapshots.every or max(1, self.steps // 50)


def starter_text() -> str:
    return (resources.files(__package__) / "starter.toml").read_text("utf-8")


def _explain(fault: Mapping[str, Any], document: Mapping[str, Any]) -> str:
    """Put one of pydantic's faults in the scenario's terms, with groups under their names."""
    path = list(fault["loc"])
    if path == ["agents"] and fault["type"] != "too_long":
        return "agents: the scenario needs groups. Start each with a line [[agents]]."
    if path[:1] == ["agents"] and path[1:]:
        groups = next(value for key, value in document.items() if normal_key(key) == "agents")
        group = list(groups)[path[1]]
        path[1] = (isinstance(group, Mapping) and group.get("name")) or f"(group {path[1] + 1})"
    place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in path)
    if fault["type"] == "value_error":
        return f"{place}: {fault['ctx']['error']}".removeprefix(": ")
    return f"{place} {describe(fault)}"
