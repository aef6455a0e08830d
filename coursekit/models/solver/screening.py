"""Rough logit fits in single precision, each with a bound on its distance from the exact fit.

They are never reported. They show which fits cannot change an answer, and Newton's solver makes
the others. docs/methods.md proves the bound.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.objective import BLOCK

MAX_STEPS = 9
ROUNDING = 1e-6  # allowed in a short sum: 16 times the unit roundoff of float32


def step_error(reach: Array, decrement: Array) -> Array:
    """How far one Newton step can leave a logit fit from its maximum, in the norm of H.

    H is the curvature and g the gradient before the step. `decrement` is √(g′H⁻¹g), and `reach`
    is at least √(x′H⁻¹x) for every row. A finite result also proves that the maximum exists.
    """
    product = reach * decrement
    proved = product < 0.9  # any number below 1 would do, but for rounding
    d = -np.log1p(-np.where(proved, product, 0))
    return np.where(proved, (np.expm1(d) - d) / reach, np.inf)


@np.errstate(all="ignore")  # a member that diverges simply gets no bound
def rough_fits(
    X: Array, y: Array, start: Array, extent: Array, accuracy: float
) -> tuple[Array, Array]:
    """Coefficients (p, m), and for each member a bound on the error of any log-odds.

    X is (p, m, n) in float32, and y is (n,). The bound holds for rows whose absolute values are
    within `extent` (p, m), which must cover X. It is infinite where nothing could be proved.
    A member stops when its bound is under `accuracy` times the length of its slopes.
    """
    m, n = X.shape[1:]
    coef, error = start.astype(np.float32), np.full(m, np.inf)
    todo, y, rounding = np.arange(m), y.astype(np.float32), ROUNDING * (1 + n / 1000)
    for _ in range(MAX_STEPS):
        now = coef[:, todo]
        gradient, curvature = _derivatives(X, y, now)
        size = curvature.trace()
        inverse = _inverse(curvature)
        step = np.einsum("ijm,jm->im", inverse, gradient)
        coef[:, todo] = now = now + step
        decrement = np.sqrt(np.abs(np.einsum("im,im->m", step, gradient)))
        reach = np.sqrt(np.einsum("ijm,im,jm->m", np.abs(inverse), extent, extent))
        # Rounding disturbs the inverse and the log-odds (doubt), and the gradient (noise).
        spread, sizes = np.abs(inverse.diagonal()).sum(axis=1), np.abs(now) + np.abs(step)
        doubt = rounding * size * spread + ROUNDING * (sizes * extent).sum(axis=0)
        noise = rounding * (n * np.sqrt(spread) + sizes.sum(axis=0) * np.sqrt(size))
        noise += doubt * decrement
        reach *= 1 + doubt
        bound = reach * (step_error(reach, decrement + noise) + noise) + doubt
        error[todo] = bound = np.where(doubt < 0.05, bound, np.inf)
        going = (bound > accuracy * np.linalg.norm(now[1:], axis=0)) & (decrement > noise)
        if not going.any():
            break
        todo, extent, X = todo[going], extent[:, going], X.compress(going, axis=1)
    return coef, error


def _derivatives(X: Array, y: Array, coef: Array) -> tuple[Array, Array]:
    """The score (p, m) and X′WX (p, p, m). The first feature is 1."""
    p, m, n = X.shape
    gradient, curvature = np.empty((p, m), np.float32), np.empty((p, p, m), np.float32)
    dot: Callable[..., Array] = np.vecdot if n > 100 else partial(np.einsum, "...n,...n")
    size = max(BLOCK // n, 1)
    for first in range(0, m, size):
        block = slice(first, first + size)
        x = X[:, block]
        e = (-coef.T[block, None] @ x.swapaxes(0, 1))[:, 0]
        np.exp(np.minimum(e, 80, out=e), out=e)
        probability = np.reciprocal(e + 1)
        e *= probability
        e *= probability
        gradient[:, block] = dot(x, np.subtract(y, probability, out=probability))
        for j in range(p):
            curvature[j, j:, block] = curvature[j:, j, block] = dot(x[j:], x[j] * e if j else e)
    return gradient, curvature


def _inverse(A: Array) -> Array:
    """Invert positive definite matrices (p, p, m) in place, by Gauss–Jordan elimination.

    For many small matrices this is several times quicker than a call of LAPACK for each.
    """
    for j in range(len(A)):
        column, pivot = A[:, j].copy(), A[j, j].copy()
        A[:, j], A[j, j], column[j] = 0, 1, 0
        A[j] /= pivot
        A -= column[:, None] * A[j]
    return A
