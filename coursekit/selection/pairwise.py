"""One-against-one voting on arrays: a few models for each pair of classes, and their votes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from coursekit._shared import Array, run_chunks, seeds
from coursekit.models.fit_counts import FitCounts
from coursekit.selection.panels import PanelModel, fit_panel
from coursekit.selection.scoring import make_splits
from coursekit.selection.search import repeated_folds, search_panels
from coursekit.selection.search_space import SearchSpace


class PairModels(NamedTuple):
    """The best models of one pair. Positive log-odds favour its second class."""

    pair: tuple[int, int]
    models: tuple[PanelModel, ...]
    aucs: tuple[float, ...]  # optimistic


@dataclass(frozen=True, eq=False)
class VotingProcedure:
    """How each pair chooses its models."""

    space: SearchSpace
    top: int
    cv: int | None
    repeats: int

    def pair_models(
        self, X: Array, codes: Array, classes: int, seed: int
    ) -> tuple[PairModels, ...]:
        """Search and fit for every pair of the classes 0, 1, …"""
        pairs = list(combinations(range(classes), 2))
        chunks = (
            (pair, X[np.isin(codes, pair)], codes[np.isin(codes, pair)] == pair[1], own_seed)
            for pair, own_seed in zip(pairs, seeds(seed, len(pairs)), strict=True)
        )
        return tuple(run_chunks(self._fit_pair, chunks, len(pairs), "Pairs of classes"))

    def _fit_pair(self, pair: tuple[int, int], X: Array, y: Array, seed: int) -> PairModels:
        folds = repeated_folds(y, self.cv, self.repeats, np.random.default_rng(seed))
        best = search_panels(self.space, make_splits(X, y, folds), self.top).leaders[: self.top]
        models = tuple(fit_panel(self.space, entry.panel, X, y) for entry in best)
        return PairModels(pair, models, tuple(-entry.negated_auc for entry in best))


class Votes(NamedTuple):
    """Tables (rows, classes, classes) whose entry (l, k) is about class l against class k."""

    wins: Array  # 1 if l wins the pair; the diagonal is 0
    shares: Array  # the share of the pair's models that vote for l
    probabilities: Array  # their mean probability for l
    log_odds: Array  # their mean log-odds for l

    @property
    def tied(self) -> Array:
        """Which rows have several classes with the most wins."""
        votes = self.wins.sum(axis=2)
        return (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1

    @property
    def winners(self) -> Array:
        """The class with the most wins; among several, that of the largest summed probability."""
        votes = self.wins.sum(axis=2)
        leading = votes == votes.max(axis=1, keepdims=True)
        return np.where(leading, self.probabilities.sum(axis=2), -1).argmax(axis=1)


def count_votes(pair_models: tuple[PairModels, ...], X: Array) -> Votes:
    """Let every pair vote on every row."""
    classes = pair_models[-1].pair[1] + 1
    # The rows lie along the last axis in memory, so that sums over classes have long inner loops.
    result = Votes(*np.moveaxis(np.zeros((4, classes, classes, len(X))), -1, 1))
    for (first, second), models, _ in pair_models:
        t = np.array([model.log_odds(X) for model in models])
        lead, probability = np.sign(t).mean(axis=0), expit(t).mean(axis=0)
        # The majority decides; an even split goes by the mean probability.
        verdict = np.sign(np.where(lead == 0, probability - 0.5, lead))
        parts = (1 + verdict) / 2, (1 + lead) / 2, probability
        for table, part in zip(result, parts, strict=False):
            table[:, second, first], table[:, first, second] = part, 1 - part
        result.log_odds[:, second, first] = t.mean(axis=0)
        result.log_odds[:, first, second] = -t.mean(axis=0)
    return result


def count_votes_by_fold(fitted: Iterable[tuple[PairModels, ...]], X: Array, folds: Array) -> Votes:
    """Let the models that were fitted without each fold vote on the rows of that fold."""
    parts = [count_votes(models, X[folds == fold]) for fold, models in enumerate(fitted)]
    original_order = folds.argsort(kind="stable").argsort()
    return Votes(*np.concatenate(parts, axis=1)[:, original_order])


def count_fits(pair_models: tuple[PairModels, ...]) -> FitCounts:
    """How many of the final models had no unique finite estimate."""
    return sum((model.counts for pair in pair_models for model in pair.models), FitCounts())
