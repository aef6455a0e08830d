"""Estimates of a fitted rule's error probability from the data at hand."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import Array, Result, Seed, check_count, counted, listed, read_only
from coursekit.data.outcome import as_vector, check_same_rows
from coursekit.evaluation.splits import (
    check_class_sizes,
    stratified_bootstrap,
    stratified_folds,
    stratified_holdout,
)
from coursekit.models.fit_counts import FitCounts
from coursekit.models.rule import Classifier, Refits, batches


def confusion_table(y: ArrayLike, predicted: ArrayLike) -> pd.DataFrame:
    """Make the confusion matrix.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    predicted : array of shape (n,)
        The predicted labels.

    Returns
    -------
    DataFrame
        Counts by true class (down) and predicted class (across).

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.confusion_table([0, 0, 1], [0, 1, 1]).to_numpy().tolist()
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
class RefitResult(Result):
    """A result from refits of a rule."""

    rule: Classifier
    counts: FitCounts

    @property
    def n_separated(self) -> int:
        """The number of refits in which the classes were separated."""
        return self.counts.separated

    @property
    def n_collinear(self) -> int:
        """The number of refits with redundant columns."""
        return self.counts.collinear


@dataclass(frozen=True, eq=False, repr=False)
class ErrorEstimate(RefitResult):
    """A count of wrong predictions, one prediction for each row tested."""

    method: str
    deciding: Array  # (n,): scores that classify as `scores` do, and may be those

    @property
    def scores(self) -> Array:
        """Each row's score, NaN where the row was not tested."""
        return self.deciding

    @property
    def wrong(self) -> Array:
        """For each row used in fitting, whether it was tested and misclassified."""
        return ~np.isnan(self.deciding) & (self.rule.decide(self.deciding) != self.rule.codes)

    @property
    def errors(self) -> int:
        """The number of wrong predictions."""
        return int(self.wrong.sum())

    @property
    def n(self) -> int:
        """The number of rows tested."""
        return int((~np.isnan(self.deciding)).sum())

    @property
    def rate(self) -> float:
        """The share of wrong predictions."""
        return self.errors / self.n

    @property
    def confusion(self) -> pd.DataFrame:
        """The confusion table of the rows tested, class 0 first."""
        rule, tested = self.rule, ~np.isnan(self.deciding)
        table = confusion_table(rule.codes[tested], rule.decide(self.deciding[tested]))
        names = dict(enumerate(rule.labels))
        return table.rename(index=names, columns=names)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        title = (
            f"{self.method}: {counted(self.errors, 'error')} in {counted(self.n, 'observation')}"
        )
        return f"{title}, rate {self.rate:.4g}", self.confusion, self.rule.notes(self.counts)


@dataclass(frozen=True, eq=False, repr=False)
class ScreenedLeaveOneOut(ErrorEstimate):
    """A leave-one-out count that was found without making most of the refits."""

    @cached_property
    def scores(self) -> Array:
        """Each row's score under the refit without it. These n refits are made on first use."""
        return read_only(self.rule.leave_one_out().scores)


def apparent_error(rule: Classifier) -> ErrorEstimate:
    """Count the errors on the rows that a rule was fitted to, which is optimistic.

    Parameters
    ----------
    rule : fitted rule
        The result of any `fit_` function for one sample, `fit_voting` included.

    Returns
    -------
    ErrorEstimate
        With `.rate`, `.errors`, `.confusion` and the `.scores` of the rows tested.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_fisher("species ~ .", flowers, event="virginica")
    >>> ck.apparent_error(rule).rate
    0.03
    """
    rule = _checked(rule, least=1)
    return ErrorEstimate(rule, FitCounts(1), "Apparent error", read_only(rule.fitted_scores()))


def loo_error(rule: Classifier) -> ErrorEstimate:
    """Classify each row by the rule refitted without it (leave-one-out).

    Gaussian rules have a closed form, and need no refit. A logistic model is refitted only for
    the rows that one Newton step leaves in doubt; its `.scores` take all n refits when asked for.

    Parameters
    ----------
    rule : fitted rule
        The result of any `fit_` function for one sample, `fit_voting` included.

    Returns
    -------
    ErrorEstimate
        With `.rate`, `.errors`, `.confusion` and the `.scores` of the rows tested.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_fisher("species ~ .", flowers, event="virginica")
    >>> ck.loo_error(rule).errors
    3
    """
    rule = _checked(rule)
    method, screened = "Leave-one-out error", rule.classify_left_out()
    if screened is None:
        return _estimate(method, rule, rule.leave_one_out())
    return ScreenedLeaveOneOut(rule, screened.counts, method, read_only(screened.scores))


