"""The hidden side of the simulation: providers' states, their outcomes and the truth."""

from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import Width, inlined, kernel, width
from agents_sim.estimators.rearranging import carried
from agents_sim.markov.packing import true_predictions, unpack
from agents_sim.markov.sampling import draw, thresholds
from agents_sim.simulation.behaviours import is_scripted
from agents_sim.simulation.insider import Insider
from agents_sim.simulation.lookup import positions
from agents_sim.simulation.luck import Luck, Purpose, uniform
from agents_sim.simulation.records import Columns
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.scripts import as_script
from agents_sim.simulation.world import NO_MODEL, SCRIPTED, World

_NONE = np.empty(0, np.int64)


class _Tables(NamedTuple):
    """A row for each state of each model, after one for the time before its first move.

    Then comes a row for each scripted chain, which never moves and is rewritten at each step.
    """

    moves: Floats
    first_state: Indices  # The row of the model's state 0.
    emits: Floats
    truth: Floats  # Equation 7.
    worth: Floats  # The expected utility under `truth`.


class Providers:
    """Hidden chains: one for each face of a provider, or under the `pair` clock for each pair."""

    def __init__(self, scenario: Scenario, world: World, luck: Luck) -> None:
        self._clock, self._luck = scenario.clock, luck
        self._utilities = scenario.outcome_utilities
        self._scripts = {
            (index, face): as_script(spec.build())
            for index, group in enumerate(scenario.agents)
            for face, spec in enumerate(group.behaviours)
            if is_scripted(spec.source)
        }
        self._capacities = np.array([*(g.capacity or 2**31 for g in scenario.agents), 0])
        self.have_capacities = any(group.capacity for group in scenario.agents)
        self._rows_each = 1 + world.models.shape[-1]
        self._of_models = _tabulate(world.models, self._utilities)
        self._keys, self._moved_rows = np.empty(0, np.int64), np.empty(0, np.int32)
        spied_on = any(g.reputation and g.reputation.kind == "oracle" for g in scenario.agents)
        self.insider = Insider(world.models, self._clock) if spied_on else None
        self.follow(world, np.full(len(world.pairs), -1, np.int32))

    def follow(self, world: World, sources: Indices) -> None:
        """Take on a changed world, given the old row of each pair."""
        self._world = world
        self._observer_of_pair = world.serials.take(world.pairs[:, 0])
        faces: Array = 2 * world.pairs[:, 1] + world.victims
        if self._clock == "pair":
            self.chain_of_pair = np.arange(len(faces), dtype=np.int32)
        else:
            exists = world.nodes["models"].ravel() != NO_MODEL
            self.chain_of_pair = (np.cumsum(exists, dtype=np.int32) - 1).take(faces)
            faces = np.flatnonzero(exists)
            keys = 2 * world.serials[faces // 2].astype(np.int64) + faces % 2
            sources, self._keys = positions(self._keys, keys), keys
        models = world.nodes["models"].take(faces)
        self._rows = carried(self._moved_rows, sources, models[sources < 0] * self._rows_each)
        self._cast_scripts(np.flatnonzero(models == SCRIPTED), faces)
        self._moved_rows = self._rows.copy() if self._clock == "step" else self._rows
        self.worth = np.empty(len(self._rows))
        """Each chain's true expected utility at the start of the step."""
        if self.insider:
            self.insider.follow(models, sources)

    def begin(self, step: int) -> None:
        """Set the truth for this step. Under the `step` clock, every chain also makes its move."""
        for script, rows, born, quirks in self._scripted:
            odds = script.distributions(step + 1 - born, quirks)
            self._tables.emits[rows], self._tables.truth[rows] = thresholds(odds), odds
            self._tables.worth[rows] = odds @ self._utilities
        self._rows, self._moved_rows = self._moved_rows, self._rows
        moves, first_state, _, _, worth = self._tables
        moving = self._keys if self._clock == "step" else _NONE
        luck = self._luck.key(Purpose.MOVE), step
        _begin(moves, first_state, worth, moving, self._rows, *luck, self._moved_rows, self.worth)

    def truth(self, pairs: Indices | slice) -> Floats:
        return self._tables.truth.take(self._rows.take(self.chain_of_pair[pairs]), axis=0)

    def best_guess(self, pairs: slice) -> Floats:
        """What someone would expect who knew the true models and had seen every outcome."""
        assert self.insider
        return self.insider.forecast(self.chain_of_pair[pairs], self.truth(pairs))

    def state_of(self, serial: int) -> int | None:
        """None before the first move, and where the node has no hidden chain of its own."""
        chain = np.searchsorted(self._keys, 2 * serial)
        if 2 * serial not in self._keys[chain : chain + 1]:
            return None
        row = int(self._moved_rows[chain])
        state = row % self._rows_each - 1
        return state if state >= 0 and row < len(self._of_models.worth) else None

    def turned_away(self, step: int, pairs: Indices) -> Array:
        """Which of these visitors stand too far back in their provider's queue."""
        providers = self._world.pairs[pairs, 1]
        order = np.lexsort((self._tickets(step, pairs), providers))
        places = np.empty(len(pairs), np.int64)
        places[order] = np.arange(len(pairs)) - np.searchsorted(providers[order], providers[order])
        refused: Array = places >= self._capacities[self._world.group_of_node[providers]]
        return refused

    def serve(self, step: int, visits: Columns) -> None:
        """Fill in the outcome, the state and the truth of each visit."""
        pairs = visits["pair"]
        queued = self._clock == "interaction"
        order = np.argsort(self._tickets(step, pairs)) if queued else _NONE
        _serve(
            *self._tables[:4],
            self._observer_of_pair,
            self.chain_of_pair,
            self._rows,
            self._moved_rows,
            self._clock != "step",
            self._luck.key(Purpose.MOVE),
            self._luck.key(Purpose.OUTCOME),
            step,
            order,
            pairs,
            width(len(self._utilities)),
            visits["outcome"],
            visits["state"],
            visits["truth"],
        )
        if self.insider:
            turns = order if queued else slice(None)
            self.insider.see(self.chain_of_pair[pairs[turns]], visits["outcome"][turns])

    def _tickets(self, step: int, pairs: Indices) -> Floats:
        return self._luck.uniforms(Purpose.QUEUE, step, self._observer_of_pair[pairs])

    def _cast_scripts(self, chains: Offsets, faces: Array) -> None:
        rows = len(self._of_models.worth) + np.arange(len(chains), dtype=np.int32)
        self._rows[chains] = rows
        tables: list[Array] = [
            np.concatenate([table, np.ones((len(rows), *table.shape[1:]), table.dtype)])
            for table in map(np.asarray, self._of_models)
        ]
        self._tables = _Tables(*tables)
        self._tables.first_state[rows] = rows
        nodes = self._world.nodes[faces[chains] // 2]
        quirks = self._luck.uniforms(Purpose.QUIRK, 0, nodes["serial"])
        self._scripted = []
        for (group, face), script in self._scripts.items():
            cast = (nodes["group"] == group) & (faces[chains] % 2 == face)
            self._scripted.append((script, rows[cast], nodes["born"][cast], quirks[cast]))


def _tabulate(models: Floats, utilities: Floats) -> _Tables:
    emission = unpack(models)[2]
    count, states, outcomes = emission.shape
    moves = models[:, : 1 + states]
    truth = np.minimum(true_predictions(models), 1).reshape(-1, outcomes)
    return _Tables(
        thresholds(moves.reshape(-1, states)),
        np.repeat(np.arange(count, dtype=np.int32) * (1 + states) + 1, 1 + states),
        thresholds(np.pad(emission, [(0, 0), (1, 0), (0, 0)]).reshape(-1, outcomes)),
        truth,
        truth @ utilities,
    )


@inlined
def _moved(moves: Floats, first_state: Indices, row: int | np.uint32, luck: float) -> int:
    return int(first_state[row] + draw(moves[row], luck))


@kernel
def _begin(
    moves: Floats,
    first_state: Indices,
    worth_of_row: Floats,
    moving: Offsets,
    rows: Indices,
    key: int,
    step: int,
    moved_rows: Indices,
    worth: Floats,
) -> None:
    for chain, row in enumerate(rows):
        worth[chain] = worth_of_row[np.uint32(row)]
    for chain, owner in enumerate(moving):
        moved_rows[chain] = _moved(moves, first_state, rows[chain], uniform(key, step, owner))


@kernel
def _serve(
    moves: Floats,
    first_state: Indices,
    emits: Floats,
    truth_of_row: Floats,
    observer_of_pair: Indices,
    chain_of_pair: Indices,
    rows: Indices,
    moved_rows: Indices,
    moves_when_visited: bool,
    move_key: int,
    outcome_key: int,
    step: int,
    order: Offsets,
    pairs: Indices,
    each: Width,
    outcomes: Outcomes,
    states: Outcomes,
    truth: Floats,
) -> None:
    """Serve the visits in `order`, or as they stand if that is empty."""
    for turn in range(len(pairs)):
        visit = np.uint64(order[turn] if len(order) else turn)
        pair = np.uint32(pairs[visit])
        observer, chain = observer_of_pair[pair], np.uint32(chain_of_pair[pair])
        row = np.uint32(rows[chain])
        for outcome in range(len(each)):
            truth[visit, outcome] = truth_of_row[row, outcome]
        if moves_when_visited:
            moved_rows[chain] = _moved(moves, first_state, row, uniform(move_key, step, observer))
        row = np.uint32(moved_rows[chain])
        states[visit] = row - first_state[row]
        outcomes[visit] = draw(emits[row, : len(each) - 1], uniform(outcome_key, step, observer))
