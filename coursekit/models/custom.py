"""Any learning method as a rule, so that the error estimates apply to it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from coursekit.common import Array
from coursekit.data.design import make_design
from coursekit.models.rule import Refits, Rule


def fit_rule(learner: Any, X: Any, y: Any, *, event: Any = None) -> "CustomRule":
    """Fit a method of your own to a formula and a table, or to features and labels.

    `learner` is a function of features (n, k) and 0/1 classes (n,) that returns a function from
    new features to 0/1 predictions. A scikit-learn classifier or pipeline will do as well.

    >>> def above_the_mean(X, y):
    ...     return lambda new: new[:, 0] > X[:, 0].mean()
    >>> fit_rule(above_the_mean, [1, 2, 8, 9], [0, 0, 1, 1]).predict([3, 7])
    array([0, 1])
    """
    design = make_design(X, y, event)
    if hasattr(learner, "fit"):
        template = deepcopy(learner)

        def learner(X: Array, y: Array) -> Callable[[Array], Any]:
            return deepcopy(template).fit(X, y).predict

    return CustomRule(design, learner, learner(design.X.copy(), design.y.astype(int)))


@dataclass(frozen=True, eq=False, repr=False)
class CustomRule(Rule):
    """A rule known only by its predictions; its score is +1 or −1."""

    learner: Callable[[Array, Array], Callable[[Array], Any]]
    predictor: Callable[[Array], Any]

    def score(self, new: Any = None) -> Array:
        X = self.design.features(new)
        complete, score = ~np.isnan(X).any(axis=1), np.full(len(X), np.nan)
        score[complete] = _signs(self.predictor, X[complete])
        return score

    def _learn(self, counts: Array) -> Callable[[Array], Any]:
        rows = np.repeat(np.arange(self.n_obs), counts.astype(int))
        return self.learner(self.design.X[rows], self.design.y[rows].astype(int))

    def refit(self, weights: Array) -> Refits:
        scores = np.full(weights.shape, np.nan)  # only rows left out are ever looked at
        for score, counts in zip(scores, weights, strict=True):
            score[counts == 0] = _signs(self._learn(counts), self.design.X[counts == 0])
        return Refits(scores)

    def _parts(self) -> tuple[str, None, list[str]]:
        return "A rule of your own", None, self.design.notes()


def _signs(predictor: Callable[[Array], Any], X: Array) -> Array:
    if not len(X):
        return np.empty(0)
    predicted = np.asarray(predictor(X))
    if predicted.shape != (len(X),) or not np.isin(predicted, [0, 1]).all():
        raise ValueError("The learner's predictions must be one 0 or 1 (or boolean) for each row.")
    return 2.0 * predicted - 1
