"""Fitting panels of features to one training set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coursekit._shared import Array
from coursekit.models.fit_counts import FitCounts
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.starting import start_from_moments
from coursekit.models.stack import solve_all
from coursekit.models.standardisation import Standardised, standardise
from coursekit.populations.quadric import weighted_sum
from coursekit.selection.search_space import SearchSpace


def with_intercept(columns: Array) -> Array:
    """The rows of the standardised features that panels with those columns (m, k) use."""
    return np.column_stack([np.zeros(len(columns), int), columns + 1])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training rows, standardised once, to which any panels can be fitted."""

    features: Standardised
    y: Array

    @classmethod
    def of(cls, X: Array, y: Array) -> "TrainingSet":
        """From features (n, k) and 0/1 classes."""
        return cls(standardise(X), y.astype(float))

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        Z = self.features.Z
        return Z @ Z.T / len(self.y), Z @ self.y / len(self.y)

    def start(self, rows: Array) -> Array:
        """Starting values (m, p) for the panels that use those rows (m, p) of the features."""
        gram, moment = self._moments
        return start_from_moments(gram[rows[:, :, None], rows[:, None]], moment[rows])

    def fit(self, columns: Array) -> tuple[Array, FitCounts]:
        """Standardised coefficients of the panels whose columns are the rows of `columns`."""
        rows = with_intercept(columns)
        objective = Objective(self.features.Z[rows], self.y)
        solution, separated, collinear = solve_all(objective, self.start(rows))
        return solution.coef, FitCounts.of(separated, collinear)


@dataclass(frozen=True, eq=False)
class PanelModel:
    """One logistic model on one panel, in the original units."""

    features: tuple[str, ...]
    columns: Array
    coef: Array  # intercept first
    counts: FitCounts

    def log_odds(self, X: Array) -> Array:
        """For rows of all the columns, of which it reads its own."""
        return self.coef[0] + weighted_sum(X.T[self.columns], self.coef[1:])


def fit_panel(space: SearchSpace, panel: Sequence[int], X: Array, y: Array) -> PanelModel:
    """Fit one panel; the weak prior steps in where there is no estimate."""
    columns = np.array([c for j in panel for c in space.columns[j]])
    training = TrainingSet.of(X[:, columns], y)
    [coef], counts = training.fit(np.arange(len(columns))[None])
    names = tuple(space.names[j] for j in panel)
    return PanelModel(names, columns, training.features.basis @ coef, counts)
