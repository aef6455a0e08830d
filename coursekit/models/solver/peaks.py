"""Finding the highest peak of Firth's objective, which can have several in a small sample."""

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.linear import inverse_and_log_det
from coursekit.models.solver.newton import Solution, solve
from coursekit.models.solver.objective import Objective

MAX_WORK = 4_000_000  # starts × n × p³: a large sample has one peak, and gets few starts


def highest_peak(objective: Objective, found: Solution, centre: Array) -> Solution:
    """Where a peak may not be the highest, start again from many places round `centre`."""
    doubtful = ~is_highest(objective, found)
    if doubtful.any():
        own = Solution(*(part[doubtful] for part in found))
        for whole, part in zip(found, _search(objective.take(doubtful), own, centre), strict=True):
            whole[doubtful] = part
    return found


def is_highest(objective: Objective, found: Solution) -> Array:
    """Whether no fitted log-odds has a variance of 2, which proves that no peak is higher.

    The objective then lies under a concave function that touches it there; see docs/methods.md.
    """
    inverse, _ = inverse_and_log_det(objective.information(found.coef))
    X = objective.X
    variances = [np.einsum("jn,jn->n", each @ X, X).max() for each in inverse]
    return found.converged & (np.array(variances) < 1.99)


def _search(objective: Objective, found: Solution, centre: Array) -> Solution:
    """A first round looks for a second peak. Only if there is one does a larger round follow."""
    (m, p), n = found.coef.shape, objective.X.shape[-1]
    rng = np.random.default_rng(0)
    for count in np.clip(MAX_WORK // (n * p**3), 3, [max(32, 400 // m), 400]):
        noise = rng.standard_normal((count, p)) * np.exp(rng.uniform(-1, 3, (count, 1)))
        starts = rng.uniform(0, 4, (count, 1)) * centre + noise
        starts[:3] = np.outer([0, 2, 4], centre)
        moves = starts - found.coef[:, None]
        moves = moves if objective.free is None else moves @ objective.free
        members = np.repeat(np.arange(m), count)
        starts = (found.coef[:, None] + moves).reshape(-1, p)
        tried = solve(objective.take(members), starts, 1e-5, values_only=True)
        values = np.where(tried.converged, tried.value, np.nan).reshape(m, count)
        others = np.abs(values - found.value[:, None]) > 1e-4
        if not others.any():
            break
        best = np.nan_to_num(values, nan=-np.inf).argmax(axis=1)
        found = better_of(found, solve(objective, tried.coef[best + count * np.arange(m)]))
    return found


def better_of(first: Solution, second: Solution) -> Solution:
    """For each member, the solution that converged to the higher value."""
    better = second.converged & (~first.converged | (second.value > first.value + 1e-9))
    return Solution(*(np.where(better, b.T, a.T).T for a, b in zip(first, second, strict=True)))
