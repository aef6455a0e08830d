"""Simulated populations of several normal groups that share one covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve
from scipy.special import ndtr, softmax

from coursekit._shared import Array, Label, Result, Rows, Seed, check_choice, check_count, read_only
from coursekit.data.encoding import plain_encoder
from coursekit.data.outcome import as_index
from coursekit.populations.normal_points import normal_points
from coursekit.populations.two_classes import GaussianPopulation, ReferenceRows, covariance_matrix


@dataclass(frozen=True, eq=False)
class GroupPair(GaussianPopulation):
    """Two groups, as classes 0 and 1."""

    groups: tuple[Label, ...] = ()

    @property
    def class_names(self) -> tuple[Label, ...]:
        return self.groups


@dataclass(frozen=True, eq=False, repr=False)
class GroupPopulation(Result):
    """A simulated population of normal groups that share one covariance.

    The log-odds of any two groups are linear in any set of features, so every pairwise logistic
    model is correct.

    Parameters
    ----------
    labels : list of length g
        The names of the groups.
    columns : list of k str
        The names of the features.
    means : array of shape (g, k)
        The mean of each group.
    cov : array of shape (k, k)
        The covariance within a group.
    priors : array of shape (g,)
        The share of each group.

    Examples
    --------
    >>> import coursekit as ck
    >>> groups = ck.GroupPopulation(["a", "b", "c"], ["x"], [[0], [1], [2]], [[1]], [0.5, 0.3, 0.2])
    >>> groups.predict([[-1], [3]]).tolist()
    ['a', 'c']
    """

    labels: Sequence[Label]
    columns: Sequence[str]
    means: Any
    cov: Any
    priors: Any

    def __post_init__(self) -> None:
        means = _in_order(self.means, self.labels, self.columns)
        priors = _in_order(self.priors, self.labels)
        if means.shape != (len(self.labels), len(self.columns)) or not np.isfinite(means).all():
            raise ValueError("means needs a row for each label and a number for each column.")
        if priors.shape != (len(means),) or priors.min() <= 0 or not np.isclose(priors.sum(), 1):
            raise ValueError("priors needs a positive number for each label, with sum 1.")
        cov = covariance_matrix(
            _in_order(self.cov, self.columns, self.columns), len(self.columns), "cov"
        )
        vars(self).update(means=read_only(means), priors=read_only(priors / priors.sum()), cov=cov)

    @cached_property
    def _root(self) -> Array:
        return np.linalg.cholesky(self.cov)

    def draw(
        self, n: int | None = None, *, sizes: Sequence[int] | None = None, rng: Seed = None
    ) -> tuple[Array, Array]:
        """Features (n, k) and group numbers (n,): `n` rows at random, or `sizes` by group."""
        generator = np.random.default_rng(rng)
        if n is not None and sizes is None:
            check_count("n", n)
            group = generator.choice(len(self.labels), n, p=self.priors)
        elif n is None and sizes is not None and len(sizes) == len(self.labels):
            for size in sizes:
                check_count("each group size", size, least=0)
            group = np.repeat(np.arange(len(sizes)), sizes)
        else:
            raise ValueError(f"Give either n, or sizes= with {len(self.labels)} group sizes.")
        noise = generator.standard_normal((len(group), len(self.columns))) @ self._root.T
        return self.means[group] + noise, group

    def sample(
        self, n: int | None = None, *, sizes: Sequence[int] | None = None, rng: Seed = None
    ) -> pd.DataFrame:
        """One sample, drawn as by `draw`, as a table whose last column is `group`."""
        if "group" in self.columns:
            raise ValueError("A feature is called group. Rename it, or use draw().")
        X, group = self.draw(n, sizes=sizes, rng=rng)
        return pd.DataFrame(X, columns=list(self.columns)).assign(
            group=np.array(self.labels)[group]
        )

    def _posterior(self, X: Array) -> Array:
        centre = self.priors @ self.means
        means = self.means - centre
        slopes = cho_solve((self._root, True), means.T, check_finite=False).T
        intercepts = np.log(self.priors) - np.vecdot(slopes, means) / 2
        return softmax(slopes @ (X - centre).T + intercepts[:, None], axis=0).T

    def predict_proba(self, new: Rows) -> pd.DataFrame:
        """The true probability of each group at each row."""
        index = new.index if isinstance(new, pd.DataFrame) else None
        return pd.DataFrame(self._posterior(plain_encoder(self.columns)(new)), index, self.labels)

    def predict(self, new: Rows) -> Array:
        """The Bayes rule: the most probable group."""
        return self.predict_proba(new).idxmax(axis=1).to_numpy()

    def reference_rows(self, count: int = 4096) -> ReferenceRows:
        """Rows over which to average, `count` for each group."""
        noise = normal_points(count, len(self.columns)) @ self._root.T
        X = (self.means[:, None] + noise).reshape(-1, len(self.columns))
        return ReferenceRows(X, np.repeat(self.priors / count, count), self._posterior(X))

    def only(self, columns: Sequence[str]) -> "GroupPopulation":
        """The same population when only some features are measured."""
        for name in columns:
            check_choice("Each column", name, self.columns)
        kept = [list(self.columns).index(name) for name in columns]
        cov = self.cov[np.ix_(kept, kept)]
        return GroupPopulation(self.labels, tuple(columns), self.means[:, kept], cov, self.priors)

    def pair(self, other: Label, event: Label) -> GaussianPopulation:
        """Two of the groups as a two-class population: `other` is class 0 and `event` class 1."""
        check_choice("other", other, self.labels)
        check_choice("event", event, [label for label in self.labels if label != other])
        a, b = (list(self.labels).index(label) for label in (other, event))
        prior = float(self.priors[b] / (self.priors[a] + self.priors[b]))
        means = self.means[a], self.means[b]
        return GroupPair(*means, self.cov, None, prior, self.columns, (other, event))

    @property
    def pair_aucs(self) -> pd.DataFrame:
        """The AUC of the Bayes rule for each pair of groups, Φ(Δ/√2)."""
        means = np.linalg.solve(self._root, self.means.T).T
        distance = np.linalg.norm(means[:, None] - means, axis=2)
        aucs = np.where(np.eye(len(means)), np.nan, ndtr(distance / np.sqrt(2)))
        return pd.DataFrame(aucs, as_index(self.labels), as_index(self.labels), copy=False)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        title = f"Simulated population: {len(self.labels)} groups, {len(self.columns)} features"
        table = self.pair_aucs.round(3).add_prefix("AUC against ")
        table.insert(0, "prior", self.priors)
        return title, table, ["Each AUC is that of the Bayes rule, with all the features."]


def _in_order(values: Any, *labels: Sequence[Any]) -> Any:
    """Numbers as an array; a pandas object is put in the order of its labels, if it has them."""
    for axis, wanted in enumerate(labels if isinstance(values, pd.Series | pd.DataFrame) else ()):
        if set(values.axes[axis]) == set(wanted):
            values = values.reindex(list(wanted), axis=axis)
    return None if values is None else np.array(values, dtype=float)
