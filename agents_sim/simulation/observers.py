"""One observing group's part in each phase of a step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets
from agents_sim.compiled import kernel
from agents_sim.estimators import estimator
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.options import DECLINED, Options
from agents_sim.simulation.policies import as_policy
from agents_sim.simulation.providers import Providers
from agents_sim.simulation.records import Columns, Log, World
from agents_sim.simulation.scenario import Scenario

if TYPE_CHECKING:
    from agents_sim.simulation.agents import Principal

# In a dense network, fewer observers are followed, so that snapshots stay small beside the log.
_MOST_PAIRS_FOR_EACH_FOLLOWED = 50


class Observers:
    def __init__(self, scenario: Scenario, index: int, world: World, luck: Luck) -> None:
        group = scenario.agents[index]
        first, stop = np.searchsorted(world.group_of_node[world.pairs[:, 0]], [index, index + 1])
        self.pairs = slice(int(first), int(stop))
        """The group's rows of `World.pairs`, which are its options in order."""
        arcs = world.pairs[self.pairs]
        self.estimator = estimator(group.estimator, scenario.outcomes)
        if isinstance(self.estimator, Oracle):
            self.estimator.know(world.models, world.model_of_node[arcs[:, 1]])
        self.options = Options(
            arcs,
            Tracker(self.estimator, arcs[:, 0], scenario.clock),
            utilities=scenario.outcome_utilities,
            decline_utility=scenario.decline_utility,
            ids=world.network.ids,
            luck=luck,
            group=index,
        )
        self._policy = as_policy(group.policy_in_use.build())
        self._declines = self._policy.declines
        self._choosers: list[Principal] = []
        rng = luck.generator(Purpose.PANEL, index)
        self._panel = _draw_panel(self.options.offsets, scenario.snapshots.observers, rng)

    def defer_to(self, agents: Sequence["Principal"]) -> None:
        """Let these agents, one for each observer, override the policy's choice."""
        self._choosers = list(agents)
        self._declines |= any(agent.declines for agent in agents)

    def options_of(self, node: int) -> Indices:
        row = np.searchsorted(self.options.observers, np.int32(node))
        if node not in self.options.observers[row : row + 1]:
            return np.empty(0, np.int32)
        return np.arange(*self.options.offsets[row : row + 2], dtype=np.int32)

    def snapshot(self, step: int, providers: Providers, log: Log) -> None:
        rows = log.snapshots.extend(len(self._panel))
        rows["step"][:], rows["pair"][:] = step, self._panel + self.pairs.start
        rows["predicted"][:] = self.options.trust(self._panel)
        rows["truth"][:] = providers.truth(rows["pair"])

    def choose(self) -> int:
        """Return how many will interact."""
        self._picks = self._policy.pick(self.options)
        if self._choosers:
            self._let_agents_choose()
        declined = np.count_nonzero(self._picks == DECLINED) if self._declines else 0
        self._visitors = len(self._picks) - int(declined)
        return self._visitors

    def record(self, step: int, providers: Providers, visits: Columns, at: int, log: Log) -> int:
        """Log each choice and its regret, the visits from row `at` on. Return the next free row."""
        self._rows = slice(at, at + self._visitors)
        declines = log.declines.extend(len(self._picks) - self._visitors)
        _appraise(
            self.options.offsets,
            providers.chain_of_pair[self.pairs],
            providers.worth,
            self.options.decline_utility if self._declines else -np.inf,
            self._picks,
            self.pairs.start,
            step,
            at,
            (visits["step"], visits["pair"], visits["best_utility"], visits["regret"]),
            (declines["step"], declines["pair"], declines["best_utility"], declines["regret"]),
        )
        return at + self._visitors

    def learn(self, visits: Columns) -> None:
        taken = self._picks[self._picks != DECLINED] if self._declines else self._picks
        outcomes, steps = visits["outcome"][self._rows], visits["step"][self._rows]
        visits["predicted"][self._rows] = self.options.learn(taken, outcomes, steps)

    def _let_agents_choose(self) -> None:
        for row, (agent, menu) in enumerate(zip(self._choosers, self.options.menus(), strict=True)):
            pick = self._picks[row]
            suggested = None if pick == DECLINED else menu[pick - menu[0].index]
            choice = agent.choose(menu, suggested)
            self._picks[row] = self.options.index_of(
                choice, row, type(agent).__name__, self._declines
            )


def _draw_panel(offsets: Offsets, most: int, rng: np.random.Generator) -> Indices:
    """All the options of a random sample of observers."""
    degrees = np.diff(offsets)
    crowding = max(degrees.sum() / max(len(degrees), 1) / _MOST_PAIRS_FOR_EACH_FOLLOWED, 1)
    followed = rng.permutation(len(degrees)) < max(most / crowding, min(most, 10))
    return np.flatnonzero(np.repeat(followed, degrees)).astype(np.int32)


_Choices = tuple[Indices, Indices, Floats, Floats]  # Step, pair, best utility and regret.


@kernel
def _appraise(
    offsets: Offsets,
    chains: Indices,
    worth: Floats,
    declining: float,
    picks: Indices,
    first_pair: int,
    step: int,
    visit: int,
    visits: _Choices,
    declines: _Choices,
) -> None:
    decline = 0
    for row, pick in enumerate(picks):
        best = declining
        for option in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            value = worth[np.uint32(chains[option])]
            best = value if value > best else best
        if pick == DECLINED:
            declines[0][decline], declines[1][decline] = step, first_pair + offsets[row]
            declines[2][decline], declines[3][decline] = best, best - declining
            decline += 1
        else:
            visits[0][visit], visits[1][visit] = step, first_pair + pick
            visits[2][visit], visits[3][visit] = best, best - worth[chains[pick]]
            visit += 1
