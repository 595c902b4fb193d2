"""Rewrites histories as short products, so that each Baum-Welch update is cheap.

Rules that square the unobserved step make a gap of g steps cost log g. Rules for pairs that recur
make a block of up to eight steps cost one.
"""

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, Outcomes
from agents_sim.compiled import inlined, kernel
from agents_sim.markov.histories import Histories
from agents_sim.markov.products import Products

_ROUNDS = 3
_MOST_PAIR_RULES = 400
_MOST_GAP_RULES = 31


def compressed(
    histories: Histories,
    histories_each: int,
    fits: Offsets,
    states: int,
    outcomes: int,
    spared: int,
) -> tuple[Products, int, int]:
    """A product for each of `fits`, and the most tokens and rules that one has.

    A history with no gaps and at most `spared` outcomes is left as it is.
    """
    symbols = outcomes + 1
    room, longest = _most_tokens(histories.elapsed, histories.starts, histories_each, fits)
    most_rules = _MOST_GAP_RULES + min(longest // 2, _MOST_PAIR_RULES)
    products = Products(
        np.empty((room, 1), np.uint16),
        (0,),
        np.empty((room // 2 + _MOST_GAP_RULES * len(fits) + most_rules, 2), np.uint16),
        np.zeros((len(fits) + 1, 2), np.int64),
        fits[:, None],
    )
    kinds = 2 * symbols + most_rules
    pairs = np.zeros((kinds, kinds), np.int32)
    sizes = _compress(*histories, histories_each, symbols, 1 + states, spared, pairs, products)
    return products, *sizes


@kernel
def _most_tokens(
    elapsed: Indices, starts: Offsets, histories_each: int, fits: Offsets
) -> tuple[int, int]:
    """In all products, and in one."""
    total = longest = 0
    for fit in fits:
        tokens = 0
        for steps in elapsed[starts[fit * histories_each] : starts[(fit + 1) * histories_each]]:
            tokens += min(steps, 2 + _MOST_GAP_RULES)
        total, longest = total + tokens, max(longest, tokens)
    return total, longest


@kernel
def _compress(
    outcomes: Outcomes,
    elapsed: Indices,
    starts: Offsets,
    histories_each: int,
    symbols: int,
    uses_worth_a_rule: int,
    spared: int,
    pairs: Indices,
    products: Products,
) -> tuple[int, int]:
    first_rule = 2 * symbols
    most_tokens = most_rules = 0
    for product in range(len(products.fits)):
        first = products.fits[product, 0] * histories_each
        own = starts[first : first + histories_each + 1]
        first_token, first_own_rule = products.bounds[product, 0], products.bounds[product, 1]
        tokens, rules = products.tokens[first_token:, 0], products.rules[first_own_rule:]
        length, kinds = _spell(outcomes, elapsed, own, symbols, tokens, rules)
        if length > min(spared, own[-1] - own[0]):
            for _ in range(_ROUNDS):
                length, kinds = _join_pairs(
                    tokens[:length], rules, first_rule, kinds, uses_worth_a_rule, pairs
                )
        products.bounds[product + 1, 0] = first_token + length
        products.bounds[product + 1, 1] = first_own_rule + kinds - first_rule
        most_tokens, most_rules = max(most_tokens, length), max(most_rules, kinds - first_rule)
    return most_tokens, most_rules


@inlined
def _spell(
    outcomes: Outcomes, elapsed: Indices, starts: Offsets, symbols: int, tokens: Array, rules: Array
) -> tuple[int, int]:
    """Write a token for each outcome, and for each power of two in a gap."""
    unobserved, first_rule = symbols - 1, 2 * symbols
    length, kinds = 0, first_rule
    for history in range(len(starts) - 1):
        for row in range(starts[history], starts[history + 1]):
            token, gap = outcomes[row] + 0, elapsed[row] - 1
            if row == starts[history] and gap == 0:
                token += symbols
            elif row == starts[history]:
                tokens[length] = symbols + unobserved
                length, gap = length + 1, gap - 1
            power, square = unobserved, first_rule
            while gap > 0:
                if gap & 1:
                    tokens[length] = power
                    length += 1
                gap >>= 1
                if gap > 0 and square == kinds:
                    rules[square - first_rule, 0] = rules[square - first_rule, 1] = power
                    kinds += 1
                power, square = square, square + 1
            tokens[length] = token
            length += 1
    return length, kinds


@inlined
def _join_pairs(
    tokens: Array, rules: Array, first_rule: int, kinds: int, uses_worth_a_rule: int, pairs: Indices
) -> tuple[int, int]:
    """`pairs` holds each pair's uses so far, or minus its rule. It is all zeros between calls."""
    first_new = kinds
    for at in range(0, len(tokens) - 1, 2):
        pairs[tokens[at], tokens[at + 1]] += 1
    kept = 0
    for at in range(0, len(tokens) - 1, 2):
        left, right = tokens[at], tokens[at + 1]
        if pairs[left, right] >= uses_worth_a_rule and kinds < len(pairs):
            rules[kinds - first_rule, 0], rules[kinds - first_rule, 1] = left, right
            pairs[left, right] = -kinds
            kinds += 1
        if pairs[left, right] < 0:
            tokens[kept] = -pairs[left, right]
            kept += 1
        else:
            pairs[left, right] = 0
            tokens[kept], tokens[kept + 1] = left, right
            kept += 2
    if len(tokens) % 2:
        tokens[kept] = tokens[-1]
        kept += 1
    for rule in range(first_new - first_rule, kinds - first_rule):
        pairs[rules[rule, 0], rules[rule, 1]] = 0
    return kept, kinds
