"""Lecture 13: a first look at a pilot, and its forecasts beside the truth."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coursekit.figures.style import (
    GREEN,
    GREY,
    INK,
    PURPLE,
    class_looks,
)


def draw_profiles(ax: Axes, means: pd.DataFrame, noise: float) -> None:
    """Each group's standardised means, one row a group, over a band of ± `noise`."""
    places = np.arange(means.shape[1])
    ax.axhspan(-noise, noise, color=GREY, alpha=0.2, linewidth=0, label="±2 standard errors")
    ax.vlines(places, means.min(), means.max(), color=GREY, linewidth=1)
    for (name, row), (colour, marker) in zip(
        means.iterrows(), class_looks(means.index), strict=True
    ):
        ax.plot(places, row, marker, color=colour, label=name)
    ax.set_xticks(places, means.columns, rotation=90)
    ax.set(xlabel="simulated protein", ylabel="group mean (standard deviations)")


def draw_hindsight(ax: Axes, forecast: pd.DataFrame, truth: pd.DataFrame) -> None:
    """The Bayes error (`floor`) and approximate `error` of growing panels, in two populations."""
    places = np.arange(1, len(forecast) + 1)
    for table, name, colour, marker in [
        (forecast, "fitted population", PURPLE, "v"),
        (truth, "true population", GREEN, "o"),
    ]:
        error = table["error"].to_numpy()
        look: dict[str, Any] = {"color": colour, "marker": marker}
        ax.plot(places, error, label=f"{name}: approximate error", **look)
        ax.plot(places, table["floor"], ":", ms=3, label=f"{name}: Bayes error", **look)
        ax.plot(places[error.argmin()], error.min(), "o", ms=14, mfc="none", mec=INK)
    ax.set_xticks(places, forecast.index, rotation=90)
    ax.set(xlabel="last protein of the panel", ylabel="error (simulated study)")
