"""Lecture 4: one logistic model on its three scales."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit

from coursekit.figures.style import GREY, INK, PURPLE
from coursekit.widgets.controls import Slider
from coursekit.widgets.explorer import Explorer

MAX_ODDS = 8
# Each scale: its function of the log-odds, and its ticks.
SCALES: dict[str, tuple[np.ufunc, list[float]]] = {
    "probability": (expit, [0, 0.25, 0.5, 0.75, 1]),
    f"odds (shown up to {MAX_ODDS})": (np.exp, list(range(0, MAX_ODDS + 1, 2))),
    "log-odds": (np.positive, [-9, -6, -3, 0, 3, 6, 9]),
}


def logistic_curve() -> Explorer:
    """Move the intercept and the slope, and watch the probability, the odds and the log-odds."""
    x, marked = np.linspace(-3, 3, 121), np.arange(3)

    def stage(figure: Figure) -> None:
        for ax, (name, (scale, ticks)) in zip(figure.subplots(1, 3), SCALES.items(), strict=True):
            margin = 0.03 * (ticks[-1] - ticks[0])
            ax.axhline(scale(0), color=GREY, linewidth=1, linestyle=":")
            ax.set(xlim=(-3, 3), xticks=range(-3, 4), xlabel="feature x", title=name)
            ax.set(yticks=ticks, ylim=(ticks[0] - margin, ticks[-1] + margin))

    def draw(*axes: Axes, intercept: float, slope: float) -> str:
        t = intercept + slope * marked
        for ax, (scale, _) in zip(axes, SCALES.values(), strict=True):
            ax.plot(x, scale(intercept + slope * x), color=INK)
            ax.plot(marked, scale(t), "s", color=PURPLE, drawstyle="steps-post", ls="--", lw=1.3)
        probability, odds, log_odds = (
            ", ".join(f"{value:z.{digits}f}" for value in values)
            for values, digits in [(expit(t), 3), (np.exp(t), 3), (t, 1)]
        )
        return (
            f"At x = 0, 1, 2: probability {probability}; odds {odds}; log-odds {log_odds}.\n"
            f"One more unit of x adds {slope:z.1f} to the log-odds and multiplies the odds by "
            f"{np.exp(slope):.2f}."
        ).replace(" -", " −")

    sliders = {
        "intercept": Slider("Intercept β₀", -3, 3, 0.1, 1.0),
        "slope": Slider("Slope β₁", -2, 2, 0.1, -1.0),
    }
    alt = (
        "One logistic model in three panels: the probability, the odds and the log-odds against "
        "the feature x. Squares mark the values at x = 0, 1 and 2 that lie within the axes."
    )
    stops = {"intercept": np.linspace(-3, 3, 13)}
    return Explorer(stage, draw, {**sliders}, alt, size=(8.4, 3.5), stops=stops)
