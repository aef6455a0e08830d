"""Fisher's rule, and the linear and quadratic rules for Gaussian classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from coursekit._shared import Array, Costs, Features, Label, Rows, Table, check_share, counted
from coursekit.data.design import Design, make_design
from coursekit.models.collinearity import check_deviations, check_enough_rows
from coursekit.models.fit_counts import FitCounts
from coursekit.models.rule import Refits, Rule, cost_threshold
from coursekit.models.solver.linear import nearly_singular
from coursekit.models.standardisation import standardise
from coursekit.populations.quadric import Quadric, gaussian_log_ratio

RIDGE = 1e-6  # share of each variance added to a refit's covariance when it is singular


def fit_fisher(
    X: Features, y: Rows | None = None, *, data: Table | None = None, event: Label = None
) -> "LinearRule":
    """Fit Fisher's rule: the event where w′(x − (μ₀ + μ₁)/2) > 0, with w = Σ⁻¹(μ₁ − μ₀).

    The covariance Σ is pooled with divisor n − 2.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.

    Returns
    -------
    LinearRule
        With the direction `.w`, its `.scaling`, the `.cutoff` and `.predict`.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_fisher("species ~ .", flowers, event="virginica")
    >>> rule.scaling.round(4).tolist()
    [-0.9431, -1.4794, 1.8485, 3.2847]
    """
    return fit_lda(X, y, data=data, event=event, prior=0.5)


def fit_lda(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    prior: float | None = None,
    costs: Costs = (1, 1),
) -> "LinearRule":
    """Fit linear discriminant analysis, for two normal classes with one covariance.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    prior : float, optional
        The probability of the event; its share of the rows unless given. Refits keep it.
    costs : pair of floats
        The costs of a false positive and of a false negative.

    Returns
    -------
    LinearRule
        With the direction `.w`, its `.scaling`, the `.cutoff` and `.predict`.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_lda("species ~ .", flowers, event="virginica", prior=0.1)
    >>> ck.apparent_error(rule).errors
    6
    """
    design = make_design(X, y, data, event)
    return LinearRule(design, _prior(design, prior), cost_threshold(costs))


def fit_qda(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    prior: float | None = None,
    costs: Costs = (1, 1),
) -> "QuadraticRule":
    """Fit quadratic discriminant analysis, for two normal classes with their own covariances.

    The divisor of each covariance is the size of its class minus one.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    prior : float, optional
        The probability of the event; its share of the rows unless given. Refits keep it.
    costs : pair of floats
        The costs of a false positive and of a false negative.

    Returns
    -------
    QuadraticRule
        With the `.means`, the `.covariances` and `.predict`.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> ck.apparent_error(ck.fit_qda("species ~ .", flowers, event="virginica")).errors
    3
    """
    design = make_design(X, y, data, event)
    return QuadraticRule(design, _prior(design, prior), cost_threshold(costs))


def _prior(design: Design, prior: float | None) -> float:
    if prior is None:
        return float(design.y.mean())
    check_share("prior (the probability of the event)", prior)
    return prior


@dataclass(frozen=True, eq=False, repr=False)
class GaussianRule(Rule):
    """What the linear and the quadratic rule share."""

    prior: float
    threshold: float  # the log-odds above which the event is the cheaper prediction

    def __post_init__(self) -> None:
        if not self.design.columns:
            raise ValueError("A discriminant rule needs at least one feature.")
        self._check()

    def _check(self) -> None:
        raise NotImplementedError

    def _covariances(self, scatter: Array, sizes: Array) -> Array:
        """The covariances (..., 2, k, k) from each class's scatter matrix and size."""
        raise NotImplementedError

    def _check_scatter(self, rows: Any, lost: int, where: str) -> None:
        deviations, names = self._deviations[rows], self.design.columns
        check_enough_rows(len(deviations), len(names) + lost, len(names), where)
        check_deviations(deviations, self._means, names, where)

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self.codes)

    @cached_property
    def _means(self) -> Array:
        # Summing along contiguous memory is pairwise, so a constant column stays constant.
        parts = (np.asfortranarray(self.design.X[self.codes == c]) for c in (0, 1))
        return np.array([part.mean(axis=0) for part in parts])

    @cached_property
    def _deviations(self) -> Array:
        return self.design.X - self._means[self.codes]

    @cached_property
    def _scatter(self) -> Array:
        parts = (self._deviations[self.codes == c] for c in (0, 1))
        return np.array([part.T @ part for part in parts])

    @property
    def _offset(self) -> float:
        return float(logit(self.prior) - self.threshold)

    @cached_property
    def boundary(self) -> Quadric:
        covariances = self._covariances(self._scatter, self._sizes)
        return gaussian_log_ratio(self._means, covariances).shifted(self._offset)

    @property
    def means(self) -> pd.DataFrame:
        """The mean of each class, class 0 first."""
        labels, columns = self.design.outcome.labels, list(self.design.columns)
        return pd.DataFrame(self._means.copy(), labels, columns)

    def log_odds(self, new: Rows | None = None) -> Array:
        """The posterior log-odds of the event if the classes are normal; costs play no part."""
        return self.score(new) + self.threshold

    def predict_proba(self, new: Rows | None = None) -> Array:
        """The posterior probability of the event if the classes are normal."""
        return expit(self.log_odds(new))

    def refit(self, weights: Array) -> Refits:
        Z = standardise(self.design.X).Z[1:].T
        size = max(2**20 // Z.size, 1)
        parts = [self._refit(Z, weights[i : i + size]) for i in range(0, len(weights), size)]
        scores = np.concatenate([part.scores for part in parts])
        return Refits(scores, sum((part.counts for part in parts), FitCounts()))

    def _refit(self, Z: Array, weights: Array) -> Refits:
        k = Z.shape[1]
        by_class = weights[:, None] * (self.codes == [[0], [1]])  # (m, 2, n)
        sizes = by_class.sum(axis=2)
        deviations = Z.T - (by_class @ Z / sizes[..., None])[..., None]  # (m, 2, k, n)
        scatter = (deviations * by_class[:, :, None]) @ deviations.mT
        covariances = self._covariances(scatter, sizes)
        by_class_singular = nearly_singular(covariances.reshape(-1, k, k), 1e-14)
        singular: Any = by_class_singular.reshape(-1, 2).any(axis=1)
        covariances = covariances + RIDGE * np.eye(k) * singular[:, None, None, None]
        distance = (deviations * (np.linalg.inv(covariances) @ deviations)).sum(axis=2)
        misfit = distance + np.linalg.slogdet(covariances).logabsdet[..., None]  # −2 log f
        return Refits(
            (misfit[:, 0] - misfit[:, 1]) / 2 + self._offset, FitCounts.of(False, singular)
        )

    def _refit_singular(self, scores: Array, remaining: Array) -> Refits:
        """Refit the rows without which the covariance is singular: the closed form fails there."""
        singular = remaining < 1e-6
        refits = self.test_on(np.where(singular, np.arange(self.n_obs), -1))
        counts = FitCounts(self.n_obs, collinear=refits.counts.collinear)
        return Refits(np.where(singular, refits.scores, scores), counts)

    def notes(self, refits: FitCounts) -> list[str]:
        if not refits.collinear:
            return self.design.notes()
        note = f"{refits.collinear:,} of {counted(refits.fits, 'fit')} had a singular covariance, "
        return [*self.design.notes(), f"{note}so {RIDGE:g} of each feature's variance was added."]

    def _notes_with_prior(self) -> list[str]:
        policy = f"Prior probability of the event {self.prior:.4g}; "
        policy += f"it is predicted above a posterior of {expit(self.threshold):.4g}."
        return [*self.design.notes(), policy]


class LinearRule(GaussianRule):
    """Fisher's direction, with the cut-off that the prior and the costs call for."""

    def _check(self) -> None:
        self._check_scatter(slice(None), 2, " within the classes")

    def _covariances(self, scatter: Array, sizes: Array) -> Array:
        divisor = np.maximum(sizes.sum(axis=-1) - 2, 1)[..., None, None, None]
        return (scatter + scatter[..., ::-1, :, :]) / divisor

    @property
    def covariance(self) -> pd.DataFrame:
        """The pooled covariance, with divisor n − 2."""
        names = list(self.design.columns)
        return pd.DataFrame(self._covariances(self._scatter, self._sizes)[0], names, names)

    @property
    def w(self) -> pd.Series:
        """Fisher's direction Σ⁻¹(μ₁ − μ₀)."""
        return pd.Series(self.boundary.linear.copy(), list(self.design.columns), name="w")

    @property
    def cutoff(self) -> float:
        """The event is predicted where w′x exceeds this."""
        return float(self.boundary.linear @ self.boundary.centre - self.boundary.constant)

    @property
    def mahalanobis(self) -> float:
        """The Mahalanobis distance Δ between the class means."""
        return float(np.sqrt(self.boundary.linear @ (self._means[1] - self._means[0])))

    @property
    def scaling(self) -> pd.Series:
        """Fisher's direction, scaled to pooled variance 1; the event scores higher."""
        return (self.w / self.mahalanobis).rename("scaling")

    def leave_one_out(self) -> Refits:
        # Leaving out a row moves its class mean by −e/(size − 1) and takes c·ee′ from the scatter
        # S, where e is its deviation. Sherman and Morrison's formula gives the new inverse.
        size, sign = self._sizes[self.codes], 2 * self.codes - 1
        S, half = (
            _whitening_matrix(self._scatter.sum(axis=0)),
            (self._means[1] - self._means[0]) / 2,
        )
        e, half = self._deviations @ S, half @ S
        ee, eh, hh = np.vecdot(e, e), e @ half, half @ half
        shrink, c = 1 / (size - 1), size / (size - 1)
        # The new gap is 2·half − sign·shrink·e, and x − midpoint is sign·half + (1 + shrink/2)·e.
        a, b = -sign * shrink, 1 + shrink / 2
        unadjusted = 2 * sign * hh + (2 * b + a * sign) * eh + a * b * ee
        remaining = 1 - c * ee
        update = c * (2 * eh + a * ee) * (sign * eh + b * ee) / np.maximum(remaining, 1e-6)
        return self._refit_singular(
            (self.n_obs - 3) * (unadjusted + update) + self._offset, remaining
        )

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        table = self.means.T.add_prefix("mean ").assign(w=self.w, scaling=self.scaling)
        line = f"The event is predicted where w′x > {self.cutoff:.5g}. "
        line += f"Mahalanobis distance between the means: {self.mahalanobis:.5g}."
        if self.prior == 0.5 and self.threshold == 0:
            return "Fisher's linear rule", table, [*self.design.notes(), line]
        return "Linear Gaussian rule", table, [*self._notes_with_prior(), line]


class QuadraticRule(GaussianRule):
    """The Gaussian rule with one covariance for each class."""

    def _check(self) -> None:
        for c, label in enumerate(self.design.outcome.labels):
            self._check_scatter(self.codes == c, 1, f" in class {label}")

    def _covariances(self, scatter: Array, sizes: Array) -> Array:
        return scatter / np.maximum(sizes - 1, 1)[..., None, None]

    @property
    def covariances(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The covariances of class 0 and class 1."""
        names = list(self.design.columns)
        first, second = self._covariances(self._scatter, self._sizes)
        return pd.DataFrame(first, names, names), pd.DataFrame(second, names, names)

    def leave_one_out(self) -> Refits:
        # Only the row's own class changes: its distance and its determinant have closed forms.
        size, ee = self._sizes[self.codes], np.empty(self.n_obs)
        for label in (0, 1):
            e = self._deviations[self.codes == label] @ _whitening_matrix(self._scatter[label])
            ee[self.codes == label] = np.vecdot(e, e)
        c = size / (size - 1)
        remaining = 1 - c * ee
        kept, divisor = np.maximum(remaining, 1e-6), np.maximum(size - 2, 1)
        log_det_change = np.log(kept) + len(self.design.columns) * np.log((size - 1) / divisor)
        misfit_change = divisor * c**2 * ee / kept - (size - 1) * ee + log_det_change
        return self._refit_singular(
            self.score() - (2 * self.codes - 1) * misfit_change / 2, remaining
        )

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        spreads = np.sqrt([np.diag(covariance) for covariance in self.covariances])
        sd = pd.DataFrame(spreads, self.means.index, self.means.columns)
        table = pd.concat([self.means.T.add_prefix("mean "), sd.T.add_prefix("sd ")], axis=1)
        return "Quadratic Gaussian rule", table, self._notes_with_prior()


def _whitening_matrix(scatter: Array) -> Array:
    """A matrix S with SS′ equal to the inverse of `scatter`."""
    spread = np.sqrt(np.diag(scatter))
    return np.linalg.inv(np.linalg.cholesky(scatter / np.outer(spread, spread))).T / spread[:, None]
