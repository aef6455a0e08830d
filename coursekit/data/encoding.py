"""From a table or an array to a matrix of features, for fitting and for new rows alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from coursekit._shared import Array, listed
from coursekit.data.outcome import as_pandas


@dataclass(frozen=True, eq=False)
class Encoder:
    """What it takes to turn new rows into the features of a fitted model."""

    variables: tuple[str, ...]  # the columns that are read
    columns: tuple[str, ...]  # the features that are made from them
    terms: Mapping[str, tuple[int, ...]]  # the features of each term; a factor has several
    named: bool = True  # False when an array was given, so that position is all there is
    intercept: bool = True
    levels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    recipe: Any = None  # of a formula; None when the columns are used as they stand
    offsets: tuple[str, ...] = ()
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each interaction

    def __call__(self, new: Any) -> Array:
        """The features, shape (m, k), of a table, a dict, one row or an array.

        A row with a missing value keeps its place and is filled with NaN.
        """
        return self.with_offset(new)[0]

    def with_offset(self, new: Any) -> tuple[Array, Array]:
        """The features, and the sum of the formula's offsets."""
        table = self.as_table(new)
        if table is not None:
            X = self._from_table(select(table, self.variables))
        else:
            X = self._from_array(np.transpose([*new.values()]) if isinstance(new, Mapping) else new)
        return X[:, : len(self.columns)], X[:, len(self.columns) :].sum(axis=1)

    def positions(self, name: str) -> tuple[int, ...] | None:
        """The features of a term or of one coefficient. Spaces, and ^ for **, do not matter."""
        groups = {**self.terms, **{column: (j,) for j, column in enumerate(self.columns)}}

        def key(text: str) -> str:
            return str(text).replace(" ", "").replace("^", "**")

        alike = [found for known, found in groups.items() if key(known) == key(name)]
        return groups.get(name, alike[0] if len(alike) == 1 else None)

    def as_table(self, new: Any) -> pd.DataFrame | None:
        """New rows as a table, if their columns are to be found by name."""
        if not self.named:
            return None
        new = as_pandas(new)
        if isinstance(new, pd.Series):
            if set(self.variables) & set(map(str, new.index)):  # one row of a table
                return new.to_frame().T
            return None if new.name is None else new.to_frame()
        if isinstance(new, Mapping):
            return pd.DataFrame([new] if all(np.ndim(v) == 0 for v in new.values()) else new)
        return new if isinstance(new, pd.DataFrame) else None

    def _from_table(self, table: pd.DataFrame) -> Array:
        complete = complete_rows(table)
        X = np.full((len(table), len(self.columns + self.offsets)), np.nan)
        if complete.any():
            table = table if complete.all() else table[complete]
            if self.recipe:
                found = self.recipe(pd.DataFrame(prepare(table, self.levels), table.index))
            elif self.levels or not _holds_numbers(table):
                found = _dummy_coded(prepare(table, self.levels))
            else:
                found = table.to_numpy(float)
            check_finite(found, self.columns + self.offsets, table.index)
            X[complete] = found
        return X

    def _from_array(self, new: Any) -> Array:
        k = len(self.columns)
        if self.columns != self.variables or self.offsets:
            raise ValueError(f"Give the new rows as a table with {listed(self.variables)}.")
        X = as_matrix(new)
        if np.ndim(new) == 1 and k > 1:
            X = X.T
        if X.shape[1] != k:
            raise ValueError(f"The rule uses {k} features, but the new rows have {X.shape[1]}.")
        check_finite(np.where(np.isnan(X), 0, X), self.columns, pd.RangeIndex(len(X)))
        return X


def plain_encoder(columns: Iterable[str], named: bool = True) -> Encoder:
    """The encoder of numeric columns that are used as they stand."""
    names = tuple(columns)
    terms = {name: (j,) for j, name in enumerate(names)}
    return Encoder(names, names, terms, named, parts={name: (name,) for name in names})


def encode(table: pd.DataFrame, recipe: Any = None) -> tuple[Array, Encoder]:
    """The features, then any offsets, of a complete table: by a formula, or all its columns."""
    given = table.columns.tolist()
    if recipe is None and _holds_numbers(table):
        return table.to_numpy(float), plain_encoder(given)
    prepared = prepare(table)
    levels = {n: tuple(c.categories) for n, c in prepared.items() if isinstance(c, pd.Categorical)}
    for name, found in levels.items():
        if len(found) == 1:
            raise ValueError(f"{name!r} is {found[0]!r} in every row used. Leave the column out.")
        if len(found) > len(table) / 2 and len(found) > 20:
            raise ValueError(
                f"{name!r} is text with {len(found)} different values in {len(table)} rows, such "
                f"as {listed(found, 3)}. Leave it out if it is an identifier, or make it numeric."
            )
    if recipe is None:
        X, intercept, offsets = _dummy_coded(prepared), True, ()
        by_term = {(name,): [name] for name in given}
        by_term |= {(n,): [f"{n}[T.{level}]" for level in found[1:]] for n, found in levels.items()}
    else:
        recipe, X = recipe.fitted(pd.DataFrame(prepared, table.index))
        intercept, by_term = recipe.intercept, recipe.terms()
        offsets = tuple(by_term.popitem()[1][0] for _ in recipe.formula.offsets)[::-1]
    columns, terms, parts = tuple[str, ...](), {}, {}
    for term, names in by_term.items():
        terms[":".join(term)] = tuple(range(len(columns), len(columns) + len(names)))
        columns, parts[":".join(term)] = (*columns, *names), term
    variables = columns if sorted(columns) == sorted(given) else tuple(given)
    return X, Encoder(variables, columns, terms, True, intercept, levels, recipe, offsets, parts)


