"""Lecture 2: two classes seen along a direction that the reader turns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit._shared.types import Array
from coursekit.figures.classes import class_histograms, legend_above, scatter_classes
from coursekit.figures.style import GREEN, INK
from coursekit.widgets.controls import Choice, Slider
from coursekit.widgets.explorer import Explorer

GAP = np.array([1.5, 0.0])  # μ₁ − μ₀: the second feature has the same mean in both classes
CLASS_SIZE = 100
REACH = 4.2  # no simulated point lies further than this from the origin


def _standard_sample(rng: np.random.Generator) -> Array:
    """Simulated points whose sample mean is exactly 0 and whose sample covariance is exactly I."""
    rows = rng.standard_normal((CLASS_SIZE, 2))
    rows -= rows.mean(axis=0)
    return np.linalg.solve(np.linalg.cholesky(np.cov(rows.T)), rows.T).T


def _unit(degrees: Array | float) -> Array:
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


def _quotient(a: Array, cov: Array) -> Array:
    return (a @ GAP) ** 2 / np.vecdot(a @ cov, a)


def turn_the_direction() -> Explorer:
    """Turn the direction of projection, and watch the two histograms and Fisher's quotient."""
    rng = np.random.default_rng(2)
    standard = np.vstack([_standard_sample(rng), _standard_sample(rng)])
    y = np.repeat([0, 1], CLASS_SIZE)
    angles = np.linspace(-90, 90, 181)
    bins = np.linspace(-REACH, REACH, 29)

    def stage(figure: Figure, solution: str) -> None:
        grid = figure.add_gridspec(2, 2, width_ratios=(1, 1.15))
        plane, scores, quotient = map(figure.add_subplot, (grid[:, 0], grid[0, 1], grid[1, 1]))
        scatter_classes(plane, np.empty((0, 2)), [])
        plane.plot([], [], color=INK, label="your direction")
        if solution == "shown":
            plane.plot([], [], "--", color=GREEN, label="best direction")
        span, ticks = (-REACH, REACH), range(-4, 5, 2)
        plane.set(xlim=span, ylim=span, xticks=ticks, yticks=ticks, aspect="equal")
        plane.set(xlabel="simulated feature $x_1$", ylabel="simulated feature $x_2$")
        scores.set(xlim=span, ylim=(0, 50), xlabel="score a′x", ylabel="observations")
        quotient.set(xlim=(-93, 93), ylim=(-0.6, 13), xticks=range(-90, 91, 45))
        quotient.set(xlabel="angle of a (degrees)", ylabel="quotient J(a)")
        legend_above(figure)

    def draw(
        plane: Axes, scores: Axes, quotient: Axes, angle: int, correlation: float, solution: str
    ) -> str:
        cov = np.array([[1, correlation], [correlation, 1]])
        X = standard @ np.linalg.cholesky(cov).T + np.outer(y - 0.5, GAP)
        a, w = _unit(angle), np.linalg.solve(cov, GAP)
        best = np.degrees(np.arctan2(w[1], w[0]))

        scatter_classes(plane, X, y, size=4.5)
        plane.plot(*np.outer(a, [-6, 6]), color=INK)
        class_histograms(scores, X @ a, y, bins=bins)
        quotient.plot(angle, _quotient(a, cov), "o", color=INK, markersize=9)
        text = (
            f"At {angle}° the mean scores differ by {a @ GAP:.2f} and the standard deviation "
            f"within a class is {np.sqrt(a @ cov @ a):.2f}, so J = {_quotient(a, cov):.2f}."
        )
        if solution == "shown":
            plane.plot(*np.outer(_unit(best), [-6, 6]), "--", color=GREEN)
            quotient.plot(angles, _quotient(_unit(angles), cov), color=INK, linewidth=1.2)
            quotient.plot([best, best], [0, w @ GAP], "--", color=GREEN)
            text += f"\nThe largest quotient is {w @ GAP:.2f}, at {best:z.0f}°."
        return text.replace("-", "−")

    alt = (
        "Two simulated classes in the plane with a direction through them, the histograms of the "
        "two classes along that direction, and Fisher's quotient at that angle."
    )
    controls: dict[str, Slider | Choice] = {
        "angle": Slider("Angle (degrees)", -90, 90, 1, 0),
        "correlation": Slider("Correlation", -0.9, 0.9, 0.05, 0.8),
        "solution": Choice("Best direction", ("hidden", "shown"), "hidden"),
    }
    stops = {
        # 39° and 42° are the best angles at the correlations 0.8 and 0.9.
        "angle": [*range(-90, 91, 10), *range(-35, 36, 10), -42, -39, 39, 42],
        "correlation": (-0.9, -0.8, -0.5, 0, 0.5, 0.8, 0.9),
    }
    return Explorer(stage, draw, {**controls}, alt, stops=stops)
