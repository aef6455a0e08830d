"""What every fitted rule can do, and what the error estimates ask of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coursekit._shared import Array, Label, Result, Rows, check_positive
from coursekit._shared.parallel import progress
from coursekit.data.design import Design
from coursekit.models.fit_counts import FitCounts
from coursekit.populations.quadric import Quadric

BATCH = 2**20  # row weights held at once, so that no n × n array is ever built


class Refits(NamedTuple):
    """Scores from refitted rules, and how many refits had no unique finite estimate."""

    scores: Array
    counts: FitCounts


class Classifier(Result):
    """What the error estimates need of a fitted rule, for any number of classes."""

    @property
    def labels(self) -> Array:
        """The label of each class."""
        raise NotImplementedError

    @property
    def codes(self) -> Array:
        """The true class of each row used, as its position in `labels`."""
        raise NotImplementedError

    def for_each_row(self, values: Any, name: str) -> Array:
        """One value for each row used, from a list or from a Series with the same rows."""
        raise NotImplementedError

    def fitted_scores(self) -> Array:
        """The scores of the rows used."""
        raise NotImplementedError

    def decide(self, scores: Array) -> Array:
        """The classes that scores stand for, as positions in `labels`."""
        return (scores > 0).astype(int)

    def refit(self, weights: Array) -> Refits:
        """Refit m times, counting each row as often as `weights` (m, n) says; score every row."""
        raise NotImplementedError

    def refit_to_classify(self, weights: Array) -> Refits:
        """The same, but the scores need only classify the rows of weight zero as those do."""
        return self.refit(weights)

    def notes(self, refits: FitCounts) -> list[str]:
        """The lines of a summary on the rows used, and on refits that had no unique estimate."""
        raise NotImplementedError

    def ungrouped(self) -> "Classifier":
        """The same rule on data with one row for each observation."""
        return self

    @property
    def n_obs(self) -> int:
        """The number of rows used."""
        return len(self.codes)

    def leave_one_out(self) -> Refits:
        """Each row's score under the rule fitted to all the other rows."""
        return self.test_on(np.arange(self.n_obs))

    def classify_left_out(self) -> Refits | None:
        """Scores that only classify as those of `leave_one_out` do, if there are quicker ones."""
        return None

    def test_on(self, folds: Array) -> Refits:
        """Score each fold by a refit without it. Rows in fold −1 are never tested: NaN."""
        scores, counts = np.full(self.n_obs, np.nan), FitCounts()
        numbers = np.unique(folds[folds >= 0])
        for batch in batches(len(numbers), self.n_obs):
            left_out = folds == numbers[batch, None]
            refits = self.refit(1.0 - left_out)
            scores[left_out.nonzero()[1]] = refits.scores[left_out]
            counts += refits.counts
        return Refits(scores, counts)


@dataclass(frozen=True, eq=False, repr=False)
class Rule(Classifier):
    """A two-class rule fitted to a design. It predicts the event where its score is positive."""

    design: Design

    @property
    def boundary(self) -> Quadric:
        """The score as a function of the features."""
        raise NotImplementedError

    @property
    def labels(self) -> Array:
        return self.design.outcome.labels

    @property
    def codes(self) -> Array:
        return self.design.y.astype(int)

    @property
    def event(self) -> Label:
        """The label of class 1."""
        return self.design.outcome.event

    def for_each_row(self, values: Any, name: str) -> Array:
        return self.design.for_each_row(values, name)

    def fitted_scores(self) -> Array:
        return self.score()

    def notes(self, refits: FitCounts) -> list[str]:
        return self.design.notes() + refits.notes()

    def score(self, new: Rows | None = None) -> Array:
        """The score of new rows, or of the rows used: positive where the event is predicted."""
        return self.boundary(self.design.features(new))

    def predict(self, new: Rows | None = None) -> Array:
        """The predicted label of new rows, or of the rows used; NaN for an incomplete row."""
        return self._label(self.score(new))

    def _label(self, score: Array) -> Array:
        labels, missing = self.labels[self.decide(score)], np.isnan(score)
        return np.where(missing, np.nan, labels.astype(object)) if missing.any() else labels


def batches(fits: int, rows: int) -> Iterator[slice]:
    """Cut a run of fits into batches whose row weights are of bounded size, with a progress bar."""
    size = max(BATCH // rows, 1)
    parts = [slice(first, min(first + size, fits)) for first in range(0, fits, size)]
    return progress(parts, len(parts), "Refitting")


def cost_threshold(costs: Any) -> float:
    """The log-odds above which to predict the event, for costs (false positive, false negative)."""
    if np.shape(costs) != (2,) or hasattr(costs, "keys"):
        raise ValueError(f"costs must be (false positive, false negative), but is {costs!r}.")
    costs = tuple(costs)
    for cost in costs:
        check_positive("each cost", cost)
    return float(np.log(costs[0] / costs[1]))
