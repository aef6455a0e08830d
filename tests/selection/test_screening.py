"""Screening only saves time: a search returns what exact fits of every subset return."""

from itertools import combinations

import numpy as np
import pytest
from hard_samples import KINDS, sample

import coursekit as ck
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.screening import rough_fits
from coursekit.models.stack import solve_all
from coursekit.selection import scoring
from coursekit.selection.panels import with_intercept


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
