"""The Newton solver. It fits a stack of problems at once, and every fit goes through it."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from coursekit._shared import Array
from coursekit._shared.parallel import progress
from coursekit.models.solver.linear import identity, nearly_singular, solve_linear
from coursekit.models.solver.objective import BLOCK, Objective
from coursekit.models.solver.products import SparseProducts

MAX_STEPS = 200
MAX_EXACT_FIRTH = 12  # coefficients, up to which every step uses the true curvature
MAX_SCORING_STEPS = 25
TOLERANCE = 1e-13  # the gain in log-likelihood at which a single fit stops

_count = np.count_nonzero  # several times quicker than .any() or .all() on a short array


class Solution(NamedTuple):
    """Where each of m iterations ended."""

    coef: Array  # (m, p)
    value: Array  # (m,) the objective there
    gradient: Array  # (m, p), before the last step
    curvature: Array  # (m, p, p), before the last step
    step: Array  # (m, p) the last step
    converged: Array  # (m,)


def solve(
    objective: Objective,
    start: Array,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
    values_only: bool = False,
) -> Solution:
    """Maximise each problem's objective from its row of `start`, shape (m, p).

    A member stops when its step promises a gain under `tolerance`. The step is still taken,
    and Newton's method squares the error, which leaves it near `tolerance` standard errors.
    The columns of X should be of like size. With `values_only`, a wide Firth fit may stop when
    its value is right to about 1e-10, before its coefficients are.
    """
    m, p = start.shape
    if m >= 8:
        objective = objective.with_products()
    if not (objective.firth and p > MAX_EXACT_FIRTH):
        return _solve_in_blocks(objective, start, tolerance, max_steps)
    # The cheap curvature does not square the error, so it must go further. It is slow only in
    # small samples, whose members then go on with the true one.
    further = max(tolerance, 1e-9) if values_only else max(tolerance**2, 1e-20)
    solution = _solve_in_blocks(replace(objective, scoring=True), start, further, MAX_SCORING_STEPS)
    return resume(objective, solution, ~solution.converged, tolerance)


def resume(objective: Objective, solution: Solution, going: Array, tolerance: float) -> Solution:
    """Go on with the members that a mask picks, and put their results into `solution`."""
    if going.any():
        more = _solve_in_blocks(objective.take(going), solution.coef[going], tolerance, MAX_STEPS)
        for whole, part in zip(solution, more, strict=True):
            whole[going] = part
    return solution


def _solve_in_blocks(
    objective: Objective, start: Array, tolerance: float, max_steps: int
) -> Solution:
    (m, p), n = start.shape, objective.X.shape[-1]
    size = max(BLOCK // n, 1) if objective.products is None else max(2 * BLOCK // n, 64)
    cubic = objective.firth and not objective.scoring
    size = max(min(size, 128 * BLOCK // (p * max(p * p, n)) if cubic else 32 * BLOCK // p**2), 1)
    if isinstance(objective.products, SparseProducts):  # no long table to read for each block
        size = max(min(size, 2 * BLOCK // p**2), 1)
    if m <= size:
        return _solve_block(objective, start, tolerance, max_steps)
    blocks: Iterable[slice] = [slice(first, first + size) for first in range(0, m, size)]
    if m * (n + 100) * (p + 10) ** 2 * (p if cubic else 1) > 1e9:  # it may take seconds
        blocks = progress(blocks, ceil(m / size), "Fitting")
    parts = [_solve_block(objective.take(b), start[b], tolerance, max_steps) for b in blocks]
    return Solution(*map(np.concatenate, zip(*parts, strict=True)))


def _solve_block(objective: Objective, coef: Array, tolerance: float, max_steps: int) -> Solution:
    members, finished = np.arange(len(coef)), list[list[Array]]()
    can_diverge = not (objective.precision or objective.firth) and objective.free is None
    value, gradient, curvature = objective.evaluate(coef)
    stuck: Any = False

    for steps_left in range(max_steps, -1, -1):
        step = _newton_step(objective, gradient, curvature)
        gain = np.vecdot(step, gradient) / 2
        done = converged = gain < tolerance
        if can_diverge:
            # One whose steps are still long goes on until its direction is clear.
            if _count(converged):
                converged &= (gain < TOLERANCE) | ~_is_long_step(step, objective)
            done = converged | objective.proves_separation(value)
        elif objective.firth:
            done = converged | stuck
        if not steps_left:
            done = np.ones_like(done)
        if stopping := _count(done):
            last = coef + step * converged[:, None], value + gain * converged
            solution = Solution(*last, gradient, curvature, step, converged)
            if not finished and stopping == len(done):
                return solution
            finished.append([part[done] for part in (members, *solution)])
            if stopping == len(done):
                break
            going = ~done
            objective, members = objective.take(going), members[going]
            coef, value, step = coef[going], value[going], step[going]
        before, previous = coef, value
        coef, value, gradient, curvature = _line_search(objective, coef, value, step)
        if objective.firth:  # where X′WX is singular to rounding, no step may ever go uphill
            hardly = np.abs(coef - before).max(axis=1) < 1e-7 * np.abs(step).max(axis=1)
            stuck = hardly & (value < previous + 1e-6)
    members, *parts = map(np.concatenate, zip(*finished, strict=True))
    order = members.argsort()
    return Solution(*(part[order] for part in parts))


def _newton_step(objective: Objective, gradient: Array, curvature: Array) -> Array:
    """Solve curvature · step = gradient, within the directions that are free."""
    p = gradient.shape[1]
    size = np.add.reduce(np.abs(curvature.diagonal(0, 1, 2)), 1, initial=1e-86)[:, None, None]
    if (free := objective.free) is not None:
        gradient = (free @ gradient[..., None])[..., 0]
        curvature = free @ curvature @ free + size * (identity(p) - free)
    if objective.firth and not objective.scoring:  # not concave everywhere: make the step go uphill
        roots, axes = np.linalg.eigh(curvature)
        curvature = (axes * np.abs(roots)[:, None]) @ axes.mT
    # A ridge at the level of rounding keeps one singular member from stopping the rest.
    step = solve_linear(curvature + 1e-14 * size * identity(p), gradient)
    return step if free is None else (free @ step[..., None])[..., 0]


def _line_search(
    objective: Objective, coef: Array, value: Array, step: Array
) -> tuple[Array, Array, Array, Array]:
    """Take each member's step, shortened until the objective does not fall."""
    # Where the objective is nearly flat, the full step is far too long.
    if _count(np.abs(step) > 10):
        longest = 10 + np.abs(coef).max(axis=1, keepdims=True)
        step = step * longest / np.maximum(np.abs(step).max(axis=1, keepdims=True), longest)
    before, moved = value, coef + step
    value, gradient, curvature = objective.evaluate(moved)
    if _count(value >= before) == len(value):
        return moved, value, gradient, curvature
    floor = before - 1e-12 * (1 + np.abs(before))
    for halvings in range(1, 60):
        fell = ~(value >= floor)
        if not fell.any():
            break
        moved[fell] = coef[fell] + step[fell] / 2**halvings
        value[fell], gradient[fell], curvature[fell] = objective.take(fell).evaluate(moved[fell])
    return moved, value, gradient, curvature


def _is_long_step(step: Array, objective: Objective) -> Array:
    """Whether a step could move some log-odds by 1; no standardised value exceeds √n."""
    return np.add.reduce(np.abs(step), 1) > 0.1 / objective.X.shape[-1] ** 0.5


def may_lack_maximum(solution: Solution, objective: Objective) -> Array:
    """Which members may have no unique finite maximum.

    If a Newton step moves no log-odds by as much as 1, the maximum exists. So a separated
    member still takes long steps when it stops, or has lost its curvature in some direction.
    """
    long_step = _is_long_step(solution.step, objective)
    return ~solution.converged | long_step | nearly_singular(solution.curvature)
