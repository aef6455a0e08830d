"""Comparing a student's answer with the right one, in the test of an assignment."""

from collections.abc import Callable, Mapping

from coursekit.checks.comparison import (
    Tolerance,
    general_advice,
    in_another_order,
    matches,
    recognise,
    unanswered,
)
from coursekit.checks.mistakes import WRONG, Mistake
from coursekit.checks.serialisation import AnyDict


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
        is_labelled = isinstance(got, AnyDict) and in_another_order(got, right, tolerance)
        doubt = (
            "the right values are given as a dict, whose keys need a reader" if is_labelled else ""
        )
        raise Mistake(message or WRONG, message is not None, doubt)
