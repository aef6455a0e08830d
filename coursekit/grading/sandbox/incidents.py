"""Running a student's cells, and telling their own errors from those that this machine causes."""

import ast
import contextlib
import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from coursekit.grading.masters.alignment import Alignment
from coursekit.grading.masters.names import (
    DEFINITIONS,
    bound_by,
    draws_unseeded,
    names_in,
    parse,
    statements_of,
)
from coursekit.grading.masters.submitted import VERSION_WARNINGS, Code
from coursekit.grading.sandbox.session import Failure, Session, Turn

MAX_SKIPPED = 50  # statements or lines of one cell
# Code that can give another result here than it gave the student, and yet raise no error.
UNREPEATABLE = {
    "the output of a shell command": re.compile(r"= *!|\.getoutput\("),
    "a file outside the submission": re.compile(r"""['"](/\w+/|~/|[A-Za-z]:[\\/]|https?://)"""),
    "a library that may be missing here": re.compile(r"try:\s+(import|from) "),
    "the type of text in pandas": re.compile(r"""dtypes? *[=!]= *['"]?(object|O)\b"""),
}
NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?(?![\w.])")
TIMES = re.compile(r"(?m)^[ \t]*[%!]|\b(time|timeit|perf_counter|now)\(")  # magics may print them
LAST_OUTPUT = re.compile(r"(?<!for )\b_\b")


class Incident(NamedTuple):
    """An error in a cell."""

    code: Code
    failure: Failure
    suspect: frozenset[str] | None  # the names that it may have spoiled; None if it is their own


def touched(statements: Iterable[ast.stmt]) -> frozenset[str]:
    """The names that some statements set or might change."""
    found = set[str]()
    for statement in statements:
        try:
            names = names_in(statement)
        except RecursionError:
            return frozenset("*")
        found |= names.bound | names.imported | names.changed
        found |= set() if isinstance(statement, DEFINITIONS) else names.read - {"print", "display"}
    return frozenset(found)


