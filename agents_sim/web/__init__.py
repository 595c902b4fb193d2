"""The page on which a scenario is watched, in Mesa's visual server or in a notebook."""

from os import PathLike
from typing import Any

from agents_sim.simulation.scenario import Scenario


def watch(scenario: Scenario | str | PathLike[str] | None = None) -> Any:
    """The page as a widget, for Jupyter. By default it shows the starter scenario."""
    from agents_sim.web.page import Notebook

    # Solara reports to its makers when it displays a component itself, but not for a widget.
    return Notebook.widget(
        scenario=scenario if isinstance(scenario, Scenario) else Scenario.load(scenario)
    )
