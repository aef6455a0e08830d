"""Any learning method as a rule, so that the error estimates apply to it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import Array, Features, Label, Rows, Table
from coursekit._shared.parallel import progress
from coursekit.data.design import read_sample, two_classes
from coursekit.data.encoding import select
from coursekit.models.fit_counts import FitCounts
from coursekit.models.rule import Refits, Rule

Predictor = Callable[[Array], ArrayLike]


class Estimator(Protocol):
    """A classifier in scikit-learn's style."""

    def fit(self, X: Any, y: Any) -> Any: ...
    def predict(self, X: Any) -> Any: ...


def fit_rule(
    learner: Callable[[Array, Array], Predictor] | Estimator,
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
) -> "CustomRule":
    """Fit a method of your own, so that the error estimates apply to it.

    Parameters
    ----------
    learner : function or scikit-learn classifier
        A function of features (n, k) and 0/1 classes (n,) that returns a function from new features
        to 0/1 predictions. A classifier or pipeline gets named columns. Text columns are dummy
        coded first, unless it has a ColumnTransformer or an encoder of its own.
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
    CustomRule
        A rule with `.predict`.

    Examples
    --------
    >>> import coursekit as ck
    >>> def above_the_mean(X, y):
    ...     return lambda new: new[:, 0] > X[:, 0].mean()
    >>> ck.fit_rule(above_the_mean, [1, 2, 8, 9], [0, 0, 1, 1]).predict([3, 7]).tolist()
    [0, 1]
    """
    sample = read_sample(X, y, data)
    design, table = two_classes(sample, event).owned(), None
    plain_columns = set(design.encoder.terms) == set(design.encoder.variables)
    if sample.table is not None and plain_columns and _codes_its_own_columns(learner):
        table = sample.table.copy()
    rule = CustomRule(design, deepcopy(learner), table)
    rule.score()  # so that a fault in the learner shows now
    return rule


def _codes_its_own_columns(learner: Any) -> bool:
    """Whether a pipeline has a ColumnTransformer or an encoder, which need the text columns."""
    parameters = learner.get_params() if hasattr(learner, "get_params") else {}
    return any(name.endswith(("__transformers", "__categories")) for name in parameters)


@dataclass(frozen=True, eq=False, repr=False)
class CustomRule(Rule):
    """A rule known only by its predictions; its score is +1 or −1."""

    learner: Any
    table: pd.DataFrame | None  # given to the learner in place of the design's features

    def _inputs(self, new: Any = None) -> Any:
        """Rows as the learner takes them: a function gets an array, an estimator named columns."""
        encoder = self.design.encoder
        if self.table is not None and new is None:
            return self.table
        if self.table is not None and (table := encoder.as_table(new)) is not None:
            return select(table, self.table.columns).infer_objects()
        X = self.design.features(new)
        named = encoder.named and hasattr(self.learner, "fit")
        return pd.DataFrame(X, columns=encoder.columns) if named else X

    def _learn(self, counts: Array) -> Predictor:
        rows = np.repeat(np.arange(self.n_obs), counts.astype(int))
        X, y = self._inputs().take(rows, axis=0), self.codes[rows]
        if hasattr(self.learner, "fit"):
            return deepcopy(self.learner).fit(X, y).predict
        return self.learner(X, y)

    @cached_property
    def predictor(self) -> Predictor:
        """What the learner made of all the rows."""
        return self._learn(np.ones(self.n_obs))

    def score(self, new: Rows | None = None) -> Array:
        X = self._inputs(new)
        return _signs(self.predictor, X, ~np.asarray(pd.isna(X)).any(axis=1))

    def refit(self, weights: Array) -> Refits:
        X = self._inputs()  # only rows left out are ever looked at
        each = progress(weights, len(weights), "Refitting your rule")
        scores = [_signs(self._learn(counts), X, counts == 0) for counts in each]
        return Refits(np.array(scores), FitCounts(len(weights)))

    def _summary(self) -> tuple[str, None, list[str]]:
        return "A rule of your own", None, self.design.notes()


def _signs(predictor: Predictor, X: Any, wanted: Any) -> Array:
    """+1 or −1 for the wanted rows, and NaN for the others."""
    signs = np.full(len(X), np.nan)
    if wanted.any():
        predicted = np.asarray(predictor(X[wanted]))
        if predicted.shape != (wanted.sum(),) or not np.isin(predicted, [0, 1]).all():
            raise ValueError("The learner must predict one 0 or 1 (or boolean) for each row.")
        signs[wanted] = 2.0 * predicted - 1
    return signs
