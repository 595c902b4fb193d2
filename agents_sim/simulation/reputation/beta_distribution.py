"""The Beta distribution for kernels, which cannot be cached if they call SciPy."""

import math

from agents_sim.compiled import inlined, kernel


@kernel
def beta_mass(failures: float, successes: float, low: float, high: float) -> float:
    """P(low < θ < high) under Beta(successes + 1, failures + 1)."""
    a, b = successes + 1, failures + 1
    log_scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return _below(a, b, high, log_scale) - _below(a, b, low, log_scale)


@inlined
def _below(a: float, b: float, x: float, log_scale: float) -> float:
    if not 0 < x < 1:
        return 0.0 if x <= 0 else 1.0
    front = math.exp(log_scale + a * math.log(x) + b * math.log1p(-x))
    mirrored = x * (a + b + 2) > a + 1  # The fraction converges quickly below the mean.
    if mirrored:
        a, b, x = b, a, 1 - x
    tail = front * _continued_fraction(a, b, x) / a if front > 1e-17 else 0.0
    return 1 - tail if mirrored else tail


@inlined
def _continued_fraction(a: float, b: float, x: float) -> float:
    """1 / (1 + d1 / (1 + d2 / …)), as in section 8.17(v) of the NIST DLMF."""
    top, bottom, top_before, bottom_before = 1.0, 1 - (a + b) * x / (a + 1), 1.0, 1.0
    for m in range(1, 100_000):
        middle = a + 2 * m
        shared = x / ((middle - 1) * middle * (middle + 1))
        even = m * (b - m) * (middle + 1) * shared
        odd = -(a + m) * (a + b + m) * (middle - 1) * shared
        top_before, bottom_before = top + even * top_before, bottom + even * bottom_before
        top, bottom = top_before + odd * top, bottom_before + odd * bottom
        if abs(top * bottom_before - top_before * bottom) < 1e-13 * abs(top * bottom_before):
            break
        if m % 16 == 0:
            top_before, bottom_before = top_before / bottom, bottom_before / bottom
            top, bottom = top / bottom, 1.0
    return top / bottom
