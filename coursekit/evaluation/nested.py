"""Nested cross-validation: the honest AUC of a search, found by repeating it in each fold."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from coursekit.common import Array, Seed, check_count, frozen
from coursekit.data.design import Design, make_design
from coursekit.evaluation.panels import (
    MOST_FITS,
    Menu,
    affordable,
    fit_panel,
    make_menu,
    make_splits,
)
from coursekit.evaluation.roc import mann_whitney
from coursekit.evaluation.search import Entry, Findings, deal_folds, design_folds, explore
from coursekit.evaluation.splits import check_class_sizes, content_order
from coursekit.models.stack import trouble_notes
from coursekit.parallel import run_chunks, seeds
from coursekit.report import Report


@dataclass(frozen=True, eq=False, repr=False)
class NestedSearch(Report):
    """What a search delivers on rows that it never saw."""

    design: Design
    menu: Menu
    folds: Array  # (n,): the outer fold of each row used, from 0
    searches: tuple[Findings, ...]
    winners: tuple[Entry, ...]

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
    def log_odds(self) -> Array:
        """Each row's log-odds, from the subset that was chosen and fitted without its fold."""
        X, y, scores = self.design.X, self.design.y, np.empty(len(self.folds))
        for fold, winner in enumerate(self.winners):
            test = self.folds == fold
            scores[test] = fit_panel(self.menu, winner.panel, X[~test], y[~test]).log_odds(X[test])
        return frozen(scores)

    @property
    def table(self) -> pd.DataFrame:
        """For each outer fold, the winner, its own optimistic AUC, and its AUC on the fold."""
        tests = [self.folds == fold for fold in range(len(self.winners))]
        columns = {
            "features": [tuple(self.menu.names[j] for j in e.panel) for e in self.winners],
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
        """The folds' standard deviation over √folds: rough, since they share learning rows."""
        return float(self.table["test_auc"].sem())

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        table, counts = self.table, sum((found.counts for found in self.searches), Counter[str]())
        title = (
            f"Nested cross-validation: AUC {self.auc:.3f} (standard error about {self.std_err:.3f})"
        )
        note = "This is the AUC of the whole procedure, search included, not of any one subset."
        trouble = trouble_notes(counts["separated"], counts["collinear"], counts["fits"])
        table = table.assign(features=table["features"].map(", ".join)).round(3)
        return title, table, [note, *self.design.notes(), *trouble]


def _search_rows(
    menu: Menu, X: Array, y: Array, cv: int | None, repeats: int, seed: int
) -> Findings:
    folds = deal_folds(y, cv, repeats, np.random.default_rng(seed))
    return explore(menu, make_splits(X, y, folds), top=1)


def nested_search(
    X: Any,
    y: Any,
    size: Any = None,
    *,
    event: Any = None,
    outer: Any = 5,
    cv: int | None = 5,
    repeats: int = 1,
    costs: Any = None,
    budget: float | None = None,
    limit: float = MOST_FITS,
    rng: Seed = 0,
) -> NestedSearch:
    """Run `search_subsets` without each outer fold, and test its winner on that fold.

    `outer` is the number of outer folds, or the fold of each row used.
    """
    design, generator = make_design(X, y, event), np.random.default_rng(rng)
    menu, y = make_menu(design.encoder, size, costs, budget), design.y.astype(int)
    check_class_sizes(design.outcome.labels[y], 3, "Nested cross-validation")
    if np.ndim(outer) == 0:
        check_count("outer", outer, least=2)
    given = design_folds(design, outer, 1, generator)
    assert given is not None
    folds = np.unique(given[0], return_inverse=True)[1]
    count = int(folds.max()) + 1
    if cv is not None:
        check_count("cv", cv, least=2)
    menu.check_work(count * (1 if cv is None else cv * repeats), len(y), limit)
    order = content_order(design.X, design.columns, y)
    learning = [order[folds[order] != fold] for fold in range(count)]
    for rows in learning if cv else ():
        check_class_sizes(design.outcome.labels[y[rows]], 2, "The search within an outer fold")
    chunks = (
        (menu, design.X[rows], y[rows], cv, repeats, seed)
        for rows, seed in zip(learning, seeds(generator, count), strict=True)
    )
    # A large search is shared out and shown in its own chunks, a small one by outer fold.
    if menu.count > 2000:
        searches = tuple(_search_rows(*chunk) for chunk in chunks)
    else:
        searches = tuple(run_chunks(_search_rows, chunks, count, "Outer folds"))
    winners = tuple(found.leaders[0] for found in searches)
    return NestedSearch(design, menu, frozen(folds), searches, winners)
