"""Do honest witnesses speed up learning about a newcomer?

    python analysis/newcomer.py

Five excellent sellers join a market of middling ones. The measure is the number of steps until
the buyers' mean trust in them is past halfway from 0.5 to the truth.
"""

import pandas as pd

import agents_sim as sim
from agents_sim.analysis.intervals import half_width

ARRIVAL, REPLICATES = 100, 20


def steps_to_learn(reputation, replicate):
    scenario = sim.Scenario(
        steps=ARRIVAL + 600,
        network="market:k=8",
        snapshots={"every": 1},
        agents=[
            {"name": "old", "count": 20, "behaviour": "fixed:success=0.6"},
            {"name": "new", "count": 5, "arrives": ARRIVAL, "behaviour": "fixed:success=0.95"},
            {"name": "buyers", "count": 40, "estimator": "beta", "reputation": reputation},
        ],
    )
    snapshots = sim.TrustModel(scenario, replicate=replicate).run().table("snapshots")
    trust = snapshots[snapshots.truth_1 == 0.95].groupby("step").predicted_1.mean()
    return trust.index[trust > 0.725].min() - ARRIVAL


if __name__ == "__main__":
    schemes, numbers = ("none", "pooled", "whitby", "travos", "adaptive"), range(1, REPLICATES + 1)
    steps = pd.DataFrame({name: [steps_to_learn(name, n) for n in numbers] for name in schemes})
    table = pd.DataFrame({"steps": steps.mean(), "±": half_width(steps.std(), steps.count())})
    print(table.assign(replicates=steps.count()).round(1))
