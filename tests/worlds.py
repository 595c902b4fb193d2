"""Small scenarios for tests, each a change to one market."""

import agents_sim as sim


def market(sellers=None, buyers=None, others=(), **top):
    agents = [
        {"name": "sellers", "count": 8, "behaviour": "paper:stability=0.9"} | (sellers or {}),
        {"name": "buyers", "count": 12, "estimator": "beta-decay:decay=0.7"} | (buyers or {}),
        *others,
    ]
    return sim.Scenario(**{"steps": 60, "network": "market:k=4", "agents": agents} | top)


def played(*groups, **top):
    return sim.TrustModel(market(*groups, **top)).run()


EBAY = {
    "conflicts": [["pay", "ignore"], ["confirm", "time-out"], ["positive", "neutral", "negative"]],
    "causes": {"confirm": "pay", "time-out": "pay"},
    "utilities": {"confirm": 1, "time-out": -2, "positive": 0.2, "negative": -0.3},
}

OPEN = {
    "sellers": {"joins": 0.2, "leaves": 0.02, "whitewash_every": 25, "capacity": 3},
    "buyers": {"joins": 0.2, "leaves": 0.01, "switch_below": 0.3},
    "rewire": 0.01,
}
