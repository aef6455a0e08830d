"""Whether an answer is right in whatever form it is given, and if not, which mistake it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import counted
from coursekit.checks.serialisation import AnyDict

MAX_PARTS = 6  # of an answer whose parts get advice one by one
UP_TO = (None, "scale", "positive scale")


@dataclass(frozen=True)
class Tolerance:
    """How close is close enough. `up_to` frees the length of a direction, and perhaps its sign."""

    rtol: float = 1e-6
    atol: float = 0.0
    up_to: str | None = None

    def __str__(self) -> str:
        margins = [f"{100 * self.rtol:.2g}% of the value"] if self.rtol else []
        margins += [f"±{self.atol:.3g}"] if self.atol else []
        return " plus ".join(margins) or "no difference"

    def __post_init__(self) -> None:
        if self.up_to not in UP_TO:
            raise ValueError(f"up_to must be one of {UP_TO}, but is {self.up_to!r}.")


def unanswered(value: Any) -> bool:
    """Whether a value is still the `...` of a stub."""
    parts = value.values() if isinstance(value, AnyDict) else value
    return value is ... or (
        isinstance(value, tuple | list | AnyDict) and any(p is ... for p in parts)
    )


def matches(got: Any, right: Any, tolerance: Tolerance) -> bool:
    """Whether `got` says the same as `right`, in which `...` stands for anything.

    The type of `right` decides how: a tuple part by part, a dict by key, a set in any order,
    text without regard to case, and numbers within the tolerance.
    """
    try:
        return _matches(got, right, tolerance)
    except (TypeError, ValueError, KeyError, OverflowError):
        return False


def _matches(got: Any, right: Any, tolerance: Tolerance) -> bool:
    if right is ... or right is None or got is None:
        return right is ... or got is right
    if isinstance(got, int | float) and isinstance(right, int | float):
        # Most answers are one right number, which needs none of what follows.
        margin = tolerance.rtol * abs(float(right)) if isinstance(right, float) else 0
        if got == right or abs(float(got) - float(right)) < margin:
            return True
    if isinstance(right, set | frozenset):
        items = (
            got.replace(",", " ").split()
            if isinstance(got, str)
            else np.ravel(list(got) if np.iterable(got) else got)
        )
        return set(map(_word, items)) == set(map(_word, right))
    if isinstance(right, AnyDict):
        got = dict(got)
        return got.keys() == right.keys() and all(
            _matches(got[k], v, tolerance) for k, v in right.items()
        )
    if isinstance(got, AnyDict) and not isinstance(right, pd.Series):
        got = [got[i] for i in range(len(got))]  # keys other than 0, 1, … say nothing of the order
    if isinstance(got, set | frozenset):
        [got] = got  # a set of one has only one order
    if isinstance(right, tuple):
        if isinstance(got, str):
            got = [got]
        if isinstance(got, np.ndarray | pd.DataFrame) and len(got) == 1 < len(right):
            got = np.asarray(got)[0]  # a table of one row
        parts = list(got)
        return all(_matches(a, b, tolerance) for a, b in zip(parts, right, strict=True))
    if isinstance(got, AnyDict):
        got = pd.Series(got)
    if isinstance(got, pd.Series | pd.DataFrame) and type(got) is type(right):
        for axis, (ours, theirs) in enumerate(zip(got.axes, right.axes, strict=True)):
            if ours.is_unique and set(ours) == set(theirs) and theirs.inferred_type == "string":
                got = got.reindex(theirs, axis=axis)
    if isinstance(got, list | tuple):  # parts may be arrays of one number
        got = [np.squeeze(part) for part in got]
    a, b = np.squeeze(np.asarray(got)), np.squeeze(np.asarray(right))
    if a.shape != b.shape:
        return False
    if b.dtype.kind not in "biuf":
        return list(map(_word, a.ravel())) == list(map(_word, b.ravel()))
    if a.dtype.kind not in "biufO":
        return False
    return _close(a.astype(float), b.astype(float), tolerance, whole=b.dtype.kind != "f")


def _word(value: Any) -> Any:
    return value.strip(" ().\n").casefold() if isinstance(value, str) else value


def _close(a: np.ndarray, b: np.ndarray, tolerance: Tolerance, whole: bool) -> bool:
    with np.errstate(all="ignore"):
        if tolerance.up_to and b.size > 1:
            a, b = a / np.linalg.norm(a), b / np.linalg.norm(b)
            a = a * np.sign(np.vdot(a, b)) if tolerance.up_to == "scale" else a
            return bool(np.linalg.norm(a - b) <= tolerance.rtol + tolerance.atol)
        # An entry that should be zero may hold rounding noise, in proportion to its neighbours.
        largest = np.abs(b[np.isfinite(b)]).max(initial=0)
        noise = 1e-9 * (largest if largest > 1e-13 or (b.size == 1 and largest) else 1)
        rtol = 1e-12 if whole else tolerance.rtol  # a count is exact
        return bool(
            np.isclose(a, b, rtol, max(tolerance.atol, min(noise, 1e-6)), equal_nan=True).all()
        )


def general_advice(got: Any, right: Any, tolerance: Tolerance) -> str | None:
    """What is wrong with an answer, if it is a slip that could happen in any task."""
    if isinstance(right, set) and isinstance(got, str):
        return 'Give your choices as a list, such as ["x", "y"].'
    if got is None:
        return "The result is None. Is a `return` missing?"
    if isinstance(got, AnyDict | set) and not isinstance(right, AnyDict | set | pd.Series):
        return f"Give a list in the order that the task asks for, not a {type(got).__name__}."
    if in_another_order(got, right, tolerance):
        return "The parts are right, but in another order than the task asks for."
    if isinstance(got, list | tuple):  # parts may be arrays of one number
        got = [
            part.item() if isinstance(part, np.ndarray | pd.Series) and part.size == 1 else part
            for part in got
        ]
    try:
        b = np.asarray(right, dtype=float)
    except (TypeError, ValueError):
        return _wrong_parts(got, right, tolerance)
    try:
        a = np.asarray(got, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return f"The result should be {_shape_in_words(b)}, with no text or nested parts."
    if a.squeeze().shape != b.squeeze().shape:
        return f"The result is {_shape_in_words(a)}, but should be {_shape_in_words(b)}."
    if np.isfinite(b).all() and not np.isfinite(a).all():
        return "The result holds NaN or infinity. Look for an overflow, a log of 0 or 0/0."
    if matches(a / 100, b, tolerance):
        return "This is a percentage. Give the share, between 0 and 1."
    if matches(-a, b, tolerance):
        return "The sign is reversed."
    if np.asarray(right).dtype.kind == "f" and matches(a, b, Tolerance(0.01)):
        return "This is close, but not close enough. Was something rounded on the way?"
    return _wrong_parts(list(a), tuple(b), tolerance) if a.ndim == b.ndim == 1 else None


def _wrong_parts(got: Any, right: Any, tolerance: Tolerance) -> str | None:
    if not (isinstance(right, tuple) and isinstance(got, list | tuple)) or tolerance.up_to:
        return None
    if len(got) != len(right):
        return f"The result has {counted(len(got), 'part')}, but should have {len(right)}."
    wrong = [
        str(i)
        for i, pair in enumerate(zip(got, right, strict=True), 1)
        if not matches(*pair, tolerance)
    ]
    if 0 < len(wrong) < len(right) <= MAX_PARTS and not any(part is ... for part in right):
        return f"Partly right: look again at number {' and '.join(wrong)} of the {len(right)}."
    return None


def in_another_order(got: Any, right: Any, tolerance: Tolerance) -> bool:
    """Whether some order of the few parts of an answer is right."""
    parts = list(got.values()) if isinstance(got, AnyDict) else got
    if not isinstance(parts, list | tuple | set | np.ndarray) or getattr(parts, "ndim", 1) != 1:
        return False
    # If a check looks at one part only, another part may equal it by chance.
    if len(parts) >= MAX_PARTS or (
        isinstance(right, tuple) and any(p is ... for p in right) and not isinstance(got, AnyDict)
    ):
        return False
    return any(matches(order, right, tolerance) for order in permutations(parts))


def to_three_digits(value: Any) -> Any:
    """A right answer as someone would copy it from the screen."""
    if isinstance(value, AnyDict):
        return {key: to_three_digits(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(to_three_digits, value))
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.map(to_three_digits)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.vectorize(to_three_digits, [float])(value)
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _shape_in_words(array: np.ndarray) -> str:
    if array.size == 1:
        return "one number"
    return f"{array.size} numbers" if array.ndim == 1 else f"an array of shape {array.shape}"


def recognise(got: Any, mistakes: Mapping[str, Any], tolerance: Tolerance) -> str | None:
    """The message of the first mistake whose value is the answer."""
    return next((text for text, wrong in mistakes.items() if matches(got, wrong, tolerance)), None)
