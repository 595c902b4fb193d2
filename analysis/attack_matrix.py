"""Every reputation scheme against every attack, with 0 to 80% attackers.

    python analysis/attack_matrix.py runs/attacks

The measure is the honest buyers' regret above that of buyers with the `oracle` scheme, who know
the true models and see every outcome, in the same world and with the same policy.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import agents_sim as sim
from agents_sim.analysis import style
from agents_sim.analysis.intervals import half_width

SELLERS, BUYERS = 20, 40
SHARES = (0, 20, 40, 60, 80)
SCHEMES = ("adaptive", "none", "pooled", "whitby", "travos", "eigentrust")
ESTIMATOR = "beta-decay:decay=0.9,per=step"
HONEST = "paper:stability=0.97"

BY_PROVIDERS = {
    "on-off": {"behaviour": "on-off"},
    "exit scam": {"behaviour": "exit-scam:after=50,spread=300"},
    "slow drift": {"behaviour": "drift"},
    "discrimination": {
        "behaviour": "fixed:success=0.9",
        "victims": {"share": 0.5, "behaviour": "fixed:success=0.1"},
    },
    "whitewashing": {"behaviour": "exit-scam:after=10,spread=20", "whitewash_every": 50},
}
BY_WITNESSES = {
    "invert": "invert",
    "random": "random",
    "silent": "silent",
    "exaggerate": "exaggerate",
    "bad-mouth": "bad-mouth:allies=cheats",
    "ballot-stuff": "ballot-stuff:allies=cheats",
    "honest, then invert": "invert:after=200",
    "colluding Sybils": "collude:allies=cheats,sybils=4",
}


def scenario(attack, share, scheme, estimator, seed):
    """Lying witnesses share their world with a quarter of sellers who cheat."""
    lying = attack in BY_WITNESSES
    cheats, liars = (SELLERS // 4, BUYERS * share // 100) if lying else (SELLERS * share // 100, 0)
    cheating = BY_PROVIDERS.get(attack, {"behaviour": "fixed:success=0.2"})
    lies = BY_WITNESSES.get(attack)
    return sim.Scenario(
        steps=400,
        warmup=50,
        seed=seed,
        network="market:k=8",
        snapshots={"every": 1000},
        agents=[
            {
                "name": "buyers",
                "count": BUYERS - liars,
                "estimator": estimator,
                "reputation": scheme,
            },
            {"name": "liars", "count": liars, "estimator": estimator, "reporting": lies},
            {"name": "sellers", "count": SELLERS - cheats, "behaviour": HONEST},
            {"name": "cheats", "count": cheats, **cheating},
        ],
    )


def simplest(attack, share, scheme):
    """An equal cell, so that none is played twice: lies matter only to those who listen."""
    if attack in BY_WITNESSES and (share == 0 or scheme in ("none", "oracle")):
        attack = "silent"
    return "on-off" if share == 0 and attack in BY_PROVIDERS else attack, share, scheme


def regrets(cell, estimator, seed, replicates):
    made = scenario(*cell, estimator, seed)
    return [sim.summarise(made, number).regret[0] for number in range(1, replicates + 1)]


def measure(schemes, estimator, seed, replicates):
    """A row for each attack, share and replicate, and a column of excess regret for each scheme."""
    cells = list(product([*BY_PROVIDERS, *BY_WITNESSES], SHARES, [*schemes, "oracle"]))
    distinct = list({simplest(*cell) for cell in cells})
    play = partial(regrets, estimator=estimator, seed=seed, replicates=replicates)
    with ProcessPoolExecutor() as pool:
        found = dict(zip(distinct, pool.map(play, distinct), strict=True))
    rows = [(*cell, *run) for cell in cells for run in enumerate(found[simplest(*cell)])]
    table = pd.DataFrame(rows, columns=["attack", "share", "scheme", "replicate", "regret"])
    wide = table.pivot_table("regret", ["attack", "share", "replicate"], "scheme", sort=False)
    return wide[list(schemes)].sub(wide.oracle, axis=0)


def with_intervals(excess):
    cells = excess.stack().groupby(["attack", "share", "scheme"], sort=False)
    table = cells.agg(excess="mean", deviation="std", replicates="count").reset_index()
    return table.assign(excess_ci=half_width(table.pop("deviation"), table.replicates))


def draw(table, path):
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    panels = figure.subplots(3, 5, sharex=True, sharey=True).ravel()
    for axes, (attack, rows) in zip(panels, table.groupby("attack", sort=False), strict=False):
        style.curves(style.styled(axes), rows, "share", "excess", list(SCHEMES), "o", by="scheme")
        axes.get_legend().remove()
        axes.set(title=attack, xticks=SHARES)
    for axes in panels[-2:]:
        axes.set_axis_off()
    names = ["own experience alone" if name == "none" else name for name in SCHEMES]
    panels[-1].legend(panels[0].lines, names, loc="center right", frameon=False)
    figure.supxlabel("Attackers (% of sellers in the top row, and of buyers below)")
    figure.supylabel("Regret above the all-seeing oracle's, with 95% intervals")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--replicates", type=int, default=20)
    options = parser.parse_args()
    table = with_intervals(measure(SCHEMES, ESTIMATOR, 1, options.replicates))
    options.out.mkdir(parents=True, exist_ok=True)
    table.to_csv(options.out / "attacks.csv", index=False)
    draw(table, options.out / "attacks.png")

    cells = table.pivot_table("excess", ["attack", "share"], "scheme", sort=False)
    print(cells.groupby("attack", sort=False).mean().round(3).to_string())
    print("\nMean excess regret:", cells.mean().round(4).to_dict())
    print("\nAdaptive against own experience alone, in the worst cells:")
    print((cells.adaptive / cells.none).nlargest(5).round(2).to_string())


if __name__ == "__main__":
    main()
