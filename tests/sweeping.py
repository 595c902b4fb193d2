"""What the tests of sweeps share: a small project with a network file and a plug-in."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

STABILITY = "agents.sellers.behaviour.stability"
TAG = "agents.probes.behaviour.tag"
TABLES = ("results.csv", "summary.csv", "differences.csv", "winners.csv")

MARKET = """
steps = 12
network = { kind = "market", k = 3 }

[[agents]]
name = "sellers"
count = 6
behaviour = { kind = "paper", stability = 0.9 }

[[agents]]
name = "buyers"
count = 5
estimator = "beta-decay:decay=0.7"
"""

PROBED = """
steps = 12
network = { file = "ring.txt" }

[[agents]]
name = "sellers"
count = 5
behaviour = { kind = "paper", stability = 0.9 }

[[agents]]
name = "probes"
count = 1
behaviour = "sweep_probe.Probe"

[[agents]]
name = "buyers"
count = 6
estimator = "beta-decay:decay=0.7"
"""

PROBE = '''
import os, random, signal, time
from pathlib import Path

from sweep_probe_settings import SUCCESS


class Probe:
    """Notes each run in `notes`/runs, and misbehaves if a file there names its tag."""

    def __init__(self, tag: int = 0, notes: str = ""):
        self.tag, self.notes = tag, Path(notes)

    def distribution(self, step):
        if step == 5:
            self.misbehave()
        return [1 - SUCCESS, SUCCESS]

    def is_told_to(self, act):
        return (self.notes / f"{act}-{self.tag}").exists()

    def misbehave(self):
        print("Plug-ins print.")
        with open(self.notes / "runs", "a") as file:
            threads = os.environ.get("NUMBA_NUM_THREADS")
            print(self.tag, random.random(), os.getpid(), threads, file=file)
        if self.is_told_to("raise"):
            raise ZeroDivisionError("as told")
        for act, victim in ("die-once", os.getpid()), ("kill-parent-once", os.getppid()):
            if self.is_told_to(act):
                (self.notes / f"{act}-{self.tag}").unlink()
                os.kill(victim, signal.SIGKILL)
                time.sleep(60)
        if self.is_told_to("die"):
            os.kill(os.getpid(), signal.SIGKILL)
        while self.is_told_to("hang"):
            time.sleep(0.01)
'''


class Project:
    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "probed.toml", folder / "out"
        self.notes = folder / "notes"
        self.notes.mkdir(parents=True)
        (self.notes / "runs").touch()
        behaviour = f'{{ kind = "sweep_probe.Probe", notes = {json.dumps(str(self.notes))} }}'
        self.file.write_text(PROBED.replace('"sweep_probe.Probe"', behaviour))
        (folder / "sweep_probe.py").write_text(PROBE)
        (folder / "sweep_probe_settings.py").write_text("SUCCESS = 0.6\n")
        edges = (f"n{node} n{(node + reach) % 12}\n" for node in range(12) for reach in (1, 2, 3))
        (folder / "ring.txt").write_text("".join(edges))

    def command(self, *options):
        """Four cells and three replicates."""
        design = "--vary", f"{TAG}=1,2,3,4", "--replicates", "3"
        return ["sweep", str(self.file), *design, "--out", str(self.out), *map(str, options)]

    def start(self, *options, **popen):
        command = [sys.executable, "-m", "agents_sim", *self.command(*options)]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen)

    def tell(self, act, tag):
        (self.notes / f"{act}-{tag}").touch()

    def relent(self):
        for path in self.notes.glob("*-*"):
            path.unlink()

    def played(self):
        """(tag, a number that is the replicate's own, process, threads) for each run begun."""
        return [tuple(line.split()) for line in (self.notes / "runs").read_text().splitlines()]


def tables(folder):
    return {name: (folder / name).read_bytes() for name in TABLES}


def sql(folder, statement, *arguments):
    with closing(sqlite3.connect(folder / "sweep.sqlite")) as database, database:
        return database.execute(statement, arguments).fetchall()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
