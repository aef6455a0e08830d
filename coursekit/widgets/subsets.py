"""Lecture 9: the best panels of proteins of one size that a budget can buy."""

from functools import cache
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit.figures.classes import legend_above
from coursekit.figures.style import GREEN, GREY, INK, PURPLE
from coursekit.populations.cardiac import PROTEINS, cardiac_costs, cardiac_population
from coursekit.selection.search import search_subsets
from coursekit.widgets.controls import Slider
from coursekit.widgets.explorer import Explorer

MAX_EUROS = 1150
WINNER: dict[str, Any] = {
    "marker": "*",
    "linestyle": "none",
    "color": PURPLE,
    "mec": "white",
    "markersize": 19,
}
LEADERS: dict[str, Any] = {"marker": "s", "linestyle": "none", "color": GREEN, "markersize": 5}


def choose_a_panel() -> Explorer:
    """Set the size of a panel, T and the budget, for the simulated patients of lecture 9."""
    study = cardiac_population().pair("B2", "A3").sample(120, rng=3)

    @cache
    def ranked(size: int) -> pd.DataFrame:
        every, X = comb(len(PROTEINS), size), study[list(PROTEINS)]
        return search_subsets(X, study["y"], size, every, costs=cardiac_costs()).table

    def stage(figure: Figure) -> None:
        cloud, bars = figure.subplots(1, 2, width_ratios=(2.1, 1))
        cloud.plot([], [], "o", color=GREY, markersize=3, mew=0, label="simulated panel")
        cloud.plot([], [], label="best T", **LEADERS)
        cloud.plot([], [], label="winner (optimistic)", **WINNER)
        cloud.plot([], [], "--", color=INK, label="budget")
        cloud.set(xlim=(0, MAX_EUROS + 20), ylim=(0.25, 0.86))
        cloud.set(xlabel="cost (euros per patient)", ylabel="cross-validated AUC")
        bars.set_yticks(range(len(PROTEINS)), PROTEINS, fontsize=9)
        bars.set(xlim=(0, 1.03), ylim=(len(PROTEINS) - 0.5, -0.5))
        bars.set(xlabel="share of the best T", ylabel="protein")
        legend_above(figure)

    def draw(cloud: Axes, bars: Axes, size: int, top: int, budget: int) -> str:
        table = ranked(size)
        cloud.plot(
            table["cost"], table["auc"], "o", color=GREY, ms=11 / (size + 0.5), mew=0, zorder=0
        )
        affordable = table[table["cost"] <= budget]
        cloud.axvspan(budget, MAX_EUROS + 20, color="white", alpha=0.7, linewidth=0)
        cloud.plot([budget, budget], cloud.get_ylim(), "--", color=INK, linewidth=1.5)
        if affordable.empty:
            cheapest = table["cost"].min()
            return f"No panel of {size} fits this budget: the cheapest costs {cheapest:.0f} euros."
        best = affordable.head(top)
        features, auc, cost = best.iloc[0]
        cloud.plot(best["cost"], best["auc"], **LEADERS)
        cloud.plot(cost, auc, **WINNER)
        shares = np.mean([np.isin(PROTEINS, panel) for panel in best["features"]], axis=0)
        bars.hlines(range(len(PROTEINS)), 0, shares, color=GREEN, linewidth=8)
        return (
            f"Winner: {', '.join(features)}, for {cost:.0f} euros; AUC {auc:.3f} (optimistic).\n"
            f"Within the budget: {len(affordable):,} of {len(table):,} panels. Marked: the best "
            f"{len(best)}, down to AUC {best['auc'].iloc[-1]:.3f} (optimistic)."
        )

    controls = {
        "size": Slider("Proteins in a panel", 1, 4, 1, 2),
        "top": Slider("Panels kept, T", 1, 50, 1, 20),
        "budget": Slider("Budget (euros)", 100, MAX_EUROS, 10, 800),
    }
    alt = (
        "Every panel of simulated proteins of one size, by cost and cross-validated AUC. The best "
        "T within the budget are marked, and a bar chart shows how often each protein is in them."
    )
    stops = {
        "top": (1, 5, 20, 50),
        "budget": [*range(100, 400, 50), *range(400, 450, 10), *range(450, MAX_EUROS + 1, 50)],
    }
    return Explorer(stage, draw, {**controls}, alt, slow=["size"], stops=stops)
