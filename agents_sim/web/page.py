"""The page: Mesa's SolaraViz plays a session, and the panels follow its frames."""

# ruff: noqa: N802  (Solara names components as classes are named.)

import warnings
from collections.abc import Callable
from functools import partial
from importlib import resources
from typing import Any

import solara
from solara.components.applayout import sidebar_portal

from agents_sim.errors import within
from agents_sim.simulation.scenario import Scenario
from agents_sim.web import downloads
from agents_sim.web.controls import Controls, Field
from agents_sim.web.frames import Frame, Inspection, Painter
from agents_sim.web.network_view import REACH
from agents_sim.web.session import Choices, Session, opening

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*despite early return")  # Solara's lint, of Mesa's code.
    from mesa.visualization import SolaraViz
    from mesa.visualization.utils import force_update, update_counter

_STYLE = (resources.files(__package__) / "assets" / "page.css").read_text("utf-8")


@solara.component
def Notebook(scenario: Scenario) -> None:
    """Solara's own layout would fold the buttons away into a menu."""
    with solara.Div(classes=["in-notebook"]):
        solara.Div(children=sidebar_portal.use_portal())
        Page(solara.use_memo(lambda: opening(scenario), []))


@solara.component
def Page(start: Choices) -> None:
    choices = solara.use_memo(start.copy, [])  # So each tab has its own.
    session = solara.use_reactive(solara.use_memo(lambda: Session(choices), []))
    present = session.value
    solara.use_effect(lambda: present.close, [present])
    pace = {"play_interval": solara.use_reactive(11), "render_interval": solara.use_reactive(1)}
    # Once a model has ended, Mesa keeps its buttons off. Leaving them out for a moment renews them.
    renewing, set_renewing = solara.use_state(False)
    solara.use_effect(lambda: set_renewing(False), [renewing])

    def change(key: str, value: Any) -> None:
        chosen = opening(choices["scenario"].with_values({key: value}), choices["compared"])
        fresh, has_ended = Session(chosen), not session.value.running
        choices.update(chosen)
        fresh.choices, session.value = choices, fresh
        set_renewing(has_ended)

    scenario = present.model.scenario
    title = scenario.title or "agents-sim"
    with solara.Div():
        solara.Style(_STYLE)
        solara.Title(title)
        if not renewing:
            SolaraViz(session, model_params={"choices": choices}, name=title, **pace).key("mesa")
        with solara.Sidebar().key("settings"), solara.Div(classes=["settings"]):
            nodes = len(present.model.first_world.nodes)
            Controls(scenario, start["scenario"], nodes, change)
        Panels(present).key("panels")


@solara.component
def Panels(session: Session) -> None:
    reveal, set_reveal = solara.use_state(True)
    painter = solara.use_memo(lambda: Painter(session), [session])
    _, set_frames = solara.use_state(0)

    # Painting on the thread that steps keeps it from running ahead of the page. Left to the
    # rendering, it could hold for ever the thread that hears the pause button.
    def paint(count: int) -> None:
        painter.paint(reveal=reveal)
        set_frames(count)

    solara.use_memo(lambda: painter.paint(reveal=reveal), [painter, reveal])
    solara.use_effect(lambda: update_counter.subscribe(paint), [painter, reveal])
    frame = painter.latest
    with solara.Div(classes=["watch"]):
        if session.failure:
            solara.Error(session.failure)
        with _panel("network"):
            _network(session, frame, reveal, set_reveal)
        with _panel("inspector"):
            with solara.Div(classes=["bar"]):
                _heading("One observer's view of one provider")
                solara.Text(frame.status, classes=["status"])
            if frame.inspection:
                _inspector(session, frame.inspection)
            else:
                solara.Text("No observer has a provider.")
        with _panel("wide", "scores"):
            with solara.Div():
                _heading("How each group is doing")
                Picture(
                    src=frame.scores, alt="Error, success rate and regret of each group over time"
                )
            with solara.Div():
                solara.HTML(unsafe_innerHTML=frame.table)
                Downloads(session, has_begun=session.model.steps_done > 0)


@solara.component_vue("assets/picture.vue")
def Picture(src: str, alt: str, event_pick: Callable[[list[float]], None] | None = None) -> None:
    """`event_pick` hears where it was clicked, in shares of its width and height."""


@solara.component
def Downloads(session: Session, has_begun: bool) -> None:
    def contents(make: Callable[[Scenario], bytes]) -> bytes:
        return make(downloads.as_played(session.model))

    with solara.Div(classes=["downloads"]):
        files = list(downloads.files(session.model.scenario).items())
        for label, (name, make) in files if has_begun else files[:1]:
            with solara.FileDownload(partial(contents, make), name):
                solara.Button(label, icon_name="mdi-download", x_small=True, outlined=True)


def _network(
    session: Session, frame: Frame, reveal: bool, set_reveal: Callable[[bool], None]
) -> None:
    def pick(where: list[float]) -> None:
        session.pick(((2 * where[0] - 1) * REACH, (1 - 2 * where[1]) * REACH))
        force_update()

    with solara.Div(classes=["bar"]):
        _heading("Who trusts whom")
        solara.v.Switch(
            label="Show what is hidden",
            v_model=reveal,
            on_v_model=set_reveal,
            dense=True,
            hide_details=True,
        )
    Picture(src=frame.network, alt="The network. Click a node to inspect it.", event_pick=pick)
    solara.HTML(unsafe_innerHTML=frame.key)


def _inspector(session: Session, shown: Inspection) -> None:
    def inspect(node: str, provider: int | None = None) -> None:
        with within(f"node {node!r}"):
            session.inspect(session.stage.world.network.serial_of(node.strip()), provider)
        force_update()

    def choose_provider(node: str) -> None:
        inspect(shown.observer, shown.providers[node])

    def compare(estimators: str) -> None:
        session.compare(estimators)
        force_update()

    with solara.Div(classes=["pair"]):
        Field("observer", shown.observer, inspect)
        Field("provider", shown.provider, choose_provider, shown.providers)
        Field("estimators to compare", ", ".join(map(str, session.choices["compared"])), compare)
    Picture(src=shown.trace, alt="Outcomes, the truth and each estimator's prediction over time")
    solara.HTML(unsafe_innerHTML=shown.gaps)
    with solara.Div(classes=["halves"]):
        for title, picture in shown.hmms:
            with solara.Div():
                solara.v.Html(tag="h3", children=[title])
                if picture:
                    Picture(src=picture, alt="The states of an HMM")


def _panel(*classes: str) -> Any:
    return solara.v.Sheet(light=True, class_=" ".join(["panel", *classes]))


def _heading(text: str) -> None:
    solara.v.Html(tag="h2", children=[text])
