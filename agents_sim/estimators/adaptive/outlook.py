"""All that a track's experts expect, at any distance ahead, boiled down to a few numbers.

Each expert's forecast is a settled value plus a deviation that fades geometrically, and so is their
weighted sum. Forecasts read only this, which is a tenth of the track's state.

There is a column for each outcome but the first, whose probability is what the others leave. Its
column holds the expected sum of the squared odds, from which their variance follows.
"""

import numpy as np

from agents_sim.arrays import Floats
from agents_sim.compiled import inlined
from agents_sim.estimators.adaptive.lanes import LANES, Lanes, fetch, of_lane, power, summed
from agents_sim.estimators.adaptive.records import Layout, Record, layout

PERSISTENCES = np.array([0.25, 0.5, 0.7, 0.83, 0.91, 0.96, 0.986, 0.997], np.float32)
"""The chance that a spell lasts another step."""
PERIODS = (2, 3, 4, 5, 6, 7)
PLACES = sum(PERIODS)
SQUARES = 0

_LEAST_PROBABILITY = 1e-7  # Single precision cannot tell less from nothing.
_LEAST_EVIDENCE = 0.01


def state(outcomes: int) -> Layout:
    column = layout(
        settled=np.float32,
        echo=np.float32,  # Added at the very next step only.
        spells=(np.float32, (2, LANES)),  # After an even and an odd number of steps.
        cycles=(np.float32, PLACES),  # For each period, after each remainder of steps.
    )
    return layout(columns=(column, outcomes), regularities=(np.float32, LANES))


@inlined
def predict(outlook: Record, elapsed: int, prediction: Floats) -> None:
    lasting, regular = power(PERSISTENCES, elapsed), power(outlook.regularities, elapsed)
    others = 0.0
    for outcome in range(1, len(outlook.columns)):
        expected = _expected(outlook.columns[outcome], elapsed, lasting, regular)
        prediction[outcome] = max(expected, _LEAST_PROBABILITY)
        others += prediction[outcome]
    prediction[0] = max(1 - others, _LEAST_PROBABILITY)
    if others > 1 - _LEAST_PROBABILITY:
        for outcome in range(len(outlook.columns)):
            prediction[outcome] /= others + _LEAST_PROBABILITY


@inlined
def evidence(outlook: Record, elapsed: int, prediction: Floats) -> float:
    """The concentration of the Dirichlet that has the experts' mean and total variance."""
    lasting, regular = power(PERSISTENCES, elapsed), power(outlook.regularities, elapsed)
    squares = _expected(outlook.columns[SQUARES], elapsed, lasting, regular)
    if_certain = 0.0
    for outcome in range(len(outlook.columns)):
        if_certain += prediction[outcome] ** 2
    return max((1 - squares) / max(squares - if_certain, _LEAST_PROBABILITY), _LEAST_EVIDENCE)


@inlined
def expected_squares(squared_means: Lanes, per_count: Lanes) -> Lanes:
    """Of the odds of a Dirichlet whose concentration is 1 / `per_count`. It takes numbers too."""
    return (squared_means + per_count) / (1 + per_count)


@inlined
def _expected(column: Record, elapsed: int, lasting: Lanes, regular: Lanes) -> float:
    expected: float = column.settled + summed(fetch(column.spells[elapsed & 1]) * lasting)
    first = 0
    for lane, period in enumerate(PERIODS):
        place = first + np.uint32(elapsed) % np.uint32(period)
        expected += column.cycles[place] * of_lane(regular, lane)
        first += period
    return expected + (column.echo if elapsed <= 1 else 0.0)
