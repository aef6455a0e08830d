"""Sample sizes from subsamples of the data at hand: m rows of the n, drawn without replacement."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from coursekit.common import Array, Seed, check_count, check_positive, check_share
from coursekit.data.design import Design, make_design
from coursekit.evaluation.panels import Learner
from coursekit.evaluation.roc import mann_whitney
from coursekit.evaluation.splits import check_class_sizes, content_order
from coursekit.models.likelihood import Problems
from coursekit.models.newton import solve
from coursekit.models.stack import solve_all, trouble_notes
from coursekit.parallel import run_chunks, seeds
from coursekit.sample_size.criterion import Criterion, Curve
from coursekit.sample_size.posterior import normal_divergence

OVERLAP = "that subsamples of these rows behave like new studies, though they overlap."
DISTANCE, EPSILON = 0.05, 0.02  # the default thresholds
LARGEST = 5000  # subsample size unless `sizes` asks for more


def auc_ratio(
    X: Any,
    y: Any,
    *,
    event: Any = None,
    threshold: float = 0.95,
    sizes: Any = None,
    draws: int = 200,
    rng: Seed = 0,
) -> Criterion:
    """Motrenko's RS(m): mean test AUC over mean learning AUC, learning on m ≤ 0.7 n rows.

    Subsamples keep the shares of the classes, and the test rows are the rest. The answer is the
    size from which the ratio stays at the threshold or above. The test AUC must also exceed 0.5
    by three standard errors of a useless score, because on noise too the ratio tends to 1.
    """
    check_share("threshold", threshold)
    check_count("draws", draws, least=200)
    design = make_design(X, y, event)
    n, n1 = len(design.y), design.y.sum()
    check_class_sizes(design.outcome.labels[design.y.astype(int)], 4, "RS(m)")
    m = _sizes(sizes, design, int(0.7 * n + 1e-9))
    real, shuffled = _resample(_auc_draws, design, m, draws, rng)

    def ratio_and_error(aucs: Array) -> tuple[Array, Array]:
        learning, test = aucs.mean(axis=2)
        spread = (aucs[1] - (test / learning)[:, None] * aucs[0]).std(axis=1, ddof=1)
        return test / learning, spread / np.sqrt(draws) / learning

    curves = *ratio_and_error(real[:2]), *ratio_and_error(shuffled[:2]), *real[:3].mean(axis=2)
    names = (
        "value",
        "std_err",
        "control",
        "control_std_err",
        "learning_auc",
        "test_auc",
        "separated",
    )
    columns = dict(zip(names, curves, strict=True))
    test = np.array([real[1], shuffled[1]]).mean(axis=2)
    trouble = trouble_notes(int(real[2].sum()), int(real[3].sum()), real[2].size)
    return Curve(
        "AUC ratio RS(m)",
        "From how many learning rows is the test AUC at least {} of the learning AUC?",
        OVERLAP,
        pd.DataFrame(columns, pd.Index(m, name="m")),
        True,
        (*design.notes(), *trouble),
        informative=test > 0.5 + 3 * np.sqrt((n + 1) / (12 * n1 * (n - n1))),
    ).read(threshold)


def parameter_distance(
    X: Any,
    y: Any,
    *,
    event: Any = None,
    threshold: float = DISTANCE,
    precision: float = 1.0,
    sizes: Any = None,
    draws: int = 1000,
    rng: Seed = 0,
) -> Criterion:
    """The size from which one more row moves the coefficients by under `threshold` on average.

    The coefficients are posterior modes for standardised features under N(0, I / precision),
    since small subsamples often have no maximum-likelihood estimate.
    """
    check_positive("threshold", threshold)
    return stability_curves(make_design(X, y, event), precision, sizes, draws, rng)[0].read(
        threshold
    )


def divergence(
    X: Any,
    y: Any,
    *,
    event: Any = None,
    epsilon: float = EPSILON,
    precision: float = 1.0,
    sizes: Any = None,
    draws: int = 1000,
    rng: Seed = 0,
) -> Criterion:
    """The size from which one more row moves the Laplace posterior by under ε on average.

    The Kullback–Leibler divergence is close to p / (2m) whatever the signal, so compare the
    answer with its `rule_of_thumb` and `control_n`.
    """
    check_positive("epsilon", epsilon)
    return stability_curves(make_design(X, y, event), precision, sizes, draws, rng)[1].read(epsilon)


def stability_curves(
    design: Design, precision: float = 1.0, sizes: Any = None, draws: int = 1000, rng: Seed = 0
) -> tuple[Curve, Curve]:
    """The curves of `parameter_distance` and `divergence`, which share their fits."""
    check_positive("precision", precision)
    check_count("draws", draws, least=1000)
    m = _sizes(sizes, design, len(design.y) - 1)
    real, shuffled = _resample(_posterior_draws, design, m, draws, rng, precision)
    distance, kl = (
        pd.DataFrame(
            {
                "value": values.mean(axis=1),
                "std_err": values.std(axis=1, ddof=1) / np.sqrt(draws),
                "control": control.mean(axis=1),
                "control_std_err": control.std(axis=1, ddof=1) / np.sqrt(draws),
            },
            pd.Index(m, name="m"),
        )
        for values, control in zip(real, shuffled, strict=True)
    )
    assumes = f"a normal prior of precision {precision:g} for standardised features, and {OVERLAP}"
    asks = "From how many rows does one more row move the {} by under {{}}, on average?"
    notes, p = tuple(design.notes()), len(design.columns) + 1
    return (
        Curve("Parameter distance", asks.format("coefficients"), assumes, distance, False, notes),
        Curve(
            "Kullback–Leibler criterion",
            asks.format("posterior"),
            assumes,
            kl,
            False,
            notes,
            None,
            p,
        ),
    )


def _sizes(sizes: Any, design: Design, most: int) -> Array:
    """The subsample sizes: those given, or about 20 in geometric progression."""
    if sizes is None:
        least = max(len(design.columns) + 3, 8)
        if most <= least:
            raise ValueError(
                f"{len(design.y)} rows are too few to subsample with {len(design.columns)} columns."
            )
        return np.unique(np.geomspace(least, min(most, LARGEST), 20).round().astype(int))
    m = np.unique(sizes)
    if not m.size or m.dtype.kind not in "iu" or m[0] < 2 or m[-1] > most:
        raise ValueError(f"sizes must be whole numbers from 2 to {most}.")
    return m


def _resample(
    work: Callable[..., Array], design: Design, sizes: Array, draws: int, rng: Seed, *options: Any
) -> Array:
    """Measures (real or shuffled, measure, size, draw). A draw's subsamples grow by adding rows."""
    if not design.columns:
        raise ValueError("A criterion needs at least one feature.")
    order = content_order(design.X, design.columns, design.y.astype(int))
    learner = Learner.of(design.X[order], design.y[order])
    most = int(np.clip(2**21 // learner.Z.size, 1, 500))
    counts = [min(most, draws - first) for first in range(0, draws, most)] * 2
    chunks = [
        (learner.Z, learner.y, sizes, count, 2 * i >= len(counts), seed, *options)
        for i, (count, seed) in enumerate(zip(counts, seeds(rng, len(counts)), strict=True))
    ]
    measures = np.concatenate(list(run_chunks(work, chunks, len(chunks), "Subsamples")), axis=2)
    return np.array(np.split(measures, 2, axis=2))


def _permutations(n: int, draws: int, rng: np.random.Generator) -> Array:
    return rng.random((draws, n)).argsort(axis=1)


def _auc_draws(Z: Array, y: Array, sizes: Array, draws: int, shuffle: bool, seed: int) -> Array:
    """Put the rows in an order for each draw, and measure."""
    rows = _permutations(len(y), draws, np.random.default_rng(seed))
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
    """The rows of each draw, shape (draws, p, rows)."""
    X = np.empty((len(rows), len(Z), rows.shape[1]))
    for j, feature in enumerate(Z):
        X[:, j] = feature[rows]
    return X


def auc_measures(X: Array, labels: Array, sizes: Array) -> Array:
    """Learning on the first m rows of each draw: its two AUCs, and whether it had trouble."""
    measures, coef = np.empty((4, len(sizes), len(X))), np.zeros(X.shape[:2])
    for i, m in enumerate(sizes):
        solution, separated, collinear = solve_all(Problems(X[..., :m], labels[:m]), coef)
        scores = solution.coef[:, 1, None] * X[:, 1]
        for j in range(2, X.shape[1]):  # column by column, so that equal rows tie exactly
            scores += solution.coef[:, j, None] * X[:, j]
        aucs = mann_whitney(labels[:m], scores[:, :m]), mann_whitney(labels[m:], scores[:, m:])
        measures[:, i] = *aucs, separated, collinear
        coef = solution.coef / np.maximum(np.abs(solution.coef).max(axis=1, keepdims=True) / 2, 1)
    return measures


def _posterior_draws(
    Z: Array, y: Array, sizes: Array, draws: int, shuffle: bool, seed: int, precision: float
) -> Array:
    """Put the rows in a random order for each draw, and measure."""
    rng = np.random.default_rng(seed)
    rows = _permutations(len(y), draws, rng)[:, : sizes[-1] + 1]
    labels = y[_permutations(len(y), draws, rng) if shuffle else rows]
    return posterior_measures(_gathered(Z, rows), labels, sizes, precision)


def posterior_measures(X: Array, labels: Array, sizes: Array, precision: float) -> Array:
    """The distance and the divergence that row m + 1 brings about, for each size and draw."""
    measures, mode = np.empty((2, len(sizes), len(X))), np.zeros(X.shape[:2])
    for i, m in enumerate(sizes):
        before = solve(Problems(X[..., :m], labels[:, :m], precision=precision), mode, 1e-11)
        problems = Problems(X[..., : m + 1], labels[:, : m + 1], precision=precision)
        after = solve(problems, before.coef, 1e-11)
        change, mode = after.coef - before.coef, after.coef
        measures[0, i] = np.linalg.norm(change, axis=1)
        measures[1, i] = normal_divergence(change, before.curvature, after.curvature)
    return measures
