"""Lecture 2: the flowers projected on a line, and the geometry of Fisher's rule."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from coursekit._shared.types import Array
from coursekit.figures.classes import FLOWERS, draw_ellipse, draw_line, scatter_classes
from coursekit.figures.style import CLASS_COLOURS, CLASS_MARKERS, INK


def draw_projection(ax: Axes, X: Array, y: Array, a: Array) -> None:
    """Join each flower to its projection on the line through their mean, of unit direction a."""
    centre = X.mean(axis=0)
    along = (X - centre) @ a
    segments = list(np.stack([X, centre + np.outer(along, a)], axis=1))
    colours = [CLASS_COLOURS[c] for c in y]
    ax.add_collection(LineCollection(segments, colors=colours, linewidths=0.7, alpha=0.5))
    scatter_classes(ax, X, y, FLOWERS, size=5)
    tail, head = centre + np.outer([along.min() - 0.1, along.max() + 0.3], a)
    ax.plot(*np.transpose([tail, head]), alpha=0)  # an arrow alone does not widen the limits
    ax.annotate("", head, tail, arrowprops={"arrowstyle": "-|>", "color": INK, "linewidth": 1.8})
    ax.annotate("a", head, (0, 6), textcoords="offset points", style="italic")
    ax.set_aspect("equal")


def draw_errors(ax: Axes, X: Array, y: Array, predicted: Array) -> None:
    """Draw the flowers, with a dark outline on each one that is misclassified."""
    scatter_classes(ax, X, y, FLOWERS)
    # Tied flowers are drawn apart, so each outline goes where its flower was drawn.
    for c, drawn in enumerate(ax.lines[-2:]):
        wrong = np.asarray(drawn.get_xydata())[predicted[y == c] != c]
        ax.plot(*wrong.T, CLASS_MARKERS[c], color=CLASS_COLOURS[c], markersize=6, mec=INK, mew=1.3)
    ax.plot([], [], "s", markersize=6, mfc="none", mec=INK, mew=1.3, label="misclassified")


def draw_geometry(ax: Axes, X: Array, y: Array, means: Array, cov: Array) -> None:
    """Draw the flowers, their joined means, an ellipse of `cov` round each, and the boundary."""
    scatter_classes(ax, X, y, FLOWERS, size=4)
    ax.plot(*means.T, color=INK, linewidth=1.5)
    for c, mean in enumerate(means):
        draw_ellipse(ax, mean, cov, c)
        ax.plot(*mean, "X", color=CLASS_COLOURS[c], markersize=13, mec="white")
    w = np.linalg.solve(cov, means[1] - means[0])
    ax.set_aspect("equal")
    intercept = float(-w @ means.mean(axis=0))
    draw_line(ax, intercept, w, linestyle="--", label="equally far from both means")
