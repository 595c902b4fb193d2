"""Runs a sweep: check all of it, find what the folder lacks, play that, and write the results."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agents_sim.errors import InputError
from agents_sim.storage.scenario_files import INPUTS
from agents_sim.sweeps.crew import Crew
from agents_sim.sweeps.design import Sweep
from agents_sim.sweeps.engines import Engine, LocalEngine, play_all
from agents_sim.sweeps.folder import claimed, remove_derived, write_files
from agents_sim.sweeps.ledger import Ledger, check, opened
from agents_sim.sweeps.planning import Plan
from agents_sim.sweeps.worker import Outcome

if TYPE_CHECKING:
    from agents_sim.sweeps.results import SweepResults

_Tell = Callable[[str], object]


class Options(NamedTuple):
    workers: int | None
    scheduler: str | None
    keep_logs: bool
    update: bool
    overwrite: bool


def run(
    sweep: Sweep, folder: Path, options: Options, advance: Callable[[int, int], object], tell: _Tell
) -> "SweepResults":
    with tempfile.TemporaryFile() as spool:
        plan = Plan(sweep, spool)  # The folder is not touched until this and the engine are sound.
        with (
            closing(_engine(plan, folder, options, tell)) as engine,
            claimed(folder, overwrite=options.overwrite),
        ):
            with opened(folder) as database:
                check(database, folder)
                ledger = Ledger(database, plan, keep_logs=options.keep_logs)
                if not options.update and (change := ledger.change()):
                    raise InputError(
                        f"{folder}: holds runs of another scenario: {change}. Choose another "
                        "folder, or use --update to play again the runs that this affects."
                    )
                write_files(folder / INPUTS, plan.files)
                remove_derived(folder)
                ledger.adopt()
                _play_pending(ledger, engine, advance, tell)
            engine.close()

            from agents_sim.sweeps.results import write_results

            return write_results(folder)


def _play_pending(
    ledger: Ledger, engine: Engine, advance: Callable[[int, int], object], tell: _Tell
) -> None:
    done, total = ledger.progress()

    def record(outcomes: list[Outcome]) -> None:
        nonlocal done
        ledger.record(outcomes)
        done += len(outcomes)
        advance(done, total)

    tell(f"Runs: {total:,}. Already done: {done:,}. Workers: {engine.workers():,}.")
    if done < total and not engine.workers():
        tell("Waiting for a worker to join the cluster.")
    advance(done, total)
    with ThreadPoolExecutor(1) as thread:  # This process is idle while the workers start.
        thread.submit(import_module, "agents_sim.sweeps.report")
        play_all(engine, ledger.pending(), record)


def _engine(plan: Plan, folder: Path, options: Options, tell: _Tell) -> Engine:
    if not options.scheduler:
        notice = cache(lambda: tell("The workers are compiling kernels. This happens once."))
        return LocalEngine(Crew(folder, plan.plugins.roots, notice), options.workers)
    if not find_spec("distributed"):
        raise InputError("a cluster needs Dask. Install it: pip install 'agents-sim[cluster]'")
    from agents_sim.sweeps.cluster import ClusterEngine

    return ClusterEngine(options.scheduler, folder, plan.files)
