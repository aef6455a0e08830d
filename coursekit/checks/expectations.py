"""What the tests of an assignment are written with."""

import hashlib
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from coursekit.checks.comparison import (
    Tolerance,
    general_advice,
    in_another_order,
    matches,
    recognise,
    unanswered,
)


class Mistake(AssertionError):
    """A failed check whose message is written for the student, and gives no answer away."""

    def __init__(self, message: str, recognised: bool = True, doubt: str = "") -> None:
        super().__init__(message)
        self.recognised, self.doubt = recognised, doubt


WRONG = "The result is not the expected one."


def expect(
    got: object,
    right: object,
    mistakes: Mapping[str, object] | Callable[[], Mapping[str, object]] | None = None,
    *,
    rtol: float = 1e-06,
    atol: float = 0.0,
    up_to: str | None = None,
) -> None:
    """In a test, fail unless an answer says the same as the right one, in any form.

    Parameters
    ----------
    got : object
        The student's answer.
    right : object
        The right answer. Its type decides how they are compared: a tuple part by part, a dict by
        key, a set in any order, and text without regard to case.
    mistakes : dict or function, optional
        A message for each usual wrong value. If those take time to compute, give a function that
        returns the dict: it is called only when the answer is wrong.
    rtol : float
        The relative tolerance.
    atol : float
        The absolute tolerance.
    up_to : {"scale", "positive scale"}, optional
        For a direction, whose length does not matter.

    Raises
    ------
    AssertionError
        With a message for the student that gives no answer away.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.expect([0.5, 2], (1 / 2, 2))
    """
    tolerance = Tolerance(rtol, atol, up_to)
    if not matches(got, right, tolerance):  # a part that this check ignores may still be `...`
        if unanswered(got):
            raise NotImplementedError("There is no answer yet.")
        known = mistakes() if callable(mistakes) else mistakes or {}
        message = recognise(got, known, tolerance) or general_advice(got, right, tolerance)
        is_labelled = isinstance(got, dict) and in_another_order(got, right, tolerance)
        doubt = (
            "the right values are given as a dict, whose keys need a reader" if is_labelled else ""
        )
        raise Mistake(message or WRONG, message is not None, doubt)


def tidy_id(student_id: Any) -> str:
    """A student ID without regard to case or spaces; empty if there is none."""
    if isinstance(student_id, bool) or not isinstance(student_id, str | int):
        return ""
    return "".join(unicodedata.normalize("NFKC", str(student_id)).casefold().split()).strip(".")


def personal_seed(student_id: str | int, term: str, purpose: str = "") -> int:
    """Make the seed of one student's data, which is the same on every machine.

    Parameters
    ----------
    student_id : str or int
        The ID. Its case and spaces do not matter.
    term : str
        The term, so that the data change from year to year.
    purpose : str
        Any text, for a second and independent seed.

    Returns
    -------
    int
        A seed for `numpy.random.default_rng`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.personal_seed(" AB12 ", "spring") == ck.personal_seed("ab12", "spring")
    True
    """
    if not tidy_id(student_id):
        raise ValueError('Enter your student ID in quotes, as in STUDENT_ID = "ab1234".')
    text = "\n".join([tidy_id(student_id), term, purpose])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
