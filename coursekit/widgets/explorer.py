"""The one mechanism behind every live figure.

The axes are drawn once and kept as pixels. When a control moves, only what depends on it is
drawn over them, and the picture is sent to the browser.
"""

import inspect
import textwrap
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import matplotlib
import numpy as np
import traitlets
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from coursekit._shared.arguments import check_choice
from coursekit.figures.style import INK, STYLE, picture, png
from coursekit.widgets.controls import Control, Point

STILL = "This is a picture. To make it live, choose Run > Run All Cells in Jupyter."
MAX_STAGES = 16  # that are kept, at about 4 MB each
_STYLE_VALUES: Any = matplotlib.rc_params_from_file(STYLE, use_default_template=False)


class Canvas(anywidget.AnyWidget):
    """The controls, the picture and its read-out, in the browser."""

    _esm = Path(__file__).with_name("canvas.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("canvas.css").read_text(encoding="utf-8")
    alt = traitlets.Unicode().tag(sync=True)
    controls: Any = traitlets.List().tag(sync=True)  # each slider and menu, with its options
    frame = traitlets.Dict().tag(sync=True)  # the picture, and where the controls stand in it
    # The last move of each control: a serial number, and an option's number or a handle's place.
    moves = traitlets.Dict().tag(sync=True)


class Stage(NamedTuple):
    """All that does not move, for some values of the controls."""

    values: dict[str, Any]
    pixels: FigureCanvasAgg
    background: Any


class Explorer:
    """A figure that follows its controls.

    Parameters
    ----------
    stage
        `stage(figure)` adds the axes, with fixed limits, and all that does not move. If it has
        further parameters, named after controls, it is run again for each new value of those.
    draw
        `draw(*axes, **values)` adds what moves, and returns a line or two to print below.
    controls
        A Slider, Choice or Point for each keyword of `draw`.
    alt
        What the figure shows, for those who cannot see it.
    size
        The width and height, in inches.
    slow
        The controls for whose new values `draw` computes and caches something costly. For these,
        and for those of `stage`, the values on either side are drawn while the reader pauses.
    stops
        For the website: the values at which to record a control, if not all its options, and the
        path of each point.
    starts
        For the website, if even the stops have too many combinations: further settings from which
        one control can move at a time.
    """

    def __init__(
        self,
        stage: Callable[..., None],
        draw: Callable[..., str],
        controls: dict[str, Control],
        alt: str,
        size: tuple[float, float] = (8.4, 4.2),
        *,
        slow: Sequence[str] = (),
        stops: Mapping[str, Any] | None = None,
        starts: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self.stage, self.draw, self.controls, self.alt = stage, draw, controls, alt
        self.size, self.stops, self.starts = size, stops or {}, starts
        for name in [*slow, *self.stops, *(name for start in starts for name in start)]:
            check_choice("A control's name", name, controls)
        self._stage_needs = list(inspect.signature(stage).parameters)[1:]
        self._stages = deque[Stage](maxlen=MAX_STAGES)
        self.values = {name: control.allowed(control.value) for name, control in controls.items()}
        self._points = {name: c for name, c in controls.items() if isinstance(c, Point)}
        self._inputs = {name: c for name, c in controls.items() if not isinstance(c, Point)}
        inputs = [
            {
                "name": name,
                "label": c.label,
                "options": list(map(c.text, c.options)),
                "menu": isinstance(c.value, str),
                "slow": name in [*slow, *self._stage_needs],
            }
            for name, c in self._inputs.items()
        ]
        self.canvas = Canvas(alt=alt, controls=inputs)
        self._refresh()
        self.canvas.observe(self._moved, "moves")
        self.canvas.on_msg(lambda _, message, buffers: self._prepare(message["prepare"]))

    def set(self, **values: Any) -> "Explorer":
        """Move controls from code, as in `explorer.set(n=200)`."""
        for name in values:
            check_choice("A control's name", name, self.controls)
        self.values |= {name: self.controls[name].allowed(value) for name, value in values.items()}
        self._refresh()
        return self

    def limits(self, name: str) -> tuple[tuple[float, float], tuple[float, float]]:
        """The ranges of x and y within which a point can be dragged."""
        point = self._points[name]
        ax = self.figure.axes[point.axes]
        return point.xlim or ax.get_xlim(), point.ylim or ax.get_ylim()

    def _moved(self, change: Any) -> None:
        for name, move in change.new.items():
            if move != change.old.get(name):
                place, control = move[1], self._inputs.get(name)
                self.values[name] = (
                    control.allowed(control.options[place])
                    if control
                    else self._point_at(name, *place)
                )
        try:
            self._refresh()
        except Exception as problem:  # JupyterLab would file this in a log that nobody opens
            self.canvas.frame = {**self.canvas.frame, "text": f"Cannot draw this: {problem}"}
            raise

    def _point_at(self, name: str, across: float, down: float) -> tuple[float, ...]:
        on_screen = self.figure.transFigure.transform((across, 1 - down))
        xy = self.figure.axes[self._points[name].axes].transData.inverted().transform(on_screen)
        return tuple(np.clip(xy.round(9), *np.sort(self.limits(name)).T).tolist())

    def share(self, name: str, xy: Any) -> list[float]:
        """Where a point lies in the picture, as shares of its width and height."""
        on_screen = self.figure.axes[self._points[name].axes].transData.transform(xy)
        across, up = self.figure.transFigure.inverted().transform(on_screen)
        return [float(across), float(1 - up)]

    def _prepare(self, name: str) -> None:
        """Draw a control's two neighbouring values unseen, so that their costly part is cached."""
        control = self._inputs[name]
        here = control.position(self.values[name])
        for place in here + 1, here - 1:
            if 0 <= place < len(control.options):
                with suppress(Exception):  # it is reported if the reader does go there
                    self._render(self.values | {name: control.allowed(control.options[place])})

    def _staged(self, values: dict[str, Any]) -> Stage:
        needs = {name: values[name] for name in self._stage_needs}
        for stage in self._stages:
            if stage.values == needs:
                return stage
        pixels = FigureCanvasAgg(Figure(self.size))
        self.stage(pixels.figure, **needs)
        pixels.draw()
        for ax in pixels.figure.axes:
            ax.set_autoscale_on(False)
        self._stages.append(Stage(needs, pixels, pixels.copy_from_bbox(pixels.figure.bbox)))
        return self._stages[-1]

    def _render(self, values: dict[str, Any]) -> tuple[Stage, Image.Image, str]:
        with matplotlib.rc_context(_STYLE_VALUES):
            stage = self._staged(values)
            figure = stage.pixels.figure
            stage.pixels.restore_region(stage.background)
            fixed = {artist for ax in figure.axes for artist in ax.get_children()}
            try:
                text = self.draw(*figure.axes, **values)
            finally:
                moving = [a for ax in figure.axes for a in ax.get_children() if a not in fixed]
                for artist in sorted(moving, key=lambda artist: artist.get_zorder()):
                    figure.draw_artist(artist)
                    artist.remove()
        return stage, Image.fromarray(np.asarray(stage.pixels.buffer_rgba())).convert("RGB"), text

    def _refresh(self) -> None:
        stage, self.image, self.text = self._render(self.values)
        self.figure, self.background = stage.pixels.figure, stage.background
        file = BytesIO()
        self.image.save(file, "jpeg", quality=92, subsampling=0)  # far quicker than PNG
        handles: dict[str, dict[str, Any]] = {}
        for name, point in self._points.items():
            corners = np.sort([self.share(name, xy) for xy in np.transpose(self.limits(name))], 0)
            position, bounds = self.share(name, self.values[name]), corners.ravel().tolist()
            handles[name] = {"label": point.label, "position": position, "bounds": bounds}
            if point.step:  # the grid on which the keys move it
                origin, corner = self.share(name, (0, 0)), self.share(name, [point.step] * 2)
                handles[name] |= {
                    "origin": origin,
                    "step": np.abs(np.subtract(corner, origin)).tolist(),
                }
        self.canvas.frame = {
            "picture": file.getvalue(),
            "text": self.text,
            "handles": handles,
            "inputs": {
                name: [c.position(self.values[name]), c.text(self.values[name])]
                for name, c in self._inputs.items()
            },
            "answers": {name: serial for name, (serial, _) in self.canvas.moves.items()},
        }

    def snapshot(self) -> Image.Image:
        """The picture with its handles, settings and read-out, for a page without a kernel."""
        settings = [f"{self.controls[name].label}: {self.values[name]}" for name in self._inputs]
        paragraphs = [*self.text.splitlines(), *([";  ".join(settings)] if settings else []), STILL]
        width, height = self.image.size
        lines = [line for text in paragraphs for line in textwrap.wrap(text, int(width / 8.9))]
        below = 24 * len(lines) + 12
        with matplotlib.rc_context(_STYLE_VALUES):
            page = Figure((width / self.figure.dpi, (height + below) / self.figure.dpi))
            page.set_layout_engine("none")
            page.figimage(np.asarray(self.image), 0, below, zorder=-1)
            for i, line in enumerate(lines):
                y = (below - 22 - 24 * i) / (height + below)
                page.text(
                    0.012,
                    y,
                    line,
                    fontsize=10.5,
                    parse_math=False,
                    style="italic" if line == STILL else "normal",
                )
            for name in self._points:
                across, down = self.share(name, self.values[name])
                y = 1 - down * height / (height + below)
                look = {"markersize": 13, "mfc": "#F0E44299", "mec": INK, "mew": 2}
                page.add_artist(Line2D([across], [y], marker="o", **look))  # type: ignore[arg-type]
            return picture(page)

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = self.canvas._repr_mimebundle_(**options) or ({}, {})
        data |= {"image/png": png(self.snapshot()), "text/plain": f"{self.alt}\n{self.text}"}
        return data, metadata | {"image/png": {"alt": f"{self.alt} {STILL}"}}
