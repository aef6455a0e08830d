"""Lecture 13: a first look at a pilot, and what its plan turned out to be worth."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coursekit.figures.style import CLASS_COLOURS, CLASS_MARKERS, GREEN, GREY, INK, PURPLE


def draw_profiles(ax: Axes, means: pd.DataFrame, noise: float) -> None:
    """Each group's standardised means, one row a group, over a band of ± `noise`."""
    places = np.arange(means.shape[1])
    ax.axhspan(-noise, noise, color=GREY, alpha=0.2, linewidth=0, label="usual reach of chance")
    ax.vlines(places, means.min(), means.max(), color=GREY, linewidth=1)
    for c, (name, row) in enumerate(means.iterrows()):
        ax.plot(places, row, CLASS_MARKERS[c], color=CLASS_COLOURS[c], label=name)
    ax.set_xticks(places, means.columns, rotation=90)
    ax.set(xlabel="simulated protein", ylabel="group mean (standard deviations)")


def draw_hindsight(ax: Axes, forecast: pd.DataFrame, truth: pd.DataFrame) -> None:
    """The `floor` and `error` of panels of growing size, as forecast and as they really are."""
    places = np.arange(1, len(forecast) + 1)
    for table, name, colour, marker in [
        (forecast, "forecast", PURPLE, "v"),
        (truth, "true", GREEN, "o"),
    ]:
        error = table["error"].to_numpy()
        ax.plot(places, error, marker=marker, color=colour, label=f"{name} error")
        ax.plot(
            places, table["floor"], ":", color=colour, marker=marker, ms=3, label=f"{name} floor"
        )
        ax.plot(places[error.argmin()], error.min(), "o", ms=14, mfc="none", mec=INK)
    ax.set_xticks(places, forecast.index, rotation=90)
    ax.set(xlabel="last protein of the panel", ylabel="error (simulated study)")
