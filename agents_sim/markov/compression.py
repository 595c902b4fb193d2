"""Rewrites histories as short products of matrices, so that each Baum-Welch update is cheap.

The likelihood is a product with one matrix for each step. Here a *token* names a matrix. With K
outcomes and symbol K for an unobserved step:

- token s is "move, then show symbol s";
- token K + 1 + s is "begin a history, then show symbol s";
- each later token is a *rule*, the product of two earlier tokens.

Rules that square the unobserved step make a gap of g steps cost log g. Rules for pairs that recur
make a block of up to eight steps cost one.
"""

from typing import NamedTuple

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, Outcomes
from agents_sim.compiled import inlined, kernel

_ROUNDS = 3
_MOST_PAIR_RULES = 400
_MOST_GAP_RULES = 31


class Product(NamedTuple):
    """Room for one compressed sequence. Unsigned indices spare a check for negative ones."""

    tokens: Array
    rules: Array  # [token] -> the two tokens that it multiplies
    pairs: Indices  # [left, right] -> uses so far, or minus the rule for them; zero between calls

    @classmethod
    def with_room(cls, length: int, outcomes: int) -> "Product":
        kinds = 2 * (outcomes + 1) + _MOST_GAP_RULES + min(length // 3, _MOST_PAIR_RULES)
        return cls(
            np.empty(length, np.uint16),
            np.empty((kinds, 2), np.uint16),
            np.zeros((kinds, kinds), np.int32),
        )


@kernel
def longest_product(elapsed: Indices, starts: Offsets, histories_each: int) -> int:
    """A bound on the tokens that any run of `histories_each` histories needs."""
    longest = 0
    for first in range(0, len(starts) - 1, histories_each):
        length = histories_each
        for steps in elapsed[starts[first] : starts[first + histories_each]]:
            while steps > 0:
                length += 1
                steps >>= 1
            length += 1
        longest = max(longest, length)
    return longest


@inlined
def compress(
    outcomes: Outcomes,
    elapsed: Indices,
    starts: Offsets,
    unobserved: int,
    uses_worth_a_rule: int,
    product: Product,
) -> tuple[int, int]:
    """Fill `product` with the histories at `starts`. Return how many tokens and kinds it has."""
    length, kinds = _spell(outcomes, elapsed, starts, unobserved, product)
    for _ in range(_ROUNDS):
        length, kinds = _join_pairs(length, kinds, uses_worth_a_rule, product)
    return length, kinds


@inlined
def _spell(
    outcomes: Outcomes, elapsed: Indices, starts: Offsets, unobserved: int, product: Product
) -> tuple[int, int]:
    tokens, rules, _ = product
    begin = unobserved + 1
    length, kinds = 0, 2 * begin
    for history in range(len(starts) - 1):
        for row in range(starts[history], starts[history + 1]):
            token, gap = outcomes[row] + 0, elapsed[row] - 1
            if row == starts[history] and gap == 0:
                token += begin
            elif row == starts[history]:
                tokens[length] = begin + unobserved
                length, gap = length + 1, gap - 1
            power, square = unobserved, 2 * begin
            while gap > 0:
                if gap & 1:
                    tokens[length] = power
                    length += 1
                gap >>= 1
                if gap > 0 and square == kinds:
                    rules[square, 0] = rules[square, 1] = power
                    kinds += 1
                power, square = square, square + 1
            tokens[length] = token
            length += 1
    return length, kinds


@inlined
def _join_pairs(
    length: int, kinds: int, uses_worth_a_rule: int, product: Product
) -> tuple[int, int]:
    tokens, rules, pairs = product
    first_rule = kinds
    for at in range(0, length - 1, 2):
        pairs[tokens[at], tokens[at + 1]] += 1
    kept = 0
    for at in range(0, length - 1, 2):
        left, right = tokens[at], tokens[at + 1]
        if pairs[left, right] >= uses_worth_a_rule and kinds < len(rules):
            rules[kinds, 0], rules[kinds, 1] = left, right
            pairs[left, right] = -kinds
            kinds += 1
        if pairs[left, right] < 0:
            tokens[kept] = -pairs[left, right]
            kept += 1
        else:
            pairs[left, right] = 0
            tokens[kept], tokens[kept + 1] = left, right
            kept += 2
    if length % 2:
        tokens[kept] = tokens[length - 1]
        kept += 1
    for rule in range(first_rule, kinds):
        pairs[rules[rule, 0], rules[rule, 1]] = 0
    return kept, kinds
