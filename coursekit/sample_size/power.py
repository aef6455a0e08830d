"""The size needed to show that a feature adds something to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri, chndtr, chndtrinc

from coursekit._shared import (
    Array,
    Features,
    Label,
    Names,
    Rows,
    Table,
    as_list,
    check_count,
    check_share,
    listed,
)
from coursekit.data.design import make_design
from coursekit.data.encoding import Encoder, plain_encoder
from coursekit.models.fit_counts import FitCounts
from coursekit.models.hypotheses import likelihood_ratio_test
from coursekit.models.logistic import LogisticFit
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.models.standardisation import standardise
from coursekit.populations.two_classes import Population
from coursekit.sample_size.answer import Answer, percent
from coursekit.sample_size.formulas import (
    NO_EFFECT,
    asks_power,
    one_proportion_score_test,
    quantiles,
)
from coursekit.selection.panels import TrainingSet

PILOT = "the pilot's effect, less its optimism, is the true one"


def tested_columns(source: Encoder | Population, feature: Any) -> Array:
    """Which columns belong to a feature, or to a list of features."""
    if isinstance(source, Population):
        source = getattr(source, "encoder", None) or plain_encoder(source.columns)
    found = [source.positions(name) for name in as_list(feature)]
    if not found or None in found:
        raise ValueError(f"feature must be among {listed(source.terms, 30)}, but is {feature!r}.")
    return np.isin(np.arange(len(source.columns)), [j for each in found for j in each or ()])


def added_feature(
    X: Features,
    y: Rows | None = None,
    feature: Names | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    power: float = 0.8,
    alpha: float = 0.05,
) -> Answer:
    """Apply the power formula to the shares classified as events without a feature and with it.

    This does not test the feature's coefficient; `likelihood_ratio` does.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    feature : str or list of str
        The feature, or the features, whose effect is tested.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    power : float
        The power that is wanted.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> ck.sample_size.added_feature("disease ~ age + cp", heart, "cp").n
    440
    """
    design = make_design(X, y, data, event)
    tested, training = tested_columns(design.encoder, feature), TrainingSet.of(design.X, design.y)
    shares, counts = [], FitCounts()
    for columns in np.flatnonzero(~tested), np.arange(len(tested)):
        [coef], more = training.fit(columns[None])
        shares.append(float((coef @ training.features.Z[[0, *columns + 1]] > 1e-9).mean()))
        counts += more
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
        (note, *design.notes(), *counts.notes()),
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
    Z = standardise(X).Z
    # The best models with and without the feature, fitted to the true probabilities themselves.
    free = np.array([np.eye(len(Z)), np.diag(np.append(1.0, ~tested))])
    objective = Objective(Z, probabilities[:, 1].copy(), weights * len(X))
    full, reduced = solve(replace(objective, free=free), np.zeros((2, len(Z)))).value
    per_row = 2 * (full - reduced) / len(X)
    effects = np.abs(source.truth.linear * X.std(axis=0))[tested]
    has_effect = source.truth.square is not None or effects.max() > 1e-9
    truth = PILOT if hasattr(source, "replicate") else "the population is as stated"
    return max(float(per_row), 0.0) if has_effect else 0.0, int(tested.sum()), truth


def chi_squared_power(noncentrality: Any, df: int, alpha: float) -> Any:
    """The chance that a non-central χ² exceeds the critical value of level α."""
    return 1 - chndtr(chdtri(df, alpha), df, noncentrality)


def likelihood_ratio(
    source: Population | LogisticFit, feature: Names, *, power: float = 0.8, alpha: float = 0.05
) -> Answer:
    """Compute the size for the likelihood-ratio test of a feature, given the others.

    The statistic is taken as non-central χ², with non-centrality n × `.noncentrality`.

    Parameters
    ----------
    source : population or LogisticFit
        A two-class population, or a fit to pilot data.
    feature : str or list of str
        The feature, or the features, whose effect is tested.
    power : float
        The power that is wanted.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> population = ck.LogisticPopulation([0, 1, 0.5])
    >>> ck.sample_size.likelihood_ratio(population, "x2").n
    162
    """
    quantiles(alpha, power)
    per_row, df, assumption = _noncentrality(source, feature)
    needed = float(chndtrinc(chdtri(df, alpha), df, 1 - power))
    return Answer(
        "Likelihood-ratio power",
        asks_power(
            f"the likelihood-ratio test of {feature}, given the other features", alpha, power
        ),
        f"that {assumption}, and that the statistic is non-central χ².",
        needed / per_row if per_row else None,
        {"power": power, "noncentrality": per_row, "df": df},
        () if per_row else NO_EFFECT,
    )


def likelihood_ratio_power(
    source: Population | LogisticFit, feature: Names, n: int, *, alpha: float = 0.05
) -> Answer:
    """Compute the power of the likelihood-ratio test of a feature, given the others.

    Parameters
    ----------
    source : population or LogisticFit
        A two-class population, or a fit to pilot data.
    feature : str or list of str
        The feature, or the features, whose effect is tested.
    n : int
        The sample size.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        With the `.power`.

    Examples
    --------
    >>> import coursekit as ck
    >>> population = ck.LogisticPopulation([0, 1, 0.5])
    >>> round(ck.sample_size.likelihood_ratio_power(population, "x2", 100).power, 2)
    0.6
    """
    check_count("n", n)
    check_share("alpha", alpha)
    per_row, df, assumption = _noncentrality(source, feature)
    power = float(chi_squared_power(n * per_row, df, alpha))
    return Answer(
        "Likelihood-ratio power",
        f"What is the power of the test of {feature} for n = {n:,}, at level {percent(alpha)}?",
        f"that {assumption}, and that the statistic is non-central χ².",
        n,
        {"power": power, "noncentrality": per_row, "df": df},
        (f"The power is {power:.4f}.",),
    )
