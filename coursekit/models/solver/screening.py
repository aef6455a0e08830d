"""Rough logit fits in single precision, where a step costs a third as much.

They are never reported. They either start Newton's solver near its end, or show by a bound that
a fit cannot change an answer. docs/methods.md proves the bound.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.linear import invert_in_place
from coursekit.models.solver.links import LOGIT
from coursekit.models.solver.objective import BLOCK, Objective
from coursekit.models.solver.products import MAX_PRODUCTS, DenseProducts

MAX_STEPS = 9
MAX_COLUMNS = 16  # beyond this, LAPACK and BLAS in double precision are as quick
MIN_WORK = 2**14  # members × rows, under which the overhead outweighs the saving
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


def can_screen(objective: Objective, members: int) -> bool:
    """Whether rough fits apply to a stack, and would save time."""
    p, n = objective.X.shape[-2:]
    plain = objective.link is LOGIT and not objective.firth
    plain = plain and objective.free is None and objective.offset is None
    if objective.X.ndim == 2 and (members < 8 or n * p * p / 2 > MAX_PRODUCTS):
        return False  # the products of shared columns would not pay, or not fit
    return plain and p <= MAX_COLUMNS and _worth_a_step(members, n)


def _worth_a_step(members: int, rows: int) -> bool:
    return members * (rows + 50) >= MIN_WORK  # each member costs as much as 50 more rows


@np.errstate(all="ignore")
def warm_start(objective: Objective, start: Array, tolerance: float) -> Array:
    """Starting values (m, p) from which `solve` usually needs one step to meet `tolerance`."""
    if not can_screen(objective, len(start)):
        return start
    fits, previous = _RoughFits(objective, start), np.full(len(start), np.inf)
    for _ in range(MAX_STEPS):
        decrement = fits.step().decrement
        # There is no line search here, so a member that moves away goes back to its start.
        closer = decrement < previous
        lost = fits.going[~closer]
        fits.coef[:, lost] = start[lost].T
        going = closer & (decrement**4 > 8 * tolerance)  # a step squares the decrement
        if not _worth_a_step(4 * int(going.sum()), objective.X.shape[-1]):
            break
        fits.keep(going)
        previous = decrement[going]
    return fits.coef.T.astype(float, order="C")


@np.errstate(all="ignore")  # a member that diverges simply gets no bound
def rough_fits(
    objective: Objective, start: Array, extent: Array, accuracy: float
) -> tuple[Array, Array]:
    """Coefficients (m, p) in float32, and for each member a bound on the error of any log-odds.

    X must be standardised. The bound holds for rows whose absolute values are within `extent`
    (m, p), which must cover X. It is infinite where nothing could be proved. A member stops when
    its bound is under `accuracy` times the length of its slopes.
    """
    fits, error, n = _RoughFits(objective, start), np.full(len(start), np.inf), len(objective.y.T)
    extent, rounding = extent.T.astype(np.float32, order="C"), ROUNDING * (1 + n / 1000)
    for _ in range(MAX_STEPS):
        coef, step, decrement, size, inverse = fits.step()
        reach = np.sqrt(np.einsum("ijm,im,jm->m", np.abs(inverse), extent, extent))
        # Rounding disturbs the log-odds (slip), the inverse (doubt) and the gradient (noise).
        spread, sizes = np.abs(inverse.diagonal()).sum(axis=1), np.abs(coef) + np.abs(step)
        slip = ROUNDING * (sizes * extent).sum(axis=0)
        doubt = rounding * size * spread + slip
        noise = rounding * (n * np.sqrt(spread) + sizes.sum(axis=0) * np.sqrt(size))
        noise += doubt * decrement
        reach *= 1 + doubt
        bound = reach * (step_error(reach, decrement + noise) + noise) + slip
        error[fits.going] = bound = np.where(doubt < 0.05, bound, np.inf)
        going = (bound > accuracy * np.linalg.norm(coef[1:], axis=0)) & (decrement > noise)
        if not going.any():
            break
        fits.keep(going)
        extent = extent[:, going]
    return fits.coef.T, error


class _Step(NamedTuple):
    coef: Array  # (p, m), after the step
    step: Array  # (p, m)
    decrement: Array  # (m,): √(g′H⁻¹g)
    size: Array  # (m,): the trace of H
    inverse: Array  # (p, p, m): H⁻¹


class _RoughFits:
    """A stack in float32. The members lie along the last axis of every small array."""

    def __init__(self, objective: Objective, start: Array) -> None:
        single: Any = partial(np.ascontiguousarray, dtype=np.float32)
        self.coef, self.going = start.T.astype(np.float32, order="C"), np.arange(len(start))
        self.X = single(objective.X.swapaxes(0, -2))  # (p, n) or (p, m, n)
        self.y, self.precision = single(objective.y), objective.precision
        self.weights = None if objective.weights is None else single(objective.weights)
        self.products = DenseProducts.of(self.X) if self.X.ndim == 2 else None

    def keep(self, going: Array) -> None:
        """Go on with only some of the members that are still going."""
        if going.all():
            return
        self.going = self.going[going]
        self.X = self.X.compress(going, axis=1) if self.X.ndim == 3 else self.X
        self.y, self.weights = _rows(self.y, going), _rows(self.weights, going)

    def step(self) -> _Step:
        """Take one full Newton step."""
        coef = self.coef[:, self.going]
        p, m = coef.shape
        gradient, curvature = np.empty((p, m), np.float32), np.empty((p, p, m), np.float32)
        size = max(BLOCK // self.X.shape[-1], 1 if self.X.ndim == 3 else 64)
        for first in range(0, m, size):
            block = slice(first, first + size)
            self._derivatives(block, coef[:, block], gradient[:, block], curvature[..., block])
        if self.precision:
            gradient -= self.precision * coef
            curvature[range(p), range(p)] += self.precision
        trace, inverse = curvature.trace(), invert_in_place(curvature)
        step = np.einsum("ijm,jm->im", inverse, gradient)
        self.coef[:, self.going] = coef = coef + step
        return _Step(coef, step, np.sqrt(np.abs((step * gradient).sum(axis=0))), trace, inverse)

    def _derivatives(self, block: slice, coef: Array, gradient: Array, curvature: Array) -> None:
        """Fill in the score and X′WX of some members."""
        shared = self.X.ndim == 2
        X = self.X if shared else self.X[:, block]
        if shared and self.y.ndim == 1 and self.weights is not None and (coef == coef[:, :1]).all():
            coef = coef[:, :1]  # refits start from one place
        w = -coef.T @ X if shared else (-coef.T[:, None] @ X.swapaxes(0, 1))[:, 0]
        np.exp(np.minimum(w, 80, out=w), out=w)
        probability = np.reciprocal(w + 1)
        w *= probability
        w *= probability
        residual = np.subtract(_rows(self.y, block), probability, out=probability)
        if self.weights is not None:
            weights = _rows(self.weights, block)
            residual, w = residual * weights, w * weights
        if self.products is not None:
            gradient[:] = X @ residual.T
            curvature[:] = (self.products.table @ w.T)[self.products.place]
            return
        dot: Callable[..., Array] = np.vecdot if w.shape[1] > 100 else _short_dot
        gradient[:] = dot(X, residual)
        for k, x in enumerate(X):
            curvature[k, k:] = curvature[k:, k] = dot(X[k:], x * w)


_short_dot = partial(np.einsum, "...n,...n")  # saves a call of BLAS for each product


def _rows(values: Any, members: Any) -> Any:
    """Some members' rows of an array (m, n); what all share is left as it is."""
    return values[members] if np.ndim(values) == 2 else values
