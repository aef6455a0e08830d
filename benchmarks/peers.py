"""The quickest ways found to do the same work with other libraries."""

from typing import Any

import numpy as np
from sklearn import set_config
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import Logit

set_config(assume_finite=True, skip_parameter_validation=True)


def with_ones(X: Any) -> Any:
    """The design matrix."""
    return np.column_stack([np.ones(len(X)), X])


def statsmodels_fit(Z: Any, y: Any, start: Any = None) -> Any:
    """Without the rank check and the Hessian's inverse."""
    options = {"disp": 0, "skip_hessian": True, "tol": 1e-6}
    return Logit(y, Z, check_rank=False, hasconst=True).fit(start, **options).params


def sklearn_fit(Z: Any, y: Any, C: float = np.inf, solver: str = "newton-cholesky") -> Any:
    """The coefficients of all the columns of Z, the first being ones."""
    return LogisticRegression(C=C, solver=solver, tol=1e-8, fit_intercept=False).fit(Z, y).coef_[0]


def information(Z: Any, coef: Any) -> Any:
    """X′WX, for the peers that give no standard errors."""
    p = 1 / (1 + np.exp(-Z @ coef))
    scaled = Z * np.sqrt(p * (1 - p))[:, None]
    return scaled.T @ scaled


def quick_auc(y: Any, score: Any) -> float:
    """So that a peer's loop is not charged for scikit-learn's slow roc_auc_score."""
    others = np.sort(score[y == 0])
    beaten = others.searchsorted(score[y == 1]) + others.searchsorted(score[y == 1], "right")
    return beaten.mean() / 2 / len(others)
