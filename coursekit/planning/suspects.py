"""Columns that are not what they seem: identifiers, codes for no value, and leaks."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.special import gammaln

from coursekit._shared import Array

FEW_VALUES = 10
MISSING_CODES = [sign * (10**digits - 1) for sign in (-1, 1) for digits in (2, 3, 4, 5, 6)]
PERSON = "patient|subject|participant|person|paciente|пациент"
ID_NAME = re.compile(
    r"(?i)(^|[\W_])(id|nhc|mrn|folio|n[º°]|№|номер|c[oó]digo|code|record|historia|expediente)($|[\W_])"
    rf"|^(n[oº°]\.?|#|column 1|pid|({PERSON})[\W_]?(id|no\.?|number)?)$"
)


def check_codes(column: pd.Series) -> None:
    """Refuse a code for "no value", such as -999, that would otherwise pass for a measurement."""
    is_code = column.isin(MISSING_CODES)
    codes, rest = column[is_code], column[~is_code]
    reach = rest.max() - rest.min()
    far = codes[(codes > rest.max() + 2 * reach) | (codes < rest.min() - 2 * reach)]
    if len(far):
        raise ValueError(
            f"{column.name!r} holds {far.iloc[0]:g}, far from its other values. If that means no "
            f"value, pass missing=['{far.iloc[0]:g}']; if it is real, pass keep=[{column.name!r}]."
        )


def is_identifier(values: pd.Series) -> bool:
    """Whether numbers only count the rows."""
    distinct = values.nunique()
    if distinct <= 2 or (values % 1 != 0).any():
        return False
    dense = values.max() - values.min() < 1.25 * distinct
    counts_up = distinct == len(values) and (dense or values.is_monotonic_increasing)
    return bool(counts_up or (distinct > 0.9 * len(values) and ID_NAME.search(str(values.name))))


def check_one_row_each(column: pd.Series) -> None:
    """Refuse an identifier that repeats: rows of one patient are not independent."""
    values = column.dropna()
    if column.dtype.kind in "bmM" or (is_numeric_dtype(column) and (values % 1 != 0).any()):
        return
    counts = values.value_counts()
    counts = counts[counts > 0]
    if len(counts) <= FEW_VALUES or counts.max() == 1 or counts.median() > 20:
        return
    equally_often = len(counts) > 2 * FEW_VALUES and counts.nunique() == 1
    if equally_often or ID_NAME.search(str(column.name)):
        raise ValueError(
            f"{column.name!r} looks like an identifier, but has only {len(counts):,} different "
            f"values in {len(values):,} rows. A plan needs one row for each patient, such as the "
            f"first visit. If each row is another patient, pass exclude=[{column.name!r}], or "
            f"keep=[{column.name!r}] if it is a feature."
        )


def _tells(group: Array, y: Array) -> bool:
    """Whether knowing the group puts 98% of every class right, beyond what chance could do."""
    sizes = np.bincount(y)
    if gammaln(len(y) + 1) - gammaln(sizes + 1).sum() < 12:
        return False
    cells = np.bincount(group * len(sizes) + y, minlength=(group.max() + 1) * len(sizes))
    shares = cells.reshape(-1, len(sizes)) / np.maximum(sizes, 1)
    right = np.bincount(shares.argmax(axis=1), shares.max(axis=1), minlength=len(sizes))
    return bool((right[sizes > 0] >= 0.98).all())


def leakage(column: pd.Series, labels: pd.Series) -> str | None:
    """A column that gives the classes, or marks one of them, was probably made from the outcome."""
    y, classes = pd.factorize(labels)
    present = column.notna().to_numpy()
    values = column[present]
    marks = group = pd.factorize(values)[0]
    if is_numeric_dtype(column) and group.max() >= FEW_VALUES:
        # Cut it where the classes, taken in the order of their medians, would meet.
        numbers = values.to_numpy(float)
        sizes = values.groupby(y[present]).agg(["median", "size"]).sort_values("median")["size"]
        group = np.sort(numbers)[sizes.cumsum().to_numpy()[:-1] - 1].searchsorted(numbers)
        # An honest measurement may set one class apart, but not by being constant in the others.
        marks = (marks == np.bincount(marks).argmax()).astype(int)
    if _tells(group, y[present]):
        return "it alone tells the classes apart, almost without error"
    for c, label in enumerate(classes):
        member = (y == c).astype(int)
        if _tells(present.astype(int), member):
            return "whether it is filled in matches the outcome"
        if _tells(marks, member[present]):
            return f"it marks the class {label}, almost without error"
    return None
