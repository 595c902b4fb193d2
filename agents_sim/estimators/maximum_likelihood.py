from agents_sim.estimators.counting import Counting


class MaximumLikelihood(Counting):
    """The share of each outcome so far, and uniform before the first (Despotovic and Aberer).

    An outcome that it has not yet seen gets probability 0, so its error is often infinite.
    """

    def __init__(self) -> None:
        super().__init__(prior=0.0)
