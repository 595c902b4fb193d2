"""A figure that is drawn many times a second."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from agents_sim.analysis import style

_DPI = 144  # Half as fine again as the page, so that it stays sharp on a projector.


class Screen:
    """Axes, ticks and legends cost most to draw, so they are kept as pixels until they change."""

    def __init__(
        self, width: float, height: float, columns: int = 1, *, bare: bool = False
    ) -> None:
        self._figure = figure = Figure(
            (width, height), _DPI, layout=None if bare else "constrained"
        )
        self._canvas: Any = FigureCanvasAgg(figure)
        self._axes = [style.styled(axes) for axes in figure.subplots(1, columns, squeeze=False)[0]]
        if bare:
            figure.subplots_adjust(0, 0, 1, 1)
        self._setting: object = None
        self.picture = ""
        """The last frame, as a data URL."""

    @contextmanager
    def frame(self) -> Iterator[list[Axes]]:
        """Plot on these axes, which are empty of data."""
        for mark in self._marks():
            mark.remove()
        yield self._axes
        marks = sorted(self._marks(), key=Artist.get_zorder)
        for mark in marks:
            mark.set(animated=True, in_layout=False)
        setting = [(axes.get_xlim(), axes.get_ylim(), axes.get_legend()) for axes in self._axes]
        if setting != self._setting:
            self._canvas.draw()
            self._setting, self._backdrop = setting, self._canvas.copy_from_bbox(self._figure.bbox)
        self._canvas.restore_region(self._backdrop)
        for mark in marks:
            self._figure.draw_artist(mark)
        self.picture = self._encoded()

    def _marks(self) -> list[Artist]:
        return [m for a in self._axes for m in (*a.patches, *a.collections, *a.lines, *a.texts)]

    def _encoded(self) -> str:
        """JPEG, because PNG takes longer than the drawing."""
        size, file = self._canvas.get_width_height(), io.BytesIO()
        image = Image.frombuffer("RGBX", size, self._canvas.buffer_rgba(), "raw", "RGBX", 0, 1)
        image.save(file, "jpeg", quality=90, subsampling=0)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
