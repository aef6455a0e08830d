"""Classes and the boundaries between them, in a plane and along a score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from coursekit._shared.types import Array
from coursekit.figures.style import CLASS_COLOURS, INK, class_looks, literal

TWO_CLASSES = ("class 0", "class 1")
FLOWERS = ("versicolor", "virginica")


def scatter_classes(
    ax: Axes, X: Any, y: Any, names: Sequence[str] = TWO_CLASSES, size: float = 6.5
) -> None:
    """Plot two columns, with the colour and marker of each class; y holds 0, 1, …

    Equal points are moved slightly apart, so that each can be seen.
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    if not np.isin(y, range(len(names))).all():
        raise ValueError(f"y must hold the class numbers 0 to {len(names) - 1}, one for each name.")
    X = _spread_ties(X, y)
    for c, (name, (colour, marker)) in enumerate(zip(names, class_looks(names), strict=True)):
        look: dict[str, Any] = {"color": colour, "markersize": size, "mew": 0}
        ax.plot(*X[y == c].T, marker, alpha=0.75, label=literal(name), **look)


def _spread_ties(X: Array, y: Array) -> Array:
    """Set equal points on a small circle round their place, so that none hides another."""
    places, group, counts = np.unique(X @ [1, 1j], return_inverse=True, return_counts=True)
    if len(places) == len(X):
        return X
    order = np.lexsort([y, group])
    rank = np.empty(len(X))
    rank[order] = np.arange(len(X)) - (counts.cumsum() - counts)[group[order]]
    angle = 2 * np.pi * rank / counts[group]
    radius = np.outer(counts[group] > 1, [0.008, 0.012] * np.ptp(X, axis=0))
    return X + radius * np.column_stack([np.cos(angle), np.sin(angle)])


def ring(ax: Axes, X: Any, label: str | None = "misclassified") -> None:
    """Draw a ring round some points."""
    points = np.asarray(X, dtype=float).reshape(-1, 2).T
    ax.plot(*points, "o", markersize=12, mfc="none", mec=INK, mew=1, label=label)


def draw_line(ax: Axes, intercept: float, slopes: Any, **style: Any) -> None:
    """Draw the line intercept + slopes′x = 0 across the axes, leaving their limits alone."""
    normal = np.asarray(slopes, dtype=float)
    if normal.any():
        _keep_limits(ax)
        foot = -intercept * normal / (normal @ normal)
        along = np.array([-normal[1], normal[0]]) / np.linalg.norm(normal)
        ax.axline(tuple(foot), tuple(foot + along), **{"color": INK, **style})


def draw_boundary(ax: Axes, rule: Any, shade: bool = False, **style: Any) -> None:
    """Draw where a rule on two features changes its mind, and perhaps tint its two regions.

    `rule` is a fitted rule, a Bayes rule, or a function from rows (m, 2) to scores.
    """
    from contourpy import contour_generator

    _keep_limits(ax)
    across, up = np.meshgrid(np.linspace(*ax.get_xlim(), 120), np.linspace(*ax.get_ylim(), 120))
    rows = np.column_stack([across.ravel(), up.ravel()])
    score = np.reshape(getattr(rule, "score", rule)(rows), across.shape).astype(float)
    if shade:
        levels = [-np.inf, 0, np.inf]
        ax.contourf(across, up, score, levels, colors=CLASS_COLOURS[:2], alpha=0.08)
    lines = contour_generator(across, up, score, line_type="ChunkCombinedNan").lines(0)
    points: Any = np.empty((0, 2)) if lines[0][0] is None else lines[0][0]
    ax.plot(*points.T, **{"color": INK, **style})


def draw_ellipse(ax: Axes, mean: Any, cov: Any, c: int, radius: float = 2, **style: Any) -> None:
    """Draw the points at Mahalanobis distance `radius` from a mean, in the colour of class c."""
    variances, axes = np.linalg.eigh(np.asarray(cov, dtype=float))
    width, height = 2 * radius * np.sqrt(variances)
    angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
    look: dict[str, Any] = {"edgecolor": CLASS_COLOURS[c], "linewidth": 1.5, **style}
    # add_patch measures the outline, which is slow, and needed only where the limits follow it.
    add = ax.add_patch if ax.get_autoscalex_on() or ax.get_autoscaley_on() else ax.add_artist
    add(Ellipse(tuple(mean), width, height, angle=angle, fill=False, **look))


def class_histograms(
    ax: Axes,
    score: Any,
    y: Any,
    names: Sequence[str] = TWO_CLASSES,
    bins: Any = 24,
    density: bool = False,
) -> None:
    """Overlay the histograms of a score in the two classes, on shared bins."""
    score, y = np.asarray(score, dtype=float), np.asarray(y)
    edges: Array = np.histogram_bin_edges(score, bins)
    for c, name in enumerate(names):
        counts = np.histogram(score[y == c], edges)[0]
        heights = counts / np.diff(edges) / (y == c).sum() if density else counts
        look: dict[str, Any] = {
            "facecolor": (CLASS_COLOURS[c], 0.35),
            "edgecolor": CLASS_COLOURS[c],
        }
        dashes = ["-", "--"][c % 2]  # so that colour is not the only difference
        ax.stairs(
            heights, edges, fill=True, linewidth=1.5, linestyle=dashes, label=literal(name), **look
        )


def scatter_pairs(axes: Any, table: pd.DataFrame, y: Any, names: Sequence[str], unit: str) -> None:
    """Fill a grid of axes with every pair of columns of a table."""
    pairs = [[a, b] for i, a in enumerate(table.columns) for b in table.columns[i + 1 :]]
    for ax, pair in zip(np.ravel(axes), pairs, strict=True):
        scatter_classes(ax, table[pair], y, names, size=5)
        across, up = (literal(f"{name} ({unit})".replace("_", " ")) for name in pair)
        ax.set(xlabel=across, ylabel=up)


def legend_above(figure: Figure, columns: int = 4) -> None:
    """One legend for the whole figure, above the axes, where it hides nothing."""
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=columns)


def _keep_limits(ax: Axes) -> None:
    if ax.get_autoscalex_on() or ax.get_autoscaley_on():
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
