"""The E step of Baum-Welch, on a history that `compression` has made a product of matrices.

An entry's expected count is the entry times the derivative of the log likelihood with respect to
it. Forward-backward over the tokens gives the derivative for each kind of token, and the chain
rule carries that down through the rules to single steps.
"""

import math
from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined, kernel
from agents_sim.markov.vectors import (
    Rows,
    add_to,
    empty_rows,
    filled,
    larger,
    load,
    store,
    times,
    total,
)

_RESCALE_BELOW = 1e-40
_LARGEST_BACKWARD = 1e250


class Workspace(NamedTuple):
    matrices: Rows  # [kind of token, state]
    transposes: Rows
    derivatives: Rows
    forwards: Rows  # [position] -> the forward variable before that token
    scales: Floats  # [position] -> what the forward variable was divided by after it

    @classmethod
    def with_room(cls, length: int, kinds: int, states: int) -> "Workspace":
        matrices, transposes, derivatives = empty_rows((3, kinds, states), states)
        return cls(matrices, transposes, derivatives, empty_rows(length, states), np.empty(length))


@kernel
def expected_counts(
    model: Rows, tokens: Array, rules: Array, work: Workspace, counts: Rows
) -> float:
    """Write the expected count of each parameter, and return the log likelihood."""
    single_steps = _write_single_steps(model, work)
    _multiply_rules(rules, single_steps, work)
    log_likelihood = _forward_backward(model, tokens, work)
    _differentiate_rules(rules, single_steps, work)
    _count_single_steps(work, counts)
    return log_likelihood


@inlined
def _write_single_steps(model: Rows, work: Workspace) -> int:
    initial = load(model[0])
    states = len(initial)
    symbols = len(model) - states
    zero = filled(initial, 0.0)
    transposed = work.transposes[symbols - 1]
    for source in range(states):
        for target in range(states):
            transposed[target].cells[source] = model[1 + source].cells[target]
    for symbol in range(symbols):
        shown = load(model[1 + states + symbol]) if symbol < symbols - 1 else zero + 1.0
        begun = initial * shown
        for state in range(states):
            store(work.matrices[symbol, state], load(model[1 + state]) * shown)
            store(work.transposes[symbol, state], load(transposed[state]) * shown[state])
            store(work.derivatives[symbol, state], zero)
            store(work.matrices[symbols + symbol, state], begun)
            store(work.transposes[symbols + symbol, state], filled(zero, begun[state]))
            store(work.derivatives[symbols + symbol, state], zero)
    return 2 * symbols


@inlined
def _multiply_rules(rules: Array, first_rule: int, work: Workspace) -> None:
    matrices, transposes, derivatives, _, _ = work
    zero = filled(load(matrices[0, 0]), 0.0)
    for rule in range(first_rule, len(rules)):
        left, right = rules[rule, 0], rules[rule, 1]
        for state in range(len(zero)):
            store(matrices[rule, state], times(load(matrices[left, state]), matrices[right]))
            store(transposes[rule, state], times(load(transposes[right, state]), transposes[left]))
            store(derivatives[rule, state], zero)


@inlined
def _forward_backward(model: Rows, tokens: Array, work: Workspace) -> float:
    matrices, transposes, derivatives, forwards, scales = work
    forward = load(model[0])
    log_likelihood = 0.0
    for position, token in enumerate(tokens):
        store(forwards[position], forward)
        forward = times(forward, matrices[token])
        mass = total(forward)
        scales[position] = 1.0
        if mass < _RESCALE_BELOW:
            if mass == 0:
                return -math.inf
            forward = forward / mass
            scales[position] = mass
            log_likelihood += math.log(mass)

    backward = filled(forward, 1 / total(forward))
    for position in range(len(tokens) - 1, -1, -1):
        at = np.uint64(position)
        if scales[at] != 1:
            # In a state that cannot be reached it could overflow, and 0 * inf is no number.
            ceiling = filled(forward, -_LARGEST_BACKWARD)
            backward = larger(backward / -scales[at], ceiling) * -1.0
        token = tokens[at]
        for state in range(len(forward)):
            add_to(derivatives[token, state], backward * forwards[at].cells[state])
        backward = times(backward, transposes[token])
    return log_likelihood + math.log(total(forward))


@inlined
def _differentiate_rules(rules: Array, first_rule: int, work: Workspace) -> None:
    _, transposes, derivatives, _, _ = work
    states = len(load(derivatives[0, 0]))
    for rule in range(len(rules) - 1, first_rule - 1, -1):
        left, right, outer = rules[rule, 0], rules[rule, 1], derivatives[rule]
        for state in range(states):
            add_to(derivatives[left, state], times(load(outer[state]), transposes[right]))
            add_to(derivatives[right, state], times(load(transposes[left, state]), outer))


@inlined
def _count_single_steps(work: Workspace, counts: Rows) -> None:
    matrices, _, derivatives, _, _ = work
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
