"""Lecture 7: the Bayes classifier of two normal classes, and two estimates of it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit.evaluation.true_error import true_error
from coursekit.figures.bayes import ELLIPSES, LOOKS, boundaries, ellipses, label
from coursekit.figures.classes import scatter_classes
from coursekit.figures.style import CLASS_COLOURS
from coursekit.models.bayes import bayes_rule
from coursekit.models.discriminants import fit_lda, fit_qda
from coursekit.populations.two_classes import GaussianPopulation
from coursekit.widgets.controls import Choice, Control, Point, Slider
from coursekit.widgets.explorer import Explorer

ACROSS, UP = 6.0, 4.4  # half the width and height of the picture


def gaussian_boundaries() -> Explorer:
    """Shape two normal classes, and compare the true boundary with two estimated ones."""

    def stage(figure: Figure) -> None:
        ax = figure.subplots()
        scatter_classes(ax, np.empty((0, 2)), [])
        for colour, look in zip(CLASS_COLOURS, ELLIPSES, strict=False):
            ax.plot([], [], color=colour, **look)
        for name in "Bayes", "LDA", "QDA":
            ax.plot([], [], label=label(name), **LOOKS[name])
        ax.set(xlim=(-ACROSS, ACROSS), ylim=(-UP, UP), aspect="equal")
        ax.set(xlabel="simulated feature $x_1$", ylabel="simulated feature $x_2$")
        figure.legend(loc="outside right center")

    def draw(
        ax: Axes,
        mean0: Any,
        mean1: Any,
        correlation0: float,
        correlation1: float,
        spread: float,
        prior: float,
        cost: float,
        n: int,
        sample: int,
    ) -> str:
        cov0, cov1 = (np.array([[1, r], [r, 1]]) for r in (correlation0, correlation1))
        population = GaussianPopulation(mean0, mean1, cov0, spread**2 * cov1, prior)
        # Class sizes in proportion to the priors always leave enough observations for a covariance.
        events, costs = round(n * prior), (1, cost)
        X, y = population.draw(sizes=(n - events, events), rng=sample)
        rules: dict[str, Any] = {
            "Bayes": bayes_rule(population, costs),
            "LDA": fit_lda(X, y, costs=costs),
            "QDA": fit_qda(X, y, costs=costs),
        }
        scatter_classes(ax, X, y, size=5 if n <= 200 else 3)
        ellipses(ax, population)
        boundaries(ax, rules)
        unseen = [
            name
            for name, line in zip(rules, ax.lines[-3:], strict=True)
            if not np.size(line.get_xdata())
        ]
        risks = ", ".join(
            f"{label(name)} {true_error(rule, population, costs):.3f}"
            for name, rule in rules.items()
        )
        hidden = (np.abs(X) > [ACROSS, UP]).any(axis=1).sum()
        return (
            f"{'True error' if cost == 1 else 'Expected cost'}: {risks}.\n"
            f"Fitted to {n - events} simulated observations of class 0 and {events} of class 1"
            + (f" ({hidden} outside the picture)." if hidden else ".")
            + (f" No boundary in view: {', '.join(unseen)}." if unseen else "")
        )

    reach: dict[str, Any] = {"xlim": (-2.5, 2.5), "ylim": (-1, 1)}
    controls: dict[str, Control] = {
        "mean0": Point("Mean of class 0", (-1.0, -0.5), **reach),
        "mean1": Point("Mean of class 1", (1.0, 0.5), **reach),
        "correlation0": Slider("Correlation in class 0", -0.9, 0.9, 0.1, 0.0),
        "correlation1": Slider("Correlation in class 1", -0.9, 0.9, 0.1, 0.0),
        "spread": Slider("SD in class 1", 0.4, 1.6, 0.1, 1.0),
        "prior": Slider("Prior of class 1", 0.1, 0.9, 0.05, 0.5),
        "cost": Choice("Cost of a false negative", (0.1, 0.2, 0.5, 1, 2, 5, 10), 1),
        "n": Choice("Sample size n", (40, 100, 200, 400, 1000), 100),
        "sample": Slider("Sample number", 1, 20, 1, 1),
    }
    alt = (
        "A simulated sample from two normal classes, with an ellipse for each class, the Bayes "
        "boundary, and the boundaries of LDA and QDA fitted to the sample."
    )
    diagonal = np.linspace((-2, -1), (2, 1), 17)
    return Explorer(
        stage,
        draw,
        controls,
        alt,
        size=(8.4, 4.0),
        stops={"mean0": diagonal, "mean1": diagonal, "sample": range(1, 11)},
        starts=[
            {"spread": 1.6},
            {"spread": 1.6, "mean0": controls["mean1"].value},
            {"spread": 1.6, "mean1": controls["mean0"].value},
        ],
    )
