"""How wrong an estimator is about a known behaviour, by Monte Carlo or exactly."""

from agents_sim.analysis.estimation.exact import exact_error
from agents_sim.analysis.estimation.monte_carlo import estimation_error

__all__ = ["estimation_error", "exact_error"]
