"""The process that plays runs, one at a time. It is the same here and on a cluster."""

import errno
import gc
import json
import os
import pickle
import queue
import random
import shutil
import sys
import threading
import traceback
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from agents_sim.errors import InputError
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.scenario import Scenario
from agents_sim.storage.scenario_files import INPUTS
from agents_sim.sweeps.inputs import Digests, Plugins, bundle_name, digest
from agents_sim.sweeps.planning import Recipe

READY, COMPILING = "ready", "compiling"
_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SECONDS_IDLE_BEFORE_LEAVING = 300  # On a cluster, nobody else would end it if the sweep is killed.


class Task(NamedTuple):
    number: int
    """The recipe's, in the ledger."""
    replicate: int
    recipe: Recipe
    log: str | None
    """Where to write the full log, relative to the worker's folder."""


class Outcome(NamedTuple):
    number: int
    replicate: int
    packages: str
    result: str | None = None
    """The columns of the run's summary, as JSON."""
    log: str | None = None
    error: str | None = None
    traceback: str | None = None


def failure(task: Task, error: str, trace: str | None = None) -> Outcome:
    return Outcome(task.number, task.replicate, packages(), error=error, traceback=trace)


@cache
def packages() -> str:
    """The releases that decide what a seed draws."""
    return ", ".join(f"{name} {version(name)}" for name in ("agents-sim", "networkx", "numpy"))


def serve() -> None:
    """Answer each task on standard input with its outcome, until the input closes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a plug-in prints must stay out of the replies.
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()

    def reply(message: object) -> None:
        sys.stdout.flush()
        try:
            pickle.dump(message, replies)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    gc.disable()  # Importing makes many objects and no garbage.
    import agents_sim.running
    import agents_sim.simulation.model  # noqa: F401
    from agents_sim.compiled import when_compiling

    gc.freeze()
    gc.enable()
    player = Player(Path(sys.argv[1]), roots=sys.argv[2:])
    reply(READY)
    with when_compiling(lambda: reply(COMPILING)):
        for played in range(sys.maxsize):
            try:
                task = tasks.get(timeout=_SECONDS_IDLE_BEFORE_LEAVING)
            except queue.Empty:
                os._exit(0)
            reply(player.play(task))
            gc.collect()  # A model is a cycle, and may hold gigabytes.
            if played.bit_count() <= 1:  # Kernels loaded meanwhile would slow each collection.
                gc.freeze()


def _listen(requests: IO[bytes], tasks: "queue.SimpleQueue[Task]") -> None:
    """The pipe closes however the sweep ends, and then even a run in progress must stop."""
    try:
        while True:
            tasks.put(pickle.load(requests))
    finally:
        os._exit(0)


class Player:
    def __init__(self, folder: Path, roots: list[str]) -> None:
        """Plug-ins are imported from `roots`, or else from their copies in `folder`."""
        self._folder, self._roots, self._plugins = folder, roots, Plugins()
        sys.path += roots

    def play(self, task: Task) -> Outcome | OSError:
        """A full disk is no fault of the run, so it is passed on to stop the sweep."""
        from agents_sim.running import summarise

        try:
            scenario = self._scenario(task.recipe)
            if task.log:
                _seed_global_generators(scenario, task.replicate)
                _write_log(scenario, task.replicate, self._folder / task.log)
            _seed_global_generators(scenario, task.replicate)
            table = summarise(scenario, task.replicate)
            columns = {name: table[name].tolist() for name in table if name != "replicate"}
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _DISK_IS_FULL:
                return OSError(error.errno, os.strerror(error.errno), str(self._folder))
            return failure(task, f"{type(error).__name__}: {error}", traceback.format_exc())
        return Outcome(task.number, task.replicate, packages(), json.dumps(columns), task.log)

    def _scenario(self, recipe: Recipe) -> Scenario:
        inputs: Digests = json.loads(recipe.inputs)
        bundle = self._folder / INPUTS / bundle_name(inputs)
        if inputs and not self._roots and str(bundle) not in sys.path:
            sys.path.insert(0, str(bundle))
        scenario = pickle.loads(recipe.pickled) if recipe.pickled else _parsed(recipe.toml, bundle)
        for name, code in self._plugins.modules(scenario).items():
            _check_unchanged(name, code, inputs.get(name))
        if not isinstance(source := scenario.network, NetworkFile):
            return scenario
        name = source.file.name
        network = _network_file(
            bundle / name, source.directed, source.integer_ids, inputs.get(name)
        )
        return scenario.model_copy(update={"network": network})


_parsed = lru_cache(256)(Scenario.parse)


@lru_cache(4)
def _network_file(
    path: Path, directed: bool | None, integer_ids: bool, expected: str | None
) -> NetworkFile:
    """Kept, so that the file is parsed once and not for each run."""
    _check_unchanged(str(path), digest(path.read_bytes()), expected)
    return NetworkFile(path, directed, integer_ids)


def _check_unchanged(name: str, found: str, expected: str | None) -> None:
    if found != expected:
        raise InputError(f"{name} is not as it was when the sweep started. Run the sweep again.")


def _seed_global_generators(scenario: Scenario, replicate: int) -> None:
    """A plug-in that draws from these would otherwise depend on what its worker ran before."""
    random.seed(f"{scenario.seed} {replicate}")
    np.random.seed(random.getrandbits(32))  # noqa: NPY002


def _write_log(scenario: Scenario, replicate: int, folder: Path) -> None:
    from agents_sim.storage.writer import write_run

    shutil.rmtree(folder, ignore_errors=True)
    alone = scenario.model_copy(update={"replicates": replicate})
    write_run(alone, folder, overwrite=False, first=replicate)
