"""Real processes, interrupted, killed and starved."""

import errno
import math
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from collections import Counter

import pandas as pd
import psutil
import pytest
from sweeping import MARKET, TAG, sql, tables, wait_until

import agents_sim as sim
from agents_sim.sweeps import SweepResults, crew, ledger, worker
from agents_sim.sweeps.design import FailedRunsWarning


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_interrupted_then_killed_then_resumed(uninterrupted, project, cli):
    for tag, stop in (2, signal.SIGINT), (4, signal.SIGKILL):
        project.relent()
        project.tell("hang", tag)
        sweep = project.start("--workers", 1)
        try:
            wait_until(lambda tag=tag: str(tag) in [run[0] for run in project.played()])
            wait_until(lambda tag=tag: SweepResults(project.out).finished == tag - 1)
            second = cli(*project.command())
            assert second.exit_code == 1
            assert "another sweep is running" in second.output
            sweep.send_signal(stop)
            _, messages = sweep.communicate(timeout=60)
        finally:
            sweep.kill()
        wait_until(lambda: is_gone(project.played()[-1][2]))  # Although its run still hangs.
        assert "Traceback" not in messages
        assert sweep.returncode == (130 if stop == signal.SIGINT else -stop)
        assert ("repeat the command" in messages) == (stop == signal.SIGINT)

    project.relent()
    assert cli(*project.command("--workers", 2)).exit_code == 0
    assert tables(project.out) == uninterrupted
    attempts = Counter(run[:2] for run in project.played())
    assert len(attempts) == 12
    assert sorted(tag for (tag, _), count in attempts.items() if count > 1) == ["2", "4"]
    assert {threads for *_, threads in project.played()} == {"1"}


def test_a_kill_within_a_transaction_loses_nothing(uninterrupted, project, in_process, cli):
    cli(*project.command())
    killed_while_writing = """if True:
        import os, sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE runs SET result = zeroblob(100000)")
        os.kill(os.getpid(), 9)
    """
    subprocess.run([sys.executable, "-c", killed_while_writing, project.out / "sweep.sqlite"])
    assert (project.out / "sweep.sqlite-journal").exists()
    (project.out / ".results.csv.123.tmp").write_text("cell,")
    assert SweepResults(project.out).finished == 12
    assert "Already done: 12" in cli(*project.command()).output
    assert tables(project.out) == uninterrupted
    assert not list(project.out.glob(".*.tmp"))


@pytest.mark.parametrize(
    "files", [[".sweep.lock"], ["manifest.json"], ["manifest.json", "sweep.sqlite"]]
)
def test_a_kill_while_the_folder_is_being_made(files, uninterrupted, project, in_process, cli):
    project.out.mkdir()
    for name in files:
        manifest = '{"kind": "agents-sim sweep", "format_version": 1}'
        (project.out / name).write_text(manifest if name == "manifest.json" else "")
    assert cli(*project.command()).exit_code == 0
    assert tables(project.out) == uninterrupted


def test_a_killed_workers_run_is_retried(uninterrupted, project, cli):
    project.tell("die-once", 2)
    assert cli(*project.command("--workers", 1)).exit_code == 0
    assert tables(project.out) == uninterrupted
    assert len(project.played()) == 13
    assert all(is_gone(run[2]) for run in project.played())


def test_a_run_that_kills_every_worker_is_recorded(project, monkeypatch):
    monkeypatch.setattr(crew, "ATTEMPTS", 2)
    project.tell("die", 2)
    with pytest.warns(FailedRunsWarning, match="died 2 times.*signal 9"):
        results = sim.sweep(project.file, {TAG: [1, 2]}, out=project.out, workers=1)
    assert list(results.results[TAG]) == [1]
    assert [run[0] for run in project.played()] == ["1", "2", "2"]


def test_a_run_that_raises_is_recorded_and_tried_next_time(uninterrupted, project, in_process, cli):
    project.tell("raise", 3)
    result = cli(*project.command())
    assert result.exit_code == 3
    assert "3 of 12 runs failed" in result.output
    failures = pd.read_csv(project.out / "failures.csv")
    assert list(failures[TAG]) == [3, 3, 3]
    assert set(failures.error) == {"ZeroDivisionError: as told"}
    assert "sweep_probe.py" in failures.traceback[0]
    assert list(pd.read_csv(project.out / "results.csv")[TAG]) == [1] * 3 + [2] * 3 + [4] * 3

    project.relent()
    assert cli(*project.command()).exit_code == 0
    assert len(project.played()) == 15
    assert tables(project.out) == uninterrupted
    assert not (project.out / "failures.csv").exists()


def test_a_full_disk_stops_the_sweep_and_spoils_nothing(uninterrupted, project, in_process, cli):
    cli(*project.command("--replicates", 1))
    room = (project.out / "sweep.sqlite").stat().st_size
    sweep = project.start(
        *("--workers", 1, "--replicates", 50),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    _, messages = sweep.communicate(timeout=120)
    assert sweep.returncode == 1
    assert "free space" in messages
    assert "Traceback" not in messages
    assert 4 <= SweepResults(project.out).finished < 200
    assert cli(*project.command()).exit_code == 0
    assert tables(project.out) == uninterrupted


def test_a_disk_that_fills_with_logs_fails_no_run(project, in_process, cli, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(worker, "_write_log", fill)
    result = cli(*project.command("--keep-logs"))
    assert result.exit_code == 1
    assert "No space left" in result.output
    assert sql(project.out, "SELECT * FROM runs") == []


def test_sqlite_running_out_of_room_is_a_full_disk(tmp_path):
    def overfill():
        with ledger.opened(tmp_path) as database:
            database.executescript("PRAGMA max_page_count = 2; CREATE TABLE a (b);")
            database.execute("INSERT INTO a VALUES (zeroblob(100000))")

    with pytest.raises(OSError, match="disk is full") as caught:
        overfill()
    assert not isinstance(caught.value, sqlite3.Error)
    assert caught.value.errno == errno.ENOSPC


def test_a_script_needs_no_main_guard_and_may_define_its_plug_ins(tmp_path):
    script = """
import agents_sim as sim

class Hopeful:
    def __init__(self, hope=0.5):
        self.hope = hope

    def predict(self, history):
        return [1 - self.hope, self.hope]

print("started")
scenario = sim.Scenario.load("market.toml")
vary = {"agents.buyers.estimator": {"class": Hopeful, "object": Hopeful(0.9)}}
print(*sim.sweep(scenario, vary, out="out", workers=1).results.log_loss)
"""
    (tmp_path / "script.py").write_text(script)
    (tmp_path / "market.toml").write_text(MARKET)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    started, even, hopeful = printed.split()
    successes = pd.read_csv(tmp_path / "out/results.csv").success_rate[1]
    assert started == "started"
    assert float(even) == pytest.approx(math.log(2))
    expected = -successes * math.log(0.9) - (1 - successes) * math.log(0.1)
    assert float(hopeful) == pytest.approx(expected)
