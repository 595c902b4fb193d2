import math

import numpy as np

from agents_sim.arrays import Floats, Indices, Offsets, Outcomes
from agents_sim.compiled import Width, inlined, kernel, width
from agents_sim.estimators.rearranging import carried
from agents_sim.simulation.reputation.base import Circle, Opinions, Scheme
from agents_sim.simulation.reputation.credibility import Credibility

_DOUBT = 0.3  # A witness that leans less than this either way is not heard.
_MOST_WEIGHT = 2.0  # In outcomes, however much experience an opinion claims.
_PATIENCE = 20.0  # An opinion that has not moved for this many steps keeps a quarter of it.
_OWN_WEIGHT = 2.0
_KEPT_A_STEP, _KEPT_AN_ITEM = 0.95, 0.7  # Of old news.
_CONSENSUS_WEIGHTS = (6.0, 1.5)  # Against the news, in items.
_FORECASTS = 4
_FORGIVENESS = 0.01
_NO_NEWS = -1


class Adaptive(Scheme):
    """Combines witnesses' present predictions, each as far as its witness has proved right.

    Each observer mixes four forecasts by how well they have done: its own; the consensus of its
    own and its witnesses' predictions; and twice, with more and less haste, the consensus drawn
    towards the news, which is the way that each prediction has just moved.
    """

    def __init__(self) -> None:
        self._credibility = Credibility()
        self._mixes = np.empty((0, _FORECASTS))
        self._old_news = self._before = np.empty(0)
        self._last_moved, self._first_option = np.empty(0, np.int32), 0

    def join(self, circle: Circle) -> None:
        outcomes = circle.outcomes
        super().join(circle)
        self._credibility.join(circle)
        options = np.maximum(circle.pair_sources[circle.options] - self._first_option, -1)
        self._first_option = circle.options.start
        self._old_news = carried(self._old_news.reshape(-1, outcomes), options)
        self._before = carried(
            self._before.reshape(-1, outcomes), circle.pair_sources, 1 / outcomes
        )
        self._last_moved = carried(self._last_moved, circle.pair_sources)
        self._mixes = carried(self._mixes, circle.observer_sources, 1 / _FORECASTS)

    def hear(self, own: Opinions, reports: Opinions, step: int) -> None:
        circle, each = self.circle, width(self.circle.outcomes)
        self._reports, self._moved = reports, self._last_moved.copy()
        votes, news = np.empty(reports.trust.shape), np.empty(len(reports.dates), np.int16)
        _read(*reports, self._before, step, each, self._moved, votes, news)
        self._votes, self._news = np.zeros((2, *own.trust.shape))
        asked = circle.offsets, circle.pairs, circle.ties
        _gather(*asked, self._credibility.leaning, votes, news, each, self._votes, self._news)

    def combine(self, own: Opinions, step: int) -> Floats:
        self._step, trust = step, np.empty(own.trust.shape)
        heard = self._votes, self._news, self._old_news
        mixes = self.circle.observer_of_option, self._mixes
        _combine(*own, *heard, step, width(self.circle.outcomes), *mixes, trust)
        return trust

    def learn(self, own: Opinions, options: Indices, outcomes: Outcomes) -> None:
        heard = self._votes, self._news, self._old_news
        mixes = self.circle.observer_of_option, self._mixes
        _learn(*own, *heard, self._step, width(self.circle.outcomes), *mixes, options, outcomes)
        self._credibility.test(self._reports, options, outcomes)
        self._before, self._last_moved = self._reports.trust, self._moved

    def evidence(self, own: Opinions) -> Floats:
        votes: Floats = self._votes @ np.ones(self.circle.outcomes)
        return votes

    def credibility(self) -> Floats:
        return self._credibility.leaning[self.circle.ties]


@kernel
def _read(
    trust: Floats,
    counts: Floats,
    dates: Indices,
    before: Floats,
    step: int,
    each: Width,
    moved: Indices,
    votes: Floats,
    news: Outcomes,
) -> None:
    """Find each report's votes for the outcomes, and the outcome towards which it has moved."""
    for row in range(len(trust)):
        experience, total, rise = _sum(counts[row], each), 0.0, 1e-12
        news[row] = _NO_NEWS
        for outcome in range(len(each)):
            # The prediction less a uniform prior, which the listener has already.
            votes[row, outcome] = max(trust[row, outcome] * (experience + len(each)) - 1, 0.0)
            total += votes[row, outcome]
            if dates[row] > moved[row] and trust[row, outcome] - before[row, outcome] > rise:
                news[row], rise = outcome, trust[row, outcome] - before[row, outcome]
        if news[row] != _NO_NEWS:
            moved[row] = dates[row]
        weight = _weight(experience, step - 1 - moved[row]) / total if total > 0 else 0.0
        for outcome in range(len(each)):
            votes[row, outcome] *= weight


