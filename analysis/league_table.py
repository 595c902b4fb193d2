"""Which estimator predicts best on real logs, and on made-up ones that `adaptive` should lose?

    python analysis/league_table.py [DATA]

DATA is a folder with any of these public logs, as they are published:

    bitcoin/   SNAP's Bitcoin OTC ratings (Kumar, Spezzano, Subrahmanian and Faloutsos)
    travis/    a CSV of builds for each project (Saidani, Ouni and Mkaouer, from TravisTorrent)
    uptime/    a status log for each service (HPC Lab at HCMUT)
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import agents_sim as sim

PUBLIC = {
    "bitcoin": {"principal": 2, "outcome": 3, "time": 4, "success": ">0"},
    "travis": {"outcome": "build_Failed", "time": "gh_build_started_at", "success": 0},
    "uptime": {"time": 1, "outcome": 2, "success": "success"},
}
NAMED = ["adaptive", "beta", "beta-decay:decay=0.9", "hmm", "hmm:states=auto"]
DECAYS = [f"beta-decay:decay={percent / 100}" for percent in (0, 20, 40, *range(50, 101))]


def public_logs(folder):
    for name, options in PUBLIC.items():
        if (folder / name).exists():
            yield name, folder / name, options


def made_up_logs(rng):
    """Each is drawn from its chances of success: steps down, principals across."""
    hours = np.arange(5000)[:, None]
    chances = {
        "no memory, 6 each, any odds": np.tile(rng.random(5000), (6, 1)),
        "no memory, 6 each, mostly good": np.tile(rng.beta(8, 2, 5000), (6, 1)),
        "no memory, 1,000 each": np.tile(rng.random(30), (1000, 1)),
        "slow drift": 1 / (1 + np.exp(-rng.normal(0, 0.05, (1000, 30)).cumsum(axis=0))),
        "bad at weekends": np.tile(np.where(hours[:500] % 7 < 5, 0.95, 0.5), 60),
        "bad at night": np.tile(np.where(hours % 24 < 18, 0.95, 0.3), 6),
    }
    options = {"principal": "principal", "outcome": "outcome", "success": 1}
    for name, chance in chances.items():
        outcomes = (rng.random(chance.shape) < chance).astype(int)
        principals = np.indices(chance.shape)[1]
        log = pd.DataFrame({"principal": principals.ravel(), "outcome": outcomes.ravel()})
        yield name, log, options


def standing(log, options):
    decays = sim.replay(log, DECAYS, **options).league
    best_decay = decays.estimator[decays.log_loss.argmin()]
    losses = sim.replay(log, NAMED, **options).league.set_index("estimator").log_loss
    rival = losses[1:].idxmin() if losses[1:].min() <= decays.log_loss.min() else best_decay
    duel = sim.replay(log, ["adaptive", rival], **options).league
    return {
        "outcomes": duel.outcomes[0],
        **losses,
        "best decay": decays.log_loss.min(),
        "at": best_decay.partition("=")[2],
        "adaptive's lead": duel.log_loss[1] - duel.log_loss[0],
        "±": duel.behind_ci.max(),
    }


logs = [*public_logs(Path(sys.argv[1]))] if sys.argv[1:] else []
if sys.argv[1:] and not logs:
    sys.exit(f"{sys.argv[1]} has none of the folders {', '.join(PUBLIC)}.")
logs += made_up_logs(np.random.default_rng(1))
table = pd.DataFrame.from_dict({name: standing(*how) for name, *how in logs}, orient="index")
print("Log loss (nats), and the lead of adaptive over the best of the rest, with a 95% interval:")
print(table.to_string(float_format="{:.4f}".format))
