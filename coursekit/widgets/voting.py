"""Lecture 10: the table of votes of a patient who is moved about."""

from functools import cache
from itertools import pairwise
from math import dist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from scipy import ndimage

from coursekit._shared.types import Array
from coursekit.figures.classes import legend_above
from coursekit.figures.style import GREY, INK, class_looks
from coursekit.populations.cardiac import cardiac_population
from coursekit.selection.pairwise import Votes, count_votes
from coursekit.selection.voting import VotingRule, fit_voting
from coursekit.widgets.controls import Choice, Point
from coursekit.widgets.explorer import Explorer

SHOWN = {"P03": (2.6, 5.6), "P07": (3.8, 7.4)}  # the two proteins that move, and their ranges
SUM_COLUMN = 4.2
MIN_LABEL_DEPTH = 8  # grid steps from a label to the edge of its region


@cache
def _digit(number: int) -> Any:
    """A numeral as a marker, which is drawn many times faster than text."""
    path = TextPath((0, 0), str(number))
    return path.transformed(Affine2D().translate(*-path.get_extents().get_points().mean(axis=0)))


def _write(ax: Axes, across: Array, down: Array, numbers: Array) -> None:
    for number in np.unique(numbers):
        here = numbers == number
        ax.plot(across[here], down[here], ls="", marker=_digit(int(number)), ms=12, mew=0, c=INK)


def _name_region(ax: Axes, grid: Any, inside: Array, name: str) -> None:
    """Write a name in each large piece of a region, so that colour is not the only cue."""
    pieces, count = ndimage.label(inside)
    for piece in range(1, count + 1):
        depth = ndimage.distance_transform_edt(np.pad(pieces == piece, 1))[1:-1, 1:-1]
        if depth.max() >= MIN_LABEL_DEPTH:
            x, y = (part.flat[depth.argmax()] for part in grid)
            ax.text(x, y, name, ha="center", va="center", color=INK, weight="bold")


def move_a_patient() -> Explorer:
    """Drag a new patient of the simulated cardiac study, and watch the pairs vote."""
    study = cardiac_population().sample(240, rng=1)
    X, y = study.drop(columns="group"), study["group"]
    groups, centre = pd.Index(sorted(set(y))), X.mean().to_numpy()
    moving = X.columns.get_indexer(list(SHOWN))
    left, above = np.nonzero(~np.eye(len(groups), dtype=bool))

    @cache
    def rule(top: int) -> VotingRule:
        return fit_voting(X, y, size=3, top=top)

    def ask(top: int, points: Any) -> Votes:
        """The votes, in the order of `groups`, with the other proteins at their means."""
        rows, order = np.tile(centre, (len(points), 1)), rule(top).numbers
        rows[:, moving] = points
        return Votes(
            *(part[:, order][..., order] for part in count_votes(rule(top).pair_models, rows))
        )

    colours = [colour for colour, _ in class_looks(groups)]

    def stage(figure: Figure, top: int) -> None:
        plane, table = figure.subplots(1, 2, width_ratios=(1.25, 1))
        grid = np.meshgrid(*(np.linspace(*limits, 220) for limits in SHOWN.values()))
        result = ask(top, np.reshape(grid, (2, -1)).T)
        winners, tied = (part.reshape(grid[0].shape) for part in (result.winners, result.tied))
        for c, name in enumerate(groups):
            plane.contourf(*grid, winners == c, [0.5, 1.5], colors=[colours[c]], alpha=0.3)
            plane.fill([], [], color=colours[c], alpha=0.3, linewidth=0, label=name)
            _name_region(plane, grid, winners == c, name)
        plane.contourf(*grid, tied, [0.5, 1.5], colors="none", hatches=["///"])
        plane.fill([], [], facecolor="none", edgecolor=INK, hatch="///", label="tie")
        plane.set(xlabel="P03 (log level)", ylabel="P07 (log level)")
        plane.set(title="simulated study: predicted group")
        table.set(xlim=(-0.5, SUM_COLUMN + 0.5), ylim=(3.5, -0.5))
        table.set(xlabel="1: the row beats the column")
        table.set_xticks([*range(4), SUM_COLUMN], [*groups, "sum"])
        table.set_yticks(range(4), groups)
        table.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=12)
        table.spines[:].set_visible(False)
        table.axvline(3.6, color=GREY, linewidth=1)
        table.plot(range(4), range(4), "_", color=GREY, markersize=12)
        legend_above(figure, columns=5)

    def draw(plane: Axes, table: Axes, patient: Any, top: int) -> str:
        result = ask(top, [patient])
        wins, winner = result.wins[0], result.winners[0]
        sums, probabilities = wins.sum(axis=1), result.probabilities[0].sum(axis=1)
        table.axhspan(winner - 0.45, winner + 0.45, color=colours[winner], alpha=0.3, lw=0)
        across, down = np.append(above, [SUM_COLUMN] * 4), np.append(left, range(4))
        _write(table, across, down, np.append(wins[left, above], sums))
        verdict = f"{groups[winner]} wins all its pairs."
        if result.tied[0]:
            *others, last = groups[sums == sums.max()]
            verdict = f"{', '.join(others)} and {last} tie; the sums below favour {groups[winner]}."
        summed = ", ".join(f"{g} {p:.2f}" for g, p in zip(groups, probabilities, strict=True))
        return (
            f"P03 = {patient[0]:.2f}, P07 = {patient[1]:.2f}, other proteins at their means. "
            f"{verdict}\nSummed probabilities: {summed}."
        )

    alt = (
        "The plane of two simulated proteins, divided into the regions in which each of four "
        "groups is predicted, with diagonal lines where the vote is tied. Beside it is the "
        "table of votes for one patient, with its row sums and the winning row shaded."
    )
    controls: dict[str, Point | Choice] = {
        "patient": Point("New patient", (3.55, 6.6)),
        "top": Choice("Models for each pair", (1, 3), 1),
    }
    # A path through all four regions, and through a tie.
    corners = [(4.9, 4.4), (3.5, 4.4), (3.5, 6.6), (5.2, 6.6)]
    legs = [np.linspace(a, b, round(dist(a, b) / 0.05) + 1) for a, b in pairwise(corners)]
    return Explorer(stage, draw, {**controls}, alt, stops={"patient": np.vstack(legs)})
