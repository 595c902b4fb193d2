"""Plug-ins as users write them."""

import agents_sim as sim


class Recent:
    def __init__(self, last=3):
        self.last = last

    def predict(self, history):
        recent = history[-self.last :]
        return [
            (recent.count(outcome) + 1) / (len(recent) + self.outcomes)
            for outcome in range(self.outcomes)
        ]


class MostTrusted:
    def choose(self, options, rng):
        return max(options, key=lambda option: option.value)


class Coin:
    def hmm(self, rng):
        success = rng.uniform(0.2, 0.8)
        return sim.HMM([1], [[1]], [[1 - success, success]])


class Collapse:
    def __init__(self, at: int = 10):
        self.at = at

    def distribution(self, step):
        return [0, 1] if step < self.at else [1, 0]


class Doubter:
    def report(self, trust, rng):
        return [0.5, 0.5]


class Pool:
    def __init__(self, prior: float = 1):
        self.prior = prior

    def combine(self, own, opinions):
        counts = [
            self.prior + sum(each)
            for each in zip(own.counts, *(o.counts for o in opinions), strict=True)
        ]
        return [count / sum(counts) for count in counts]
