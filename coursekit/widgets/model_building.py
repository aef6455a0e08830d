"""Lecture 14: a third variable that moves an odds ratio, and one observation that moves a fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit, logit

from coursekit.figures.classes import legend_above, scatter_classes
from coursekit.figures.style import CLASS_COLOURS, CLASS_MARKERS, GREEN, GREY, INK, OCHRE, PURPLE
from coursekit.models.logistic import fit_logistic
from coursekit.widgets.controls import Control, Point, Slider
from coursekit.widgets.explorer import Explorer

ADJUSTED_RATIO = 3
STRATA: list[dict[str, Any]] = [
    {"color": GREEN, "marker": "s", "linestyle": "--", "label": "z = 0"},
    {"color": OCHRE, "marker": "D", "linestyle": "-.", "label": "z = 1"},
]
# The classes overlap without the moving observation, so the estimate exists wherever that is.
FIXED_X = np.linspace(-2, 2, 20)
FIXED_Y = np.array([0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1])
REACH = 8


def confounder_strength() -> Explorer:
    """Change how a third variable relates to exposure and outcome, and watch the crude ratio."""
    levels = np.array([0, 1])

    def stage(figure: Figure) -> None:
        risks, ratios = figure.subplots(1, 2, width_ratios=[3, 2])
        for look in STRATA:
            risks.plot([], [], **look)
        risks.plot([], [], "o-", color=INK, label="both together")
        risks.set(xlim=(-0.25, 1.25), ylim=(0, 1), ylabel="probability of the event")
        risks.set_xticks(levels, ["unexposed, x = 0", "exposed, x = 1"])
        ratios.axhline(1, color=GREY, linewidth=1, linestyle=":")
        ratios.plot(0, ADJUSTED_RATIO, "s", color=PURPLE, markersize=10)
        ratios.set(xlim=(-0.6, 1.6), yscale="log", ylim=(0.05, 100), ylabel="odds ratio of x")
        ratios.set_xticks(levels, ["adjusted", "crude"])
        ticks = [0.1, 0.3, 1, 3, 10, 30, 100]
        ratios.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        ratios.minorticks_off()
        legend_above(figure)

    def draw(risks: Axes, ratios: Axes, effect: float, imbalance: float) -> str:
        # In both tables the row is z and the column is x.
        centred = levels - 0.5
        risk = expit(np.log(ADJUSTED_RATIO) * centred + effect * centred[:, None])
        with_z = 0.5 + imbalance * centred
        share = np.array([1 - with_z, with_z])
        overall = (share * risk).sum(axis=0)
        crude = np.exp(logit(overall[1]) - logit(overall[0]))
        for z, look in enumerate(STRATA):
            risks.plot(levels, risk[z], color=look["color"], linestyle=look["linestyle"])
            risks.scatter(levels, risk[z], 260 * share[z], look["color"], marker=look["marker"])
        risks.plot(levels, overall, "o-", color=INK)
        ratios.plot(1, crude, "o", color=INK, markersize=10)
        return (
            f"Invented population: z = 1 in {with_z[0]:.0%} of the unexposed and {with_z[1]:.0%} "
            f"of the exposed.\nOdds ratio of x: adjusted for z {ADJUSTED_RATIO:.2f}, "
            f"crude {crude:.2f}."
        )

    controls: dict[str, Control] = {
        "effect": Slider("Coefficient of z", 0, 4, 0.25, 2),
        "imbalance": Slider("Imbalance of z", -0.9, 0.9, 0.1, 0.5),
    }
    alt = (
        "Left: the probability of the event without and with the exposure, at each value of z and "
        "for both values together. Right: the adjusted and the crude odds ratio, on a log scale."
    )
    return Explorer(stage, draw, controls, alt, size=(8.4, 3.8))


def drag_for_influence() -> Explorer:
    """Drag one observation of class 1, and watch its leverage and its Cook's distance."""
    grid, y = np.linspace(-REACH - 0.5, REACH + 0.5, 171), np.append(FIXED_Y, 1)
    without = fit_logistic(FIXED_X, FIXED_Y).coef.to_numpy()
    moving: dict[str, Any] = {"color": CLASS_COLOURS[1], "marker": CLASS_MARKERS[1], "ms": 10}

    def stage(figure: Figure) -> None:
        data, measures = figure.subplots(1, 2, width_ratios=[3, 2])
        scatter_classes(data, np.column_stack([FIXED_X, FIXED_Y]), FIXED_Y)
        data.plot([], [], color=INK, label="fit with it")
        curve = expit(without[0] + without[1] * grid)
        data.plot(grid, curve, "--", color=PURPLE, label="fit without it")
        data.set(xlim=grid[[0, -1]], ylim=(-0.08, 1.08))
        data.set(xlabel="feature x (invented data)", ylabel="probability of class 1")
        measures.set(xlim=(-0.03, 0.8), yscale="log", ylim=(6e-4, 30))
        measures.set(xlabel="leverage", ylabel="Cook's distance")
        measures.set_yticks([0.001, 0.01, 0.1, 1, 10], ["≤ 0.001", "0.01", "0.1", "1", "10"])
        measures.minorticks_off()
        legend_above(figure)

    def draw(data: Axes, measures: Axes, observation: Any) -> str:
        x = np.append(FIXED_X, observation[0])
        fit, X = fit_logistic(x, y), np.column_stack([np.ones_like(x), x])
        intercept, slope = fit.coef
        p = expit(intercept + slope * x)
        variance = p * (1 - p)
        leverage = variance * (X @ np.asarray(fit.cov) * X).sum(axis=1)
        cook = (y - p) ** 2 / variance * leverage / (1 - leverage) ** 2 / X.shape[1]
        data.plot(grid, expit(intercept + slope * grid), color=INK)
        data.plot(x[-1], 1, **moving)
        heights = np.maximum(cook, 0.001)
        measures.plot(leverage[:-1], heights[:-1], "o", color=GREY, markersize=4)
        measures.plot(leverage[-1], heights[-1], **moving)
        return (
            f"At x = {x[-1]:z.1f}: leverage {leverage[-1]:.3f}, Cook's distance {cook[-1]:.3f}.\n"
            f"The slope is {slope:z.2f} with this observation and {without[1]:.2f} without it."
        ).replace("-", "−")

    handle = Point("Observation of class 1", (0.5, 1.0), xlim=(-REACH, REACH), ylim=(1, 1))
    alt = (
        "Left: 21 observations, of which one of class 1 can be dragged, and the curves fitted with "
        "and without it. Right: Cook's distance against leverage, with that one as a triangle."
    )
    stops = {"observation": np.linspace((-REACH, 1), (REACH, 1), 161)}
    return Explorer(stage, draw, {"observation": handle}, alt, size=(8.4, 3.9), stops=stops)
