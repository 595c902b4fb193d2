"""Keeps an engine's workers fed, with only a few runs waiting at any time."""

import os
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, Protocol

from agents_sim.sweeps.crew import Crew
from agents_sim.sweeps.worker import Outcome, Task

_TASKS_FOR_EACH_WORKER = 8
_SECONDS_BETWEEN_LOOKS = 1.0


class Engine(Protocol):
    def workers(self) -> int:
        """How many runs it can play at once, now."""

    def submit(self, tasks: Sequence[Task]) -> Sequence[Any]:
        """A future for each task."""

    def collect(self, futures: Sequence[Any]) -> Iterator[Outcome]:
        """The outcomes of futures that are done."""

    def close(self) -> None: ...


class LocalEngine:
    def __init__(self, crew: Crew, workers: int | None) -> None:
        self._crew, self._workers = crew, workers or _cores()
        self._threads = ThreadPoolExecutor(self._workers)

    def workers(self) -> int:
        return self._workers

    def submit(self, tasks: Sequence[Task]) -> list[Future[Outcome]]:
        return [self._threads.submit(self._crew.play, task) for task in tasks]

    def collect(self, futures: Sequence[Future[Outcome]]) -> Iterator[Outcome]:
        return (future.result() for future in futures)

    def close(self) -> None:
        self._crew.close()
        self._threads.shutdown(cancel_futures=True)


def play_all(
    engine: Engine, tasks: Iterator[Task], record: Callable[[list[Outcome]], object]
) -> None:
    """Pass outcomes to `record` as soon as they come, several at once if it lags."""
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    waiting: set[Any] = set()
    while True:
        room = max(engine.workers(), 1) * _TASKS_FOR_EACH_WORKER - len(waiting)
        for future in engine.submit(list(islice(tasks, max(room, 0)))):
            waiting.add(future)
            future.add_done_callback(done.put)
        if not waiting:
            return
        try:
            finished = [done.get(timeout=_SECONDS_BETWEEN_LOOKS)]
        except queue.Empty:
            continue
        finished += [done.get() for _ in range(done.qsize())]
        waiting.difference_update(finished)
        outcomes: list[Outcome] = []
        try:
            outcomes.extend(engine.collect(finished))
        finally:
            record(outcomes)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
