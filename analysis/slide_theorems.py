"""The two theorems of the slides, checked by exact sums.

python analysis/slide_theorems.py [FIGURE.png]
"""

import math
import sys

import numpy as np
import pandas as pd

from agents_sim.analysis import slides, style

LENGTHS = [1, 2, 3, 5, 10, 50, 300, 5000]
BIASED = [0.01, 0.1, 0.5 - 12**-0.5, 0.3, 0.45, 0.55, 0.8, 0.99]


def verdict(claim, holds):
    print(f"{'holds' if all(holds) else 'FAILS'}: {claim}")


def is_minimum(measure, theta, n):
    """Whether the closed form beats an ε that is 0.1% smaller and one that is 0.1% larger."""
    epsilon = slides.closed_form_epsilon(theta)
    lower, at, higher = (measure(theta, n, epsilon * factor) for factor in (0.999, 1, 1.001))
    return lower > at < higher


entropy, squared = slides.expected_cross_entropy, slides.expected_squared_error
print(f"For n in {LENGTHS}.\n\nFirst theorem")
verdict(
    "at θ = 0 or 1, maximum likelihood is exact and Beta is not",
    [entropy(theta, n, 0) == 0 < entropy(theta, n, 1) for theta in (0, 1) for n in LENGTHS],
)
verdict(
    "at any other θ, maximum likelihood has an infinite error and Beta a finite one",
    [entropy(t, n, 1) < entropy(t, n, 0) == math.inf for t in [0.5, *BIASED] for n in LENGTHS],
)

print("\nSecond theorem")
for claim, measure, lengths in [
    ("one ε is best for all n, under cross entropy", entropy, LENGTHS),
    ("one ε is best for n = 1 and 2, under cross entropy", entropy, [1, 2]),
    ("one ε is best for all n, under squared error", squared, LENGTHS),
]:
    verdict(claim, [is_minimum(measure, theta, n) for theta in BIASED for n in lengths])
verdict(
    "that ε is 1 at θ = 1/2 ± 1/√12",
    [math.isclose(slides.closed_form_epsilon(0.5 + side / 12**0.5), 1) for side in (-1, 1)],
)
verdict(
    "at θ = 1/2, the larger ε the better",
    [(np.diff([entropy(0.5, n, 2.0**k) for k in range(-5, 10)]) < 0).all() for n in LENGTHS],
)

best = pd.DataFrame({n: [slides.best_epsilon(theta, n) for theta in BIASED] for n in LENGTHS})
best.insert(0, "closed form", [slides.closed_form_epsilon(theta) for theta in BIASED])
best.index = pd.Index(np.round(BIASED, 4), name="θ")
print(f"\nThe best ε under cross entropy, by n:\n{best.to_string(float_format='{:.5f}'.format)}")

if sys.argv[1:]:
    axes, shown = style.new_axes(6.4, 4), [0.1, 0.3, 0.8]
    lines = [
        axes.plot(best.loc[t, LENGTHS], ".-", color=style.colour(i))[0] for i, t in enumerate(shown)
    ]
    for line, theta in zip(lines, shown, strict=True):
        closed = axes.axhline(best.loc[theta, "closed form"], color=line.get_color(), linestyle=":")
    axes.set(xscale="log", xlabel="Outcomes seen, n", ylabel="Best ε under cross entropy")
    style.legend(axes, [*lines, closed], [*(f"θ = {theta}" for theta in shown), "closed form"])
    axes.figure.savefig(sys.argv[1], dpi=120)