def complete_rows(table: pd.DataFrame) -> Array:
    """Which rows have no missing value."""
    if _holds_numbers(table):
        return ~np.isnan(table.to_numpy(float)).any(axis=1)
    return table.notna().to_numpy(bool).all(axis=1)


def _holds_numbers(table: pd.DataFrame) -> bool:
    return all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in table.dtypes.tolist())


def _dummy_coded(columns: Mapping[str, Any]) -> Array:
    """Numbers as they are, and for a factor a 0/1 column for each level but the first."""
    parts = [
        c.codes[:, None] == np.arange(1, len(c.categories)) if isinstance(c, pd.Categorical) else c
        for c in columns.values()
    ]
    return np.column_stack(parts).astype(float, copy=False)


def select(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The named columns of a table, each of which must be there exactly once."""
    given, names = table.columns.tolist(), list(names)
    if given == names and table.columns.is_unique:
        return table.copy()
    present = list(map(str, given))
    for name in names:
        if name not in present:
            close = get_close_matches(name, present, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(present)}."
            raise ValueError(f"The table has no column {name!r}. {hint}")
        if present.count(name) > 1:
            raise ValueError(f"The table has {present.count(name)} columns called {name!r}.")
    chosen = table.take([present.index(name) for name in names], axis=1)
    return chosen if given == present else chosen.set_axis(names, axis=1)


def prepare(table: pd.DataFrame, levels: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Numbers as floats, which do not overflow, and all else as factors with these `levels`."""
    prepared = {}
    for name, column in table.items():
        is_factor = levels is not None and name in levels
        column = column.infer_objects() if column.dtype == object else column
        if column.dtype == object and len(column) and isinstance(column.iloc[0], Decimal):
            column = column.astype(float)  # as databases give numbers
        if column.dtype.kind in "mMc":
            raise ValueError(f"{name!r} holds {column.dtype} values. Turn them into real numbers.")
        if is_numeric_dtype(column.dtype) and not is_factor:
            prepared[name] = column.to_numpy(bool if column.dtype.kind == "b" else float)
        elif levels is None:
            factor, is_given = pd.Categorical(column), column.dtype == "category"
            prepared[name] = factor.remove_unused_categories() if is_given else factor
        elif not is_factor:
            raise ValueError(f"{name!r} held numbers in fitting, but now {listed(column, 3)}.")
        else:
            prepared[name] = _with_levels(column, levels[name])
    return prepared


def _with_levels(column: pd.Series, levels: tuple[Any, ...]) -> pd.Categorical:
    codes, values = pd.factorize(column)
    places = {level: place for place, level in enumerate(levels)}
    if unseen := [value for value in values if value not in places]:
        raise ValueError(
            f"{column.name!r} has the level {listed(unseen)}, which was not seen in fitting. "
            f"The known levels are {listed(levels)}."
        )
    return pd.Categorical.from_codes(np.array([places[value] for value in values])[codes], levels)


def as_matrix(values: Any) -> Array:
    """An array of numbers, shape (n, k); a 1-D array is one feature."""
    try:
        X = np.asarray(as_pandas(values), dtype=float)
    except (TypeError, ValueError) as problem:
        raise ValueError(
            f"The features must be numbers ({problem}). For text columns, pass a DataFrame."
        ) from None
    if X.ndim > 2:
        raise ValueError(f"The features must have shape (rows, features), not {X.shape}.")
    return X if X.ndim == 2 else X.reshape(-1, 1)


def check_finite(X: Array, columns: tuple[str, ...], rows: pd.Index) -> None:
    """Refuse infinities, and the NaNs that a transform such as a logarithm leaves."""
    if not np.isfinite(X).all():
        i, j = np.argwhere(~np.isfinite(X))[0]
        found = "infinite" if np.isinf(X[i, j]) else "undefined (NaN)"
        raise ValueError(
            f"{columns[j]!r} is {found} in the row labelled {rows[i]}. "
            "Correct the value or the transform, or leave the row out."
        )
