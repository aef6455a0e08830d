"""A running submission: its requests, its errors, and a new process after a crash."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from inspect import isfunction
from typing import Any

from coursekit.checks.forbidden import OWN_CODE, Forbidden
from coursekit.grading.masters.submitted import Code
from coursekit.grading.sandbox.limits import CPU, DISK, WALL, WALL_FACTOR, Limits, Watchdog
from coursekit.grading.sandbox.processes import Process, ProcessLost


class CheckAborted(BaseException):
    """A check cannot go on. Not an Exception, so that no test takes it for an expected one."""


class SubmissionTimeout(BaseException):
    """The submission has used up its whole time."""


class TooMuchWritten(BaseException):
    """The submission has used up its disk space."""


@dataclass(frozen=True)
class Failure:
    """What went wrong in a student's code. Its message could carry the inputs of hidden tests."""

    kind: str
    line: str = ""
    message: str = ""
    position: int = 0  # of the cell, in the student's notebook
    statement: int = -1  # of the cell that was running; −1 if none of it ran, or it was stopped
    foreign: bool = False  # it might not happen on another machine

    def __str__(self) -> str:
        place = f", in cell {self.position}" if self.position else ""
        return f"{self.kind}, at `{self.line}`{place}" if self.line else self.kind + place


@dataclass
class Turn:
    """One cell or one check, with what the student's code did in it besides giving results."""

    number: int
    watch: str = ""  # what sharing to look for, if any
    shares: bool = False
    printed: str = ""  # in the last request
    warnings: set[str] = field(default_factory=set)  # their kinds


def known_classes(lineage: Any) -> list[type]:
    """Those of a value's classes that are loaded in this process too."""
    found = (vars(sys.modules[m]).get(name) for m, name in lineage if m in sys.modules)
    return [kind for kind in found if isinstance(kind, type)]


def warnings_in(reply: dict[str, Any]) -> list[tuple[str, type[Warning], str]]:
    """Each warning's kind, the nearest class that both sides know, and its message."""
    found = []
    with contextlib.suppress(Exception):  # the reply is the student's to forge
        for lineage, message in reply["warnings"]:
            kinds = (k for k in known_classes(lineage) if issubclass(k, Warning))
            kind = next(k for k in kinds if not isfunction(k.__init__))  # it takes just a message
            found.append((str(lineage[0][1]), kind, str(message)))
    return found


class Session:
    """Runs cells in a student's process, and starts again if one brings it down."""

    def __init__(self, start: Callable[[], Any], limits: Limits) -> None:
        self._start, self._limits, self._stack = start, limits, contextlib.ExitStack()
        self._process: Process | None = None
        self._watchdogs: list[Watchdog] = []
        self._cells: list[Code] = []
        self._history: list[tuple[int, int]] = []  # the runs that a new process must repeat
        self.was_called = False  # whether a test has given the student's code any input
        self.turn = Turn(0)

    def begin_turn(self, watch: str = "") -> Turn:
        """Say that the requests that follow belong to a new cell or check."""
        self.turn = Turn(self.turn.number + 1, watch)
        return self.turn

    def close(self) -> None:
        """End the process."""
        self._stack.close()
        self._process = None

    @property
    def waited_too_long(self) -> bool:
        """Whether the clock ended a process, which a busy machine can cause."""
        return any(watchdog.exceeded == WALL for watchdog in self._watchdogs)

    def ask(self, verb: str, arguments: Any, callback: Any = None) -> dict[str, Any]:
        """Send a request. `callback` answers what the process asks in the meantime."""
        while self._process is None:
            self._process, watchdog = self._stack.enter_context(self._start())
            self._watchdogs.append(watchdog)
            earlier, self._history, turn = self._history, [], self.turn
            for number, start in earlier:
                self._run(number, start)
            turn.number, self.turn = self.turn.number + 1, turn
        process, watchdog = self._process, self._watchdogs[-1]
        used = sum(max(each.cpu, each.wall / WALL_FACTOR) for each in self._watchdogs)
        if used > self._limits.total_seconds:
            raise SubmissionTimeout
        try:
            watchdog.begin()
            reply = process.ask([verb, arguments, self.turn.number, self.turn.watch])
            while "callback" in reply and callback:
                reply = process.ask(callback(reply))
        except ProcessLost:
            self.close()
            if watchdog.exceeded == DISK:
                raise TooMuchWritten from None
            is_slow = watchdog.exceeded in (CPU, WALL)
            raise CheckAborted(
                self._too_long if is_slow else "the Python process crashed"
            ) from None
        except BaseException:  # in a callback, for which the process would wait for ever
            self.close()
            raise
        finally:
            watchdog.end()
        self.turn.printed = str(reply.get("printed", ""))
        self.turn.shares |= "shares" in reply
        if "warnings" in reply:
            self.turn.warnings |= {name for name, *_ in warnings_in(reply)}
        return reply

    @property
    def _too_long(self) -> str:
        return f"it ran for over {self._limits.cell_seconds:g} seconds"

    def raise_error(self, reply: dict[str, Any], forbid: Sequence[str] = ()) -> None:
        """Raise here what was raised there, as the nearest exception class that both sides know."""
        if "error" not in reply:
            return
        kind: Any = RuntimeError
        name, line, position, statement = "", "", 0, -1
        with contextlib.suppress(Exception):  # the reply is the student's to forge
            name = str(reply["error"][0][1])
            kind = next(
                (k for k in known_classes(reply["error"]) if issubclass(k, Exception)), kind
            )
            statement = int(reply["statement"])
            cell, number = reply["place"]
            source, position, *_ = self._cells[int(cell[6:-1])]
            line = source.split("\n")[number - 1].strip()[:200]
        if name == "TimeLimitExceeded":
            raise CheckAborted(self._too_long)
        if kind is Forbidden and reply.get("message") in forbid:
            raise Forbidden(reply["message"])
        if kind.__module__.startswith(OWN_CODE):
            kind = RuntimeError
        problem, message = kind.__new__(kind), str(reply.get("message"))[:1000]
        problem.args = (message,)
        foreign = bool(reply.get("foreign"))
        problem.student_failure = Failure(
            kind.__name__, line, message, position, statement, foreign
        )
        raise problem

    def run(self, code: Code, start: int = 0) -> Failure | None:
        """Run a cell from one of its statements, as far as the first error."""
        self._cells.append(code)
        return self._run(len(self._cells) - 1, start)

    def _run(self, number: int, start: int) -> Failure | None:
        code = self._cells[number]
        self.begin_turn()
        try:
            reply = self.ask("run", [code.source, number, start, bool(code.shown)])
            self._history.append((number, start))
            self.raise_error(reply)
        except CheckAborted as stop:
            return Failure(str(stop), position=code.position, foreign=True)
        except Exception as problem:
            if not hasattr(problem, "student_failure"):
                raise
            return problem.student_failure
        return None
