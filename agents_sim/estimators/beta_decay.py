from typing import Literal

from agents_sim.estimators.base import Clock
from agents_sim.estimators.counting import Bayesian
from agents_sim.specs import Positive, Probability


class BetaDecay(Bayesian):
    """Beta, with each outcome weighted by `decay` to the power of its age (equations 2 and 3).

    Age is counted in later outcomes, as in the paper, or in steps.
    """

    def __init__(
        self,
        decay: Probability = 0.9,
        per: Literal["outcome", "step"] = "outcome",
        prior: Positive = 1.0,
    ) -> None:
        super().__init__(prior, decay, decays_each_step=per == "step")
        self.decay, self.per, self.prior = decay, per, prior

    def uses_elapsed(self, clock: Clock) -> bool:
        return self.per == "step"
