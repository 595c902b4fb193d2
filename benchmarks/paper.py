"""The whole `paper` command, beside a NumPy and hmmlearn script that does the same.

    python benchmarks/paper.py

The script fits a sample of the histories, and that part of its time is scaled up. It is not
charged for imports, figures or files; the command is.
"""

import logging
import subprocess
import sys
import tempfile
import time

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from scipy.special import rel_entr

from agents_sim.analysis.estimation.paper import DECAYS, STABILITIES, TRAINING_LENGTH, paper_hmm

SAMPLES, LENGTH, FITTED = 10_000, 300, 100
SHOWN = np.array([[0.82, 0.18], [0.18, 0.82]])
STARTS = np.array([[[0.9, 0.1], [0.1, 0.9]], [[0.1, 0.9], [0.9, 0.1]]])


def sample(real, samples, length, rng):
    """Histories, and the true prediction after each."""
    moves = real.transition.cumsum(axis=1)
    states, histories = rng.integers(4, size=samples), np.empty((samples, length), int)
    for step in range(length):
        states = (rng.random((samples, 1)) > moves[states, :-1]).sum(axis=1)
        histories[:, step] = rng.random(samples) < real.emission[states, 1]
    return histories, real.transition[states] @ real.emission


def fit(history):
    """The better of a sticky and an alternating start, to the command's own tolerance."""
    peers = []
    for transition in STARTS:
        peer = CategoricalHMM(2, n_iter=1000, tol=1e-4, init_params="", implementation="scaling")
        peer.startprob_, peer.transmat_, peer.emissionprob_ = np.full(2, 0.5), transition, SHOWN
        peers.append(peer.fit(history[:, None]))
    return max(peers, key=lambda peer: peer.monitor_.history[-1])


def filtered(initial, transition, emission, histories):
    belief = initial
    for outcomes in histories.T:
        belief = belief * emission.T[outcomes]
        belief = belief / belief.sum(axis=1, keepdims=True) @ transition
    return belief @ emission


def script(stability, rng):
    """The errors at one stability, and the seconds that they would take at full size."""
    began, real = time.perf_counter(), paper_hmm(stability)
    histories, truth = sample(real, SAMPLES, LENGTH, rng)
    once = fit(sample(real, 1, TRAINING_LENGTH, rng)[0][0])
    predictions = [
        filtered(real.initial, real.transition, real.emission, histories),
        filtered(once.startprob_, once.transmat_, once.emissionprob_, histories),
    ]
    for decay in DECAYS.values():
        weights = decay ** np.arange(LENGTH)[::-1]
        success = (histories @ weights + 1) / (weights.sum() + 2)
        predictions.append(np.column_stack([1 - success, success]))
    errors = [rel_entr(truth, predicted).sum(axis=1).mean() for predicted in predictions]

    between, each = time.perf_counter(), []
    for history in histories[:FITTED]:
        peer = fit(history)
        each.append(peer.predict_proba(history[:, None])[-1] @ peer.transmat_ @ peer.emissionprob_)
    errors.append(rel_entr(truth[:FITTED], each).sum(axis=1).mean())
    return errors, between - began + (time.perf_counter() - between) * SAMPLES / FITTED


def command():
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        arguments = [sys.executable, "-m", "agents_sim", "paper", "--out", folder]
        subprocess.run(arguments, check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    rng = np.random.default_rng(1)
    ours = min(command() for _ in range(3))
    theirs = sum(script(stability, rng)[1] for stability in STABILITIES)
    print("| agents-sim paper | NumPy and hmmlearn | Ratio |\n|--:|--:|--:|")
    print(f"| {ours:.1f} s | {theirs:,.0f} s | {theirs / ours:.0f}× |")
