"""The E step of Baum-Welch, on histories that are written as `products` of matrices.

An entry's expected count is the entry times the derivative of the log likelihood with respect to
it. Forward-backward over the tokens gives the derivative for each kind of matrix, and the chain
rule carries that down through the rules to single steps.
"""

from typing import Any, NamedTuple

import numpy as np

from agents_sim.arrays import Array
from agents_sim.compiled import inlined
from agents_sim.markov.lanes import (
    Lanes,
    as_bits,
    exponent,
    filled,
    from_bits,
    multiply_add,
    power_of_two,
    scaled_log,
    smaller,
    where,
)
from agents_sim.markov.products import Choices
from agents_sim.markov.vectors import (
    Rows,
    Vector,
    add_to,
    empty_rows,
    load,
    local_copy,
    store,
    store_state,
    times,
    total,
)

_RESCALE_BELOW = 1e-60
_LARGEST_BACKWARD = 1e250

Span = tuple[int, int, int]
"""The first position, the one after the last, and the kind that a woven choice of 0 stands for."""


class Workspace(NamedTuple):
    tables: Rows  # [matrices, their transposes or their derivatives; kind; state]
    passes: Rows  # [forward variables before each position, or the scales after it; position]
    rescaled: Array  # [position] -> whether it has a scale

    @classmethod
    def with_room(cls, positions: int, kinds: int, states: int, lanes: int) -> "Workspace":
        return cls(
            empty_rows((3, kinds, states), states, lanes),
            empty_rows((2, positions), states, lanes),
            np.empty(positions, np.bool_),
        )


