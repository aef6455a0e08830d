"""A student's ID, and the data that are drawn from it."""

import hashlib
import unicodedata
from typing import Any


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
