"""The sidebar's controls. They always show the scenario that is being played."""

# ruff: noqa: N802  (Solara names components as classes are named.)

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, get_args

import solara

from agents_sim.estimators.base import Clock
from agents_sim.simulation.groups import Group
from agents_sim.simulation.scenario import Scenario
from agents_sim.specs import Spec
from agents_sim.values import parse_value
from agents_sim.web import edits
from agents_sim.web.session import explain

Change = Callable[[str, Any], None]
"""Sets a dotted key, or raises `InputError`."""

_NO_AND_YES = ["false", "true"]


@solara.component_vue("assets/box.vue")
def _Box(
    label: str, value: str, values: list[str], message: str, event_enter: Callable[[str], None]
) -> None: ...


@solara.component
def Field(
    label: str, value: str, choose: Callable[[str], object], values: Iterable[str] = ()
) -> None:
    """A text box, or a menu of `values`. If `choose` refuses an entry, the reason is shown."""
    message, set_message = solara.use_state("")
    solara.use_effect(lambda: set_message(""), [value])

    def enter(text: str) -> None:
        try:
            if text != value:
                choose(text)
        except Exception as error:  # A plug-in may raise anything, and the page must live on.
            set_message(explain(error))
        else:
            set_message("")

    _Box(label=label, value=value, values=list(values), message=message, event_enter=enter)


@solara.component
def Controls(scenario: Scenario, original: Scenario, nodes: int, change: Change) -> None:
    opened, set_opened = solara.use_state(0)
    sections: list[tuple[str, str, Callable[[], None]]] = [
        ("World", "", partial(_world, scenario, original, nodes, change)),
        ("Add attackers", "", partial(_attackers, scenario, change)),
        *((g.name, _role(g), partial(_group, g, original, change)) for g in scenario.agents),
    ]
    with solara.v.ExpansionPanels(v_model=opened, on_v_model=set_opened, accordion=True):
        for index, (title, note, fields) in enumerate(sections):
            with solara.v.ExpansionPanel():
                with solara.v.ExpansionPanelHeader():
                    solara.Text(title, classes=["font-weight-medium"])
                    solara.Text(note, classes=["caption", "text-right", "mx-2"])
                with solara.v.ExpansionPanelContent(), solara.Div(classes=["fields"]):
                    if index == opened:
                        fields()


def _world(scenario: Scenario, original: Scenario, nodes: int, change: Change) -> None:
    for key in ("seed", "steps", "warmup"):
        _value(key, getattr(scenario, key), change)
    with solara.Div(classes=["kind"]):
        Field("clock", scenario.clock, partial(change, "clock"), get_args(Clock))
    _part("network", scenario.network, edits.topologies(original, nodes), change)


def _role(group: Group) -> str:
    size = f"{group.share:.0%}" if group.share is not None else group.count
    role = (
        "peers"
        if group.behaviour and group.estimator
        else "providers"
        if group.behaviour
        else "observers"
    )
    return role if size is None else f"{size} {role}"


def _group(group: Group, original: Scenario, change: Change) -> None:
    for size in ("count", "share"):
        if getattr(group, size) is not None:
            _value(f"agents.{group.name}.{size}", getattr(group, size), change)
    for part, spec in group.parts.items():
        _part(f"agents.{group.name}.{part}", spec, edits.kinds(part, group, original), change)


def _attackers(scenario: Scenario, change: Change) -> None:
    def toggle(name: str, wanted: str) -> None:
        edit = edits.with_attackers if parse_value(wanted) else edits.without
        change("agents", edit(scenario, name))

    for name in edits.ATTACKERS:
        present = any(group.name == name for group in scenario.agents)
        Field(name, edits.as_text(present), partial(toggle, name), _NO_AND_YES)
    note = "Each gets a section below. Witnesses sway only the groups that have a reputation."
    solara.Text(note, classes=["caption", "whole"])


def _value(key: str, value: object, change: Change) -> None:
    label = key.rpartition(".")[2]
    Field(label, edits.as_text(value), lambda text: change(key, parse_value(text))).key(key)


def _part(key: str, part: object, offered: dict[str, Any], change: Change) -> None:
    """A menu of kinds, and then the options of the present kind."""
    label, kind = key.rpartition(".")[2], edits.kind_of(part)
    with solara.Div(classes=["kind"]).key(key):
        Field(label, kind, lambda chosen: change(key, offered[chosen]), offered)
    if not isinstance(part, Spec):
        return

    def set_option(option: str, text: str) -> None:
        change(key, edits.with_option(part, option, text))

    for option, value in part.options.items():
        values = edits.values_of(part, option)
        field = Field(option, edits.as_text(value), partial(set_option, option), values)
        field.key(f"{key}.{kind}.{option}")
