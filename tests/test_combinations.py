"""Scenarios drawn at random go through every door, so that features meet which no test pairs."""

import random

import pytest
from pandas.testing import assert_frame_equal

import agents_sim as sim
from agents_sim.estimators import ESTIMATORS
from agents_sim.simulation.policies import POLICIES
from agents_sim.simulation.reputation import SCHEMES
from agents_sim.simulation.topologies import TOPOLOGIES
from agents_sim.storage.writer import write_run

BEHAVIOURS = [
    "paper",
    "fixed:success=1",
    "random",
    "on-off:good_for=4",
    "exit-scam:after=9",
    "drift",
]
OF_ANYONE = {"joins": [0.4], "leaves": [0.03, 0.3], "whitewash_every": [7], "arrives": [9]}
OF_PROVIDERS = {"capacity": [2], "victims": [{"behaviour": b, "share": 0.5} for b in BEHAVIOURS]}
OF_OBSERVERS = {
    "policy": list(POLICIES.built_in),
    "reputation": list(SCHEMES.built_in),
    "witnesses": [{"most": 2}, {"every": 3}],
    "reporting": ["invert", "silent", "collude:sybils=2"],
    "switch_below": [0.4],
    "behaviour": BEHAVIOURS,
}


def draw(rng):
    def group(name, required, kinds, optional):
        options = {key: rng.choice(values) for key, values in (optional | OF_ANYONE).items()}
        chosen = {key: value for key, value in options.items() if rng.random() < 0.3}
        return {"name": name, "count": rng.choice([1, 6, 12]), required: rng.choice(kinds)} | chosen

    return sim.Scenario(
        steps=30,
        clock=rng.choice(["step", "pair", "interaction"]),
        rewire=rng.choice([0, 0.05]),
        network=rng.choice(list(TOPOLOGIES.built_in)),
        agents=[
            *(group(name, "behaviour", BEHAVIOURS, OF_PROVIDERS) for name in "ab"),
            *(group(name, "estimator", list(ESTIMATORS.built_in), OF_OBSERVERS) for name in "cd"),
        ],
    )


def first_accepted(rng):
    while True:
        try:
            return sim.TrustModel(draw(rng))
        except sim.InputError:
            continue


@pytest.mark.parametrize("seed", range(30))
def test_whatever_is_accepted_plays_and_is_stored_whole(seed, tmp_path):
    model = first_accepted(random.Random(seed)).run()
    write_run(model.scenario, tmp_path, overwrite=False)
    stored = sim.analyze(tmp_path)
    assert_frame_equal(stored.summary, sim.analyze(model).summary)
    assert_frame_equal(stored.replicates, sim.summarise(model.scenario, 1))
    assert (model.interactions().regret >= 0).all()
    for group in model.scenario.agents[:2]:
        assert (sim.estimation_error(group.behaviour, "beta", [0, 5], 20, rng=1).error >= 0).all()
