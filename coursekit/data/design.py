"""The design: the rows, features and outcome that a rule is fitted to."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import Array, counted, listed, read_only
from coursekit.data.encoding import (
    Encoder,
    as_matrix,
    check_finite,
    complete_rows,
    encode,
    plain_encoder,
    select,
)
from coursekit.data.outcome import (
    Outcome,
    as_pandas,
    as_vector,
    check_same_rows,
    code_counts,
    code_event,
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows of a table, as features and labels of any number of classes."""

    X: Array  # (n, k), without the intercept; perhaps the caller's own array
    labels: Array  # (n,)
    name: str  # of the outcome
    encoder: Encoder
    index: pd.Index  # of all the rows given
    complete: Array  # which of them are used
    trials: Array | None
    table: pd.DataFrame | None  # the columns that X is made from, if they came in a table
    offset: Array | None = None


@dataclass(frozen=True, eq=False)
class Design:
    """A two-class problem, ready for fitting."""

    X: Array  # (n, k), without the intercept
    y: Array  # (n,): 0 or 1, or the share of events in a group
    trials: Array | None  # (n,) group sizes; None for 0/1 data
    outcome: Outcome
    encoder: Encoder
    rows: pd.Index  # labels of the rows used
    dropped: pd.Index  # labels of the rows left out for missing values
    offset: Array | None = None  # (n,): a known part of the linear predictor

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the features."""
        return self.encoder.columns

    @property
    def counts(self) -> Array:
        """How many observations each row stands for."""
        return np.ones(len(self.y)) if self.trials is None else self.trials

    def features(self, new: Any = None) -> Array:
        """The features of new rows; without an argument, those of the rows used."""
        return self.X if new is None else self.encoder(new)

    def for_each_row(self, values: Any, name: str) -> Array:
        """One value for each row used. A Series must have those rows' labels, in their order."""
        return aligned(values, name, self.rows, self.dropped, self.encoder.named)

    def owned(self) -> "Design":
        """The same design with its own copy of the features, which the caller cannot change."""
        return replace(self, X=read_only(np.array(self.X)))

    def ungrouped(self) -> "Design":
        """The same data with one 0/1 row for each trial."""
        events = np.rint(self.y * self.counts)
        repeats = np.column_stack([self.counts - events, events]).astype(int).ravel()
        group, y = np.divmod(np.repeat(np.arange(len(repeats)), repeats), 2)
        offset = None if self.offset is None else self.offset[group]
        rows = self.rows[group]
        return replace(self, X=self.X[group], y=y * 1.0, trials=None, rows=rows, offset=offset)

    def notes(self) -> list[str]:
        """The lines of a summary that name the event and the rows left out."""
        outcome, events, n = self.outcome, round(float(self.y @ self.counts)), len(self.y)
        if self.trials is None:
            event = f"{outcome.name} = {outcome.event} ({events:,} of {n:,} observations)"
            event += f", against {', '.join(map(str, outcome.others))}"
        else:
            event = f"{outcome.name}, {events:,} of {self.trials.sum():,.0f} trials in {n} groups"
        return [f"Event: {event}.", describe_dropped(self.dropped)]


def aligned(values: Any, name: str, rows: pd.Index, dropped: pd.Index, labelled: bool) -> Array:
    """Values for the `rows` of a fit, from a list, or from a Series that may have `dropped` too."""
    if labelled and isinstance(values, pd.Series):
        values = values if len(values) == len(rows) else values[~values.index.isin(dropped)]
    used = pd.Series(0, rows) if labelled else rows
    check_same_rows(**{name: values, "the data": used})
    return as_vector(values, name)


def describe_dropped(dropped: pd.Index) -> str:
    """One line on the rows that were left out for missing values."""
    if dropped.empty:
        return "No observations left out for missing values."
    return f"{counted(len(dropped), 'observation')} left out for missing values: {listed(dropped)}."


def make_design(X: Any, y: Any = None, data: Any = None, event: Any = None) -> Design:
    """The design of a formula and a table, or of features and labels; a design is its own."""
    return X if isinstance(X, Design) else two_classes(read_sample(X, y, data), event).owned()


def two_classes(sample: Sample, event: Any) -> Design:
    """Code the outcome of a sample as event and no event."""
    if sample.trials is None:
        (y, outcome), trials = code_event(sample.labels, event, sample.name), None
    elif event is not None:
        raise ValueError("With trials=, the outcome counts the events; leave event= out.")
    else:
        y, trials, outcome = code_counts(sample.labels, sample.trials, sample.name)
    index, complete = sample.index, sample.complete
    rows, dropped = (index, index[:0]) if complete.all() else (index[complete], index[~complete])
    return Design(
        sample.X, read_only(y), trials, outcome, sample.encoder, rows, dropped, sample.offset
    )


