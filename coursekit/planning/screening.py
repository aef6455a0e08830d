"""Deciding which rows and columns of a user's table can be analysed, with the reason for each."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from coursekit._shared import counted, listed
from coursekit.data.columns import tidy
from coursekit.data.encoding import select
from coursekit.data.outcome import code_event, find_labels
from coursekit.planning.suspects import check_codes, check_one_row_each, is_identifier, leakage

MIN_CLASS_SIZE, MAX_CLASSES, MAX_LEVELS = 5, 10, 20
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 100_000, 1000, 5_000_000


@dataclass(frozen=True, eq=False)
class Screened:
    """The complete rows of the usable columns, and what was set aside."""

    features: pd.DataFrame
    labels: pd.Series
    classes: list[Any]  # with two, the event comes last
    left_out: dict[str, str]  # column and reason
    leaks: dict[str, str]
    row_notes: list[str]
    incomplete: dict[str, float]  # columns left out for this share of missing values
    included: list[str]  # in every panel
    typed: bool  # whether the user's formula chose the columns


def find_name(name: Any, names: Collection[Any], what: str) -> Any:
    """One of the names, as a user might type it: in another letter case, or as text."""
    exact = [known for known in names if tidy(known) == tidy(name)]
    loose = exact or [known for known in names if tidy(known).casefold() == tidy(name).casefold()]
    if len(loose) != 1:
        close = get_close_matches(str(name), list(map(str, names)), n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {listed(names, 40)}."
        raise ValueError(f"There is no {what} {name!r}. {hint}")
    return loose[0]


def screen(
    table: pd.DataFrame,
    outcome: str | None,
    event: Any,
    exclude: Collection[str],
    keep: Collection[str],
    include: Collection[str] = (),
    formula: str | None = None,
) -> Screened:
    """Choose the rows and columns. `keep` overrules a suspicion, and a share of missing values."""
    _check_size(*table.shape)
    table = table.rename(columns=str).reset_index(drop=True).infer_objects()
    if table.columns.has_duplicates:
        raise ValueError("Several columns have the same name. Rename them.")
    exclude, keep, include = (
        [find_name(name, table.columns, "column") for name in names]
        for names in (exclude, keep, include)
    )
    candidates, required = list(table), include
    if formula is not None:
        outcome, candidates, required = _read_formula(formula, candidates, outcome)
    outcome, keep = find_name(outcome, table.columns, "column"), {*keep, *required}
    if outcome in required:
        raise ValueError(f"{outcome!r} is the outcome, so it cannot be a feature.")
    copies = _copies(table)
    labels, classes, row_notes = _classes(table.loc[~copies, outcome], event)
    if copies.any():
        row_notes.append(f"{counted(int(copies.sum()), 'row')} identical to an earlier one.")
    table = table.loc[labels.index]
    all_classes = table.pop(outcome)  # before any are set together against the event

    left_out, leaks, incomplete = dict[str, str](), dict[str, str](), dict[str, float]()
    for name, column in table.items():
        if name not in exclude and name not in keep:
            check_one_row_each(column)
        if name not in candidates:
            continue
        reason = "you excluded it" if name in exclude else _reason_unusable(column, name in keep)
        if not reason and (leak := leakage(column, labels) or leakage(column, all_classes)):
            leaks[name] = leak
            reason = None if name in keep else "it gives the outcome away"
        if reason:
            left_out[name] = reason
    table = table[[name for name in table if name in candidates and name not in left_out]]
    # Better to lose a column than a quarter of the rows that the kept columns leave.
    absent = table.isna()
    absent = absent[~absent[[name for name in table if name in keep]].any(axis=1)]
    while absent.any(axis=1).mean() > 0.25:
        worst = absent.sum().idxmax()
        incomplete[worst] = float(table[worst].isna().mean())
        left_out[worst] = f"{incomplete[worst]:.0%} of its values are missing"
        absent = absent.drop(columns=worst)
    table = table[absent.columns]
    if (gaps := table.isna().any(axis=1)).any():
        where = listed(table.columns[table.isna().any()])
        row_notes.append(f"{counted(int(gaps.sum()), 'row')} with a missing value in {where}.")
    table, labels = table[~gaps], labels[~gaps]

    sizes = labels.value_counts()
    small = [label for label in classes if sizes.get(label, 0) < MIN_CLASS_SIZE]
    if len(classes) - len(small) < 2:
        raise ValueError(
            f"Two classes need {MIN_CLASS_SIZE} complete rows each, but {listed(small)} has fewer."
        )
    if small:
        row_notes.append(
            f"{counted(int(labels.isin(small).sum()), 'row')} "
            f"of classes with under {MIN_CLASS_SIZE} rows: {listed(small)}."
        )
    table, labels = table[~labels.isin(small)], labels[~labels.isin(small)]
    # Of two columns that repeat each other, one that the user asked for stays.
    left_out |= _redundant(table[sorted(table, key=lambda name: name not in keep)])
    for name in required:
        if name in left_out:
            raise ValueError(f"{name!r} cannot be in the model, because {left_out[name]}.")
    table = table.drop(columns=[name for name in left_out if name in table])
    if not table.shape[1]:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:8])
        raise ValueError(f"No column is left to use as a feature. {reasons}")
    columns = sum(1 if is_numeric_dtype(c) else c.nunique() - 1 for _, c in table.items())
    _check_size(len(table), columns, " A column of text counts once for each level but the first.")
    classes, typed = [c for c in classes if c not in small], formula is not None
    included = list(dict.fromkeys(include))
    return Screened(table, labels, classes, left_out, leaks, row_notes, incomplete, included, typed)


def _check_size(rows: int, columns: int, advice: str = "") -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"A plan takes up to {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} "
            f"cells, but the table has {rows:,} rows of {columns:,} columns.{advice} Use a random "
            "sample of the rows, or fewer columns."
        )


def _read_formula(
    formula: str, columns: list[str], outcome: str | None
) -> tuple[str, list[str], list[str]]:
    """The formula's outcome, the columns that it may read, and those that it names."""
    from coursekit.data.formula import parse  # formulaic is slow to import

    parsed = parse(formula, tuple(columns))
    left = parsed.shown[parsed.outcome.expr]
    if parsed.outcome_names != [left]:
        raise ValueError(f"The left side of the formula must be one column, but is {left!r}.")
    if outcome is not None and find_name(outcome, columns, "column") != left:
        raise ValueError(f"The outcome is {outcome!r}, but the formula has {left!r}.")
    select(pd.DataFrame(columns=columns), parsed.looked_up)  # refuses a name that is misspelt
    read = [name for name in parsed.names if name in columns]
    named = [name for name in read if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", formula)]
    return left, read, named


def _copies(table: pd.DataFrame) -> pd.Series:
    """Rows that repeat an earlier one, if the columns are too varied for that to be chance.

    A row that is both learned from and tested on would flatter every estimate.
    """
    shares = (column.value_counts(normalize=True, dropna=False) for _, column in table.items())
    agree = np.prod([(share**2).sum() for share in shares])  # the chance that two rows are equal
    numeric = table.select_dtypes("number").nunique() > MAX_LEVELS
    return table.duplicated() & bool(agree * len(table) ** 2 < 1e-3 and numeric.sum() >= 3)


def _classes(column: pd.Series, event: Any) -> tuple[pd.Series, list[Any], list[str]]:
    name, labels = str(column.name), column.dropna().astype(object)
    if is_numeric_dtype(column) and column.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(int)
    lacking = int(column.isna().sum())
    notes = [f"{counted(lacking, 'row')} without an outcome."] if lacking else []
    classes = find_labels(labels.to_numpy(), name)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{name!r} has {len(classes)} different values; up to {MAX_CLASSES} can be classes."
        )
    if event is None and len(classes) > 2:
        return labels, classes, notes
    if event is not None and event not in classes:
        event = find_name(event, classes, f"class of {name!r} called")
    y, coded = code_event(labels.to_numpy(), event, name)
    if len(coded.others) > 1:
        notes.append(f"The difference between {listed(coded.others)}, which count as one class.")
    labels = pd.Series(coded.labels[y.astype(int)], labels.index, name=name)
    return labels, coded.labels.tolist(), notes


