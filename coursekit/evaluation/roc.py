"""The ROC curve, the area under it, and DeLong's inference. A higher score means the event."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from coursekit._shared import Array, Costs, Label, Result, check_share, read_only
from coursekit.data.outcome import Outcome, as_vector, check_same_rows, code_event
from coursekit.models.rule import cost_threshold


def read_scores(y: Any, score: Any, event: Any) -> tuple[Array, Array, Outcome]:
    """Which rows are events, and their scores as numbers."""
    check_same_rows(y=y, score=score)
    coded, outcome = code_event(as_vector(y, "y"), event, str(getattr(y, "name", None) or "y"))
    values = as_vector(score, "score")
    if pd.isna(values).any():
        raise ValueError("The scores have missing values. Leave those rows out first.")
    try:
        return coded == 1, values if values.dtype.kind in "iuf" else values.astype(float), outcome
    except ValueError:
        raise ValueError("The scores must be numbers. Are y and the scores swapped?") from None


def describe_event(y: Array, outcome: Outcome) -> str:
    """The line of a summary that names the event."""
    return f"Event: {outcome.name} = {outcome.event} ({y.sum():,} of {len(y):,} observations)."


def midranks(ordered: Array) -> Array:
    """The ranks, from 0, of values sorted along the last axis; equal values share their mean."""
    n = ordered.shape[-1]
    new_value = ordered[..., 1:] != ordered[..., :-1]
    if new_value.all():
        return np.arange(n, dtype=float)
    starts = np.ones(ordered.shape, bool)
    starts[..., 1:] = new_value
    first = np.flatnonzero(starts)
    lengths = np.diff(first, append=starts.size)
    return np.repeat(first % n + (lengths - 1) / 2, lengths).reshape(ordered.shape)


def mann_whitney(y: Array, scores: Array) -> Array:
    """The AUC of each row of `scores` (..., n), for 0/1 classes y (n,)."""
    n1, rank_sum = y.sum(), None
    if scores.dtype == np.float64 and scores.size:
        # Sorting values is several times quicker than sorting their positions. So each score
        # carries its class in its last bit, which is safe if the other bits tell all apart.
        values = np.add(scores, 0.0, order="C")  # adding zero turns −0 into 0
        marked = values.view(np.uint64)
        marked &= ~np.uint64(1)
        marked |= y.astype(np.uint64)
        values.sort()
        finite = np.isfinite(values[..., 0]).all() and np.isfinite(values[..., -1]).all()
        if finite and (marked[..., 1:] ^ marked[..., :-1]).min(initial=2) > 1:
            marked &= np.uint64(1)
            rank_sum = np.einsum("...n,n", marked.view(np.int64), np.arange(len(y)))
    if rank_sum is None:
        order = scores.argsort()
        ranks = midranks(np.take_along_axis(scores, order, axis=-1))
        rank_sum = np.vecdot(y.astype(float)[order], ranks)
    return (rank_sum - n1 * (n1 - 1) / 2) / (n1 * (len(y) - n1))


def auc(y: ArrayLike, score: ArrayLike, *, event: Label = None) -> float:
    """Compute the area under the ROC curve.

    Rank by log-odds where you can: probabilities near 0 or 1 round to ties.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    score : array of shape (n,)
        The scores. A higher score means the event.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.

    Returns
    -------
    float
        The chance that an event scores higher than a non-event. A tie counts one half.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.875
    """
    return float(mann_whitney(*read_scores(y, score, event)[:2]))


def _placements(y: Array, score: Array) -> tuple[Array, Array]:
    """For each event the share of non-events that it beats, and the reverse for each non-event."""
    if min(y.sum(), (~y).sum()) < 2:
        raise ValueError("DeLong's variance needs at least two observations of each class.")

    def share_below(values: Array, others: Array) -> Array:
        others = np.sort(others)
        below, up_to = others.searchsorted(values), others.searchsorted(values, "right")
        return (below + up_to) / 2 / len(others)

    return share_below(score[y], score[~y]), 1 - share_below(score[~y], score[y])


def _std_err(events: Array, others: Array) -> float:
    return float(np.sqrt(events.var(ddof=1) / len(events) + others.var(ddof=1) / len(others)))


@dataclass(frozen=True, repr=False)
class AucInterval(Result):
    """An AUC with DeLong's standard error and interval, cut to [0, 1]."""

    auc: float
    std_err: float
    lower: float
    upper: float
    level: float
    note: str

    def _summary(self) -> tuple[str, None, list[str]]:
        limits = f"interval {self.lower:.4f} to {self.upper:.4f}"
        line = f"Standard error {self.std_err:.4f}; {100 * self.level:g}% DeLong {limits}."
        if self.std_err == 0:
            line = f"DeLong's standard error is zero; exact {100 * self.level:g}% {limits}."
        notes = [line, self.note]
        return f"AUC {self.auc:.4f}", None, notes


def auc_interval(
    y: ArrayLike, score: ArrayLike, *, event: Label = None, level: float = 0.95
) -> AucInterval:
    """Compute the AUC with DeLong's standard error and confidence interval.

    The score is treated as fixed, so use rows that it was not fitted to. Where the classes do not
    overlap at all, the interval is an exact bound instead.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    score : array of shape (n,)
        The scores. A higher score means the event.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    level : float
        The confidence level.

    Returns
    -------
    AucInterval
        With `.auc`, `.std_err`, `.lower` and `.upper`.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> round(ck.auc_interval(heart["disease"], heart["age"]).lower, 3)
    0.574
    """
    check_share("level", level)
    y, score, outcome = read_scores(y, score, event)
    events, others = _placements(y, score)
    area, std_err = float(events.mean()), _std_err(events, others)
    margin = float(ndtri((1 + level) / 2)) * std_err
    if std_err == 0:
        # Every pair of an event and a non-event came out alike. Of these pairs, min(n₀, n₁) are
        # independent, which bounds the share that could come out otherwise.
        share = 1 - ((1 - level) / 2) ** (1 / min(len(events), len(others)))
        margin = share / 2 if area == 0.5 else share
    limits = max(area - margin, 0.0), min(area + margin, 1.0)
    return AucInterval(area, std_err, *limits, level, describe_event(y, outcome))


