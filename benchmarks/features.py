"""A job for each feature, at any size, as a call in Python and as a command. speed.py times them.

Each takes the size and a scratch folder.
"""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import agents_sim as sim
from agents_sim.running import write_results
from agents_sim.storage.scenario_files import resolved_text

EXAMPLES = Path(__file__).parents[1] / "scenarios"
COLUMNS = {"principal": "service", "time": "at", "outcome": "status", "success": "ok"}


def flags(options):
    return [f"--{key}={value}" for key, value in options.items()]


def scaled(name, agents):
    """An example with its groups in proportion, for 100 steps of one world."""
    scenario = sim.Scenario.load(EXAMPLES / f"{name}.toml")
    factor = agents / sum(group.count for group in scenario.agents)
    values = {"steps": 100, "warmup": 0, "replicates": 1}
    for group in scenario.agents:
        values[f"agents.{group.name}.count"] = round(group.count * factor)
        values[f"agents.{group.name}.joins"] = group.joins * factor
    return scenario.with_values(values)


def saved(scenario, folder):
    (folder / "scenario.toml").write_text(resolved_text(scenario))
    return folder / "scenario.toml"


def running(file, out):
    return lambda: sim.run(file, out, overwrite=True), ["run", file, "--out", out, "--overwrite"]


def example(name):
    return lambda agents, folder: running(saved(scaled(name, agents), folder), folder / "run")


def edge_list(agents, folder):
    graph = nx.relabel_nodes(nx.powerlaw_cluster_graph(agents, 5, 0.1, seed=1), "host-{}".format)
    nx.write_edgelist(graph, folder / "edges.txt.gz", data=False)
    (folder / "peers.toml").write_text("""
        steps = 100
        network.file = "edges.txt.gz"
        [[agents]]
        name = "peers"
        share = 1
        behaviour = "random:states=3,outcomes=5"
        estimator = "beta-window"
        policy = "ucb"
    """)
    return running(folder / "peers.toml", folder / "run")


def rescoring(agents, folder):
    sim.run(scaled("marketplace", agents), run := folder / "run")
    return lambda: write_results(run).score("adaptive"), ["analyze", run, "--estimator=adaptive"]


def sweep(runs, folder):
    file, out = saved(scaled("open-market", 200), folder), folder / "sweep"
    options = {"replicates": runs // 4, "out": out}
    return (
        lambda: sim.sweep(file, {"rewire": [0, 0.01, 0.02, 0.05]}, overwrite=True, **options),
        ["sweep", file, "--vary=rewire=0,0.01,0.02,0.05", "--overwrite", *flags(options)],
    )


def estimation_error(samples, folder):
    behaviour, names = "random:states=4,outcomes=3", ["adaptive", "beta-decay", "hmm:states=3"]
    agents = [{"name": "all", "count": 2, "behaviour": behaviour, "estimator": "beta"}]
    file = saved(sim.Scenario(agents=agents), folder)
    return (
        lambda: sim.estimation_error(behaviour, names, samples=samples, rng=1),
        ["estimation-error", file, f"--samples={samples}", *(f"--estimator={n}" for n in names)],
    )


def write_log(rows, folder):
    """Services with histories of 500, each from one of two HMMs."""
    models = [
        sim.HMM([1, 0], [[s, 1 - s], [0.1, 0.9]], [[0.05, 0.95], [0.7, 0.3]]) for s in (0.9, 0.99)
    ]
    outcomes = np.concatenate([hmm.sample(500, rows // 1000, rng=1).outcomes for hmm in models])
    log = {
        "at": pd.date_range("2024-01-01", periods=outcomes.size, freq="min", tz="UTC"),
        "service": np.tile([f"café-{n}" for n in range(len(outcomes))], 500),
        "status": np.array(["failed", "ok"])[outcomes.T.ravel()],
    }
    pd.DataFrame(log).to_csv(folder / "log.csv", sep=";", index=False, lineterminator="\r\n")
    return folder / "log.csv"


def replay(rows, folder):
    log = write_log(rows, folder)
    return lambda: sim.replay(log, **COLUMNS).league, ["replay", log, *flags(COLUMNS)]


def fit(rows, folder):
    log, out = write_log(rows, folder), folder / "fitted.toml"
    return (
        lambda: sim.fit_scenario(log, **COLUMNS).report(folder / "fitted.html"),
        ["fit", log, "--out", out, "--overwrite", *flags(COLUMNS)],
    )


JOBS = {
    "run marketplace": (example("marketplace"), 2000, "agents"),
    "run file-sharing": (example("file-sharing"), 2000, "agents"),
    "run sensor-network": (example("sensor-network"), 2000, "agents"),
    "run ebay": (example("ebay"), 2000, "agents"),
    "run open-market": (example("open-market"), 2000, "agents"),
    "run attacks/collusion": (example("attacks/collusion"), 2000, "agents"),
    "run attacks/whitewashing": (example("attacks/whitewashing"), 2000, "agents"),
    "run, from an edge list": (edge_list, 2000, "agents"),
    "analyze --estimator": (rescoring, 2000, "agents"),
    "sweep": (sweep, 20, "runs"),
    "estimation-error": (estimation_error, 2000, "samples"),
    "replay, six estimators": (replay, 100_000, "rows"),
    "fit": (fit, 100_000, "rows"),
}
