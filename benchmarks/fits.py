"""Single fits, their intervals, and measures of their predictions."""

import pickle
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from firthmodels import FirthLogisticRegression
from glum import GeneralizedLinearRegressor
from scipy.special import expit, logit, ndtri
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.discrete.discrete_model import Logit

import coursekit as ck
from benchmarks.peers import information, sklearn_fit, with_ones
from benchmarks.timing import compare, compare_with_r, header, problem, rng
from coursekit.evaluation.calibration import natural_spline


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


def by_firthmodels(table: Any, backend: str, tests: bool) -> Any:
    X = pd.get_dummies(table[["x", "site"]], drop_first=True).to_numpy(float)
    fit = FirthLogisticRegression(backend=backend).fit(X, table["y"].to_numpy())
    return np.roll(fit.lrt().lrt_pvalues_, 1) if tests else np.append(fit.intercept_, fit.coef_)


def firth(separated: bool) -> None:
    """A factor of 50 levels. No peer looks for other peaks, and brglm2 has no penalised tests."""
    site, x = rng.integers(50, size=1000), rng.standard_normal(1000)
    y = rng.random(1000) < expit(rng.normal(0, 0.5, 50)[site] + x - 0.5)
    y &= (site != 1) | (not separated)  # a level with no event leaves the peak unproved
    table = pd.DataFrame({"y": y.astype(int), "x": x, "site": [f"s{j:02}" for j in site]})

    def coef() -> Any:
        return ck.fit_logistic("y ~ x + site", table, firth=True).coef

    def printed() -> Any:
        fit = ck.fit_logistic("y ~ x + site", table, firth=True)
        return repr(fit) and fit.p_values

    work = "Firth, 1,000 rows, 50 levels" + ", one with no event" * separated
    rows = {f"{work}, fitted": (coef, False), f"{work}, with its tests": (printed, True)}
    for name, (own, tests) in rows.items():
        peers = {
            f"firthmodels, {backend}": partial(by_firthmodels, table, backend, tests)
            for backend in ("numpy", "numba")
        }
        peers["firthmodels, numba"]()  # compiling is not charged
        compare(name, own, peers, 2, 1e-3)
    code = "run <- function() coef(glm(y ~ x + site, binomial, d, method = brglm2::brglmFit))"
    compare_with_r(f"{work}, fitted", coef, table, "R's brglm2", code, 2, 1e-3)
    code = "run <- function() logistf::logistf(y ~ x + site, d, pl = FALSE)$coefficients"
    compare_with_r(f"{work}, fitted", coef, table, "R's logistf", code, 2, 1e-3)


def benefit_by_counting(y: Any, p: Any, thresholds: Any) -> Any:
    events, others = p[y == 1], p[y == 0]
    counts = np.array(
        [[np.count_nonzero(part > c) for c in thresholds] for part in (events, others)]
    )
    return (counts[0] - counts[1] * thresholds / (1 - thresholds)) / len(y)


def benefit_by_sklearn(y: Any, p: Any, thresholds: Any) -> Any:
    false_rate, true_rate, cutoffs = roc_curve(y, p, drop_intermediate=False)
    at, share = (-cutoffs).searchsorted(-thresholds) - 1, y.mean()
    return true_rate[at] * share - false_rate[at] * (1 - share) * thresholds / (1 - thresholds)


def curve_by_statsmodels(y: Any, p: Any) -> Any:
    """The lower edge of the band, on our own basis, which is quicker than patsy's."""
    t = logit(p)
    knots = np.quantile(t, [0.05, 0.35, 0.65, 0.95])
    grid = logit(np.linspace(p.min(), p.max(), 101))
    Z, new = (with_ones(natural_spline(values, knots)) for values in (t, grid))
    fit = Logit(y, Z, check_rank=False, hasconst=True).fit([0, 1, 0, 0], disp=0, tol=1e-6)
    return expit(new @ fit.params - ndtri(0.975) * np.sqrt(np.vecdot(new @ fit.cov_params(), new)))


def predictions() -> None:
    thresholds = np.arange(1, 100) / 100
    for n in 500, 1_000_000:
        p = expit(1.4 * rng.standard_normal(n) - 0.3)
        y = (rng.random(n) < p).astype(int)
        compare(
            f"`net_benefit`, {n:,} rows, 99 thresholds",
            lambda y=y, p=p: ck.net_benefit(y, p, thresholds)["model"],
            {
                "NumPy, counting": partial(benefit_by_counting, y, p, thresholds),
                "scikit-learn's ROC curve": partial(benefit_by_sklearn, y, p, thresholds),
            },
            2,
            1e-12,
        )
        compare(
            f"Smooth calibration curve, {n:,} rows",
            lambda y=y, p=p: ck.calibration(y, p).curve["lower"],
            {"statsmodels": partial(curve_by_statsmodels, y, p)},
            2,
        )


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
        splines = "disease ~ bs(age, df=5) + bs(thalach, df=4) + sex + cp"
        compare(
            f"A formula with splines, and its predictions, {len(table):,} rows",
            lambda t=table, f=splines: ck.fit_logistic(f, t).predict_proba(t[:100]),
            {
                "statsmodels": lambda t=table, f=splines: (
                    smf.logit(f, t).fit(disp=0).predict(t[:100])
                )
            },
            2,
        )
    fit, theirs = ck.fit_logistic(formula, heart), smf.logit(formula, heart).fit(disp=0)
    compare(
        "Pickling a fit of `heart_cleveland`, there and back",
        lambda: pickle.loads(pickle.dumps(fit)).coef.sort_index(),
        {"statsmodels": lambda: pickle.loads(pickle.dumps(theirs)).params.sort_index()},
        2,
    )
    code = (
        "fit <- glm(disease ~ ., binomial, d); run <- function() t(suppressMessages(confint(fit)))"
    )
    # R interpolates its limits, so they agree only so far.
    compare_with_r(
        "Profile intervals, `heart_cleveland`", fit.conf_int, heart, "R's `confint`", code, 5, 0.01
    )
    firth(separated=False)
    firth(separated=True)
    predictions()

    for n in 100, 1_000_000:
        X, y = problem(n, 1)
        peer = {"scikit-learn": partial(roc_auc_score, y, X[:, 0])}
        compare(f"AUC of {n:,} scores", partial(ck.auc, y, X[:, 0]), peer, 2, 1e-12)
