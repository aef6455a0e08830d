"""What grading finds out about one submission, as plain data."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

NO_ANSWER = "Not attempted."


class Mark(NamedTuple):
    """The outcome of one check."""

    points: float
    reason: str = ""  # for the student
    recognised: bool = False
    missing: bool = False
    detail: str = ""  # only for the author of the master
    doubt: str = ""  # why the student's own work may not explain the outcome


@dataclass
class RunResult:
    """The outcome of one submission."""

    status: str = ""  # why it could not be graded
    marks: dict[str, Mark] = field(default_factory=dict)
    written: dict[str, str | None] = field(default_factory=dict)
    places: dict[str, list[int]] = field(default_factory=dict)  # the cells of each written answer
    pictures: dict[str, str] = field(default_factory=dict)  # a digest of those pasted into each
    notes: list[tuple[int, str]] = field(default_factory=list)  # text outside the answer cells
    errors: list[str] = field(default_factory=list)  # in the student's cells
    code: dict[str, str] = field(default_factory=dict)  # what was typed into each answer cell
    student_id: str | None = None  # None if the master asks for none
    claimed: str | None = None  # the assignment that the notebook says it is
    other_term: bool = False
    repeatable: bool = True  # False if a busy machine may have caused it


class MasterRun(NamedTuple):
    """What a run of the master's own solutions shows."""

    result: RunResult
    files_written: list[str]
    keys: dict[str, Any]  # the recorded checks of each exercise set
    object_paths: set[str]
    student_modules: list[str]
    test_modules: list[str]
