"""The experiment of section 6.2 in ElSalamouny, Sassone and Nielsen, "HMM-based Trust Model"."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agents_sim import markov
from agents_sim.analysis.estimation.monte_carlo import monte_carlo
from agents_sim.analysis.estimation.question import Question
from agents_sim.estimators import ESTIMATORS
from agents_sim.estimators.given_model import GivenModel
from agents_sim.simulation.behaviours import Paper
from agents_sim.specs import Spec

if TYPE_CHECKING:
    import pandas as pd

STABILITIES = (0.0, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
DECAYS = {f"beta-decay:decay={percent / 100:g}": percent / 100 for percent in range(0, 101, 5)}
FIGURES = {"figure-2.png": STABILITIES[:6], "figure-3.png": STABILITIES[7:]}
TRAINING_LENGTH = 100_000

FLOOR = "floor"
FITTED_ONCE = f"hmm fitted once on {TRAINING_LENGTH} outcomes"
FITTED_EACH = "hmm fitted on each history"

# Plain Baum-Welch, from a sticky start and an alternating one.
_MAXIMUM_LIKELIHOOD: dict[str, Any] = {"states": 2, "pseudocount": 0, "restarts": 2}


def paper_hmm(stability: float) -> "markov.HMM":
    """The real model λ of equations 23 and 24."""
    behaviour = Paper(stability)
    return markov.HMM(behaviour.initial, behaviour.transition, behaviour.emission)


def experiment(
    length: int,
    samples: int,
    seed: int,
    others: Mapping[str, Spec],
    advance: Callable[[int], object] = lambda _: None,
) -> "pd.DataFrame":
    """The table of `estimation_error` at each stability, with `others` after the paper's own.

    The paper can be read as fitting its HMM once, on a long sequence (section 6.1), or on each
    history (section 4). Both are here.
    """
    import pandas as pd

    tables = []
    generators = np.random.default_rng(seed).spawn(len(STABILITIES))
    for stability, rng in zip(STABILITIES, generators, strict=True):
        real = paper_hmm(stability)
        trained = markov.fit_hmm(
            real.sample(TRAINING_LENGTH, rng=rng).outcomes, **_MAXIMUM_LIKELIHOOD
        )
        estimators = {
            FLOOR: "oracle",
            **{name: name for name in DECAYS},
            FITTED_ONCE: GivenModel(trained.model),
            FITTED_EACH: {"kind": "hmm", **_MAXIMUM_LIKELIHOOD},
            **others,
        }
        specs = {name: ESTIMATORS.spec(given) for name, given in estimators.items()}
        table = monte_carlo(Question(real, specs, length), samples, rng, advance)
        table.insert(0, "stability", stability)
        tables.append(table.assign(samples=samples))
    return pd.concat(tables, ignore_index=True)


def summary(errors: "pd.DataFrame") -> "pd.DataFrame":
    """A row for each stability: the error of the best decay, of Beta, and of the others."""
    wide = errors.pivot_table("error", "stability", "estimator", sort=False)
    decays, rest = wide[list(DECAYS)].rename(columns=DECAYS), wide.drop(columns=list(DECAYS))
    rest = rest.rename(columns={FITTED_ONCE: "HMM fitted once", FITTED_EACH: "HMM fitted on each"})
    rest.insert(1, "decay 1", decays[1.0])
    rest.insert(2, "best decay", decays.min(axis=1))
    rest.insert(3, "is at", decays.idxmin(axis=1).map("{:g}".format))
    return rest.rename(index="{:g}".format).reset_index()
