"""Each reputation scheme for one observer, in plain Python. Counts are (successes, failures)."""

import math
from collections import defaultdict

from scipy.special import betainc, betaincinv


def mean(successes, failures):
    return (successes + 1) / (successes + failures + 2)


def mass(successes, failures, low, high):
    a, b = successes + 1, failures + 1
    return betainc(a, b, min(high, 1)) - betainc(a, b, max(low, 0))


class Pooled:
    def trust(self, own, opinions):
        """`opinions` maps each witness to its counts."""
        successes, failures = own
        for good, bad in opinions.values():
            successes += good
            failures += bad
        return mean(successes, failures)

    def learn(self, opinions, success):
        pass


class Whitby(Pooled):
    def trust(self, own, opinions, quantile=0.01):
        ranges = {
            witness: [betaincinv(good + 1, bad + 1, q) for q in (quantile, 1 - quantile)]
            for witness, (good, bad) in opinions.items()
        }
        while True:
            pooled = super().trust(own, opinions)
            kept = {w: c for w, c in opinions.items() if ranges[w][0] <= pooled <= ranges[w][1]}
            if len(kept) == len(opinions):
                return pooled
            opinions = kept


class Travos(Pooled):
    def __init__(self):
        self.records = defaultdict(lambda: [0, 0])

    def trust(self, own, opinions):
        if mass(*own, mean(*own) - 0.2, mean(*own) + 0.2) >= 0.95:
            return mean(*own)
        return super().trust(own, {w: self.adjusted(w, c) for w, c in opinions.items()})

    def accuracy(self, witness, counts):
        place = self.bin(counts)
        return mass(*self.records[witness, place], place / 5, (place + 1) / 5)

    def adjusted(self, witness, counts):
        share, centre = self.accuracy(witness, counts), mean(*counts)
        deviation = math.sqrt(centre * (1 - centre) / (sum(counts) + 3))
        centre = 0.5 + share * (centre - 0.5)
        deviation = 12**-0.5 + share * (deviation - 12**-0.5)
        total = centre * (1 - centre) / deviation**2 - 1
        return max(centre * total - 1, 0), max((1 - centre) * total - 1, 0)

    def learn(self, opinions, success):
        for witness, counts in opinions.items():
            self.records[witness, self.bin(counts)][0 if success else 1] += 1

    @staticmethod
    def bin(counts):
        return math.ceil(round(mean(*counts) * 5, 9)) - 1


def eigentrust(satisfaction, pretrust, damping=0.15):
    """`satisfaction[i][j]` is successes less failures; `pretrust` has every node."""
    rows = {}
    for rater, scores in satisfaction.items():
        total = sum(max(score, 0) for score in scores.values())
        if total > 0:
            rows[rater] = {rated: max(score, 0) / total for rated, score in scores.items()}
    trust = pretrust
    while True:
        unplaced = sum(value for node, value in trust.items() if node not in rows)
        following = {n: p * (damping + (1 - damping) * unplaced) for n, p in pretrust.items()}
        for rater, row in rows.items():
            for rated, share in row.items():
                following[rated] += (1 - damping) * trust[rater] * share
        if sum(abs(following[node] - trust[node]) for node in trust) < 1e-12:
            return following
        trust = following


class Adaptive:
    """One observer. A report is (chance of success, experience, step of the latest outcome)."""

    def __init__(self):
        self.shares, self.mix = [0.6, 0.2, 0.2], [0.25] * 4
        self.records, self.leaning = {}, {}
        self.last, self.old_news, self.forecasts = {}, defaultdict(lambda: (0, 0)), {}

    def meet(self, witness):
        self.records[witness], self.leaning[witness] = [1, 1, 1], 0.4

    def trust(self, provider, own, reports, step):
        def weight(experience, date):
            return experience / (1 + experience / 2) / (1 + (step - 1 - date) / 20) ** 2

        votes = 2 + weight(*own[1:])
        good_votes, good_news, news = votes * own[0], 0, 0
        for witness, (chance, experience, date) in reports.items():
            before, moved = self.last.get((witness, provider), (0.5, 0))
            lean = self.leaning[witness]
            belief = max(abs(lean) - 0.3, 0) / 0.7
            if date > moved and abs(chance - before) > 1e-12:
                moved = date
                news += belief
                good_news += belief * ((chance > before) == (lean > 0))
            self.last[witness, provider] = chance, moved
            share = min(max((chance * (experience + 2) - 1) / experience, 0), 1)
            vote = belief * weight(experience, moved)
            votes += vote
            good_votes += vote * (share if lean > 0 else 1 - share)
        kept = 1 / (1 + news * (1 / 0.7 - 1))
        good_news += self.old_news[provider][0] * kept
        news += self.old_news[provider][1] * kept
        self.old_news[provider] = good_news * 0.95, news * 0.95
        consensus = good_votes / votes
        hasty = [(consensus * n + good_news) / (n + news) for n in (6, 1.5)]
        self.forecasts[provider] = [own[0], consensus, *hasty]
        return sum(m * f for m, f in zip(self.mix, self.forecasts[provider], strict=True))

    def learn(self, provider, reports, success):
        good_news, news = self.old_news[provider]
        self.old_news[provider] = good_news + success, news + 1
        fits = [math.sqrt(f if success else 1 - f) for f in self.forecasts[provider]]
        self.mix = [0.99 * m + 0.0025 for m in normalised(self.mix, fits)]
        for witness, (chance, _, _) in reports.items():
            edge = 0.7 * ((chance if success else 1 - chance) - 0.5)
            posterior = normalised(
                self.records[witness], [0.5 + edge, 0.5, 0.5 - edge], self.shares
            )
            pairs = zip(posterior, self.shares, strict=True)
            self.records[witness] = [0.997 * p / share + 0.003 for p, share in pairs]
        kinds = [6, 2, 2]
        for witness, record in self.records.items():
            honest, useless, inverted = normalised(record, self.shares)
            self.leaning[witness] = honest - inverted
            kinds = [kinds[0] + honest, kinds[1] + useless, kinds[2] + inverted]
        self.shares = normalised(kinds)


def normalised(*factors):
    products = list(map(math.prod, zip(*factors, strict=True)))
    total = sum(products)
    return [product / total for product in products]
