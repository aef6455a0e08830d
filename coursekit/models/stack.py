"""Many logistic fits at once: folds, resamples, subsets and simulated studies."""

from collections.abc import Sized
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import Array, Result, check_choice, check_kind, counted, read_only
from coursekit.data.outcome import as_pandas
from coursekit.models.fit_counts import WEAK_PRIOR_SD, FitCounts
from coursekit.models.separation import is_separated, separates
from coursekit.models.solver.linear import nearly_singular
from coursekit.models.solver.links import LINKS
from coursekit.models.solver.newton import (
    Solution,
    may_lack_maximum,
    resume,
    solve,
)
from coursekit.models.solver.objective import Objective, predictor
from coursekit.models.solver.screening import warm_start
from coursekit.models.standardisation import standardise

MAX_VALUES = 2**22  # of the features, copied at once for the members in doubt


def solve_all(
    objective: Objective, start: Array, intercept: bool = True, suprema: bool = True
) -> tuple[Solution, Array, Array]:
    """Solve a stack in which some members may have no estimate; those get the weak prior.

    Returns the solution, and which members were separated and which collinear. The first row
    of X is the intercept, if there is one. Without `suprema`, a separated member is given up as
    soon as that is proved, so its `value` means nothing.
    """
    # This leaves the log-odds within about 1e-8, however many rows there are.
    tolerance = 1e-10 * objective.X.shape[-1]
    start = warm_start(objective, start, tolerance)
    if suprema or objective.firth:
        solution = solve(objective, start, tolerance)
    else:
        solution = _solve_unless_separated(objective, start, tolerance)
    separated, collinear = np.zeros((2, len(start)), bool)
    doubtful = np.flatnonzero(may_lack_maximum(solution, objective))
    size = max(MAX_VALUES // objective.X.shape[-1] // start.shape[1], 1)
    for first in range(0, len(doubtful), size):
        members = doubtful[first : first + size]
        own, basis = _on_own_scale(objective.take(members), len(members), intercept)
        assert own.weights is not None
        used = own.weights > 0
        collinear[members] = nearly_singular((own.X * used[:, None]) @ own.X.mT, 1e-13)
        if not objective.firth:
            # Two cheap proofs of separation come first; the linear programme decides the rest.
            step = predictor(solution.step[members], objective.take(members).X)
            proved = objective.proves_separation(solution.value[members]) | (
                separates(step, own.y, used) & ~collinear[members]
            )
            for i in np.flatnonzero(~proved & ~collinear[members]):
                X, y = own.X[i, intercept:, used[i]], own.y[i, used[i]]
                proved[i] = is_separated(X, y, intercept)
            separated[members] = proved
            collinear[members] &= ~proved
        weak = (separated | collinear)[members]
        if weak.any():
            prior = replace(own.take(weak), precision=WEAK_PRIOR_SD**-2, firth=False)
            coef = solve(prior, warm_start(prior, np.zeros_like(start[members[weak]]), 1e-13)).coef
            solution.coef[members[weak]] = (basis[weak] @ coef[..., None])[..., 0]
    return solution, separated, collinear


def _solve_unless_separated(objective: Objective, start: Array, tolerance: float) -> Solution:
    """Solve, but stop where a step already shows quasi-complete separation.

    Such steps soon push some rows away and hardly move the others. Without its small effect on
    the others the step is a proof, for which the solver alone would need some 30 steps.
    """
    solution = solve(objective, start, tolerance, max_steps=5)
    going = ~solution.converged & ~objective.proves_separation(solution.value)
    p, n = objective.X.shape[-2:]
    if 0 < going.sum() * p * n <= MAX_VALUES:
        members = np.flatnonzero(going)
        rest, step = objective.take(members), solution.step[members]
        t = predictor(step, rest.X)
        used = np.broadcast_to(True if rest.weights is None else rest.weights > 0, t.shape)
        # Project the step on the directions in which the rows that hardly move do not move at all.
        gram, ridge = (rest.X * (used & (np.abs(t) < 0.1))[:, None]) @ rest.X.mT, 1e-13 * n
        step = np.linalg.solve(gram + ridge * np.eye(p), ridge * step[..., None])[..., 0]
        t = predictor(step, rest.X)
        proved = separates(t, rest.y, used) & (np.abs(t * used).max(axis=1) > 0.5)
        proved &= ~nearly_singular(solution.curvature[members])
        solution.step[members[proved]], going[members[proved]] = step[proved], False
    return resume(objective, solution, going, tolerance)


def _on_own_scale(objective: Objective, m: int, intercept: bool) -> tuple[Objective, Array]:
    """Standardise each member on the rows that it uses, so that no other row shapes its prior."""
    p, n = objective.X.shape[-2:]
    weights = np.broadcast_to(1.0 if objective.weights is None else objective.weights, (m, n))
    features = np.broadcast_to(objective.X, (m, p, n))[:, intercept:].mT
    own, y = standardise(features, intercept, weights), np.broadcast_to(objective.y, (m, n))
    return Objective(own.Z, y, weights, objective.link, offset=objective.offset), own.basis


@dataclass(frozen=True, eq=False, repr=False)
class StackFit(Result):
    """m logistic fits. A member without a maximum has NaN for its standard errors and deviance."""

    coef: Array  # (m, k + 1), intercept first
    std_err: Array  # (m, k + 1)
    deviance: Array  # (m,)
    separated: Array  # (m,)
    collinear: Array  # (m,)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        m, p = self.coef.shape
        quartiles = np.quantile(self.coef, [0.25, 0.5, 0.75], axis=0).T
        names = ["Intercept", *(f"x{j}" for j in range(1, p))]
        table = pd.DataFrame(quartiles, names, ["lower_quartile", "median", "upper_quartile"])
        notes = FitCounts.of(self.separated, self.collinear).notes()
        return f"Coefficients of {counted(m, 'fit')}", table, ["Event: y = 1.", *notes]


def fit_stack(X: ArrayLike, y: ArrayLike, *, link: str = "logit") -> StackFit:
    """Fit logistic regressions to m samples at once.

    A sample that is separated or has redundant columns does not stop the rest. It is flagged, and
    its coefficients come from a N(0, 10²) prior on the standardised features.

    Parameters
    ----------
    X : array of shape (m, n, k) or (n, k)
        The features of each sample, or those that all share.
    y : array of shape (m, n)
        The classes, 0 or 1.
    link : {"logit", "probit"}
        The link function.

    Returns
    -------
    StackFit
        Arrays `.coef`, `.std_err`, `.deviance`, `.separated` and `.collinear`, one row a sample.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1]).draw(200, studies=500, rng=1)
    >>> ck.fit_stack(X, y).coef.shape
    (500, 2)
    """
    check_choice("link", link, LINKS)
    check_kind("X", X, Sized, "an array")
    X, y = np.asarray(as_pandas(X), dtype=float), np.asarray(as_pandas(y))
    if y.ndim != 2 or not y.size or X.shape[:-1] not in (y.shape, y.shape[1:]):
        raise ValueError(
            f"X must have shape (m, n, k) or (n, k), and y shape (m, n), not {X.shape}, {y.shape}."
        )
    if not ((y == 0) | (y == 1)).all():
        raise ValueError("y must hold only 0 and 1, or booleans.")
    if not np.isfinite(X).all():
        raise ValueError("X holds missing or infinite values.")
    m, p, standardised = len(y), X.shape[-1] + 1, standardise(X)
    objective, basis = (
        Objective(standardised.Z, y.astype(float), link=LINKS[link]),
        standardised.basis,
    )
    solution, separated, collinear = solve_all(objective, np.zeros((m, p)))

    expected = objective.information(solution.coef)
    expected[separated | collinear] = np.eye(p)
    std_err = np.sqrt(np.vecdot(basis @ np.linalg.inv(expected), basis))
    deviance = -2 * solution.value
    std_err[separated | collinear] = deviance[separated | collinear] = np.nan
    coef = (basis @ solution.coef[..., None])[..., 0]
    return StackFit(*map(read_only, (coef, std_err, deviance, separated, collinear)))
