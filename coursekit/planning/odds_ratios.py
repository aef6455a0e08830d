"""Odds ratios in a reader's words. Each compares two patients who differ in one feature."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import Array
from coursekit.models.estimate import Estimate
from coursekit.models.profile import profile_limits
from coursekit.planning.model import Model
from coursekit.planning.terms import independent_columns

FEW_VALUES = 5  # a number with no more is shown at each of them
MAX_CONDITIONS = 12


def _is_category(column: pd.Series) -> bool:
    return column.dtype.kind not in "iuf" or column.nunique() <= 2


def _values(column: pd.Series) -> list[Any]:
    """Values to show, the baseline first: each level, or the median and the quartiles."""
    if _is_category(column) or column.nunique() <= FEW_VALUES:
        return list(column.astype("category").cat.remove_unused_categories().cat.categories)
    quartiles = column.quantile([0.5, 0.25, 0.75], interpolation="lower").unique()
    if len(quartiles) < 3:  # most values are equal
        quartiles = np.quantile(column.unique(), [0.5, 0.25, 0.75], method="lower")
    rounded = [float(f"{value:.3g}") if abs(value) < 100 else round(value) for value in quartiles]
    is_safe = len(set(rounded)) == 3 and column.min() <= rounded[1] and rounded[2] <= column.max()
    return rounded if is_safe else list(quartiles)


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _contrasts(
    model: Model, name: str, values: dict[str, list[Any]]
) -> Iterator[tuple[str, Array]]:
    """For one feature: what is compared, and the difference that it makes to the columns."""
    table, own = model.table, values[name]
    baseline = {other: column.iloc[0] for other, column in table.items()}
    baseline |= {other: found[0] for other, found in values.items()}

    def differences(conditions: list[dict[str, Any]]) -> Array:
        rows = [baseline | condition | {name: value} for condition in conditions for value in own]
        X = model.encoder(pd.DataFrame(rows))[:, model.columns].reshape(
            len(conditions), len(own), -1
        )
        return X[:, 1:] - X[:, :1]

    # The features with which it interacts are those that change its differences.
    changes = [(other, value) for other in values if other != name for value in values[other][1:]]
    first, *changed = differences([{}, *({other: value} for other, value in changes)])
    small = 1e-9 * np.abs(model.fit.design.X).max(axis=0)
    moved = [(np.abs(each - first) > small).any() for each in changed]
    partners = list(dict.fromkeys(o for (o, _), move in zip(changes, moved, strict=True) if move))
    levels = [values[o] if _is_category(table[o]) else sorted(values[o]) for o in partners]
    settings = islice(product(*levels), MAX_CONDITIONS)
    conditions = [dict(zip(partners, setting, strict=True)) for setting in settings]

    def occurs(patient: dict[str, Any]) -> bool:
        same = [table[n] == value for n, value in patient.items() if _is_category(table[n])]
        return bool(np.all(same, axis=0).any())

    for condition, gaps in zip(conditions, differences(conditions), strict=True):
        where = " and ".join(f"{other} is {_text(value)}" for other, value in condition.items())
        where = f", where {where}" if where else ""
        if not occurs(condition | {name: own[0]}):
            continue
        if not _is_category(table[name]):
            slopes = gaps / (np.array(own[1:], float) - own[0])[:, None]
            if np.allclose(slopes, slopes[0], rtol=1e-6, atol=0):
                unit = 10.0 ** np.floor(np.log10(2 * table[name].std()))
                unit = max(unit, 1) if (table[name] % 1 == 0).all() else unit
                yield f"{name}: for each {unit:g} more{where}", unit * slopes[0]
                continue
        for value, gap in zip(own[1:], gaps, strict=True):
            if occurs(condition | {name: value}):
                yield f"{name}: {_text(value)} against {_text(own[0])}{where}", gap


def _limits(fit: Estimate, contrasts: Array) -> Array:
    """Profile limits of contrasts (m, p), found by making as many as possible the coefficients."""
    limits, todo = np.empty((len(contrasts), 2)), np.arange(len(contrasts))
    while len(todo):
        rows = np.vstack([contrasts[todo] @ fit.basis, np.eye(len(fit.theta))])
        # Each row and its negative have mean zero, so centring changes nothing.
        chosen = independent_columns(np.hstack([rows, -rows]).T)
        done = todo[chosen[chosen < len(todo)]]
        limits[done] = profile_limits(replace(fit, basis=rows[chosen]), 0.95)[: len(done)]
        todo = np.setdiff1d(todo, done)
    return limits


def odds_ratios(model: Model, features: list[str]) -> pd.DataFrame:
    """Each odds ratio with its 95% profile interval."""
    values = {name: _values(model.table[name]) for name in features}
    found = {
        label: np.append(0, gap)
        for name in features
        if len(values[name]) > 1
        for label, gap in _contrasts(model, name, values)
        if gap.any()
    }
    contrasts = np.reshape([*found.values()], (len(found), len(model.fit.coef)))
    logs = np.column_stack([contrasts @ model.fit.coef, _limits(model.fit.estimate, contrasts)])
    return pd.DataFrame(np.exp(logs.clip(-700, 700)), list(found), ["odds_ratio", "lower", "upper"])