@kernel
def _gather(
    offsets: Offsets,
    pairs: Indices,
    ties: Indices,
    leaning: Floats,
    votes_of_pair: Floats,
    news_of_pair: Outcomes,
    each: Width,
    votes: Floats,
    news: Floats,
) -> None:
    for option in range(len(votes)):
        for outcome in range(len(each)):
            opposite, voted, told = len(each) - 1 - outcome, 0.0, 0.0
            for witness in range(np.uint64(offsets[option]), np.uint64(offsets[option + 1])):
                pair, lean = np.uint32(pairs[witness]), leaning[np.uint32(ties[witness])]
                meant = np.uint32(outcome if lean > 0 else opposite)
                belief = max(abs(lean) - _DOUBT, 0.0)
                voted += belief * votes_of_pair[pair, meant]
                told += belief * (news_of_pair[pair] == meant)
            votes[option, outcome] = voted / (1 - _DOUBT)
            news[option, outcome] = told / (1 - _DOUBT)


@kernel
def _combine(
    own: Floats,
    counts: Floats,
    dates: Indices,
    votes: Floats,
    news: Floats,
    old_news: Floats,
    step: int,
    each: Width,
    observers: Indices,
    mixes: Floats,
    trust: Floats,
) -> None:
    for row, observer in enumerate(observers):
        sizes = _sizes(
            counts[row], step - 1 - dates[row], votes[row], news[row], old_news[row], each
        )
        for k in range(len(each)):
            forecasts = _forecasts(
                own[row, k], votes[row, k], news[row, k], old_news[row, k], sizes
            )
            trust[row, k] = 0.0
            for which in range(_FORECASTS):
                trust[row, k] += mixes[observer, which] * forecasts[which]


@kernel
def _learn(
    own: Floats,
    counts: Floats,
    dates: Indices,
    votes: Floats,
    news: Floats,
    old_news: Floats,
    step: int,
    each: Width,
    observers: Indices,
    mixes: Floats,
    options: Indices,
    outcomes: Outcomes,
) -> None:
    for visit, row in enumerate(options):
        mix, k, total = mixes[observers[row]], outcomes[visit], 0.0
        sizes = _sizes(
            counts[row], step - 1 - dates[row], votes[row], news[row], old_news[row], each
        )
        forecasts = _forecasts(own[row, k], votes[row, k], news[row, k], old_news[row, k], sizes)
        for which in range(_FORECASTS):
            mix[which] *= math.sqrt(max(forecasts[which], 1e-12))
            total += mix[which]
        for which in range(_FORECASTS):
            mix[which] = mix[which] / total * (1 - _FORGIVENESS) + _FORGIVENESS / _FORECASTS
    for row in range(len(news)):
        kept = _kept(_sum(news[row], each))
        for k in range(len(each)):
            # Adding and removing 1 flushes tiny numbers, on which arithmetic is slow.
            old_news[row, k] = (old_news[row, k] * kept + news[row, k]) * _KEPT_A_STEP + 1 - 1
            news[row, k] = 0.0
    for visit, row in enumerate(options):
        old_news[row, outcomes[visit]] += 1


_Sizes = tuple[float, float, float, float]


@inlined
def _sizes(
    counts: Floats, age: int, votes: Floats, news: Floats, old_news: Floats, each: Width
) -> _Sizes:
    """The weight of one's own prediction, of all votes, of each old item, and of all news."""
    own, fresh = _OWN_WEIGHT + _weight(_sum(counts, each), age), _sum(news, each)
    kept = _kept(fresh)
    return own, own + _sum(votes, each), kept, _sum(old_news, each) * kept + fresh


@inlined
def _forecasts(own: float, votes: float, news: float, old_news: float, sizes: _Sizes) -> _Sizes:
    own_weight, all_votes, kept, all_news = sizes
    consensus, news = (own * own_weight + votes) / all_votes, old_news * kept + news
    calm, hasty = _CONSENSUS_WEIGHTS
    return (
        own,
        consensus,
        (consensus * calm + news) / (calm + all_news),
        (consensus * hasty + news) / (hasty + all_news),
    )


@inlined
def _weight(experience: float, age: int) -> float:
    return experience / ((1 + experience / _MOST_WEIGHT) * (1 + age / _PATIENCE) ** 2)


@inlined
def _kept(items: float) -> float:
    return 1 / (1 + items * (1 / _KEPT_AN_ITEM - 1))


@inlined
def _sum(values: Floats, each: Width) -> float:
    total = 0.0
    for outcome in range(len(each)):
        total += values[outcome]
    return total
