"""Real outcome logs: estimators scored on them, and scenarios fitted to them."""

from agents_sim.analysis.replay.fitting import FittedScenario, fit_scenario
from agents_sim.analysis.replay.league import Replay, replay

__all__ = ["FittedScenario", "Replay", "fit_scenario", "replay"]
