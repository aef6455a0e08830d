"""Lecture 1: a rule drawn by hand through the sepal plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit.data.bundled import load
from coursekit.figures.classes import FLOWERS, draw_line, legend_above, ring, scatter_classes
from coursekit.widgets.controls import Point
from coursekit.widgets.explorer import Explorer


def drag_a_line() -> Explorer:
    """Drag two points of a straight boundary, and watch the errors on the flowers."""
    flowers = load("iris").query("species != 'setosa'")
    X = flowers[["sepal_length", "sepal_width"]].to_numpy()
    y = (flowers["species"] == "virginica").to_numpy()

    def stage(figure: Figure) -> None:
        ax = figure.subplots()
        scatter_classes(ax, X, y, FLOWERS)
        ring(ax, [])
        ax.set(
            xlim=(4.6, 8.2), ylim=(1.8, 4), xlabel="sepal length (cm)", ylabel="sepal width (cm)"
        )
        legend_above(figure)

    def draw(ax: Axes, first: Any, second: Any) -> str:
        normal = np.array([second[1] - first[1], first[0] - second[0]], dtype=float)
        if not normal.any():
            return "The two handles are at the same place, so they fix no line."
        # Virginica is predicted on the side towards which its mean lies from versicolor's.
        normal *= np.copysign(1, normal @ (X[y].mean(axis=0) - X[~y].mean(axis=0)))
        normal /= np.abs(normal).max()
        cutoff = normal @ first
        wrong = (X @ normal > cutoff) != y
        draw_line(ax, -cutoff, normal)
        ring(ax, X[wrong])
        rule = f"{normal[0]:.2f} × length {normal[1]:+.2f} × width > {cutoff:.2f}"
        return (
            f"{wrong.sum()} errors in 100: {wrong[~y].sum()} versicolor called virginica, "
            f"{wrong[y].sum()} virginica called versicolor.\n"
            f"Virginica where {rule.replace(' +', ' + ').replace(' -', ' − ').replace('-', '−')}."
        )

    points = {
        "first": Point("First handle", (7.03, 2.1)),
        "second": Point("Second handle", (6.03, 3.7)),
    }
    alt = (
        "Sepal width against sepal length for the 100 flowers, with a straight boundary through "
        "two handles. The flowers on the wrong side are ringed."
    )
    stops = {
        "first": np.linspace((5.23, 2.1), (7.93, 2.1), 19),
        "second": np.linspace((4.83, 3.7), (7.53, 3.7), 19),
    }
    return Explorer(stage, draw, {**points}, alt, stops=stops)
