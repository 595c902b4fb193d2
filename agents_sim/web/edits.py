"""What the controls offer, and the change to a scenario that each choice stands for."""

import inspect
from typing import Any, Literal, get_args, get_origin

from agents_sim.simulation.groups import CATALOGUES, Group
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.topologies import TOPOLOGIES
from agents_sim.specs import Spec
from agents_sim.values import format_value, parse_value, plain

_NEED_EVENTS = ("protocol", "cells")
_NEED_TWO_OUTCOMES = ("paper", "example-1")
_SCRIPTS = ("on-off", "exit-scam", "drift")
_LIAR = {"estimator": "beta-decay"}
ATTACKERS: dict[str, dict[str, Any]] = {
    "on-off sellers": {"behaviour": {"kind": "on-off"}},
    "exit scammers": {"behaviour": {"kind": "exit-scam"}},
    "whitewashers": {"behaviour": {"kind": "exit-scam", "after": 20}, "whitewash_every": 60},
    "inverting witnesses": _LIAR | {"reporting": "invert"},
    "slandering witnesses": _LIAR | {"reporting": "bad-mouth"},
}


def kinds(part: str, group: Group, original: Scenario) -> dict[str, Any]:
    """The value that each kind starts from. The scenario's own kinds start from its values."""
    offered: dict[str, Any] = {"none": "none"} if part == "reputation" else {}
    outcomes = original.outcomes
    unfit = _NEED_EVENTS * (not original.events) + _NEED_TWO_OUTCOMES * (outcomes > 2)
    for kind in CATALOGUES[part].built_in:
        if kind not in unfit:
            needs = _needs(kind, outcomes) if part == "behaviour" else {}
            offered[kind] = {"kind": kind, **needs}
    for other in sorted(original.agents, key=lambda other: other.name == group.name):
        if spec := getattr(other, part):
            offered[spec.kind] = spec
    return offered


def topologies(original: Scenario, nodes: int) -> dict[str, Any]:
    size = {"nodes": nodes} if _has_a_fixed_size(original) else {}
    offered: dict[str, Any] = {kind: {"kind": kind, **size} for kind in TOPOLOGIES.built_in}
    return offered | {kind_of(original.network): original.network}


def kind_of(part: object) -> str:
    return part.kind if isinstance(part, Spec) else "none" if part is None else "the scenario's own"


def values_of(spec: Spec, option: str) -> list[str]:
    """All that an option can be, if that is a short list."""
    kind = inspect.signature(spec.cls, eval_str=True).parameters[option].annotation
    values = get_args(kind) if get_origin(kind) is Literal else (False, True) * (kind is bool)
    return [format_value(value) for value in values]


def as_text(value: Any) -> str:
    return "" if value is None else format_value(plain(value))


def with_option(spec: Spec, option: str, text: str) -> dict[str, Any]:
    """An empty text stands for the default."""
    table = {key: value for key, value in spec.unchecked().items() if key != option}
    return table | ({option: parse_value(text)} if text.strip() else {})


def with_attackers(scenario: Scenario, name: str) -> list[Any]:
    """The scenario's groups, and a new one that is about a tenth of the world."""
    groups, new = list(scenario.agents), {"name": name, **ATTACKERS[name]}
    if behaviour := new.get("behaviour"):
        new["behaviour"] = behaviour | _needs(behaviour["kind"], scenario.outcomes)
    if any(group.share for group in groups):
        return [*_rescaled(groups, 0.9), new | {"share": 0.1}]
    return [*groups, new | {"count": max(sum(group.count or 0 for group in groups) // 10, 1)}]


def without(scenario: Scenario, name: str) -> list[Any]:
    """The other groups, which take back its share."""
    [share] = (group.share or 0 for group in scenario.agents if group.name == name)
    return _rescaled([group for group in scenario.agents if group.name != name], 1 / (1 - share))


def _rescaled(groups: list[Group], factor: float) -> list[dict[str, Any]]:
    return [dict(g) | {"share": g.share and round(g.share * factor, 9)} for g in groups]


def _has_a_fixed_size(scenario: Scenario) -> bool:
    return not isinstance(scenario.network, Spec) or bool(scenario.network.options.get("nodes"))


def _needs(behaviour: str, outcomes: int) -> dict[str, Any]:
    """Options without which a kind of behaviour would not fit the scenario."""
    good = 0.9 if outcomes == 2 else [0.1 / (outcomes - 1)] * (outcomes - 1) + [0.9]
    if behaviour == "fixed":
        return {"probabilities" if isinstance(good, list) else "success": good}
    if behaviour in _SCRIPTS and isinstance(good, list):
        return {"good": good, "bad": good[::-1]}
    if behaviour == "hmm":
        odds = good if isinstance(good, list) else [0.1, good]
        return {
            "initial": [0.5, 0.5],
            "transition": [[0.9, 0.1], [0.1, 0.9]],
            "emission": [odds[::-1], odds],
        }
    return {"outcomes": outcomes} if behaviour == "random" else {}
