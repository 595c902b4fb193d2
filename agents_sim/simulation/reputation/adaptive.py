from collections import namedtuple

import numpy as np

from agents_sim.compiled import kernel
from agents_sim.simulation.reputation.base import Circle, Scheme

P = dict(
    alpha=0.01,
    alpha2=0.01,
    temper=0.6,
    pw=1.0,
    base=0.0,
    tau=10.0,
    cap=3.0,
    prior=0.7,
    em=3.0,
    thr=0.5,
    lam=0.9,
    mu=0.7,
    k1=6.0,
    k2=1.5,
    ema=0.01,
    eta=0.5,
    local=1.0,
    ownw=2.0,
    pinv=0.3,
    tnews=0.0,
)
Q = namedtuple("Q", list(P))


class Adaptive(Scheme):
    def join(self, circle: Circle) -> None:
        super().join(circle)
        c = circle
        from agents_sim.arrays import positions
        from agents_sim.estimators.rearranging import carried

        self.q = Q(**{k: float(v) for k, v in P.items()})
        self.prior3 = np.array(
            [P["prior"], (1 - P["prior"]) * (1 - P["pinv"]), (1 - P["prior"]) * P["pinv"]]
        )
        if not hasattr(self, "L"):
            self.L, self.M, self.shares, self.W = (
                np.empty((0, 3)),
                np.empty((0, 3)),
                np.empty((0, 3)),
                np.empty((0, 4)),
            )
            self.S, self.prev, self.prevd = np.empty((0, 2)), np.empty(0), np.empty(0, np.int32)
            self.pk = self.ok = self.wk = np.empty(0, np.int64)
        pk = np.arange(len(c.world.pairs), dtype=np.int32)
        c.world.name_pairs(pk)
        pk = pk.astype(np.int64)
        ok = pk[c.options]
        wk = np.repeat(ok, np.diff(c.offsets)) << 32 | pk[c.pairs]
        wk = wk + (np.arange(len(wk)) << 50) * (c.identities.max() > 1)
        self.L = carried(self.L, c.tie_sources, 1.0)
        self.M = carried(self.M, positions(self.wk, wk), 1.0)
        self.S = carried(self.S, positions(self.ok, ok))
        self.prev = carried(self.prev, positions(self.pk, pk), 0.5)
        self.prevd = carried(self.prevd, positions(self.pk, pk))
        self.prevm = carried(getattr(self, "prevm", self.prevd[:0]), positions(self.pk, pk))
        self.pk, self.ok, self.wk = pk, ok, wk
        self.shares = carried(self.shares, c.observer_sources, self.prior3)
        self.W = carried(self.W, c.observer_sources, 0.25)

    def hear(self, own, reports, step):
        c, q = self.circle, self.q
        self.p, self.d = np.ascontiguousarray(reports.trust[:, 1]), reports.dates
        self.news = np.sign(self.p - self.prev) * (self.d > self.prevd)
        self.moved = np.where(self.news != 0, self.d, self.prevm)
        n = reports.counts[:, 0] + reports.counts[:, 1]
        self.w = n / (1 + n / q.cap) / (1 + (step - 1 - self.moved) / q.tau) ** q.pw
        self.m = np.clip(0.5 + (self.p - 0.5) * (n + 2) / (n + 1e-9), 0, 1)
        self.f, self.cred = np.empty((len(own.dates), 4)), np.empty(len(c.pairs))
        self.post = np.empty(self.L.shape)
        _digest(
            c.offsets,
            c.pairs,
            c.ties,
            c.observer_of_tie,
            self.L,
            self.M,
            self.shares,
            self.post,
            self.w,
            self.m,
            self.news,
            q,
            self.cred,
            self.f,
        )

    def combine(self, own, step):
        self.E, trust = np.empty((len(self.f), 4)), np.empty((len(self.f), 2))
        self.own = np.ascontiguousarray(own.trust[:, 1])
        _combine(
            self.own,
            own.counts,
            own.dates,
            step,
            self.f,
            self.S,
            self.W,
            self.circle.observer_of_option,
            self.q,
            self.E,
            trust,
        )
        return trust

    def learn(self, own, options, outcomes):
        c = self.circle
        _learn(
            c.offsets,
            c.pairs,
            c.ties,
            c.observer_of_option,
            c.observer_of_tie,
            self.p,
            self.d,
            self.own,
            self.E,
            self.f,
            self.S,
            self.W,
            options,
            outcomes,
            self.L,
            self.M,
            self.shares,
            self.post,
            self.prior3,
            self.q,
        )
        self.prev, self.prevd, self.prevm = self.p, self.d, self.moved

    def credibility(self):
        return self.cred


