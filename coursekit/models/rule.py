"""What every fitted two-class rule can do, and what the error estimates ask of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coursekit.common import Array, check_positive
from coursekit.data.design import Design
from coursekit.data.quadric import Quadric
from coursekit.report import Report

BATCH = 2**20  # row weights held at once, so that no n × n array is ever built


class Refits(NamedTuple):
    """Scores from refitted rules, and how many refits had no unique finite estimate."""

    scores: Array
    separated: int = 0
    collinear: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Rule(Report):
    """A rule fitted to a design. It predicts the event where its score is positive."""

    design: Design

    @property
    def boundary(self) -> Quadric:
        """The score as a function of the features."""
        raise NotImplementedError

    def refit(self, weights: Array) -> Refits:
        """Refit m times, counting each row as often as `weights` (m, n) says; score every row."""
        raise NotImplementedError

    def refit_notes(self, separated: int, collinear: int, fits: int) -> list[str]:
        """What a summary should say about refits that had no unique finite estimate."""
        return []

    def ungrouped(self) -> "Rule":
        """The same rule on data with one row for each observation."""
        return self

    @property
    def n_obs(self) -> int:
        """The number of rows used."""
        return len(self.design.y)

    @property
    def event(self) -> Any:
        """The label of class 1."""
        return self.design.outcome.event

    def score(self, new: Any = None) -> Array:
        """The score of new rows, or of the rows used: positive where the event is predicted."""
        return self.boundary(self.design.features(new))

    def predict(self, new: Any = None) -> Array:
        """The predicted label of new rows, or of the rows used; NaN for an incomplete row."""
        return self._label(self.score(new))

    def _label(self, score: Array) -> Array:
        labels = self.design.outcome.labels[(score > 0).astype(int)]
        missing = np.isnan(score)
        return np.where(missing, np.nan, labels.astype(object)) if missing.any() else labels

    def leave_one_out(self) -> Refits:
        """Each row's score under the rule fitted to all the other rows."""
        return self._without_each(np.arange(self.n_obs))

    def _without_each(self, rows: Array) -> Refits:
        scores, separated, collinear = np.empty(len(rows)), 0, 0
        for batch in batches(len(rows), self.n_obs):
            left_out = rows[batch, None] == np.arange(self.n_obs)
            refits = self.refit(1.0 - left_out)
            scores[batch] = refits.scores[left_out]
            separated, collinear = separated + refits.separated, collinear + refits.collinear
        return Refits(scores, separated, collinear)


def batches(fits: int, rows: int) -> Iterator[slice]:
    """Cut a run of fits into batches whose row weights are of bounded size."""
    size = max(BATCH // rows, 1)
    return (slice(first, min(first + size, fits)) for first in range(0, fits, size))


def cost_threshold(costs: Any) -> float:
    """The log-odds above which to predict the event, for costs (false positive, false negative)."""
    if np.shape(costs) != (2,):
        raise ValueError(f"costs must be (false positive, false negative), but is {costs!r}.")
    for cost in costs:
        check_positive("each cost", cost)
    return float(np.log(costs[0] / costs[1]))
