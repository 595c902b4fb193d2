"""A scenario made in Python: sensors scattered in a field, and relays that take turns to sleep."""

import networkx as nx

import agents_sim as sim

duty_cycle = sim.HMM([0.5, 0.5], [[0.03, 0.97], [0.97, 0.03]], [[0.95, 0.05], [0.05, 0.95]])
scenario = sim.Scenario(
    steps=400,
    warmup=100,
    network=nx.random_geometric_graph(150, radius=0.15, seed=1),
    agents=[
        {"name": "relays", "share": 0.5, "behaviour": duty_cycle},
        {"name": "beta-decay", "share": 0.25, "estimator": "beta-decay:decay=0.8"},
        {"name": "adaptive", "share": 0.25, "estimator": "adaptive"},
    ],
)
model = sim.TrustModel(scenario).run()
print(sim.analyze(model).summary[["group", "success_rate", "regret"]].round(3))

sensor = next(agent for agent in model.agents if agent.group == "adaptive" and agent.providers)
for relay in sensor.providers:
    state = "awake" if relay.state else "asleep"
    print(f"Relay {relay.node} was {state}. Trust for the next step: {sensor.trust(relay)[1]:.2f}")
