"""The Mesa model. It keeps the state in arrays, and a step is a few phases over all of them."""

import operator
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np

from agents_sim.arrays import Floats, Indices
from agents_sim.errors import InputError
from agents_sim.simulation.agents import Principal
from agents_sim.simulation.casting import Casting
from agents_sim.simulation.frames import Labeller
from agents_sim.simulation.lookup import positions
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.observers import Observers
from agents_sim.simulation.providers import Providers
from agents_sim.simulation.records import Log
from agents_sim.simulation.reputation.grapevine import Grapevine
from agents_sim.simulation.roster import Roster
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.turnover import Change, Turnover
from agents_sim.simulation.world import World

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


class TrustModel(mesa.Model):  # type: ignore[misc]
    """One replicate of a scenario.

    Args:
        rng: The seed, which fixes everything. By default, the scenario's.
        replicate: Each number from 1 up gives another world from the same seed.
        agent_classes: A subclass of `Principal` for any group, by the group's name.
    """

    def __init__(
        self,
        scenario: Scenario,
        rng: int | str | np.integer[Any] | np.random.Generator | None = None,
        *,
        replicate: int = 1,
        agent_classes: Mapping[str, type[Principal]] | None = None,
    ) -> None:
        if isinstance(rng, np.random.Generator):
            rng = rng.integers(2**63)
        if rng is not None:
            seed = rng if isinstance(rng, str) else operator.index(rng)
            scenario = scenario.with_values({"seed": seed})
        luck = Luck(scenario.seed, replicate)
        super().__init__(rng=luck.key(Purpose.MESA) % 2**63)
        self._trust_scenario, self.replicate = scenario, replicate
        self.steps_done, self.is_stepping = 0, False
        self._snapshot_interval, self._is_open = scenario.snapshot_interval, scenario.is_open

        casting = Casting(scenario, luck)
        self._world = self.first_world = world = casting.first_world
        self.log = Log(scenario.outcomes)
        self.providers = Providers(scenario, world, luck)
        self.observers = {
            index: Observers(scenario, index, world, self.providers, luck)
            for index, group in enumerate(scenario.agents)
            if group.estimator
        }
        self._grapevine = (
            Grapevine(scenario, world, self.observers, luck) if scenario.has_reputation else None
        )
        self._turnover = Turnover(scenario, casting, luck, self.log)
        self._dropped = np.empty(0, np.int32)
        self.roster = Roster(self, agent_classes or {})
        self.roster.update(world, joined=world.nodes, left=world.nodes[:0])

    def step(self) -> None:
        if self.is_stepping:
            raise RuntimeError("this model's last step was cut short. Make a new model.")
        self.is_stepping, step = True, self.steps_done + 1
        try:
            self._play(step)
        except BaseException:
            self.log.forget(step)
            raise
        self.steps_done, self.is_stepping = step, False
        if step == self.scenario.steps:
            self.running = False

    def _play(self, step: int) -> None:
        groups = self.observers.values()
        self.roster.step_agents()
        self._join_and_leave(step)
        self.providers.begin(step)
        if self._grapevine:
            self._grapevine.consult(step, self.log)
        if step % self._snapshot_interval == 0:
            self._take_snapshots(step)
        for group in groups:
            group.choose()
        if self.providers.have_capacities:
            self._queue(step)
        visits = self.log.interactions.extend(step, sum([len(group.taken) for group in groups]))
        row = 0
        for group in groups:
            row = group.record(step, visits, row, self.log)
        self.providers.serve(step, visits)
        self._world.name_pairs(visits["pair"])
        for group in groups:
            group.learn(visits)
        if self._is_open:
            self._dropped = np.concatenate([group.disappointments() for group in groups])
            self._world.name_pairs(self._dropped)

    def _join_and_leave(self, step: int) -> None:
        self._see_off_the_removed()
        if self._is_open:
            serials = self._world.renamed
            rows = self._dropped if serials is None else positions(serials, self._dropped)
            if change := self._turnover.step(self._world, step, rows[rows >= 0]):
                self._follow(change, step)

    def _see_off_the_removed(self) -> None:
        if self.roster.removed:
            step = self.steps_done + 1
            self._follow(self._turnover.remove(self._world, step, self.roster.removed), step)

    def _follow(self, change: Change, step: int) -> None:
        self._world = world = change.world
        self.providers.follow(world, change.sources)
        for group in self.observers.values():
            group.follow(world, change.sources, step)
        if self._grapevine:
            self._grapevine.follow(world, change.sources, step)
        self.roster.update(world, change.joined, change.left)

    def _take_snapshots(self, step: int) -> None:
        for group in self.observers.values():
            group.snapshot(step, self.log)
        if self._grapevine:
            self._grapevine.audit(step, self.providers, self.log)

    def _queue(self, step: int) -> None:
        wishes = [group.taken + group.pairs.start for group in self.observers.values()]
        refused = self.providers.turned_away(step, np.concatenate(wishes))
        parts = np.split(refused, np.cumsum([len(pairs) for pairs in wishes])[:-1])
        for group, part in zip(self.observers.values(), parts, strict=True):
            group.turn_away(part)

    def run(self, steps: int | None = None) -> "TrustModel":
        """Take this many more steps, or else go on while `running`: to the scenario's end."""
        if steps is None:
            self.run_model()
        for _ in range(steps or 0):
            self.step()
        return self

    def discard(self) -> None:
        """Free the memory now. A model is a cycle, which Python may be slow to collect."""
        self.__dict__.clear()

    @property
    def scenario(self) -> Scenario:
        return self._trust_scenario

    @scenario.setter
    def scenario(self, _: object) -> None:
        if hasattr(self, "_trust_scenario"):  # Until then it is Mesa, setting one of its own.
            raise AttributeError("a model keeps its scenario. Make a new model for another.")

    @property
    def world(self) -> World:
        if not self.is_stepping:
            self._see_off_the_removed()
        return self._world

    @property
    def graph(self) -> "nx.Graph[Any]":
        """The topology as it is now, frozen. Each node has its `agent` and its `group`."""
        return self.roster.graph(self.world)

    def agent_at(self, node: Hashable) -> Principal:
        return self.roster.at(node)

    def trust(self, observer: Principal | Hashable, provider: Principal | Hashable) -> Floats:
        """The distribution that an observer now expects of a provider. Give agents or nodes."""
        group, pair = self._find_pair(observer, provider)
        trust: Floats = group.options.trust(pair - group.pairs.start)[0]
        return trust

    def history(self, observer: Principal | Hashable, provider: Principal | Hashable) -> list[int]:
        """The outcomes that an observer has had from a provider, oldest first."""
        _, pair = self._find_pair(observer, provider)
        self._world.name_pairs(pair)
        return self.log.history(int(pair[0]))

    def interactions(self) -> "pd.DataFrame":
        """A row for each interaction so far, with the prediction, the truth and the regret."""
        return self.table("interactions")

    def table(self, name: str) -> "pd.DataFrame":
        """Any table of the log: `declines`, `snapshots`, `turnover`, `links` and so on."""
        return Labeller(self.first_world, self.scenario).frame(self.log.read(), name)

    def _find_pair(self, *ends: Principal | Hashable) -> tuple[Observers, Indices]:
        observer, provider = (e if isinstance(e, Principal) else self.agent_at(e) for e in ends)
        world = self.world
        if (row := world.pair_between(observer.serial, provider.serial)) < 0:
            raise InputError(f"{observer} cannot use {provider}. Pick one of its .providers.")
        group = int(world.group_of_node[world.pairs[row, 0]])
        return self.observers[group], np.array([row], np.int32)
