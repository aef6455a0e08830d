"""Single fits, their intervals, and the AUC."""

from functools import partial
from typing import Any

import numpy as np
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from sklearn.metrics import roc_auc_score
from statsmodels.discrete.discrete_model import Logit

import coursekit as ck
from benchmarks.peers import information, sklearn_fit, with_ones
from benchmarks.timing import compare, compare_with_r, header, problem


def ours(X: Any, y: Any) -> Any:
    fit = ck.fit_logistic(X, y)
    return fit.coef, fit.std_err


def by_statsmodels(Z: Any, y: Any) -> Any:
    fit = Logit(y, Z, check_rank=False, hasconst=True).fit(disp=0, tol=1e-6)
    return fit.params, fit.bse


def by_sklearn(Z: Any, y: Any, solver: str) -> Any:
    coef = sklearn_fit(Z, y, solver=solver)
    return coef, np.sqrt(np.diag(np.linalg.inv(information(Z, coef))))


def by_glum(Z: Any, y: Any) -> Any:
    model = GeneralizedLinearRegressor(
        family="binomial", alpha=0, fit_intercept=False, gradient_tol=1e-7
    )
    coef = model.fit(Z, y).coef_
    return coef, np.sqrt(np.diag(np.linalg.inv(information(Z, coef))))


def run() -> None:
    header()
    for n, k in (100, 4), (10_000, 20), (1_000_000, 20):
        X, y = problem(n, k)
        Z = with_ones(X)
        peers = {
            "statsmodels": partial(by_statsmodels, Z, y),
            "scikit-learn, Newton": partial(by_sklearn, Z, y, "newton-cholesky"),
            "scikit-learn, L-BFGS": partial(by_sklearn, Z, y, "lbfgs"),
            "glum": partial(by_glum, Z, y),
        }
        compare(f"One fit with standard errors, {n:,} × {k}", partial(ours, X, y), peers, 2, 1e-5)

    heart = ck.load("heart_cleveland").dropna()
    formula = "disease ~ " + " + ".join(heart.columns[:-1])
    for table in heart, heart.sample(100_000, replace=True, ignore_index=True):
        compare(
            f"The same from a formula, `heart_cleveland`, {len(table):,} rows",
            lambda table=table: ck.fit_logistic(formula, table).std_err.sort_index(),
            {
                "statsmodels": lambda table=table: (
                    smf.logit(formula, table).fit(disp=0).bse.sort_index()
                )
            },
            2,
        )
    fit = ck.fit_logistic(formula, heart)
    code = (
        "fit <- glm(disease ~ ., binomial, d); run <- function() t(suppressMessages(confint(fit)))"
    )
    # R interpolates its limits, so they agree only so far.
    compare_with_r(
        "Profile intervals, `heart_cleveland`", fit.conf_int, heart, "R's `confint`", code, 5, 0.01
    )

    for n in 100, 1_000_000:
        X, y = problem(n, 1)
        peer = {"scikit-learn": partial(roc_auc_score, y, X[:, 0])}
        compare(f"AUC of {n:,} scores", partial(ck.auc, y, X[:, 0]), peer, 2, 1e-12)
