"""Repeated fits: error estimates, sample-size curves and the audit, on the same draws."""

from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.special import expit
from scipy.stats import chi2
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import coursekit as ck
from benchmarks.peers import information, quick_auc, sklearn_fit, statsmodels_fit, with_ones
from benchmarks.timing import compare, header, problem
from coursekit.evaluation.splits import content_order, stratified_bootstrap
from coursekit.sample_size import resampling
from coursekit.sample_size.studies import Simulator


def loo_loop(X: Any, y: Any) -> int:
    Z, rows = with_ones(X), np.arange(len(y))
    start = statsmodels_fit(Z, y)
    return sum(
        (Z[i] @ statsmodels_fit(Z[rows != i], y[rows != i], start) > 0) != y[i] for i in rows
    )


def bootstrap_loop(X: Any, y: Any) -> float:
    Z, counts = with_ones(X), stratified_bootstrap(y, 500, np.random.default_rng(0))
    start = statsmodels_fit(Z, y)
    wrong = [(Z @ statsmodels_fit(Z.repeat(c, 0), y.repeat(c), start) > 0) != y for c in counts]
    return np.mean((wrong & (counts == 0)).sum(axis=0) / (counts == 0).sum(axis=0))


def optimism_loop(X: Any, y: Any) -> Any:
    Z, order, rng, found = with_ones(X), content_order(X, y), np.random.default_rng(0), []
    start = statsmodels_fit(Z, y)
    for _ in range(200):
        rows = order[rng.integers(len(y), size=len(y))]
        t = Z @ statsmodels_fit(Z[rows], y[rows], start)
        slope, squares = statsmodels_fit(with_ones(t), y, [0, 1])[1], (y - expit(t)) ** 2
        auc = quick_auc(y[rows], t[rows]) - quick_auc(y, t)
        found.append([auc, 1 - slope, squares[rows].mean() - squares.mean()])
    return np.mean(found, axis=0)


def fisher_loop(X: Any, y: Any) -> int:
    model, rows = LinearDiscriminantAnalysis("lsqr", priors=[0.5, 0.5]), np.arange(len(y))
    errors = 0
    for i in rows:
        # Its covariance weights the classes by their priors, so the fit takes the sample's.
        model.priors = shares = np.bincount(y[rows != i]) / (len(y) - 1)
        model.fit(X[rows != i], y[rows != i])
        errors += (
            X[i] @ model.coef_[0] + model.intercept_[0] > np.log(shares[1] / shares[0])
        ) != y[i]
    return errors


def auc_loop(X: Any, labels: Any, sizes: Any) -> Any:
    """Stands in for the stacked fits of RS(m)."""
    measures = np.zeros((4, len(sizes), len(X)))
    for d, Z in enumerate(X.mT):
        coef = None
        for i, m in enumerate(sizes):
            try:
                coef = statsmodels_fit(Z[:m], labels[:m], coef)
            except np.linalg.LinAlgError:  # it has no line search, so a warm start can diverge
                coef = statsmodels_fit(Z[:m], labels[:m])
            score = Z @ coef
            measures[:2, i, d] = quick_auc(labels[:m], score[:m]), quick_auc(labels[m:], score[m:])
    return measures


def posterior_loop(X: Any, labels: Any, sizes: Any, precision: float) -> Any:
    """Stands in for the stacked fits of the divergence."""
    measures, prior = np.zeros((2, len(sizes), len(X))), precision * np.eye(X.shape[1])
    for d, (Z, y) in enumerate(zip(X.mT, labels, strict=True)):
        for i, m in enumerate(sizes):
            a, b = (sklearn_fit(Z[:rows], y[:rows], C=1 / precision) for rows in (m, m + 1))
            H0, H1 = information(Z[:m], a) + prior, information(Z[: m + 1], b) + prior
            ratio = np.linalg.solve(H0, H1)
            twice = ratio.trace() - len(a) + (b - a) @ H1 @ (b - a) - np.linalg.slogdet(ratio)[1]
            measures[:, i, d] = np.linalg.norm(b - a), twice / 2
    return measures


