"""The Mesa model. It keeps the state in arrays, and a step is a few phases over all of them."""

import operator
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np

from agents_sim.arrays import Floats, Indices
from agents_sim.errors import InputError, unknown
from agents_sim.simulation.agents import Principal
from agents_sim.simulation.frames import Labeller
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.observers import Observers
from agents_sim.simulation.placement import NOBODY
from agents_sim.simulation.providers import Providers
from agents_sim.simulation.records import Columns, Log
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.world import draw_world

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
            scenario = scenario.with_values(
                {"seed": rng if isinstance(rng, str) else operator.index(rng)}
            )
        luck = Luck(scenario.seed, replicate)
        super().__init__(rng=luck.key(Purpose.MESA) % 2**63)
        self._trust_scenario, self.replicate = scenario, replicate
        self.world = draw_world(scenario, luck)
        self.providers = Providers(scenario, self.world, luck)
        self.observers = {
            index: Observers(scenario, index, self.world, luck)
            for index, group in enumerate(scenario.agents)
            if group.estimator
        }
        self.log = Log(scenario.outcomes)
        self.steps_done, self.is_stepping = 0, False
        self._snapshot_interval = scenario.snapshot_interval
        self._create_agents(agent_classes or {})

    def step(self) -> None:
        if self.is_stepping:
            raise RuntimeError("this model's last step was cut short. Make a new model.")
        self.is_stepping = True
        with self.log.whole_step():
            self._play(self.steps_done + 1)
            self.steps_done += 1
        self.is_stepping = False
        if self.steps_done == self.scenario.steps:
            self.running = False

    def _play(self, step: int) -> None:
        groups = self.observers.values()
        self._step_agents()
        self.providers.begin(step)
        if step % self._snapshot_interval == 0:
            for group in groups:
                group.snapshot(step, self.providers, self.log)
        visits = self.log.interactions.extend(sum([group.choose() for group in groups]))
        row = 0
        for group in groups:
            row = group.record(step, self.providers, visits, row, self.log)
        self.providers.serve(step, visits)
        for group in groups:
            group.learn(visits)

    def run(self, steps: int | None = None) -> "TrustModel":
        """Take this many more steps, or else go on while `running`: to the scenario's end."""
        if steps is None:
            self.run_model()
        for _ in range(steps or 0):
            self.step()
        return self

    @property
    def scenario(self) -> Scenario:
        return self._trust_scenario

    @scenario.setter
    def scenario(self, _: object) -> None:
        if hasattr(self, "_trust_scenario"):  # Until then it is Mesa, setting one of its own.
            raise AttributeError("a model keeps its scenario. Make a new model for another.")

    @cached_property
    def graph(self) -> "nx.Graph[Any]":
        """The topology, frozen. Each node has its `agent` and its `group`."""
        import networkx as nx

        graph = self.world.network.to_networkx()
        for agent in self._principals.values():
            graph.nodes[agent.node].update(agent=agent, group=agent.group)
        return nx.freeze(graph)  # type: ignore[no-any-return]

    def agent_at(self, node: Hashable) -> Principal:
        if node not in self._principals:
            raise InputError(unknown("occupied node", node, list(self._principals)[:10_000]))
        return self._principals[node]

    def trust(self, observer: Principal | Hashable, provider: Principal | Hashable) -> Floats:
        """The distribution that an observer now expects of a provider. Give agents or nodes."""
        group, pair = self._find_pair(observer, provider)
        trust: Floats = group.options.trust(np.array([pair - group.pairs.start], np.int32))[0]
        return trust

    def history(self, observer: Principal | Hashable, provider: Principal | Hashable) -> list[int]:
        """The outcomes that an observer has had from a provider, oldest first."""
        log = self.log.read().interactions
        outcomes: list[int] = log["outcome"][
            log["pair"] == self._find_pair(observer, provider)[1]
        ].tolist()
        return outcomes

    def interactions(self) -> "pd.DataFrame":
        """A row for each interaction so far, with the prediction, the truth and the regret."""
        return self._frame(self.log.read().interactions)

    def declines(self) -> "pd.DataFrame":
        """A row for each time that an observer chose not to interact."""
        return self._frame(self.log.read().declines)

    def snapshots(self) -> "pd.DataFrame":
        """Sampled observers' trust in each of their providers, beside the truth."""
        return self._frame(self.log.read().snapshots)

    def pairs_of(self, row: int) -> Indices:
        """The rows of `world.pairs` in which node number `row` is the observer."""
        group = self.observers.get(int(self.world.group_of_node[row]))
        return group.options_of(row) + group.pairs.start if group else np.empty(0, np.int32)

    def _find_pair(self, *ends: Principal | Hashable) -> tuple[Observers, int]:
        observer, provider = (
            end if isinstance(end, Principal) else self.agent_at(end) for end in ends
        )
        pairs = self.pairs_of(observer._row)
        for pair in pairs[self.world.pairs[pairs, 1] == provider._row]:
            return self.observers[int(self.world.group_of_node[observer._row])], int(pair)
        raise InputError(f"{observer} cannot use {provider}. Pick one of its .providers.")

    def _frame(self, columns: Columns) -> "pd.DataFrame":
        labeller = Labeller(self.world, [group.name for group in self.scenario.agents])
        frame: pd.DataFrame = labeller.table(columns).to_pandas()
        return frame

    def _create_agents(self, by_name: Mapping[str, type[Principal]]) -> None:
        names = [group.name for group in self.scenario.agents]
        for name in by_name.keys() - names:
            raise InputError(f"agent_classes: {unknown('group', name, names)}")
        classes = [by_name.get(name, Principal) for name in names]
        ids = self.world.network.ids
        self._principals = {
            ids[row]: classes[group](self, row)
            for row, group in enumerate(self.world.group_of_node.tolist())
            if group != NOBODY
        }
        for index, group in self.observers.items():
            if classes[index].choose is not Principal.choose:
                group.defer_to([self._principals[ids[row]] for row in group.options.observers])

    def _step_agents(self) -> None:
        """Step the agents whose class has a `step` of its own, principals or not."""
        for kind, agents in list(self.agents_by_type.items()):
            if kind.step not in (Principal.step, mesa.Agent.step):
                agents.shuffle_do("step")
