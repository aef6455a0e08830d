"""Choosing features by AUC: exhaustive search, and forward selection to compare with it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import (
    Array,
    Features,
    Label,
    Names,
    Prices,
    Result,
    Rows,
    Seed,
    Sizes,
    Table,
    check_count,
    counted,
    read_only,
    run_chunks,
)
from coursekit.data.design import Design, make_design
from coursekit.evaluation.splits import assign_folds, check_class_sizes, content_order
from coursekit.models.fit_counts import FitCounts
from coursekit.selection.scoring import Splits, make_splits, score_panels
from coursekit.selection.search_space import MAX_FITS, SearchSpace, make_search_space

OPTIMISTIC = (
    "These AUCs are optimistic, because the subsets were chosen for having high ones. "
    "nested_search estimates the AUC on new data."
)


class ScoredPanel(NamedTuple):
    """A scored panel. Entries sort best first; a tie goes to the smaller, then the cheaper."""

    negated_auc: float
    size: int
    cost: float
    panel: tuple[int, ...]


class Ranking(NamedTuple):
    """All that is kept of a search, however many panels it tried."""

    leaders: list[ScoredPanel]  # the best few of each size, best first
    frontier: list[ScoredPanel]  # those that no panel as cheap beats, cheapest first
    subsets: int
    counts: FitCounts


def _keep_best(
    entries: Iterable[ScoredPanel], top: int
) -> tuple[list[ScoredPanel], list[ScoredPanel]]:
    leaders, frontier, places = list[ScoredPanel](), list[ScoredPanel](), Counter[int]()
    for entry in sorted(set(entries)):
        places[entry.size] += 1
        if places[entry.size] <= top:
            leaders.append(entry)
        if not frontier or entry.cost < frontier[-1].cost:
            frontier.append(entry)
    return leaders, frontier[::-1]


def _search_chunk(space: SearchSpace, panels: Array, splits: Splits, top: int) -> Ranking:
    aucs, counts = score_panels(space, panels, splits, top)
    costs = space.cost(panels)
    order = np.lexsort([costs, -aucs])
    keep = np.arange(len(order)) < top
    keep[1:] |= np.diff(np.minimum.accumulate(costs[order])) < 0
    entries = [
        ScoredPanel(-float(aucs[i]), panels.shape[1], float(costs[i]), tuple(panels[i].tolist()))
        for i in order[keep]
    ]
    return Ranking(entries, [], len(panels), counts)


def search_panels(space: SearchSpace, splits: Splits, top: int) -> Ranking:
    """Score every panel, a chunk at a time, keeping only the best."""
    most = int(np.clip(2**23 // splits.y.size, 128, 2**13))  # about a quarter of a second
    count = sum(ceil(comb(len(space.names), size) / most) for size in space.sizes)
    chunks = ((space, panels, splits, top) for panels in space.chunks(most))
    kept, subsets, counts = list[ScoredPanel](), 0, FitCounts()
    for found in run_chunks(_search_chunk, chunks, count, "Searching subsets"):
        kept += found.leaders
        subsets, counts = subsets + found.subsets, counts + found.counts
        if len(kept) > 4 * top * len(space.sizes) + 1000:
            kept = [entry for part in _keep_best(kept, top) for entry in part]
    return Ranking(*_keep_best(kept, top), subsets, counts)


def repeated_folds(
    y: Array, cv: int | None, repeats: int, rng: np.random.Generator
) -> Array | None:
    """Fold numbers (repeats, n). Each fold needs both classes, so a small class means fewer."""
    if cv is None:
        return None
    check_count("cv", cv, least=2)
    check_count("repeats", repeats)
    folds = min(cv, int(y.sum()), int((1 - y).sum()))
    return np.array([assign_folds(y, folds, rng) for _ in range(repeats)])


def design_folds(design: Design, cv: Any, repeats: int, rng: Seed) -> Array | None:
    """The folds of a search: those given, or ones that do not depend on the order of the rows."""
    if cv is None:
        return None
    y = design.y.astype(int)
    check_class_sizes(design.outcome.labels[y], 2, "Cross-validation")
    if np.ndim(cv) > 0:
        splits = [cv] if np.ndim(cv) == 1 or isinstance(cv, pd.DataFrame) else cv
        folds = np.array([design.for_each_row(each, "The folds") for each in splits])
        for row in folds:
            if pd.isna(row).any() or len(set(row)) < 2 or not set(row[y == 0]) == set(row[y == 1]):
                raise ValueError("cv must give at least two folds, each with both classes in it.")
        return read_only(folds)
    order = content_order(design.X, y)
    assigned = repeated_folds(y[order], cv, repeats, np.random.default_rng(rng))
    assert assigned is not None
    return read_only(assigned[:, np.argsort(order)])


def describe_folds(folds: Array | None) -> str:
    """How subsets were scored, in words."""
    if folds is None:
        return "training AUC"
    repeated = f", repeated {len(folds)} times" if len(folds) > 1 else ""
    return f"mean test AUC over {len(np.unique(folds[0]))} folds{repeated}"


@dataclass(frozen=True, eq=False, repr=False)
class SubsetSearch(Result):
    """The best subsets found. Their AUCs are optimistic; see `nested_search`."""

    method: str
    design: Design
    space: SearchSpace
    folds: Array | None  # (repeats, n): the fold of each row used
    ranking: Ranking
    top: int

    def _tabulate(self, entries: list[ScoredPanel]) -> pd.DataFrame:
        features = [tuple(self.space.names[j] for j in entry.panel) for entry in entries]
        table = pd.DataFrame({"features": features, "auc": [-e.negated_auc for e in entries]})
        return table if self.space.costs is None else table.assign(cost=[e.cost for e in entries])

    @property
    def table(self) -> pd.DataFrame:
        """The best subsets, best first: features, auc (optimistic), and cost if there are costs."""
        return self._tabulate(self.ranking.leaders[: self.top])

    @property
    def best(self) -> list[str]:
        """The features of the winner."""
        return [self.space.names[j] for j in self.ranking.leaders[0].panel]

    @property
    def by_size(self) -> pd.DataFrame:
        """The winner of each size."""
        winners = dict(sorted({e.size: e for e in reversed(self.ranking.leaders)}.items()))
        return self._tabulate(list(winners.values())).set_axis(pd.Index(winners, name="size"))

    @property
    def by_cost(self) -> pd.DataFrame:
        """The winner for any budget: each row beats every cheaper subset."""
        if self.space.costs is None:
            raise ValueError("This search had no costs=.")
        return self._tabulate(self.ranking.frontier)

    @property
    def frequencies(self) -> pd.Series:
        """In how many of the subsets of `table` each feature appears."""
        uses = [j for entry in self.ranking.leaders[: self.top] for j in entry.panel]
        counts = np.bincount(uses, minlength=len(self.space.names))
        return pd.Series(counts, self.space.names, name="subsets")

    @property
    def n_subsets(self) -> int:
        """The number of subsets that were scored."""
        return self.ranking.subsets

    @property
    def n_separated(self) -> int:
        """The number of fits in which the classes were separated."""
        return self.ranking.counts.separated

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        title = f"{self.method} of {counted(self.n_subsets, 'subset')}"
        table = self.table.rename(columns={"auc": "auc (optimistic)"})
        table = table.assign(features=table["features"].map(", ".join)).rename(lambda i: i + 1)
        notes = [OPTIMISTIC, *self.design.notes(), *self.ranking.counts.notes()]
        return f"{title}, by {describe_folds(self.folds)}", table, notes


def search_subsets(
    X: Features,
    y: Rows | None = None,
    size: Sizes | None = None,
    top: int = 5,
    *,
    data: Table | None = None,
    event: Label = None,
    cv: int | ArrayLike | None = 5,
    repeats: int = 1,
    costs: Prices | None = None,
    budget: float | None = None,
    include: Names = (),
    limit: float = MAX_FITS,
    rng: Seed = 0,
) -> SubsetSearch:
    """Fit a logistic model to every subset of the features, and keep those of highest AUC.

    A factor counts as one feature.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    size : int or list of int, optional
        The number of features in a subset; 1 to 3 unless given.
    top : int
        How many of the best subsets to keep.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    cv : int, array of shape (n,) or None
        The number of stratified folds, which all subsets share, or the fold of each row used. None
        ranks by training AUC. Rows are assigned to folds by their values, so their order does not
        matter. To compare searches over different columns, pass one's `.folds`.
    repeats : int
        How many times the rows are assigned to those folds.
    costs : mapping or list, optional
        The cost of each feature, by name or in order.
    budget : float, optional
        The most that one subset may cost.
    include : str or list of str
        Features that every subset must have. They count towards its size.
    limit : float
        The most fits allowed. A fit to more than 1,000 rows counts in proportion.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    SubsetSearch
        With `.best`, `.table`, `.by_size` and `.frequencies`. Its AUCs are optimistic.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> ck.search_subsets("disease ~ age + sex + cp + chol", heart, size=2).best
    ['sex', 'cp']
    """
    check_count("top", top)
    design = make_design(X, y, data, event)
    space = make_search_space(design.encoder, size, costs, budget, include)
    folds = design_folds(design, cv, repeats, rng)
    space.check_work(1 if folds is None else len(folds) * len(set(folds[0])), len(design.y), limit)
    ranking = search_panels(space, make_splits(design.X, design.y, folds), top)
    return SubsetSearch("Search", design, space, folds, ranking, top)


def forward_selection(
    X: Features,
    y: Rows | None = None,
    size: int | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    cv: int | ArrayLike | None = 5,
    repeats: int = 1,
    rng: Seed = 0,
) -> SubsetSearch:
    """Add, one at a time, the feature that raises the AUC most.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    size : int
        The number of steps.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    cv : int, array of shape (n,) or None
        The folds, as in `search_subsets`.
    repeats : int
        How many times the rows are assigned to those folds.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    SubsetSearch
        `.by_size` shows the path. Its AUCs are optimistic.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> ck.forward_selection("disease ~ age + sex + cp + chol", heart, size=2).best
    ['sex', 'cp']
    """
    check_count("size", size)
    assert size is not None
    design = make_design(X, y, data, event)
    space, folds = make_search_space(design.encoder, size), design_folds(design, cv, repeats, rng)
    splits, path = make_splits(design.X, design.y, folds), list[ScoredPanel]()
    subsets, counts = 0, FitCounts()
    for _ in range(size):
        chosen = path[-1].panel if path else ()
        candidates = [j for j in range(len(space.names)) if j not in chosen]
        panels = np.array([sorted([*chosen, j]) for j in candidates])
        found = _search_chunk(space, panels, splits, top=1)
        path.append(found.leaders[0])
        subsets, counts = subsets + found.subsets, counts + found.counts
    ranking = Ranking(sorted(path), [], subsets, counts)
    return SubsetSearch("Forward selection", design, space, folds, ranking, size)
