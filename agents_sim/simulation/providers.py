"""The hidden side of the simulation: providers' states, their outcomes and the truth."""

from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import Width, inlined, kernel, width
from agents_sim.markov.distributions import checked_answers
from agents_sim.markov.packing import stack, unpack
from agents_sim.markov.sampling import draw, thresholds
from agents_sim.simulation.behaviours import is_scripted
from agents_sim.simulation.luck import Luck, Purpose, uniform
from agents_sim.simulation.records import NO_MODEL, Columns, World
from agents_sim.simulation.scenario import Scenario


class _Tables(NamedTuple):
    """A row for each state of each model, after one for the time before its first move."""

    moves: Floats
    first_state: Indices  # The row of the model's state 0.
    emits: Floats
    truth: Floats  # Equation 7.
    worth: Floats  # The expected utility under `truth`.


class Providers:
    """Hidden chains: one for each provider, or under the `pair` clock one for each pair."""

    def __init__(self, scenario: Scenario, world: World, luck: Luck) -> None:
        self._clock, self._luck = scenario.clock, luck
        self._utilities = scenario.outcome_utilities
        outcomes = len(self._utilities)

        # A script is a model with one state, whose odds are rewritten at each step.
        behaviours = {i: g.behaviour.build() for i, g in enumerate(scenario.agents) if g.behaviour}
        scripts = {index: script for index, script in behaviours.items() if is_scripted(script)}
        models = stack([world.models, np.ones((len(scripts), 2 + outcomes, 1))], outcomes)
        self._rows_each = 1 + models.shape[-1]
        self._scripts = dict(enumerate(scripts.values(), len(world.models)))
        model_of_node = world.model_of_node.copy()
        for model, index in zip(self._scripts, scripts, strict=True):
            model_of_node[world.group_of_node == index] = model
        self._tables = _tabulate(models, self._utilities)

        self._observer_of_pair, provider_of_pair = np.ascontiguousarray(world.pairs.T)
        if self._clock == "pair":
            self._owners = provider_of_pair
            self.chain_of_pair = np.arange(len(world.pairs), dtype=np.int32)
        else:
            serves = model_of_node != NO_MODEL
            self._owners = np.flatnonzero(serves).astype(np.int32)
            self.chain_of_pair = (np.cumsum(serves, dtype=np.int32) - 1)[provider_of_pair]
        self._rows = model_of_node[self._owners] * self._rows_each
        self._moved_rows = self._rows.copy() if self._clock == "step" else self._rows
        self.worth = np.empty(len(self._rows))
        """Each chain's true expected utility at the start of the step."""

    def begin(self, step: int) -> None:
        """Set the truth for this step. Under the `step` clock, every chain also makes its move."""
        for model, script in self._scripts.items():
            source = f"{type(script).__name__}.distribution()"
            odds = checked_answers(source, [script.distribution(step)], len(self._utilities))
            rows = slice(model * self._rows_each, (model + 1) * self._rows_each)
            self._tables.emits[rows], self._tables.truth[rows] = thresholds(odds), odds
            self._tables.worth[rows] = odds @ self._utilities
        if self._clock == "step":
            self._rows, self._moved_rows = self._moved_rows, self._rows
            key = self._luck.key(Purpose.MOVE)
            _move_all(self._tables, self._owners, self._rows, key, step, self._moved_rows)
        _gather(self._tables.worth, self._rows, self.worth)

    def truth(self, pairs: Indices) -> Floats:
        return self._tables.truth[self._rows[self.chain_of_pair[pairs]]]

    def state_of(self, node: int) -> int | None:
        """None before the first move, and where the node has no single chain."""
        chain = np.searchsorted(self._owners, np.int32(node))
        if self._clock == "pair" or node not in self._owners[chain : chain + 1]:
            return None
        state = int(self._moved_rows[chain]) % self._rows_each - 1
        return state if state >= 0 else None

    def serve(self, step: int, visits: Columns) -> None:
        """Fill in the outcome, the state and the truth of each visit."""
        pairs = visits["pair"]
        order = np.empty(0, np.int64)
        if self._clock == "interaction":
            tickets = np.empty(len(pairs))
            _draw_tickets(
                self._observer_of_pair, pairs, self._luck.key(Purpose.QUEUE), step, tickets
            )
            order = np.argsort(tickets)
        _serve(
            self._tables,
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


def _tabulate(models: Floats, utilities: Floats) -> _Tables:
    emission = unpack(models)[2]
    count, states, outcomes = emission.shape
    moves = models[:, : 1 + states]
    truth = np.minimum(moves @ emission, 1).reshape(-1, outcomes)
    return _Tables(
        thresholds(moves.reshape(-1, states)),
        np.repeat(np.arange(count, dtype=np.int32) * (1 + states) + 1, 1 + states),
        thresholds(np.pad(emission, [(0, 0), (1, 0), (0, 0)]).reshape(-1, outcomes)),
        truth,
        truth @ utilities,
    )


@inlined
def _moved(tables: _Tables, row: int, luck: float) -> int:
    return int(tables.first_state[row] + draw(tables.moves[row], luck))


@kernel
def _move_all(
    tables: _Tables, owners: Indices, rows: Indices, key: int, step: int, moved_rows: Indices
) -> None:
    for chain, owner in enumerate(owners):
        moved_rows[chain] = _moved(tables, rows[chain], uniform(key, step, owner))


@kernel
def _gather(values: Floats, rows: Indices, gathered: Floats) -> None:
    for chain, row in enumerate(rows):
        gathered[chain] = values[np.uint32(row)]


@kernel
def _draw_tickets(observers: Indices, pairs: Indices, key: int, step: int, tickets: Floats) -> None:
    for visit, pair in enumerate(pairs):
        tickets[visit] = uniform(key, step, observers[pair])


@kernel
def _serve(
    tables: _Tables,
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
        visit = order[turn] if len(order) else turn
        observer, chain = observer_of_pair[pairs[visit]], chain_of_pair[pairs[visit]]
        row = rows[chain]
        for outcome in range(len(each)):
            truth[visit, outcome] = tables.truth[row, outcome]
        if moves_when_visited:
            moved_rows[chain] = _moved(tables, row, uniform(move_key, step, observer))
        row = moved_rows[chain]
        states[visit] = row - tables.first_state[row]
        outcomes[visit] = draw(
            tables.emits[row, : len(each) - 1], uniform(outcome_key, step, observer)
        )
