import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from sweeping import MARKET, Project, tables
from typer.testing import CliRunner

import agents_sim as sim
from agents_sim.cli import app
from agents_sim.sweeps import crew, engines, worker


@contextmanager
def _isolated(*, in_process):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        if in_process:

            def play(self, task):
                folder, *roots = self._arguments
                if isinstance(reply := worker.Player(Path(folder), roots).play(task), OSError):
                    raise reply
                return reply

            patch.setattr(crew.Crew, "play", play)
            patch.setattr(engines, "_cores", lambda: 1)
        yield
    for name in ("sweep_probe", "sweep_probe_settings"):
        sys.modules.pop(name, None)


@pytest.fixture
def in_process():
    """Play runs in this process, which spares the second or two that a worker takes to start."""
    with _isolated(in_process=True):
        yield


@pytest.fixture(autouse=True)
def _no_figures(request, monkeypatch):
    """Only the tests of reports wait for them to be drawn."""
    if not getattr(request.module, "DRAWS", False):
        monkeypatch.setattr("agents_sim.sweeps.report.write_report", lambda *_: None)


@pytest.fixture
def project(tmp_path):
    with _isolated(in_process=False):
        yield Project(tmp_path)


@pytest.fixture
def market():
    return sim.Scenario.parse(MARKET, Path())


@pytest.fixture(scope="session")
def cli():
    def invoke(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory, cli):
    """The tables of the project's sweep when nothing goes wrong."""
    with _isolated(in_process=True):
        project = Project(tmp_path_factory.mktemp("reference"))
        assert cli(*project.command()).exit_code == 0
        return tables(project.out)
