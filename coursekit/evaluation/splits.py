"""Random splits that keep the shares of the classes. The names of the classes play no part."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import Array, Seed, check_count, check_share
from coursekit.data.outcome import as_vector, find_labels


def _shuffled_classes(y: Array, rng: np.random.Generator) -> list[Array]:
    """The rows of each class in random order, the classes in the order in which they turn up."""
    order = rng.permutation(len(y))
    codes, labels = pd.factorize(y[order])
    return [order[codes == code] for code in range(len(labels))]


def check_class_sizes(y: Array, least: int, purpose: str) -> None:
    """Refuse labels of which one is too rare for the purpose."""
    codes, labels = pd.factorize(y)
    sizes = np.bincount(codes)
    if sizes.min() < least:
        raise ValueError(
            f"{purpose} needs at least {least} observations of each class, but class "
            f"{labels[sizes.argmin()]} has {sizes.min()}."
        )


def stratified_folds(y: ArrayLike, folds: int = 10, *, rng: Seed = 0) -> Array:
    """Assign the rows to folds at random, with each class spread evenly over them.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    folds : int
        The number of folds.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    array of shape (n,)
        The fold of each row, from 0.

    Examples
    --------
    >>> import numpy as np
    >>> import coursekit as ck
    >>> np.bincount(ck.stratified_folds([0] * 6 + [1] * 3, folds=3)).tolist()
    [3, 3, 3]
    """
    y = as_vector(y, "y")
    find_labels(y, "y")
    check_count("folds", folds, least=2)
    if folds > len(y):
        raise ValueError(f"{len(y)} observations cannot fill {folds} folds.")
    return assign_folds(y, folds, np.random.default_rng(rng))


def content_order(X: Array, codes: Array) -> Array:
    """An order of the rows that depends only on their values: not on their order or class names."""
    rank = np.unique(X, axis=0, return_inverse=True)[1].ravel()
    # Equal rows of different classes are ordered by where each class's rows lie in that ranking.
    profiles = [np.sort(rank[codes == code]).tolist() for code in range(codes.max() + 1)]
    standing = np.argsort(sorted(range(len(profiles)), key=profiles.__getitem__))
    return np.lexsort([standing[codes], rank])


def assign_folds(codes: Array, folds: int, rng: np.random.Generator) -> Array:
    """Stratified fold numbers for classes that are already checked."""
    fold = np.empty(len(codes), int)
    fold[np.concatenate(_shuffled_classes(codes, rng))] = np.arange(len(codes)) % folds
    return fold


def stratified_holdout(y: Array, test_share: float, rng: np.random.Generator) -> Array:
    """Which rows are test rows: that share of each class, with at least one row on each side."""
    check_share("test_share", test_share)
    test = np.zeros(len(y), bool)
    for rows in _shuffled_classes(y, rng):
        test[rows[: np.clip(int(test_share * len(rows) + 0.5), 1, len(rows) - 1)]] = True
    return test


def stratified_bootstrap(y: Array, resamples: int, rng: np.random.Generator) -> Array:
    """How often each row is drawn, shape (resamples, n), sampling each class with replacement."""
    n, codes = len(y), pd.factorize(y)[0]
    sizes, place = np.bincount(codes), np.argsort(codes, kind="stable").argsort()
    first = (np.cumsum(sizes) - sizes)[codes]
    counts, step = np.empty((resamples, n), int), max(2**14 // n, 1)
    offsets = first + n * np.arange(step)[:, None]
    for start in range(0, resamples, step):  # in pieces that stay in the processor's cache
        m = min(step, resamples - start)
        drawn = (rng.random((m, n)) * sizes[codes].astype(float)).astype(int) + offsets[:m]
        by_place = np.bincount(drawn.ravel(), minlength=m * n).reshape(m, n)
        by_place.take(place, axis=1, out=counts[start : start + m], mode="clip")
    return counts
