"""Could any decay have predicted better? Scores other estimators on a run's own histories."""

from pathlib import Path

import agents_sim as sim

scenario = sim.Scenario.load(Path(__file__).with_suffix(".toml"))
analysis = sim.analyze(sim.TrustModel(scenario).run())
print(analysis.summary[["group", "regret", "estimation_error"]].round(3))

decays = [f"beta-decay:decay={decay},per=step" for decay in (0.6, 0.8, 0.9, 0.95)]
scores = analysis.score("oracle", "adaptive", *decays)
print(scores.groupby("estimator").estimation_error.mean().sort_values().round(3))
