"""Whether a pilot shows any signal, and how large a pilot would settle it."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, chndtr, ndtr

from coursekit._shared import Array
from coursekit.data.encoding import Encoder
from coursekit.models.standardisation import standardise
from coursekit.sample_size.prediction import cox_snell_from_auc

PERMUTATIONS = 1999
SIGNAL_LEVEL = 0.01
USEFUL_AUC = 0.6  # the least that is worth a study


def signal_p_value(
    X: Array, codes: Array, rng: np.random.Generator, curves: Array | None = None
) -> float:
    """A permutation test that the features say nothing of the class.

    It looks at the best single column, straight or curved, and at all the straight columns
    together, and doubles the smaller p. `curves` has a pair of columns (k, n, 2) for each curve.
    """
    Z, sizes = standardise(X).Z[1:], np.bincount(codes)
    variances, directions = np.linalg.eigh(Z @ Z.T if len(Z) < len(codes) else Z.T @ Z)
    # With more columns than a third of the rows, only the leading directions can be tested.
    leading = np.flatnonzero(variances > 1e-12 * variances[-1])[-max(len(codes) // 3, 1) :]
    axes = directions[:, leading].T
    if len(Z) < len(codes):
        axes = axes @ Z / np.sqrt(variances[leading, None])
    if curves is not None and len(curves):
        _, straight, bent = standardise(curves).Z.swapaxes(0, 1)
        rest = bent - straight * (np.vecdot(straight, bent) / len(codes))[:, None]
        Z = np.vstack([Z, standardise(rest.T).Z[1:]])
    both = np.vstack([Z, axes])

    def statistics(labels: Array) -> Array:
        between: Any = sum(((labels == c) @ both.T) ** 2 / size for c, size in enumerate(sizes))
        return np.array(
            [np.max(between[:, : len(Z)], axis=1), np.sum(between[:, len(Z) :], axis=1)]
        )

    observed, beaten, batch = statistics(codes[None]), np.ones(2), max(2**21 // len(codes), 1)
    for first in range(0, PERMUTATIONS, batch):
        shuffled = rng.permuted(np.tile(codes, (min(batch, PERMUTATIONS - first), 1)), axis=1)
        beaten += (statistics(shuffled) >= observed * (1 - 1e-9)).sum(axis=1)
    return float(min(2 * beaten.min() / (PERMUTATIONS + 1), 1))


def hidden_interaction(X: Array, codes: Array, encoder: Encoder) -> tuple[str, str] | None:
    """Two features that predict the class only together, in a pilot where none does alone."""
    Z, classes = standardise(X).Z[1:], int(codes.max()) + 1
    owner = {j: name for name, columns in encoder.terms.items() for j in columns}
    same = np.equal.outer(*[[owner[j] for j in range(len(Z))]] * 2)
    z = np.zeros(same.shape)
    for c in range(classes):
        residual = (codes == c) - np.mean(codes == c)
        # The larger of two variances: a product's long tails can make either one too small.
        variance = np.maximum(Z**2 * residual**2 @ Z.T**2, Z**2 @ Z.T**2 * residual.var())
        z = np.maximum(z, np.abs(Z * residual @ Z.T) / np.sqrt(variance + 1e-300))
    z[same] = 0
    a, b = np.unravel_index(z.argmax(), z.shape)
    tests = (~same).sum() / 2 * (classes if classes > 2 else 1)
    found = z.max() > 0 and 2 * ndtr(-z.max()) * tests < SIGNAL_LEVEL
    return (owner[int(a)], owner[int(b)]) if found else None


def settling_size(auc: float, prevalence: float, columns: int) -> float:
    """The size at which the test of all the columns together finds this AUC nine times in ten."""
    critical = chdtri(columns, SIGNAL_LEVEL / 2)
    noncentrality = brentq(lambda x: chndtr(critical, columns, x) - 0.1, 0, 10 * critical + 100)
    return float(noncentrality / -np.log1p(-cox_snell_from_auc(min(auc, 0.99), prevalence)))
