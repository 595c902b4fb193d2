"""What the refit schedule of `hmm` costs in error, and saves in time, against refitting each time.

Run it with: python benchmarks/refits.py
"""

import time

import pandas as pd
from scipy.special import rel_entr

import agents_sim as sim
from agents_sim.analysis.estimation.paper import paper_hmm
from agents_sim.markov.histories import Histories


def streamed(spec, hmm, length, samples):
    """The mean estimation error over every step but the first, and the processor time."""
    outcomes, states = hmm.sample(length, samples, rng=1)
    histories, estimator = Histories.of(outcomes, hmm.outcomes), sim.estimator(spec, hmm.outcomes)
    estimator.allocate(samples)
    began = time.process_time()
    predicted = estimator.observe(histories.owners(), histories.outcomes, histories.elapsed)
    seconds = time.process_time() - began
    true = hmm.predict_from_state(states[:, :-1])
    return rel_entr(true, predicted.reshape(samples, length, -1)[:, 1:]).sum(-1).mean(), seconds


streamed("hmm", paper_hmm(0.5), 30, 100)  # Compile first.
rows = {}
for length, samples in ((300, 100), (1500, 8)):
    for stability in (0, 0.25, 0.6, 0.8, 0.9, 0.95, 0.99):
        case = paper_hmm(stability), length, samples
        (error, seconds), (least, most) = (streamed(s, *case) for s in ("hmm", "hmm:growth=1"))
        rows[length, stability] = [least, error, 100 * (error / least - 1), most / seconds]
table = pd.DataFrame(rows, index=["each time", "on schedule", "% more error", "times as fast"]).T
print(table.rename_axis(["length", "stability"]).to_string(float_format="{:.4f}".format))
