"""Baum-Welch beside dynamax and hmmlearn: equal updates from equal starts.

    pip install dynamax hmmlearn
    python benchmarks/baum_welch.py [CASE…]

Times are the best of several, by the clock, with each library free to use every core and
compilation left out. The peers are timed on a sample of the histories.
"""

import logging
import sys
import timeit
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import hmm_smoother
from hmmlearn.hmm import CategoricalHMM

import agents_sim as sim

UPDATES = 50
BATCH_SIZES = (16, 64, 256, 1024)
CASES = {  # states, outcomes, histories, shortest, longest
    "2 states": (2, 2, 10_000, 300, 300),
    "3 states": (3, 2, 10_000, 300, 300),
    "4 states": (4, 2, 10_000, 300, 300),
    "8 states": (8, 2, 2_000, 300, 300),
    "5 outcomes": (2, 5, 10_000, 300, 300),
    "ragged": (2, 2, 10_000, 20, 600),
    "one of 1,000,000": (2, 2, 1, 10**6, 10**6),
    "one of 50": (2, 2, 1, 50, 50),
}


def random_hmm(states, outcomes, rng):
    transition = 0.7 * np.eye(states) + 0.3 * rng.dirichlet(np.ones(states), states)
    return sim.HMM(np.full(states, 1 / states), transition, rng.dirichlet([2] * outcomes, states))


def seconds(work):
    """The best of three, or of as many as fit in a second."""
    first = timeit.timeit(work, number=1)
    return min(timeit.repeat(work, number=1, repeat=max(3, int(1 / first))))


def hmmlearn_fit(start, history):
    peer = CategoricalHMM(
        start.states,
        n_features=start.outcomes,
        n_iter=UPDATES,
        tol=-np.inf,
        init_params="",
        implementation="scaling",
    )
    peer.startprob_, peer.transmat_, peer.emissionprob_ = map(np.array, parameters(start))
    peer.fit(history[:, None])
    return peer.startprob_, peer.transmat_, peer.emissionprob_


def dynamax_fit(start, history):
    """dynamax's smoother in one compiled loop, which is faster than its own `fit_em`."""
    shown = jax.nn.one_hot(history, start[2].shape[1])

    def update(model, _):
        initial, transition, emission = model
        posterior = hmm_smoother(initial, transition, jnp.log(emission).T[history])
        counts = posterior.initial_probs, posterior.trans_probs, posterior.smoothed_probs.T @ shown
        return tuple(part / part.sum(axis=-1, keepdims=True) for part in counts), None

    return jax.lax.scan(update, start, length=UPDATES)[0]


def dynamax_seconds_per_outcome(start, rows):
    """In single precision, its default, and at its best batch size."""
    start = tuple(map(jnp.asarray, parameters(start)))
    if len(rows) == 1:
        jobs = [(dynamax_fit, rows[0])]
    else:
        jobs = [(jax.vmap(dynamax_fit, (None, 0)), rows[:size]) for size in BATCH_SIZES]
    times = []
    for function, batch in jobs:
        fit = partial(jax.jit(function), start, jnp.asarray(batch))
        times.append(seconds(lambda fit=fit: jax.block_until_ready(fit())) / batch.size)
    return min(times)


def parameters(hmm):
    return hmm.initial, hmm.transition, hmm.emission


def compare(states, outcomes, count, shortest, longest):
    """Each library's nanoseconds for an outcome and update, and our distance from hmmlearn."""
    rng = np.random.default_rng(1)
    source, start = (random_hmm(states, outcomes, rng) for _ in range(2))
    histories = rows = source.sample(longest, count, rng=rng).outcomes
    if shortest < longest:
        histories = [row[: rng.integers(shortest, longest + 1)] for row in rows]
        # dynamax needs equal lengths. It is given the mean, and so is charged for no padding.
        rows = rows[:, : (shortest + longest) // 2]
    sample = histories[:20]

    fit = partial(sim.fit_hmms, start=start, iterations=UPDATES, tolerance=0, pseudocount=0)
    distance = max(
        np.abs(ours - theirs).max()
        for history, found in zip(sample, fit(histories), strict=False)
        for ours, theirs in zip(parameters(found.model), hmmlearn_fit(start, history), strict=True)
    )
    times = (
        seconds(lambda: fit(histories)) / sum(map(len, histories)),
        dynamax_seconds_per_outcome(start, rows),
        seconds(lambda: [hmmlearn_fit(start, one) for one in sample]) / sum(map(len, sample)),
    )
    return *(time * 1e9 / UPDATES for time in times), distance


if __name__ == "__main__":
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print("| Case | agents-sim, ns | dynamax, ns | hmmlearn, ns | Distance from hmmlearn |")
    print("|---|--:|--:|--:|--:|")
    for name in sys.argv[1:] or CASES:
        ours, *peers, distance = compare(*CASES[name])
        cells = " | ".join(f"{peer:.1f} ({peer / ours:.1f}×)" for peer in peers)
        print(f"| {name} | {ours:.2f} | {cells} | {distance:.0e} |", flush=True)
