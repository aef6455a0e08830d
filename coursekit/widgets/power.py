"""Lecture 11: three formulas for the power to detect one slope, and the simulated power."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.special import chdtri, comb, expit, logit, xlogy

from coursekit._shared.types import Array
from coursekit.figures.classes import legend_above
from coursekit.figures.style import GREEN, GREY, INK, OCHRE, PURPLE
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.sample_size.answer import round_up
from coursekit.sample_size.formulas import demidenko_wald, hsieh_continuous, quantiles
from coursekit.sample_size.power import chi_squared_power
from coursekit.widgets.controls import Choice, Slider
from coursekit.widgets.explorer import Explorer

# A standardised binomial stands in for the normal feature. A study is then a table of counts,
# which is as quick to draw and to fit for 10,000 observations as for 20.
LEVELS, MASS = np.linspace(-4, 4, 17), comb(16, np.arange(17)) / 2**16
CELLS, CLASSES = np.array([np.ones(34), np.tile(LEVELS, 2)]), np.repeat([0.0, 1.0], 17)
SIZES = np.array([20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000])
SMALLEST, LARGEST = 10, 20_000  # the axis holds the answers at every setting of the controls
STUDIES = 400
LINES = {"Hsieh": (OCHRE, ":"), "Demidenko": (PURPLE, "--"), "likelihood ratio": (GREEN, "-")}


def _statistics(counts: Array, start: Array) -> Array:
    """The likelihood-ratio statistic of the slope, for each table of counts (m, 34)."""
    # The faint prior lets a separated study stop, all but at the supremum of its likelihood.
    objective = Objective(CELLS, CLASSES, counts, precision=1e-6)
    full = solve(objective, np.tile(start, (len(counts), 1)), 1e-3).value
    sizes = counts.reshape(-1, 2, len(LEVELS)).sum(axis=2)
    return 2 * (full - xlogy(sizes, sizes / sizes.sum(axis=1, keepdims=True)).sum(axis=1))


@cache
def _scenario(odds_ratio: float, prevalence: float) -> tuple[Array, Array]:
    """Each formula's non-centrality per observation, and simulated statistics (sizes, studies)."""
    slope = np.log(odds_ratio)
    intercept = brentq(lambda b: MASS @ expit(b + slope * LEVELS) - prevalence, -20, 20)
    risk = expit(intercept + slope * LEVELS)
    shares = np.append(MASS * (1 - risk), MASS * risk)
    drawn = np.random.default_rng(0).multinomial(np.repeat(SIZES, STUDIES), shares)
    # The last table holds the expected counts for n of a million, and gives the non-centrality.
    statistics = _statistics(np.vstack([drawn, 1e6 * shares]), np.array([intercept, slope]))
    at_mean = float(expit(intercept))
    answers = (
        hsieh_continuous(at_mean, slope),
        demidenko_wald(at_mean, float(expit(logit(at_mean) + slope))),
    )
    deltas = sum(quantiles(0.05, 0.8)) ** 2 / np.array([a.n_unrounded for a in answers])
    return np.append(deltas, statistics[-1] / 1e6), statistics[:-1].reshape(len(SIZES), STUDIES)


def power_curve() -> Explorer:
    """Change the effect, the prevalence and the level, and compare formulas with simulation."""
    grid = np.geomspace(SMALLEST, LARGEST, 80)

    def stage(figure: Figure) -> None:
        ax = figure.subplots()
        for name, (colour, dashes) in LINES.items():
            ax.plot([], [], dashes, color=colour, label=name)
        ax.plot([], [], "o", color=INK, label="simulated likelihood-ratio test")
        ax.axhline(0.8, color=GREY, linewidth=1)
        ax.set(xscale="log", xlim=grid[[0, -1]], ylim=(-0.03, 1.04))
        ax.set(xlabel="sample size n (logarithmic scale)", ylabel="power")
        ax.set_xticks(SIZES, [f"{n:,}" for n in SIZES])
        ax.minorticks_off()
        legend_above(figure)

    def draw(ax: Axes, odds_ratio: float, prevalence: float, level: float) -> str:
        deltas, statistics = _scenario(round(odds_ratio, 6), round(prevalence, 6))
        for delta, (colour, dashes) in zip(deltas, LINES.values(), strict=True):
            ax.plot(grid, chi_squared_power(grid * delta, 1, level), dashes, color=colour)
        power = (statistics > chdtri(1, level)).mean(axis=1)
        margin = 2 * np.sqrt(power * (1 - power) / STUDIES)
        bars = np.column_stack([power - margin, power + margin, np.full(len(SIZES), np.nan)])
        ax.plot(np.repeat(SIZES, 3), bars.ravel(), color=INK, linewidth=1.2)
        ax.plot(SIZES, power, "o", color=INK, markersize=5)
        needed = sum(quantiles(level, 0.8)) ** 2 / deltas
        sizes = ", ".join(f"{name} {round_up(n):,}" for name, n in zip(LINES, needed, strict=True))
        return (
            f"Sample size for 80% power: {sizes}.\n"
            f"Each dot is {STUDIES} simulated studies; its bar is two standard errors each way."
        )

    alt = (
        "Power against the sample size by Hsieh's, Demidenko's and the likelihood-ratio "
        "formula. The three curves rise towards one and cross a line at 0.8. Dots for the "
        "simulated power lie near the likelihood-ratio curve."
    )
    controls: dict[str, Slider | Choice] = {
        "odds_ratio": Slider("Odds ratio per SD", 1.2, 4.0, 0.1, 1.5),
        "prevalence": Slider("Prevalence", 0.05, 0.5, 0.05, 0.5),
        "level": Choice("Level", (0.001, 0.01, 0.05, 0.1), 0.05),
    }
    stops = {"odds_ratio": (1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2, 2.5, 3, 3.5, 4)}
    return Explorer(stage, draw, {**controls}, alt, slow=["odds_ratio", "prevalence"], stops=stops)
