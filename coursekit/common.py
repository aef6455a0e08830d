"""Type names and argument checks that every part of the package uses."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.Generator | None


def listed(items: Iterable[Any], most: int = 12) -> str:
    """Name some items in a message, without flooding it.

    >>> listed(["a", "b", 3, 4], most=3)
    "'a', 'b', 3 and 1 more"
    """
    items = list(items)
    names = ", ".join(repr(str(i)) if isinstance(i, str) else str(i) for i in items[:most])
    return names if len(items) <= most else f"{names} and {len(items) - most} more"


def counted(count: int, noun: str) -> str:
    """A count with its noun: '1 row', '2,000 rows'."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def check_share(name: str, value: float) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < value < 1):
        raise ValueError(
            f"{name} must lie strictly between 0 and 1 (write 0.25 for 25%), but is {value!r}."
        )


def check_positive(name: str, value: float) -> None:
    """Refuse anything but a finite number above zero."""
    if not (isinstance(value, Real) and 0 < value < np.inf):
        raise ValueError(f"{name} must be a positive number, but is {value!r}.")


def check_count(name: str, value: int, least: int = 1) -> None:
    """Refuse anything but a whole number from `least` up."""
    if not (isinstance(value, Integral) and value >= least):
        raise ValueError(f"{name} must be a whole number, at least {least}, but is {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse anything but one of the choices."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {listed(choices)}, but is {value!r}.")


def frozen(array: Array) -> Array:
    """Mark an array that a result owns as read-only."""
    array.flags.writeable = False
    return array
