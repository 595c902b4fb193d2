"""Each reputation scheme beside the plain Python version that the tests use as their oracle.

    python benchmarks/reputation.py [SCHEME…]

Ours is a whole step of the simulation. The plain figure is the scheme alone, for the same opinions,
on a sample of the observers. Both come after 100 steps, when most witnesses have an opinion.
"""

import sys
from pathlib import Path

import numpy as np
from speed import scenario, seconds

import agents_sim as sim

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import plain_reputation as plain

SAMPLE, STEPS = 300, 10


def warmed_up(observers, name):
    made = scenario(observers, 1000, "beta-decay:decay=0.9", snapshots={"every": 1000})
    return sim.TrustModel(made.with_values({"agents.buyers.reputation": name})).run(100)


def plain_seconds(model, name):
    """For one step of all observers. Each looks its witnesses' opinions up in a dict."""
    group = model.observers[1]
    circle, (trust, counts, dates) = group.informed.scheme.circle, group.tracker.opinions(101)
    pairs = list(map(tuple, model.world.pairs.tolist()))
    if name == "eigentrust":
        local = {observer: {} for observer, _ in pairs}
        for (observer, provider), (bad, good) in zip(pairs, counts.tolist(), strict=True):
            local[observer][provider] = good - bad
        pretrust = {node: (node in local) / len(local) for node in range(len(model.agents))}

        def step():
            ranks = plain.eigentrust(local, pretrust)
            return [max(row, key=ranks.get) for row in local.values()]

        return seconds(step)

    rows = np.c_[trust[:, 1], counts.sum(axis=1), dates] if name == "adaptive" else counts[:, ::-1]
    held = {pair: row for pair, row, date in zip(pairs, rows.tolist(), dates, strict=True) if date}
    asks, schemes = {}, {}
    for option, (observer, provider) in enumerate(pairs[: SAMPLE * 10]):
        witnesses = [pairs[p][0] for p in circle.pairs[slice(*circle.offsets[option : option + 2])]]
        asks.setdefault(observer, {})[provider] = witnesses
        scheme = schemes.setdefault(observer, getattr(plain, name.title())())
        for witness in witnesses if name == "adaptive" else ():
            scheme.meet(witness)

    def step():
        for observer, scheme in schemes.items():
            heard = {
                provider: {w: held[w, provider] for w in witnesses if (w, provider) in held}
                for provider, witnesses in asks[observer].items()
            }
            if name == "adaptive":
                own = {p: held.get((observer, p), (0.5, 0, 0)) for p in heard}
                best = max(heard, key=lambda p: scheme.trust(p, own[p], heard[p], 101))
                scheme.learn(best, heard[best], 1)
            else:
                best = max(
                    heard, key=lambda p: scheme.trust(held.get((observer, p), (0, 0)), heard[p])
                )
                scheme.learn(heard[best], 1)

    return seconds(step) * len(group.options.serials) / SAMPLE


def step_seconds(model):
    return seconds(lambda: model.run(STEPS)) / STEPS


if __name__ == "__main__":
    print("ms a step, 10,000 observers    ours    plain   ratio   100,000 observers over 10,000")
    for name in sys.argv[1:] or ("pooled", "whitby", "travos", "eigentrust", "adaptive"):
        model = warmed_up(10_000, name)
        theirs, mine = plain_seconds(model, name), step_seconds(model)
        growth = step_seconds(warmed_up(100_000, name)) / mine
        print(
            f"{name:27}{mine * 1e3:8.1f}{theirs * 1e3:9,.0f}{theirs / mine:8.1f}{growth:10.1f}",
            flush=True,
        )
