"""Estimates of a fitted rule's error probability from the data at hand."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coursekit.common import Array, Seed, check_count, counted, frozen, listed
from coursekit.data.outcome import as_vector, check_same_rows
from coursekit.evaluation.splits import (
    check_class_sizes,
    stratified_bootstrap,
    stratified_folds,
    stratified_holdout,
)
from coursekit.models.rule import Rule, batches
from coursekit.report import Report


def confusion_table(y: Any, predicted: Any) -> pd.DataFrame:
    """Counts of the rows by true class (down) and predicted class (across).

    >>> confusion_table([0, 0, 1], [0, 1, 1]).to_numpy().tolist()
    [[1, 1], [0, 1]]
    """
    check_same_rows(y=y, predicted=predicted)
    y, predicted = as_vector(y, "y"), as_vector(predicted, "predicted")
    if pd.isna(y).any() or pd.isna(predicted).any():
        raise ValueError("The classes or the predictions have missing values.")
    true, said = pd.unique(y).tolist(), pd.unique(predicted).tolist()
    if len(true) > 1 and not set(true) & set(said):
        raise ValueError(f"y has the labels {listed(true)}, but the predictions {listed(said)}.")
    labels = sorted({*true, *said}, key=lambda label: (isinstance(label, str), label))
    counts = [[((y == a) & (predicted == b)).sum() for b in labels] for a in labels]
    return pd.DataFrame(counts, pd.Index(labels, name="true"), pd.Index(labels, name="predicted"))


@dataclass(frozen=True, eq=False, repr=False)
class ErrorEstimate(Report):
    """A count of wrong predictions, one prediction for each row tested."""

    method: str
    rule: Rule
    scores: Array  # (n,): each row's score, NaN where the row was not tested
    fits: int = 1
    n_separated: int = 0
    n_collinear: int = 0

    @property
    def wrong(self) -> Array:
        """For each row used in fitting, whether it was tested and misclassified."""
        return ~np.isnan(self.scores) & ((self.scores > 0) != self.rule.design.y)

    @property
    def errors(self) -> int:
        """The number of wrong predictions."""
        return int(self.wrong.sum())

    @property
    def n(self) -> int:
        """The number of rows tested."""
        return int((~np.isnan(self.scores)).sum())

    @property
    def rate(self) -> float:
        """The share of wrong predictions."""
        return self.errors / self.n

    @property
    def confusion(self) -> pd.DataFrame:
        """The confusion table of the rows tested, class 0 first."""
        design, tested = self.rule.design, ~np.isnan(self.scores)
        table = confusion_table(design.y[tested] == 1, self.scores[tested] > 0)
        names = dict(zip([False, True], design.outcome.labels, strict=True))
        return table.rename(index=names, columns=names)

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        title = f"{self.method}: {counted(self.errors, 'error')} in {counted(self.n, 'row')}"
        trouble = self.rule.refit_notes(self.n_separated, self.n_collinear, self.fits)
        return f"{title}, rate {self.rate:.4g}", self.confusion, self.rule.design.notes() + trouble


def apparent_error(rule: Rule) -> ErrorEstimate:
    """The error on the rows that the rule was fitted to. It is optimistic."""
    rule = _checked(rule, least=1)
    return ErrorEstimate("Apparent error", rule, frozen(rule.score()))


def loo_error(rule: Rule) -> ErrorEstimate:
    """Classify each row by the rule refitted without it. Gaussian rules need no refit.

    >>> import coursekit as ck
    >>> rule = ck.fit_fisher("species ~ .", ck.load("iris")[50:], event="virginica")
    >>> loo_error(rule).errors
    3
    """
    rule = _checked(rule)
    scores, *trouble = rule.leave_one_out()
    return ErrorEstimate("Leave-one-out error", rule, frozen(scores), rule.n_obs, *trouble)


def holdout_error(rule: Rule, test_share: float = 0.3, *, rng: Seed = 0) -> ErrorEstimate:
    """Set a random share of each class aside, refit on the rest, and test on that share."""
    rule = _checked(rule)
    test = stratified_holdout(rule.design.y, test_share, np.random.default_rng(rng))
    return _test_on("Hold-out error", rule, [test[None]])


def kfold_error(rule: Rule, folds: Any = 10, *, rng: Seed = 0) -> ErrorEstimate:
    """Classify each fold by the rule refitted on the other folds.

    `folds` is their number, for `stratified_folds`, or a fold label for each row used.
    """
    rule = _checked(rule)
    y = rule.design.y
    if np.ndim(folds) == 0:
        folds = stratified_folds(y, folds, rng=rng)
    check_same_rows(folds=folds, **{"the rule": y})
    fold, labels = pd.factorize(as_vector(folds, "folds"))
    if (fold < 0).any() or any(len(np.unique(fold[y == c])) < 2 for c in (0, 1)):
        raise ValueError("Every row needs a fold, and each class must lie in at least two folds.")
    tests = (fold == np.arange(len(labels))[batch, None] for batch in batches(len(labels), len(y)))
    return _test_on(f"{len(labels)}-fold error", rule, tests)


def _test_on(method: str, rule: Rule, tests: Iterable[Array]) -> ErrorEstimate:
    """Refit without each set of test rows, given as batches of masks, and score those rows."""
    scores, fits, separated, collinear = np.full(rule.n_obs, np.nan), 0, 0, 0
    for test in tests:
        refits = rule.refit(1.0 - test)
        scores[test.nonzero()[1]] = refits.scores[test]
        fits += len(test)
        separated, collinear = separated + refits.separated, collinear + refits.collinear
    return ErrorEstimate(method, rule, frozen(scores), fits, separated, collinear)


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapEstimate(Report):
    """Efron's .632 estimate and its two ingredients."""

    rule: Rule
    apparent: float
    out_of_bag: float  # each row's error over the resamples that omit it, averaged over rows
    fits: int
    n_separated: int
    n_collinear: int

    @property
    def rate(self) -> float:
        """0.368 × the apparent error + 0.632 × the out-of-bag error."""
        return 0.368 * self.apparent + 0.632 * self.out_of_bag

    def _parts(self) -> tuple[str, None, list[str]]:
        parts = f"Apparent error {self.apparent:.4g}; out-of-bag error {self.out_of_bag:.4g} "
        parts += f"over {counted(self.fits, 'resample')}."
        trouble = self.rule.refit_notes(self.n_separated, self.n_collinear, self.fits)
        notes = [parts, *self.rule.design.notes(), *trouble]
        return f".632 bootstrap error: rate {self.rate:.4g}", None, notes


