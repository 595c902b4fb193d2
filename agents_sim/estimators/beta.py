from agents_sim.estimators.counting import Bayesian
from agents_sim.specs import Positive


class Beta(Bayesian):
    """Counts every outcome alike: (successes + ε) / (n + 2ε), where ε is `prior`.

    Equation 1, after Jøsang and Ismail (2002). With more than two outcomes it is the Dirichlet
    model.
    """

    def __init__(self, prior: Positive = 1.0) -> None:
        super().__init__(prior)
        self.prior = prior
