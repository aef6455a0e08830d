"""A master notebook in nbgrader's format, and the student copy that it gives."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from coursekit.grading.masters import markers
from coursekit.grading.masters.companions import files_named, files_needed, like_keys
from coursekit.grading.masters.installing import INSTALL_CELL
from coursekit.grading.masters.names import names_in, names_of, parse, statements_of

FORMAT = 1
KEYS = {"schema_version", "grade", "solution", "locked", "task", "grade_id", "points"}
NBGRADER_ADDS = {"checksum", "cell_type"}  # accepted, and not passed on
STUDENT_ID, TERM = "STUDENT_ID", "TERM"


@dataclass(frozen=True)
class Cell:
    """One cell of a master."""

    number: int
    kind: str  # code, markdown or raw
    source: str
    released: str  # what the student gets
    id: str
    metadata: dict[str, Any]
    attachments: dict[str, Any]

    @cached_property
    def nbgrader(self) -> dict[str, Any]:
        """The cell's grading metadata."""
        return self.metadata.get("nbgrader", {})

    @cached_property
    def grade_id(self) -> str:
        """The cell's name, if it has one."""
        return self.nbgrader.get("grade_id", "")

    @cached_property
    def task(self) -> str:
        """The column of the grade table: `slope--units` and `slope--sign` are both of `slope`."""
        return self.grade_id.partition("--")[0]

    @cached_property
    def points(self) -> float:
        """What the cell is worth."""
        return float(self.nbgrader.get("points", 0)) if self.is_test or self.is_manual else 0.0

    @cached_property
    def is_answer(self) -> bool:
        """Whether the student writes in it."""
        return bool(self.nbgrader.get("solution"))

    @cached_property
    def is_manual(self) -> bool:
        """Whether a person marks it."""
        return bool(self.nbgrader.get("task") or (self.is_answer and self.nbgrader.get("grade")))

    @cached_property
    def is_test(self) -> bool:
        """Whether it is an automatic check."""
        return bool(self.nbgrader.get("grade")) and not self.is_manual

    @cached_property
    def is_given(self) -> bool:
        """Whether it is code that the student only runs."""
        return self.kind == "code" and not self.is_answer and not self.is_test

    @cached_property
    def is_editable(self) -> bool:
        """Whether it is given code that the student is free to change."""
        return self.is_given and not self.nbgrader.get("locked")

    @cached_property
    def installs(self) -> bool:
        """Whether it is the cell that installs the course's package, which the grader has."""
        return self.id == INSTALL_CELL and "COURSE_WHEEL" in self.source

    def __str__(self) -> str:
        return f"cell {self.number}" + (f" ({self.grade_id})" if self.grade_id else "")


def text_of(cell: dict[str, Any]) -> str:
    """A cell's source, which a file holds as one string or as lines."""
    source = cell.get("source") or ""
    return (source if isinstance(source, str) else "".join(source)).replace("\r\n", "\n")


