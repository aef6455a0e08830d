"""Lecture 5: Newton's method, and a log-likelihood that has no maximum."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit

from coursekit._shared.types import Array
from coursekit.data.bundled import load
from coursekit.figures.classes import legend_above, scatter_classes
from coursekit.figures.likelihood import coefficient_grid, contour_map, mark_maximum
from coursekit.figures.style import CLASS_COLOURS, CLASS_MARKERS, GREY, INK, PURPLE
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.widgets.controls import Choice, Control, Point, Slider
from coursekit.widgets.explorer import Explorer

MAX_STEPS = 10
DIVERGED = 100  # beyond this nearly every weight vanishes, and the next step is rounding noise
SMALLEST_GAP = 1e-10  # smaller gaps are lost in the rounding of the log-likelihood
FULL, HALVED = "always full", "halved while ℓ would fall"


def _one_feature(x: Any, y: Any) -> Objective:
    return Objective(np.vstack([np.ones(len(x)), x]), np.asarray(y, dtype=float))


def _newton_path(
    problem: Objective, start: Any, steps: int, halve: bool
) -> tuple[Array, Array, int]:
    """The coefficients and the log-likelihood at each step, and the number of halvings.

    The solver keeps no path and never takes a bad step, so it cannot show either.
    """
    coef = np.array([start], dtype=float)
    value, gradient, curvature = problem.evaluate(coef)
    path, values, halvings = [coef[0]], [value[0]], 0
    while len(path) <= steps and np.abs(coef).max() < DIVERGED:
        step = np.linalg.solve(curvature[0], gradient[0])
        while halve and problem.evaluate(coef + step)[0][0] < values[-1] - SMALLEST_GAP:
            step, halvings = step / 2, halvings + 1
        coef = coef + step
        value, gradient, curvature = problem.evaluate(coef)
        path.append(coef[0])
        values.append(value[0])
    return np.array(path), np.array(values), halvings


def newton_steps() -> Explorer:
    """Drag the start of Newton's method over the log-likelihood of the simulated sample."""
    sample = load("simulated_logit")
    problem = _one_feature(sample["x"], sample["y"])
    top = solve(problem, np.zeros((1, 2)))

    def stage(figure: Figure) -> None:
        plane, gaps = figure.subplots(1, 2, width_ratios=[3, 2])
        grid = coefficient_grid((-4, 4), (-1, 9))
        heights = problem.evaluate(grid.reshape(-1, 2))[0]
        contour_map(plane, grid, heights, [-150, -100, -70, -50, -40, -36])
        mark_maximum(plane, top.coef[0])
        plane.set_title("log-likelihood of the simulated sample")
        gaps.set(xlim=(-0.4, MAX_STEPS + 0.4), xticks=range(0, MAX_STEPS + 1, 2), xlabel="step")
        gaps.set(ylim=(-10.6, 4.6), title="maximum of ℓ minus current ℓ")
        gaps.set_yticks([-10, -8, -4, 0, 4], ["≤ 10⁻¹⁰", "10⁻⁸", "10⁻⁴", "1", "≥ 10⁴"])
        gaps.grid(axis="y")

    def draw(plane: Axes, gaps: Axes, start: Any, steps: int, length: str) -> str:
        path, values, halvings = _newton_path(problem, start, steps, halve=length == HALVED)
        gap = np.clip(top.value[0] - values, SMALLEST_GAP, 1e4)
        look: dict[str, Any] = {"color": PURPLE, "marker": "s", "markersize": 5, "linewidth": 1.5}
        plane.plot(*path.T, **look)
        gaps.plot(np.log10(gap), **look)

        def place(i: int) -> str:
            return f"β = ({path[i, 0]:z.3f}, {path[i, 1]:z.3f}), ℓ = {values[i]:.3f}"

        last = f"After step {len(path) - 1}: {place(-1)}."
        if np.abs(path[-1]).max() >= DIVERGED:
            last = f"Step {len(path) - 1} takes a coefficient beyond ±{DIVERGED}, so we stop."
        elif not plane.viewLim.contains(*path[-1]):
            last += " That is outside the plot."
        if length == HALVED:
            last += f" Halvings: {halvings}."
        return f"Start: {place(0)}. {last}".replace("-", "−")

    controls: dict[str, Control] = {
        "start": Point("Start", (2.0, 0.0), step=0.25),
        "steps": Slider("Steps", 1, MAX_STEPS, 1, 7),
        "length": Choice("Step length", [FULL, HALVED], FULL),
    }
    alt = (
        "Left: contours of the log-likelihood, a star at its maximum, and Newton's steps from a "
        "handle. Right: how far the log-likelihood is below its maximum at each step (log scale)."
    )
    path = [*np.linspace((4, 0), (0.5, 0), 8), *np.linspace((0, 0), (0, 9), 10)]
    return Explorer(stage, draw, controls, alt, size=(8.4, 4), stops={"start": path})


