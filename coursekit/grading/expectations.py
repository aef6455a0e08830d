"""What the tests of an assignment are written with."""

import hashlib
import unicodedata
from collections.abc import Mapping
from typing import Any

from coursekit.grading.compare import Tolerance, general_advice, matches, recognise, unanswered


class Mistake(AssertionError):
    """A failed check whose message is written for the student, and gives no answer away."""

    def __init__(self, message: str, recognised: bool = True) -> None:
        super().__init__(message)
        self.recognised = recognised


WRONG = "The result is not the expected one."


def expect(
    got: Any,
    right: Any,
    mistakes: Mapping[str, Any] | None = None,
    *,
    rtol: float = 1e-6,
    atol: float = 0.0,
    up_to: str | None = None,
) -> None:
    """Fail unless `got` says the same as `right`; `mistakes` maps messages to usual wrong values.

    >>> expect([0.5, 2], (1 / 2, 2))
    >>> expect(4, 0.8, {"These are the odds, not the probability.": 0.8 / 0.2})
    Traceback (most recent call last):
    coursekit.grading.expectations.Mistake: These are the odds, not the probability.
    """
    tolerance = Tolerance(rtol, atol, up_to)
    if unanswered(got):
        raise NotImplementedError("There is no answer yet.")
    if not matches(got, right, tolerance):
        message = recognise(got, mistakes or {}, tolerance) or general_advice(got, right, tolerance)
        raise Mistake(message or WRONG, recognised=message is not None)


def tidy_id(student_id: Any) -> str:
    """A student ID without regard to case or spaces; empty if there is none."""
    if isinstance(student_id, bool) or not isinstance(student_id, str | int):
        return ""
    return "".join(unicodedata.normalize("NFKC", str(student_id)).casefold().split()).strip(".")


def personal_seed(student_id: Any, term: str, purpose: str = "") -> int:
    """The seed of one student's data, the same on every machine.

    >>> personal_seed(" AB12 ", "spring") == personal_seed("ab12", "spring")
    True
    """
    if not tidy_id(student_id):
        raise ValueError('Enter your student ID in quotes, as in STUDENT_ID = "ab1234".')
    text = "\n".join([tidy_id(student_id), term, purpose])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
