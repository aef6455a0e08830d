"""Reading a sample size off a curve that was estimated by resampling."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coursekit.common import Array, check_positive
from coursekit.sample_size.answer import Answer


def settles(sizes: Array, excess: Array) -> float | None:
    """The size from which `excess` stays at or under zero, interpolated; None if it does not."""
    failing = np.flatnonzero(~(excess <= 0))
    if not len(failing):
        return float(sizes[0])
    i = failing[-1]
    if i == len(sizes) - 1:
        return None
    return float(np.interp(0, [-excess[i], -excess[i + 1]], sizes[i : i + 2]))


def _size(n: float | None) -> str:
    return "not reached" if n is None else f"{np.ceil(n):,.0f}"


@dataclass(frozen=True, eq=False)
class Curve:
    """A criterion against the subsample size m, ready to be read at any threshold."""

    method: str
    question: str  # with {} for the threshold
    assumes: str
    table: pd.DataFrame  # index m; columns value, std_err, control, and the method's own
    rises: bool  # whether the criterion must come up to its threshold, or down to it
    notes: tuple[str, ...]
    informative: Array | None = None  # the sizes at which it may count as met
    coefficients: int | None = None  # p, where p / (2ε) predicts the answer

    def read(self, threshold: float) -> "Criterion":
        """The answer at one threshold."""
        check_positive("The threshold", threshold)
        m, sign = self.table.index.to_numpy(), -1 if self.rises else 1
        value, std_err, control = self.table[["value", "std_err", "control"]].to_numpy().T

        def crossing(curve: Array) -> float | None:
            return settles(m, sign * (curve - threshold))

        sizes = [crossing(value + sign * width * std_err) for width in (0, -1.96, 1.96)]
        notes = []
        if self.informative is not None:
            floor = settles(m, 1.0 - self.informative)
            sizes = [None if floor is None or n is None else max(n, floor) for n in sizes]
            if floor is None:
                notes.append("The test AUC is not clearly above 0.5, so the ratio means nothing.")
        n, low, high = sizes
        if n is None:
            notes.append(f"At the largest size tried, m = {m[-1]:,}, it is {value[-1]:.4g}.")
        elif n == m[0]:
            notes.append("It holds at the smallest size tried, and may hold below that.")
        else:
            notes.append(f"Monte Carlo interval (95%): {_size(low)} to {_size(high)}.")
        sizes = [None if n is None else int(np.ceil(n)) for n in (low, high, crossing(control))]
        details: dict[str, object] = {
            "threshold": threshold,
            "interval": tuple(sizes[:2]),
            "control_n": sizes[2],
        }
        notes.append(f"With shuffled labels the same threshold gives: {_size(sizes[2])}.")
        if self.coefficients is not None:
            details["rule_of_thumb"] = thumb = self.coefficients / (2 * threshold)
            notes.append(f"Counting coefficients alone, p / (2ε) = {thumb:,.0f}.")
        question, lines = self.question.format(f"{threshold:g}"), (*notes, *self.notes)
        return Criterion(self.method, question, self.assumes, n, details, lines, self)


@dataclass(frozen=True, eq=False, repr=False)
class Criterion(Answer):
    """An answer from resampling, with a Monte Carlo `interval`; `control_n` has shuffled y."""

    source: Curve | None = None

    @property
    def curve(self) -> pd.DataFrame:
        """By size m: the criterion, its Monte Carlo error, and its value with shuffled labels."""
        assert self.source is not None
        return self.source.table.copy()

    def at(self, threshold: float) -> "Criterion":
        """The answer at another threshold, from the same draws."""
        assert self.source is not None
        return self.source.read(threshold)