def fingerprint(*parts: Any) -> str:
    """A short digest of some JSON data."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Master:
    """A checked master notebook."""

    path: Path
    cells: tuple[Cell, ...]

    @property
    def name(self) -> str:
        """The name of the assignment."""
        return self.path.stem

    @cached_property
    def graded(self) -> list[Cell]:
        """The cells that carry points."""
        return [cell for cell in self.cells if cell.points]

    @property
    def max_score(self) -> float:
        """The sum of the points."""
        return sum(cell.points for cell in self.graded)

    @cached_property
    def headings(self) -> dict[int, str]:
        """The heading that students saw above each cell, by the cell's number."""
        headings, last = {0: ""}, ""
        for cell in self.cells:
            if cell.kind == "markdown":
                last = [
                    last,
                    *re.findall(r"(?m)^#{2,6} +(.+?)(?: \([\d.]+ \w+\))?$", cell.released),
                ][-1]
            headings[cell.number] = last
        return headings

    @cached_property
    def titles(self) -> dict[str, str]:
        """What students know each task as: its heading, and its name if it shares that."""
        above = {cell.task: self.headings[cell.number] for cell in reversed(self.graded)}
        shared = Counter(above.values())
        return {
            task: above[task]
            if above[task] and shared[above[task]] == 1
            else f"{above[task]}: {task}".removeprefix(": ")
            for task in dict.fromkeys(cell.task for cell in self.graded)
        }

    @cached_property
    def answer_names(self) -> dict[str, list[Cell]]:
        """The names that solutions define and tests read, with the cells that define them."""
        read = {name for cell in self.cells if cell.is_test for name in names_of(cell.source).read}
        owners: dict[str, list[Cell]] = {}
        for cell in self.cells:
            if cell.is_answer and cell.kind == "code":
                for name in sorted(names_of(cell.source).bound & (read | {STUDENT_ID})):
                    owners.setdefault(name, []).append(cell)
        return owners

    @cached_property
    def modules(self) -> list[str]:
        """The modules that the notebook imports outside its tests."""
        text = "\n".join(c.source for c in self.cells if c.kind == "code" and not c.is_test)
        return sorted(
            set(re.findall(r"^\s*(?:lazy )?(?:from|import) ([\w.]+)", text, re.MULTILINE))
        )

    @cached_property
    def files(self) -> list[str]:
        """The files beside the master that the student copy names or imports. They go with it."""
        folder, programs = self.path.parent, [cell for cell in self.cells if cell.kind == "code"]
        needed = files_needed((cell.released for cell in programs), folder)
        # A file that only the text mentions goes too, unless it looks like a key.
        keys = files_named((c.source for c in programs if c.is_test), folder)
        keys -= files_needed((c.source for c in programs if not c.is_test), folder)
        mentioned = files_named((c.released for c in self.cells if c.kind != "code"), folder)
        return sorted(needed | mentioned - keys - like_keys(mentioned))

    @cached_property
    def inputs(self) -> list[str]:
        """Those, and the files that only the solutions or the hidden tests name."""
        folder, programs = self.path.parent, (c.source for c in self.cells if c.kind == "code")
        named = files_named((cell.source for cell in self.cells), folder)
        return sorted(named | files_needed(programs, folder))

    def student_copy(self) -> dict[str, Any]:
        """The notebook for students. It is built from scratch, so that nothing else comes along."""
        cells = []
        checks_itself = any("ExerciseSet(" in cell.released for cell in self.cells)
        for cell in self.cells:
            if not cell.released.strip() and not cell.points:
                continue
            metadata = {k: v for k, v in cell.metadata.items() if k in ("nbgrader", "slideshow")}
            if cell.nbgrader:
                metadata |= {"deletable": False}
                metadata |= {"editable": False} if cell.nbgrader["locked"] or cell.is_test else {}
            if cell.kind == "code" and checks_itself and cell.id != INSTALL_CELL:
                metadata["tags"] = ["raises-exception"]  # Run All goes on after an error there
            copy: dict[str, Any] = {
                "cell_type": cell.kind,
                "id": cell.id,
                "metadata": metadata,
                "source": cell.released,
            }
            if cell.kind == "code":
                copy |= {"execution_count": None, "outputs": []}
            elif shown := {
                k: v for k, v in cell.attachments.items() if f"attachment:{k}" in cell.released
            }:
                copy["attachments"] = shown
            cells.append(copy)
        stamp = {
            "format": FORMAT,
            "assignment": self.name,
            "digest": fingerprint(*map(text_of, cells)),
        }
        kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
        language = {"name": "python", "pygments_lexer": "ipython3"}
        metadata = {"coursekit": stamp, "kernelspec": kernel, "language_info": language}
        return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def read_master(path: Path) -> Master:
    """Read a master, refusing whatever could leak a solution or give a wrong grade."""
    try:
        notebook = json.loads(path.read_bytes())
        raw = [{**cell, "source": text_of(cell)} for cell in notebook["cells"]]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is not a Jupyter notebook.") from None
    if "digest" in notebook.get("metadata", {}).get("coursekit", {}):
        raise ValueError(f"{path} is a student's copy. Give the master, which has the solutions.")
    # A stub shows the names that later cells need from a solution, and none of its working.
    needed, wanted_after = {STUDENT_ID}, {}
    for number, cell in reversed(list(enumerate(raw, start=1))):
        wanted_after[number] = set(needed)
        if cell["cell_type"] == "code" and not cell.get("metadata", {}).get("nbgrader", {}).get(
            "solution"
        ):
            for statement in reversed(statements_of(cell["source"])):
                names = names_in(statement)
                needed = needed - names.bound | names.read

    cells: list[Cell] = []
    for number, cell in enumerate(raw, start=1):
        metadata = dict(cell.get("metadata", {}))
        parts = number, cell["cell_type"], cell["source"]
        rest = cell.get("id", f"cell-{number}"), metadata, cell.get("attachments", {})
        draft = Cell(*parts, "", *rest)
        try:
            if draft.nbgrader:
                _check_metadata(draft, cells)
                metadata["nbgrader"] = {k: v for k, v in draft.nbgrader.items() if k in KEYS}
            cells.append(Cell(*parts, _released(draft, wanted_after[number]), *rest))
        except ValueError as problem:
            raise ValueError(f"{path}, {draft}: {problem}.") from None
    if not any(cell.is_test or cell.is_manual for cell in cells):
        raise ValueError(f"{path} has no graded cell: none has nbgrader metadata with grade: true.")
    return Master(path.resolve(), tuple(cells))


