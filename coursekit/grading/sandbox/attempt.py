"""One pass through a submission: the student's cells and the master's checks, in turn."""

import ast
import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from coursekit.checks.student_ids import tidy_id
from coursekit.grading.masters.alignment import Alignment
from coursekit.grading.masters.master import STUDENT_ID, Cell, Master
from coursekit.grading.masters.names import (
    SCOPES,
    bound_by,
    draws_unseeded,
    names_of,
    statements_of,
)
from coursekit.grading.masters.submitted import Code
from coursekit.grading.sandbox.checker import Checker
from coursekit.grading.sandbox.incidents import Cells, mentions, touched
from coursekit.grading.sandbox.namespace import Namespace
from coursekit.grading.sandbox.program import Program
from coursekit.grading.sandbox.remote import Remote
from coursekit.grading.sandbox.results import Mark
from coursekit.grading.sandbox.session import (
    CheckAborted,
)


class Attempt:
    """Runs the checks. A lost point gets a doubt unless the student's own work explains it."""

    def __init__(self, master: Master, program: Program, work: Alignment, remote: Remote) -> None:
        self.master, self.program, self.work, self.remote = master, program, work, remote
        self.namespace = Namespace(remote, program.patched)
        self.cells = Cells(remote.session, work)
        self.marks: dict[str, Mark] = {}
        self.checker = Checker(master, program, self.namespace, self.cells)
        self._always = ""  # a doubt about every check
        self._unprepared: list[Any] = []

    def run(self) -> None:
        """Fill in `marks`."""
        checked_at = {}
        self._run_theirs(self.work.after[0])
        for cell in self.master.cells:
            self._run_theirs(self.work.code[cell.number])
            if cell.kind == "code" and not cell.is_test:
                self._follow(cell)
            if cell.is_test:
                test = self.program.tests[cell.number]
                for source in test.before:
                    self.remote.session.run(Code(source))
                self.marks[cell.grade_id] = self.checker.check(cell)
                checked_at[cell.number] = len(self.cells.done)
                for source in test.after:
                    self.remote.session.run(Code(source))
            self._run_theirs(self.work.after[cell.number])

        self.namespace.forget()
        self.cells.run_again_if_early()
        self._run_ours(self._unprepared[:])
        tests = [cell for cell in self.master.cells if cell.is_test]
        for cell in (cell for cell in tests if self.marks[cell.grade_id].reason):
            self._check_again(cell, self.cells.done[checked_at[cell.number] :])
        if any(mark.reason for mark in self.marks.values()):
            self.checker.suspects += self.cells.unrepeatable()
        for cell in (cell for cell in tests if cell.points):
            mark = self.marks[cell.grade_id]
            doubt = mark.doubt or self._always or (mark.reason and self._doubt(cell))
            self.marks[cell.grade_id] = mark._replace(doubt=doubt)

    def student_id(self) -> str | None:
        """The ID that the notebook gives; None if the master asks for none."""
        if STUDENT_ID not in self.master.answer_names:
            return None
        with contextlib.suppress(Exception, CheckAborted):
            return tidy_id(self.remote.get(STUDENT_ID))[:100]
        return ""

    def _run_theirs(self, cells: Iterable[Code]) -> None:
        for code in cells:
            self.namespace.forget()
            self.cells.run(code)

    def _run_ours(self, statements: Iterable[Any]) -> None:
        for statement in statements:
            try:
                exec(statement, self.namespace)
            except (Exception, CheckAborted):  # it depends on an answer, such as the student ID
                self._unprepared.append(statement)
        self.remote.seeds.take()  # the student's process has run the same cell

    def _follow(self, cell: Cell) -> None:
        """Do on the tests' side what a given cell or an answer has done on the student's."""
        names, namespace = names_of(cell.source), self.namespace
        if cell.is_answer:
            modules = {name for name in names.changed if type(namespace.get(name)) is type(ast)}
            namespace.hand_over(names.bound | names.changed - modules - names.imported)
        self._run_ours(self.program.given[cell.number])
        if cell.is_answer:
            return
        edits = [code for code in self.work.code[cell.number] if code.position]
        for code in edits:
            reason = f"cell {code.position} was edited, but the checks use the master's version"
            self.checker.suspects.append((_differences(cell.released, code.source), reason))
        if _draws_unseeded(cell, namespace):
            # Only the student's process knows what was drawn; take it before anyone alters it.
            for name in names.bound & namespace.keys():
                with contextlib.suppress(Exception, CheckAborted):
                    namespace[name] = self.remote.get(name)
                if edits:
                    self._always = f"cell {edits[0].position}, which draws the data, was edited"

    def _check_again(self, cell: Cell, later: list[Code]) -> None:
        """Try a failed check at the end, if its answer came or was corrected further down."""
        first, read = self.marks[cell.grade_id], names_of(cell.source).read
        if any(len(self.master.answer_names.get(name, ())) > 1 for name in read):
            return  # the name now holds the answer to another task
        answers = read & self.master.answer_names.keys()
        sources = self.cells.sources(answers)
        later = [code for code in later if mentions(code.source, sources)]
        own = sources & {name for code in later if code.position for name in bound_by(code.source)}
        if not first.missing and not own:
            return
        # An answer that was computed from one corrected below it is computed again.
        corrected = {name for code in later for name in _functions(code.source)}
        corrected = own & (
            corrected
            | {
                name
                for name, [home, *_] in self.master.answer_names.items()
                if home.number < cell.number
            }
        )
        if corrected and not own & answers:
            homes = sorted({self.master.answer_names[name][0].number for name in answers})
            self.namespace.forget()
            self.cells.run_again(
                [code for n in homes for code in self.work.code[n] if code.position]
            )
        failure, again = self.checker.failures.pop(cell.grade_id, None), self.checker.check(cell)
        if again.points > first.points or not again.reason or (first.missing and not again.missing):
            is_guess = not first.missing and any(_is_choice(self.namespace.get(n)) for n in answers)
            doubt = "two different answers were given" if is_guess else again.doubt
            self.marks[cell.grade_id] = again._replace(doubt=doubt)
        elif failure:
            self.checker.failures[cell.grade_id] = failure

    def _doubt(self, cell: Cell) -> str:
        """What, apart from the student's own work, could have made a check fail."""
        suspects = [
            (incident.suspect, f"{incident.failure}, which may not be the student's error")
            for incident in self.cells.incidents
            if incident.suspect
        ]
        read = names_of(cell.source).read
        reasons = (
            why
            for names, why in suspects + self.checker.suspects
            if self.cells.reaches(names, read)
        )
        return next(reasons, "")


def _functions(source: str) -> set[str]:
    return {statement.name for statement in statements_of(source) if isinstance(statement, SCOPES)}


def _differences(first: str, second: str) -> frozenset[str]:
    """The names set by the statements that only one of two cells has."""
    a, b = ({ast.dump(s): s for s in statements_of(source)} for source in (first, second))
    return touched((a | b)[key] for key in a.keys() ^ b.keys())


def _is_choice(value: Any) -> bool:
    """Whether an answer is one of a few options, so that a second try could be a guess."""
    if isinstance(value, list | tuple | set):
        return all(isinstance(part, str | bool) for part in value)
    return isinstance(value, str | bool | np.bool_) or (isinstance(value, int) and 0 <= value < 10)


def _draws_unseeded(cell: Cell, namespace: Namespace) -> bool:
    """Whether a cell's random numbers depend on what was drawn before it."""
    names, generators = names_of(cell.source), (np.random.Generator, np.random.RandomState)
    shared = any(isinstance(namespace.get(name), generators) for name in names.read - names.bound)
    return shared or draws_unseeded(cell.source)
