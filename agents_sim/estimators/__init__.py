"""Estimators turn a history of outcomes into trust: a distribution over the next outcome."""

from collections.abc import Iterable, Mapping
from typing import Any

from agents_sim.arrays import MAX_OUTCOMES
from agents_sim.errors import InputError, whole_number
from agents_sim.estimators.adaptive import Adaptive
from agents_sim.estimators.base import Estimator
from agents_sim.estimators.beta import Beta
from agents_sim.estimators.beta_decay import BetaDecay
from agents_sim.estimators.beta_window import BetaWindow
from agents_sim.estimators.cells import Cells
from agents_sim.estimators.given_model import GivenModel
from agents_sim.estimators.hmm import FittedHMM
from agents_sim.estimators.maximum_likelihood import MaximumLikelihood
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.plain import Plain
from agents_sim.events.structure import EventStructure
from agents_sim.specs import Catalogue, Spec

__all__ = ["ESTIMATORS", "Estimator", "estimator", "named"]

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
    built = ESTIMATORS.spec(spec).build()
    built.outcomes = whole_number("outcomes", outcomes, 2, MAX_OUTCOMES)
    if events is not None and hasattr(built, "events"):
        built.events = events
    return built if isinstance(built, Estimator) else Plain(built)


def named(estimators: Any) -> dict[str, Spec]:
    """Check one estimator or many. Each goes by the name that the user wrote."""
    many = isinstance(estimators, Iterable) and not isinstance(estimators, str | Mapping)
    specs: dict[str, Spec] = {}
    for given in estimators if many else [estimators]:
        if hasattr(given, "emission"):  # An `HMM`, recognised without importing Numba.
            name, spec = "given HMM", ESTIMATORS.spec(GivenModel(given))
        else:
            spec = ESTIMATORS.spec(given)
            name = given.strip() if isinstance(given, str) else str(spec)
        specs[f"{name} ({len(specs) + 1})" if name in specs else name] = spec
    if not specs:
        raise InputError('there is no estimator to score. Give some, such as ["beta", "hmm"].')
    return specs