def _check_metadata(cell: Cell, earlier: list[Cell]) -> None:
    entry = cell.nbgrader
    if unknown := set(entry) - KEYS - NBGRADER_ADDS:
        raise ValueError(f"its nbgrader metadata have the unknown key {min(unknown)!r}")
    flags = [entry.get(flag) for flag in ("grade", "solution", "locked")]
    if entry.get("schema_version") != 3 or not all(isinstance(flag, bool) for flag in flags):
        raise ValueError("its nbgrader metadata need schema_version 3, grade, solution and locked")
    if (any(flags) or cell.is_manual) and not re.fullmatch(r"[\w-]+", str(cell.grade_id), re.ASCII):
        raise ValueError("it needs a grade_id of letters, digits, _ and -")
    if cell.grade_id and cell.grade_id in [other.grade_id for other in earlier]:
        raise ValueError("an earlier cell has the same grade_id")
    points = entry.get("points")
    if (cell.is_test or cell.is_manual) and not (
        isinstance(points, int | float) and 0 <= points < 1e9
    ):
        raise ValueError("it is graded, so it needs points, zero or more")
    if cell.kind != "code" and (cell.is_test or cell.is_answer) and not cell.is_manual:
        raise ValueError("a written answer needs both grade: true and solution: true")
    if cell.task in ("student", "status", "score", "max_score") and cell.points:
        raise ValueError("the grade table already has a column of that name")


def _released(cell: Cell, wanted: set[str]) -> str:
    def stub(solution: str) -> str:
        return markers.code_stub(solution, wanted) if cell.kind == "code" else markers.YOUR_ANSWER

    allowed = {
        markers.SOLUTION: cell.is_answer,
        markers.HIDDEN: cell.is_test,
        markers.SCHEME: cell.is_manual,
    }
    text, found = markers.cut(cell.source, [kind for kind in allowed if allowed[kind]], stub)
    if cell.is_answer and markers.SOLUTION not in found:  # then all of it is the solution
        return stub(text)
    if cell.is_test:
        try:
            parse(cell.source)
        except SyntaxError as problem:
            raise ValueError(f"line {problem.lineno} is not Python: {problem.msg}") from None
        if not text.strip() and cell.points:
            worth = f"{cell.points:g} point{'' if cell.points == 1 else 's'}"
            return f"# Hidden check {cell.grade_id}: {worth}"
    return text