def holdout_error(rule: Classifier, test_share: float = 0.3, *, rng: Seed = 0) -> ErrorEstimate:
    """Set a random test set aside, refit on the other rows, and test on that set.

    Parameters
    ----------
    rule : fitted rule
        The result of any `fit_` function for one sample, `fit_voting` included.
    test_share : float
        The share of each class that goes into the test set.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    ErrorEstimate
        With `.rate`, `.errors`, `.confusion` and the `.scores` of the rows tested.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_fisher("species ~ .", flowers, event="virginica")
    >>> ck.holdout_error(rule, test_share=0.3).n
    30
    """
    rule = _checked(rule)
    test = stratified_holdout(rule.codes, test_share, np.random.default_rng(rng))
    return _estimate("Hold-out error", rule, rule.test_on(np.where(test, 0, -1)))


def kfold_error(rule: Classifier, folds: int | ArrayLike = 10, *, rng: Seed = 0) -> ErrorEstimate:
    """Classify each fold by the rule refitted on the other folds.

    Parameters
    ----------
    rule : fitted rule
        The result of any `fit_` function for one sample, `fit_voting` included.
    folds : int or array of shape (n,)
        The number of stratified folds, or a fold label for each row used.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    ErrorEstimate
        With `.rate`, `.errors`, `.confusion` and the `.scores` of the rows tested.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_fisher("species ~ .", flowers, event="virginica")
    >>> ck.kfold_error(rule, folds=10).errors
    4
    """
    rule = _checked(rule)
    y = rule.codes
    if np.ndim(folds) == 0:
        folds = stratified_folds(y, cast(int, folds), rng=rng)
    fold, labels = pd.factorize(rule.for_each_row(folds, "folds"))
    if (fold < 0).any() or any(len(np.unique(fold[y == c])) < 2 for c in np.unique(y)):
        raise ValueError(
            "Every observation needs a fold, and each class must lie in at least two folds."
        )
    return _estimate(f"{len(labels)}-fold error", rule, rule.test_on(fold))


def _estimate(method: str, rule: Classifier, refits: Refits) -> ErrorEstimate:
    return ErrorEstimate(rule, refits.counts, method, read_only(refits.scores))


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapEstimate(RefitResult):
    """Efron's .632 estimate and its two ingredients."""

    apparent: float
    out_of_bag: float  # each row's error over the resamples that omit it, averaged over rows

    @property
    def rate(self) -> float:
        """0.368 × the apparent error + 0.632 × the out-of-bag error."""
        return 0.368 * self.apparent + 0.632 * self.out_of_bag

    def _summary(self) -> tuple[str, None, list[str]]:
        parts = f"Apparent error {self.apparent:.4g}; out-of-bag error {self.out_of_bag:.4g} "
        parts += f"over {counted(self.counts.fits, 'resample')}."
        notes = [parts, *self.rule.notes(self.counts)]
        return f".632 bootstrap error: rate {self.rate:.4g}", None, notes


def bootstrap_error(rule: Classifier, resamples: int = 200, *, rng: Seed = 0) -> BootstrapEstimate:
    """Estimate the error by Efron's .632 bootstrap.

    Each class is resampled on its own, so the class sizes stay fixed.

    Parameters
    ----------
    rule : fitted rule
        The result of any `fit_` function for one sample, `fit_voting` included.
    resamples : int
        The number of bootstrap samples.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    BootstrapEstimate
        With `.rate`, and its two parts `.apparent` and `.out_of_bag`.

    Examples
    --------
    >>> import coursekit as ck
    >>> flowers = ck.load("iris")[50:]
    >>> rule = ck.fit_fisher("species ~ .", flowers, event="virginica")
    >>> round(ck.bootstrap_error(rule).rate, 2)
    0.04
    """
    rule = _checked(rule)
    check_count("resamples", resamples)
    y, generator = rule.codes, np.random.default_rng(rng)
    wrong, omitted, counts = np.zeros(len(y)), np.zeros(len(y)), FitCounts()
    for batch in batches(resamples, len(y)):
        drawn = stratified_bootstrap(y, batch.stop - batch.start, generator)
        refits, left_out = rule.refit_to_classify(drawn.astype(float)), drawn == 0
        wrong += (left_out & (rule.decide(refits.scores) != y)).sum(axis=0, dtype=np.int32)
        omitted += left_out.sum(axis=0, dtype=np.int32)
        counts += refits.counts
    if not omitted.any():
        raise ValueError("No resample left an observation out. Ask for more resamples.")
    out_of_bag = float((wrong[omitted > 0] / omitted[omitted > 0]).mean())
    return BootstrapEstimate(rule, counts, apparent_error(rule).rate, out_of_bag)


def _checked(rule: Classifier, least: int = 2) -> Classifier:
    if not isinstance(rule, Classifier):
        raise ValueError(
            f"This needs a rule fitted to data, not {type(rule).__name__}. "
            "Use fit_rule for a method of your own, and true_error for a Bayes rule."
        )
    rule = rule.ungrouped()
    if np.bincount(rule.codes).min() < least:
        check_class_sizes(rule.labels[rule.codes], least, "Refitting")
    return rule
