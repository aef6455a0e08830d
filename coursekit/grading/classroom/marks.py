"""marks.csv, in which an instructor marks written answers and settles reviews."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from coursekit.grading.classroom.sheet import Sheet, as_cell
from coursekit.grading.masters.master import fingerprint

COLUMNS = ["key", "student", "question", "max_points", "mark", "comment", "answer"]
TOTAL = "(total)"  # the row for the whole score of work that could not be graded
REVIEW = "(review)"  # the row for the points of the automatic checks
COMPUTED = {"computed", "use the computed score", "ok"}


def make_key(*parts: object) -> str:
    """The key of a row. Its letter keeps a spreadsheet from reading it as a number."""
    return "k" + fingerprint(*parts)[:12]


class Question(NamedTuple):
    """Something for a person to mark. Its key changes with the work, so no mark outlives it."""

    key: str
    student: str
    question: str
    max_points: float
    answer: str


class Given(NamedTuple):
    """What the instructor entered."""

    mark: float | None  # None stands for the computed score
    comment: str
    row: int


class MarksSheet:
    """The marks, by key."""

    def __init__(self, path: Path) -> None:
        self.sheet = sheet = Sheet(path, COLUMNS, ("key", "mark"))
        self.given: dict[str, Given] = {}
        self.keys = {row["key"].lower() for row in sheet.rows.values()}
        self._decisions = defaultdict(list)
        for number, row in sheet.rows.items():
            key, text = row["key"].lower(), row["mark"].lower()
            if not text:
                continue
            if not key:
                raise sheet.error(number, "a mark has no key. To set a score, use adjustments.csv.")
            mark = None if text in COMPUTED else sheet.number(number, "mark")
            if key in self.given and self.given[key].mark != mark:
                raise sheet.error(
                    number, f"row {self.given[key].row} marks this answer differently."
                )
            self.given[key] = Given(mark, row["comment"], number)
            if mark is not None and row["question"] in (TOTAL, REVIEW):
                self._decisions[row["student"].removeprefix("'")].append(number)

    def decisions(self, student: str) -> dict[int, dict[str, str]]:
        """A student's rows with a score set by hand, by their numbers."""
        return {n: self.sheet.rows[n] for n in self._decisions[as_cell(student).removeprefix("'")]}

    def choose(self, keys: list[str]) -> str:
        """Of the keys that a question may have been given, the one that the sheet uses."""
        marked = [key for key in keys if key in self.given]
        return (marked or [key for key in keys if key in self.keys] or keys)[0]

    def look_up(self, question: Question) -> Given | None:
        """The mark for a question, if there is one yet."""
        if (given := self.given.get(question.key)) is None:
            return None
        if given.mark is None and question.question != REVIEW:
            raise self.sheet.error(
                given.row, f"only a {REVIEW} row has a computed score. Give a number."
            )
        if (given.mark or 0) > question.max_points:
            most = question.max_points
            raise self.sheet.error(
                given.row, f"the mark {given.mark:g} is above the maximum of {most:g}."
            )
        return given

    def add(self, questions: Iterable[Question]) -> None:
        """Append the questions that the sheet does not have yet."""
        self.sheet.add(q._asdict() | {"max_points": f"{q.max_points:g}"} for q in questions)
