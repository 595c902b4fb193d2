"""Plays one run of a sweep again, from the sweep's folder alone."""

import json
from contextlib import closing
from pathlib import Path

from agents_sim.errors import InputError
from agents_sim.simulation.scenario import Scenario
from agents_sim.storage.scenario_files import INPUTS
from agents_sim.sweeps.crew import Crew
from agents_sim.sweeps.inputs import IN_MEMORY, bundle_name
from agents_sim.sweeps.planning import Recipe, pickled
from agents_sim.sweeps.worker import Task


def play_alone(folder: Path, recipe: Recipe, replicate: int, out: Path | None) -> str:
    """The run's result. With `out`, it also becomes a run folder there."""
    if out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: already exists. Choose a new or empty folder.")
    inputs = json.loads(recipe.inputs)
    if any(name.startswith(IN_MEMORY) for name in inputs):  # Only this process may know the class.
        scenario = Scenario.parse(recipe.toml, folder / INPUTS / bundle_name(inputs))
        recipe = recipe._replace(pickled=pickled(scenario, inputs))
    with closing(Crew(folder)) as crew:
        outcome = crew.play(Task(0, replicate, recipe, str(out.absolute()) if out else None))
    if outcome.result is None:
        raise InputError(f"the run failed: {outcome.error}\n{outcome.traceback or ''}".strip())
    if out:
        from agents_sim.running import write_results

        write_results(out)
    return outcome.result
