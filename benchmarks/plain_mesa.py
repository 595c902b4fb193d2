"""The benchmark scenario as a Mesa user would write it: an object for each agent.

It keeps histories, but logs neither predictions nor the truth, so it does less than agents-sim.
"""

import math

import mesa
import numpy as np

SUCCESS = [0.0, 0.3, 0.7, 1.0]


class Seller(mesa.Agent):
    def __init__(self, model, stability):
        super().__init__(model)
        self.stability = stability
        self.state = self.random.randrange(4)

    def step(self):
        if self.random.random() >= self.stability:
            self.state = self.random.choice([s for s in range(4) if s != self.state])

    def serve(self):
        return int(self.random.random() < SUCCESS[self.state])


class BetaDecay:
    def __init__(self, decay=0.7):
        self.decay = decay
        self.successes = self.failures = 0.0

    def learn(self, history, step):
        self.successes = self.successes * self.decay + history[-1]
        self.failures = self.failures * self.decay + 1 - history[-1]

    def trust(self, step):
        return (self.successes + 1) / (self.successes + self.failures + 2)


class Refitting:
    """hmmlearn on the schedule of the `hmm` estimator.

    It does less than that does: one start, at most ten updates, and no regard for gaps.
    """

    def __init__(self):
        self.surprise = self.fit_at = self.fitted = 0
        self.moves, self.emits, self.belief = np.eye(2), np.full((2, 2), 0.5), np.full(2, 0.5)

    def learn(self, history, step):
        joint = self.belief * self.emits[:, history[-1]]
        self.surprise -= math.log(joint.sum())
        self.belief = joint / joint.sum() @ self.moves
        if self.surprise >= self.fit_at and (self.fitted + len(history)) * 0.02 <= 3 * len(history):
            self.fit_at, self.fitted = self.surprise * 1.02, self.fitted + len(history)
            self.refit(np.array(history)[:, None])

    def refit(self, history):
        from hmmlearn.hmm import CategoricalHMM

        priors = {"startprob_prior": 2, "transmat_prior": 2, "emissionprob_prior": 2}
        hmm = CategoricalHMM(2, n_features=2, init_params="", implementation="scaling", **priors)
        hmm.startprob_, hmm.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
        hmm.emissionprob_ = np.array([[0.8, 0.2], [0.2, 0.8]])
        hmm.fit(history)
        self.moves, self.emits = hmm.transmat_, hmm.emissionprob_
        self.belief = hmm.predict_proba(history)[-1] @ self.moves

    def trust(self, step):
        return self.belief @ self.emits[:, 1]


class Recent:
    """A plug-in for agents-sim."""

    def predict(self, history):
        recent = history[-5:]
        success = (sum(recent) + 1) / (len(recent) + 2)
        return [1 - success, success]


class AsksThePlugIn(Recent):
    def __init__(self):
        self.history = []

    def learn(self, history, step):
        self.history = history

    def trust(self, step):
        return self.predict(self.history)[1]


class Buyer(mesa.Agent):
    def __init__(self, model, sellers, estimator, epsilon):
        super().__init__(model)
        self.sellers, self.epsilon = sellers, epsilon
        self.histories = {seller: [] for seller in sellers}
        self.estimators = {seller: estimator() for seller in sellers}

    def step(self):
        now = self.model.now
        if self.random.random() < self.epsilon:
            seller = self.random.choice(self.sellers)
        else:
            trust = {seller: self.estimators[seller].trust(now) for seller in self.sellers}
            best = max(trust.values())
            seller = self.random.choice([s for s, value in trust.items() if value == best])
        self.histories[seller].append(seller.serve())
        self.estimators[seller].learn(self.histories[seller], now)


class Market(mesa.Model):
    def __init__(self, observers, stability=0.9, estimator=BetaDecay, rng=1):
        super().__init__(rng=rng)
        self.now = 0
        sellers = [Seller(self, stability) for _ in range(max(observers // 10, 10))]
        for _ in range(observers):
            Buyer(self, self.random.sample(sellers, 10), estimator, epsilon=0.1)

    def step(self):
        self.now += 1
        self.agents_by_type[Seller].do("step")
        self.agents_by_type[Buyer].shuffle_do("step")

    def success_rate(self):
        histories = [h for buyer in self.agents_by_type[Buyer] for h in buyer.histories.values()]
        return sum(map(sum, histories)) / sum(map(len, histories))
