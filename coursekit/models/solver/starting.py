"""A good place for Newton's method to start."""

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.linear import identity, solve_linear
from coursekit.models.solver.objective import BLOCK, Objective


def discriminant_start(Z: Array, y: Array, gram: Array | None = None) -> Array:
    """Logit coefficients (..., p) from Fisher's rule, for Z (..., p, n) with a first row of ones.

    They estimate the same log-odds if the classes are normal, and cost one least-squares fit,
    which usually saves two or three Newton steps. `gram` is ZZ′, if it is already known.
    """
    n = Z.shape[-1]
    gram = Z @ Z.mT if gram is None else gram
    return start_from_moments(gram / n, (Z @ y[..., None])[..., 0] / n)


def start_from_moments(gram: Array, moment: Array) -> Array:
    """The same, from the means of zz′ (..., p, p) and of zy (..., p)."""
    ridge = 1e-3 * identity(moment.shape[-1])  # keeps redundant columns harmless
    coef = solve_linear(gram + ridge, moment)
    share = np.minimum(moment[..., 0] + 1e-9, 1 - 1e-9)
    variance = share * (1 - share)
    residual = np.maximum(share - np.vecdot(coef, moment), 0.2 * variance)
    coef[..., 0] += (share - 0.5) * (1 - residual / variance) - share
    coef /= residual[..., None]
    coef[..., 0] += np.log(share / (1 - share))
    return coef


def refined_start(objective: Objective, coef: Array) -> Array:
    """Move logit coefficients (p,) on by steps that share one Hessian, while those converge fast.

    With many rows the Hessian hardly changes, and it is most of the work of a Newton step.
    """
    _, [gradient], [curvature] = objective.evaluate(coef[None])
    step = solve_linear(curvature, gradient)
    while (gain := step @ gradient) > 1e-18:
        moved = coef + step
        gradient = _score(objective, moved)
        following = solve_linear(curvature, gradient)
        share = following @ gradient / gain  # of the gain that is left
        coef, step = moved if share < 0.25 else coef, following
        if not share < 0.01:
            return coef
    return coef + step


def _score(objective: Objective, coef: Array) -> Array:
    """X′(y − p), in pieces that stay in the processor's cache. tanh(t/2) is 2p − 1, and quicker."""
    score, width = np.zeros(len(coef)), max(2 * BLOCK // len(coef), 512)
    for first in range(0, len(objective.y), width):
        X, y = objective.X[:, first : first + width], objective.y[first : first + width]
        score += X @ (y - 0.5 - np.tanh(coef / 2 @ X) / 2)
    return score
