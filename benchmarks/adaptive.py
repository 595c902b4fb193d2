"""Holds `adaptive` against its rivals: error, regret, time and memory.

Run it with: python benchmarks/adaptive.py [paper] [random] [regret] [speed] [memory]
"""

import resource
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from plain_mesa import Market

import agents_sim as sim
from agents_sim.analysis.estimation.paper import paper_hmm
from agents_sim.analysis.intervals import half_width
from agents_sim.estimators.tracker import Tracker

STABILITIES = (0, 0.25, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
DECAYS = (*np.arange(0, 20) / 20, 0.98, 0.99, 0.997, 1)
KINDS = ("sticky", "alternating", "cyclic")
SCENARIOS = Path(__file__).parent.parent / "scenarios"


def excess_errors(hmm, length, samples, seed):
    """The rival is the better of the best decay in hindsight and the fitted 2-state HMM."""
    decays = [f"beta-decay:decay={decay}" for decay in DECAYS]
    specs = ["adaptive", "hmm", "hmm:pseudocount=0", *decays]
    excess = sim.estimation_error(hmm, specs, length, samples, rng=seed).excess
    row = {"best decay": excess[3:].min(), "hmm": excess[1:3].min()}
    return row | {"rival": excess[1:].min(), "adaptive": excess[0]}


def paper():
    """Excess error on the paper's behaviour: 10,000 histories of 300 at each stability"""
    rows = {s: excess_errors(paper_hmm(s), 300, 10_000, seed=1) for s in STABILITIES}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    return table.assign(above=table.adaptive - table.rival, ratio=table.adaptive / table.rival)


def random_hmm(kind, rng):
    states, outcomes = rng.integers(2, 7), rng.integers(2, 6)
    elsewhere = rng.dirichlet(np.ones(states), states) * (1 - np.eye(states))
    pattern = {
        "sticky": np.eye(states),
        "alternating": elsewhere / elsewhere.sum(axis=1, keepdims=True),
        "cyclic": np.roll(np.eye(states), 1, axis=1),
    }[kind]
    strength = rng.uniform(0.7, 0.99)
    transition = strength * pattern + (1 - strength) * rng.dirichlet(np.ones(states), states)
    emission = rng.dirichlet(np.full(outcomes, rng.choice([0.5, 1])), states)
    return sim.HMM(np.full(states, 1 / states), transition, emission)


def random():
    """Mean excess error on 120 random HMMs with 2-6 states and 2-5 outcomes"""
    rng = np.random.default_rng(2024)
    drawn = [(kind, random_hmm(kind, rng)) for kind in KINDS for _ in range(40)]
    table = pd.DataFrame(
        {"length": length, "kind": kind, **excess_errors(hmm, length, samples, seed)}
        for length, samples in ((30, 1000), (300, 300), (3000, 50))
        for seed, (kind, hmm) in enumerate(drawn)
    )
    table["share won"] = table.adaptive < table.rival
    means = pd.concat([table, table.assign(kind="all")]).groupby(["length", "kind"]).mean()
    return means.assign(ratio=means.adaptive / means.rival)


def regrets(scenario, estimator):
    """For each of ten worlds, in which every observer uses this estimator."""
    keys = [f"agents.{group.name}.estimator" for group in scenario.agents if group.estimator]
    changed = scenario.with_values(dict.fromkeys(keys, estimator) | {"snapshots.observers": 1})
    summaries = (sim.summarise(changed, replicate) for replicate in range(1, 11))
    return np.array([np.average(each.regret, weights=each.interactions) for each in summaries])


def regret():
    """Regret under the default policy, with a 95% interval on the paired gap to the best decay"""
    rows = {}
    for name in ("starter", "marketplace", "file-sharing", "sensor-network"):
        scenario = sim.Scenario.load(None if name == "starter" else SCENARIOS / f"{name}.toml")
        decays = {
            f"decay={decay},per={per}": regrets(scenario, f"beta-decay:decay={decay},per={per}")
            for decay in (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
            for per in ("outcome", "step")
        }
        best = min(decays, key=lambda options: decays[options].mean())
        adaptive = regrets(scenario, "adaptive")
        rows[name] = {
            "best decay": best,
            "its regret": decays[best].mean(),
            "adaptive": adaptive.mean(),
            "gap": (adaptive - decays[best]).mean(),
            "±": half_width(np.std(adaptive - decays[best], ddof=1), len(adaptive)),
            "oracle": regrets(scenario, "oracle").mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def seconds(work):
    """The least processor time of three tries."""
    tries = []
    for _ in range(3):
        began = time.process_time()
        work()
        tries.append(time.process_time() - began)
    return min(tries)


def market(observers, sellers):
    return sim.Scenario(
        steps=100,
        network="market:k=10",
        agents=[
            {"name": "sellers", "count": sellers, "behaviour": "paper"},
            {"name": "buyers", "count": observers, "estimator": "adaptive"},
        ],
    )


def speed():
    """Nanoseconds for each outcome, beside a compiled 32-state filter or plain Mesa"""
    rng, rows = np.random.default_rng(1), {}
    for outcomes, length in ((2, 50_000), (2, 500_000), (5, 50_000)):
        odds = rng.dirichlet(np.ones(32), 33)
        hmm = sim.HMM(odds[0], odds[1:], rng.dirichlet(np.ones(outcomes), 32))
        history = hmm.sample(length, rng=rng).outcomes
        rows[f"a history of {length:,}, {outcomes} outcomes"] = [
            seconds(lambda: method(history)) / length  # noqa: B023
            for method in (sim.estimator("adaptive", outcomes).predict, hmm.log_likelihood)
        ]

    def run_plain_mesa():
        model = Market(10_000)
        for _ in range(100):
            model.step()

    whole_runs = lambda: sim.TrustModel(market(10_000, 1000)).run(100), run_plain_mesa
    rows["10,000 observers, 100 steps"] = [seconds(run) / 1e6 for run in whole_runs]
    table = pd.DataFrame(rows, index=["adaptive", "beside"]).T * 1e9
    return table.round().astype(int).assign(ratio=table.adaptive / table.beside)


def memory():
    """Memory, with two outcomes"""
    pairs = np.arange(100_000, dtype=np.int32)
    estimator = sim.estimator("adaptive")
    estimator.predict([1])  # Compile first.
    tracemalloc.start()
    tracker = Tracker(estimator, pairs // 10, "step")
    tracker.observe(pairs, np.ones(len(pairs), np.int16), np.ones_like(pairs))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del tracker, estimator

    # Everyone observes and chooses at random, so that all million pairs meet.
    peers = {"name": "peers", "count": 100_000, "behaviour": "paper", "estimator": "adaptive"}
    scenario = sim.Scenario(network="watts-strogatz:k=10", agents=[peers | {"policy": "random"}])
    sim.TrustModel(scenario).run(100)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB.
    return pd.Series(
        {
            "KiB for each pair that has met": held / len(pairs) / 1024,
            "peak GiB, 100,000 agents of degree 10 for 100 steps": peak,
        }
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (paper, random, regret, speed, memory)}
    for name in sys.argv[1:] or parts:
        table = parts[name]().to_string(float_format="{:.4f}".format)
        print(f"{parts[name].__doc__}:\n{table}\n", flush=True)
