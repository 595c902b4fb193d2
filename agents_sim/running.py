"""The main job: a scenario in, a run folder with its summary and report out."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd

from agents_sim.analysis.results import Analysis, analyze
from agents_sim.simulation.footprint import require_memory
from agents_sim.simulation.scenario import Scenario
from agents_sim.storage.files import write_csv
from agents_sim.storage.runs import PassingRun


def run(
    scenario: Scenario | str | PathLike[str],
    out: str | PathLike[str],
    *,
    overwrite: bool = False,
    advance: Callable[[], object] = lambda: None,
) -> Analysis:
    """Play every replicate into the folder `out`. `advance` is called after each step."""
    from agents_sim.storage.writer import write_run  # Analysis alone has no need of Mesa.

    if not isinstance(scenario, Scenario):
        scenario = Scenario.load(scenario)
    write_run(scenario, Path(out), overwrite=overwrite, advance=advance)
    return write_results(Path(out))


def write_results(folder: Path) -> Analysis:
    """Make the summary and the report from the stored log."""
    analysis = analyze(folder)
    write_csv(analysis.summary, folder / "summary.csv")
    write_csv(analysis.replicates, folder / "replicates.csv")
    analysis.report(folder / "report.html")
    return analysis


def summarise(scenario: Scenario, replicate: int) -> pd.DataFrame:
    """Play one replicate and keep no log. Return its rows of `Analysis.replicates`."""
    from agents_sim.simulation.model import TrustModel

    require_memory(scenario, scenario.steps)
    model = TrustModel(scenario, replicate=replicate)
    try:
        return Analysis(PassingRun(model)).replicates
    finally:
        model.discard()
