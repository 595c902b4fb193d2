"""Lays histories side by side, one in each lane, so that one instruction serves them all."""

import numpy as np
from numba.core.codegen import get_host_cpu_features

from agents_sim.arrays import Offsets, Outcomes
from agents_sim.compiled import kernel
from agents_sim.markov.histories import Histories
from agents_sim.markov.products import Products

# With narrower registers, and no masks to choose by, compression is faster.
PAYS_HERE = "+avx512f" in get_host_cpu_features()
FEWEST = 4
_LONGEST = 2000  # A longer history gains more from compression.
_MOST_CELLS = 48  # The matrices of all outcomes should about fit in the registers.


def longest_worth_weaving(states: int, outcomes: int) -> int:
    return _LONGEST if PAYS_HERE and outcomes > 1 and outcomes * states**2 <= _MOST_CELLS else 0


def side_by_side(histories: Histories, states: int, outcomes: int) -> tuple[Offsets, Offsets]:
    """Rows of histories of like length, and the others: those that are long or have gaps."""
    lengths = np.diff(histories.starts)
    suits = lengths <= _LONGEST
    gaps = np.flatnonzero(histories.elapsed > 1)
    suits[np.searchsorted(histories.starts, gaps, side="right") - 1] = False
    by_length = np.flatnonzero(suits)[np.argsort(lengths[suits], kind="stable")]
    lanes = 16 if outcomes * states**2 <= 8 else 8  # Two registers a row, where they can be spared.
    padded = np.append(by_length, by_length[-1:].repeat(-len(by_length) % lanes))
    return padded.reshape(-1, lanes), np.flatnonzero(~suits)


def woven(histories: Histories, fits: Offsets, outcomes: int) -> tuple[Products, int, int]:
    """A product for each row of `fits`, and the most positions and rules that one has."""
    positions = (histories.starts[fits + 1] - histories.starts[fits]).max(axis=1)
    bounds = np.zeros((len(fits) + 1, 2), np.int64)
    bounds[1:, 0] = positions.cumsum()
    tokens, no_rules = np.zeros((bounds[-1, 0], outcomes), np.uint16), np.empty((0, 2), np.uint16)
    products = Products(tokens, (0,) * outcomes, no_rules, bounds, fits)
    _weave(histories.outcomes, histories.starts, products)
    return products, positions.max(initial=0), 0


@kernel
def _weave(outcomes: Outcomes, starts: Offsets, products: Products) -> None:
    for product, fits in enumerate(products.fits):
        tokens = products.tokens[products.bounds[product, 0] :]
        for lane, fit in enumerate(fits):
            for step, outcome in enumerate(outcomes[starts[fit] : starts[fit + 1]]):
                tokens[step, outcome] |= 1 << lane
