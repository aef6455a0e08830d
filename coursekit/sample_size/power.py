"""The size needed to show that a feature adds something to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, chndtr

from coursekit.common import Array, check_count, check_share, listed
from coursekit.data.design import make_design
from coursekit.data.encoding import Encoder, plain_encoder
from coursekit.data.populations import Population
from coursekit.evaluation.panels import Learner
from coursekit.models.hypotheses import likelihood_ratio_test
from coursekit.models.likelihood import Problems
from coursekit.models.logistic import LogisticFit
from coursekit.models.newton import solve
from coursekit.models.stack import trouble_notes
from coursekit.sample_size.answer import Answer, percent
from coursekit.sample_size.formulas import (
    NO_EFFECT,
    asks_power,
    one_proportion_score_test,
    quantiles,
)

PILOT = "the pilot's effect, less its optimism, is the true one"


def tested_columns(source: Encoder | Population, feature: Any) -> Array:
    """Which columns belong to a feature, or to a list of features."""
    if isinstance(source, Population):
        source = getattr(source, "encoder", None) or plain_encoder(source.columns)
    groups = {**{name: (j,) for j, name in enumerate(source.columns)}, **source.terms}
    names = [feature] if isinstance(feature, str) or np.ndim(feature) == 0 else list(feature)
    if not names or any(name not in groups for name in names):
        raise ValueError(f"feature must be among {listed(source.terms, 30)}, but is {feature!r}.")
    return np.isin(np.arange(len(source.columns)), [j for name in names for j in groups[name]])


def added_feature(
    X: Any, y: Any, feature: Any, *, event: Any = None, power: float = 0.8, alpha: float = 0.05
) -> Answer:
    """The power formula from pilot data.

    p₀ and p₁ are the shares classified as events without the feature and with it. This does
    not test the feature's coefficient; `likelihood_ratio` does.
    """
    design = make_design(X, y, event)
    tested, learner = tested_columns(design.encoder, feature), Learner.of(design.X, design.y)
    shares, separated, collinear = [], 0, 0
    for columns in np.flatnonzero(~tested), np.arange(len(tested)):
        fits = learner.fit(columns[None])
        shares.append(float((fits.coef[0] @ learner.Z[[0, *columns + 1]] > 1e-9).mean()))
        separated, collinear = separated + fits.separated.sum(), collinear + fits.collinear.sum()
    p0, p1 = shares
    usable = p0 != p1 and all(0 < share < 1 for share in shares)
    quantiles(alpha, power)
    note = f"The share classified as events is {p0:.4g} without it and {p1:.4g} with it."
    return Answer(
        "Power formula from a pilot",
        asks_power(f"show that {feature} changes the share classified as events", alpha, power),
        "that the pilot's two shares are exact. It does not test the feature's coefficient.",
        one_proportion_score_test(p0, p1, power, 2, alpha).n_unrounded if usable else None,
        {"p_null": p0, "p_alternative": p1},
        (note, *design.notes(), *trouble_notes(separated, collinear, 2)),
    )


def _noncentrality(source: Any, feature: Any) -> tuple[float, int, str]:
    """What each row adds to the expected statistic, the degrees of freedom, and the assumption."""
    if isinstance(source, LogisticFit):
        test = likelihood_ratio_test(source, feature)
        # A statistic exceeds its non-centrality by its degrees of freedom, on average.
        per_row = max(test.statistic - test.df, 0) / source.design.counts.sum()
        return float(per_row), test.df, PILOT
    if not isinstance(source, Population):
        raise ValueError("The source must be a two-class population, or a fit to pilot data.")
    tested = tested_columns(source, feature)
    X, weights, probabilities = source.reference_rows(2**14)
    Z = Learner.of(X, probabilities[:, 1]).Z
    # The best models with and without the feature, fitted to the true probabilities themselves.
    free = np.array([np.eye(len(Z)), np.diag(np.append(1.0, ~tested))])
    problems = Problems(Z, probabilities[:, 1].copy(), weights * len(X))
    full, reduced = solve(replace(problems, free=free), np.zeros((2, len(Z)))).value
    per_row = 2 * (full - reduced) / len(X)
    has_effect = source.truth.square is not None or bool(
        (np.abs(source.truth.linear * X.std(axis=0))[tested] > 1e-9).any()
    )
    truth = PILOT if hasattr(source, "replicate") else "the population is as stated"
    return max(float(per_row), 0.0) * has_effect, int(tested.sum()), truth


def chi_squared_power(noncentrality: Any, df: int, alpha: float) -> Any:
    """The chance that a non-central χ² exceeds the critical value of level α."""
    return 1 - chndtr(chdtri(df, alpha), df, noncentrality)


def likelihood_ratio(
    source: Any, feature: Any, *, power: float = 0.8, alpha: float = 0.05
) -> Answer:
    """The rows at which the likelihood-ratio test of a feature, given the others, has this power.

    `source` is a two-class population, or a `fit_logistic` to pilot data. The statistic is taken
    as non-central χ², with non-centrality n × `.noncentrality`.
    """
    quantiles(alpha, power)
    per_row, df, assumption = _noncentrality(source, feature)
    needed = brentq(lambda shift: chi_squared_power(shift, df, alpha) - power, 0, 1e4)
    return Answer(
        "Likelihood-ratio power",
        asks_power(
            f"the likelihood-ratio test of {feature}, given the other features", alpha, power
        ),
        f"that {assumption}, and that the statistic is non-central χ².",
        needed / per_row if per_row else None,
        {"power": power, "noncentrality": per_row, "df": df},
        NO_EFFECT * (not per_row),
    )


def likelihood_ratio_power(source: Any, feature: Any, n: int, *, alpha: float = 0.05) -> Answer:
    """The `.power` of the likelihood-ratio test on n rows; see `likelihood_ratio`."""
    check_count("n", n)
    check_share("alpha", alpha)
    per_row, df, assumption = _noncentrality(source, feature)
    power = float(chi_squared_power(n * per_row, df, alpha))
    return Answer(
        "Likelihood-ratio power",
        f"What power has the test of {feature} on {n:,} rows, at level {percent(alpha)}?",
        f"that {assumption}, and that the statistic is non-central χ².",
        n,
        {"power": power, "noncentrality": per_row, "df": df},
        (f"The power is {power:.4f}.",),
    )
