"""Fixed points that stand for a standard normal distribution in an integral."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from coursekit._shared import Array, read_only


@lru_cache(maxsize=32)
def normal_points(count: int, dimensions: int) -> Array:
    """`count` evenly spread points (a power of two), shape (count, dimensions)."""
    if dimensions <= 1:
        return read_only(ndtri((np.arange(count) + 0.5) / count)[:, None][:, :dimensions])
    from scipy.stats import qmc

    points = ndtri(qmc.Sobol(dimensions, rng=0).random(count) + 2.0**-31)
    # Centred and whitened, the points have exactly the right mean and covariance.
    points -= points.mean(axis=0)
    return read_only(points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / count)).T)
