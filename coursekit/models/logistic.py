"""Logit and probit regression for 0/1 and grouped data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, gammaln, logit, ndtr, ndtri, xlogy

from coursekit._shared import Array, Features, Label, Rows, Table, check_choice, check_share, listed
from coursekit.data.design import read_sample, two_classes
from coursekit.data.outcome import as_index
from coursekit.models.estimate import Estimate, estimate
from coursekit.models.fit_counts import FitCounts
from coursekit.models.left_out import one_step_scores, rough_scores
from coursekit.models.profile import profile_deviance, profile_limits
from coursekit.models.rule import Refits, Rule
from coursekit.models.solver.links import LINKS, LOGIT, Link
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.screening import can_screen
from coursekit.models.stack import solve_all
from coursekit.models.standardisation import standardise
from coursekit.populations.quadric import Quadric


def fit_logistic(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    trials: str | ArrayLike | None = None,
    link: str = "logit",
    firth: bool = False,
) -> "LogisticFit":
    """Fit a logistic regression by maximum likelihood, without a penalty.

    The intercept is added. Rows with a missing value are left out, and the summary names them.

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
    trials : str or array of shape (n,), optional
        For grouped data, the size of each group or its column. The outcome then counts events.
    link : {"logit", "probit"}
        The link function.
    firth : bool
        Whether to use Firth's penalty, whose maximum is finite even under separation.

    Returns
    -------
    LogisticFit
        With `.coef`, `.std_err`, `.conf_int()`, `.odds_ratios()`, `.predict_proba()` and more.

    Raises
    ------
    SeparationError, CollinearityError
        When the likelihood has no maximum, or more than one.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> ck.fit_logistic("disease ~ age + sex", data=heart).coef.round(3).tolist()
    [-4.808, 0.066, 1.499]
    """
    check_choice("link", link, LINKS)
    if firth and link != "logit":
        raise ValueError('Firth\'s estimate is available for link="logit" only.')
    design = two_classes(read_sample(X, y, data, trials, offsets=True), event)
    # Newton's method on the log-likelihood. For that, its score and its Hessian, type
    #     from coursekit.models.solver.objective import Objective
    #     Objective??
    found = estimate(design, LINKS[link], firth)
    design = found.design.owned()  # only now, so that this copy and the solver's never coexist
    return LogisticFit(design, replace(found, design=design))


@dataclass(frozen=True, eq=False, repr=False)
class LogisticFit(Rule):
    """A fitted logit or probit model. As a rule, it predicts the event where x′β̂ > 0."""

    estimate: Estimate

    @property
    def link(self) -> Link:
        """The link function."""
        return self.estimate.link

    @property
    def firth(self) -> bool:
        """Whether this is Firth's estimate."""
        return self.estimate.firth

    def require_maximum_likelihood(self, what: str) -> None:
        """Refuse to attach to Firth's estimate something that is derived for another."""
        if self.firth:
            raise ValueError(
                f"{what} belongs to a maximum-likelihood fit, and this is Firth's estimate. Use "
                "conf_int(), p_values or likelihood_ratio_test(fit, hypothesis), which take "
                "its penalty into account."
            )

    # Coefficients

    @property
    def names(self) -> pd.Index:
        """The names of the coefficients."""
        name = "(Intercept)" if "Intercept" in self.design.columns else "Intercept"
        first = (name,) if self.design.encoder.intercept else ()
        return as_index(first + self.design.columns)

    @property
    def coef(self) -> pd.Series:
        """The estimates, intercept first."""
        return pd.Series(
            self.estimate.basis @ self.estimate.theta, self.names, name="coef", copy=False
        )

    @property
    def cov(self) -> pd.DataFrame:
        """The estimated covariance of the coefficients, (X′ŴX)⁻¹."""
        basis = self.estimate.basis
        return pd.DataFrame(basis @ self.estimate.covariance @ basis.T, self.names, self.names)

    @property
    def std_err(self) -> pd.Series:
        """The standard errors, from the expected information at the estimate."""
        basis = self.estimate.basis
        variance = np.vecdot(basis @ self.estimate.covariance, basis)
        return pd.Series(np.sqrt(variance), self.names, name="std_err", copy=False)

    @property
    def z_values(self) -> pd.Series:
        """Each estimate over its standard error."""
        self.require_maximum_likelihood("A Wald statistic")
        z = self.coef.to_numpy() / self.std_err.to_numpy()
        return pd.Series(z, self.names, name="z", copy=False)

    @property
    def p_values(self) -> pd.Series:
        """Two-sided Wald p-values; for Firth's estimate, penalised likelihood-ratio ones."""
        if not self.firth:
            return (2 * ndtr(-self.z_values.abs())).rename("p_value")
        return pd.Series(chdtrc(1, self._rises_at_zero), self.names, name="p_value")

    @cached_property
    def _rises_at_zero(self) -> Array:
        p = len(self.names)
        return profile_deviance(self.estimate, np.arange(p), np.zeros(p))

    @property
    def table(self) -> pd.DataFrame:
        """The table of the summary, at full precision."""
        wald = [] if self.firth else [self.z_values]
        return pd.concat([self.coef, self.std_err, *wald, self.p_values], axis=1)

    def conf_int(self, method: str = "profile", level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals, "profile" (exact roots) or "wald", as columns lower and upper."""
        check_choice("method", method, ["profile", "wald"])
        check_share("level", level)
        if method == "profile":
            limits = profile_limits(self.estimate, level)
            return pd.DataFrame(limits, self.names, ["lower", "upper"])
        self.require_maximum_likelihood("A Wald interval")
        coef, margin = self.coef, ndtri((1 + level) / 2) * self.std_err
        return pd.DataFrame({"lower": coef - margin, "upper": coef + margin})

    def odds_ratios(self, method: str = "profile", level: float = 0.95) -> pd.DataFrame:
        """exp(βⱼ) for each feature, with its interval: the factor on the odds for one unit more."""
        if self.link is not LOGIT:
            raise ValueError("A probit coefficient is not a log odds ratio. Fit the logit link.")
        table = pd.concat([self.coef.rename("odds_ratio"), self.conf_int(method, level)], axis=1)
        with np.errstate(over="ignore"):
            return np.exp(table.iloc[int(self.design.encoder.intercept) :])

    def profile(self, name: str, values: Any) -> Array:
        """The rise in deviance when one coefficient is held at each value and the rest refitted."""
        found = self.design.encoder.positions(name) or ()
        name = self.design.columns[found[0]] if len(found) == 1 else name
        if name not in self.names:
            raise ValueError(f"There is no coefficient {name!r}; there are {listed(self.names)}.")
        values = np.array(values, dtype=float, ndmin=1)
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise ValueError("values must be a list of finite numbers.")
        positions = np.full(len(values), self.names.get_loc(name))
        return profile_deviance(self.estimate, positions, values)

    # Fit

    def _deviance_terms(self, t: Array) -> Array:
        y = self.design.y
        saturated = xlogy(y, y) + xlogy(1 - y, 1 - y)
        fitted = y * self.link.log_probability(t) + (1 - y) * self.link.log_probability(-t)
        return np.maximum(2 * self.design.counts * (saturated - fitted), 0)

    @cached_property
    def deviance(self) -> float:
        """Twice the fall in log-likelihood from the model that fits every row exactly."""
        return float(self._deviance_terms(self.score()).sum())

    @property
    def null_deviance(self) -> float:
        """The deviance with every slope zero."""
        design = self.design
        t = np.zeros(self.n_obs) if design.offset is None else design.offset
        if design.encoder.intercept:
            ones = np.ones((1, self.n_obs))
            only_intercept = Objective(ones, design.y, design.trials, self.link, offset=t)
            t = t + solve(only_intercept, np.full((1, 1), -t.mean())).coef[0]
        return float(self._deviance_terms(t).sum())

    @property
    def deviance_residuals(self) -> Array:
        """The root of each row's deviance term, with the sign of y − p̂."""
        t, y, probability = self.score(), self.design.y, self.link.probability
        excess = y * probability(-t) - (1 - y) * probability(t)  # y − p, to the last digit
        return np.copysign(np.sqrt(self._deviance_terms(t)), excess)

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at the estimate, with the binomial coefficients of grouped data."""
        n, y = self.design.counts, self.design.y
        ways = gammaln(n + 1) - gammaln(n * y + 1) - gammaln(n * (1 - y) + 1)
        saturated = n * (xlogy(y, y) + xlogy(1 - y, 1 - y))
        return float((ways + saturated).sum() - self.deviance / 2)

    @property
    def aic(self) -> float:
        """Akaike's criterion: −2 log-likelihood + 2 × the number of coefficients."""
        self.require_maximum_likelihood("AIC")
        return -2 * self.log_likelihood + 2 * len(self.names)

    @property
    def df_residual(self) -> int:
        """Rows minus coefficients."""
        return self.n_obs - len(self.names)

    # Prediction

    @cached_property
    def boundary(self) -> Quadric:
        coef, intercept = self.estimate.basis @ self.estimate.theta, self.design.encoder.intercept
        slopes = coef[intercept:]
        return Quadric(coef[0] if intercept else 0.0, slopes, np.zeros(len(slopes)))

    def score(self, new: Rows | None = None) -> Array:
        """The linear predictor x′β̂, with any offset: positive where the event is predicted."""
        return self._features_and_score(new)[1]

    def _features_and_score(self, new: Rows | None) -> tuple[Array, Array]:
        X, offset = self.design.X, self.design.offset
        if new is not None:
            X, offset = self.design.encoder.with_offset(new)
        return X, self.boundary(X) if offset is None else self.boundary(X) + offset

    def log_odds(self, new: Rows | None = None) -> Array:
        """The log-odds of the event. For the probit link this is not x′β̂, which is `score`."""
        return self.link.log_odds(self.score(new))

    def predict_proba(self, new: Rows | None = None) -> Array:
        """The probability of the event for new rows, or for the rows used."""
        return self.link.probability(self.score(new))

    def predict(self, new: Rows | None = None, cutoff: float = 0.5) -> Array:
        """The predicted label: the event where its probability is above the cut-off."""
        check_share("cutoff", cutoff)
        return self._label(self.log_odds(new) - logit(cutoff))

    def predict_interval(self, new: Rows | None = None, level: float = 0.95) -> pd.DataFrame:
        """x′β̂ with its standard error, and the probability with the Wald interval they give."""
        self.require_maximum_likelihood("A Wald interval")
        check_share("level", level)
        X, t = self._features_and_score(new)
        Z = np.column_stack([np.ones((len(X), int(self.design.encoder.intercept))), X])
        Z = Z @ self.estimate.basis
        std_err = np.sqrt(np.vecdot(Z @ self.estimate.covariance, Z))
        margin, probability = ndtri((1 + level) / 2) * std_err, self.link.probability
        columns = {
            "log_odds" if self.link is LOGIT else "probit": t,
            "std_err": std_err,
            "probability": probability(t),
            "lower": probability(t - margin),
            "upper": probability(t + margin),
        }
        labelled = new.index if isinstance(new, pd.DataFrame) else None
        return pd.DataFrame(columns, index=self.design.rows if new is None else labelled)

    # Refitting, for the error estimates

    def ungrouped(self) -> "LogisticFit":
        if self.design.trials is None:
            return self
        design = self.design.ungrouped()
        return LogisticFit(design, estimate(design, self.link, self.firth))

    def _weighted(self, weights: Array) -> tuple[Objective, Array]:
        """The objective of refits with those row weights (m, n), and where they start."""
        design, intercept = self.design, self.design.encoder.intercept
        Z, centre, spread = standardise(design.X, intercept)
        start = np.zeros((len(weights), len(Z)))
        if not self.firth:  # whose objective may have several peaks, so it starts as a fresh fit
            start[:, 0] = self.boundary.constant + self.boundary.linear @ centre
            start[:, intercept:] = self.boundary.linear * spread
        weights = weights if design.trials is None else weights * design.trials
        return Objective(
            Z, design.y, weights, self.link, firth=self.firth, offset=design.offset
        ), start

    def _solved(self, objective: Objective, start: Array) -> Refits:
        intercept = self.design.encoder.intercept
        solution, separated, collinear = solve_all(objective, start, intercept, suprema=False)
        return Refits(objective.linear_predictor(solution.coef), FitCounts.of(separated, collinear))

    def refit(self, weights: Array) -> Refits:
        return self._solved(*self._weighted(weights))

    def refit_to_classify(self, weights: Array) -> Refits:
        objective, start = self._weighted(weights)
        if not can_screen(objective, len(start)):
            return self._solved(objective, start)
        start, scores, doubtful = rough_scores(objective, start)
        counts = FitCounts(int((~doubtful).sum()))
        if doubtful.any():
            refits = self._solved(objective.take(doubtful), start[doubtful])
            scores[doubtful], counts = np.sign(refits.scores), counts + refits.counts
        return Refits(scores, counts)

    def classify_left_out(self) -> Refits | None:
        if self.firth or self.link is not LOGIT or self.design.trials is not None:
            return None
        fit = self.estimate
        scores, error = one_step_scores(fit.objective, fit.theta, fit.covariance)
        doubtful = np.abs(scores) <= error
        if not doubtful.any():
            return Refits(scores, FitCounts(self.n_obs))
        refits = self.test_on(np.where(doubtful, np.arange(self.n_obs), -1))
        counts = replace(refits.counts, fits=self.n_obs)
        return Refits(np.where(doubtful, refits.scores, scores), counts)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        name = "Logistic regression" if self.link is LOGIT else "Probit regression"
        if self.firth:
            note = "The p-values are from penalised likelihood-ratio tests."
            return f"{name}, Firth's estimate", self.table, [*self.design.notes(), note]
        note = (
            f"Deviance {self.deviance:.3f} on {self.df_residual} degrees of freedom; "
            f"null deviance {self.null_deviance:.3f}; AIC {self.aic:.3f}."
        )
        return f"{name} by maximum likelihood", self.table, [*self.design.notes(), note]
