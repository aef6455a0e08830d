"""Linear algebra on stacks of small matrices, where the overhead of a call is most of the time."""

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from coursekit._shared import Array

identity = lru_cache(maxsize=64)(np.eye)


def solve_linear(A: Array, b: Array) -> Array:
    """A⁻¹b for matrices (..., p, p) and vectors (..., p)."""
    if b.size == b.shape[-1]:  # one system, for which NumPy's checks take longer than LAPACK
        *_, x, singular = lapack.dgesv(A.reshape(b.size, b.size), b.ravel())
        if not singular:
            return x.reshape(b.shape)
    return np.linalg.solve(A, b[..., None])[..., 0]


def eigenvalues_exceed(A: Array, floor: float) -> bool:
    """Whether all those of one symmetric matrix do, which is when A − floor · I has a root."""
    return not lapack.dpotrf(A - floor * identity(len(A)))[1]


def nearly_singular(matrices: Array, floor: float = 1e-9) -> Array:
    """Which of a stack of symmetric matrices have an eigenvalue under `floor` times their mean."""
    if len(matrices) == 1:
        [A] = matrices
        return np.array([not eigenvalues_exceed(A, floor * A.trace() / len(A))])
    mean = matrices.trace(axis1=1, axis2=2) / matrices.shape[1]
    scaled = matrices / np.maximum(mean, 1e-300)[:, None, None]
    # The determinant is at most e times the least eigenvalue, and is far quicker to compute.
    suspect = np.linalg.det(scaled) < np.e * floor
    if suspect.any():
        suspect[suspect] = np.linalg.eigvalsh(scaled[suspect])[:, 0] < floor
    return suspect


def inverse_and_log_det(matrices: Array) -> tuple[Array, Array]:
    """For a stack of positive definite matrices; one that is singular gets a small ridge."""
    inverse = np.empty_like(matrices)
    diagonals: Array = np.empty(matrices.shape[:2])
    for k, matrix in enumerate(matrices):
        factor, failed = lapack.dpotrf(matrix)
        if failed:
            factor, _ = lapack.dpotrf(
                matrix + (1e-12 * matrix.trace() + 1e-100) * identity(len(matrix))
            )
        diagonals[k], (root, _) = factor.diagonal(), lapack.dtrtri(factor)
        inverse[k] = root @ root.T
    return inverse, 2 * np.log(diagonals).sum(axis=1)


def invert_in_place(A: Array) -> Array:
    """Invert positive definite matrices (p, p, m) by Gauss–Jordan elimination.

    For many small matrices this is several times quicker than a call of LAPACK for each.
    """
    for j in range(len(A)):
        column, pivot = A[:, j].copy(), A[j, j].copy()
        A[:, j], A[j, j], column[j] = 0, 1, 0
        A[j] /= pivot
        A -= column[:, None] * A[j]
    return A
