"""Turns a session into the pictures and the text of one frame."""

import math
from functools import cache
from typing import Any, NamedTuple

from matplotlib.colors import to_hex

from agents_sim.analysis import hmm_plot, pages, plots, style
from agents_sim.analysis.traces import Trace
from agents_sim.markov.hmm import HMM
from agents_sim.web import network_view
from agents_sim.web.diary import WINDOW
from agents_sim.web.inspector import Inspector
from agents_sim.web.scoreboard import SHOWN, Scoreboard
from agents_sim.web.screen import Screen
from agents_sim.web.session import Session

_MOST_STEPS_BEHIND = 4
_TITLES = {
    "estimation_error": "Error of trust (nats)",
    "success_rate": "Success rate",
    "regret": "Regret",
}


class Inspection(NamedTuple):
    observer: str
    provider: str
    providers: dict[str, int]
    """The serials of all the observer's providers, by id."""
    trace: str
    gaps: str
    hmms: list[tuple[str, str]]
    """Each with its title. Its picture is empty if there is none to show."""


class Frame(NamedTuple):
    status: str
    network: str
    key: str
    inspection: Inspection | None
    scores: str
    table: str


class Painter:
    """Pictures are data URLs, and the other parts are HTML."""

    latest: Frame

    def __init__(self, session: Session) -> None:
        self._session = session
        self._network, self._scores = Screen(4.9, 4.5, bare=True), Screen(7.6, 1.95, len(SHOWN))
        self._trace = Screen(6.1, 2.7)
        self._hmms = [Screen(3.0, 1.0, bare=True) for _ in range(2)]
        self._scores_step = 0
        self._hmms_drawn: list[object] = [None, None]

    def paint(self, *, reveal: bool) -> Frame:
        session, board = self._session, self._session.scoreboard
        with session.lock:
            if session.failure:  # It stopped in the middle of a step, so its parts may disagree.
                return self.latest
            with self._network.frame() as [axes]:
                network_view.draw(session, axes, reveal=reveal)
            self._plot_scores(board)
            groups = self._groups(reveal)
            self.latest = Frame(
                f"Step {board.steps_done:,} of {board.outline.steps:,}",
                self._network.picture,
                _parts().key(groups, session.stage, reveal),
                self._inspection(session.inspector, reveal) if session.inspector else None,
                self._scores.picture,
                _parts().table(groups, board.summary.to_dict("records"), board),
            )
            return self.latest

    def _groups(self, reveal: bool) -> dict[str, dict[str, Any]]:
        scenario = self._session.model.scenario
        order = plots.group_order(self._session.scoreboard)
        return {
            group.name: {
                "colour": style.colour(order.index(group.name)),
                "observes": bool(group.estimator),
                "attacks": attacks and reveal,
            }
            for group, attacks in zip(
                scenario.agents, network_view.attackers(scenario), strict=True
            )
        }

    def _plot_scores(self, board: Scoreboard) -> None:
        # These plots cost as much as all the rest, and one step hardly shows in them.
        due = self._scores_step + min(1 + self._scores_step // 10, _MOST_STEPS_BEHIND)
        if self._scores.picture and board.steps_done < min(due, board.outline.steps):
            return
        self._scores_step = board.steps_done
        with self._scores.frame() as panels:
            for metric, axes in zip(SHOWN, panels, strict=True):
                plots.over_time(board, metric, axes)
                if legend := axes.get_legend():
                    legend.set_visible(False)  # The table beside the plots names the groups.
                # The scale rises in jumps and never falls, so that it seldom has to be drawn.
                highest = style.finite(board.over_time[metric]).fillna(0).max()
                top = 1 if metric == "success_rate" else math.ceil(max(highest, 0.01) * 4.2) / 4
                before = 0 if axes.get_autoscaley_on() else axes.get_ylim()[1]
                axes.set(xlabel="", ylabel="", ylim=(0, max(top, before)))
                axes.set_title(_TITLES[metric], loc="left", fontsize=9.5)

    def _inspection(self, inspector: Inspector, reveal: bool) -> Inspection:
        session, trace = self._session, inspector.trace()
        self._plot_trace(
            trace if reveal else trace._replace(steps=trace.steps.drop(columns="truth"))
        )
        guesses = trace.steps.drop(columns=["truth", "outcome"])
        gaps = guesses.sub(trace.steps["truth"], axis=0).abs().mean().dropna().to_dict()
        serials, id_of = session.providers_of(inspector.observer), session.stage.world.network.id_of

        learned = f"The HMM it {'has learned' if inspector.learns_an_hmm else 'would learn'}"
        true_hmm = inspector.true_hmm if reveal else None
        absent = "The provider follows no HMM" if reveal else "The true HMM is hidden"
        return Inspection(
            str(trace.observer),
            str(trace.provider),
            {str(id_of(serial)): serial for serial in serials},
            self._trace.picture,
            _parts().gaps(inspector, gaps if reveal else {}, session.model.steps_done > 0),
            [
                (learned, self._hmm(0, inspector.learned_hmm, None)),
                ("The true HMM", self._hmm(1, true_hmm, inspector.state))
                if true_hmm
                else (absent, ""),
            ],
        )

    def _plot_trace(self, trace: Trace) -> None:
        board, stride = self._session.scoreboard, WINDOW // 4
        last = max(math.ceil(board.steps_done / stride) * stride, min(WINDOW, board.outline.steps))
        with self._trace.frame() as [axes]:
            plots.trust_and_truth(trace, axes)
            axes.set(xlim=(max(last - WINDOW, 0), last), xlabel="")
            axes.yaxis.label.set_fontsize(9)

    def _hmm(self, place: int, hmm: HMM, state: int | None) -> str:
        if self._hmms_drawn[place] != (hmm, state):
            with self._hmms[place].frame() as [axes]:
                hmm_plot.states(hmm, state, axes)
            self._hmms_drawn[place] = hmm, state
        return self._hmms[place].picture


@cache
def _parts() -> Any:
    template = pages.environment("agents_sim.web", "assets").get_template("parts.html")
    scale = ", ".join(to_hex(style.CHANCE(stop / 4)) for stop in range(5))
    return template.make_module({"scale": scale, "shown": SHOWN})
