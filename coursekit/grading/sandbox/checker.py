"""Running one check, and saying why it failed."""

import contextlib
import io
import traceback
from collections.abc import Iterable
from numbers import Real
from typing import Any

from coursekit.checks.forbidden import Forbidden
from coursekit.checks.mistakes import WRONG, Mistake
from coursekit.grading.masters.master import Cell, Master
from coursekit.grading.masters.names import names_of
from coursekit.grading.sandbox.incidents import Cells
from coursekit.grading.sandbox.namespace import Namespace
from coursekit.grading.sandbox.processes import SandboxError
from coursekit.grading.sandbox.program import FILENAME, Program, Test
from coursekit.grading.sandbox.results import NO_ANSWER, Mark
from coursekit.grading.sandbox.session import (
    CheckAborted,
    Failure,
    SubmissionTimeout,
    TooMuchWritten,
)
from coursekit.grading.sandbox.timer import TimeLimitExceeded


class Checker:
    """Runs the checks of one submission."""

    def __init__(
        self, master: Master, program: Program, namespace: Namespace, cells: Cells
    ) -> None:
        self.answers, self.tests = master.answer_names.keys(), program.tests
        self.namespace, self.remote = namespace, namespace.remote
        self.cells, self.work = cells, cells.alignment
        self.failures: dict[str, Failure] = {}  # in the functions that checks called
        self.suspects: list[tuple[Iterable[str], str]] = []  # names, and why

    def check(self, cell: Cell) -> Mark:
        """Run a check, and doubt it if one kernel, or the student's libraries, might disagree."""
        test, name = self.tests[cell.number], cell.grade_id
        turn = self.remote.session.begin_turn(test.sees_sharing)
        if turn.watch:
            self.namespace.forget()
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            mark = self._run_test(cell, test)
        # As in nbgrader, a check can fail by writing to stderr. unittest always writes there.
        event = "reports a failure" if "FAILED" in errors.getvalue() else "writes to stderr"
        if errors.tell() and not mark.reason and self.remote.unlike_master(f"{name} {event}"):
            mark = Mark(0, WRONG)
        doubt = ""
        if mark.reason and (warning := self.cells.unseen_warning(turn)):
            doubt = warning
        elif mark.points and turn.shares and self.remote.unlike_master(f"{name} gets no copy"):
            doubt = f"a result is no copy, which check {name} cannot see"
        elif mark.points and (data := self._changed_data(test)):
            is_news = self.remote.unlike_master(f"{name} reads changed data")
            doubt = f"`{min(data)}` was changed, which check {name} cannot see" if is_news else ""
        return mark._replace(doubt=mark.doubt or doubt) if doubt else mark

    def _changed_data(self, test: Test) -> frozenset[str]:
        """The names of given data of which an assert holds, but not in the student's process."""
        for condition, names in test.asserts:
            with contextlib.suppress(Exception, CheckAborted):
                theirs = self.namespace | {name: self.remote.get(name) for name in names}
                if _is_true(condition, self.namespace) and not _is_true(condition, theirs):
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
        except (
            SubmissionTimeout,
            TimeLimitExceeded,
            TooMuchWritten,
            SandboxError,
            KeyboardInterrupt,
        ):
            raise
        except BaseException as problem:  # which is all that `pytest.raises` gives
            mark = self._failed(cell, problem)._replace(detail=_described(problem))
            if cell.number in self.work.passed and _is_visible(problem, cell) and not mark.missing:
                answers = names_of(cell.source).read & self.answers
                reason = "a visible check passed for the student, but fails here"
                self.suspects.append((answers, reason))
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


def _is_true(condition: Any, names: dict[str, Any]) -> bool:
    with contextlib.suppress(Exception):
        return bool(eval(condition, names))
    return False


def _is_visible(problem: BaseException, cell: Cell) -> bool:
    """Whether a check failed on a line that the student has too."""
    frames = traceback.walk_tb(problem.__traceback__)
    number = next(line for frame, line in frames if frame.f_code.co_filename == FILENAME)
    above = "\n".join(cell.source.split("\n")[:number]).strip("\n")
    return cell.released.startswith(above)


def _described(problem: BaseException) -> str:
    with contextlib.suppress(Exception, CheckAborted):  # its text may be a student's object
        lines = [f"{type(problem).__name__}: {problem}", *getattr(problem, "__notes__", [])]
        return "\n".join(lines)[:1000]
    return type(problem).__name__