@dataclass(frozen=True, repr=False)
class AucComparison(Result):
    """DeLong's test of two AUCs on the same rows; z is positive if the first is larger."""

    auc_first: float
    auc_second: float
    std_err: float  # of their difference
    z: float
    p_value: float
    note: str

    def _summary(self) -> tuple[str, None, list[str]]:
        line = f"AUC {self.auc_first:.4f} against {self.auc_second:.4f}; standard error of the "
        line += f"difference {self.std_err:.4f}; z = {self.z:.4g}, p = {self.p_value:.4g}."
        return "DeLong's paired test", None, [line, self.note]


def delong_test(
    y: ArrayLike, first: ArrayLike, second: ArrayLike, *, event: Label = None
) -> AucComparison:
    """Test whether two fixed scores have the same AUC on the same rows.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    first : array of shape (n,)
        One score. A higher score means the event.
    second : array of shape (n,)
        The other score.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.

    Returns
    -------
    AucComparison
        With both AUCs, `.z` and `.p_value`.

    Examples
    --------
    >>> import coursekit as ck
    >>> heart = ck.load("heart_cleveland")
    >>> round(ck.delong_test(heart["disease"], heart["oldpeak"], heart["age"]).p_value, 3)
    0.013
    """
    check_same_rows(first=first, second=second)
    is_event, score, outcome = read_scores(y, first, event)
    a, b = _placements(is_event, score), _placements(*read_scores(y, second, event)[:2])
    gap, std_err = float((a[0] - b[0]).mean()), _std_err(a[0] - b[0], a[1] - b[1])
    if gap and std_err < 1e-14:
        raise ValueError(
            "The difference is the same for every observation, so it has no standard error."
        )
    z = gap / std_err if gap else 0.0
    areas, p_value = (float(a[0].mean()), float(b[0].mean())), float(2 * ndtr(-abs(z)))
    return AucComparison(*areas, std_err, z, p_value, describe_event(is_event, outcome))


class Cutoff(NamedTuple):
    """The rule score > cutoff, with its rates on the rows that chose it."""

    cutoff: float
    false_positive_rate: float
    true_positive_rate: float


@dataclass(frozen=True, eq=False, repr=False)
class RocCurve(Result):
    """The rates of the rule score > cutoff, from (0, 0) to (1, 1), one point for each cut-off."""

    cutoffs: Array  # the distinct scores, falling, and then −∞
    false_positive_rate: Array
    true_positive_rate: Array
    prevalence: float
    note: str

    @property
    def auc(self) -> float:
        """The area under the curve."""
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))

    @property
    def table(self) -> pd.DataFrame:
        """One row for each point."""
        points = self.cutoffs, self.false_positive_rate, self.true_positive_rate
        return pd.DataFrame(dict(zip(Cutoff._fields, points, strict=True)))

    def youden(self) -> Cutoff:
        """The point of largest sensitivity + specificity − 1."""
        return self.cheapest((1, 1), prevalence=0.5)

    def cheapest(self, costs: Costs, prevalence: float | None = None) -> Cutoff:
        """The point of least expected cost; of equally good ones, that with the highest cut-off.

        `costs` are those of a false positive and a false negative. `prevalence` is the share of
        events where the rule will be used: their share of these rows unless given.
        """
        cost_threshold(costs)
        share = self.prevalence if prevalence is None else prevalence
        check_share("prevalence", share)
        weights = np.array([costs[0] * (1 - share), costs[1] * share])
        cost = weights / weights.sum() @ [self.false_positive_rate, 1 - self.true_positive_rate]
        return Cutoff(*map(float, self.table.iloc[int(np.argmax(cost < cost.min() + 1e-13))]))

    def _summary(self) -> tuple[str, None, list[str]]:
        return f"ROC curve of {len(self.cutoffs):,} points, AUC {self.auc:.4f}", None, [self.note]


def roc_curve(y: ArrayLike, score: ArrayLike, *, event: Label = None) -> RocCurve:
    """Compute the false and true positive rates at every cut-off.

    Parameters
    ----------
    y : array of shape (n,)
        The class labels.
    score : array of shape (n,)
        The scores. A higher score means the event.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.

    Returns
    -------
    RocCurve
        With the rates, the `.auc`, and the cut-offs `.youden()` and `.cheapest(costs)`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.roc_curve([0, 0, 1, 1], [1, 3, 2, 4]).true_positive_rate.tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    y, score, outcome = read_scores(y, score, event)
    values, group = np.unique(score, return_inverse=True)
    rates = (
        np.append(0, np.bincount(group[rows], minlength=len(values))[::-1].cumsum()) / rows.sum()
        for rows in (~y, y)
    )
    cutoffs, false_rate, true_rate = map(read_only, (np.append(values[::-1], -np.inf), *rates))
    return RocCurve(cutoffs, false_rate, true_rate, float(y.mean()), describe_event(y, outcome))
