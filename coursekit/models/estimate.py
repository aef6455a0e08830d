"""One maximum-likelihood or Firth estimate, in coordinates where units do not matter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from coursekit.common import Array
from coursekit.data.design import Design
from coursekit.models.collinearity import check_enough_rows, check_independent, check_varies
from coursekit.models.likelihood import Problems, predictor
from coursekit.models.links import LOGIT, Link
from coursekit.models.newton import FINEST, Solution, in_doubt, solve
from coursekit.models.separation import check_overlap
from coursekit.models.starting import discriminant_start

MOST_RESTARTS = 30


@dataclass(frozen=True, eq=False)
class Estimate:
    """The maximum θ in working coordinates. The user's coefficients are basis @ θ."""

    design: Design
    link: Link
    firth: bool
    rotation: Array | None  # from the standardised columns to the working ones, if they differ
    basis: Array  # (p, p)
    theta: Array  # (p,)
    value: float  # the objective at θ
    covariance: Array  # of θ, in large samples

    @cached_property
    def problems(self) -> Problems:
        """The problem in working coordinates: as large as the data, so rebuilt on demand."""
        Z = standardise(self.design.X, self.design.encoder.intercept)[0]
        Z = Z if self.rotation is None else self.rotation.T @ Z
        return Problems(Z, self.design.y, self.design.trials, self.link, firth=self.firth)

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
    Z = np.empty((k + intercept, n))
    Z[0], features = 1, Z[intercept:]
    for first in range(0, n, 2048):  # transposing is several times quicker in pieces
        features[:, first : first + 2048] = X[first : first + 2048].T
    centre = features.sum(axis=1) / n if intercept else np.zeros(k)
    features -= centre[:, None]
    spread = np.sqrt(np.vecdot(features, features) / n)
    features *= 1 / np.where(spread > 0, spread, 1)[:, None]
    return Z, centre, spread


def information(problems: Problems, coef: Array) -> Array:
    """The expected information X′WX of each member, at its row of `coef`."""
    if problems.firth:
        problems = replace(problems, firth=False)
    if problems.link is not LOGIT:  # the expected curvature is the observed one at y = p
        problems = replace(problems, y=problems.link.probability(predictor(coef, problems.X)))
    return problems.evaluate(coef)[2]


def estimate(design: Design, link: Link, firth: bool) -> Estimate:
    """Fit one model, or say why it has no unique finite estimate."""
    (n, k), intercept = design.X.shape, design.encoder.intercept
    check_enough_rows(n, k + intercept, k)
    Z, centre, spread = standardise(design.X, intercept)
    check_varies(spread, centre, design.columns)
    basis = np.eye(len(Z))
    basis[0, intercept:] -= centre
    basis[:, intercept:] /= spread
    problems = Problems(Z, design.y, design.trials, link, firth=firth)
    theta, gram, rotation = np.zeros(len(Z)), Z @ Z.T, None
    if not check_independent(Z[intercept:], design.columns, gram=gram[intercept:, intercept:]):
        problems, rotation, theta = _decorrelated(problems, np.eye(len(Z)), theta)
    elif intercept and link is LOGIT and not firth:
        theta = discriminant_start(Z, design.y, gram)

    solution = solve(problems, theta[None], FINEST if firth else 1e-10)
    restarts = 0
    while in_doubt(solution, problems)[0]:
        if not (restarts or firth):
            check_overlap(design.X, design.y, design.columns, intercept)
        if (restarts := restarts + 1) > MOST_RESTARTS:
            raise RuntimeError("The fit did not converge. Look for wildly outlying values.")
        # The maximum exists, but a far outlier hides it: rescale to the rows that carry weight.
        so_far = np.eye(len(Z)) if rotation is None else rotation
        problems, rotation, theta = _decorrelated(problems, so_far, solution.coef[0])
        solution = solve(problems, theta[None], tolerance=1e-18)
    basis = basis if rotation is None else basis @ rotation
    covariance = np.linalg.inv(information(problems, solution.coef)[0])
    return Estimate(
        design, link, firth, rotation, basis, solution.coef[0], float(solution.value[0]), covariance
    )


def _decorrelated(
    problems: Problems, rotation: Array, theta: Array
) -> tuple[Problems, Array, Array]:
    """The same problem in coordinates where the information at θ is a multiple of the identity."""
    weight = problems.link.weight(theta @ problems.X)
    R = np.linalg.qr((problems.X * np.sqrt(weight / weight.sum())).T, mode="r")
    inverse = solve_triangular(R, np.eye(len(R)))
    return replace(problems, X=inverse.T @ problems.X), rotation @ inverse, R @ theta
