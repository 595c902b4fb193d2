"""What does a ban buy? Halfway through, the polluters are removed from the network."""

from pathlib import Path

import agents_sim as sim

model = sim.TrustModel(sim.Scenario.load(Path(__file__).with_name("file-sharing.toml")))
model.run(250)
model.agents.select(lambda peer: peer.group == "polluters").do("remove")
model.run()

log = model.interactions().query("step > 100")
corrupt = (log.outcome == 0).groupby([log.group, log.step > 250], observed=True).mean()
print("The share of corrupt downloads")
print(corrupt.unstack().set_axis(["before the ban", "after"], axis=1).round(3))
