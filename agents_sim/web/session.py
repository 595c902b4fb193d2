"""One tab's model, with all that the page shows of it."""

import re
import threading
from collections.abc import Sequence
from typing import TypedDict

import mesa
import numpy as np

from agents_sim.analysis import traces
from agents_sim.arrays import Indices
from agents_sim.errors import InputError
from agents_sim.estimators import ESTIMATORS
from agents_sim.simulation.consistency import expected_size
from agents_sim.simulation.model import TrustModel
from agents_sim.simulation.scenario import Scenario
from agents_sim.specs import Spec
from agents_sim.storage.runs import ModelRun
from agents_sim.web.diary import NO_VISIT, WINDOW, Diary
from agents_sim.web.inspector import Inspector
from agents_sim.web.scoreboard import Scoreboard
from agents_sim.web.stage import Stage, among

MOST_AGENTS, MOST_EDGES = 200_000, 5_000_000
_VISITS_TO_SCOUT = 400_000
_BETWEEN_SPECS = re.compile(r"[\s,;]++(?![\w-]+=)")


class Choices(TypedDict):
    """What outlasts a reset. Mesa hands a plain dict on to each new model, and shows no control."""

    scenario: Scenario
    compared: Sequence[Spec]
    pair: tuple[int, ...]
    """The serials of the observer and the provider to inspect at the start."""


def opening(scenario: Scenario, compared: Sequence[Spec] | None = None) -> Choices:
    """Choices that show a scenario well."""
    _check_size(scenario)
    if compared is None:
        compared = [ESTIMATORS.spec(name) for name in ("beta", "beta-decay", "hmm")]
    return Choices(scenario=scenario, compared=compared, pair=_telling_pair(scenario))


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


class Session(mesa.Model):  # type: ignore[misc]
    """What SolaraViz plays and resets. It does so on a thread of its own, so hold `lock`."""

    running: bool

    def __init__(self, choices: Choices) -> None:
        super().__init__(rng=0)
        self.choices, self.lock = choices, threading.RLock()
        self.model = model = TrustModel(choices["scenario"])
        self.scoreboard, self.diary = Scoreboard(model), Diary()
        self.stage = Stage(model.world, choices["pair"])
        self.inspector: Inspector | None = None
        self.failure = ""
        self._inspect(model.world.pair_between(*choices["pair"]))

    def step(self) -> None:
        with self.lock:
            if not self.running:
                return
            try:
                self._play()
            except Exception as error:  # A plug-in may raise anything, and the page must live on.
                self.failure = f"The model stopped. {explain(error)}"
            self.running = self.model.running and not self.failure

    def close(self) -> None:
        """Stop for good. Mesa would otherwise play on after the tab has gone."""
        self.running = False

    def providers_of(self, observer: int) -> list[int]:
        world = self.model.world
        serials: list[int] = world.serials[
            world.pairs[world.pairs_of_observer(observer), 1]
        ].tolist()
        return serials

    def inspect(self, observer: int, provider: int | None = None) -> None:
        """By serial. The provider is by default the one that the observer has just visited."""
        with self.lock:
            world = self.model.world
            rows = world.pairs_of_observer(observer)
            if provider is not None:
                rows = rows[world.serials[world.pairs[rows, 1]] == provider]
            if not len(rows):
                raise InputError("is not an observer with a provider. Pick a dot in the network.")
            row = self._liveliest(rows)
            ends = tuple(world.serials[world.pairs[row]].tolist())
            if row not in self.stage.pairs:
                self._move_the_stage(ends)
            self._inspect(row)
            if self.model.first_world is world:
                self.choices["pair"] = ends

    def pick(self, point: tuple[float, float]) -> None:
        """Inspect the node nearest to a point on the stage: as the provider, if it can be."""
        with self.lock:
            stage = self.stage
            if self.failure or not len(stage.pairs):
                return
            node = stage.nearest(point)
            uses, is_used = (stage.serials[stage.ends] == node).T
            if self.inspector and node in self.providers_of(self.inspector.observer):
                self.inspect(self.inspector.observer, node)
            elif len(rows := stage.pairs[uses if uses.any() else is_used]):
                self.inspect(*stage.world.serials[stage.world.pairs[self._liveliest(rows)]])

    def compare(self, estimators: str) -> None:
        """Specs, with spaces or commas between them."""
        given = _BETWEEN_SPECS.split(re.sub(r"\s*([:=])\s*", r"\1", estimators))
        specs = [ESTIMATORS.spec(spec) for spec in given if spec]
        with self.lock:
            if shown := self.inspector:
                row = self.model.world.pair_between(shown.observer, shown.provider)
                self.inspector = Inspector(self.model, row, specs, self.diary)
            self.choices["compared"] = specs

    def _play(self) -> None:
        model, stage = self.model, self.stage
        model.step()
        records = model.log.drain()
        self.scoreboard.add(records)
        stage.follow(model.world)
        moment = self.diary.note(model, stage.pairs, records.interactions)
        if self.inspector and self.inspector.pair in moment.pairs:
            self.inspector.follow(moment)
        else:
            self._find_another_pair()

    def _find_another_pair(self) -> None:
        """Stay with the observer, if that is still there."""
        observer, self.inspector = self.inspector.observer if self.inspector else -1, None
        world = self.model.world
        if len(world.pairs) and not len(self.stage.pairs):  # The neighbourhood has died out.
            self._move_the_stage(tuple(world.serials[world.pairs[0]]))
        if len(rows := self.stage.pairs):
            its_own = rows[world.serials[world.pairs[rows, 0]] == observer]
            self._inspect(self._liveliest(its_own if len(its_own) else rows))

    def _inspect(self, row: int) -> None:
        self.inspector = Inspector(self.model, row, self.choices["compared"], self.diary)

    def _liveliest(self, rows: Indices) -> int:
        """One of these pairs that met in the last step, or else the first."""
        if self.diary.moments:
            met = self.stage.pairs[self.diary.moments[-1].outcomes != NO_VISIT]
            rows = np.concatenate([np.intersect1d(rows, met), rows])
        return int(rows[0])

    def _move_the_stage(self, centre: tuple[int, ...]) -> None:
        """The diary knows nothing of these nodes, but the same seed plays the same past."""
        stage, diary = Stage(self.model.world, centre), Diary()
        past = TrustModel(self.model.scenario)
        for _ in range(self.model.steps_done):
            past.step()
            rows = among(past.world, stage.serials, past.world.pairs)
            diary.note(past, rows, past.log.drain().interactions)
        self.stage, self.diary = stage, diary


def _telling_pair(scenario: Scenario) -> tuple[int, ...]:
    """Look ahead for a pair that will meet often while the truth changes."""
    scout = TrustModel(scenario)
    world = scout.first_world
    scout.run(min(scenario.steps, WINDOW, 1 + _VISITS_TO_SCOUT // len(world.nodes)))
    trace = traces.trace(ModelRun(scout), scout.replicate, world, None, None)
    return world.network.serial_of(trace.observer), world.network.serial_of(trace.provider)


def _check_size(scenario: Scenario) -> None:
    if isinstance(scenario.network, Spec):
        nodes, edges = expected_size(scenario)
        if nodes > MOST_AGENTS or edges > MOST_EDGES:
            raise InputError(
                f"the page shows up to {MOST_AGENTS:,} agents and {MOST_EDGES:,} edges, and this "
                f"has {nodes:,} and about {edges:,.0f}. Make it smaller, or use agents-sim run."
            )
