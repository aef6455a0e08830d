"""Whether predicted probabilities mean what they say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, expit, logit, ndtri

from coursekit._shared.arguments import check_count
from coursekit._shared.display import Result
from coursekit._shared.types import Array, Label, read_only
from coursekit.data.outcome import as_index
from coursekit.evaluation.roc import describe_event, read_scores
from coursekit.models.collinearity import CollinearityError
from coursekit.models.logistic import LogisticFit, fit_logistic
from coursekit.models.separation import SeparationError

# The splines to try, in order: the quantiles for the knots, and the least size of the rarer class.
SPLINES = (([0.05, 0.35, 0.65, 0.95], 50), ([0.1, 0.5, 0.9], 15), ([0.0, 1.0], 1))
CURVE_COLUMNS = ("predicted", "observed", "lower", "upper")


def natural_spline(t: Array, knots: Array) -> Array:
    """A basis, without the constant, of the cubic splines that are straight beyond the knots."""
    beyond = np.maximum(t - knots[:, None], 0)
    cubes = beyond * beyond * beyond  # several times quicker than a power
    differences = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.vstack([t, differences[:-1] - differences[-1]]).T


def check_probabilities(p: Array) -> None:
    """Refuse numbers outside [0, 1]."""
    if p.min() < 0 or p.max() > 1:
        raise ValueError(
            f"Probabilities lie between 0 and 1, but these run from {p.min():g} to {p.max():g}. "
            "Are they log-odds or percentages?"
        )


def brier_score(y: ArrayLike, probability: ArrayLike, *, event: Label = None) -> float:
    """Compute the Brier score, the mean of (y − p)².

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    probability : array of shape (n,)
        The predicted probabilities of the event.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.

    Returns
    -------
    float
        From 0, for perfect predictions, to 1.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.brier_score([0, 1], [0.5, 1])
    0.125
    """
    y, p, _ = read_scores(y, probability, event)
    check_probabilities(p)
    return float(np.mean((y - p) ** 2))


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """Observed against predicted risk. A slope under 1 means that predictions are too extreme."""

    y: Array
    log_odds: Array
    groups: int
    note: str

    @property
    def table(self) -> pd.DataFrame:
        """By group of predicted risk: size, mean prediction, share of events, its 95% interval.

        Groups are of about equal size, and equal predictions stay together. The interval is
        Clopper and Pearson's.
        """
        shares = np.arange(1, self.groups) / self.groups
        edges = np.quantile(self.log_odds, shares, method="inverted_cdf")
        group = np.unique(edges.searchsorted(self.log_odds), return_inverse=True)[1]
        n, events = np.bincount(group), np.bincount(group, self.y)
        columns = {
            "rows": n,
            "predicted": np.bincount(group, expit(self.log_odds)) / n,
            "observed": events / n,
            "lower": np.where(events > 0, betaincinv(events, n - events + 1, 0.025), 0),
            "upper": np.where(events < n, betaincinv(events + 1, n - events, 0.975), 1),
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(n) + 1, name="group"))

    @property
    def curve(self) -> pd.DataFrame:
        """The smooth calibration curve, with a pointwise 95% Wald interval, at 101 predictions.

        It is a logistic fit on a natural spline of the log-odds: with 4 knots if each class has 50
        observations, 3 if each has 15, and otherwise a line. Ties or separation also lower the
        number. Predictions of exactly 0 or 1 are left out. If no line exists, the table is empty.
        """
        finite = np.isfinite(self.log_odds)
        t, y = self.log_odds[finite], self.y[finite]
        for quantiles, least in SPLINES:
            if min(y.sum(), (~y).sum()) < least:
                continue
            knots = np.quantile(t, quantiles)
            if np.diff(knots).min() <= 1e-9 * np.abs(knots).max():  # equal but for rounding
                continue
            try:
                found = fit_logistic(natural_spline(t, knots), y).estimate
            except (SeparationError, CollinearityError):
                continue
            predicted = np.linspace(expit(t.min()), expit(t.max()), 101)
            grid = logit(predicted).clip(t.min(), t.max())  # an end may have rounded to 0 or 1
            Z = np.column_stack([np.ones(101), natural_spline(grid, knots)]) @ found.basis
            margin = ndtri(0.975) * np.sqrt(np.vecdot(Z @ found.covariance, Z))
            band = expit(Z @ found.theta + np.outer([0, -1, 1], margin))
            return pd.DataFrame(np.vstack([predicted, band]).T, columns=as_index(CURVE_COLUMNS))
        return pd.DataFrame(columns=CURVE_COLUMNS, dtype=float)

    def _require_finite(self, what: str) -> None:
        if np.isinf(self.log_odds).any():
            raise ValueError(
                f"There is no {what}, because some probabilities are exactly 0 or 1. "
                "Pass log_odds= if they were only rounded to that."
            )

    @property
    def in_the_large(self) -> float:
        """The intercept when the slope is fixed at 1; positive if the predictions are too low."""
        from scipy.optimize import brentq  # slow to import

        self._require_finite("calibration-in-the-large")
        t, share = self.log_odds, self.y.mean()
        # The score equation: the shifted probabilities average to the share of events.
        lowest, highest = logit(share) - t.max() - 1, logit(share) - t.min() + 1
        return float(brentq(lambda a: expit(t + a).mean() - share, lowest, highest, maxiter=2000))

    @cached_property
    def fit(self) -> LogisticFit:
        """The logistic regression of the outcome on the predicted log-odds."""
        self._require_finite("calibration slope")
        try:
            return fit_logistic(pd.Series(self.log_odds, name="log_odds"), self.y)
        except (SeparationError, CollinearityError) as problem:
            cause = "all equal" if isinstance(problem, CollinearityError) else "in perfect order"
            raise ValueError(
                f"There is no calibration slope: the predictions are {cause}."
            ) from None

    @property
    def slope(self) -> float:
        """The calibration slope; 1 for perfect predictions."""
        return float(self.fit.coef.iloc[1])

    @property
    def intercept(self) -> float:
        """The intercept that goes with the slope. For too high or too low, see `in_the_large`."""
        return float(self.fit.coef.iloc[0])

    @property
    def observed_over_expected(self) -> float:
        """The number of events over the sum of the predicted probabilities."""
        return float(self.y.sum() / expit(self.log_odds).sum())

    @property
    def brier(self) -> float:
        """The Brier score."""
        return brier_score(self.y, expit(self.log_odds))

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        try:
            line = f"Slope {self.slope:.3f} (standard error {self.fit.std_err.iloc[1]:.3f}), "
            line += f"intercept {self.intercept:z.3f}."
        except ValueError as problem:
            line = str(problem)
        if np.isfinite(self.log_odds).all():
            line += f" Calibration-in-the-large {self.in_the_large:z.3f}."
        overall = f"Observed over expected {self.observed_over_expected:.3f}; "
        overall += f"Brier score {self.brier:.4f}."
        return "Calibration", self.table.round(3), [line, overall, self.note]


def calibration(
    y: ArrayLike,
    probability: ArrayLike | None = None,
    *,
    log_odds: ArrayLike | None = None,
    event: Label = None,
    groups: int = 10,
) -> Calibration:
    """Compare predicted probabilities with the share of events observed.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    probability : array of shape (n,), optional
        The predicted probabilities of the event.
    log_odds : array of shape (n,), optional
        The predicted log-odds, in place of probabilities.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    groups : int
        The number of groups in the table.

    Returns
    -------
    Calibration
        With the `.table` of groups, the smooth `.curve`, the calibration `.in_the_large`, the
        `.slope` with its `.intercept`, and the `.brier` score.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1, 0.5]).draw(200, rng=1)
    >>> round(ck.calibration(y, log_odds=X @ [2, 1]).slope, 2)
    0.54
    >>> round(ck.calibration([0, 1, 0, 1], [0.2, 0.2, 0.2, 0.2]).in_the_large, 3)  # log 4
    1.386
    """
    check_count("groups", groups)
    if (probability is None) == (log_odds is None):
        raise ValueError("Give either the probabilities or log_odds=.")
    y, score, outcome = read_scores(y, probability if log_odds is None else log_odds, event)
    if log_odds is None:
        check_probabilities(score)
    score = logit(score.astype(float)) if log_odds is None else score.astype(float)
    return Calibration(read_only(y), read_only(score), groups, describe_event(y, outcome))
