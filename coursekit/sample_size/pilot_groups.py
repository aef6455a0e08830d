"""Normal groups fitted to pilot data, with the differences that are only noise taken out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import softmax

from coursekit._shared import Array, Features, Rows, Seed, Table
from coursekit.data.design import read_sample
from coursekit.data.outcome import find_labels
from coursekit.evaluation.splits import check_class_sizes
from coursekit.models.collinearity import (
    check_deviations,
    check_enough_rows,
)
from coursekit.populations.groups import GroupPopulation

USELESS_SHARE = 0.1  # the prior counts this many more features without an effect


@dataclass(frozen=True, eq=False, repr=False)
class PilotGroups(GroupPopulation):
    """Normal groups fitted to a pilot of `rows` rows."""

    rows: int
    shrinkage: float

    def replicate(self, rng: Seed) -> "PilotGroups":
        """The population that another pilot of the same size might have suggested."""
        generator, classes = np.random.default_rng(rng), len(self.labels)
        sizes = 2 + generator.multinomial(self.rows - 2 * classes, self.priors)
        return _groups(*self.draw(sizes=sizes.tolist(), rng=generator), self.labels, self.columns)


def fit_groups(X: Features, y: Rows | None = None, *, data: Table | None = None) -> PilotGroups:
    """Fit normal groups with one covariance to a pilot, for auditing a search.

    Each feature's differences between the groups, given the features that come before it in a
    forward selection, are shrunk by empirical Bayes. A clear difference is kept almost whole, and
    one that chance explains is almost removed. The columns of a factor are treated as normal too.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.

    Returns
    -------
    PilotGroups
        A `GroupPopulation`, whose `.shrinkage` is the overall factor on the distances.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.fit_groups("species ~ .", ck.load("iris")).labels
    ('setosa', 'versicolor', 'virginica')
    """
    sample = read_sample(X, y, data)
    labels = find_labels(sample.labels, sample.name)
    check_class_sizes(sample.labels, 2, "A fitted population")
    codes, (n, k) = pd.Index(labels).get_indexer(sample.labels), sample.X.shape
    check_enough_rows(n, k + len(labels) + 2, k)
    means = np.array([sample.X[codes == c].mean(axis=0) for c in range(len(labels))])
    check_deviations(sample.X - means[codes], means, sample.encoder.columns, " within the classes")
    return _groups(sample.X, codes, tuple(labels), sample.encoder.columns)


def _forward_order(within: Array, total: Array) -> list[int]:
    """Add, each time, the feature with the largest partial F statistic."""
    scatters, order, remaining = [within.copy(), total.copy()], [], list(range(len(within)))
    while remaining:
        ratios = scatters[1].diagonal()[remaining] / scatters[0].diagonal()[remaining]
        order.append(j := remaining.pop(int(ratios.argmax())))
        for scatter in scatters:  # what is left of each feature, given the new one
            scatter -= np.outer(scatter[j], scatter[j]) / scatter[j, j]
    return order


def _expected_signals(statistics: Array, df: int) -> Array:
    """The posterior mean of the non-centrality of each of some χ² statistics.

    The prior on a feature's differences is a mixture of normals round zero. Its weights are
    estimated from all the features, by the EM algorithm.
    """
    variances = np.append(1, np.geomspace(2, max(4 * statistics.max() / df, 4), 12))  # with noise
    log_likelihoods = -(df * np.log(variances) + statistics[:, None] / variances) / 2
    likelihoods, weights = softmax(log_likelihoods, axis=1), np.ones(len(variances))
    for _ in range(100):
        posterior = likelihoods * weights
        posterior /= posterior.sum(axis=1, keepdims=True)
        weights = posterior.sum(axis=0)
        weights[0] += USELESS_SHARE * len(statistics)
    kept = 1 - 1 / variances
    return np.vecdot(posterior, kept**2 * statistics[:, None] + kept * df)


def _groups(X: Array, codes: Array, labels: Any, columns: Any) -> PilotGroups:
    (n, k), g, sizes = X.shape, len(labels), np.bincount(codes)
    means, centre = np.array([X[codes == c].mean(axis=0) for c in range(g)]), X.mean(axis=0)
    within, total = ((X - mean).T @ (X - mean) for mean in (means[codes], centre))
    order = _forward_order(within, total)
    root, total_root = (np.linalg.cholesky(S[np.ix_(order, order)]) for S in (within, total))
    # Column j holds the differences in the j-th feature of the order, given those before it.
    gaps = solve_triangular(root, (means - centre)[:, order].T, lower=True).T
    # Partial F statistics, scaled so that their mean is g − 1 for a useless feature.
    df = n - g - np.arange(k) - 2
    statistics = np.maximum(((total_root.diagonal() / root.diagonal()) ** 2 - 1) * df, 1e-300)
    # The share of each squared difference that is signal. Estimated variances inflate it too.
    shares = np.minimum(_expected_signals(statistics, g - 1) / statistics, 1) * df / (n - g)
    means[:, order] = centre[order] + gaps * np.sqrt(shares) @ root.T
    shrinkage = float(np.sqrt(np.average(shares, weights=sizes @ gaps**2 + 1e-300)))
    return PilotGroups(labels, columns, means, within / (n - g), sizes / n, n, shrinkage)
