"""Sample sizes from subsamples of the data at hand: m rows of the n, drawn without replacement."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import (
    Array,
    Features,
    Label,
    Rows,
    Seed,
    Table,
    check_count,
    check_positive,
    check_share,
    run_chunks,
    seeds,
)
from coursekit.data.design import Design, make_design
from coursekit.evaluation.roc import mann_whitney
from coursekit.evaluation.splits import check_class_sizes, content_order
from coursekit.models.fit_counts import FitCounts
from coursekit.models.solver.links import LOGIT
from coursekit.models.solver.newton import Solution, solve
from coursekit.models.solver.objective import Objective
from coursekit.models.solver.screening import warm_start
from coursekit.models.stack import solve_all
from coursekit.models.standardisation import standardise
from coursekit.populations.quadric import weighted_sum
from coursekit.sample_size.criterion import Criterion, Curve
from coursekit.sample_size.posterior import normal_divergence

OVERLAP = "that subsamples of these observations behave like new studies, though they overlap."
DISTANCE, EPSILON = 0.05, 0.02  # the default thresholds
LARGEST = 5000  # subsample size unless `sizes` asks for more


def auc_ratio(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    threshold: float = 0.95,
    sizes: ArrayLike | None = None,
    resamples: int = 200,
    rng: Seed = 0,
) -> Criterion:
    """Find the size m from which Motrenko's RS(m), test AUC over training AUC, stays high.

    The training set has m ≤ 0.7 n rows, with the classes in their shares, and the test set is the
    rest. The test AUC must also exceed 0.5 by three standard errors of a useless score, because on
    noise too the ratio tends to 1.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    threshold : float
        The ratio that must be reached.
    sizes : list of int, optional
        The subsample sizes m; about 20, up to 5,000, unless given.
    resamples : int
        The number of subsamples of each size.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    Criterion
        The size `.n`, its `.interval`, the `.curve`, and `.control_n` for shuffled labels.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1, 0.5]).draw(200, rng=1)
    >>> ck.sample_size.auc_ratio(X, y, sizes=[20, 60, 120]).reached
    True
    """
    check_share("threshold", threshold)
    check_count("resamples", resamples, least=200)
    design = make_design(X, y, data, event)
    n, n1 = len(design.y), design.y.sum()
    check_class_sizes(design.outcome.labels[design.y.astype(int)], 4, "RS(m)")
    m = _sizes(sizes, design, int(0.7 * n + 1e-9))
    real, shuffled = _resample(_auc_draws, design, m, resamples, rng)

    def ratio_and_error(aucs: Array) -> tuple[Array, Array]:
        learning, test = aucs.mean(axis=2)
        ratio = test / learning
        return ratio, _std_err(aucs[1] - ratio[:, None] * aucs[0]) / learning

    columns = {}
    columns["value"], columns["std_err"] = ratio_and_error(real[:2])
    columns["control"], columns["control_std_err"] = ratio_and_error(shuffled[:2])
    columns["learning_auc"], columns["test_auc"], columns["separated"] = real[:3].mean(axis=2)
    test = np.array([real[1], shuffled[1]]).mean(axis=2)
    return Curve(
        "AUC ratio RS(m)",
        "From how many training observations is the test AUC at least {} of the training AUC?",
        OVERLAP,
        pd.DataFrame(columns, pd.Index(m, name="m")),
        True,
        (*design.notes(), *FitCounts.of(real[2], real[3]).notes()),
        informative=test > 0.5 + 3 * np.sqrt((n + 1) / (12 * n1 * (n - n1))),
    ).read(threshold)


def parameter_distance(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    threshold: float = DISTANCE,
    precision: float = 1.0,
    sizes: ArrayLike | None = None,
    resamples: int = 1000,
    rng: Seed = 0,
) -> Criterion:
    """Find the size from which one more observation hardly moves the coefficients.

    The coefficients are posterior modes for standardised features, because small subsamples often
    have no maximum-likelihood estimate.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    threshold : float
        The largest mean distance allowed.
    precision : float
        The precision τ of the normal prior on each coefficient.
    sizes : list of int, optional
        The subsample sizes m; about 20, up to 5,000, unless given.
    resamples : int
        The number of subsamples of each size.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    Criterion
        The size `.n`, its `.interval`, the `.curve`, and `.control_n` for shuffled labels.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1, 0.5]).draw(200, rng=1)
    >>> ck.sample_size.parameter_distance(X, y, sizes=[40, 80, 160]).reached
    True
    """
    check_positive("threshold", threshold)
    curve, _ = stability_curves(make_design(X, y, data, event), precision, sizes, resamples, rng)
    return curve.read(threshold)


def divergence(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    epsilon: float = EPSILON,
    precision: float = 1.0,
    sizes: ArrayLike | None = None,
    resamples: int = 1000,
    rng: Seed = 0,
) -> Criterion:
    """Find the size from which one more observation hardly moves the Laplace posterior.

    The mean Kullback–Leibler divergence is close to p / (2m) whatever the signal, so compare the
    answer with its `rule_of_thumb` and `control_n`.

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    epsilon : float
        The largest mean divergence allowed.
    precision : float
        The precision τ of the normal prior on each coefficient.
    sizes : list of int, optional
        The subsample sizes m; about 20, up to 5,000, unless given.
    resamples : int
        The number of subsamples of each size.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    Criterion
        The size `.n`, its `.interval`, the `.curve`, and `.control_n` for shuffled labels.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1, 0.5]).draw(200, rng=1)
    >>> ck.sample_size.divergence(X, y, epsilon=0.02, sizes=[40, 80, 160]).rule_of_thumb
    75.0
    """
    check_positive("epsilon", epsilon)
    _, curve = stability_curves(make_design(X, y, data, event), precision, sizes, resamples, rng)
    return curve.read(epsilon)


def stability_curves(
    design: Design, precision: float = 1.0, sizes: Any = None, resamples: int = 1000, rng: Seed = 0
) -> tuple[Curve, Curve]:
    """The curves of `parameter_distance` and `divergence`, which share their fits."""
    check_positive("precision", precision)
    check_count("resamples", resamples, least=1000)
    m = _sizes(sizes, design, len(design.y) - 1)
    real, shuffled = _resample(_posterior_draws, design, m, resamples, rng, precision)

    def table(values: Array, control: Array) -> pd.DataFrame:
        columns = {"value": values.mean(axis=1), "std_err": _std_err(values)}
        columns |= {"control": control.mean(axis=1), "control_std_err": _std_err(control)}
        return pd.DataFrame(columns, pd.Index(m, name="m"))

    distance, kl = map(table, real, shuffled)
    assumes = f"a normal prior of precision {precision:g} for standardised features, and {OVERLAP}"
    asks = "From how many observations does one more move the {} by under {{}}, on average?"
    kl_name = "Kullback–Leibler criterion"
    notes, p = tuple(design.notes()), len(design.columns) + 1
    return (
        Curve("Parameter distance", asks.format("coefficients"), assumes, distance, False, notes),
        Curve(kl_name, asks.format("posterior"), assumes, kl, False, notes, coefficients=p),
    )


def _std_err(measures: Array) -> Array:
    return measures.std(axis=1, ddof=1) / np.sqrt(measures.shape[1])


def _sizes(sizes: Any, design: Design, most: int) -> Array:
    """The subsample sizes: those given, or about 20 in geometric progression."""
    if sizes is None:
        least = max(len(design.columns) + 3, 8)
        if most <= least:
            raise ValueError(
                f"{len(design.y)} observations are too few for {len(design.columns)} features."
            )
        return np.unique(np.geomspace(least, min(most, LARGEST), 20).round().astype(int))
    m = np.unique(sizes)
    if not m.size or m.dtype.kind not in "iu" or m[0] < 2 or m[-1] > most:
        raise ValueError(f"sizes must be whole numbers from 2 to {most}.")
    return m


def _resample(
    work: Callable[..., Array],
    design: Design,
    sizes: Array,
    resamples: int,
    rng: Seed,
    *options: Any,
) -> Array:
    """Measures (real or shuffled, measure, size, draw). A draw's subsamples grow by adding rows."""
    if not design.columns:
        raise ValueError("A criterion needs at least one feature.")
    order = content_order(design.X, design.y.astype(int))
    Z, y = standardise(design.X[order]).Z, design.y[order]
    most = int(np.clip(2**21 // Z.size, 1, 500))
    counts = [min(most, resamples - first) for first in range(0, resamples, most)] * 2
    chunks = [
        (Z, y, sizes, count, 2 * i >= len(counts), seed, *options)
        for i, (count, seed) in enumerate(zip(counts, seeds(rng, len(counts)), strict=True))
    ]
    measures = np.concatenate(list(run_chunks(work, chunks, len(chunks), "Subsamples")), axis=2)
    return np.array(np.split(measures, 2, axis=2))


def _permutations(n: int, resamples: int, rng: np.random.Generator) -> Array:
    keys = rng.random((resamples, n))
    if n > 2**11:
        return keys.argsort(axis=1)
    # A key has 53 bits, so its position fits beside it, and values sort quicker than positions.
    marked = (keys * 2**53).astype(np.int64).view(np.uint64) << np.uint64(11)
    marked |= np.arange(n, dtype=np.uint64)
    marked.sort(axis=1)
    return marked.view(np.int64) & (2**11 - 1)


def _auc_draws(Z: Array, y: Array, sizes: Array, resamples: int, shuffle: bool, seed: int) -> Array:
    """Put the rows in an order for each draw, and measure."""
    rows = _permutations(len(y), resamples, np.random.default_rng(seed))
    if not shuffle:  # otherwise the labels below fall on rows at random
        rows = np.take_along_axis(rows, (y[rows] != y[0]).argsort(axis=1, kind="stable"), axis=1)
    # Class of y[0] first, then the other; interleaved so that every prefix keeps their shares.
    first = int((y == y[0]).sum())
    place = np.concatenate([(np.arange(size) + 0.5) / size for size in (first, len(y) - first)])
    place[[0, first]], place[[first - 1, -1]] = -1, 2
    order = place.argsort(kind="stable")
    labels = np.where(order < first, y[0], 1 - y[0])
    return auc_measures(_gathered(Z, rows[:, order]), labels, sizes)


def _gathered(Z: Array, rows: Array) -> Array:
    """The rows of each draw, shape (resamples, p, rows)."""
    return Z.take(rows, axis=1).swapaxes(0, 1)


def auc_measures(X: Array, labels: Array, sizes: Array) -> Array:
    """Training on the first m rows of each draw: its two AUCs, and its two flags."""
    measures, coef = np.empty((4, len(sizes), len(X))), np.zeros(X.shape[:2])
    for i, m in enumerate(sizes):
        solution, separated, collinear = solve_all(
            Objective(X[..., :m], labels[:m]), coef, suprema=False
        )
        scores = weighted_sum(X.swapaxes(0, 1)[1:], solution.coef[:, 1:])
        aucs = mann_whitney(labels[:m], scores[:, :m]), mann_whitney(labels[m:], scores[:, m:])
        measures[:, i] = *aucs, separated, collinear
        coef = solution.coef / np.maximum(np.abs(solution.coef).max(axis=1, keepdims=True) / 2, 1)
    return measures


def _posterior_draws(
    Z: Array, y: Array, sizes: Array, resamples: int, shuffle: bool, seed: int, precision: float
) -> Array:
    """Put the rows in a random order for each draw, and measure."""
    rng = np.random.default_rng(seed)
    rows = _permutations(len(y), resamples, rng)[:, : sizes[-1] + 1]
    labels = y[_permutations(len(y), resamples, rng) if shuffle else rows]
    return posterior_measures(_gathered(Z, rows), labels, sizes, precision)


def posterior_measures(X: Array, labels: Array, sizes: Array, precision: float) -> Array:
    """The distance and the divergence that row m + 1 brings about, for each size and draw."""

    def _mode(objective: Objective, start: Array) -> Solution:
        return solve(objective, warm_start(objective, start, 1e-11), 1e-11)

    measures, mode = np.empty((2, len(sizes), len(X))), np.zeros(X.shape[:2])
    for i, m in enumerate(sizes):
        before = _mode(Objective(X[..., :m], labels[:, :m], precision=precision), mode)
        # At the old mode only the new row has a gradient, so the first step needs no other row.
        x, objective = (
            X[..., m],
            Objective(X[..., : m + 1], labels[:, : m + 1], precision=precision),
        )
        _, residual, weight = LOGIT.terms(np.vecdot(x, before.coef), labels[:, m])
        direction = np.linalg.solve(before.curvature, x[..., None])[..., 0]
        length = residual / (1 + weight * np.vecdot(x, direction))
        after = _mode(objective, before.coef + length[:, None] * direction)
        change, mode = after.coef - before.coef, after.coef
        measures[0, i] = np.linalg.norm(change, axis=1)
        measures[1, i] = normal_divergence(change, before.curvature, after.curvature)
    return measures
