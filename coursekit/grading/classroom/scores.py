"""From each submission's checks and the instructor's sheets to a status and a score.

A grade is final only if the student's own work explains every lost point, or a person has seen it.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from coursekit._shared import listed
from coursekit.grading.classroom.adjustments import Adjustment, Entries, LatePolicy
from coursekit.grading.classroom.marks import REVIEW, TOTAL, Given, MarksSheet, Question, make_key
from coursekit.grading.classroom.records import Record, page_name
from coursekit.grading.masters.master import Cell, Master
from coursekit.grading.sandbox.results import NO_ANSWER, Mark, RunResult

GRADED, TO_MARK, ABSENT = "graded", "to mark", "nothing handed in"


class Student(NamedTuple):
    """Someone who gets a grade. The members of a group share a record."""

    name: str
    key: str  # in adjustments.csv
    record: Record
    row: str | None = None  # their ID in the gradebook


@dataclass
class Grade:
    """Where one student stands."""

    student: Student
    result: RunResult
    marks: dict[str, Mark]  # by grade_id; a written answer is absent until it is marked
    doubts: dict[str, float] = field(default_factory=dict)  # each with the points at stake
    adjustments: list[Adjustment] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    status: str = ""
    set_by_hand: bool = False

    @property
    def final(self) -> bool:
        """Whether the score can go into a gradebook."""
        return self.status == GRADED

    @property
    def adjusted(self) -> float:
        """The sum of the adjustments."""
        return round(sum(adjustment.points for adjustment in self.adjustments), 6)

    @property
    def points(self) -> float:
        """The points of the tasks so far, with the adjustments."""
        return round(sum(mark.points for mark in self.marks.values()) + self.adjusted, 6) + 0.0

    @property
    def score(self) -> float | None:
        """The same; None if the work could not be graded."""
        return None if self.result.status and not self.set_by_hand else self.points

    @property
    def page(self) -> str:
        """The name of the student's feedback page."""
        return page_name(self.student.name)

    def set_to(self, points: float, reason: str) -> None:
        """Make the score final at some number."""
        reason = f"Your instructor set the score to {points:g}. {reason}".strip()
        self.adjustments.append(Adjustment(round(points - self.points, 6), reason))
        self.doubts, self.set_by_hand = {}, True


