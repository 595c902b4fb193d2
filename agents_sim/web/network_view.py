"""Draws the stage as it is now: states, trust, this step's visits and the attackers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from agents_sim.analysis import network_plot, plots, style
from agents_sim.arrays import Array, Floats
from agents_sim.simulation.behaviours import is_scripted
from agents_sim.simulation.scenario import Scenario
from agents_sim.web.diary import NO_VISIT, trust_of
from agents_sim.web.session import Session

REACH = 1.1
"""The picture runs from minus this to this, both ways."""
_MOST_IDLE_EDGES = 800


def draw(session: Session, axes: Axes, *, reveal: bool) -> None:
    """Without `reveal` it shows only what observers know."""
    stage, moments = session.stage, session.diary.moments
    trust = trust_of(session.model, stage.pairs, or_rank=True)
    outcomes = moments[-1].outcomes if moments else np.full(len(trust), NO_VISIT)
    links = stage.positions[stage.idle_links[_thinned(len(stage.idle_links))]]
    network_plot.draw_edges(axes, links, colors="#E4E4E4", linewidths=0.5)
    _draw_pairs(axes, stage.positions[stage.ends], trust, outcomes)
    chances = _true_chances(session) if reveal else _mean_by_provider(session, trust)
    _draw_principals(session, axes, chances, reveal=reveal)
    _mark_the_inspected(session, axes)
    axes.set(xlim=(-REACH, REACH), ylim=(-REACH, REACH))
    axes.set_axis_off()


def attackers(scenario: Scenario) -> Array:
    """For each group, whether it lies, follows a script, picks victims, whitewashes or colludes."""
    found = np.zeros(len(scenario.agents), np.bool_)
    for index, group in enumerate(scenario.agents):
        reporting = group.reporting_in_use
        scripted = group.behaviour and is_scripted(group.behaviour.source)
        lies = str(reporting) != "honest"
        found[index] |= bool(lies or scripted or group.victims or group.whitewash_every)
        found |= scenario.named(reporting.options.get("allies") or ())
    return found


def _draw_pairs(axes: Axes, ends: Floats, trust: Floats, outcomes: Array) -> None:
    met, colours = outcomes != NO_VISIT, style.CHANCE(trust)
    idle = _thinned(len(ends))
    network_plot.draw_edges(axes, ends[idle], colors=colours[idle], linewidths=0.6, alpha=0.35)
    network_plot.draw_edges(axes, ends[met], colors=colours[met], linewidths=1.4)
    failures = ends[outcomes == 0].mean(axis=1)
    axes.plot(*failures.T, "x", color=style.INK, markersize=4, markeredgewidth=1.1)


def _thinned(edges: int) -> Array:
    """The same choice in every frame."""
    return np.random.default_rng(0).random(edges) * edges < _MOST_IDLE_EDGES


def _draw_principals(session: Session, axes: Axes, chances: Floats, *, reveal: bool) -> None:
    stage, groups = session.stage, session.model.scenario.agents
    order, size = plots.group_order(session.scoreboard), network_plot.node_size(len(stage.nodes))
    # Each table ends with an entry for nodes that have no agent, whose group is -1.
    members = stage.nodes["group"]
    serves = np.array([*(bool(group.behaviour) for group in groups), False])[members]
    observes = np.array([*(bool(group.estimator) for group in groups), False])[members]
    attacks = np.append(attackers(session.model.scenario) & reveal, False)[members]
    colours = to_rgba_array([*(style.colour(order.index(g.name)) for g in groups), style.FAINT])

    def nodes(which: Array, **look: Any) -> None:
        network_plot.draw_nodes(axes, stage.positions[which], **look)

    nodes(
        attacks, serves=False, marker="D", s=size * (1.1 + 1.2 * serves[attacks]), color=style.INK
    )
    nodes(serves, serves=True, s=1.3 * size, color=style.CHANCE(chances[serves]))
    dots = observes | ~serves
    nodes(dots, serves=False, s=size * (0.55 - 0.3 * serves[dots]), color=colours[members[dots]])
    if len(members) <= network_plot.MOST_LABELLED:
        ids = stage.world.network.labels(stage.serials).tolist()
        network_plot.label_nodes(axes, stage.positions, ids)


def _mark_the_inspected(session: Session, axes: Axes) -> None:
    if shown := session.inspector:
        ends = session.stage.positions[session.stage.places([shown.observer, shown.provider])]
        ring: dict[str, Any] = {"markersize": 18, "markerfacecolor": "none", "markeredgewidth": 1.8}
        axes.plot(*ends.T, "o:", color=style.INK, linewidth=1.5, zorder=3, **ring)


def _true_chances(session: Session) -> Floats:
    """The chance of success in each node's state. Without one state, the mean over its users."""
    stage, moments = session.stage, session.diary.moments
    if not moments:
        return np.full(len(stage.nodes), np.nan)
    chances = _mean_by_provider(session, moments[-1].truth)
    for place, (serial, model) in enumerate(zip(stage.serials, stage.nodes["models"], strict=True)):
        if model[0] >= 0 and (state := session.model.providers.state_of(serial)) is not None:
            chances[place] = stage.world.models[model[0], -1, state]
    return chances


def _mean_by_provider(session: Session, values: Floats) -> Floats:
    providers, nodes = session.stage.ends[:, 1], len(session.stage.nodes)
    with np.errstate(invalid="ignore"):
        return np.bincount(providers, values, nodes) / np.bincount(providers, minlength=nodes)
