"""Exhaustive search over the 4,845 subsets of 4 among 20 features."""

from functools import partial
from itertools import combinations
from typing import Any

import joblib
import numpy as np
import pandas as pd
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from sklearn.linear_model import LogisticRegression

import coursekit as ck
from benchmarks.peers import quick_auc, sklearn_fit, statsmodels_fit, with_ones
from benchmarks.timing import compare, compare_with_r, header, problem, report, timed

R_LOOP = """Z <- cbind(1, as.matrix(d[, 1:20])); y <- d$y; family <- binomial()
area <- function(s) (sum(rank(s)[y == 1]) - sum(y) * (sum(y) + 1) / 2) / (sum(y) * sum(1 - y))
one <- function(j) area(glm.fit(Z[, c(1, j + 1)], y, family = family)$linear.predictors)
run <- function() sort(combn(20, 4, one), decreasing = TRUE)[1:5]"""


def ours(X: Any, y: Any, cv: Any, size: int = 4) -> Any:
    return ck.search_subsets(X, y, size=size, top=5, cv=cv).table["auc"]


def splits_of(y: Any, folds: Any) -> list[Any]:
    if folds is None:
        return [(np.arange(len(y)), np.arange(len(y)))]
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in range(5)]


def by_loop(fit: Any, X: Any, y: Any, folds: Any) -> Any:
    Z = with_ones(X)
    parts = [(Z[a], y[a], Z[b], y[b]) for a, b in splits_of(y, folds)]
    aucs = [
        np.mean([quick_auc(y1, Z1[:, j] @ fit(Z0[:, j], y0)) for Z0, y0, Z1, y1 in parts])
        for j in ([0, *subset] for subset in combinations(range(1, Z.shape[1]), 4))
    ]
    return sorted(aucs, reverse=True)[:5]


def by_mlxtend(X: Any, y: Any) -> Any:
    def scoring(model: Any, X: Any, y: Any) -> float:
        return quick_auc(y, model.decision_function(X))

    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
    found = ExhaustiveFeatureSelector(model, 4, 4, False, scoring, cv=0).fit(X, y).subsets_
    return sorted((each["avg_score"] for each in found.values()), reverse=True)[:5]


def run() -> None:
    header()
    for n, folded, target in (200, False, 100), (200, True, 100), (2000, False, 25):
        X, y = problem(n, 20)
        folds = ck.stratified_folds(y, 5) if folded else None
        peers = {"statsmodels loop": partial(by_loop, statsmodels_fit, X, y, folds)}
        if n == 200 and not folded:  # these two are slower still with folds or more rows
            peers["scikit-learn loop"] = partial(by_loop, sklearn_fit, X, y, None)
            peers["mlxtend"] = partial(by_mlxtend, X, y)
        work = f"Search, {n:,} × 20, size 4" + ", 5-fold" * folded
        compare(work, partial(ours, X, y, folds), peers, target)
    cells = ck.load("wdbc")  # skewed, correlated and nearly separated
    X, y = cells.iloc[:, :14].to_numpy(), (cells["diagnosis"] == "malignant").to_numpy(int)
    peers = {"statsmodels loop": partial(by_loop, statsmodels_fit, X / X.std(axis=0), y, None)}
    compare("Search, `wdbc`, 569 × 14, size 4", partial(ours, X, y, None), peers, None)
    X, y = problem(200, 20)
    table, search = pd.DataFrame(X).assign(y=y), partial(ours, X, y, None)
    compare_with_r(
        "Search, 200 × 20, size 4", search, table, "R's `glm.fit` loop", R_LOOP, 30, 1e-6
    )

    long = partial(ours, *problem(300, 34), 5, 5)
    alone, expected = timed(long)
    with joblib.parallel_config(n_jobs=2):
        shared, answer = timed(long)
    assert answer.equals(expected)
    report("Search, 300 × 34, size 5, 5-fold, two workers", shared, {"one worker": alone}, 1.7)
