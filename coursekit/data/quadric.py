"""Linear and quadratic scores, the common form of every Gaussian and logistic rule."""

from dataclasses import dataclass, replace

import numpy as np

from coursekit.common import Array


def weighted_sum(X: Array, weights: Array) -> Array:
    """X @ weights for X (n, k) and weights (..., k), giving (..., n).

    Summed column by column: BLAS may round two equal rows apart, which would break their tie.
    """
    total = np.zeros((*weights.shape[:-1], len(X)))
    for rows in (
        slice(first, first + 4096) for first in range(0, len(X), 4096)
    ):  # within the cache
        for j in range(X.shape[1]):
            total[..., rows] += weights[..., j, None] * X[rows, j]
    return total


@dataclass(frozen=True, eq=False)
class Quadric:
    """The function constant + linear′u + u′ square u of u = x − centre."""

    constant: float
    linear: Array  # (k,)
    centre: Array  # (k,)
    square: Array | None = None  # (k, k); None for a linear score

    def __call__(self, X: Array) -> Array:
        u = X - self.centre if self.centre.any() else X
        value = self.constant + weighted_sum(u, self.linear)
        if self.square is not None:
            value += (weighted_sum(u, self.square) * u.T).sum(axis=0)
        return value

    def shifted(self, amount: float) -> "Quadric":
        """The same score plus a constant."""
        return replace(self, constant=self.constant + amount)


def gaussian_log_ratio(means: Array, covariances: Array) -> Quadric:
    """log f₁(x) − log f₀(x) for normal densities with means (2, k) and covariances (2, k, k)."""
    half, centre = (means[1] - means[0]) / 2, means.mean(axis=0)
    spread = np.sqrt(np.diag(covariances[0]))
    units = np.outer(spread, spread)  # inverting correlations keeps the units out of it
    P0, P1 = np.linalg.inv(covariances / units) / units
    if np.array_equal(covariances[0], covariances[1]):
        return Quadric(0.0, 2 * P0 @ half, centre)
    log_det0, log_det1 = np.linalg.slogdet(covariances / units).logabsdet
    constant = (half @ (P0 - P1) @ half + log_det0 - log_det1) / 2
    return Quadric(float(constant), (P0 + P1) @ half, centre, (P0 - P1) / 2)
