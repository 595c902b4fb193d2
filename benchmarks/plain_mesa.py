"""The benchmark scenario as a Mesa user would write it: an object for each agent.

It keeps histories, but logs neither predictions nor the truth, so it does less than agents-sim.
"""

import mesa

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
