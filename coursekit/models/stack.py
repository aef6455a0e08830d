"""Many logistic fits at once: folds, resamples, subsets and simulated studies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from coursekit.common import Array, check_choice, counted, frozen
from coursekit.models.estimate import information
from coursekit.models.likelihood import Problems, predictor
from coursekit.models.links import LINKS
from coursekit.models.newton import ALL_ROWS_RIGHT, Solution, in_doubt, nearly_singular, solve
from coursekit.models.separation import is_separated, separates
from coursekit.report import Report

WEAK_PRIOR_SD = 10.0
WEAK_PRIOR = f"a N(0, {WEAK_PRIOR_SD:g}²) prior on the coefficients of the standardised features"


def trouble_notes(separated: int, collinear: int, fits: int) -> list[str]:
    """The lines of a summary that count the fits which had no unique finite estimate."""
    kinds = (separated, "separated classes"), (collinear, "redundant columns")
    return [
        f"{count:,} of {counted(fits, 'fit')} had {kind} and used {WEAK_PRIOR}."
        for count, kind in kinds
        if count
    ]


def solve_all(
    problems: Problems, start: Array, intercept: bool = True
) -> tuple[Solution, Array, Array]:
    """Solve a stack in which some members may have no estimate; those get the weak prior.

    Returns the solution, and which members were separated and which collinear. The first row
    of X is the intercept, if there is one.
    """
    # This leaves the log-odds within about 1e-8, however many rows there are.
    tolerance = 1e-10 * problems.X.shape[-1]
    solution = solve(problems, start, tolerance)
    separated, collinear = np.zeros((2, len(start)), bool)
    doubtful = np.flatnonzero(in_doubt(solution, problems))
    size = max(2**22 // problems.X.shape[-1] // start.shape[1], 1)
    for first in range(0, len(doubtful), size):
        members = doubtful[first : first + size]
        own, back = _own_units(problems.take(members), len(members), intercept)
        assert own.weights is not None
        used = own.weights > 0
        collinear[members] = nearly_singular((own.X * used[:, None]) @ own.X.mT, 1e-13)
        if not problems.firth:
            # Two cheap proofs of separation come first; the linear programme decides the rest.
            stride = predictor(solution.step[members], problems.take(members).X)
            proved = (solution.value[members] > ALL_ROWS_RIGHT) | (
                separates(stride, own.y, used) & ~collinear[members]
            )
            for i in np.flatnonzero(~proved & ~collinear[members]):
                proved[i] = is_separated(
                    own.X[i, intercept:, used[i]], own.y[i, used[i]], intercept
                )
            separated[members] = proved
            collinear[members] &= ~proved
        weak = (separated | collinear)[members]
        if weak.any():
            prior = replace(own.take(weak), precision=WEAK_PRIOR_SD**-2, firth=False)
            coef = solve(prior, np.zeros_like(start[members[weak]])).coef
            solution.coef[members[weak]] = (back[weak] @ coef[..., None])[..., 0]
    return solution, separated, collinear


def _own_units(problems: Problems, m: int, intercept: bool) -> tuple[Problems, Array]:
    """Standardise each member on the rows that it uses, so that no other row shapes its prior.

    Also returns the matrices (m, p, p) that turn the new coefficients into the old.
    """
    p, n = problems.X.shape[-2:]
    weights = np.broadcast_to(1.0 if problems.weights is None else problems.weights, (m, n))
    share = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    centre = np.vecdot(problems.X, share) * (np.arange(p) > 0) * intercept
    X = problems.X - centre[..., None]
    spread = np.sqrt(np.vecdot(X**2, share))
    scale = np.divide(1, spread, out=np.zeros((m, p)), where=spread > 1e-12 * np.abs(centre))
    back = np.eye(p) * scale[:, None]
    back[:, 0] -= centre * scale
    y = np.broadcast_to(problems.y, (m, n))
    return Problems(X * scale[..., None], y, weights, problems.link), back


@dataclass(frozen=True, eq=False, repr=False)
class StackFit(Report):
    """m logistic fits. A member without a maximum has NaN for its standard errors and deviance."""

    coef: Array  # (m, k + 1), intercept first
    std_err: Array  # (m, k + 1)
    deviance: Array  # (m,)
    separated: Array  # (m,)
    collinear: Array  # (m,)

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        m, p = self.coef.shape
        quartiles = np.quantile(self.coef, [0.25, 0.5, 0.75], axis=0).T
        names = ["Intercept", *(f"x{j}" for j in range(1, p))]
        table = pd.DataFrame(quartiles, names, ["lower_quartile", "median", "upper_quartile"])
        notes = trouble_notes(int(self.separated.sum()), int(self.collinear.sum()), m)
        return f"Coefficients of {counted(m, 'fit')}", table, ["Event: y = 1.", *notes]


def fit_stack(X: Any, y: Any, *, link: str = "logit") -> StackFit:
    """Fit m samples at once: features (m, n, k), or (n, k) if shared, and 0/1 classes (m, n).

    A sample that is separated or has redundant columns does not stop the rest. It is flagged,
    and its coefficients come from a N(0, 10²) prior on the standardised features.

    >>> from coursekit import LogisticPopulation
    >>> X, y = LogisticPopulation([0, 1]).draw(200, studies=500, rng=1)
    >>> fit_stack(X, y).coef.shape
    (500, 2)
    """
    check_choice("link", link, LINKS)
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    if y.ndim != 2 or not y.size or X.shape[:-1] not in (y.shape, y.shape[1:]):
        raise ValueError(
            f"X must have shape (m, n, k) or (n, k), and y shape (m, n), not {X.shape}, {y.shape}."
        )
    if not ((y == 0) | (y == 1)).all():
        raise ValueError("y must hold only 0 and 1, or booleans.")
    if not np.isfinite(X).all():
        raise ValueError("X holds missing or infinite values.")
    (m, n), p = y.shape, X.shape[-1] + 1
    Z = np.ones((*X.shape[:-2], p, n))
    Z[..., 1:, :] = X.mT
    problems, back = _own_units(Problems(Z, y[0], link=LINKS[link]), m if X.ndim == 3 else 1, True)
    problems = Problems(problems.X.reshape(Z.shape), y.astype(float), link=problems.link)
    solution, separated, collinear = solve_all(problems, np.zeros((m, p)))

    expected = information(problems, solution.coef)
    expected[separated | collinear] = np.eye(p)
    std_err = np.sqrt(np.vecdot(back @ np.linalg.inv(expected), back))
    deviance = -2 * solution.value
    std_err[separated | collinear] = deviance[separated | collinear] = np.nan
    coef = (back @ solution.coef[..., None])[..., 0]
    return StackFit(*map(frozen, (coef, std_err, deviance, separated, collinear)))
