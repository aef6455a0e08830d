"""Which side of the cut-off a logit refit puts its left-out rows, mostly without the refit."""

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.screening import rough_fits, step_error

MARGIN = 1e-6  # of log-odds: far more than the solver's tolerance leaves in them


def one_step_scores(objective: Objective, theta: Array, covariance: Array) -> tuple[Array, Array]:
    """Each row's log-odds after one Newton step without it, and a bound on their error.

    θ is the logit estimate from all the rows, and `covariance` is H⁻¹ there.
    """
    X, [t] = objective.X, objective.linear_predictor(theta[None])
    _, residual, weight = objective.link.terms(t, objective.y)
    q = np.einsum("ji,ji->i", covariance @ X, X)
    remaining = 1 - weight * q  # one minus the leverage
    alone = remaining < 1e-3  # without such a row the columns may be redundant
    remaining[alone] = 1
    q_without = q / remaining
    reach, root = np.sqrt(q.max() / remaining), np.sqrt(q_without)
    error = np.where(alone, np.inf, step_error(reach, np.abs(residual) * root + MARGIN))
    return t - residual * q_without, (root + MARGIN) * error + MARGIN * (1 + np.abs(t))


def rough_scores(objective: Objective, start: Array) -> tuple[Array, Array, Array]:
    """Rough coefficients and log-odds (m, n) of weighted refits, and which refits are in doubt.

    A refit is in doubt unless it exists, and each row of weight zero is on a known side.
    """
    X = objective.X.astype(np.float32)
    extent = np.broadcast_to(np.abs(X).max(axis=1), start.shape)
    coef, error = rough_fits(objective, start, extent, accuracy=0.003)
    coef = np.where(np.isfinite(error[:, None]), coef, start)
    scores = coef.astype(np.float32) @ X
    close = np.abs(scores) <= error.astype(np.float32)[:, None]
    return coef, scores, np.isinf(error) | (close & (objective.weights == 0)).any(axis=1)
