from collections.abc import Callable

from agents_sim.arrays import Floats
from agents_sim.simulation.reputation.base import Opinions, Scheme


class Oracle(Scheme):
    """Knows the true models and sees everybody's outcomes. Its regret cannot be avoided."""

    best_guess: Callable[[slice], Floats] | None = None
    """The simulation sets it."""

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        """It has no need of witnesses."""

    def combine(self, own: Opinions, step: int) -> Floats:
        assert self.best_guess
        return self.best_guess(self.circle.options)
