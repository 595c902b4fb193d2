"""Estimation error for each behaviour in a scenario, apart from its network and its choices."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from agents_sim.analysis.estimation.exact import exact
from agents_sim.analysis.estimation.monte_carlo import monte_carlo
from agents_sim.analysis.estimation.question import Lengths, Question
from agents_sim.errors import within
from agents_sim.simulation.scenario import Scenario
from agents_sim.specs import Spec

if TYPE_CHECKING:
    import pandas as pd


def questions_about(
    scenario: Scenario, estimators: Mapping[str, Spec] | None, lengths: Lengths
) -> dict[str, Question]:
    """A question for each group that serves. The estimators default to those of the observers."""
    if estimators is None:
        estimators = {str(g.estimator): g.estimator for g in scenario.agents if g.estimator}
    return {
        g.name: Question(g.behaviour, estimators, lengths, scenario.structure)
        for g in scenario.agents
        if g.behaviour
    }


def answer(
    questions: Mapping[str, Question],
    samples: int | None,
    seed: int,
    advance: Callable[[int], object],
) -> "pd.DataFrame":
    """One table, with a column `group`. Without `samples` it is exact."""
    import pandas as pd

    tables = {}
    for group, question in questions.items():
        with within(f"agents.{group}"):
            tables[group] = (
                monte_carlo(question, samples, seed, advance) if samples else exact(question)
            )
    return pd.concat(tables, names=["group"]).reset_index("group").reset_index(drop=True)
