"""Lecture 13: one budget, divided between proteins and patients."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from coursekit._shared.arguments import check_positive
from coursekit._shared.text import counted
from coursekit.figures.classes import legend_above
from coursekit.figures.style import GREY, INK, OCHRE, PURPLE
from coursekit.widgets.controls import Control, Slider
from coursekit.widgets.explorer import Explorer

MIN_PER_PROTEIN = 7  # patients for each protein; with fewer, γk/n overstates the excess error
ERROR: dict[str, Any] = {"color": PURPLE, "marker": "v", "markersize": 5}
PATIENTS: dict[str, Any] = {"color": OCHRE, "marker": "s", "markersize": 4}


def divide_the_budget(floors: Any, prices: Any, gamma: float) -> Explorer:
    """Buy the first k proteins of a list, and as many patients n as the rest of the money allows.

    `floors` holds the Bayes error of the first 1, 2, … proteins, and `prices` the price of each
    protein in euros. The forecast error is that Bayes error plus `gamma` × k / n.
    """
    floors, prices = np.asarray(floors, dtype=float), np.asarray(prices, dtype=float)
    if floors.ndim != 1 or floors.shape != prices.shape or not len(floors):
        raise ValueError("floors and prices each need one number for each protein of the list.")
    if not (np.isfinite([floors, prices]).all() and prices.min() > 0):
        raise ValueError("floors must be finite, and prices finite and above zero.")
    check_positive("gamma", gamma)
    sizes, panel_prices = np.arange(1, len(floors) + 1), prices.cumsum()

    def stage(figure: Figure) -> None:
        errors, patients = figure.subplots(1, 2, width_ratios=(1.5, 1))
        errors.plot(sizes, floors, ":", color=GREY, label="Bayes error")
        errors.plot([], [], label="forecast error", **ERROR)
        errors.plot([], [], "o", ms=14, mfc="none", mec=INK, label="smallest forecast")
        errors.plot([], [], "--", color=INK, linewidth=1, label="your choice")
        errors.set(ylim=(floors.min() - 0.02, floors.max() + 0.04), ylabel="error probability")
        patients.set(yscale="log", ylim=(10, 40_000), ylabel="patients paid for, n")
        patients.set_yticks([30, 100, 300, 1000, 3000, 10_000])
        patients.yaxis.set_major_formatter("{x:,.0f}")
        patients.minorticks_off()
        for ax in (errors, patients):
            ax.set(xlim=(0, len(sizes) + 1), xlabel="simulated proteins, k")
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        legend_above(figure)

    def draw(errors: Axes, patients: Axes, m: int, thousands: int, recruiting: int) -> str:
        n = (1000 * thousands // (recruiting + panel_prices)).astype(int)
        error = np.where(
            n >= MIN_PER_PROTEIN * sizes, floors + gamma * sizes / np.maximum(n, 1), np.nan
        )
        errors.plot(sizes, error, **ERROR)
        patients.plot(sizes, n, **PATIENTS)
        for ax in (errors, patients):
            ax.axvline(m, color=INK, linestyle="--", linewidth=1)

        def describe(i: int) -> str:
            bought = f"{counted(i + 1, 'protein')} in {counted(int(n[i]), 'patient')}"
            if np.isnan(error[i]):
                return f"{bought}, too few for a forecast."
            return f"{bought}, forecast {error[i]:.3f} (Bayes error {floors[i]:.3f})."

        lines = [f"Your choice: {describe(m - 1)}"]
        if not np.isnan(error).all():
            best = int(np.nanargmin(error))
            errors.plot(best + 1, error[best], "o", ms=14, mfc="none", mec=INK)
            lines.append(f"Smallest forecast: {describe(best)}")
        if np.isnan(error).any():
            lines.append(
                f"No forecast is drawn with fewer than {MIN_PER_PROTEIN} patients for each protein."
            )
        return "\n".join(lines)

    alt = (
        "Left, the forecast error against the number of simulated proteins. It lies above the "
        "Bayes error, and the gap grows as proteins are added. Right, the number of patients that "
        "the budget pays for, which falls as proteins are added."
    )
    controls: dict[str, Control] = {
        "m": Slider("Proteins", 1, len(sizes), 1, min(3, len(sizes))),
        "thousands": Slider("Budget (thousand euros)", 100, 2200, 10, 530),
        "recruiting": Slider("Recruiting (euros per patient)", 0, 3000, 100, 300),
    }
    stops = {"thousands": (100, 270, 530, 800, 1060, 2200), "recruiting": (0, 300, 1000, 3000)}
    return Explorer(stage, draw, controls, alt, stops=stops)