def studies_loop(self: Simulator, n: int, studies: int, seed: int, measures: Any) -> Any:
    """Stands in for the stacked fits of the audit, and judges them on the same reference rows."""
    rows, (_, weights, probabilities), found = with_ones(self.reference.X), self.reference, []
    risk = probabilities[:, 1]
    for X, y in zip(*self.population.draw(n, studies=studies, rng=seed), strict=True):
        Z = with_ones(X)
        fits = [
            (part, statsmodels_fit(part, y)) for part in (Z, Z[:, np.append(True, ~self.tested)])
        ]
        full, reduced = (-np.logaddexp(0, (1 - 2 * y) * (part @ coef)).sum() for part, coef in fits)
        t = rows @ fits[0][1]
        slope = statsmodels_fit(with_ones(t), risk)[1]
        lost = self.evaluators[0].best_auc - self.evaluators[0].auc(t[None])[0]
        found.append(
            [lost, slope, np.abs(expit(t) - risk) @ weights, 2 * (full - reduced) > CRITICAL]
        )
    return dict(
        zip(
            ["auc_lost", "calibration_slope", "risk_error", "significant"],
            np.transpose(found),
            strict=True,
        )
    )


CRITICAL = chi2.isf(0.05, 1)


def replacing(owner: Any, name: str, loop: Any, work: Any) -> Any:
    """The same public call, with a loop of single fits in place of its stacked ones."""

    def peer() -> Any:
        with patch.object(owner, name, loop):
            return work()

    return peer


def run() -> None:
    header()
    X, y = problem(500, 8)
    loops = (partial(loop, X, y) for loop in (loo_loop, bootstrap_loop, fisher_loop))
    compare(
        "Logistic leave-one-out, 500 × 8",
        lambda: ck.loo_error(ck.fit_logistic(X, y)).errors,
        {"statsmodels loop": next(loops)},
        500,
    )
    compare(
        "Logistic bootstrap, 500 × 8, 500 resamples",
        lambda: ck.bootstrap_error(ck.fit_logistic(X, y), 500).out_of_bag,
        {"statsmodels loop": next(loops)},
        40,
    )
    compare(
        "Fisher leave-one-out, 500 × 8",
        lambda: ck.loo_error(ck.fit_fisher(X, y)).errors,
        {"scikit-learn loop": next(loops)},
        500,
    )
    compare(
        "`optimism_corrected`, 500 × 8, 200 resamples",
        lambda: ck.optimism_corrected(ck.fit_logistic(X, y)).optimism,
        {"statsmodels loop": partial(optimism_loop, X, y)},
        10,
    )

    # From 70 rows up no subsample is separated, which a peer could not fit.
    (X, y), sizes, size = problem(300, 5), [70, 90, 110, 140, 170, 210], ck.sample_size

    def ratio() -> Any:
        return size.auc_ratio(X, y, sizes=sizes).curve["value"]

    def divergence() -> Any:
        return size.divergence(X, y, sizes=sizes).curve["value"]

    population = ck.LogisticPopulation([-0.3, 1, -0.7, 0.5, 0.3, 0])

    def audit() -> Any:
        table = size.audit(population, [100, 300, 900], feature="x4").table
        return table[["auc_lost", "calibration_slope", "risk_error", "power"]]

    peer = replacing(resampling, "auc_measures", auc_loop, ratio)
    compare("RS(m) curve, 300 × 5", ratio, {"statsmodels loop": peer}, 60)
    peer = replacing(resampling, "posterior_measures", posterior_loop, divergence)
    compare("Divergence curve, 300 × 5", divergence, {"scikit-learn loop": peer}, 150)
    peer = replacing(Simulator, "_with_fixed_model", studies_loop, audit)
    compare("Audit of 100, 300 and 900 rows × 5", audit, {"statsmodels loop": peer}, 20, 1e-5)