class Scoring:
    """Puts the grades of one class together."""

    def __init__(
        self,
        master: Master,
        assignment: str,
        results: list[tuple[Record, RunResult]],
        sheet: MarksSheet,
        policy: LatePolicy,
    ) -> None:
        self.master, self.assignment, self.sheet, self.policy = master, assignment, sheet, policy
        self.automatic = sum(cell.points for cell in master.graded if cell.is_test)
        self._holders = defaultdict(list)
        for record, result in results:
            self._holders[result.student_id].append(record.student)

    def grade(self, student: Student, result: RunResult, entries: Entries) -> Grade:
        """One student's grade."""
        grade, most = Grade(student, result, dict(result.marks)), self.master.max_score
        penalty = None
        if not result.status:
            for cell in (cell for cell in self.master.graded if cell.is_manual):
                self._mark_written(grade, cell)
            self._find_doubts(grade)
            penalty, doubt = self.policy.apply(student.record.days_late, entries, most)
            grade.doubts |= {doubt: most} if doubt else {}
        self._settle(grade)
        if entries.final:
            grade.set_to(*entries.final)
        elif grade.score is not None:
            grade.adjustments += entries.added
            grade.adjustments += [penalty] if penalty and not grade.set_by_hand else []
            if grade.points < 0:
                grade.adjustments.append(Adjustment(-grade.points, "A score is never below zero."))
        waiting = any(cell.grade_id not in grade.marks for cell in self.master.graded)
        review = f"review: {'; '.join(grade.doubts)}" if grade.doubts else ""
        unsettled = result.status or review or (TO_MARK if waiting else "")
        grade.status = GRADED if grade.set_by_hand or not unsettled else unsettled
        return grade

    def _keys(self, grade: Grade, *parts: object) -> list[str]:
        """A row's key under each name that the master may have had."""
        names = dict.fromkeys([self.assignment, self.master.name, grade.result.claimed])
        return [make_key(name, grade.student.record.owner, *parts) for name in names if name]

    def _question(
        self, grade: Grade, keys: list[str], name: str, points: float, text: str
    ) -> Question:
        return Question(self.sheet.choose(keys), grade.student.record.student, name, points, text)

    def _mark_written(self, grade: Grade, cell: Cell) -> None:
        result, record, name = grade.result, grade.student.record, cell.grade_id
        own = result.written[name]
        near = [text for at, text in result.notes if at in result.places[name]]
        answer = "\n\n".join(
            [*(text for text in near if text.strip() not in (own or "")), own or ""]
        ).strip()
        if not answer:  # it may be anywhere else
            elsewhere = [text for _, text in result.notes] + record.documents
            if own == "" and cell.is_answer and not elsewhere:
                grade.marks[name] = Mark(0, NO_ANSWER)
                return
            answer = " ".join(["(see the notebook)", *elsewhere])
        keys = self._keys(grade, name, answer, *filter(None, [result.pictures.get(name)]))
        if not record.replaced:  # in sheets of release 0.1.0, a key covers the answer's cells alone
            keys += self._keys(grade, name, own or "(see the notebook)")
        grade.questions.append(self._question(grade, keys, name, cell.points, answer))
        if given := self.sheet.look_up(grade.questions[-1]):
            grade.marks[name] = Mark(given.mark or 0, given.comment)

    def _find_doubts(self, grade: Grade) -> None:
        result, record, doubts = grade.result, grade.student.record, grade.doubts
        lost = self.automatic - sum(mark.points for mark in result.marks.values())
        holders = self._holders[result.student_id]
        if result.student_id == "":
            doubts["student ID missing, or not in quotes"] = lost
        elif result.student_id and len(holders) > 1:
            others = [name for name in holders[:4] if name != record.student]
            doubts[f"student ID duplicated, also used by {listed(others, 3)}"] = self.automatic
        if result.other_term:
            doubts["made from another term's copy"] = self.automatic
        if record.doubt and (lost > 1e-9 or any(not text for text in result.written.values())):
            doubts[record.doubt] = lost
        for cell in self.master.graded:
            if cell.is_test and (mark := result.marks[cell.grade_id]).doubt:
                at_stake = cell.points - mark.points or cell.points
                doubts[mark.doubt] = doubts.get(mark.doubt, 0) + at_stake

    def _settle(self, grade: Grade) -> None:
        """Apply what the instructor has decided in marks.csv, or ask for a decision."""
        result, record = grade.result, grade.student.record
        checked = sum(mark.points for mark in result.marks.values())
        decided = self.sheet.decisions(record.student)
        # The key of a total covers the status that its row shows, even if that has since changed.
        statuses = [result.status or f"review: {'; '.join(grade.doubts)}"]
        statuses += [row["answer"] for row in decided.values()]
        keys = [key for status in statuses for key in self._keys(grade, TOTAL, status, checked)]
        total = self._question(grade, keys, TOTAL, self.master.max_score, result.status)
        if given := self.sheet.look_up(total):
            grade.set_to(given.mark or 0, given.comment)
        elif result.status:
            grade.questions += [] if result.status == ABSENT else [total]
        else:
            keys = self._keys(grade, REVIEW, record.digest, checked)
            for number in (
                number for number, row in decided.items() if row["key"].lower() not in keys
            ):
                doubt = (
                    f"the work or its computed score has changed since row {number} of marks.csv"
                )
                grade.doubts[doubt] = self.automatic
            text = f"The checks give {checked:g}. In doubt: {'; '.join(grade.doubts)}"
            review = self._question(grade, keys, REVIEW, self.automatic, text)
            grade.questions += [review] if grade.doubts else []
            if given := self.sheet.look_up(review):
                _apply_review(grade, given, checked)


def _apply_review(grade: Grade, given: Given, checked: float) -> None:
    grade.doubts = {}
    change = 0 if given.mark is None else round(given.mark - checked, 6)
    if change or given.comment:
        reason = f"Your instructor reviewed the automatic checks. {given.comment}".strip()
        grade.adjustments.append(Adjustment(change, reason))
