"""Checks every cell of a sweep, and turns each into text and files that any worker can run."""

import json
import pickle
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from agents_sim.errors import InputError, within
from agents_sim.simulation.network import Network
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.placement import place
from agents_sim.simulation.scenario import Scenario
from agents_sim.specs import Spec
from agents_sim.storage.scenario_files import INPUTS, resolved_text, write_scenario
from agents_sim.sweeps.design import Sweep
from agents_sim.sweeps.inputs import IN_MEMORY, Digests, Plugins, bundle_name, digest
from agents_sim.sweeps.labels import described


class Recipe(NamedTuple):
    """All that fixes a cell's results. Two cells with one recipe share their runs."""

    toml: str
    inputs: str
    """`Digests`, as JSON."""
    pickled: bytes | None = None
    """The scenario, where text cannot hold it. It goes to workers, and never into the folder."""

    @property
    def fingerprint(self) -> str:
        return digest(f"{self.toml}\n{self.inputs}".encode())

    def restated(self) -> "Recipe":
        """As this release would write it: with the keys that have been added since."""
        try:
            return self._replace(toml=resolved_text(Scenario.parse(self.toml, Path.cwd())))
        except InputError:  # It names a plug-in that is not at hand, so no new cell is like it.
            return self


class Plan:
    """The cells wait in the file `spool`, so that memory does not grow with their number."""

    def __init__(self, sweep: Sweep, spool: IO[bytes]) -> None:
        self.sweep, self.plugins, self._spool = sweep, Plugins(), spool
        self.files: dict[str, bytes] = {}
        """Copies of the inputs, by their path within the sweep's folder of inputs."""
        self._networks: dict[object, tuple[str, str, Network]] = {}
        self._contents: dict[str, bytes] = {}
        self.base = self._recipe(sweep.scenario)
        for values, labels in sweep.cells():
            with within(f"with {described(labels)}"):
                scenario = sweep.scenario.with_values(values)
                recipe = self._recipe(scenario)
                if not isinstance(scenario.network, Spec):
                    place(scenario.agents, self._network(scenario)[2], np.random.default_rng(0))
            pickle.dump((json.dumps(labels, ensure_ascii=False), recipe), spool)

    def cells(self) -> Iterator[tuple[str, Recipe]]:
        """Each cell's values, as JSON, and its recipe."""
        self._spool.seek(0)
        for _ in range(len(self.sweep)):
            yield pickle.load(self._spool)

    def _recipe(self, scenario: Scenario) -> Recipe:
        scenario = scenario.model_copy(update={"title": "", "replicates": 1})
        inputs: Digests = self.plugins.modules(scenario) | self.plugins.others(scenario)
        if not isinstance(scenario.network, Spec):
            name, inputs[name], _ = self._network(scenario)
            file = NetworkFile(Path(name))
            if isinstance(scenario.network, NetworkFile):
                file = replace(scenario.network, file=Path(name))
            scenario = scenario.model_copy(update={"network": file})
        for name, code in inputs.items():
            if (content := self._contents.get(code, self.plugins.contents.get(code))) is not None:
                self.files[f"{bundle_name(inputs)}/{name}"] = content
        # An option that is a function is written with its address, which says nothing.
        toml = re.sub(" at 0x[0-9a-fA-F]+>", ">", resolved_text(scenario))
        return Recipe(toml, json.dumps(inputs, sort_keys=True), pickled(scenario, inputs))

    def _network(self, scenario: Scenario) -> tuple[str, str, Network]:
        """The name and digest of the network's file, and the network that it holds."""
        source = scenario.network
        assert not isinstance(source, Spec)
        key = (source.file, source.directed) if isinstance(source, NetworkFile) else id(source)
        if key not in self._networks:
            network = source.network if isinstance(source, NetworkFile) else source
            with tempfile.TemporaryDirectory() as folder:
                write_scenario(scenario, Path(folder))
                copy = next(Path(folder, INPUTS).iterdir())
                content = copy.read_bytes()
            self._contents[digest(content)] = content
            self._networks[key] = copy.name, digest(content), network
        return self._networks[key]


def pickled(scenario: Scenario, inputs: Digests) -> bytes | None:
    if not any(name.startswith(IN_MEMORY) for name in inputs):
        return None
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(scenario))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"a plug-in cannot be sent to the workers: {error}. Define its class in a module."
        ) from None
