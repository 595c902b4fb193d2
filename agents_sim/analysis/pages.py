"""What all reports share: one HTML file, with its figures inside it and users' text escaped."""

import base64
import io
import math
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes

from agents_sim.analysis.formats import number
from agents_sim.storage.files import replacing


def write_page(template: str, path: Path, **values: Any) -> None:
    page = environment("agents_sim.analysis", "templates").get_template(template).render(**values)
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


def _as_image(axes: Axes) -> str:
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    # The browser draws the text, so it has glyphs that matplotlib's font may lack.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if layout := figure.get_layout_engine():  # Left to `savefig`, it costs a second drawing.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


@cache
def environment(package: str, folder: str) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.PackageLoader(package, folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"image": _as_image, "number": number}
    made.tests["known"] = lambda value: not math.isnan(value)
    return made