class Cells:
    """The student's cells as they run, with what went wrong in them."""

    def __init__(self, session: Session, alignment: Alignment) -> None:
        self.session, self.alignment = session, alignment
        self.done: list[Code] = []
        self.incidents: list[Incident] = []
        self._turns: dict[Code, Turn] = {}  # of the cells that ran whole

    def is_own(self, failure: Failure, code: Code | None = None) -> bool:
        """Whether the student's work explains an error: they saw it, or it happens anywhere."""
        if (failure.kind, failure.message) in self.alignment.errors:
            return True
        if code is None:
            return not failure.foreign
        if code.error[0] == "KeyboardInterrupt" and not failure.line:  # they stopped it themselves
            return True
        if failure.kind == "SyntaxError" and code.error[0] != failure.kind:
            is_allowed_elsewhere = "f-string" in failure.message or "'await'" in failure.message
            return not (code.ran or self.alignment.newer_python or is_allowed_elsewhere)
        return not (code.ran or failure.foreign)

    def run(self, code: Code) -> None:
        """Run a cell. The student's own error ends it; after any other, the rest still runs."""
        self.done.append(code)
        running, start = code, 0
        for _ in range(MAX_SKIPPED):
            if (failure := self.session.run(running, start)) is None:
                self._turns |= {} if start else {code: self.session.turn}
                return
            statements = statements_of(running.source)
            failed = statements[failure.statement :][:1] if failure.statement >= 0 else []
            if self.is_own(failure, code) and not self._follows_from_others(failed):
                self.incidents.append(Incident(code, failure, None))
                return
            if failed:
                self.incidents.append(Incident(code, failure, touched(failed)))
                start = max(failure.statement, start) + 1
            elif shorter := _without_bad_line(running.source):
                running = running._replace(source=shorter)
                self.incidents.append(Incident(code, failure, _words(code.source)))
            else:
                break
        assert failure
        self.incidents.append(Incident(code, failure, touched(statements) or _words(code.source)))

    def run_again_if_early(self) -> None:
        """Work that was done in another order gets more runs, if it lacked only a name."""
        for _ in range(3):
            early = dict.fromkeys(i.code for i in self.incidents if i.failure.kind == "NameError")
            self.run_again(list(early))

    def run_again(self, cells: list[Code]) -> None:
        """Run some cells again, and forget how they went before."""
        self.incidents = [incident for incident in self.incidents if incident.code not in cells]
        for code in cells:
            self.run(code)

    def unrepeatable(self) -> Iterator[tuple[frozenset[str], str]]:
        """The names that depend on the student's own machine or session, and how."""
        own = [code for code in dict.fromkeys(self.done) if code.position]
        for code, (what, pattern) in product(own, UNREPEATABLE.items()):
            for statement in statements_of(code.source) if pattern.search(code.source) else []:
                with contextlib.suppress(RecursionError):
                    if pattern.search(ast.unparse(statement)):
                        names = names_in(statement)
                        spoiled = names.bound | names.imported | names.changed
                        yield spoiled, f"cell {code.position} uses {what}"
        users = [code for code in own if LAST_OUTPUT.search(code.source)]
        if users and not any("_" in bound_by(code.source) for code in own):
            for code in users:
                for read, written in _steps(code.source):
                    if "_" in read:
                        yield written, f"cell {code.position} uses _, the last output"
        for code in (code for code in own if code in self._turns):
            if how := self._difference(code, self._turns[code]):
                theirs = {name for c in own for _, written in _steps(c.source) for name in written}
                yield _used(code) & theirs, f"cell {code.position} {how}"

    def unseen_warning(self, turn: Turn) -> str:
        """A warning about versions that is not in the saved outputs, in words; or nothing."""
        kinds = VERSION_WARNINGS & (turn.warnings - self.alignment.warnings)
        return f"a {min(kinds)} that the student did not see" if kinds else ""

    def _difference(self, code: Code, turn: Turn) -> str:
        """How a cell's run here differs from the one that is saved in the notebook."""
        if warning := self.unseen_warning(turn):
            return f"gives {warning}"
        if kinds := VERSION_WARNINGS & (code.warnings - turn.warnings):
            return f"gave the student a {min(kinds)}, so their libraries differ"
        if not (code.ran and code.shown and (number := _missing_number(code.shown, turn.printed))):
            return ""
        # Times and unseeded draws differ from run to run on any machine.
        varying = [c for c in self.done if draws_unseeded(c.source) or TIMES.search(c.source)]
        names = {name for c in varying for _, written in _steps(c.source) for name in written}
        if code in varying or self.reaches(names, _used(code)):
            return ""
        return f"showed {number} to the student, but does not here"

    def _follows_from_others(self, failed: list[ast.stmt]) -> bool:
        suspect = [name for incident in self.incidents for name in incident.suspect or ()]
        return bool(suspect and failed) and self.reaches(suspect, names_in(failed[0]).read)

    def reaches(self, suspect: Iterable[str], names: Iterable[str]) -> bool:
        """Whether any of `names` is computed, in any number of steps, from a suspect name."""
        spoiled = set(suspect)
        return "*" in spoiled or not spoiled.isdisjoint(self.sources(names))

    def sources(self, names: Iterable[str]) -> set[str]:
        """Some names, and all those that they are computed from."""
        sources, size = set(names), -1
        while size < len(sources):
            size = len(sources)
            for text in dict.fromkeys(code.source for code in self.done):
                for read, written in _steps(text) if mentions(text, sources) else []:
                    sources |= read if written & sources else set()
        return sources


def _missing_number(saved: str, printed: str) -> str:
    """The first number of a saved output that another output lacks."""
    here = list(map(float, NUMBER.findall(printed[:10_000])))
    for number in NUMBER.findall(saved):
        if not any(math.isclose(float(number), x, rel_tol=1e-4, abs_tol=1e-9) for x in here):
            return number
    return ""


def _used(code: Code) -> frozenset[str]:
    return frozenset(name for read, written in _steps(code.source) for name in read | written)


def mentions(source: str, names: Iterable[str]) -> bool:
    """Whether a cell may use one of some names. Most cells then need no parsing."""
    # Beyond ASCII, one name can be spelt in several ways.
    return not source.isascii() or any(name in source for name in names)


@lru_cache(maxsize=512)
def _steps(source: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    """What each statement of a cell reads, and what it sets."""
    try:
        return [(n.read, n.bound | n.changed) for n in map(names_in, statements_of(source))]
    except RecursionError:
        return [(_words(source), _words(source))]


def _words(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d]\w*", source))


def _without_bad_line(source: str) -> str | None:
    """A cell without the first line that this version of Python cannot read."""
    try:
        parse(source)
    except SyntaxError as problem:
        lines, i = source.split("\n"), (problem.lineno or 0) - 1
        if 0 <= i < len(lines) and lines[i].strip() != "None":
            lines[i] = lines[i].removesuffix(lines[i].lstrip()) + "None"
            return "\n".join(lines)
    except (ValueError, RecursionError, MemoryError):
        pass
    return None
