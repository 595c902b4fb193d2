"""Histories as products of matrices, the form in which Baum-Welch reads them.

The likelihood is a product with one matrix for each step. With K outcomes, and symbol K for an
unobserved step, the *kinds* of matrix are numbered:

- kind s is "move, then show symbol s";
- kind K + 1 + s is "begin a history, then show symbol s";
- each later kind is a *rule*, the product of two earlier kinds.

A product has a *token* at each position. If the lanes share one history (`compression`), a token
has one choice: the number of a kind. If each lane has its own (`weaving`), a token has a choice
for each outcome: a bit for each lane that shows it.
"""

from typing import NamedTuple, TypeAlias

from agents_sim.arrays import Array, Offsets

Choices: TypeAlias = tuple[int, ...]
"""Only its length counts. That is part of its type, so the compiler knows it."""


class Products(NamedTuple):
    """Products laid end to end. Unsigned indices spare a check for negative ones."""

    tokens: Array  # [position, choice]
    choices: Choices
    rules: Array  # [rule] -> the two kinds that it multiplies
    bounds: Offsets  # [product] -> its first position and its first rule
    fits: Offsets  # [product] -> the fit that each lane serves, or the one that all serve
