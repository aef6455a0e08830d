"""Lecture 8: one cut-off, seen in the scores, on the ROC curve and in the confusion matrix."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit.evaluation.roc import roc_curve
from coursekit.figures.classes import legend_above
from coursekit.figures.roc import draw_roc, roc_axes
from coursekit.figures.style import CLASS_COLOURS, INK, PURPLE
from coursekit.models.logistic import fit_logistic
from coursekit.populations.cardiac import cardiac_population
from coursekit.widgets.controls import Slider
from coursekit.widgets.explorer import Explorer

GROUPS = ("B1", "A3")
PATIENTS = 1000
EDGES = np.linspace(0, 1, 11)


def move_the_cutoff() -> Explorer:
    """Move the cut-off and the prevalence, for the simulated test patients of lecture 8."""
    population = cardiac_population().pair(*GROUPS)
    fit = fit_logistic("y ~ P07 + P11", population.sample(120, rng=3))
    test = population.sample(200, rng=4)
    y, p = test["y"].to_numpy(), fit.predict_proba(test)
    by_class = p[y == 0], p[y == 1]
    shares = np.array([np.histogram(scores, EDGES)[0] / len(scores) for scores in by_class])
    # A histogram is drawn as one polygon, which is quicker than a bar for each bin.
    outline = np.repeat(EDGES, 2)
    heights = np.pad(np.repeat(shares, 2, axis=1), ((0, 0), (1, 1)))

    def stage(figure: Figure) -> None:
        scores, curve, table = figure.subplots(1, 3)
        for name, colour, dashes in zip(GROUPS, CLASS_COLOURS, ["-", "--"], strict=False):
            scores.plot([], [], dashes, color=colour, label=f"simulated {name}")
        scores.plot([], [], "D-", color=PURPLE, label="cut-off")
        scores.set(xlim=(-0.03, 1.03), ylim=(0, 1.05 * PATIENTS * shares.max()), box_aspect=1)
        scores.set(title="scores", xlabel="predicted probability", ylabel="patients in 1,000")
        roc_axes(curve)
        draw_roc(curve, roc_curve(y, p))
        curve.set(title="ROC curve", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        table.set(xlim=(-0.5, 1.5), ylim=(1.5, -0.5), aspect="equal", title="confusion matrix")
        table.set(xlabel="predicted class", ylabel="true class")
        table.set_xticks([0, 1], GROUPS)
        table.set_yticks([0, 1], GROUPS)
        table.spines[:].set_visible(True)
        table.plot([0.5, 0.5, np.nan, -1, 2], [-1, 2, np.nan, 0.5, 0.5], color=INK, linewidth=0.8)
        legend_above(figure)

    def draw(scores: Axes, curve: Axes, table: Axes, cutoff: float, prevalence: float) -> str:
        rates = np.array([np.mean(values > cutoff) for values in by_class])
        sizes = np.round(PATIENTS * np.array([1 - prevalence, prevalence]))
        positive = np.round(sizes * rates)
        counts = np.column_stack([sizes - positive, positive])
        for j, dashes in enumerate(["-", "--"]):
            look: dict[str, Any] = {
                "facecolor": (CLASS_COLOURS[j], 0.35),
                "edgecolor": CLASS_COLOURS[j],
            }
            squares = []
            for said, half in enumerate(np.sqrt(counts[j] / PATIENTS) / 2):
                squares += [said + half * np.array([-1, 1, 1, -1])]
                squares += [j + half * np.array([-1, -1, 1, 1])]
            scores.fill(outline, sizes[j] * heights[j], linestyle=dashes, linewidth=1.5, **look)
            table.fill(*squares, linestyle=dashes, linewidth=1.5, **look)
        scores.plot([cutoff, cutoff], scores.get_ylim(), color=PURPLE)
        curve.plot(*rates, "D", color=PURPLE, markersize=9)
        (tn, fp), (fn, tp) = counts.astype(int)
        verdict = "Nobody is positive."
        if positive.any():
            verdict = f"Of the positive patients, {tp / positive.sum():.0%} are A3."
        return (
            f"False positive rate {rates[0]:.2f}, true positive rate {rates[1]:.2f}. {verdict}\n"
            f"In 1,000 patients (areas of the squares): {tn} true negative, {fp} "
            f"false positive, {fn} false negative, {tp} true positive; "
            f"accuracy {(tn + tp) / PATIENTS:.3f}."
        )

    controls = {
        "cutoff": Slider("Cut-off", 0, 1, 0.01, 0.5),
        "prevalence": Slider("Prevalence", 0.01, 0.99, 0.01, 0.5),
    }
    alt = (
        "Three linked views of a cut-off for simulated patients: a line through the histograms "
        "of their predicted probabilities, a point on the ROC curve, and a confusion matrix drawn "
        "as four squares whose areas are the counts."
    )
    stops = {
        "cutoff": np.linspace(0, 1, 21),
        "prevalence": (0.01, 0.02, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.99),
    }
    return Explorer(stage, draw, {**controls}, alt, size=(8.4, 3.3), stops=stops)
