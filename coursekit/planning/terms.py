"""Checking a model for curves and interactions, and adding the columns that they need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from coursekit._shared import Array
from coursekit.data.encoding import Encoder, encode, plain_encoder
from coursekit.evaluation.calibration import natural_spline
from coursekit.evaluation.roc import mann_whitney
from coursekit.models.collinearity import TOLERANCE
from coursekit.models.fit_counts import WEAK_PRIOR_SD
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.starting import discriminant_start
from coursekit.models.standardisation import standardise

# For all the terms of one check together. It is generous: a needless term costs a few patients,
# but no number of patients makes up for a missing one.
LEVEL = 0.1
SEARCH_LEVEL = 0.01  # stricter, since nested validation does not repeat this choice
MAX_CHECKED = 12  # features whose products are tried
MIN_AUC_GAIN = 0.02  # that a curve must bring to matter in the search


@dataclass(frozen=True, eq=False)
class Term:
    """A curve in one feature, as a natural spline with three knots, or the product of two."""

    features: tuple[str, ...]
    encoder: Encoder = field(repr=False)  # of those features
    centre: Array = field(repr=False)  # of their columns
    knots: Array | None = None
    p_value: float = 1.0  # multiplied by the number of terms tried

    @property
    def name(self) -> str:
        """In words."""
        kind = "the interaction of" if self.knots is None else "a curve in"
        return f"{kind} {' and '.join(self.features)}"

    @property
    def label(self) -> str:
        """Among the terms of a model. A curve belongs to its feature, so a search takes both."""
        return " × ".join(self.features)

    def spline(self, table: pd.DataFrame) -> Array:
        """Of a curve: the feature itself, and the column that bends it."""
        assert self.knots is not None
        return natural_spline(table[self.features[0]].to_numpy(float), self.knots)

    def columns(self, table: pd.DataFrame) -> Array:
        """The columns that it adds to those of its features."""
        if self.knots is not None:
            return self.spline(table)[:, 1:]
        X = self.encoder(table) - self.centre
        first, second = (X[:, self.encoder.terms[name]] for name in self.features)
        return (first[:, :, None] * second[:, None]).reshape(len(X), -1)

    def column_names(self) -> list[str]:
        """The names of those columns."""
        if self.knots is not None:
            return [f"{self.features[0]} (curve)"]
        names = np.array(self.encoder.columns)
        first, second = (names[list(self.encoder.terms[name])] for name in self.features)
        return [f"{a} × {b}" for a in first for b in second]


def curves(table: pd.DataFrame) -> list[Term]:
    """A curve for each feature that has enough different values."""
    found = []
    for name, column in table.select_dtypes("number").items():
        x = column.to_numpy(float)
        knots = np.quantile(x, [0.1, 0.5, 0.9])
        if not np.diff(knots).all():
            knots = np.quantile(np.unique(x), [0.1, 0.5, 0.9])
        if len(np.unique(x)) > 2:
            found.append(Term((name,), plain_encoder([name]), np.zeros(1), knots))
    return found


def interactions(table: pd.DataFrame) -> list[Term]:
    """The product of each two features. Numbers are centred, so that it does not repeat them."""
    found = []
    for pair in combinations(table.columns[:MAX_CHECKED], 2):
        X, encoder = encode(table[list(pair)])
        found.append(Term(pair, encoder, np.median(X, axis=0)))
    return found


def independent_columns(X: Array) -> Array:
    """The columns that are neither constant nor a linear function of earlier ones."""
    basis, kept = np.empty((0, len(X))), list[int]()
    for j, z in enumerate(standardise(X).Z[1:] / np.sqrt(len(X))):
        for _ in range(2):  # the second pass removes the rounding of the first
            z = z - (basis @ z) @ basis
        if (length := np.linalg.norm(z)) > 10 * TOLERANCE:
            basis, kept = np.vstack([basis, z / length]), [*kept, j]
    return np.array(kept, int)


def _fit(X: Array, y: Array) -> tuple[float, int, Array]:
    """The log-likelihood, the number of slopes and the log-odds; finite even under separation."""
    Z = standardise(X[:, independent_columns(X)]).Z
    objective = Objective(Z, y, precision=WEAK_PRIOR_SD**-2)
    solution = solve(objective, discriminant_start(Z, y)[None], 1e-6)
    return float(solution.value[0]), len(Z) - 1, solution.coef[0] @ Z


def _p_value(smaller: tuple[float, int, Array], larger: tuple[float, int, Array]) -> float:
    """Of the likelihood-ratio test."""
    df = larger[1] - smaller[1]
    return float(chdtrc(df, max(2 * (larger[0] - smaller[0]), 0))) if df else 1.0


def missing_terms(X: Array, y: Array, table: pd.DataFrame, tried: Sequence[Term]) -> list[Term]:
    """Add to the model X the most significant term, for as long as there is one."""
    columns, found = {term: term.columns(table) for term in tried}, []
    while columns:
        current = _fit(X, y)
        p = {term: _p_value(current, _fit(np.hstack([X, new]), y)) for term, new in columns.items()}
        best = min(p, key=p.__getitem__)
        if p[best] * len(tried) >= LEVEL:
            break
        X = np.hstack([X, columns.pop(best)])
        found.append(replace(best, p_value=p[best] * len(tried)))
    return found


def turning_curves(
    tried: Sequence[Term], splines: Sequence[Array], codes: Array, pairs: Sequence[tuple[int, int]]
) -> list[Term]:
    """Those of the curves that turn, as a U does, for some pair of classes.

    A search that ranks straight lines by their AUC would overlook these features.
    """
    found = []
    for term, spline in zip(tried, splines, strict=True):
        for pair in pairs:
            rows = np.isin(codes, pair)
            y = (codes[rows] == pair[1]).astype(float)
            curved = _fit(spline[rows], y)
            straight_auc = 0.5 + abs(mann_whitney(y, spline[rows, 0]) - 0.5)
            if mann_whitney(y, curved[2]) > straight_auc + MIN_AUC_GAIN:
                p_value = _p_value(_fit(spline[rows, :1], y), curved) * len(tried) * len(pairs)
                if p_value < SEARCH_LEVEL:
                    found.append(replace(term, p_value=p_value))
                    break
    return found


@dataclass(frozen=True, eq=False)
class Extended:
    """Turns a table into the columns of a model: those of `base`, then those of the terms."""

    base: Callable[[pd.DataFrame], Array]
    terms: Sequence[Term]

    def __call__(self, table: pd.DataFrame) -> Array:
        return np.hstack([self.base(table), *(term.columns(table) for term in self.terms)])


def with_terms(encoder: Encoder, terms: Sequence[Term]) -> Encoder:
    """The encoder with the columns of more terms."""
    columns, groups = encoder.columns, dict(encoder.terms)
    for term in terms:
        new = range(len(columns), len(columns) + len(term.column_names()))
        columns = (*columns, *term.column_names())
        groups[term.label] = (*groups.get(term.label, ()), *new)
    recipe = Extended(encoder, tuple(terms))
    return replace(encoder, columns=columns, terms=groups, recipe=recipe) if terms else encoder
