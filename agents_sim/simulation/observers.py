"""One observing group's part in each phase of a step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Offsets
from agents_sim.compiled import kernel
from agents_sim.estimators import estimator
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.tracker import Tracker
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.options import DECLINED, Options
from agents_sim.simulation.policies import as_policy
from agents_sim.simulation.providers import Providers
from agents_sim.simulation.records import Columns, Log, empty, layouts
from agents_sim.simulation.reputation import as_scheme
from agents_sim.simulation.reputation.experience import Experience, Informed
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.world import World

if TYPE_CHECKING:
    from agents_sim.simulation.agents import Principal

# In a dense network, fewer observers are followed, so that snapshots stay small beside the log.
_MOST_PAIRS_FOR_EACH_FOLLOWED = 50
_REFUSED = DECLINED - 1  # A pick that was turned away is this less the option.
_NO_DECLINES = empty(layouts(outcomes=2)["declines"])


class Observers:
    def __init__(
        self, scenario: Scenario, index: int, world: World, providers: Providers, luck: Luck
    ) -> None:
        group = scenario.agents[index]
        self._scenario, self._index, self._providers, self._luck = scenario, index, providers, luck
        self._utilities, self._switch_below = scenario.outcome_utilities, group.switch_below
        self._policy = as_policy(group.policy_in_use.build())
        self._declines = self._policy.declines
        self._choosers: list[Principal] = []

        self.estimator = estimator(group.estimator, len(self._utilities))
        owners = self._enter(world)
        self.tracker = (Experience if scenario.has_reputation else Tracker)(
            self.estimator, owners, scenario.clock
        )
        self.informed = None
        if group.reputation and isinstance(self.tracker, Experience):
            context = {
                "prior": float(getattr(self.estimator, "prior", 1)),
                "named_groups": scenario.named(group.reputation.options.get("pretrusted")),
                "best_guess": providers.best_guess,
            }
            scheme = as_scheme(group.reputation.in_context(context).build())
            self.informed = Informed(self.tracker, scheme)
        self._lay_out_options(step=1)

    def follow(self, world: World, sources: Indices, step: int) -> None:
        """Take on a changed world, given the old row of each pair."""
        first = self.pairs.start
        owners = self._enter(world)
        sources = np.maximum(sources[self.pairs] - first, -1)
        began: int | Indices = step
        if isinstance(self.estimator, Oracle):  # It knows how long each chain has been running.
            began = world.describe(self.pairs)["since"][sources < 0]
        self.tracker.rearrange(sources, owners, began)
        self._lay_out_options(step)

    def defer_to(self, agents: Sequence["Principal"]) -> None:
        """Let these agents, one for each observer, override the policy's choice."""
        self._choosers = list(agents)
        self._declines |= any(agent.declines for agent in agents)

    def snapshot(self, step: int, log: Log) -> None:
        pairs, options = self._panel + self.pairs.start, self.options
        trust = options.trust(self._panel)
        score = options.values()[self._panel] if self.informed else trust @ self._utilities
        truth = self._providers.truth(pairs)
        self._world.name_pairs(pairs)
        log.snapshots.append(
            step, {"pair": pairs, "predicted": trust, "truth": truth, "score": score}
        )

    def choose(self) -> None:
        self._picks = self._policy.pick(self.options)
        if self._choosers:
            self._let_agents_choose()
        self.taken = self._picks[self._picks >= 0] if self._declines else self._picks
        """The options that will be served."""

    def turn_away(self, refused: Array) -> None:
        """`refused` has an entry for each option taken."""
        rows = np.flatnonzero(self._picks >= 0)[refused]
        self._picks[rows], self.taken = _REFUSED - self._picks[rows], self.taken[~refused]

    def record(self, step: int, visits: Columns, at: int, log: Log) -> int:
        """Log each choice and its regret, the visits from row `at` on. Return the next free row."""
        self._rows = slice(at, at + len(self.taken))
        staying_home = len(self._picks) - len(self.taken)
        declines = log.declines.extend(step, staying_home) if staying_home else _NO_DECLINES
        _appraise(
            self.options.offsets,
            self._chains,
            self._providers.worth,
            self.options.decline_utility,
            self._declines,
            self._picks,
            self.pairs.start,
            at,
            visits["pair"],
            visits["best_utility"],
            visits["regret"],
            *declines.values(),
        )
        self._world.name_pairs(declines["pair"])
        return self._rows.stop

    def learn(self, visits: Columns) -> None:
        self.options.learn(
            self.taken, visits["outcome"][self._rows], visits["predicted"][self._rows]
        )

    def disappointments(self) -> Indices:
        """The pairs that have just met, and whose observers want another partner."""
        if self._switch_below is None:
            return np.empty(0, np.int32)
        values = self.options.trust(self.taken) @ self._utilities
        pairs: Indices = self.taken[values < self._switch_below] + self.pairs.start
        return pairs

    def _enter(self, world: World) -> Indices:
        """Return the observer of each option."""
        self._world, self.pairs = world, world.pairs_of(self._index)
        """The group's rows of `World.pairs`, which are its options in order."""
        self._chains = self._providers.chain_of_pair[self.pairs]
        if isinstance(self.estimator, Oracle):
            self.estimator.know(world.models, world.describe(self.pairs)["model"])
        return world.serials.take(world.pairs[self.pairs, 0])

    def _lay_out_options(self, step: int) -> None:
        self.options = options = Options(
            self._world,
            self._index,
            self.informed or self.tracker,
            self._utilities,
            self._scenario.decline_utility,
            self._luck,
            step,
        )
        # The panel is all the options of the observers who drew the lowest lots.
        most, degrees = self._scenario.snapshots.observers, np.diff(options.offsets)
        crowding = max(len(options) / max(len(degrees), 1) / _MOST_PAIRS_FOR_EACH_FOLLOWED, 1)
        lots = self._luck.uniforms(Purpose.PANEL, 0, options.serials)
        followed = np.zeros(len(degrees), np.bool_)
        size = min(max(int(most / crowding), min(most, 10)), len(lots))
        followed[np.argpartition(lots, size - 1)[:size]] = True
        self._panel = np.flatnonzero(np.repeat(followed, degrees)).astype(np.int32)

    def _let_agents_choose(self) -> None:
        for row, (agent, menu) in enumerate(zip(self._choosers, self.options.menus(), strict=True)):
            pick = self._picks[row]
            suggested = None if pick == DECLINED else menu[pick - menu[0].index]
            choice = agent.choose(menu, suggested)
            self._picks[row] = self.options.index_of(
                choice, row, type(agent).__name__, self._declines
            )


@kernel
def _appraise(
    offsets: Offsets,
    chains: Indices,
    worth: Floats,
    decline_utility: float,
    may_decline: bool,
    picks: Indices,
    first_pair: int,
    visit: int,
    visit_pairs: Indices,
    visit_bests: Floats,
    visit_regrets: Floats,
    pairs: Indices,
    refused: Array,
    bests: Floats,
    regrets: Floats,
) -> None:
    decline = 0
    for row, pick in enumerate(picks):
        best = decline_utility if may_decline or pick < 0 else -np.inf
        for option in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            value = worth[np.uint32(chains[option])]
            best = value if value > best else best
        if pick >= 0:
            visit_pairs[visit], visit_bests[visit] = first_pair + pick, best
            visit_regrets[visit] = best - worth[chains[pick]]
            visit += 1
        else:
            refused[decline] = pick != DECLINED
            pairs[decline] = first_pair + (offsets[row] if pick == DECLINED else _REFUSED - pick)
            bests[decline], regrets[decline] = best, best - decline_utility
            decline += 1