def drag_to_separation() -> Explorer:
    """Drag one observation of class 0 out of class 1, until the likelihood has no maximum."""
    fixed = np.arange(1.0, 10)
    y = np.append(fixed >= 5, False)
    edge = fixed[y[:-1]].min()  # the leftmost observation of class 1
    x, slopes = np.linspace(0, 10, 201), np.linspace(0, 7, 57)

    @cache
    def fits(position: float) -> tuple[Array | None, Array, Array]:
        """The estimate, if there is one; Firth's; and the best log-likelihood at each slope."""
        problem, zero = _one_feature(np.append(fixed, position), y), np.zeros((1, 2))
        intercept_only = np.broadcast_to(np.diag([1.0, 0]), (len(slopes), 2, 2))
        best = solve(replace(problem, free=intercept_only), np.outer(slopes, [-edge, 1]), 1e-6)
        # With one feature, the classes overlap exactly when this point is right of the edge.
        coef = solve(problem, zero).coef[0] if position > edge else None
        return coef, solve(replace(problem, firth=True), zero).coef[0], best.value

    def stage(figure: Figure) -> None:
        data, heights = figure.subplots(1, 2, width_ratios=[3, 2])
        scatter_classes(data, np.column_stack([fixed, y[:-1]]), y[:-1], size=9)
        data.plot([], [], color=INK, label="maximum likelihood")
        data.plot([], [], "--", color=PURPLE, label="Firth's estimate")
        data.set(xlim=(0, 10), ylim=(-0.08, 1.08), xticks=range(11))
        data.set(xlabel="feature x (invented data)", ylabel="probability of class 1")
        heights.axhline(0, color=GREY, linewidth=1, linestyle=":")
        heights.set(xlim=(0, slopes[-1]), ylim=(-10, 0.4))
        heights.set(xlabel="slope β₁", ylabel="ℓ with the best intercept")
        legend_above(figure)

    def draw(data: Axes, heights: Axes, point: Any) -> str:
        position = round(20 * point[0]) / 20  # in steps, so that the edge can be hit exactly
        coef, firth, best = fits(position)
        data.plot(position, 0, CLASS_MARKERS[0], color=CLASS_COLOURS[0], markersize=9)
        data.plot(x, expit(firth[0] + firth[1] * x), "--", color=PURPLE)
        heights.plot(slopes, best, color=INK)
        if coef is None:
            kind = "Quasi-complete" if position == edge else "Complete"
            found = f"{kind} separation: ℓ has no maximum, so there is no estimate"
        else:
            data.plot(x, expit(coef[0] + coef[1] * x), color=INK)
            mark_maximum(heights, (coef[1], np.interp(coef[1], slopes, best)))
            found = f"The maximum-likelihood slope is {coef[1]:.2f}"
        return f"The point is at x = {position:.2f}. {found}. Firth's slope is {firth[1]:.2f}."

    point = Point("Observation of class 0", (6.5, 0.0), xlim=(3, 9.5), ylim=(0, 0), step=0.05)
    alt = (
        "Left: ten observations, of which one of class 0 can be dragged, and the fitted model. "
        "Right: the log-likelihood against the slope, with the best intercept for each slope."
    )
    stops = {"point": np.linspace((3, 0), (9.5, 0), 131)}
    return Explorer(stage, draw, {"point": point}, alt, size=(8.4, 3.9), stops=stops)
