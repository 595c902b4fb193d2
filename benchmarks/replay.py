"""Times replaying a large log with Beta-decay, beside pandas merely reading the same CSV.

Run it with: python benchmarks/replay.py [--rows 10000000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import agents_sim as sim

PRINCIPALS = 10_000


def services(rows: int, rng: np.random.Generator) -> dict[str, object]:
    names = pa.array([f"service-{number}" for number in range(PRINCIPALS)])
    seconds = 1_600_000_000 + np.cumsum(rng.integers(0, 5, rows))
    return {
        "time": pa.array(seconds, pa.timestamp("s")),
        "principal": names.take(rng.integers(0, PRINCIPALS, rows)),
        "outcome": pa.array(["failed", "ok"]).take(rng.binomial(1, 0.9, rows)),
    }


def ratings(rows: int, rng: np.random.Generator) -> dict[str, object]:
    return {
        "time": 1_600_000_000 + np.cumsum(rng.integers(0, 5, rows)),
        "principal": rng.integers(0, PRINCIPALS, rows),
        "outcome": rng.integers(-2, 11, rows),
    }


def shuffled_ratings(rows: int, rng: np.random.Generator) -> dict[str, object]:
    columns = ratings(rows, rng)
    return columns | {"time": rng.permutation(columns["time"])}


def latencies(rows: int, rng: np.random.Generator) -> dict[str, object]:
    return services(rows, rng) | {"outcome": rng.lognormal(4, 1, rows).round(4)}


def day_first(rows: int, rng: np.random.Generator) -> dict[str, object]:
    columns = services(rows, rng)
    dates = columns["time"].cast(pa.string())
    return columns | {"time": pc.replace_substring_regex(dates, r"(....)-(..)-(..)", r"\3/\2/\1")}


LOGS = {
    "ISO dates, names and words": (services, "ok"),
    "whole numbers": (ratings, ">0"),
    "whole numbers, shuffled": (shuffled_ratings, ">0"),
    "ISO dates, names and latencies": (latencies, "<200"),
    "day-first dates, names and words": (day_first, "ok"),
}


def fastest(*jobs: Callable[[], object], repeats: int) -> list[float]:
    """The jobs take turns, so that a busy spell slows them alike."""
    seconds = np.empty((repeats, len(jobs)))
    for repeat, job in np.ndindex(seconds.shape):
        start = time.perf_counter()
        jobs[job]()
        seconds[repeat, job] = time.perf_counter() - start
    return seconds.min(axis=0).tolist()


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def league(path: Path, options: dict[str, str]) -> pd.DataFrame:
    return sim.replay(path, "beta-decay", **options).league


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    print(f"{arguments.rows:,} rows, {PRINCIPALS:,} principals, pandas {pd.__version__}. Seconds.")
    print(f"{'':34}{'in Python':>24}{'as whole commands':>24}")
    print(f"{'Columns':34}" + f"{'pandas':>10}{'replay':>7}{'ratio':>7}" * 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, (make, success) in LOGS.items():
            table = pa.table(make(arguments.rows, np.random.default_rng(1)))
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            options = {column: column for column in table.column_names} | {"success": success}
            flags = [f"--{key}={value}" for key, value in options.items()]
            seconds = fastest(
                partial(pd.read_csv, path),
                partial(league, path, options),
                partial(python, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", path),
                partial(
                    python, "-m", "agents_sim", "replay", path, "--estimator=beta-decay", *flags
                ),
                repeats=arguments.repeats,
            )
            pairs = zip(seconds[::2], seconds[1::2], strict=True)
            cells = [f"{read:10.2f}{ours:7.2f}{ours / read:7.2f}" for read, ours in pairs]
            print(f"{name:34}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
