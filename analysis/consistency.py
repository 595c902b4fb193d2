"""Section 5 of the paper: a longer training sequence brings the error down to its limit.

    python analysis/consistency.py [FIGURE.png]

The limit is the floor only if the fitted HMM has as many states as the real one, and the last row
shows what happens when the real one is not ergodic.
"""

import sys

import pandas as pd

import agents_sim as sim
from agents_sim.analysis import style
from agents_sim.analysis.estimation.paper import paper_hmm

CASES = [(0.1, 2), (0.6, 2), (0.9, 2), (0.9, 4), (1.0, 2)]  # Stability, and states fitted.
TRAINING_LENGTHS = [100, 300, 1000, 3000, 10_000, 100_000]
REPEATS = 9


def median_excess(stability, states, length):
    """Over training sequences. Each case is tested on the same histories throughout."""
    real = paper_hmm(stability)
    training = real.sample(length, REPEATS, rng=length).outcomes
    fits = sim.fit_hmms(training, states, pseudocount=0, restarts=2, tolerance=1e-7 * length)
    return sim.estimation_error(real, [fit.model for fit in fits], rng=1).excess.median()


table = pd.DataFrame(
    {
        f"stability {stability:g}, {states} states": [
            median_excess(stability, states, length) for length in TRAINING_LENGTHS
        ]
        for stability, states in CASES
    },
    index=pd.Index(TRAINING_LENGTHS, name="training length"),
)
print("Median excess error (nats) on histories of 300:")
print(table.T.to_string(float_format="{:z.5f}".format))

if sys.argv[1:]:
    axes, ergodic = style.new_axes(6.4, 4), table.iloc[:, :-1]
    lines = [
        axes.plot(ergodic[name], ".-", color=style.colour(i))[0] for i, name in enumerate(ergodic)
    ]
    axes.set(xscale="log", xlabel="Length of the training sequence", ylabel="Excess error (nats)")
    style.legend(axes, lines, list(ergodic))
    axes.figure.savefig(sys.argv[1], dpi=120)
