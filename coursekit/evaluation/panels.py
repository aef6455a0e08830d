"""Panels, which are sets of features: listing them, and fitting many of them at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from math import comb
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from coursekit.common import Array, check_count, check_positive, listed
from coursekit.data.encoding import Encoder
from coursekit.data.quadric import weighted_sum
from coursekit.evaluation.roc import mann_whitney
from coursekit.models.estimate import standardise
from coursekit.models.likelihood import Problems
from coursekit.models.stack import solve_all
from coursekit.models.starting import start_from_moments

MOST_FITS = 10_000_000  # of up to 1,000 rows; a fit to more rows counts in proportion


def affordable(cost: Any, budget: float) -> Any:
    """Whether costs fit a budget, allowing for rounding: 0.1 + 0.2 fits 0.3."""
    return cost <= budget * (1 + 1e-12)


@dataclass(frozen=True, eq=False)
class Menu:
    """The features on offer. A factor is one feature with several columns."""

    names: tuple[str, ...]
    columns: tuple[tuple[int, ...], ...]
    sizes: tuple[int, ...]
    costs: Array | None = None
    budget: float | None = None

    @property
    def count(self) -> int:
        """The number of panels, before the budget rules any out."""
        return sum(comb(len(self.names), size) for size in self.sizes)

    def cost(self, panels: Array) -> Array:
        """The cost of each of some panels (m, size)."""
        return np.zeros(len(panels)) if self.costs is None else self.costs[panels].sum(axis=1)

    def chunks(self, most: int) -> Iterator[Array]:
        """The affordable panels, a few at a time, as arrays of feature numbers."""
        for size in self.sizes:
            panels = combinations(range(len(self.names)), size)
            while len(chunk := np.fromiter(islice(panels, most), (np.intp, (size,)))):
                if self.budget is not None:
                    chunk = chunk[affordable(self.cost(chunk), self.budget)]
                yield chunk

    def by_width(self, panels: Array) -> Iterator[tuple[Any, Array]]:
        """Panels with equally many columns: where they are, and their columns."""
        if all(columns == (j,) for j, columns in enumerate(self.columns)):
            yield slice(None), panels
            return
        columns = [[c for j in panel for c in self.columns[j]] for panel in panels.tolist()]
        widths = np.array([len(row) for row in columns])
        for width in np.unique(widths):
            members = np.flatnonzero(widths == width)
            yield members, np.array([columns[i] for i in members])

    def check_work(self, fits_each: int, rows: int, limit: float) -> None:
        """Refuse a search that would not finish."""
        check_positive("limit", limit)
        work = self.count * fits_each * max(rows, 1000) // 1000
        if work > limit:
            raise ValueError(
                f"This search has {self.count:,} subsets, which is the work of {work:,} fits to "
                f"1,000 rows; the limit is {limit:,.0f}. Use a smaller size or fewer features, "
                "or raise the search's limit=."
            )


def make_menu(encoder: Encoder, size: Any, costs: Any = None, budget: float | None = None) -> Menu:
    """Check the options of a search against the features. With no size, it is 1 to 3."""
    names, k = tuple(encoder.terms), len(encoder.terms)
    if not encoder.intercept or not k:
        raise ValueError("A search needs at least one feature, and a formula with its intercept.")
    size = range(1, min(k, 3) + 1) if size is None else size
    sizes: list[Any] = [size] if isinstance(size, Integral | float | str) else list(size)
    for each in sizes or [0]:
        check_count("size", each)
        if each > k:
            raise ValueError(f"size={each} is more than the {k} features: {listed(names)}.")
    menu = Menu(names, tuple(encoder.terms.values()), tuple(sorted(set(map(int, sizes)))))
    if costs is None:
        if budget is not None:
            raise ValueError("A budget needs costs=, with the cost of each feature.")
        return menu
    if hasattr(costs, "keys"):
        if missing := [name for name in names if name not in costs]:
            raise ValueError(f"costs has no entry for {listed(missing)}.")
        costs = [costs[name] for name in names]
    prices = np.array(costs, dtype=float)
    if prices.shape != (k,) or not (np.isfinite(prices) & (prices >= 0)).all():
        raise ValueError(f"costs needs a number, zero or more, for each of the {k} features.")
    cheapest = np.sort(prices)[: menu.sizes[0]].sum()
    if budget is not None and not affordable(cheapest, budget):
        raise ValueError(f"No subset fits a budget of {budget:g}: the cheapest costs {cheapest:g}.")
    return replace(menu, costs=prices, budget=budget)


class PanelFits(NamedTuple):
    """m fits: coefficients (m, 1 + width) of the standardised columns, and their troubles."""

    coef: Array
    separated: Array
    collinear: Array


@dataclass(frozen=True, eq=False)
class Learner:
    """Learning rows, standardised once, to which any panels can be fitted."""

    Z: Array  # (1 + k, n)
    y: Array
    centre: Array
    spread: Array

    @classmethod
    def of(cls, X: Array, y: Array) -> "Learner":
        """Standardise features (n, k). A constant column becomes zeros."""
        Z, centre, spread = standardise(X)
        constant = spread <= 1e-14 * np.abs(centre)
        Z[1:][constant] = 0
        return cls(Z, y.astype(float), centre, np.where(constant, np.inf, spread))

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self.Z @ self.Z.T / len(self.y), self.Z @ self.y / len(self.y)

    def fit(self, columns: Array) -> PanelFits:
        """Fit the panels whose columns are the rows of `columns`."""
        rows = np.column_stack([np.zeros(len(columns), int), columns + 1])
        gram, moment = self._moments
        start = start_from_moments(gram[rows[:, :, None], rows[:, None]], moment[rows])
        solution, separated, collinear = solve_all(Problems(self.Z[rows], self.y), start)
        return PanelFits(solution.coef, separated, collinear)

    def ranking(self, columns: Array, coef: Array, X: Array) -> Array:
        """Scores (m, rows) in the order of the log-odds; rows with equal features tie exactly."""
        features = ((X - self.centre) / self.spread).T.copy()
        scores = coef[:, 1, None] * features[columns[:, 0]]
        for j in range(1, columns.shape[1]):
            scores += coef[:, j + 1, None] * features[columns[:, j]]
        return scores


@dataclass(frozen=True, eq=False)
class PanelModel:
    """One logistic model on one panel, in the original units."""

    features: tuple[str, ...]
    columns: Array
    coef: Array  # intercept first
    separated: bool
    collinear: bool

    def log_odds(self, X: Array) -> Array:
        """For rows of all the columns, of which it reads its own."""
        return self.coef[0] + weighted_sum(X[:, self.columns], self.coef[1:])


def fit_panel(menu: Menu, panel: Sequence[int], X: Array, y: Array) -> PanelModel:
    """Fit one panel; the weak prior steps in where there is no estimate."""
    columns = np.array([c for j in panel for c in menu.columns[j]])
    learner = Learner.of(X[:, columns], y)
    [coef], [separated], [collinear] = learner.fit(np.arange(len(columns))[None])
    slopes = coef[1:] / learner.spread
    coef = np.append(coef[0] - slopes @ learner.centre, slopes)
    return PanelModel(tuple(menu.names[j] for j in panel), columns, coef, separated, collinear)


class Split(NamedTuple):
    """Rows to learn from, and rows to test on."""

    learner: Learner
    X: Array
    y: Array


def make_splits(X: Array, y: Array, folds: Array | None) -> list[Split]:
    """One split for each fold of each row of `folds`; with None, learn and test on all rows."""
    if folds is None:
        return [Split(Learner.of(X, y), X, y)]
    tests = [row == fold for row in folds for fold in np.unique(row)]
    return [Split(Learner.of(X[~test], y[~test]), X[test], y[test]) for test in tests]


def score_panels(menu: Menu, panels: Array, splits: list[Split]) -> tuple[Array, dict[str, int]]:
    """Each panel's mean test AUC over the splits, and a count of the fits and their troubles."""
    total, counts = np.zeros(len(panels)), {"fits": 0, "separated": 0, "collinear": 0}
    for members, columns in menu.by_width(panels) if len(panels) else ():
        for learner, X, y in splits:
            coef, separated, collinear = learner.fit(columns)
            total[members] += mann_whitney(y, learner.ranking(columns, coef, X))
            counts["fits"] += len(columns)
            counts["separated"] += int(separated.sum())
            counts["collinear"] += int(collinear.sum())
    # Rounding makes equal means equal, whatever the order in which their folds were summed.
    return np.round(total / len(splits), 14), counts
