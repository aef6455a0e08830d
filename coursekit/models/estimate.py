"""One maximum-likelihood or Firth estimate, in coordinates where units do not matter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from coursekit._shared import Array
from coursekit.data.design import Design
from coursekit.models.collinearity import check_enough_rows, check_independent, check_varies
from coursekit.models.separation import check_overlap
from coursekit.models.solver.links import LOGIT, Link
from coursekit.models.solver.newton import TOLERANCE, Solution, may_lack_maximum, solve
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.peaks import better_of, highest_peak
from coursekit.models.solver.starting import discriminant_start, refined_start
from coursekit.models.standardisation import standardise

MAX_RESTARTS = 30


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
    def objective(self) -> Objective:
        """The problem in working coordinates: as large as the data, so rebuilt on demand."""
        Z = standardise(self.design.X, self.design.encoder.intercept).Z
        Z = Z if self.rotation is None else self.rotation.T @ Z
        return _objective(Z, self.design, self.link, self.firth)

    def constrained(
        self, rows: Array, values: Array, near: Array | None = None, all_peaks: bool = True
    ) -> Solution:
        """m refits, each held to rows·β = values, with shapes (m, q, p) and (m, q).

        Each starts from its row of `near` (or from θ), moved as little as the constraint allows.
        Without `all_peaks`, a Firth refit stays on the peak that is nearest to that start.
        """
        rows = rows @ self.basis
        lengths = np.linalg.norm(rows, axis=2)
        # Orthonormal constraints, since the given ones may be of any size and nearly parallel.
        axes, corner = np.linalg.qr((rows / lengths[..., None]).mT)
        target = np.linalg.solve(corner.mT, (values / lengths)[..., None])
        toward = self.covariance @ axes
        toward = toward @ np.linalg.inv(axes.mT @ toward)
        objective = replace(self.objective, free=np.eye(len(self.theta)) - axes @ axes.mT)

        def maximise(start: Array, share: float = 1) -> Solution:
            """Go that share of the way to the constraint, and maximise there."""
            gap = target - axes.mT @ start[..., None]
            return solve(objective, start + share * (toward @ gap)[..., 0], values_only=True)

        top = np.broadcast_to(self.theta, rows[:, 0].shape)
        solution = maximise(top if near is None else near)
        if not solution.converged.all():  # approach the constraint gradually
            walked = top
            for stages_left in range(8, 1, -1):
                walked = maximise(walked, 1 / stages_left).coef
            for start in walked, 0 * top:
                solution = better_of(solution, maximise(start))
        if objective.firth and all_peaks:
            solution = highest_peak(objective, solution, self.theta)
        if not solution.converged.all():
            raise RuntimeError("The fit under the hypothesis did not converge.")
        return solution


def _objective(Z: Array, design: Design, link: Link, firth: bool) -> Objective:
    return Objective(Z, design.y, design.trials, link, firth=firth, offset=design.offset)


def estimate(design: Design, link: Link, firth: bool, all_peaks: bool = True) -> Estimate:
    """Fit one model, or say why it has no unique finite estimate."""
    (n, k), intercept = design.X.shape, design.encoder.intercept
    check_enough_rows(n, k + intercept, k)
    standardised = standardise(design.X, intercept)
    check_varies(np.isinf(standardised.spread), design.columns)
    Z, basis = standardised.Z, standardised.basis
    objective = _objective(Z, design, link, firth)
    theta, gram, rotation = np.zeros(len(Z)), Z @ Z.T, None
    if not check_independent(Z[intercept:], design.columns, gram=gram[intercept:, intercept:]):
        objective, rotation, theta = _decorrelated(objective, np.eye(len(Z)), theta)
    elif intercept and design.offset is not None:
        theta[0] = -design.offset.mean()
    elif intercept and link is LOGIT and not firth:
        theta = discriminant_start(Z, design.y, gram)
        if k >= 10 and n >= 200 * k and design.trials is None:
            theta = refined_start(objective, theta)

    solution = solve(objective, theta[None], TOLERANCE if firth else 1e-10)
    restarts = 0
    while may_lack_maximum(solution, objective)[0]:
        if not (restarts or firth):
            check_overlap(design.X, design.y, design.columns, intercept)
        restarts += 1
        if restarts > MAX_RESTARTS:
            raise RuntimeError("The fit did not converge. Look for wildly outlying values.")
        # The maximum exists, but a far outlier hides it: rescale to the rows that carry weight.
        so_far = np.eye(len(Z)) if rotation is None else rotation
        objective, rotation, theta = _decorrelated(objective, so_far, solution.coef[0])
        solution = solve(objective, theta[None], tolerance=1e-18)
    if firth and all_peaks:
        solution = highest_peak(objective, solution, solution.coef[0])
    basis = basis if rotation is None else basis @ rotation
    # A last step that moved no log-odds by 1e-11 changed no variance by that share of itself.
    moved = firth or link is not LOGIT or np.abs(solution.step @ objective.X).max() > 1e-11
    [H] = objective.information(solution.coef) if moved else solution.curvature
    covariance = np.linalg.inv(H)
    theta, value = solution.coef[0], float(solution.value[0])
    return Estimate(design, link, firth, rotation, basis, theta, value, covariance)


def _decorrelated(
    objective: Objective, rotation: Array, theta: Array
) -> tuple[Objective, Array, Array]:
    """The same problem in coordinates where the information at θ is a multiple of the identity."""
    weight = objective.link.weight(objective.linear_predictor(theta[None])[0])
    R = np.linalg.qr((objective.X * np.sqrt(weight / weight.sum())).T, mode="r")
    inverse = solve_triangular(R, np.eye(len(R)))
    return replace(objective, X=inverse.T @ objective.X), rotation @ inverse, R @ theta
