"""What studies of some size achieve in a known population. It uses nothing of coursekit.

The population is a large table. Its outcomes are 0 or 1 if it is real, and the true risks if it is
simulated. The best model is the planned one, fitted to the whole table.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

PRIOR_VARIANCE = 100.0  # of the standardised slopes; it matters only where a study is separated


def design(table: pd.DataFrame, features: Sequence[str], terms: Sequence[tuple[Any, Any]]) -> Any:
    """The model's columns. A term is (features, knots), and has no knots if it is a product."""
    coded = {
        name: pd.get_dummies(table[[name]], drop_first=True).to_numpy(float) for name in features
    }
    columns = list(coded.values())
    for names, knots in terms:
        first = coded[names[0]]
        if knots is None:
            first, second = (coded[name] - coded[name].mean(axis=0) for name in names)
            columns += [first * column[:, None] for column in second.T]
        else:  # Harrell's restricted cubic spline
            a, b, c = (np.maximum(first - knot, 0) ** 3 for knot in knots)
            share = (knots[2] - knots[0]) / (knots[2] - knots[1])
            columns.append(a - share * b + (share - 1) * c)
    X = np.hstack(columns)
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0)


def irls(X: Any, events: Any, trials: Any, start: Any) -> Any:
    """Logistic coefficients for events among trials at the rows of X, intercept first."""
    Z, coef = np.column_stack([np.ones(len(X)), X]), start.copy()
    penalty = np.diag([0.0, *[1 / PRIOR_VARIANCE] * X.shape[1]])
    for _ in range(100):
        p = expit(Z @ coef)
        hessian = (Z.T * (trials * p * (1 - p))) @ Z + penalty + 1e-9 * np.eye(len(coef))
        step = np.linalg.solve(hessian, Z.T @ (events - trials * p) - penalty @ coef)
        coef += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-3:
            break
    return coef


class Judge:
    """Runs studies of one model, and scores them against the default targets of a plan."""

    def __init__(self, X: Any, outcome: Any, rng: np.random.Generator) -> None:
        self.X, group = np.unique(X, axis=0, return_inverse=True)
        self.patients = np.bincount(group.ravel()).astype(float)
        self.events, self.rng = np.bincount(group.ravel(), outcome), rng
        self.best = irls(self.X, self.events, self.patients, np.zeros(X.shape[1] + 1))
        self.best_log_odds = self.best[0] + self.X @ self.best[1:]
        self.best_auc, self.best_risk = self.auc(self.best_log_odds), expit(self.best_log_odds)

    def auc(self, score: Any) -> float:
        order = score.argsort()
        events, others = self.events[order], (self.patients - self.events)[order]
        return float(events @ (others.cumsum() - others / 2) / events.sum() / others.sum())

    def succeeds(self, n: int) -> bool:
        trials = self.rng.multinomial(n, self.patients / self.patients.sum())
        rows = np.flatnonzero(trials)
        events = self.rng.binomial(trials[rows], self.events[rows] / self.patients[rows])
        coef = irls(self.X[rows], events, trials[rows], self.best)
        t = coef[0] + self.X @ coef[1:]
        if np.average(np.abs(expit(t) - self.best_risk), weights=self.patients) > 0.05:
            return False
        slope = irls(t[:, None], self.events, self.patients, np.array([0.0, 1.0]))[1]
        return bool(abs(slope - 1) <= 0.15 and self.best_auc - self.auc(t) <= 0.01)

    def share(self, n: float, studies: int) -> float:
        """The share of studies of size n that meet all three targets."""
        return float(np.mean([self.succeeds(round(n)) for _ in range(studies)]))

    def needed(self, n: float, share: float, studies: int) -> float:
        """The size for 80%, by steps of 1.6 from a size whose share is known, and interpolation."""
        step = 1 / 1.6 if share >= 0.8 else 1.6
        while ((following := self.share(n * step, studies)) >= 0.8) == (share >= 0.8) and n < 1e6:
            n, share = n * step, following
        here, there = logit(np.clip([share, following], 0.01, 0.99))
        return float(n * step ** np.clip((logit(0.8) - here) / (there - here + 1e-9), 0, 1))
