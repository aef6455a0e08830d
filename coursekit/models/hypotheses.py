"""Wald, score and likelihood-ratio tests of linear hypotheses on the coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import null_space
from scipy.special import chdtrc

from coursekit._shared import Array, Names, Result, as_list, check_choice, counted, listed
from coursekit.models.logistic import LogisticFit

Hypothesis = Names | ArrayLike | tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True, repr=False)
class ChiSquaredTest(Result):
    """A statistic that is about χ² on `df` degrees of freedom when the hypothesis holds."""

    name: str
    hypothesis: str
    statistic: float
    df: int

    @property
    def p_value(self) -> float:
        """The chance of a statistic this large or larger under the hypothesis."""
        return float(chdtrc(self.df, self.statistic))

    def _summary(self) -> tuple[str, None, list[str]]:
        line = f"χ² = {self.statistic:.5g} on {counted(self.df, 'degree')} of freedom"
        return f"{self.name} of {self.hypothesis}", None, [f"{line}, p = {self.p_value:.4g}"]


def likelihood_ratio_test(smaller: LogisticFit, larger: LogisticFit | Hypothesis) -> ChiSquaredTest:
    """Test a hypothesis by the rise in deviance that it causes.

    Firth's estimate is tested with the penalised likelihood.

    Parameters
    ----------
    smaller : LogisticFit
        The smaller of two nested models; or the one model, before a hypothesis.
    larger : LogisticFit, str, list or matrix
        The larger model, or a hypothesis: names of terms that are zero, equations such as "x1 = x2,
        2 * x3 = 1", a matrix C for Cβ = 0, or a pair (C, d) for Cβ = d.

    Returns
    -------
    ChiSquaredTest
        With `.statistic`, `.df` and `.p_value`.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> fit = ck.fit_logistic("disease ~ age + sex + cp", heart)
    >>> round(ck.likelihood_ratio_test(fit, "cp").statistic, 2)
    78.43
    """
    fit, rows, values, words = _constraints(smaller, larger)
    null = fit.estimate.constrained(rows[None], values[None])
    rise = max(2 * float(fit.estimate.value - null.value[0]), 0.0)
    name = "Penalised likelihood-ratio test" if fit.firth else "Likelihood-ratio test"
    return ChiSquaredTest(name, words, rise, len(rows))


def wald_test(smaller: LogisticFit, larger: LogisticFit | Hypothesis) -> ChiSquaredTest:
    """Test a hypothesis Cβ = d by Wald's statistic, (Cβ̂ − d)′ (C V C′)⁻¹ (Cβ̂ − d).

    Parameters
    ----------
    smaller : LogisticFit
        The smaller of two nested models; or the one model, before a hypothesis.
    larger : LogisticFit, str, list or matrix
        The larger model, or a hypothesis: names of terms that are zero, equations such as "x1 = x2,
        2 * x3 = 1", a matrix C for Cβ = 0, or a pair (C, d) for Cβ = d.

    Returns
    -------
    ChiSquaredTest
        With `.statistic`, `.df` and `.p_value`.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> fit = ck.fit_logistic("disease ~ age + sex + cp", heart)
    >>> round(ck.wald_test(fit, "cp").statistic, 2)
    64.28
    """
    fit, rows, values, words = _constraints(smaller, larger)
    fit.require_maximum_likelihood("A Wald test")
    rows = rows @ fit.estimate.basis
    # With V = LL′ the statistic is the squared length of the shortest u with C L u = Cβ̂ − d.
    corner: Any = np.linalg.qr((rows @ np.linalg.cholesky(fit.estimate.covariance)).T, mode="r")
    u = np.linalg.solve(corner.T, rows @ fit.estimate.theta - values)
    return ChiSquaredTest("Wald test", words, float(u @ u), len(rows))


def score_test(smaller: LogisticFit, larger: LogisticFit | Hypothesis) -> ChiSquaredTest:
    """Test a hypothesis by the score statistic, U′ I⁻¹ U at the restricted fit.

    Parameters
    ----------
    smaller : LogisticFit
        The smaller of two nested models; or the one model, before a hypothesis.
    larger : LogisticFit, str, list or matrix
        The larger model, or a hypothesis: names of terms that are zero, equations such as "x1 = x2,
        2 * x3 = 1", a matrix C for Cβ = 0, or a pair (C, d) for Cβ = d.

    Returns
    -------
    ChiSquaredTest
        With `.statistic`, `.df` and `.p_value`.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> fit = ck.fit_logistic("disease ~ age + sex + cp", heart)
    >>> round(ck.score_test(fit, "cp").statistic, 2)
    75.46
    """
    fit, rows, values, words = _constraints(smaller, larger)
    fit.require_maximum_likelihood("A score test")
    null = fit.estimate.constrained(rows[None], values[None]).coef
    score = fit.estimate.objective.evaluate(null)[1][0]
    statistic = score @ np.linalg.solve(fit.estimate.objective.information(null)[0], score)
    return ChiSquaredTest("Score test", words, float(statistic), len(rows))


def _constraints(first: Any, second: Any) -> tuple[LogisticFit, Array, Array, str]:
    """The larger fit, C and d of the hypothesis Cβ = d, and the hypothesis in words."""
    if not isinstance(first, LogisticFit):
        raise ValueError(f"A test needs a fit from fit_logistic, not {type(first).__name__}.")
    if isinstance(second, LogisticFit):
        return second, *_nesting(first, second)
    rows, values, words = _read_hypothesis(first, second)
    p = len(first.names)
    if rows.ndim != 2 or rows.shape[1] != p or not len(rows) or values.shape != (len(rows),):
        raise ValueError(f"A hypothesis needs rows of {p} numbers, and one value for each row.")
    if not (np.isfinite(rows).all() and np.isfinite(values).all()):
        raise ValueError("The hypothesis holds missing or infinite numbers.")
    sizes = np.abs(rows).max(axis=0)
    if np.linalg.matrix_rank(rows / np.where(sizes > 0, sizes, 1)) < len(rows):
        raise ValueError("The equations of the hypothesis repeat or contradict one another.")
    return first, rows, values, words


def _read_hypothesis(fit: LogisticFit, hypothesis: Any) -> tuple[Array, Array, str]:
    names, encoder = list(fit.names), fit.design.encoder
    items = as_list(hypothesis)
    if isinstance(hypothesis, pd.DataFrame | pd.Series):  # its labels name the coefficients
        matrix = pd.DataFrame(hypothesis).T if hypothesis.ndim == 1 else hypothesis
        for label in matrix.columns:
            check_choice("Each label of the hypothesis", label, names)
        return _read_hypothesis(fit, matrix.reindex(columns=names, fill_value=0).to_numpy())
    if not all(isinstance(item, str) for item in items):
        pair = isinstance(hypothesis, tuple) and len(items) == 2 and np.ndim(items[0]) > 0
        rows = np.array(items[0] if pair else hypothesis, dtype=float, ndmin=2)
        values = np.array(items[1], dtype=float, ndmin=1) if pair else np.zeros(len(rows))
        return rows, values, "Cβ = d"

    equations = []
    for item in items:
        found = [j + encoder.intercept for j in encoder.positions(item) or ()]
        if found or item in names:
            equations += list(np.eye(len(names) + 1)[found or [names.index(item)]])
            continue
        from formulaic.errors import FormulaicError  # slow to import, and a name does without it
        from formulaic.utils.constraints import LinearConstraints

        try:
            read = LinearConstraints.from_spec(item, variable_names=names)
        except (FormulaicError, KeyError, RuntimeError) as problem:
            raise ValueError(
                f"The hypothesis {item!r} is no name or linear equation in {listed(names, 30)}."
            ) from problem
        equations += list(np.column_stack([read.constraint_matrix, read.constraint_values]))
    system = np.reshape(equations, (-1, len(names) + 1))
    words = ", ".join(item if "=" in item else f"{item} = 0" for item in items)
    return system[:, :-1], system[:, -1], words


def _nesting(smaller: LogisticFit, larger: LogisticFit) -> tuple[Array, Array, str]:
    """The constraints that turn the larger model into the smaller one, if there are any."""
    for fit in smaller, larger:
        fit.require_maximum_likelihood("A comparison of two fits")
    if smaller.link is not larger.link:
        raise ValueError("The models are not nested: one is a logit and the other a probit.")
    a, b = smaller.design, larger.design
    order: Any = slice(None)
    if len(a.rows) == len(b.rows) and a.rows.is_unique and not a.rows.equals(b.rows):
        order = a.rows.get_indexer(b.rows)  # perhaps the same rows, in another order
    if not a.rows[order].equals(b.rows):
        raise ValueError(
            f"The models were not fitted to the same rows (they use {smaller.n_obs} and "
            f"{larger.n_obs}). If missing values are the cause, drop those rows before both fits."
        )
    if not (np.array_equal(a.y[order], b.y) and np.array_equal(a.counts[order], b.counts)):
        raise ValueError("The models do not have the same outcome and event on the same rows.")
    offsets = [np.zeros(len(d.y)) if d.offset is None else d.offset for d in (a, b)]
    if not np.allclose(offsets[0][order], offsets[1]):
        raise ValueError("The models have different offsets. State the hypothesis, as in 'x = 1'.")
    small, large = smaller.estimate.objective.X[:, order].T, larger.estimate.objective.X.T
    if small.shape[1] > large.shape[1]:
        raise ValueError("The first model is not nested in the second: give the smaller one first.")
    within = np.linalg.lstsq(large, small)[0]
    if (
        np.linalg.norm(small - large @ within, axis=0) > 1e-7 * np.linalg.norm(small, axis=0)
    ).any():
        raise ValueError("The models are not nested: the larger cannot reproduce the smaller.")
    if small.shape[1] == large.shape[1]:
        raise ValueError("The two fits are the same model, so there is nothing to test.")
    if set(smaller.names) < set(larger.names):
        extra = ~larger.names.isin(smaller.names)
        plain = np.eye(len(extra))[extra]
        working = plain @ larger.estimate.basis
        if (1e-7 * np.linalg.norm(working, axis=1) >= np.abs(working @ within).T).all():
            return plain, np.zeros(len(plain)), " = ".join([*larger.names[extra], "0"])
    rows = np.linalg.solve(larger.estimate.basis.T, null_space(within.T)).T
    return rows, np.zeros(len(rows)), "the smaller model"
