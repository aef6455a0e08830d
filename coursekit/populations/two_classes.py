"""Simulated two-class populations, whose true probabilities are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from coursekit._shared import Array, Label, Rows, Seed, check_count, check_share, read_only
from coursekit.data.encoding import plain_encoder
from coursekit.data.outcome import check_same_rows
from coursekit.populations.normal_points import normal_points
from coursekit.populations.quadric import Quadric, gaussian_log_ratio

MAX_DRAWS = 20_000_000  # rows tried in filling two classes of fixed sizes


class ReferenceRows(NamedTuple):
    """Weighted rows that stand for a whole population, with their true class probabilities."""

    X: Array  # (N, k)
    weights: Array  # (N,), with sum 1
    probabilities: Array  # (N, classes)


class Population:
    """What every two-class population can do. Its features are x1, x2, … unless it has `names`."""

    labels = (0, 1)

    @property
    def class_names(self) -> tuple[Label, ...] | None:
        """What classes 0 and 1 were called, if the population comes from named ones."""
        return None

    @property
    def truth(self) -> Quadric:
        """The true log-odds of class 1, as a function of x."""
        raise NotImplementedError

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        raise NotImplementedError

    def _draw_given(self, y: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        """The names of the features."""
        numbered = [f"x{j + 1}" for j in range(len(self.truth.linear))]
        return list(getattr(self, "names", None) or numbered)

    def _reference_points(self, count: int) -> tuple[Array, Array]:
        return self._draw(4 * count, np.random.default_rng(0))[0], np.ones(4 * count)

    def reference_rows(self, count: int = 4096) -> ReferenceRows:
        """Rows over which to average; the same ones at every call."""
        X, weights = self._reference_points(count)
        return ReferenceRows(X, weights / weights.sum(), expit(np.outer(self.truth(X), [-1, 1])))

    def log_odds(self, new: Rows) -> Array:
        """The true log-odds of class 1 at each row."""
        return self.truth(plain_encoder(self.columns)(new))

    def predict_proba(self, new: Rows) -> Array:
        """The true probability η(x) of class 1 at each row."""
        return expit(self.log_odds(new))

    def draw(
        self,
        n: int | None = None,
        *,
        sizes: tuple[int, int] | None = None,
        studies: int | None = None,
        rng: Seed = None,
    ) -> tuple[Array, Array]:
        """Features (n, k) and classes (n,), under either sampling model.

        With `n`, rows are drawn from the whole population and the class sizes are random.
        With `sizes=(n0, n1)`, each class is sampled on its own, class 0 first.
        With `studies=m`, m samples are stacked: shapes (m, n, k) and (m, n).
        """
        generator, m = np.random.default_rng(rng), 1 if studies is None else studies
        check_count("studies", m)
        if n is not None and sizes is None:
            check_count("n", n)
            X, y = self._draw(m * n, generator)
        elif n is None and sizes is not None and np.shape(sizes) == (2,):
            for size in sizes:
                check_count("each class size", size)
            y = np.tile(np.repeat([0, 1], sizes), m)
            X = self._draw_given(y, generator)
        else:
            raise ValueError("Give either n (random class sizes) or sizes=(n0, n1) (fixed ones).")
        if studies is None:
            return X, y
        return X.reshape(m, -1, X.shape[1]), y.reshape(m, -1)

    def sample(
        self, n: int | None = None, *, sizes: tuple[int, int] | None = None, rng: Seed = None
    ) -> pd.DataFrame:
        """One sample, drawn as by `draw`, as a table with columns x1, x2, … and y."""
        X, y = self.draw(n, sizes=sizes, rng=rng)
        if "y" in self.columns:
            raise ValueError("A feature is called y, as the classes are. Rename it, or use draw().")
        return pd.DataFrame(X, columns=self.columns).assign(y=y)


@dataclass(frozen=True, eq=False)
class GaussianPopulation(Population):
    """A simulated population of two normal classes.

    Parameters
    ----------
    mean0 : array of shape (k,)
        The mean of class 0.
    mean1 : array of shape (k,)
        The mean of class 1.
    cov0 : array of shape (k, k), optional
        The covariance of class 0; the identity unless given.
    cov1 : array of shape (k, k), optional
        The covariance of class 1; that of class 0 unless given.
    prior : float
        The share of class 1.
    names : list of k str, optional
        The names of the features; x1, x2, … unless given.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.GaussianPopulation([0, 0], [2, 0]).predict_proba([1, 5]).tolist()
    [0.5]
    """

    mean0: Any
    mean1: Any
    cov0: Any = None
    cov1: Any = None
    prior: float = 0.5
    names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_share("prior", self.prior)
        if isinstance(self.mean0, pd.Series) and isinstance(self.mean1, pd.Series):
            check_same_rows(mean0=self.mean0, mean1=self.mean1)
        mean0, mean1 = _vector(self.mean0, "mean0"), _vector(self.mean1, "mean1")
        if len(mean0) != len(mean1):
            raise ValueError(f"mean0 has {len(mean0)} entries, but mean1 has {len(mean1)}.")
        if self.names is not None and len(set(self.names)) != len(mean0):
            raise ValueError(f"names must hold {len(mean0)} different names.")
        cov0 = covariance_matrix(self.cov0, len(mean0), "cov0")
        cov1 = cov0 if self.cov1 is None else covariance_matrix(self.cov1, len(mean0), "cov1")
        vars(self).update(mean0=mean0, mean1=mean1, cov0=cov0, cov1=cov1)

    @cached_property
    def truth(self) -> Quadric:
        means, covariances = np.array([self.mean0, self.mean1]), np.array([self.cov0, self.cov1])
        return gaussian_log_ratio(means, covariances).shifted(logit(self.prior))

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        y = (rng.random(n) < self.prior).astype(int)
        return self._draw_given(y, rng), y

    def _reference_points(self, count: int) -> tuple[Array, Array]:
        y, half = np.repeat([0, 1], count // 2), normal_points(count // 2, len(self.mean0))
        return self._transform(np.vstack([half, half]), y), np.where(y, self.prior, 1 - self.prior)

    def _draw_given(self, y: Array, rng: np.random.Generator) -> Array:
        return self._transform(rng.standard_normal((len(y), len(self.mean0))), y)

    def _transform(self, X: Array, y: Array) -> Array:
        """Turn standard normal rows into rows of the classes y."""
        if self.cov1 is self.cov0:
            X = X @ np.linalg.cholesky(self.cov0).T
            X += np.take([self.mean0, self.mean1], y, axis=0)
            return X
        for label, (mean, cov) in enumerate([(self.mean0, self.cov0), (self.mean1, self.cov1)]):
            X[y == label] = mean + X[y == label] @ np.linalg.cholesky(cov).T
        return X


@dataclass(frozen=True, eq=False)
class LogisticPopulation(Population):
    """A simulated population in which the logistic model is true.

    Parameters
    ----------
    coef : array of shape (k + 1,)
        The true coefficients, intercept first.
    cov : array of shape (k, k), optional
        The covariance of the features, which are normal with mean zero; the identity unless given.
    features : function, optional
        For any other distribution, a function of (n, rng) that returns shape (n, k).

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.LogisticPopulation([0, 3]).sample(100, rng=1).shape
    (100, 2)
    """

    coef: Any
    cov: Any = None
    features: Callable[[int, np.random.Generator], Array] | None = None

    def __post_init__(self) -> None:
        coef = _vector(self.coef, "coef")
        if len(coef) < 2:
            raise ValueError("coef needs an intercept and at least one slope.")
        if self.cov is not None and self.features is not None:
            raise ValueError("cov= describes normal features; leave it out with features=.")
        vars(self).update(coef=coef, cov=covariance_matrix(self.cov, len(coef) - 1, "cov"))

    @cached_property
    def truth(self) -> Quadric:
        return Quadric(self.coef[0], self.coef[1:], np.zeros(len(self.cov)))

    def _reference_points(self, count: int) -> tuple[Array, Array]:
        if self.features is not None:
            return super()._reference_points(count)
        return normal_points(count, len(self.cov)) @ np.linalg.cholesky(self.cov).T, np.ones(count)

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        shape = (n, len(self.cov))
        if self.features is None:
            X = rng.standard_normal(shape) @ np.linalg.cholesky(self.cov).T
        elif (X := np.asarray(self.features(n, rng), dtype=float)).shape != shape:
            raise ValueError(f"features(n, rng) must return shape {shape}, not {X.shape}.")
        return X, (rng.random(n) < expit(self.truth(X))).astype(int)

    def _draw_given(self, y: Array, rng: np.random.Generator) -> Array:
        # As in a case–control study: recruit until both classes are full.
        X, batch = np.empty((len(y), len(self.cov))), max(2 * len(y), 1000)
        vacant = [np.flatnonzero(y == 0), np.flatnonzero(y == 1)]
        for _ in range(max(MAX_DRAWS // batch, 100)):
            candidates, classes = self._draw(batch, rng)
            for label in (0, 1):
                taken = candidates[classes == label][: len(vacant[label])]
                X[vacant[label][: len(taken)]] = taken
                vacant[label] = vacant[label][len(taken) :]
            if not any(map(len, vacant)):
                return X
        raise ValueError("One class is too rare in this population to fill the sizes asked for.")


def _vector(values: Any, name: str) -> Array:
    vector = np.array(values, dtype=float, ndmin=1)
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise ValueError(f"{name} must be a list of finite numbers.")
    return read_only(vector)


def covariance_matrix(values: Any, k: int, name: str) -> Array:
    """A checked, read-only k × k covariance matrix; None gives the identity."""
    cov = np.eye(k) if values is None else np.array(values, dtype=float, ndmin=2)
    if cov.shape != (k, k):
        raise ValueError(f"{name} must have shape {(k, k)}, not {cov.shape}.")
    if np.isfinite(cov).all() and (np.diag(cov) > 0).all():
        correlation = cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov)))
        is_symmetric = np.abs(correlation - correlation.T).max(initial=0) < 1e-5
        if is_symmetric and np.linalg.eigvalsh(correlation)[0] > 1e-14:
            return read_only(cov)
    raise ValueError(f"{name} must be symmetric and positive definite.")
