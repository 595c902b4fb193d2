"""A real scheduler and two workers, on loopback, in folders of their own."""

import json
import socket
import subprocess
import sys

import pandas as pd
import pytest
from sweeping import tables, wait_until

import agents_sim as sim

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    """Starts a scheduler and some workers, and gives its address and its process."""
    file, started = tmp_path_factory.mktemp("scheduler") / "scheduler.json", []

    def start_one(*arguments):
        private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments, *private, "--scheduler-file", file]
        folder = tmp_path_factory.mktemp("machine")
        started.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    def start(workers):
        start_one("scheduler", "--port", "0")
        for _ in range(workers):
            start_one("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, timeout=120) as client:
            wait_until(lambda: len(client.nthreads()) == workers)
        return address, started[0]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_local_tables(uninterrupted, project, cluster, cli, monkeypatch):
    from agents_sim.sweeps.cluster import ClusterEngine

    scheduler, _ = cluster(workers=2)
    submit = ClusterEngine.submit

    def submit_with_no_inputs_on_disk(self, tasks):
        for path in [*project.folder.glob("*.*"), *project.out.glob("inputs/*/*")]:
            path.unlink()
        return submit(self, tasks)

    monkeypatch.setattr(ClusterEngine, "submit", submit_with_no_inputs_on_disk)
    project.tell("kill-parent-once", 4)  # The parent is the Dask worker.
    result = cli(*project.command("--scheduler", scheduler, "--keep-logs"))
    assert result.exit_code == 0
    assert "Workers: 2" in result.output
    assert not (project.notes / "kill-parent-once-4").exists()
    assert len({process for _, _, process, _ in project.played()}) == 2

    found = tables(project.out)
    with_logs = found.pop("results.csv").splitlines()
    assert found.items() <= uninterrupted.items()
    assert [line.rpartition(b",")[0] for line in with_logs] == uninterrupted[
        "results.csv"
    ].splitlines()
    row = pd.read_csv(project.out / "results.csv").iloc[-1]
    logged = sim.analyze(project.out / row.log).replicates.iloc[0]
    assert (logged.replicate, logged.regret) == (3, pytest.approx(row.regret))
    with distributed.Client(scheduler) as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any("agents-sim" in name for names in plugins.values() for name in names)


def test_losing_the_scheduler_is_a_clear_error(market, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("agents_sim.sweeps.cluster._SECONDS_BETWEEN_COUNTS", 0)
    monkeypatch.setattr("agents_sim.sweeps.cluster._SECONDS_TO_CONNECT", 2)
    address, process = cluster(workers=0)

    def lose_it(*_):
        process.kill()
        process.wait()

    with pytest.raises(sim.InputError, match="lost touch with the scheduler"):
        sim.sweep(market, replicates=2, out=tmp_path, scheduler=address, advance=lose_it)


def test_no_scheduler_is_a_clear_error(project, cli, monkeypatch):
    monkeypatch.setattr("agents_sim.sweeps.cluster._SECONDS_TO_CONNECT", 0.1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # It does not listen, so it refuses.
        result = cli(*project.command("--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}"))
    assert result.exit_code == 1
    assert "cannot reach a Dask scheduler" in result.output
    assert not project.out.exists()


def test_a_worker_with_other_releases_is_refused():
    from agents_sim.sweeps.cluster import _Outpost

    with pytest.raises(sim.InputError, match=r"Install numpy 0\.1 on every worker"):
        _Outpost({}, "numpy 0.1").play(None)