@inlined
def expected_counts(
    model: Rows, tokens: Array, choices: Choices, rules: Array, work: Workspace, counts: Rows
) -> Lanes:
    """Write the expected count of each parameter, and return the log likelihood."""
    matrices, transposes, derivatives = work.tables[0], work.tables[1], work.tables[2]
    single_steps = _write_single_steps(model, matrices, transposes, derivatives)
    _multiply_rules(rules, single_steps, matrices, transposes, derivatives)

    # Woven histories all begin at the first position, and there choose among other kinds.
    begun = min(len(tokens), 1) if len(choices) > 1 else 0
    opening, rest = (0, begun, single_steps // 2), (begun, len(tokens), 0)
    forward = load(model[0])
    forward, power = _forward(forward, filled(forward[0], 0.0), tokens, choices, opening, work)
    forward, power = _forward(forward, power, tokens, choices, rest, work)
    backward = _backward(filled(forward, 1 / total(forward)), tokens, choices, rest, work)
    _backward(backward, tokens, choices, opening, work)

    _differentiate_rules(rules, single_steps, transposes, derivatives)
    _count_single_steps(matrices, derivatives, counts)
    return scaled_log(total(forward), power)


@inlined
def _write_single_steps(model: Rows, matrices: Rows, transposes: Rows, derivatives: Rows) -> int:
    initial = load(model[0])
    states = len(initial)
    symbols = len(model) - states
    zero = filled(initial, 0.0)
    transposed = transposes[symbols - 1]
    for source in range(states):
        for target in range(states):
            store_state(transposed[target], source, load(model[1 + source])[target])
    for symbol in range(symbols):
        shown = load(model[1 + states + symbol]) if symbol < symbols - 1 else zero + 1.0
        begun = initial * shown
        for state in range(states):
            store(matrices[symbol, state], load(model[1 + state]) * shown)
            store(transposes[symbol, state], load(transposed[state]) * shown[state])
            store(derivatives[symbol, state], zero)
            store(matrices[symbols + symbol, state], begun)
            store(transposes[symbols + symbol, state], filled(zero, begun[state]))
            store(derivatives[symbols + symbol, state], zero)
    return 2 * symbols


@inlined
def _multiply_rules(
    rules: Array, first_rule: int, matrices: Rows, transposes: Rows, derivatives: Rows
) -> None:
    zero = filled(load(matrices[0, 0]), 0.0)
    for rule in range(len(rules)):
        kind, left, right = np.uint32(first_rule + rule), rules[rule, 0], rules[rule, 1]
        for state in range(len(zero)):
            store(matrices[kind, state], times(load(matrices[left, state]), matrices[right]))
            store(transposes[kind, state], times(load(transposes[right, state]), transposes[left]))
            store(derivatives[kind, state], zero)


@inlined
def _forward(
    forward: Vector, power: Lanes, tokens: Array, choices: Choices, span: Span, work: Workspace
) -> tuple[Vector, Lanes]:
    """Carry on the forward variable, and the power of two that it has been divided by.

    Scaling by a power of two rounds nothing, so a lane is not affected when another calls for it.
    """
    first, stop, first_kind = span
    matrices = work.tables[0, first_kind:]
    if len(choices) > 1:
        matrices = local_copy(matrices, choices)
    for position in range(np.uint64(first), np.uint64(stop)):
        store(work.passes[0, position], forward)
        forward = _times_chosen(forward, matrices, tokens[position], choices)
        # A rule can stand for eight steps, so a woven history need be checked no more often.
        is_due = len(choices) == 1 or np.int64(position) % 8 == 0
        work.rescaled[position] = is_due and as_bits(total(forward) < _RESCALE_BELOW) != 0
        if work.rescaled[position]:
            shift = exponent(total(forward))
            scale = filled(forward, power_of_two(0 - shift))
            store(work.passes[1, position], scale)
            forward, power = forward * scale, power + shift
    return forward, power


@inlined
def _backward(
    backward: Vector, tokens: Array, choices: Choices, span: Span, work: Workspace
) -> Vector:
    first, stop, first_kind = span
    transposes, derivatives = work.tables[1, first_kind:], work.tables[2, first_kind:]
    if len(choices) > 1:
        transposes, derivatives = local_copy(transposes, choices), local_copy(derivatives, choices)
    for from_end in range(stop - first):
        position = np.uint64(stop - 1 - from_end)
        if work.rescaled[position]:
            # In a state that cannot be reached it could overflow, and 0 * inf is no number.
            backward = smaller(backward * load(work.passes[1, position]), _LARGEST_BACKWARD)
        forward, token = load(work.passes[0, position]), tokens[position]
        earlier = _times_chosen(backward, transposes, token, choices)
        for choice in range(len(choices)):
            kind, lanes = _read(token, choices, choice)
            for state in range(len(forward)):
                so_far = load(derivatives[kind, state])
                added = multiply_add(backward, forward[state], so_far)
                store(derivatives[kind, state], where(from_bits(lanes, forward), added, so_far))
        backward = earlier
    if len(choices) > 1:
        for kind in range(len(choices)):
            for state in range(len(backward)):
                store(work.tables[2, first_kind + kind, state], load(derivatives[kind, state]))
    return backward


@inlined
def _times_chosen(vector: Vector, matrices: Rows, token: Array, choices: Choices) -> Vector:
    """`vector @ matrix`, where each lane takes the matrix that it chose, if it chose one."""
    result, live = vector, 0
    for state in range(len(vector)):
        row = vector
        for choice in range(len(choices)):
            kind, lanes = _read(token, choices, choice)
            own = load(matrices[kind, state])
            row, live = where(from_bits(lanes, vector), own, row) if choice else own, live | lanes
        result = multiply_add(row, vector[state], result) if state else row * vector[0]
    return where(from_bits(live, vector), result, vector)


@inlined
def _read(token: Array, choices: Choices, choice: int) -> tuple[int, int]:
    """A kind of matrix, and a bit for each lane that takes it."""
    number: Any = np.int64(token[choice])
    return (choice, number) if len(choices) > 1 else (number, -1)


@inlined
def _differentiate_rules(
    rules: Array, first_rule: int, transposes: Rows, derivatives: Rows
) -> None:
    states = len(load(derivatives[0, 0]))
    for from_end in range(len(rules)):
        rule = np.uint32(len(rules) - 1 - from_end)
        left, right = rules[rule, 0], rules[rule, 1]
        outer = derivatives[np.uint32(first_rule + rule)]
        for state in range(states):
            add_to(derivatives[left, state], times(load(outer[state]), transposes[right]))
            add_to(derivatives[right, state], times(load(transposes[left, state]), outer))


@inlined
def _count_single_steps(matrices: Rows, derivatives: Rows, counts: Rows) -> None:
    zero = filled(load(matrices[0, 0]), 0.0)
    states = len(zero)
    symbols = len(counts) - states
    for row in range(1 + states):
        store(counts[row], zero)
    for symbol in range(symbols):
        moves, begins = zero, zero
        for state in range(states):
            moved = load(matrices[symbol, state]) * load(derivatives[symbol, state])
            add_to(counts[1 + state], moved)
            moves = moves + moved
            begins = begins + load(derivatives[symbols + symbol, state])
        begins = begins * load(matrices[symbols + symbol, 0])
        add_to(counts[0], begins)
        if symbol < symbols - 1:
            store(counts[1 + states + symbol], moves + begins)
