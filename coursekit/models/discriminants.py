"""Fisher's rule, and the linear and quadratic rules for Gaussian classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from coursekit.common import Array, check_share, counted
from coursekit.data.design import Design, make_design
from coursekit.data.quadric import Quadric, gaussian_log_ratio
from coursekit.models.collinearity import check_enough_rows, check_independent, check_varies
from coursekit.models.newton import nearly_singular
from coursekit.models.rule import Refits, Rule, cost_threshold

RIDGE = 1e-6  # share of each variance added to a refit's covariance when it is singular


def fit_fisher(X: Any, y: Any, *, event: Any = None) -> "LinearRule":
    """Fisher's midpoint rule: the event where w′(x − (μ₀ + μ₁)/2) > 0, with w = Σ⁻¹(μ₁ − μ₀).

    Takes a formula and a table, or features and labels. Σ is pooled with divisor n − 2.

    >>> import coursekit as ck
    >>> rule = fit_fisher("species ~ .", ck.load("iris")[50:], event="virginica")
    >>> rule.scaling.round(4).tolist()
    [-0.9431, -1.4794, 1.8485, 3.2847]
    """
    return fit_lda(X, y, event=event, prior=0.5)


def fit_lda(
    X: Any, y: Any, *, event: Any = None, prior: float | None = None, costs: Any = (1, 1)
) -> "LinearRule":
    """The plug-in Bayes rule for two normal classes with one covariance.

    `prior` is the probability of the event: its share of the rows unless given, and kept as it
    is in every refit. `costs` are those of a false positive and of a false negative.
    """
    design = make_design(X, y, event)
    return LinearRule(design, _prior(design, prior), cost_threshold(costs))


def fit_qda(
    X: Any, y: Any, *, event: Any = None, prior: float | None = None, costs: Any = (1, 1)
) -> "QuadraticRule":
    """The plug-in Bayes rule for two normal classes, each with its own covariance.

    The arguments are those of `fit_lda`. Each covariance has its class size less one as divisor.
    """
    design = make_design(X, y, event)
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
        spread = np.sqrt((deviations**2).mean(axis=0))
        check_varies(spread, np.abs(self._means).max(axis=0), names, where)
        check_independent((deviations / spread).T, names, where)

    @cached_property
    def _classes(self) -> Array:
        return self.design.y.astype(int)

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self._classes)

    @cached_property
    def _means(self) -> Array:
        # Summing along contiguous memory is pairwise, so a constant column stays constant.
        parts = (np.asfortranarray(self.design.X[self._classes == c]) for c in (0, 1))
        return np.array([part.mean(axis=0) for part in parts])

    @cached_property
    def _deviations(self) -> Array:
        return self.design.X - self._means[self._classes]

    @cached_property
    def _scatter(self) -> Array:
        parts = (self._deviations[self._classes == c] for c in (0, 1))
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

    def log_odds(self, new: Any = None) -> Array:
        """The posterior log-odds of the event if the classes are normal; costs play no part."""
        return self.score(new) + self.threshold

    def predict_proba(self, new: Any = None) -> Array:
        """The posterior probability of the event if the classes are normal."""
        return expit(self.log_odds(new))

    def refit(self, weights: Array) -> Refits:
        X = self.design.X
        Z = (X - X.mean(axis=0)) / X.std(axis=0)
        size = max(2**20 // Z.size, 1)
        parts = [self._refit(Z, weights[i : i + size]) for i in range(0, len(weights), size)]
        scores = np.concatenate([part.scores for part in parts])
        return Refits(scores, collinear=sum(part.collinear for part in parts))

    def _refit(self, Z: Array, weights: Array) -> Refits:
        k = Z.shape[1]
        by_class = weights[:, None] * (self._classes == [[0], [1]])  # (m, 2, n)
        sizes = by_class.sum(axis=2)
        deviations = Z.T - (by_class @ Z / sizes[..., None])[..., None]  # (m, 2, k, n)
        scatter = (deviations * by_class[:, :, None]) @ deviations.mT
        covariances = self._covariances(scatter, sizes)
        singular: Any = (
            nearly_singular(covariances.reshape(-1, k, k), 1e-14).reshape(-1, 2).any(axis=1)
        )
        covariances = covariances + RIDGE * np.eye(k) * singular[:, None, None, None]
        distance = (deviations * (np.linalg.inv(covariances) @ deviations)).sum(axis=2)
        misfit = distance + np.linalg.slogdet(covariances).logabsdet[..., None]  # −2 log f
        return Refits((misfit[:, 0] - misfit[:, 1]) / 2 + self._offset, 0, int(singular.sum()))

    def _mend(self, scores: Array, remaining: Array) -> Refits:
        """Refit the rows without which the covariance is singular: the closed form fails there."""
        rows = np.flatnonzero(remaining < 1e-6)
        refits = self._without_each(rows)
        scores[rows] = refits.scores
        return Refits(scores, collinear=refits.collinear)

    def refit_notes(self, separated: int, collinear: int, fits: int) -> list[str]:
        note = f"had a singular covariance, so {RIDGE:g} of each feature's variance was added."
        return [f"{collinear:,} of {counted(fits, 'fit')} {note}"] if collinear else []

    def _notes(self) -> list[str]:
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
        size, sign = self._sizes[self._classes], 2 * self._classes - 1
        S, half = _whitener(self._scatter.sum(axis=0)), (self._means[1] - self._means[0]) / 2
        e, half = self._deviations @ S, half @ S
        ee, eh, hh = np.vecdot(e, e), e @ half, half @ half
        shrink, c = 1 / (size - 1), size / (size - 1)
        # The new gap is 2·half − sign·shrink·e, and x − midpoint is sign·half + (1 + shrink/2)·e.
        a, b = -sign * shrink, 1 + shrink / 2
        plain = 2 * sign * hh + (2 * b + a * sign) * eh + a * b * ee
        remaining = 1 - c * ee
        update = c * (2 * eh + a * ee) * (sign * eh + b * ee) / np.maximum(remaining, 1e-6)
        return self._mend((self.n_obs - 3) * (plain + update) + self._offset, remaining)

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        table = self.means.T.add_prefix("mean ").assign(w=self.w, scaling=self.scaling)
        line = f"The event is predicted where w′x > {self.cutoff:.5g}. "
        line += f"Mahalanobis distance between the means: {self.mahalanobis:.5g}."
        if self.prior == 0.5 and self.threshold == 0:
            return "Fisher's linear rule", table, [*self.design.notes(), line]
        return "Linear Gaussian rule", table, [*self._notes(), line]


class QuadraticRule(GaussianRule):
    """The Gaussian rule with one covariance for each class."""

    def _check(self) -> None:
        for c, label in enumerate(self.design.outcome.labels):
            self._check_scatter(self._classes == c, 1, f" in class {label}")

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
        size, ee = self._sizes[self._classes], np.empty(self.n_obs)
        for label in (0, 1):
            e = self._deviations[self._classes == label] @ _whitener(self._scatter[label])
            ee[self._classes == label] = np.vecdot(e, e)
        c = size / (size - 1)
        remaining = 1 - c * ee
        kept, divisor = np.maximum(remaining, 1e-6), np.maximum(size - 2, 1)
        log_det_change = np.log(kept) + len(self.design.columns) * np.log((size - 1) / divisor)
        misfit_change = divisor * c**2 * ee / kept - (size - 1) * ee + log_det_change
        return self._mend(self.score() - (2 * self._classes - 1) * misfit_change / 2, remaining)

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        spreads = np.sqrt([np.diag(covariance) for covariance in self.covariances])
        sd = pd.DataFrame(spreads, self.means.index, self.means.columns)
        table = pd.concat([self.means.T.add_prefix("mean "), sd.T.add_prefix("sd ")], axis=1)
        return "Quadratic Gaussian rule", table, self._notes()


def _whitener(scatter: Array) -> Array:
    """A matrix S with SS′ equal to the inverse of `scatter`."""
    spread = np.sqrt(np.diag(scatter))
    return np.linalg.inv(np.linalg.cholesky(scatter / np.outer(spread, spread))).T / spread[:, None]
