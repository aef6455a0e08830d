"""More than two classes: one-against-one voting, and its results out of sample."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from coursekit.common import Array, Seed, check_count, counted, frozen, listed
from coursekit.data.design import Sample, describe_dropped, read_sample
from coursekit.data.outcome import as_vector, check_same_rows, find_labels
from coursekit.evaluation.error_rates import confusion_table
from coursekit.evaluation.pairwise import Committee, Poll, Procedure, poll
from coursekit.evaluation.panels import MOST_FITS, make_menu
from coursekit.evaluation.roc import mann_whitney
from coursekit.evaluation.splits import check_class_sizes, content_order, deal
from coursekit.models.stack import trouble_notes
from coursekit.parallel import run_chunks, seeds
from coursekit.report import Report

MOST_CLASSES = 30


def fit_voting(
    X: Any,
    y: Any,
    size: Any = None,
    top: int = 1,
    *,
    cv: int | None = 5,
    repeats: int = 1,
    costs: Any = None,
    budget: float | None = None,
    limit: float = MOST_FITS,
    rng: Seed = 0,
) -> "VotingRule":
    """Give each pair of classes logistic models on its own `top` best subsets, and let them vote.

    The arguments are those of `search_subsets`; a budget holds for each model. Neither the names
    of the classes nor the order of the rows affects any prediction.

    >>> import coursekit as ck
    >>> rule = fit_voting("species ~ .", ck.load("iris"), size=2)
    >>> rule.predict(ck.load("iris").iloc[[0, 50, 100]]).tolist()
    ['setosa', 'versicolor', 'virginica']
    """
    sample = read_sample(X, y)
    sample = replace(sample, X=sample.X.copy())
    labels = find_labels(sample.labels, sample.name)
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"{sample.name} has {len(labels)} different values; voting takes up to {MOST_CLASSES}."
        )
    check_count("top", top)
    if cv is not None:
        check_count("cv", cv, least=2)
        check_class_sizes(sample.labels, 2, "Cross-validation")
    procedure = Procedure(make_menu(sample.encoder, size, costs, budget), top, cv, repeats)
    pairs = len(labels) * (len(labels) - 1) // 2
    fits = pairs * (1 if cv is None else cv * repeats)
    procedure.menu.check_work(fits, 2 * len(sample.X) // len(labels), limit)

    # Inside, rows are sorted by their values and classes numbered as they then turn up.
    order = content_order(sample.X, sample.encoder.columns, pd.factorize(sample.labels)[0])
    codes, inner = pd.factorize(sample.labels[order])
    committees = procedure.committees(sample.X[order], codes, len(labels), seeds(rng, 1)[0])
    numbers = pd.Index(inner).get_indexer(labels)
    return VotingRule(sample, tuple(labels), procedure, committees, numbers, order)


@dataclass(frozen=True, eq=False, repr=False)
class VotingRule(Report):
    """Pairwise models that vote. Methods take new rows, or describe the rows used."""

    sample: Sample
    classes: tuple[Any, ...]
    procedure: Procedure
    committees: tuple[Committee, ...]
    numbers: Array  # the inner number of each of `classes`
    order: Array  # the inner order of the rows

    def _features(self, new: Any) -> tuple[Array, Any]:
        if new is None:
            return self.sample.X, self.sample.index[self.sample.complete]
        encoder = self.sample.encoder
        if encoder.named and isinstance(new, pd.DataFrame | pd.Series | dict):
            # A new patient needs only the features that some model reads.
            table = (
                pd.DataFrame(new) if np.ndim(new[next(iter(new.keys()))]) else pd.DataFrame([new])
            )
            if set(encoder.terms) == set(encoder.variables):
                unused = [name for name in encoder.variables if name not in self.features]
                new = table.assign(**{name: encoder.levels.get(name, [0.0])[0] for name in unused})
        X, index = encoder(new), new.index if isinstance(new, pd.DataFrame) else None
        missing = np.isnan(X).any(axis=1)
        if missing.any():
            rows = np.flatnonzero(missing) if index is None else index[missing]
            raise ValueError(f"These rows have missing values and cannot vote: {listed(rows)}.")
        return X, index

    def _by_class(self, new: Any, part: str) -> pd.DataFrame:
        X, index = self._features(new)
        totals = getattr(poll(self.committees, X), part).sum(axis=2)
        return pd.DataFrame(totals[:, self.numbers], index, self.classes)

    @property
    def features(self) -> list[str]:
        """The features that at least one model uses: what must be measured."""
        used = {name for c in self.committees for model in c.models for name in model.features}
        return [name for name in self.procedure.menu.names if name in used]

    def predict(self, new: Any = None) -> Array:
        """The class with the most votes; a tie goes to the largest summed probability."""
        winners = poll(self.committees, self._features(new)[0]).winners
        return pd.Series(self.classes).to_numpy()[np.argsort(self.numbers)][winners]

    def votes(self, new: Any = None) -> pd.DataFrame:
        """How many pairs each class wins, for each row."""
        return self._by_class(new, "wins")

    def tied(self, new: Any = None) -> Array:
        """Which rows have several classes with the most votes."""
        return poll(self.committees, self._features(new)[0]).tied

    def summed_probability(self, new: Any = None) -> pd.DataFrame:
        """Each class's probabilities summed over its pairs, which breaks ties."""
        return self._by_class(new, "probabilities")

    def vote_shares(self, new: Any = None) -> pd.DataFrame:
        """Each class's share of the votes of all models. With g classes none exceeds 2/g."""
        return self._by_class(new, "shares") / len(self.committees)

    def vote_table(self, row: Any, part: str = "wins") -> pd.DataFrame:
        """For one row, 1 where the class on the left beats the class above.

        With `part` as "shares", "probabilities" or "log_odds", those of the pair's models.
        """
        X = self._features(row)[0]
        if len(X) != 1 or part not in Poll._fields:
            raise ValueError(
                f"A table of votes needs one row, and a part from {listed(Poll._fields)}."
            )
        table = getattr(poll(self.committees, X), part)[0][np.ix_(self.numbers, self.numbers)]
        return pd.DataFrame(np.where(np.eye(len(table)), np.nan, table), self.classes, self.classes)

    @property
    def table(self) -> pd.DataFrame:
        """The models of each pair, best first, with the optimistic AUC that chose them."""
        by_pair = {frozenset(committee.pair): committee for committee in self.committees}
        rows = [
            (self.classes[a], self.classes[b], model.features, auc)
            for a, b in combinations(range(len(self.classes)), 2)
            for model, auc in zip(*by_pair[frozenset(self.numbers[[a, b]])][1:], strict=True)
        ]
        return pd.DataFrame(rows, columns=["first", "second", "features", "optimistic_auc"])

    def assess(self, new: Any, y: Any) -> "VotingResults":
        """The results on new rows whose classes `y` are known."""
        check_same_rows(new=new, y=y)
        truth = pd.Index(self.classes).get_indexer(as_vector(y, "y"))
        if (truth < 0).any():
            unknown = pd.unique(as_vector(y, "y")[truth < 0])
            raise ValueError(f"y holds {listed(unknown)}; the rule knows {listed(self.classes)}.")
        result = poll(self.committees, self._features(new)[0])
        return VotingResults("New rows", self, truth, result, np.zeros(len(truth), int))

    def cross_validate(self, folds: int = 5, *, rng: Seed = 0) -> "VotingResults":
        """The results out of sample, with every pair's search repeated without each fold."""
        check_count("folds", folds, least=2)
        labels, generator = self.sample.labels[self.order], np.random.default_rng(rng)
        check_class_sizes(labels, 3 if self.procedure.cv else 2, "Cross-validating a search")
        X, codes, folds = (
            self.sample.X[self.order],
            pd.factorize(labels)[0],
            min(folds, len(labels)),
        )
        fold = deal(codes, folds, generator)
        for f in range(folds) if self.procedure.cv else ():
            check_class_sizes(labels[fold != f], 2, "The search within a fold")
        chunks = (
            (X[fold != f], codes[fold != f], len(self.classes), seed)
            for f, seed in enumerate(seeds(generator, folds))
        )
        tables = np.zeros((4, len(X), len(self.classes), len(self.classes)))
        for f, fitted in enumerate(run_chunks(self.procedure.committees, chunks, folds, "Folds")):
            tables[:, self.order[fold == f]] = poll(fitted, X[fold == f])
        truth = pd.Index(self.classes).get_indexer(self.sample.labels)
        method = f"{folds}-fold cross-validation, search included"
        return VotingResults(
            method, self, truth, Poll(*frozen(tables)), fold[np.argsort(self.order)]
        )

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        table, sample = self.table, self.sample
        table = table.assign(features=table["features"].map(", ".join)).round(3)
        models = [model for committee in self.committees for model in committee.models]
        trouble = sum(m.separated for m in models), sum(m.collinear for m in models), len(models)
        notes = [
            "The AUCs are optimistic, because they chose the subsets; see cross_validate().",
            describe_dropped(sample.index[~sample.complete]),
            *trouble_notes(*trouble),
        ]
        title = (
            f"Pairwise voting on {sample.name}: {len(self.classes)} classes, {len(sample.X):,} rows"
        )
        return title, table.rename(lambda i: i + 1), notes


