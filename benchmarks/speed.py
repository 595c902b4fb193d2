"""The simulator beside a plain Mesa model and at scale, and every feature at two sizes.

    python benchmarks/speed.py              every table, in about twenty minutes
    python benchmarks/speed.py ratios       or: variants, scale, start, features

But for `features`, the scenario is that of plain_mesa.py: ten sellers known to each buyer, and a
seller for every ten buyers. Unless it says otherwise, a time is the best of three.
"""

import gc
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import plain_mesa
from features import JOBS

import agents_sim as sim
from agents_sim.storage.scenario_files import resolved_text
from agents_sim.storage.writer import write_run

BETA_DECAY = "beta-decay:decay=0.7"


def scenario(observers, steps, estimator=BETA_DECAY, policy=None, sellers=None, **top):
    agents = [
        {"name": "sellers", "count": sellers or max(observers // 10, 10), "behaviour": "paper"},
        {"name": "buyers", "count": observers, "estimator": estimator, "policy": policy},
    ]
    return sim.Scenario(steps=steps, agents=agents, **top)


def seconds(work, repeats=3):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def stepping(make, steps, repeats=3):
    """The time for a new model's steps, without its set-up."""

    def play(model):
        gc.collect()  # Frees the last model.
        return seconds(lambda: [model.step() for _ in range(steps)], repeats=1)

    return min(play(make()) for _ in range(repeats))


def ours(observers, steps, repeats=3, **options):
    """Nanoseconds for each interaction."""
    sim.TrustModel(scenario(20, 20, **options)).run()  # Loads the kernels.
    made = scenario(observers, steps, **options)
    return stepping(lambda: sim.TrustModel(made), steps, repeats) / (observers * steps) * 1e9


def plain(observers, steps, repeats=3, **options):
    time = stepping(lambda: plain_mesa.Market(observers, **options), steps, repeats)
    return time / (observers * steps) * 1e9


def streamed(observers, steps):
    """With the set-up, the compression and the writing."""
    with tempfile.TemporaryDirectory() as folder:
        made = scenario(observers, steps)
        time = seconds(lambda: write_run(made, Path(folder), overwrite=True), repeats=1)
    return time / (observers * steps) * 1e9


def ratios():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print(f"{'ns for each interaction':58}{'ours':>8}{'plain':>12}{'ratio':>8}{'target':>8}")

    def row(work, mine, theirs, target):
        print(f"{work:58}{mine:8,.0f}{theirs:12,.0f}{theirs / mine:8.1f}{target:8}", flush=True)

    # These take turns, so that a slow spell of the machine falls on all three.
    turns = [(ours(10_000, 500, 1), streamed(10_000, 500), plain(10_000, 100, 1)) for _ in range(7)]
    for name, pick in (("best", min), ("median", statistics.median)):
        in_memory, on_disk, theirs = map(pick, zip(*turns, strict=True))
        row(f"10,000 observers, 500 steps, log in memory: {name} of 7", in_memory, theirs, 100)
        row("The same, streamed to disk", on_disk, theirs, 25)
    row("100 observers, 2,000 steps", ours(100, 2000), plain(100, 2000), 5)
    row(
        "1,000 observers, 200 steps, hmm (plain: 10 observers)",
        ours(1000, 200, estimator="hmm"),
        plain(10, 200, repeats=1, estimator=plain_mesa.Refitting),
        100,
    )
    row(
        "1,000 observers, 200 steps, a plug-in",
        ours(1000, 200, estimator=plain_mesa.Recent),
        plain(1000, 200, estimator=plain_mesa.AsksThePlugIn),
        1,
    )


def variants():
    def for_each_edge(**options):
        made = scenario(5000, 100, sellers=5000, **options)
        model = sim.TrustModel(made).run(2)
        return stepping(lambda: sim.TrustModel(made), 100) / len(model.world.pairs) / 100 * 1e9

    usual = for_each_edge()
    print(f"5,000 observers: the default takes {usual:.1f} ns for each edge and step")
    choices = {
        "policy": ["random", "greedy", "threshold", "softmax", "ucb", "thompson"],
        "clock": ["interaction", "pair"],
        "network": [
            "ring:k=20",
            "grid",
            "erdos-renyi:p=0.002",
            "watts-strogatz:k=20",
            "barabasi-albert:m=10",
            "random-regular:k=20",
        ],
    }
    for key, values in choices.items():
        for value in values:
            print(f"{key:8}{value:24}{for_each_edge(**{key: value}) / usual:5.1f}x", flush=True)


# A process inherits its parent's peak, so a small one stands between.
METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


def command(*arguments):
    """The seconds and the peak GiB of a fresh Python."""
    figures = subprocess.check_output([sys.executable, "-c", METER, *arguments])
    return tuple(map(float, figures.split()))


def scale():
    print(f"{'whole commands':52}{'s':>7}{'GiB':>6}{'ns each':>9}{'analyze s':>11}{'GiB':>6}")
    for agents, steps, estimator in [
        (10_000, 1000, BETA_DECAY),
        (10_000, 10_000, BETA_DECAY),
        (1_000_000, 100, BETA_DECAY),
        (100_000, 100, "adaptive"),
    ]:
        observers = agents * 10 // 11
        with tempfile.TemporaryDirectory() as folder:
            file, out = Path(folder, "scenario.toml"), Path(folder, "run")
            made = scenario(observers, steps, estimator, sellers=agents - observers)
            file.write_text(resolved_text(made))
            time, memory = command("-m", "agents_sim", "run", file, "--out", out)
            again, peak = command("-m", "agents_sim", "analyze", out)
        work, each = f"{agents:,} agents, {steps:,} steps, {estimator}", time / observers / steps
        print(
            f"{work:52}{time:7.1f}{memory:6.2f}{each * 1e9:9.0f}{again:11.1f}{peak:6.2f}",
            flush=True,
        )


def start():
    libraries = (
        "import mesa, numba, pandas, pyarrow.parquet, matplotlib.figure, pydantic, typer, jinja2"
    )
    with tempfile.TemporaryDirectory() as folder:
        starter = "-m", "agents_sim", "run", "--overwrite", "--out", folder
        run, imports, helping = (
            min(command(*arguments)[0] for _ in range(3))
            for arguments in (starter, ("-c", libraries), ("-m", "agents_sim", "--help"))
        )
    print(f"The starter run: {run:.2f} s, {run / imports:.1f}x its imports (target 3)")
    print(f"--help: {helping:.2f} s")


def features():
    print(f"{'At this size, and at ten times':44}{'Python, s':>16}{'command, s':>16}{'GiB':>16}")
    for name, (make, size, unit) in JOBS.items():
        figures = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                call, arguments = make(size * scale, Path(folder))
                # The first of two calls loads the kernels.
                in_python = seconds(call, repeats=2 if scale == 1 else 1)
                figures.append((in_python, *command("-m", "agents_sim", *arguments)))
        cells = "".join(f"{small:9.1f}{large:7.1f}" for small, large in zip(*figures, strict=True))
        print(f"{f'{name}, {size:,} {unit}':44}{cells}", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (ratios, variants, scale, start, features)}
    for name in sys.argv[1:] or tables:
        tables[name]()
        print()