def _reason_unusable(column: pd.Series, kept: bool) -> str | None:
    values = column.dropna()
    distinct = values.nunique()
    if distinct < 2:
        return "it is constant" if distinct else "it is empty"
    if column.dtype.kind in "mM":
        return "it holds dates"
    if not is_numeric_dtype(column):
        if distinct > len(values) / 2:
            return "it is an identifier or free text"
        return f"it is text with {distinct} different values" if distinct > MAX_LEVELS else None
    if not np.isfinite(values.to_numpy(float)).all():
        raise ValueError(
            f"{column.name!r} holds an infinite value. Correct it, or exclude the column."
        )
    if not kept and column.dtype.kind != "b":
        check_codes(values)
        if is_identifier(values):
            return "it is an identifier"
    return None


def _redundant(table: pd.DataFrame) -> dict[str, str]:
    """Columns that are constant on the rows used, or another column in other units."""
    reasons = {name: "it is constant" for name, column in table.items() if column.nunique() < 2}
    numeric = [
        name for name, column in table.items() if is_numeric_dtype(column) and name not in reasons
    ]
    if len(numeric) > 1:
        alike = np.triu(np.abs(np.corrcoef(table[numeric].to_numpy(float).T)) > 1 - 1e-10, 1)
        reasons |= {numeric[j]: f"it repeats {numeric[i]!r}" for i, j in np.argwhere(alike)[::-1]}
    return reasons
