"""Populations fitted to pilot data, with the pilot's optimism taken out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import entr, expit

from coursekit._shared import Array, Features, Label, Result, Rows, Seed, Table
from coursekit.data.design import Design, make_design
from coursekit.data.encoding import Encoder
from coursekit.models.estimate import estimate
from coursekit.models.logistic import LogisticFit
from coursekit.models.solver.links import LOGIT
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.models.standardisation import standardise
from coursekit.populations.quadric import Quadric
from coursekit.populations.two_classes import Population
from coursekit.sample_size.studies import PairEvaluator


@dataclass(frozen=True, eq=False, repr=False)
class PilotPopulation(Population, Result):
    """The pilot's rows drawn with replacement, and classes drawn from its shrunken model."""

    design: Design
    coef: Array  # intercept first
    shrinkage: float
    tested: Array | None  # if set, only these columns were shrunk
    weakening: float = 1.0  # the part of the shrinkage that allows for a search

    @property
    def encoder(self) -> Encoder:
        """How the pilot's features were coded."""
        return self.design.encoder

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self.design.columns

    @property
    def class_names(self) -> tuple[Label, ...]:
        return tuple(self.design.outcome.labels)

    @cached_property
    def truth(self) -> Quadric:
        return Quadric(self.coef[0], self.coef[1:], np.zeros(len(self.coef) - 1))

    @cached_property
    def _risks(self) -> Array:
        return expit(self.truth(self.design.X))

    def _reference_points(self, count: int) -> tuple[Array, Array]:
        X = self.design.X
        if len(X) > 4 * count:
            X = X[np.random.default_rng(0).choice(len(X), 4 * count, replace=False)]
        return X, np.ones(len(X))

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        rows = rng.integers(len(self._risks), size=n)
        return self.design.X[rows], (rng.random(n) < self._risks[rows]).astype(int)

    def _draw_given(self, y: Array, rng: np.random.Generator) -> Array:
        rows = np.empty(len(y), int)
        for label, chances in enumerate([1 - self._risks, self._risks]):
            rows[y == label] = rng.choice(
                len(chances), (y == label).sum(), p=chances / chances.sum()
            )
        return self.design.X[rows]

    @property
    def auc(self) -> float:
        """The AUC of the population's Bayes rule."""
        return PairEvaluator(self.reference_rows()).best_auc

    def _scaled(self, share: float) -> "PilotPopulation":
        coef = _with_intercept(self.design, share * self.coef[1:])
        return replace(
            self, coef=coef, shrinkage=share * self.shrinkage, weakening=share * self.weakening
        )

    def weakened_to(self, auc: float) -> "PilotPopulation":
        """The population with its slopes scaled down until its AUC is at most this."""
        if not 0 <= auc <= 1:
            raise ValueError(f"auc must lie from 0 to 1, but is {auc!r}.")
        if auc >= self.auc:
            return self
        if auc <= 0.501:
            return self._scaled(0)
        return self._scaled(brentq(lambda s: self._scaled(s).auc - auc, 0, 1, xtol=1e-5))

    def for_testing(self, tested: Array) -> "PilotPopulation":
        """The population in which the effect of some columns, given the rest, is shrunk."""
        return _shrunken(self.design, tested)._scaled(self.weakening)

    def replicate(self, rng: Seed) -> "PilotPopulation":
        """The population that another pilot of the same size might have suggested."""
        generator, y = np.random.default_rng(rng), np.zeros(1)
        while y.min() == y.max():
            y = (generator.random(len(self._risks)) < self._risks).astype(float)
        return _shrunken(replace(self.design, y=y), self.tested)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        table = pd.DataFrame({"coef": self.coef}, ["Intercept", *self.names])
        note = f"Firth's slopes were multiplied by {self.shrinkage:.3f} to remove their optimism."
        if self.shrinkage == 1:
            note = "These are Firth's slopes, which needed no further shrinking."
        return "Simulated population, fitted to a pilot", table, [note, *self.design.notes()]


def fit_population(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    auc: float | None = None,
) -> PilotPopulation:
    """Fit a two-class population to a pilot, with the pilot's optimism removed.

    A likelihood-ratio statistic χ² exceeds the true signal by its degrees of freedom, on average.
    So Firth's slopes are shrunk until the population's signal is at most χ² − df. The prevalence
    stays that of the pilot.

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
    auc : float, optional
        The nested AUC, if the features were chosen on these rows. The population is made no
        stronger than this.

    Returns
    -------
    PilotPopulation
        It draws the pilot's rows, and their classes from the shrunken model.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1, 0.5]).draw(200, rng=1)
    >>> round(ck.sample_size.fit_population(X, y).auc, 2)
    0.74
    """
    design = make_design(X, y, data, event)
    if not design.encoder.intercept or not design.columns:
        raise ValueError("A population needs an intercept and at least one feature.")
    population = _shrunken(design, None)
    return population if auc is None else population.weakened_to(auc)


def _with_intercept(design: Design, slopes: Array) -> Array:
    """Slopes, behind the intercept that keeps the pilot's prevalence."""
    t, share = design.X @ slopes, design.y.mean()
    intercept = brentq(lambda a: expit(a + t).mean() - share, -t.max() - 40, 40 - t.min())
    return np.append(intercept, slopes)


def _shrunken(design: Design, tested: Array | None) -> PilotPopulation:
    X = design.X
    fit = LogisticFit(design, estimate(design, LOGIT, firth=True, all_peaks=False))
    signal = max(fit.null_deviance - fit.deviance, 1e-300)
    slopes, null, statistic, df = fit.boundary.linear, np.zeros(X.shape[1]), signal, X.shape[1]
    if tested is not None:
        rows, df = np.eye(len(tested) + 1)[1:][tested], int(tested.sum())
        held = fit.estimate.constrained(rows[None], np.zeros((1, df)), all_peaks=False)
        null = (fit.estimate.basis @ held.coef[0])[1:] * ~tested
        statistic = max(2 * (fit.estimate.value - held.value[0]), 1e-300)
    rest = standardise(X[:, :0] if tested is None else X[:, ~tested]).Z

    def coefficients(share: float) -> Array:
        return _with_intercept(design, null + share * (slopes - null))

    def surplus(share: float) -> float:
        """The signal that a pilot from this population would hold, less that estimated."""
        coef = coefficients(share)
        risk = expit(coef[0] + X @ coef[1:])
        without = solve(Objective(rest, risk, precision=1e-9), np.zeros((1, len(rest)))).value[0]
        return -2 * float(without + (entr(risk) + entr(1 - risk)).sum()) - (statistic - df)

    if statistic <= df + 1e-3:
        shrinkage = 0.0
    else:
        shrinkage = 1.0 if surplus(1) <= 0 else brentq(surplus, 0, 1, xtol=1e-6)
    return PilotPopulation(design, coefficients(shrinkage), shrinkage, tested)
