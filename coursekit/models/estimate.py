"""One maximum-likelihood or Firth estimate, in coordinates where units do not matter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from coursekit.common import Array
from coursekit.data.design import Design
from coursekit.models.collinearity import check_enough_rows, check_independent, check_varies
from coursekit.models.likelihood import Problems
from coursekit.models.links import LOGIT, Link
from coursekit.models.newton import Solution, in_doubt, solve
from coursekit.models.separation import check_overlap

MOST_RESTARTS = 30


@dataclass(frozen=True, eq=False)
class Estimate:
    """The maximum θ in working coordinates. The user's coefficients are basis @ θ."""

    problems: Problems
    basis: Array  # (p, p)
    theta: Array  # (p,)
    value: float  # the objective at θ

    def information(self, theta: Array) -> Array:
        """The expected information X′WX at θ."""
        problems = replace(self.problems, firth=False)
        if problems.link is not LOGIT:  # the expected curvature is the observed one at y = p
            problems = replace(problems, y=problems.link.probability(theta @ problems.X))
        return problems.evaluate(theta[None])[2][0]

    @cached_property
    def covariance(self) -> Array:
        """The large-sample covariance of θ."""
        return np.linalg.inv(self.information(self.theta))

    def constrained(self, rows: Array, values: Array, near: Array | None = None) -> Solution:
        """m refits, each held to rows·β = values, with shapes (m, q, p) and (m, q).

        Each starts from its row of `near` (or from θ), moved as little as the constraint allows.
        """
        rows = rows @ self.basis
        lengths = np.linalg.norm(rows, axis=2)
        # Orthonormal constraints, since the given ones may be of any size and nearly parallel.
        axes, corner = np.linalg.qr((rows / lengths[..., None]).mT)
        target = np.linalg.solve(corner.mT, (values / lengths)[..., None])
        toward = self.covariance @ axes
        toward = toward @ np.linalg.inv(axes.mT @ toward)
        problems = replace(self.problems, free=np.eye(len(self.theta)) - axes @ axes.mT)

        def climb(start: Array, share: float = 1) -> Solution:
            """Go that share of the way to the constraint, and maximise there."""
            gap = target - axes.mT @ start[..., None]
            return solve(problems, start + share * (toward @ gap)[..., 0])

        top = np.broadcast_to(self.theta, rows[:, 0].shape)
        solution = climb(top if near is None else near)
        if problems.firth or not solution.converged.all():
            # Firth's objective may have several peaks: try other starts, and a gradual approach.
            walked = top
            for stages_left in range(8, 1, -1):
                walked = climb(walked, 1 / stages_left).coef
            for other in map(climb, [walked, 0 * top, 2 * top, 4 * top]):
                better = other.converged & (~solution.converged | (other.value > solution.value))
                for ours, theirs in zip(solution, other, strict=True):
                    ours[better] = theirs[better]
        if not solution.converged.all():
            raise RuntimeError("The fit under the hypothesis did not converge.")
        return solution


def standardise(X: Array, intercept: bool = True) -> tuple[Array, Array, Array]:
    """X (n, k) as Z (p, n) with a row of ones and standardised features; the centre and spread."""
    n, k = X.shape
    Z = np.ones((k + intercept, n))
    features = Z[intercept:]
    for first in range(0, n, 2048):  # transposing is several times quicker in pieces
        features[:, first : first + 2048] = X[first : first + 2048].T
    centre = features.mean(axis=1) if intercept else np.zeros(k)
    features -= centre[:, None]
    spread = np.sqrt(np.vecdot(features, features) / n)
    features /= np.where(spread > 0, spread, 1)[:, None]
    return Z, centre, spread


def estimate(design: Design, link: Link, firth: bool) -> Estimate:
    """Fit one model, or say why it has no unique finite estimate."""
    (n, k), intercept = design.X.shape, design.encoder.intercept
    check_enough_rows(n, k + intercept, k)
    Z, centre, spread = standardise(design.X, intercept)
    check_varies(spread, centre, design.columns)
    basis = np.diag(np.concatenate([[1.0] * intercept, 1 / spread]))
    basis[0, intercept:] -= centre / spread
    problems = Problems(Z, design.y, design.trials, link, firth=firth)
    theta = np.zeros(len(Z))
    if not check_independent(Z[intercept:], design.columns):
        problems, basis, theta = _decorrelated(problems, basis, theta)

    solution = solve(problems, theta[None])
    if in_doubt(solution, problems)[0] and not firth:
        check_overlap(design.X, design.y, design.columns, intercept)
    for _ in range(MOST_RESTARTS):
        if not in_doubt(solution, problems)[0]:
            return Estimate(problems, basis, solution.coef[0], float(solution.value[0]))
        # The maximum exists, but a far outlier hides it: rescale to the rows that carry weight.
        problems, basis, theta = _decorrelated(problems, basis, solution.coef[0])
        solution = solve(problems, theta[None], tolerance=1e-18)
    raise RuntimeError("The fit did not converge. Look for wildly outlying values in the features.")


def _decorrelated(problems: Problems, basis: Array, theta: Array) -> tuple[Problems, Array, Array]:
    """The same problem in coordinates where the information at θ is a multiple of the identity."""
    weight = problems.link.weight(theta @ problems.X)
    R = np.linalg.qr((problems.X * np.sqrt(weight / weight.sum())).T, mode="r")
    inverse = solve_triangular(R, np.eye(len(R)))
    return replace(problems, X=inverse.T @ problems.X), basis @ inverse, R @ theta