def bootstrap_error(rule: Rule, resamples: int = 200, *, rng: Seed = 0) -> BootstrapEstimate:
    """The .632 bootstrap. Each class is resampled on its own, so the class sizes stay fixed."""
    rule = _checked(rule)
    check_count("resamples", resamples)
    y, generator = rule.design.y, np.random.default_rng(rng)
    (wrong, omitted), separated, collinear = np.zeros((2, len(y))), 0, 0
    for batch in batches(resamples, len(y)):
        counts = stratified_bootstrap(y, batch.stop - batch.start, generator)
        refits = rule.refit(counts.astype(float))
        wrong += ((counts == 0) & ((refits.scores > 0) != (y == 1))).sum(axis=0)
        omitted += (counts == 0).sum(axis=0)
        separated, collinear = separated + refits.separated, collinear + refits.collinear
    if not omitted.any():
        raise ValueError("No resample left a row out. Ask for more resamples.")
    out_of_bag = float((wrong[omitted > 0] / omitted[omitted > 0]).mean())
    apparent = apparent_error(rule).rate
    return BootstrapEstimate(rule, apparent, out_of_bag, resamples, separated, collinear)


def _checked(rule: Rule, least: int = 2) -> Rule:
    if not isinstance(rule, Rule):
        raise ValueError(
            f"This needs a rule fitted to data, not {type(rule).__name__}. "
            "Use fit_rule for a method of your own."
        )
    rule = rule.ungrouped()
    if min(rule.design.y.sum(), rule.n_obs - rule.design.y.sum()) < least:
        check_class_sizes(rule.design.outcome.labels[rule.design.y.astype(int)], least, "Refitting")
    return rule