def read_sample(
    X: Any, y: Any, data: Any = None, trials: Any = None, offsets: bool = False
) -> Sample:
    """Read a formula and a table, or features and labels, leaving out incomplete rows."""
    if isinstance(X, str):
        if (y is None) == (data is None):
            raise ValueError("A formula needs one table: give it after the formula, or as data=.")
        sample = _from_formula(X, as_pandas(y if data is None else data), trials)
        if sample.offset is not None and not offsets:
            raise ValueError("Only fit_logistic takes a formula with an offset.")
        return sample
    if y is None or data is not None:
        raise ValueError("Give features and labels, or a formula such as 'y ~ x' and data=.")
    return _from_arrays(as_pandas(X), y, trials)


def _from_formula(formula: str, table: Any, trials: Any) -> Sample:
    # formulaic is slow to import
    from coursekit.data.formula import parse
    from coursekit.data.model_matrix import Recipe
    from coursekit.data.transforms import FUNCTIONS, callers_names

    if not isinstance(table, pd.DataFrame | dict):
        raise ValueError(f"A formula needs a DataFrame after it, not {type(table).__name__}.")
    table = pd.DataFrame(table)
    available = tuple(map(str, table.columns.tolist()))
    if isinstance(trials, str):
        available = tuple(name for name in available if name != trials)
        trials = select(table, [trials])[trials]
    parsed = parse(formula, available)
    mentioned = {*parsed.outcome_names, *parsed.names} - {*available, *parsed.looked_up}
    recipe = Recipe(parsed, callers_names(mentioned | set(parsed.functions)))
    constants = mentioned & {*FUNCTIONS, *recipe.names}
    left, features = (
        select(table, [name for name in names if name not in constants])
        for names in (parsed.outcome_names, parsed.names)
    )
    present = complete_rows(left) & complete_rows(features)
    complete, trials = _complete(present, table, trials)
    if not complete.all():
        left, features = left[complete], features[complete]
    # Running a formula takes several times as long as a small fit, and most need no running.
    X, encoder = encode(features, None if parsed.is_sum_of_columns else recipe)
    check_finite(X, encoder.columns + encoder.offsets, table.index[complete])
    name, k = parsed.shown[parsed.outcome.expr], len(encoder.columns)
    labels = as_vector(recipe.outcome(left), name)
    offset = X[:, k:].sum(axis=1) if encoder.offsets else None
    return Sample(X[:, :k], labels, name, encoder, table.index, complete, trials, features, offset)


def _from_arrays(X: Any, y: Any, trials: Any) -> Sample:
    labels = as_vector(y, "y")
    name = "y" if getattr(y, "name", None) is None else str(y.name)
    X = pd.DataFrame(X) if isinstance(X, dict) else X
    if isinstance(X, pd.Series):
        X = X.to_frame("x1" if X.name is None else X.name)
    if isinstance(X, pd.DataFrame):
        check_same_rows(X=X, y=y)
        table = select(X, map(str, X.columns.tolist()))
        complete, trials = _complete(complete_rows(table) & pd.notna(labels), X, trials)
        index, table = X.index, table if complete.all() else table[complete]
        X, encoder = encode(table)
        finite = False
    else:
        X = as_matrix(X)
        check_same_rows(X=X, y=labels)
        finite = np.isfinite(X).all()
        present = pd.notna(labels) & (finite or ~np.isnan(X).any(axis=1))
        complete, trials = _complete(present, X, trials)
        index, encoder, table = pd.RangeIndex(len(X)), _numbered(X.shape[1]), None
        X = X if complete.all() else X[complete]
    if not finite:
        check_finite(X, encoder.columns, index[complete])
    return Sample(X, labels[complete], name, encoder, index, complete, trials, table)


@lru_cache(maxsize=64)
def _numbered(k: int) -> Encoder:
    return plain_encoder((f"x{j + 1}" for j in range(k)), named=False)


def _complete(present: Array, rows: Any, trials: Any) -> tuple[Array, Array | None]:
    """Which rows have every value, the group size included, and their group sizes."""
    if isinstance(trials, str):
        raise ValueError("trials= can name a column only with a formula. Pass the counts.")
    if trials is not None:
        trials = np.full(len(rows), trials) if np.ndim(trials) == 0 else trials
        check_same_rows(X=rows, trials=trials)
        trials = as_vector(trials, "trials")
        present = present & pd.notna(trials)
        trials = trials[present]
    if not present.any():
        cause = "every row has a missing value" if len(present) else "the table is empty"
        raise ValueError(f"There are no rows to fit: {cause}.")
    return present, trials
