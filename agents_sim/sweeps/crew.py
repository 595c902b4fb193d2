"""Worker processes that are started on demand, and replaced when they die.

They are plain subprocesses. Unlike those of `multiprocessing`, they do not run the user's script
again, and the death of one does not break the rest.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from agents_sim.sweeps.worker import COMPILING, READY, Outcome, Task, failure

ATTEMPTS = 3
_THREAD_LIMITS = ("NUMBA", "OMP", "OPENBLAS", "MKL", "NUMEXPR")
_Process = subprocess.Popen[bytes]


class Crew:
    """Has as many processes as there are threads that call `play` at once."""

    def __init__(
        self,
        folder: Path,
        roots: Sequence[str] = (),
        on_compiling: Callable[[], object] = lambda: None,
    ) -> None:
        self._arguments, self._on_compiling = [str(folder.absolute()), *roots], on_compiling
        self._idle: list[_Process] = []
        self._alive: set[_Process] = set()
        self._lock, self._closed = threading.Lock(), False

    def play(self, task: Task) -> Outcome:
        for _ in range(ATTEMPTS):
            process, is_ready = self._take()
            try:
                assert process.stdin
                assert process.stdout
                pickle.dump(task, process.stdin)
                process.stdin.flush()
                while (reply := pickle.load(process.stdout)) in (READY, COMPILING):
                    is_ready = True
                    if reply == COMPILING:
                        self._on_compiling()
            except (OSError, EOFError, pickle.UnpicklingError):
                status = self._bury(process)
                if status > 0 and not is_ready:
                    raise ChildProcessError("a worker could not start; see its message") from None
                continue
            with self._lock:
                self._idle.append(process)
            if isinstance(reply, OSError):
                raise reply
            outcome: Outcome = reply
            return outcome
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        return failure(
            task,
            f"The worker died {ATTEMPTS} times in this run, last with {how}. If memory ran out, "
            "use fewer workers.",
        )

    def close(self) -> None:
        """Stop every process, even in the middle of a run."""
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            for process in self._alive:
                process.kill()
        for process in idle:
            self._bury(process)

    def _take(self) -> tuple[_Process, bool]:
        with self._lock:
            if self._closed:
                raise ChildProcessError("the sweep has been stopped")
            self._idle.sort(key=lambda process: process.poll() is None)
            if self._idle and self._idle[-1].returncode is None:
                return self._idle.pop(), True
            settings = {f"{name}_NUM_THREADS": "1" for name in _THREAD_LIMITS} | {
                "VECLIB_MAXIMUM_THREADS": "1",
                "PYTHONHASHSEED": "0",
                "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            }
            code = "from agents_sim.sweeps.worker import serve; serve()"
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", code, *self._arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | settings,
                start_new_session=True,  # Ctrl-C is for the sweep, which then stops its workers.
            )
            self._alive.add(process)
            return process, False

    def _bury(self, process: _Process) -> int:
        with suppress(OSError), process:  # Leaving this closes the pipes, and waits.
            pass
        with self._lock:
            self._alive.discard(process)
        return process.wait()
