"""Screening only saves time: a search returns what exact fits of every subset return."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

import coursekit as ck
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.screening import rough_fits
from coursekit.models.stack import solve_all
from coursekit.selection import scoring
from coursekit.selection.panels import with_intercept

KINDS = ["normal", "noise", "near-separated", "heavy-tailed", "tied", "rare", "nearly collinear"]


def sample(kind, seed, k=12):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([25, 70, 300]))
    X = rng.normal(size=(n, k)) + 0.5 * rng.normal(size=(n, 1))
    strength = {"noise": 0, "near-separated": 8}.get(kind, 1)
    y = rng.random(n) < expit(strength * X[:, :3] @ [1, -1, 0.7])
    y[:8] = np.arange(8) % 2
    if kind == "heavy-tailed":
        X = X / np.abs(rng.normal(size=X.shape))
        X[0, 3] = 1e45  # beyond float32, when this row is tested
    elif kind == "tied":
        X = np.column_stack([X[:, :6].round(), X[:, 6:] > 0])
    elif kind == "rare":
        X[:, 4:] = X[:, 4:] > 2
    elif kind == "nearly collinear":
        X[:, 8:] = X[:, :4] + X[:, 8:] * [0, 2e-4, 1e-2, 0.1]
    return X, y


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_the_table_and_the_counts_are_those_of_exact_fits(kind, seed, monkeypatch):
    X, y = sample(kind, seed)
    options = {"size": [2, 3], "cv": [None, 3, 4][seed], "costs": np.arange(12) * 7 % 5}
    monkeypatch.setattr(scoring, "MIN_SCREENED", 0)
    screened = ck.search_subsets(X, y, **options)
    monkeypatch.setattr(scoring, "MIN_SCREENED", np.inf)
    assert screened.ranking == ck.search_subsets(X, y, **options).ranking


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("accuracy", [0, 0.07, 10])
def test_the_bounds_hold_for_every_subset(kind, accuracy, monkeypatch):
    monkeypatch.setattr(scoring, "ACCURACY", accuracy)
    X, y = sample(kind, 3 + int(accuracy))
    splits = scoring.make_splits(X, y, ck.stratified_folds(y, 2)[None])
    columns = np.array(list(combinations(range(12), 3)))
    bounds = splits.upper_bounds(columns)
    aucs, flags = splits.exact(columns, np.ones(bounds.shape, bool))
    settled = ~np.isnan(bounds)
    assert settled.any() and not flags[:, settled].any()
    assert (bounds >= aucs)[settled].all()

    training, rows = splits.each[0].training, with_intercept(columns)
    Z, start = training.features.Z[rows], training.start(rows)
    coef, error = rough_fits(Objective(Z, training.y), start, np.abs(Z).max(axis=2), accuracy)
    exact = solve_all(Objective(Z, training.y), start)[0].coef
    gap = np.abs((coef - exact)[:, None] @ Z).max(axis=(1, 2))
    assert (gap <= error)[np.isfinite(error)].all()


def test_few_subsets_need_an_exact_fit(monkeypatch):
    fitted = []

    def counting(objective, start, **options):
        fitted.append(len(start))
        return solve_all(objective, start, **options)

    monkeypatch.setattr(scoring, "solve_all", counting)
    found = ck.search_subsets(*ck.cardiac_population().pair("B1", "A3").draw(200, rng=1), 3)
    assert 25 <= sum(fitted) < 0.05 * found.ranking.counts.fits
