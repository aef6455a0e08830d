"""Profile-likelihood intervals, as exact roots of the likelihood-ratio equation."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from scipy.special import ndtri

from coursekit._shared import Array
from coursekit._shared.parallel import progress
from coursekit.models.estimate import Estimate

PART = 32  # coefficients or values that are profiled together


def profile_deviance(fit: Estimate, positions: Array, values: Array) -> Array:
    """How far the deviance rises when each of the coefficients is held at its value."""
    rows = np.eye(len(fit.theta))[positions, None]
    found = [fit.constrained(rows[part], values[part, None]).value for part in _parts(len(rows))]
    return np.maximum(2 * (fit.value - np.concatenate(found)), 0)


def _parts(count: int) -> Iterator[Array]:
    """The numbers below `count` in a few parts, with a progress bar."""
    parts = np.array_split(np.arange(count), ceil(count / PART))
    return progress(parts, len(parts), "Profiling")


def profile_limits(fit: Estimate, level: float) -> Array:
    """The limits, shape (p, 2), at which the profile deviance has risen by z²."""
    z = ndtri((1 + level) / 2)
    return np.vstack([_limits(fit, part, z) for part in _parts(len(fit.theta))])


def _limits(fit: Estimate, positions: Array, z: float) -> Array:
    """Both limits of some coefficients.

    All are sought together. The root of the rise is nearly linear in the distance
    from the estimate, so Newton's method on it needs few rounds; a bracket keeps it safe.
    """
    p, m = len(fit.theta), 2 * len(positions)
    position, side = np.repeat(positions, 2), np.tile([-1, 1], len(positions))
    rows = fit.basis[position]
    centre = rows @ fit.theta
    unit = side * np.sqrt(np.vecdot(rows @ fit.covariance, rows))  # a signed standard error
    distance, inside, outside = np.full(m, z), np.zeros(m), np.full(m, np.inf)
    near, todo = np.tile(fit.theta, (m, 1)), np.arange(m)

    for _ in range(300):
        d = distance[todo]
        held = centre[todo] + unit[todo] * d
        refit = fit.constrained(np.eye(p)[position[todo], None], held[:, None], near[todo], False)
        root = np.sqrt(np.maximum(2 * (fit.value - refit.value), 1e-300))
        follow = (root < z) | (not fit.firth)  # a step too far may have landed on a lower peak
        near[todo[follow]] = refit.coef[follow]
        inside[todo[root < z]], outside[todo[root > z]] = d[root < z], d[root > z]
        # At a constrained maximum the gradient is the profile's slope times the constraint.
        gradient = refit.gradient - (refit.curvature @ refit.step[..., None])[..., 0]
        slope = np.vecdot(gradient, rows[todo]) / np.vecdot(rows[todo], rows[todo])
        move = (root - z) * root / (slope * unit[todo])
        # The error after so small a move is about its square.
        settled = (np.abs(move) < 1e-7 * d) & (root > z / 2)
        low, high = inside[todo], np.minimum(outside[todo], 4 * d)
        safe = settled | ((d + move > low) & (d + move < high))
        distance[todo] = np.where(safe, d + move, (low + high) / 2)
        todo = todo[~(settled | (high - low < 1e-12 * d))]
        limits = centre + unit * distance
        if not len(todo) and fit.firth:
            # Each limit is a root on one peak. Where another is higher, the limit lies further out.
            refit = fit.constrained(np.eye(p)[position, None], limits[:, None], near)
            todo = np.flatnonzero(2 * (fit.value - refit.value) < z**2 - 1e-6)
            near, inside[todo], outside[todo] = refit.coef, distance[todo], np.inf
        if not len(todo):
            return limits.reshape(-1, 2)
    raise RuntimeError("The search for a profile limit did not converge.")
