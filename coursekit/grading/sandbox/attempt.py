"""One pass through a submission: the student's cells and the master's checks, in turn."""

import ast
import contextlib
import io
import traceback
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from coursekit.checks.forbidden import Forbidden
from coursekit.checks.mistakes import WRONG, Mistake
from coursekit.checks.student_ids import tidy_id
from coursekit.grading.masters.alignment import VERSION_WARNINGS, Alignment, Code
from coursekit.grading.masters.master import STUDENT_ID, Cell, Master
from coursekit.grading.masters.names import (
    SCOPES,
    bound_by,
    draws_unseeded,
    names_of,
    statements_of,
)
from coursekit.grading.sandbox.incidents import Cells, mentions, touched
from coursekit.grading.sandbox.namespace import Namespace
from coursekit.grading.sandbox.processes import SandboxError
from coursekit.grading.sandbox.program import FILENAME, Program, Test
from coursekit.grading.sandbox.remote import Remote
from coursekit.grading.sandbox.results import NO_ANSWER, Mark
from coursekit.grading.sandbox.session import (
    CheckAborted,
    Failure,
    SubmissionTimeout,
    TooMuchWritten,
)
from coursekit.grading.sandbox.timer import TimeLimitExceeded


class Attempt:
    """Runs the checks. A lost point gets a doubt unless the student's own work explains it."""

    def __init__(self, master: Master, program: Program, work: Alignment, remote: Remote) -> None:
        self.master, self.program, self.work, self.remote = master, program, work, remote
        self.namespace = Namespace(remote, program.patched)
        self.cells = Cells(remote.session, work)
        self.marks: dict[str, Mark] = {}
        self.failures: dict[str, Failure] = {}  # in the functions that checks called
        self._suspects: list[tuple[Iterable[str], str]] = []  # names, and why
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
                self.marks[cell.grade_id] = self._check(cell)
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
            self._suspects += self.cells.unrepeatable()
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
            self._suspects.append((_differences(cell.released, code.source), reason))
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
        failure, again = self.failures.pop(cell.grade_id, None), self._check(cell)
        if again.points > first.points or not again.reason or (first.missing and not again.missing):
            is_guess = not first.missing and any(_is_choice(self.namespace.get(n)) for n in answers)
            doubt = "two different answers were given" if is_guess else again.doubt
            self.marks[cell.grade_id] = again._replace(doubt=doubt)
        elif failure:
            self.failures[cell.grade_id] = failure

    def _doubt(self, cell: Cell) -> str:
        """What, apart from the student's own work, could have made a check fail."""
        suspects = [
            (incident.suspect, f"{incident.failure}, which may not be the student's error")
            for incident in self.cells.incidents
            if incident.suspect
        ]
        read = names_of(cell.source).read
        reasons = (
            why for names, why in suspects + self._suspects if self.cells.reaches(names, read)
        )
        return next(reasons, "")

    def _check(self, cell: Cell) -> Mark:
        """Run a check, and doubt it if one kernel, or the student's libraries, might disagree."""
        test, remote = self.program.tests[cell.number], self.remote
        turn = remote.session.begin_turn(test.sees_sharing)
        if turn.watch:
            self.namespace.forget()
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            mark = self._run_test(cell, test)

        def unlike_master(what: str) -> bool:
            """If the master's own solutions do the same, the check is not about that."""
            remote.paths |= {f"({what}, {cell.number})"} if remote.learn else set()
            return f"({what}, {cell.number})" not in remote.paths

        doubt, kinds = "", (turn.warnings & VERSION_WARNINGS) - self.work.warnings
        # As in nbgrader, a check can fail by writing to stderr. unittest always writes there.
        if (text := errors.getvalue()) and unlike_master("FAILED" * ("FAILED" in text)):
            mark = mark if mark.reason else Mark(0, WRONG)
        if mark.reason and kinds:
            doubt = f"a {min(kinds)} that the student did not see"
        elif mark.points and turn.shares and unlike_master("sharing"):
            doubt = f"a result is no copy, which check {cell.grade_id} cannot see"
        elif mark.points and (names := self._changed_data(test)) and unlike_master("data"):
            doubt = f"`{min(names)}` was changed, which check {cell.grade_id} cannot see"
        return mark._replace(doubt=mark.doubt or doubt) if doubt else mark

    def _changed_data(self, test: Test) -> frozenset[str]:
        """The names of given data of which an assert holds, but not in the student's process."""
        for condition, names in test.asserts:
            with contextlib.suppress(Exception, CheckAborted):
                theirs = {name: self.remote.get(name) for name in names}
                if eval(condition, self.namespace) and not _holds(
                    condition, self.namespace | theirs
                ):
                    return names
        return frozenset()

    def _run_test(self, cell: Cell, test: Test) -> Mark:
        self.namespace.shared = test.shared
        try:
            exec(test.body, self.namespace)
            credit = None if test.last is None else eval(test.last, self.namespace)
        except CheckAborted as stop:
            return Mark(
                0, f"The check could not finish: {stop}.", detail=str(stop), doubt=str(stop)
            )
        except (SubmissionTimeout, TimeLimitExceeded, TooMuchWritten, SandboxError):
            raise
        except BaseException as problem:  # which is all that `pytest.raises` gives
            mark = self._failed(cell, problem)._replace(detail=_described(problem))
            if cell.number in self.work.passed and _is_visible(problem, cell) and not mark.missing:
                answers = names_of(cell.source).read & self.master.answer_names.keys()
                reason = "a visible check passed for the student, but fails here"
                self._suspects.append((answers, reason))
            return mark
        finally:
            self.namespace.shared = set()
        if not isinstance(credit, Real) or isinstance(credit, bool) or float(credit) == cell.points:
            return Mark(cell.points)
        share = float(credit) if 0 <= float(credit) < cell.points else 0.0
        detail = f"it ends in the number {credit}, which counts as its points"
        return Mark(share, "Partly right." if share else WRONG, detail=detail)

    def _failed(self, cell: Cell, problem: BaseException) -> Mark:
        if isinstance(problem, Mistake):
            return Mark(0, str(problem), problem.recognised, doubt=problem.doubt)
        if isinstance(problem, Forbidden):
            return Mark(0, str(problem), recognised=True)
        if isinstance(problem, Warning) and not hasattr(problem, "student_failure"):
            is_own = isinstance(problem, RuntimeWarning)
            doubt = (
                "" if is_own else f"a {type(problem).__name__}, which another version may not give"
            )
            return Mark(0, f"Your code gave a {type(problem).__name__}.", doubt=doubt)
        blank = any(self.namespace.get(name) is ... for name in names_of(cell.source).read)
        if isinstance(problem, NotImplementedError) or blank:
            return Mark(0, NO_ANSWER, missing=True)
        missing = isinstance(problem, NameError)
        if failure := getattr(problem, "student_failure", None):
            self.failures[cell.grade_id] = failure
            doubt = (
                ""
                if self.cells.is_own(failure)
                else f"{failure}, which may not be the student's error"
            )
            return Mark(0, f"Your code raised {failure}.", missing=missing, doubt=doubt)
        if isinstance(problem, NameError) and problem.name in self.namespace.theirs:
            reason = f"`{problem.name}` is not defined. Did its cell run without an error?"
        elif missing:
            reason = "The check needs something that an earlier part did not provide."
        elif isinstance(problem, AssertionError) or not isinstance(problem, Exception):
            reason = WRONG
        else:
            reason = "The result has the wrong type or shape."
        return Mark(0, reason, missing=missing)


def _holds(condition: Any, names: dict[str, Any]) -> bool:
    with contextlib.suppress(Exception):
        return bool(eval(condition, names))
    return False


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


def _is_visible(problem: BaseException, cell: Cell) -> bool:
    """Whether a check failed on a line that the student has too."""
    frames = traceback.walk_tb(problem.__traceback__)
    number = next(line for frame, line in frames if frame.f_code.co_filename == FILENAME)
    above = "\n".join(cell.source.split("\n")[:number]).strip("\n")
    return cell.released.startswith(above)


def _draws_unseeded(cell: Cell, namespace: Namespace) -> bool:
    """Whether a cell's random numbers depend on what was drawn before it."""
    names, generators = names_of(cell.source), (np.random.Generator, np.random.RandomState)
    shared = any(isinstance(namespace.get(name), generators) for name in names.read - names.bound)
    return shared or draws_unseeded(cell.source)


def _described(problem: BaseException) -> str:
    with contextlib.suppress(Exception, CheckAborted):  # its text may be a student's object
        lines = [f"{type(problem).__name__}: {problem}", *getattr(problem, "__notes__", [])]
        return "\n".join(lines)[:1000]
    return type(problem).__name__
