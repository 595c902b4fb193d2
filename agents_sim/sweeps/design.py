"""What a sweep runs: its cells, each a set of values for the varied keys, and their replicates."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents_sim.errors import InputError, whole_number, within
from agents_sim.simulation.scenario import Scenario
from agents_sim.sweeps import sampling, sweep_files
from agents_sim.sweeps.labels import Named, label
from agents_sim.values import normal_key

if TYPE_CHECKING:
    from agents_sim.sweeps.results import SweepResults

MAX_CELLS = 1_000_000
MAX_RUNS = 10_000_000
MAX_WORKERS = 1024
Source = Scenario | str | PathLike[str] | None


class Cell(NamedTuple):
    values: dict[str, Any]
    labels: dict[str, Any]
    """The values as the tables show them."""


class Sweep:
    """Every case, at every sampled point, with every combination of the values in `vary`.

    Args:
        scenario: A scenario or its file. By default, the starter.
        vary: The values of each dotted key, which make a grid. A mapping gives each a name.
        cases: Values that go together, a mapping for each case.
        sample: The range of each key that is sampled, such as `(0.1, 0.9)` or `(1, 100, "log")`.
        points: How many points to sample. By default, 32.
        method: "sobol", the default, or "latin-hypercube".
        replicates: Runs of each cell. By default, as many as the scenario has.
    """

    def __init__(
        self,
        scenario: Source = None,
        vary: Mapping[str, Iterable[Any]] | None = None,
        *,
        cases: Iterable[Mapping[str, Any]] = (),
        sample: Mapping[str, Any] | None = None,
        points: int | None = None,
        method: str | None = None,
        replicates: int | None = None,
    ) -> None:
        self.scenario = scenario if isinstance(scenario, Scenario) else Scenario.load(scenario)
        self.vary = {key: _listed(key, values) for key, values in (vary or {}).items()}
        self.cases = [dict(case) for case in cases]
        self.sample = {key: sampling.Range.of(key, ends) for key, ends in (sample or {}).items()}
        if not self.sample and (points, method) != (None, None):
            raise InputError("there is no range to sample. Add one, as in --sample steps=100..900.")
        self.points = whole_number("points", 32 if points is None else points, 1, MAX_CELLS)
        self.method = sampling.method_named(method or "sobol")
        if replicates is None:
            replicates = self.scenario.replicates
        self.replicates = whole_number("replicates", replicates, 1, 100_000)
        in_cases = dict.fromkeys(key for case in self.cases for key in case)
        self.keys = [*in_cases, *self.sample, *self.vary]
        grid = math.prod(map(len, self.vary.values()))
        self._cells = max(len(self.cases), 1) * (self.points if self.sample else 1) * grid
        self._check()

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        values: Mapping[str, Any] | None = None,
        **design: Any,
    ) -> "Sweep":
        """Read a sweep file or a scenario, set `values` in it, and add to the design."""
        scenario, written = sweep_files.read(path, values or {})
        given = {name: value for name, value in design.items() if value is not None}
        for name in ("vary", "sample"):
            given[name] = {**written.get(name, {}), **given.get(name, {})}
        with within(path) if written else nullcontext():
            return cls(scenario, **written | given)

    def __len__(self) -> int:
        """The number of cells."""
        return self._cells

    def cells(self) -> Iterator[Cell]:
        """In order, with the last key changing fastest."""
        for case in self.cases or [{}]:
            for point in sampling.draw(self.sample, self.points, self.method, self.scenario.seed):
                for values in itertools.product(*self.vary.values()):
                    given = case | point | dict(zip(self.vary, values, strict=True))
                    yield Cell(
                        {key: _bare(value) for key, value in given.items()},
                        {key: label(value) for key, value in given.items()},
                    )

    def run(
        self,
        out: str | PathLike[str],
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        keep_logs: bool = False,
        update: bool = False,
        overwrite: bool = False,
        advance: Callable[[int, int], object] = lambda done, total: None,
        tell: Callable[[str], object] = lambda message: None,
    ) -> "SweepResults":
        """Play the runs that the folder `out` lacks, and write its tables and report.

        Args:
            workers: Local processes. By default, one for each core.
            scheduler: The address of a Dask scheduler, whose workers then play the runs.
            keep_logs: Also keep a run folder, with the full log, for each run.
            update: If the scenario or an input has changed, play again the runs that it affects.
            overwrite: Discard whatever sweep is in `out`.
            advance: Called with the runs done so far and their total.
            tell: Called with a line of news.
        """
        from agents_sim.sweeps import coordinator

        if workers is not None and scheduler:
            raise InputError(
                "a cluster has its own workers. Give workers or a scheduler, not both."
            )
        workers = None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
        options = coordinator.Options(workers, scheduler, keep_logs, update, overwrite)
        results = coordinator.run(self, Path(out), options, advance, tell)
        if results.failed:
            warnings.warn(results.notes[0], FailedRunsWarning, stacklevel=2)
        return results

    def _check(self) -> None:
        if not self.keys and self.replicates == 1:
            raise InputError("there is nothing to vary. Add values, as in --vary steps=100,200.")
        spellings = [normal_key(key) for key in self.keys]
        for key, spelling in zip(self.keys, spellings, strict=True):
            if spelling in ("replicates", "title"):
                raise InputError(f"{key} belongs to the whole sweep, and cannot be varied.")
            if spellings.count(spelling) > 1:
                raise InputError(f"{key} is varied twice. Keep one.")
        cells = self._cells
        if cells > MAX_CELLS or cells * self.replicates > MAX_RUNS:
            raise InputError(
                f"the sweep has {cells:,} cells and {cells * self.replicates:,} runs, and the "
                f"limits are {MAX_CELLS:,} and {MAX_RUNS:,}. Use fewer values, or sample them."
            )


class FailedRunsWarning(UserWarning):
    """Some runs raised an error, so the tables lack them."""


def sweep(
    scenario: Source = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    out: str | PathLike[str],
    **options: Any,
) -> "SweepResults":
    """Run a scenario, or a sweep file, into `out`. Takes the options of `Sweep` and its `run`."""
    design = {name: options.pop(name) for name in sweep_files.DESIGN if name in options}
    if isinstance(scenario, Scenario):
        return Sweep(scenario, vary, **design).run(out, **options)
    return Sweep.load(scenario, vary=vary, **design).run(out, **options)


def _listed(key: str, given: Any) -> list[Any]:
    if isinstance(given, Mapping) and not given.keys() & {"kind", "file"}:
        given = [Named(name, value) for name, value in given.items()]
    if isinstance(given, str | Mapping | set) or not isinstance(given, Iterable):
        raise InputError(f"{key}: needs a list of values, such as [{given!r:.60}].")
    values = list(itertools.islice(given, MAX_CELLS + 1))
    if not values:
        raise InputError(f"{key}: has no values. Give at least one.")
    name, uses = Counter(map(label, values)).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{key}: has the value {name!r} twice. Keep one, or give them names.")
    return values


def _bare(value: Any) -> Any:
    while isinstance(value, Named):
        value = value.value
    return value.item() if isinstance(value, np.generic) else value