@dataclass(frozen=True, eq=False, repr=False)
class VotingResults(Report):
    """How a voting rule did on rows that it had not seen."""

    method: str
    rule: VotingRule
    truth: Array  # each row's position in rule.classes
    poll: Poll
    folds: Array

    @property
    def _predicted(self) -> Array:
        return np.argsort(self.rule.numbers)[self.poll.winners]

    @property
    def errors(self) -> int:
        """The number of rows misclassified."""
        return int((self._predicted != self.truth).sum())

    @property
    def rate(self) -> float:
        """The share of rows misclassified."""
        return self.errors / len(self.truth)

    @property
    def ties(self) -> int:
        """The number of rows whose vote was tied at the top."""
        return int(self.poll.tied.sum())

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts by true and predicted class."""
        classes = pd.Series(self.rule.classes).to_numpy()
        return confusion_table(classes[self.truth], classes[self._predicted])

    @property
    def per_class(self) -> pd.DataFrame:
        """The rows of each class that is present, and how many were misclassified."""
        wrong = pd.Series(self._predicted != self.truth).groupby(self.truth)
        table = wrong.agg(rows="size", misclassified="sum", rate="mean")
        return table.rename(lambda position: self.rule.classes[position])

    def pair_scores(self, first: Any, second: Any) -> tuple[Array, Array]:
        """For the rows of two classes: which are of the second, and the log-odds for it."""
        a, b = map(self.rule.classes.index, (first, second))
        rows, (i, j) = np.isin(self.truth, [a, b]), self.rule.numbers[[a, b]]
        return self.truth[rows] == b, self.poll.log_odds[rows, j, i]

    @property
    def per_pair(self) -> pd.DataFrame:
        """The rows of each pair, how many its own models got right, and their AUC within folds."""
        records, classes = [], self.rule.classes
        for a, b in combinations(np.unique(self.truth), 2):
            y, score = self.pair_scores(classes[a], classes[b])
            rows, (i, j) = np.isin(self.truth, [a, b]), self.rule.numbers[[a, b]]
            correct = int((self.poll.wins[rows, j, i] == y).sum())
            # Scores from different folds' models are not comparable, unless there is no other way.
            tests = [self.folds[rows] == fold for fold in np.unique(self.folds)]
            tests = [t for t in tests if 0 < y[t].sum() < t.sum()] or [np.ones(len(y), bool)]
            auc = np.mean([mann_whitney(y[t], score[t]) for t in tests])
            records.append((classes[a], classes[b], len(y), correct, correct / len(y), auc))
        columns = ["first", "second", "rows", "correct", "share_correct", "auc"]
        return pd.DataFrame(records, columns=columns).set_index(["first", "second"])

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        title = (
            f"{self.method}: {counted(self.errors, 'error')} in {counted(len(self.truth), 'row')}"
        )
        note = f"{counted(self.ties, 'tied vote')}, settled by summed probability."
        return f"{title}, rate {self.rate:.3f}", self.per_class.round(3), [note]
