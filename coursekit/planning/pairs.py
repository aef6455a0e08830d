"""The analysis of a pilot, one pair of classes at a time. Two classes are just one pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import Array
from coursekit.data.design import Design, Sample, two_classes
from coursekit.planning.model import Model, build_model
from coursekit.selection.nested import NestedSearch, nested_search
from coursekit.selection.pairwise import PairModels, count_votes_by_fold
from coursekit.selection.search import SubsetSearch, search_subsets

MIN_AUC_GAIN = 0.005  # of nested AUC


@dataclass(frozen=True, eq=False, repr=False)
class Pair:
    """The search for one pair's panel, its nested validation, and the model on the winner."""

    numbers: tuple[int, int]  # of the other class and the event
    share: float  # of all the rows
    search: SubsetSearch
    best: list[str]
    validations: tuple[NestedSearch, ...]  # on different outer folds
    model: Model | None  # None if the winner's columns are all constant in this pair

    @property
    def title(self) -> str:
        """The event against the other class."""
        other, event = self.search.design.outcome.labels
        return f"{event} against {other}"

    @property
    def wins(self) -> tuple[int, int]:
        """In how many of the outer folds the chosen panel won, and the number of those folds."""
        winners = [w.panel for validation in self.validations for w in validation.winners]
        chosen = tuple(map(self.search.space.names.index, self.best))
        return winners.count(chosen), len(winners)

    @property
    def rival(self) -> list[str] | None:
        """The next best panel of the same size, if the chosen one lost in most outer folds."""
        entries = [e for e in self.search.ranking.leaders if e.size == len(self.best)]
        if 2 * self.wins[0] > self.wins[1] or len(entries) < 2:
            return None
        return [self.search.space.names[j] for j in entries[1].panel]

    @cached_property
    def by_size(self) -> pd.DataFrame:
        """The best panel of each size, with the nested AUC of searching at that size."""
        table = self.search.by_size
        return self._with_nested(table, [{"size": size} for size in table.index])

    @cached_property
    def by_cost(self) -> pd.DataFrame | None:
        """The best panels for up to eight budgets, with the nested AUC of searching within each."""
        if self.search.space.costs is None:
            return None
        table = self.search.by_cost
        table = table.iloc[np.unique(np.linspace(0, len(table) - 1, 8).round().astype(int))]
        return self._with_nested(table, [{"budget": cost} for cost in table["cost"]])

    def _with_nested(self, table: pd.DataFrame, limits: list[dict[str, Any]]) -> pd.DataFrame:
        return table.assign(nested=[_nested_auc(self.validations, **limit) for limit in limits])


def _nested_auc(validations: Sequence[NestedSearch], **limit: Any) -> float:
    return fmean(validation.restricted(**limit).auc for validation in validations)


def pair_design(sample: Sample, codes: Array, pair: tuple[int, int]) -> Design:
    """The rows of two classes, with the second as the event."""
    rows = np.isin(codes, pair)
    part = replace(sample, X=sample.X[rows], labels=sample.labels[rows])
    part = replace(part, index=sample.index[rows], complete=sample.complete[rows])
    return two_classes(part, sample.labels[codes == pair[1]][0])


def analyse_pair(
    sample: Sample,
    codes: Array,
    folds: Array,
    pair: tuple[int, int],
    options: dict[str, Any],
    typed: bool,
) -> Pair:
    """Search, validate and fit. Pairs share their columns and folds, so that they can vote.

    A `typed` formula is a search with one panel.
    """
    assert sample.table is not None
    rows, design = np.isin(codes, pair), pair_design(sample, codes, pair)
    search = search_subsets(design, **options)
    nested = [nested_search(design, outer=each[rows], **options) for each in folds]
    # The largest panel nearly always scores best by itself, so the nested AUC sets the size.
    aucs = {size: _nested_auc(nested, size=size) for size in search.by_size.index}
    size = min(size for size, auc in aucs.items() if auc >= max(aucs.values()) - MIN_AUC_GAIN)
    best = list(search.by_size.loc[size, "features"])
    chosen = tuple(validation.restricted(size=size) for validation in nested)
    model = build_model(sample.table, rows, best, chosen, typed, options["rng"])
    return Pair(pair, float(rows.mean()), search, best, chosen, model)


def nested_votes(pairs: list[Pair], X: Array, folds: Array) -> tuple[Array, int]:
    """Each row's class by the vote of panels chosen and fitted without its fold; and the ties."""
    fitted = (
        tuple(PairModels(pair.numbers, (pair.validations[0].models[fold],), ()) for pair in pairs)
        for fold in np.unique(folds)
    )
    votes = count_votes_by_fold(fitted, X, folds)
    return votes.winners, int(votes.tied.sum())
