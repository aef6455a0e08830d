"""Nested cross-validation: the honest AUC of a search, found by repeating it in each fold."""

from dataclasses import dataclass, replace
from functools import cached_property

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
    read_only,
    run_chunks,
    seeds,
)
from coursekit.data.design import Design, make_design
from coursekit.evaluation.roc import mann_whitney
from coursekit.evaluation.splits import check_class_sizes, content_order
from coursekit.models.fit_counts import FitCounts
from coursekit.selection.panels import PanelModel, fit_panel
from coursekit.selection.scoring import make_splits
from coursekit.selection.search import (
    Ranking,
    ScoredPanel,
    design_folds,
    repeated_folds,
    search_panels,
)
from coursekit.selection.search_space import MAX_FITS, SearchSpace, affordable, make_search_space


@dataclass(frozen=True, eq=False, repr=False)
class NestedSearch(Result):
    """What a search delivers on rows that it never saw."""

    design: Design
    space: SearchSpace
    folds: Array  # (n,): the outer fold of each row used, from 0
    searches: tuple[Ranking, ...]
    winners: tuple[ScoredPanel, ...]

    def restricted(self, *, size: int | None = None, budget: float | None = None) -> "NestedSearch":
        """The same for the best subset of one of the sizes searched, or within one budget."""
        if (size is None) == (budget is None):
            raise ValueError("Give either size= or budget=.")
        allowed = [
            [e for e in found.leaders if e.size == size]
            if budget is None
            else [e for e in found.frontier if affordable(e.cost, budget)]
            for found in self.searches
        ]
        if not all(allowed):
            raise ValueError("The search held no subset of that size or within that budget.")
        return replace(self, winners=tuple(map(min, allowed)))

    @cached_property
    def models(self) -> tuple[PanelModel, ...]:
        """For each outer fold, the winning subset fitted without that fold."""
        X, y = self.design.X, self.design.y
        return tuple(
            fit_panel(self.space, winner.panel, X[self.folds != fold], y[self.folds != fold])
            for fold, winner in enumerate(self.winners)
        )

    @cached_property
    def log_odds(self) -> Array:
        """Each row's log-odds, from the subset that was chosen and fitted without its fold."""
        scores = np.empty(len(self.folds))
        for fold, model in enumerate(self.models):
            scores[self.folds == fold] = model.log_odds(self.design.X[self.folds == fold])
        return read_only(scores)

    @property
    def table(self) -> pd.DataFrame:
        """For each outer fold, the winner, its own optimistic AUC, and its AUC on the fold."""
        tests = [self.folds == fold for fold in range(len(self.winners))]
        columns = {
            "features": [model.features for model in self.models],
            "optimistic_auc": [-entry.negated_auc for entry in self.winners],
            "test_auc": [float(mann_whitney(self.design.y[t], self.log_odds[t])) for t in tests],
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(tests) + 1, name="fold"))

    @property
    def auc(self) -> float:
        """The mean test AUC of the outer folds."""
        return float(self.table["test_auc"].mean())

    @property
    def std_err(self) -> float:
        """The folds' standard deviation over √folds: rough, since they share training rows."""
        return float(self.table["test_auc"].sem())

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        table, counts = self.table, sum((found.counts for found in self.searches), FitCounts())
        title = f"Nested cross-validation: AUC {self.auc:.3f} "
        title += f"(standard error about {self.std_err:.3f})"
        note = "This is the AUC of the whole procedure, search included, not of any one subset."
        table = table.assign(features=table["features"].map(", ".join)).round(3)
        return title, table, [note, *self.design.notes(), *counts.notes()]


def _search_rows(
    space: SearchSpace, X: Array, y: Array, cv: int | None, repeats: int, seed: int
) -> Ranking:
    folds = repeated_folds(y, cv, repeats, np.random.default_rng(seed))
    return search_panels(space, make_splits(X, y, folds), top=1)


def nested_search(
    X: Features,
    y: Rows | None = None,
    size: Sizes | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    outer: int | ArrayLike = 5,
    cv: int | None = 5,
    repeats: int = 1,
    costs: Prices | None = None,
    budget: float | None = None,
    include: Names = (),
    limit: float = MAX_FITS,
    rng: Seed = 0,
) -> NestedSearch:
    """Run `search_subsets` without each outer fold, and test its winner on that fold.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    size : int or list of int, optional
        The number of features in a subset; 1 to 3 unless given.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    outer : int or array of shape (n,)
        The number of outer folds, or the outer fold of each row used.
    cv : int or None
        The number of folds that score each subset. None ranks by training AUC.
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
    NestedSearch
        With the `.auc` of the whole procedure, its `.std_err`, and a `.table` of the folds.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> round(ck.nested_search("disease ~ age + sex + cp", heart, size=2).auc, 2)
    0.8
    """
    design, generator = make_design(X, y, data, event), np.random.default_rng(rng)
    space, y = make_search_space(design.encoder, size, costs, budget, include), design.y.astype(int)
    check_class_sizes(design.outcome.labels[y], 3, "Nested cross-validation")
    if np.ndim(outer) == 0:
        check_count("outer", outer, least=2)
    given = design_folds(design, outer, 1, generator)
    assert given is not None
    folds = np.unique(given[0], return_inverse=True)[1]
    count = int(folds.max()) + 1
    if cv is not None:
        check_count("cv", cv, least=2)
    space.check_work(count * (1 if cv is None else cv * repeats), len(y), limit)
    order = content_order(design.X, y)
    training = [order[folds[order] != fold] for fold in range(count)]
    for rows in training if cv else ():
        check_class_sizes(design.outcome.labels[y[rows]], 2, "The search within an outer fold")
    chunks = (
        (space, design.X[rows], y[rows], cv, repeats, seed)
        for rows, seed in zip(training, seeds(generator, count), strict=True)
    )
    # A large search is shared out and shown in its own chunks, a small one by outer fold.
    if space.count > 2000:
        searches = tuple(_search_rows(*chunk) for chunk in chunks)
    else:
        searches = tuple(run_chunks(_search_rows, chunks, count, "Outer folds"))
    winners = tuple(found.leaders[0] for found in searches)
    return NestedSearch(design, space, read_only(folds), searches, winners)
