"""The files that the page gives out. Results are played again, just as a command would."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from agents_sim import running
from agents_sim.analysis.results import Analysis
from agents_sim.simulation.model import TrustModel
from agents_sim.simulation.scenario import Scenario
from agents_sim.specs import Spec
from agents_sim.storage.files import write_csv
from agents_sim.storage.runs import PassingRun
from agents_sim.storage.scenario_files import SCENARIO, resolved_text, write_scenario


def as_played(model: TrustModel) -> Scenario:
    """The scenario of this one world, ending at the present step if it has begun."""
    scenario, steps = model.scenario, model.steps_done or model.scenario.steps
    warmup = scenario.warmup if scenario.warmup < steps else 0
    values = {"steps": steps, "warmup": warmup, "snapshots.every": scenario.snapshot_interval}
    return scenario.with_values(values | {"replicates": 1})


def files(scenario: Scenario) -> dict[str, tuple[str, Callable[[Scenario], bytes]]]:
    """By label, the name of each file and what makes it."""
    stands_alone = isinstance(scenario.network, Spec)
    return {
        "Scenario": (SCENARIO, _text) if stands_alone else ("scenario.zip", _with_its_network),
        "Results": ("summary.csv", _summary),
        "Full run": ("run.zip", _run_folder),
    }


def _text(scenario: Scenario) -> bytes:
    return resolved_text(scenario).encode()


def _with_its_network(scenario: Scenario) -> bytes:
    return _zipped(lambda folder: write_scenario(scenario, folder))


def _summary(scenario: Scenario) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "summary.csv")
        write_csv(Analysis(PassingRun(TrustModel(scenario))).summary, path)
        return path.read_bytes()


def _run_folder(scenario: Scenario) -> bytes:
    return _zipped(lambda folder: running.run(scenario, folder))


def _zipped(fill: Callable[[Path], object]) -> bytes:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        fill(folder)
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