@kernel
def _digest(offsets, pairs, ties, owner, L, M, shares, post, wt, m, news, q, cred, f):
    for t in range(len(L)):
        o = owner[t]
        Z = L[t, 0] * shares[o, 0] + L[t, 1] * shares[o, 1] + L[t, 2] * shares[o, 2]
        for k in range(3):
            post[t, k] = L[t, k] * shares[o, k] / Z
    for option in range(len(f)):
        a = b = na = nb = 0.0
        for w in range(offsets[option], offsets[option + 1]):
            p, t = pairs[w], ties[w]
            h, u, i = post[t, 0] * M[w, 0], post[t, 1] * M[w, 1], post[t, 2] * M[w, 2]
            Z = h + u + i
            c = max(h / Z - q.thr, 0.0) / (1 - q.thr) - max(i / Z - q.thr, 0.0) / (1 - q.thr)
            cred[w] = (h - i) / Z
            na += abs(c) * wt[p]
            a += wt[p] * (c * (m[p] - 0.5) + abs(c) * 0.5)
            nb += abs(c * news[p])
            b += (c * news[p] + abs(c * news[p])) / 2
        f[option, 0], f[option, 1], f[option, 2], f[option, 3] = a, na, b, nb


@kernel
def _combine(own, counts, dates, step, f, S, W, owner, q, E, trust):
    for x in range(len(own)):
        n = counts[x, 0] + counts[x, 1]
        n = q.ownw + n / (1 + n / q.cap) / (1 + (step - 1 - dates[x]) / q.tau)
        level = (n * own[x] + f[x, 0]) / (n + f[x, 1])
        keep = q.mu ** f[x, 3]
        s, t = S[x, 0] * keep + f[x, 2], S[x, 1] * keep + f[x, 3]
        E[x, 0], E[x, 1] = own[x], level
        E[x, 2], E[x, 3] = (q.k1 * level + s) / (q.k1 + t), (q.k2 * level + s) / (q.k2 + t)
        p = 0.0
        for e in range(4):
            p += W[owner[x], e] * E[x, e]
        trust[x, 0], trust[x, 1] = 1 - p, p


@kernel
def _learn(
    offsets,
    pairs,
    ties,
    owner,
    tie_owner,
    P,
    dates,
    own,
    E,
    f,
    S,
    W,
    options,
    outcomes,
    L,
    M,
    shares,
    post,
    prior3,
    q,
):
    for x in range(len(S)):
        keep = q.mu ** f[x, 3]
        S[x, 0], S[x, 1] = (S[x, 0] * keep + f[x, 2]) * q.lam, (S[x, 1] * keep + f[x, 3]) * q.lam
        f[x, 2] = f[x, 3] = 0.0
    for row, x in enumerate(options):
        o, y = owner[x], outcomes[row]
        S[x, 0] += y
        S[x, 1] += 1
        Z = 0.0
        for e in range(4):
            W[o, e] *= (E[x, e] if y else 1 - E[x, e]) ** q.eta
            Z += W[o, e]
        for e in range(4):
            W[o, e] = (1 - q.ema) * W[o, e] / Z + q.ema / 4
        b = 0.5 + q.base * ((own[x] if y else 1 - own[x]) - 0.5)
        for w in range(offsets[x], offsets[x + 1]):
            p, t = pairs[w], ties[w]
            if dates[p]:
                a = 0.5 + q.temper * ((P[p] if y else 1 - P[p]) - 0.5)
                lh, lu, li = (
                    a * b / (a * b + (1 - a) * (1 - b)),
                    b,
                    (1 - a) * b / ((1 - a) * b + a * (1 - b)),
                )
                L[t, 0] *= lh
                L[t, 1] *= lu
                L[t, 2] *= li
                Z = L[t, 0] * shares[o, 0] + L[t, 1] * shares[o, 1] + L[t, 2] * shares[o, 2]
                for k in range(3):
                    L[t, k] = (1 - q.alpha) * L[t, k] / Z + q.alpha
                if q.local:
                    M[w, 0] *= lh
                    M[w, 1] *= lu
                    M[w, 2] *= li
                    Z = (M[w, 0] + M[w, 1] + M[w, 2]) / 3
                    for k in range(3):
                        M[w, k] = (1 - q.alpha2) * M[w, k] / Z + q.alpha2
    for o in range(len(shares)):
        for k in range(3):
            shares[o, k] = q.em * prior3[k]
    for t in range(len(post)):
        for k in range(3):
            shares[tie_owner[t], k] += post[t, k]
    for o in range(len(shares)):
        Z = shares[o, 0] + shares[o, 1] + shares[o, 2]
        for k in range(3):
            shares[o, k] /= Z
