"""Each of the solver's shortcuts against the plain way."""

import numpy as np
import pandas as pd
import pytest
from hard_samples import KINDS, sample
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import coursekit as ck
from coursekit.models.solver import newton, screening
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.products import DenseProducts, SparseProducts, tabulate
from coursekit.models.stack import solve_all
from coursekit.models.standardisation import standardise


def sites(levels, n, seed):
    """A factor with rare and separated levels, and one number."""
    rng = np.random.default_rng(seed)
    site, x = (
        np.append(np.arange(levels), rng.integers(levels, size=n - levels)),
        rng.normal(size=n),
    )
    y = rng.random(n) < expit(1.5 * rng.normal(size=levels)[site] + x - 1)
    return pd.DataFrame({"y": y, "x": x, "site": pd.Categorical(site)})


@pytest.mark.parametrize("kind", KINDS[:-1])
@pytest.mark.parametrize("n", [15, 120])
def test_rough_starts_and_early_proofs_of_separation_change_nothing(kind, n, monkeypatch):
    X, y = sample(kind, n, n)
    rng = np.random.default_rng(0)
    rows = [[0, *rng.choice([1, 2, 3, *range(5, 13)], 3, replace=False)] for _ in range(100)]
    objective, start = Objective(standardise(X).Z[rows], y * 1.0), np.zeros((100, 4))
    monkeypatch.setattr(screening, "MIN_WORK", 1)
    quick, *flags = solve_all(objective, start, suprema=False)
    monkeypatch.setattr(screening, "MIN_WORK", np.inf)
    plain, *plain_flags = solve_all(objective, start)
    assert_array_equal(flags, plain_flags)
    assert_allclose(quick.coef, plain.coef, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("levels", "kind"), [(5, DenseProducts), (40, SparseProducts)])
def test_tables_of_products_give_the_plain_sums(levels, kind):
    Z = standardise(pd.get_dummies(sites(levels, 200, 0)).to_numpy(float)[:, 1:-1]).Z
    products, w = tabulate(Z), np.random.default_rng(0).random((3, 200))
    assert isinstance(products, kind)
    for rows in slice(None), slice(50, 120):
        plain = (Z[:, rows] * w[:, None, rows]) @ Z[:, rows].T
        assert_allclose(products.gram(w[:, rows], rows), plain, atol=1e-11)
    assert_allclose(products.forms(plain), ((plain @ Z) * Z).sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize(("levels", "n"), [pytest.param(13, 60, marks=pytest.mark.slow), (25, 150)])
def test_a_wide_firth_fit_equals_that_by_the_true_curvature(levels, n, monkeypatch):
    def results():
        fit = ck.fit_logistic("y ~ x + site", sites(levels, n, 1), firth=True)
        return [fit.table, fit.conf_int() if levels < 20 else ck.kfold_error(fit, 8).scores]

    quick = results()
    monkeypatch.setattr(newton, "MAX_EXACT_FIRTH", 100)
    monkeypatch.setattr(SparseProducts, "of", lambda X: None)
    for ours, plain in zip(quick, results(), strict=True):
        assert_allclose(ours, plain, rtol=1e-7, atol=1e-7 * (levels > 20))


def test_firth_with_a_factor_alone_adds_a_half_to_each_count():
    table = sites(50, 1000, 2)
    counts = table.groupby("site", observed=True)["y"].agg(["sum", "size"])
    log_odds = np.log((counts["sum"] + 0.5) / (counts["size"] - counts["sum"] + 0.5))
    assert_allclose(ck.fit_logistic("y ~ 0 + site", table, firth=True).coef, log_odds, atol=1e-9)


def test_starts_that_cannot_climb_are_given_up(heart, monkeypatch):
    calls, evaluate = [], Objective.evaluate
    monkeypatch.setattr(Objective, "evaluate", lambda o, c: calls.append(1) or evaluate(o, c))
    ck.fit_logistic("disease ~ age + thal", heart.query("sex == 'female'"), firth=True)
    assert len(calls) < 5000  # 200 steps of 50 halvings each would be 20,000


@pytest.mark.parametrize("kind", ["normal", "near-separated", "tied", "rare", "skewed"])
def test_a_long_fit_solves_its_equations_and_has_the_information_at_the_estimate(kind):
    X, y = sample(kind, 0, 5000)
    fit = ck.fit_logistic(np.exp(X) if kind == "skewed" else X, y)
    Z, p = np.column_stack([np.ones(5000), fit.design.X]), fit.predict_proba()
    covariance = np.linalg.inv((Z.T * p * (1 - p)) @ Z)
    assert np.abs(covariance @ Z.T @ (y - p) / fit.std_err).max() < 1e-8
    assert_allclose(fit.std_err, np.sqrt(covariance.diagonal()), rtol=1e-10)
