"""Estimators turn a history of outcomes into trust: a distribution over the next outcome."""

from agents_sim.arrays import MAX_OUTCOMES
from agents_sim.errors import InputError
from agents_sim.estimators.adaptive import Adaptive
from agents_sim.estimators.base import Estimator
from agents_sim.estimators.beta import Beta
from agents_sim.estimators.beta_decay import BetaDecay
from agents_sim.estimators.beta_window import BetaWindow
from agents_sim.estimators.cells import Cells
from agents_sim.estimators.hmm import FittedHMM
from agents_sim.estimators.maximum_likelihood import MaximumLikelihood
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.plain import Plain
from agents_sim.events.structure import EventStructure
from agents_sim.specs import Catalogue

__all__ = ["ESTIMATORS", "Estimator", "estimator"]

ESTIMATORS = Catalogue(
    "estimator",
    {
        "adaptive": Adaptive,
        "beta": Beta,
        "beta-decay": BetaDecay,
        "beta-window": BetaWindow,
        "maximum-likelihood": MaximumLikelihood,
        "hmm": FittedHMM,
        "cells": Cells,
        "oracle": Oracle,
    },
    methods=("predict",),
)


def estimator(spec: object, outcomes: int | EventStructure = 2) -> Estimator:
    """Make an estimator from a spec such as `"beta-decay:decay=0.7"`, or from a user's own.

    `outcomes` is their number, or an event structure whose runs they are.
    """
    events = None
    if isinstance(outcomes, EventStructure):
        events, outcomes = outcomes, len(outcomes.runs)
    if not 2 <= outcomes <= MAX_OUTCOMES:
        raise InputError(f"outcomes is {outcomes}, but must be from 2 to {MAX_OUTCOMES}.")
    built = ESTIMATORS.spec(spec).build()
    built.outcomes = outcomes
    if events is not None and hasattr(built, "events"):
        built.events = events
    return built if isinstance(built, Estimator) else Plain(built)
