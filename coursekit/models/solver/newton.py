"""The Newton solver. It fits a stack of problems at once, and every fit goes through it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.objective import BLOCK, Objective

MAX_STEPS = 200
TOLERANCE = 1e-13  # the gain in log-likelihood at which a single fit stops


class Solution(NamedTuple):
    """Where each of m iterations ended."""

    coef: Array  # (m, p)
    value: Array  # (m,) the objective there
    gradient: Array  # (m, p), before the last step
    curvature: Array  # (m, p, p), before the last step
    step: Array  # (m, p) the last step
    converged: Array  # (m,)


def solve(
    objective: Objective, start: Array, tolerance: float = TOLERANCE, max_steps: int = MAX_STEPS
) -> Solution:
    """Maximise each problem's objective from its row of `start`, shape (m, p).

    A member stops when its step promises a gain under `tolerance`. The step is still taken,
    and Newton's method squares the error, which leaves it near `tolerance` standard errors.
    The columns of X should be of like size.
    """
    (m, p), n = start.shape, objective.X.shape[-1]
    if m >= 8:
        objective = objective.with_products()
    size = max(BLOCK // n, 1) if objective.products is None else max(2 * BLOCK // n, 64)
    size = max(min(size, 32 * BLOCK // p**2), 1)
    if m <= size:
        return _solve_block(objective, start, tolerance, max_steps)
    blocks = [slice(first, first + size) for first in range(0, m, size)]
    parts = [
        _solve_block(objective.take(block), start[block], tolerance, max_steps) for block in blocks
    ]
    return Solution(*map(np.concatenate, zip(*parts, strict=True)))


def _solve_block(objective: Objective, coef: Array, tolerance: float, max_steps: int) -> Solution:
    members, finished = np.arange(len(coef)), list[list[Array]]()
    can_diverge = not (objective.precision or objective.firth) and objective.free is None
    value, gradient, curvature = objective.evaluate(coef)

    for steps_left in range(max_steps, -1, -1):
        step = _newton_step(objective, gradient, curvature)
        gain = np.vecdot(step, gradient) / 2
        done = converged = gain < tolerance
        if can_diverge:
            # One whose steps are still long goes on until its direction is clear.
            if converged.any():
                converged &= (gain < TOLERANCE) | ~_is_long_step(step, objective)
            done = converged | objective.proves_separation(value)
        if not steps_left:
            done = np.ones_like(done)
        if done.any():
            last = coef + step * converged[:, None], value + gain * converged
            solution = Solution(*last, gradient, curvature, step, converged)
            if not finished and done.all():
                return solution
            finished.append([part[done] for part in (members, *solution)])
            if done.all():
                break
            going = ~done
            objective, members = objective.take(going), members[going]
            coef, value, step = coef[going], value[going], step[going]
        coef, value, gradient, curvature = _line_search(objective, coef, value, step)
    members, *parts = map(np.concatenate, zip(*finished, strict=True))
    order = members.argsort()
    return Solution(*(part[order] for part in parts))


_identity = lru_cache(maxsize=64)(np.eye)


def _newton_step(objective: Objective, gradient: Array, curvature: Array) -> Array:
    """Solve curvature · step = gradient, within the directions that are free."""
    identity = _identity(gradient.shape[1])
    size = np.abs(curvature.trace(axis1=1, axis2=2))[:, None, None]
    if (free := objective.free) is not None:
        gradient = (free @ gradient[..., None])[..., 0]
        curvature = free @ curvature @ free + size * (identity - free)
    if objective.firth:  # not concave everywhere: make sure that the step goes uphill
        roots, axes = np.linalg.eigh(curvature)
        curvature = (axes * np.abs(roots)[:, None]) @ axes.mT
    # A ridge at the level of rounding keeps one singular member from stopping the rest.
    step = np.linalg.solve(curvature + (1e-14 * size + 1e-100) * identity, gradient[..., None])
    return (step if free is None else free @ step)[..., 0]


def _line_search(
    objective: Objective, coef: Array, value: Array, step: Array
) -> tuple[Array, Array, Array, Array]:
    """Take each member's step, shortened until the objective does not fall."""
    # Where the objective is nearly flat, the full step is far too long.
    if np.abs(step).max() > 10:
        longest = 10 + np.abs(coef).max(axis=1, keepdims=True)
        step = step * longest / np.maximum(np.abs(step).max(axis=1, keepdims=True), longest)
    floor = value - 1e-12 * (1 + np.abs(value))
    moved = coef + step
    value, gradient, curvature = objective.evaluate(moved)
    for halvings in range(1, 60):
        fell = ~(value >= floor)
        if not fell.any():
            break
        moved[fell] = coef[fell] + step[fell] / 2**halvings
        value[fell], gradient[fell], curvature[fell] = objective.take(fell).evaluate(moved[fell])
    return moved, value, gradient, curvature


def _is_long_step(step: Array, objective: Objective) -> Array:
    """Whether a step could move some log-odds by 1; no standardised value exceeds √n."""
    return np.abs(step).sum(axis=1) > 0.1 / np.sqrt(objective.X.shape[-1])


def may_lack_maximum(solution: Solution, objective: Objective) -> Array:
    """Which members may have no unique finite maximum.

    If a Newton step moves no log-odds by as much as 1, the maximum exists. So a separated
    member still takes long steps when it stops, or has lost its curvature in some direction.
    """
    long_step = _is_long_step(solution.step, objective)
    return ~solution.converged | long_step | nearly_singular(solution.curvature)


def nearly_singular(matrices: Array, floor: float = 1e-9) -> Array:
    """Which of a stack of symmetric matrices have an eigenvalue under `floor` times their mean."""
    mean = matrices.trace(axis1=1, axis2=2) / matrices.shape[1]
    scaled = matrices / np.maximum(mean, 1e-300)[:, None, None]
    # The determinant is at most e times the least eigenvalue, and is far quicker to compute.
    suspect = np.linalg.det(scaled) < np.e * floor
    if suspect.any():
        suspect[suspect] = np.linalg.eigvalsh(scaled[suspect])[:, 0] < floor
    return suspect
