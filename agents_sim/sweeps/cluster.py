"""Plays runs on a Dask cluster, whose workers need no shared disk.

Each thread of a Dask worker drives a process of a `Crew`, just as a local sweep does. So a run
cannot crash a Dask worker, and never meets a plug-in left over from an earlier sweep.
"""

import shutil
import socket
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import distributed

from agents_sim.errors import InputError
from agents_sim.storage.scenario_files import INPUTS
from agents_sim.sweeps.crew import Crew
from agents_sim.sweeps.folder import write_files
from agents_sim.sweeps.inputs import digest
from agents_sim.sweeps.worker import Outcome, Task, failure, packages

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 2


class ClusterEngine:
    def __init__(self, address: str, folder: Path, inputs: Mapping[str, bytes]) -> None:
        self._address, self._folder = address, folder
        self._tasks: dict[Any, Task] = {}
        self._workers, self._counted_at = 0, -float("inf")
        # One name for one folder, so that resuming clears away what a killed sweep left.
        self._name = (
            f"agents-sim-{digest(f'{socket.gethostname()}{folder.resolve()}'.encode()):.16}"
        )
        try:
            self._client = distributed.Client(
                address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address}: {error}. Check the address, such as "
                "tcp://127.0.0.1:8786, and that `dask scheduler` is running."
            ) from None
        try:
            self._client.register_plugin(_Outpost(inputs, packages()), name=self._name)
        except Exception as error:
            self.close()
            raise self._unfit(error) from None

    def workers(self) -> int:
        if time.monotonic() > self._counted_at + _SECONDS_BETWEEN_COUNTS:
            with self._in_touch():
                self._workers = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._workers

    def submit(self, tasks: Sequence[Task]) -> Sequence[Any]:
        if not tasks:
            return []
        with self._in_touch():
            parcels = [_Parcel(task) for task in tasks]
            futures: list[Any] = self._client.map(_play, parcels, outpost=self._name, pure=False)
        self._tasks.update(zip(futures, tasks, strict=True))
        return futures

    def collect(self, futures: Sequence[Any]) -> Iterator[Outcome]:
        raised = [future for future in futures if future.status == "error"]
        with self._in_touch():
            results = self._client.gather([future for future in futures if future not in raised])
        for outcome, log in results:
            write_files(self._folder, log)
            yield outcome
        for future in raised:
            if not isinstance(error := future.exception(), distributed.KilledWorker):
                raise error if isinstance(error, InputError | OSError) else self._unfit(error)
            yield failure(self._tasks[future], "Each Dask worker that took this run died.")
        for future in futures:
            del self._tasks[future]

    def close(self) -> None:
        self._tasks.clear()
        if self._client.status == "running":
            with suppress(OSError, ValueError):  # The scheduler is gone, or never had the plug-in.
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _unfit(self, error: Exception) -> InputError:
        return InputError(
            f"the cluster at {self._address} cannot run this sweep: {error!r}. Install "
            f"{packages()} for the scheduler and every worker."
        )

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            lost = CancelledError, distributed.comm.CommClosedError
            if self._client.status == "running" and not isinstance(error, lost):
                raise
            raise InputError(
                f"lost touch with the scheduler at {self._address}. The runs stored so far are "
                "safe: start the cluster again, and repeat the command."
            ) from None


class _Parcel:
    """Dask would search a bare task, being a tuple, for keys and functions."""

    def __init__(self, task: Task) -> None:
        self.task = task


class _Outpost(distributed.WorkerPlugin):  # type: ignore[misc]
    """A sweep's inputs and processes on one Dask worker, also on one that joins late."""

    def __init__(self, inputs: Mapping[str, bytes], expected: str) -> None:
        self._inputs, self._expected = inputs, expected

    def setup(self, worker: Any) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        write_files(self._folder / INPUTS, self._inputs)
        self._crew = Crew(self._folder)

    def teardown(self, worker: Any) -> None:
        self._crew.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def play(self, task: Task) -> tuple[Outcome, dict[str, bytes]]:
        """The outcome, and the files of the run's log if that is kept."""
        if packages() != self._expected:
            raise InputError(
                f"a worker on {socket.gethostname()} has {packages()}, so its results could "
                f"differ. Install {self._expected} on every worker."
            )
        outcome, log = self._crew.play(task), {}
        if outcome.log:
            files = (path for path in (self._folder / outcome.log).rglob("*") if path.is_file())
            log = {path.relative_to(self._folder).as_posix(): path.read_bytes() for path in files}
            shutil.rmtree(self._folder / outcome.log)
        return outcome, log


def _play(parcel: _Parcel, outpost: str) -> tuple[Outcome, dict[str, bytes]]:
    worker = distributed.get_worker()
    plugin: _Outpost = worker.plugins[outpost]
    try:
        return plugin.play(parcel.task)
    except ChildProcessError:
        if worker.status.name == "running":
            raise
        raise distributed.Reschedule from None  # This worker is leaving the cluster.
