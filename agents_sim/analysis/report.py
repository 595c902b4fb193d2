"""A run's report."""

from pathlib import Path

from agents_sim.analysis import network_plot, plots
from agents_sim.analysis.pages import write_page
from agents_sim.analysis.results import Analysis


def write_report(analysis: Analysis, path: Path) -> None:
    write_page(
        "run.html",
        path,
        analysis=analysis,
        outline=analysis.outline,
        groups=analysis.summary.sort_values("regret", kind="stable").to_dict("records"),
        replicates=len(analysis.replicate_numbers),
        trace=analysis.trace(),
        plots=plots,
        network_plot=network_plot,
    )
