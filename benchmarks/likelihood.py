"""How often a default fit is as likely as the best of five hmmlearn restarts, within 0.01 nats.

    python benchmarks/likelihood.py [HISTORIES]

Neither side smooths. Histories have 300 outcomes, and hmmlearn gets 1,000 updates to converge.
"""

import logging
import sys
import time

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import agents_sim as sim
from agents_sim.analysis.estimation.paper import STABILITIES, paper_hmm


def random_hmm(rng):
    return sim.HMM([0.5, 0.5], rng.dirichlet([1, 1], 2), rng.dirichlet([1, 1], 2))


def best_of_five(history, rng):
    options = {"n_features": 2, "n_iter": 1000, "tol": 1e-4, "implementation": "scaling"}
    peers = (
        CategoricalHMM(2, random_state=seed, **options) for seed in rng.integers(2**32, size=5)
    )
    return max(peer.fit(history[:, None]).score(history[:, None]) for peer in peers)


if __name__ == "__main__":
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    count, rng = int(sys.argv[1]) if sys.argv[1:] else 300, np.random.default_rng(2024)
    sources = {
        "the paper's": lambda: paper_hmm(rng.choice(STABILITIES)),
        "random, 2 states": lambda: random_hmm(rng),
    }
    sim.fit_hmm([0, 1])
    print("| Behaviour | Histories | As high | Higher | agents-sim, ms each | hmmlearn, ms each |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, source in sources.items():
        histories = [source().sample(300, rng=rng).outcomes for _ in range(count)]
        began = time.perf_counter()
        ours = [fit.log_likelihood for fit in sim.fit_hmms(histories, pseudocount=0)]
        between = time.perf_counter()
        lead = np.subtract(ours, [best_of_five(history, rng) for history in histories])
        times = np.diff([began, between, time.perf_counter()]) * 1000 / count
        shares = f"{np.mean(lead >= -0.01):.1%} | {np.mean(lead > 0.01):.1%}"
        print(f"| {name} | {count} | {shares} | {times[0]:.2f} | {times[1]:.0f} |", flush=True)
