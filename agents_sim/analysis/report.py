"""A run's report."""

from pathlib import Path

from agents_sim.analysis import network_plot, plots
from agents_sim.analysis.pages import write_page
from agents_sim.analysis.results import Analysis
from agents_sim.analysis.traces import Trace

_MOST_TRAFFIC_PLOTS = 4
_MOST_TURNS_SHOWN = 60


def write_report(analysis: Analysis, path: Path) -> None:
    outline = analysis.outline
    harm = analysis.harm[analysis.harm.group.isin(analysis.contenders)]
    harm = harm.sort_values(["group", "harm"], ascending=[True, False], kind="stable")
    serving = (
        harm[harm.role == "provider"].groupby("source").harm.sum().nlargest(_MOST_TRAFFIC_PLOTS)
    )
    write_page(
        "run.html",
        path,
        analysis=analysis,
        outline=outline,
        groups=analysis.summary.sort_values("regret", kind="stable").to_dict("records"),
        replicates=len(analysis.replicate_numbers),
        lies={group.name: group.lies and group.reporting for group in outline.groups},
        anyone_asks=any(group.reputation for group in outline.groups),
        harm=harm.to_dict("records") if harm.duplicated("group").any() else [],
        targets=serving.index.tolist() if len(serving) > 1 else [],
        trace=_legible(analysis.trace()),
        plots=plots,
        network_plot=network_plot,
    )


def _legible(trace: Trace) -> Trace:
    """Only the start of a truth that keeps turning."""
    turns = (trace.steps.truth.diff().abs() > 0.1).cumsum()
    return trace._replace(steps=trace.steps[turns <= _MOST_TURNS_SHOWN])
