"""The test AUCs of many panels: a bound for each, and the exact value for those that may lead."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coursekit._shared import Array
from coursekit.evaluation.roc import mann_whitney
from coursekit.models.fit_counts import FitCounts
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.screening import MAX_COLUMNS, rough_fits
from coursekit.models.stack import solve_all
from coursekit.populations.quadric import weighted_sum
from coursekit.selection.panels import TrainingSet, with_intercept
from coursekit.selection.search_space import SearchSpace

BATCH = 2**19  # feature values gathered at once; larger arrays cost page faults
ACCURACY = 0.07  # of a rough fit's log-odds, relative to its slopes; it affects only the speed
MIN_SCREENED = 2**14  # panels × (rows + 100), under which screening costs more than it saves


@dataclass(frozen=True, eq=False)
class Split:
    """A training set and a test set."""

    training: TrainingSet
    test: Array  # (k, rows): on the scale of the training set
    y: Array  # of the test set

    def aucs(self, columns: Array, coef: Array) -> Array:
        """The test AUCs of panels (m, k) with coefficients (m, k + 1)."""
        return mann_whitney(self.y, weighted_sum((self.test[j] for j in columns.T), coef[:, 1:]))

    @cached_property
    def single(self) -> tuple[Array, Array, Array]:
        """In float32: the training features, the test features and their largest sizes."""
        Z, test = self.training.features.Z.astype(np.float32), self.test.astype(np.float32)
        extent = np.maximum(np.abs(Z).max(axis=1), np.append(np.ones(1), np.abs(test).max(axis=1)))
        return Z, test, extent.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Splits:
    """The splits of a search, with their training sets padded to one length."""

    each: list[Split]
    Z: Array  # (splits, k + 1, rows)
    y: Array  # (splits, rows)
    weights: Array | None  # (splits, rows): 0 for the padding, if there is any

    @np.errstate(all="ignore")
    def upper_bounds(self, columns: Array) -> Array:
        """What no test AUC (splits, panels) can exceed; NaN where a fit may not exist."""
        rows, bounds = with_intercept(columns), []
        correction = np.zeros(rows.shape)
        for split in self.each:
            (Z, test, extent), training = split.single, split.training
            start = training.start(rows)
            objective = Objective(Z.take(rows.T, axis=0).swapaxes(0, 1), training.y)
            coef, error = rough_fits(objective, start + correction, extent[rows], ACCURACY)
            # Training sets overlap, so the next start will be wrong in much the same way.
            correction = np.where(np.isfinite(error[:, None]), coef - start, 0)
            scores = (coef[:, None, 1:] @ test.take(columns, axis=0))[:, 0]
            bounds.append(_highest_auc(split.y, scores, error))
        return np.array(bounds)

    def exact(self, columns: Array, wanted: Array) -> tuple[Array, Array]:
        """The test AUC and the two flags of each wanted (split, panel), all fitted in one stack."""
        aucs, flags = np.zeros(wanted.shape), np.zeros((2, *wanted.shape), bool)
        all_splits, all_panels = wanted.nonzero()
        for batch in _batches(len(all_panels), (columns.shape[1] + 1) * self.y.shape[1]):
            split, panel = all_splits[batch], all_panels[batch]
            rows = with_intercept(columns[panel])
            parts = [(self.each[s], split == s) for s in np.unique(split)]
            start = np.concatenate([one.training.start(rows[own]) for one, own in parts])
            weights = None if self.weights is None else self.weights[split]
            objective = Objective(self.Z[split[:, None], rows], self.y[split], weights)
            solution, *flags[:, split, panel] = solve_all(objective, start, suprema=False)
            aucs[split, panel] = np.concatenate(
                [one.aucs(columns[panel[own]], solution.coef[own]) for one, own in parts]
            )
        return aucs, flags


def make_splits(X: Array, y: Array, folds: Array | None) -> Splits:
    """One split for each fold of each row of `folds`; with None, learn and test on all rows."""
    if folds is None:
        parts = [(np.ones(len(y), bool),) * 2]
    else:
        parts = [(row != fold, row == fold) for row in folds for fold in np.unique(row)]
    longest = max(used.sum() for used, _ in parts)
    Z = np.zeros((len(parts), X.shape[1] + 1, longest))
    each, (classes, weights) = [], np.zeros((2, len(parts), longest))
    for s, (used, test) in enumerate(parts):
        training, n = TrainingSet.of(X[used], y[used]), used.sum()
        Z[s, :, :n], classes[s, :n], weights[s, :n] = training.features.Z, training.y, 1
        training = TrainingSet(training.features._replace(Z=Z[s, :, :n]), training.y)  # one copy
        each.append(Split(training, training.features.apply(X[test]), y[test]))
    return Splits(each, Z, classes, None if weights.all() else weights)


def score_panels(
    space: SearchSpace, panels: Array, splits: Splits, top: int
) -> tuple[Array, FitCounts]:
    """Each panel's mean test AUC, exact for the `top` best and for the best within any cost.

    For the others it may be an upper bound, which is below the AUCs that beat them.
    """
    groups = list(space.by_width(panels))
    aucs = np.full((len(splits.each), len(panels)), np.nan)
    exact, flags = np.zeros(aucs.shape, bool), np.zeros((2, *aucs.shape), bool)

    def refit(wanted: Array) -> None:
        wanted = wanted & ~exact
        for members, columns in groups:
            found, flagged = splits.exact(columns, wanted[:, members])
            aucs[:, members] = np.where(wanted[:, members], found, aucs[:, members])
            flags[..., members] |= flagged
        exact[wanted] = True

    def means() -> Array:
        # Rounding makes equal means equal, whatever the order in which their folds were summed.
        return np.round(aucs.sum(axis=0) / len(aucs), 14)

    if len(panels) > 4 * top and len(panels) * (splits.y.shape[1] + 100) >= MIN_SCREENED:
        for members, columns in groups:
            if columns.shape[1] >= MAX_COLUMNS:
                continue
            size = (columns.shape[1] + 1) * splits.y.shape[1]
            parts = [splits.upper_bounds(columns[batch]) for batch in _batches(len(columns), size)]
            aucs[:, members] = np.hstack(parts)
    unsettled, costs = np.isnan(aucs), space.cost(panels)
    refit(unsettled)
    if not exact.all():
        # The likeliest leaders set a level, and every panel that might reach it is refitted.
        refit(means() >= _level(means(), costs, 2 * top + 4))
        refit(means() >= _level(np.where(exact.all(axis=0), means(), -1), costs, top))
    return means(), FitCounts.of(*flags)


def _highest_auc(y: Array, scores: Array, error: Array) -> Array:
    """The highest AUC of scores (m, n) in float32, if each may be wrong by its row's `error`."""
    # Raised by twice the error, the events win every pair that they could win.
    scores += np.outer(2 * error.astype(np.float32), y.astype(np.float32))
    marks = scores.view(np.int32)  # each score carries its class in its last bit
    marks &= ~1
    marks |= y.astype(np.int32)
    scores.sort()
    marks &= 1
    n, n1 = len(y), y.sum()
    rank_sum = marks @ np.arange(n, dtype=float)
    return np.where(np.isfinite(error), (rank_sum - n1 * (n1 - 1) / 2) / (n1 * (n - n1)), np.nan)


def _level(aucs: Array, costs: Array, top: int) -> Array:
    """The AUC that each panel needs to be among the `top`, or the best at its cost or less."""
    order = np.lexsort([-aucs, costs])
    level = np.empty(len(aucs))
    level[order] = np.maximum.accumulate(aucs[order])
    return np.minimum(level, np.sort(aucs)[-top:][0])


def _batches(count: int, values_each: int) -> Iterator[slice]:
    size = max(BATCH // values_each, 1)
    return (slice(first, first + size) for first in range(0, count, size))
