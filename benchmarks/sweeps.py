"""Sweeps: two cores against one, against `mesa.batch_run`, memory, and the cost of a task.

Run `python benchmarks/sweeps.py`, or name some of: cores, mesa, memory, cluster. Every sweep is
timed as a whole command, from the start of Python to the end of the report.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

STABILITY = "agents.sellers.behaviour.stability"
SCENARIO = """
steps = {steps}
network = {{ kind = "market", k = {known} }}

[[agents]]
name = "sellers"
count = {sellers}
behaviour = {{ kind = "paper", stability = 0.9 }}

[[agents]]
name = "buyers"
count = {observers}
estimator = "beta-decay:decay=0.7"
policy = "epsilon-greedy:epsilon=0.1"
"""


def scenario_text(observers, steps):
    """The scenario of plain_mesa.Market."""
    sellers = max(observers // 10, 10)
    return SCENARIO.format(steps=steps, known=10, sellers=sellers, observers=observers)


def timed_sweep(observers, steps, *options):
    """The seconds that the command took, and the peak memory of its own process in MB."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "market.toml")
        file.write_text(scenario_text(observers, steps))
        command = [sys.executable, "-m", "agents_sim", "sweep", file, "--out", Path(folder, "out")]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [*command, *map(str, options)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            sys.exit(process.stderr.read().decode())
        return time.perf_counter() - start, peak / 1e6


def seconds_a_run(observers, steps, repeats):
    import agents_sim as sim
    from agents_sim.running import summarise

    scenario = sim.Scenario.parse(scenario_text(observers, steps), Path())
    summarise(scenario, 1)
    start = time.perf_counter()
    for replicate in range(1, repeats + 1):
        summarise(scenario, replicate)
    return (time.perf_counter() - start) / repeats


def cores():
    steps = round(500 / seconds_a_run(5000, 500, 3))
    design = "--vary", f"{STABILITY}=0.5,0.7,0.9,0.99", "--replicates", 20
    one, two = (timed_sweep(5000, steps, *design, "--workers", n)[0] for n in (1, 2))
    print(
        f"80 runs of about a second: 1 worker {one:.1f} s, 2 workers {two:.1f} s, {one / two:.2f}x"
    )


def mesa():
    import mesa
    from plain_mesa import Market

    class Collecting(Market):
        """`batch_run` needs a collector. This one does no work until the last step."""

        def __init__(self, observers, stability, rng=None, seed=None):
            super().__init__(observers, stability, rng=rng)
            reporter = {"success_rate": lambda model: model.running or model.success_rate()}
            self.datacollector = mesa.DataCollector(reporter)
            self.datacollector.collect(self)

        def step(self):
            super().step()
            self.running = self.now < 500
            self.datacollector.collect(self)

    stabilities = [0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99]
    start = time.perf_counter()
    parameters = {"observers": 500, "stability": stabilities}
    mesa.batch_run(Collecting, parameters, max_steps=500, display_progress=False)
    plain = (time.perf_counter() - start) * 20
    print(
        f"200 runs, 500 observers, 500 steps: batch_run {plain:.0f} s in one process (from 10 runs)"
    )
    design = "--vary", f"{STABILITY}={stabilities}", "--replicates", 20
    for workers in (1, 2):
        seconds, _ = timed_sweep(500, 500, *design, "--workers", workers)
        print(
            f"  {workers} worker(s): {seconds:.1f} s, {plain / seconds:.1f}x batch_run as it is, "
            f"{plain / workers / seconds:.1f}x if that scaled perfectly to as many processes"
        )
    print(f"  of which the runs themselves: {200 * seconds_a_run(500, 500, 10):.1f} s on one core")


def memory():
    for points in (1_000, 10_000):
        design = "--sample", f"{STABILITY}=0.5..0.99", "--points", points, "--replicates", 10
        seconds, peak = timed_sweep(2, 2, *design)
        print(f"{points * 10:,} tiny runs: {seconds:.0f} s, coordinator's peak {peak:.0f} MB")


def cluster():
    """The processor time that each run costs the two parts of which there is only one."""
    import distributed

    import agents_sim as sim

    scenario = sim.Scenario.parse(scenario_text(2, 2), Path())
    design = sim.Sweep(scenario, {STABILITY: [0.5, 0.9]}, replicates=1000)

    def milliseconds_a_run(processes, **engine):
        marks = {}

        def mark(done, total):
            if done >= 200 and (not marks or done == total):
                marks[done] = [sum(process.cpu_times()[:2]) for process in processes]

        with tempfile.TemporaryDirectory() as folder:
            design.run(folder, advance=mark, **engine)
        (first, before), (last, after) = marks.items()
        return [1000 * (b - a) / (last - first) for a, b in zip(before, after, strict=True)]

    [local] = milliseconds_a_run([psutil.Process()])
    print(f"Local: coordinator {local:.2f} ms a run")
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "scheduler.json"))
        dask = [sys.executable, "-m", "dask"]
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        commands = [
            [*dask, "scheduler", "--port", "0"],
            *[[*dask, "worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]] * 2,
        ]
        started = [
            psutil.Popen([*command, *private, "--scheduler-file", file], stderr=subprocess.DEVNULL)
            for command in commands
        ]
        try:
            with distributed.Client(scheduler_file=file, timeout=60) as client:
                client.wait_for_workers(2, timeout=60)
                address = client.scheduler.address
            costs = milliseconds_a_run([psutil.Process(), *started], scheduler=address)
        finally:
            for process in started:
                process.kill()
    print(
        f"Dask: coordinator {costs[0]:.2f} ms a run, scheduler {costs[1]:.2f} ms, "
        f"Dask worker {sum(costs[2:]):.2f} ms"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, mesa, memory, cluster)}
    timed_sweep(2, 2, "--replicates", 2)  # Fills the cache of kernels.
    for name in sys.argv[1:] or parts:
        parts[name]()
