"""The Bayes rule of a population whose truth is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from coursekit.common import Array
from coursekit.data.populations import Population
from coursekit.data.quadric import Quadric
from coursekit.models.rule import cost_threshold
from coursekit.report import Report


@dataclass(frozen=True, eq=False, repr=False)
class BayesRule(Report):
    """The rule of least expected cost: class 1 where the true log-odds exceed a threshold."""

    population: Population
    threshold: float

    @property
    def boundary(self) -> Quadric:
        """The score as a function of the features."""
        return self.population.truth.shifted(-self.threshold)

    def score(self, new: Any) -> Array:
        """The true log-odds less the threshold: positive where class 1 is predicted."""
        return self.population.log_odds(new) - self.threshold

    def predict(self, new: Any) -> Array:
        """The predicted class, 0 or 1."""
        score = self.score(new)
        if np.isnan(score).any():
            raise ValueError("The new rows have missing values.")
        return (score > 0).astype(int)

    def _parts(self) -> tuple[str, None, list[str]]:
        shape = "linear" if self.boundary.square is None else "quadratic"
        note = f"Class 1 where η(x) > {expit(self.threshold):.4g}; the boundary is {shape}."
        return "Bayes rule of a simulated population", None, [note]


def bayes_rule(population: Population, costs: Any = (1, 1)) -> BayesRule:
    """The best rule there is, for the `costs` of a false positive and a false negative."""
    return BayesRule(population, cost_threshold(costs))
