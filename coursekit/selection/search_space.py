"""The panels, which are sets of features, that a search may try."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice
from math import comb
from typing import Any

import numpy as np

from coursekit._shared import Array, as_list, check_choice, check_count, check_positive, listed
from coursekit.data.encoding import Encoder

MAX_FITS = 10_000_000  # of up to 1,000 rows; a fit to more rows counts in proportion


def affordable(cost: Any, budget: float) -> Any:
    """Whether costs fit a budget, allowing for rounding: 0.1 + 0.2 fits 0.3."""
    return cost <= budget * (1 + 1e-12)


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """The candidate features. A factor is one feature with several columns."""

    names: tuple[str, ...]
    columns: tuple[tuple[int, ...], ...]
    sizes: tuple[int, ...]
    costs: Array | None = None
    budget: float | None = None
    included: tuple[int, ...] = ()  # in every panel

    @property
    def count(self) -> int:
        """The number of panels, before the budget rules any out."""
        fixed = len(self.included)
        return sum(comb(len(self.names) - fixed, size - fixed) for size in self.sizes)

    def cost(self, panels: Array) -> Array:
        """The cost of each of some panels (m, size)."""
        return np.zeros(len(panels)) if self.costs is None else self.costs[panels].sum(axis=1)

    def chunks(self, most: int) -> Iterator[Array]:
        """The affordable panels, a few at a time, as arrays of feature numbers."""
        for size in self.sizes:
            others = [j for j in range(len(self.names)) if j not in self.included]
            panels: Iterator[tuple[int, ...]] = combinations(others, size - len(self.included))
            if self.included:
                panels = (tuple(sorted(self.included + panel)) for panel in panels)
            while len(chunk := np.fromiter(islice(panels, most), (np.intp, (size,)))):
                if self.budget is not None:
                    chunk = chunk[affordable(self.cost(chunk), self.budget)]
                yield chunk

    def by_width(self, panels: Array) -> Iterator[tuple[Any, Array]]:
        """Panels with equally many columns: where they are, and their columns."""
        if len(panels) and all(columns == (j,) for j, columns in enumerate(self.columns)):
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


def make_search_space(
    encoder: Encoder, size: Any, costs: Any = None, budget: float | None = None, include: Any = ()
) -> SearchSpace:
    """Check the options of a search against the features. With no size, it adds up to 3."""
    names, k = tuple(encoder.terms), len(encoder.terms)
    if not encoder.intercept or not k:
        raise ValueError("A search needs at least one feature, and a formula with its intercept.")
    for name in as_list(include):
        check_choice("Each feature to include", name, names)
    included = tuple(sorted({names.index(name) for name in as_list(include)}))
    least = max(len(included), 1)
    size = range(least, min(k, len(included) + 3) + 1) if size is None else size
    sizes = as_list(size)
    for each in sizes or [0]:
        check_count("size", each, least)
        if each > k:
            raise ValueError(f"size={each} is more than the {k} features: {listed(names)}.")
    space = SearchSpace(
        names, tuple(encoder.terms.values()), tuple(sorted(set(map(int, sizes)))), included=included
    )
    if costs is None:
        if budget is not None:
            raise ValueError("A budget needs costs=, with the cost of each feature.")
        return space
    if hasattr(costs, "keys"):
        if missing := [name for name in names if name not in costs]:
            raise ValueError(f"costs has no entry for {listed(missing)}.")
        costs = [costs[name] for name in names]
    prices = np.array(costs, dtype=float)
    if prices.shape != (k,) or not (np.isfinite(prices) & (prices >= 0)).all():
        raise ValueError(f"costs needs a number, zero or more, for each of the {k} features.")
    others = np.sort(np.delete(prices, included))
    cheapest = prices[list(included)].sum() + others[: space.sizes[0] - len(included)].sum()
    if budget is not None and not affordable(cheapest, budget):
        raise ValueError(f"No subset fits a budget of {budget:g}: the cheapest costs {cheapest:g}.")
    return replace(space, costs=prices, budget=budget)
