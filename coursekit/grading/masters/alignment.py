"""Matching a submitted notebook to its master, whatever became of its cells."""

import ast
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from coursekit.grading.masters import markers
from coursekit.grading.masters.master import STUDENT_ID, TERM, Cell, Master
from coursekit.grading.masters.names import DEFINITIONS, bound_by, names_in, statements_of
from coursekit.grading.masters.submitted import Code, Ungradable, read_submission, text_at

COMMENT = re.compile(r"# *(.+)")
MIN_COMMENT = 40  # characters of comments in one cell that could be a written answer


@dataclass
class Alignment:
    """The student's work, filed under the numbers of the master's cells."""

    code: dict[int, list[Code]] = field(default_factory=lambda: defaultdict(list))  # at that cell
    after: dict[int, list[Code]] = field(default_factory=lambda: defaultdict(list))  # and after it
    written: dict[int, str | None] = field(default_factory=dict)  # None: the cell is gone
    places: dict[int, list[int]] = field(default_factory=dict)  # the positions of each of those
    notes: dict[int, str] = field(default_factory=dict)  # text outside answer cells, by position
    passed: set[int] = field(default_factory=set)  # checks that ran for the student without error
    errors: set[tuple[str, str]] = field(default_factory=set)  # all that the student saw
    warnings: set[str] = field(default_factory=set)  # likewise
    claimed: str | None = None  # the assignment that the notebook says it is
    newer_python: bool = False
    other_term: bool = False


@lru_cache(maxsize=512)
def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _check_belongs(master: Master, cells: list[dict[str, Any]], claimed: str | None) -> None:
    """Names such as q1 recur between assignments, so go by the text and by what is defined."""
    texts = {_without_spaces(cell["text"]) for cell in cells}
    fixed = [
        _without_spaces(c.released) for c in master.cells if not c.is_answer and c.released.strip()
    ]
    shared = sum(len(text) for text in fixed if text in texts) / max(sum(map(len, fixed)), 1)
    if claimed == master.name or shared >= 0.6:
        return
    defined = {name for c in cells if c["kind"] == "code" for name in bound_by(c["text"])}
    wanted = set(master.answer_names) - {STUDENT_ID}
    if not wanted or len(wanted & defined) < len(wanted) * (0.9 if claimed else 0.5):
        raise Ungradable("wrong assignment")


def _identify(master: Master, cells: list[dict[str, Any]]) -> list[Cell | None]:
    """The master's cell that each submitted cell is: by name, id, text or what it defines."""
    by_name = {cell.grade_id: cell for cell in master.cells if cell.grade_id}
    by_id, by_text = {cell.id: cell for cell in master.cells}, defaultdict(list)
    for cell in master.cells:
        by_text[_without_spaces(cell.released)].append(cell)
    found: list[Cell | None] = []
    position = 0
    for each in cells:
        alike = by_text.get(_without_spaces(each["text"]), []) if each["text"].strip() else []
        ahead = next(
            (cell for cell in alike if cell.number > position), alike[-1] if alike else None
        )
        match = by_name.get(each["grade_id"]) or by_id.get(each["id"]) or ahead
        found.append(match)
        position = match.number if match else position
    # An unknown cell that defines an answer is that answer: first those in the right place, and
    # then, for answers still absent, any. Others may be scratch work, and stay where they are.
    for in_place_only in True, False:
        present, anchor = {cell.number for cell in found if cell}, 0
        for i, each in enumerate(cells):
            if known := found[i]:
                anchor = known.number
                continue
            owners = [master.answer_names.get(name, []) for name in bound_by(each["text"])]
            homes = [own[0] for own in owners if len(own) == 1 and own[0].number not in present]
            homes = [home for home in homes if home.number == anchor + 1 or not in_place_only]
            found[i] = min(homes, key=lambda cell: cell.number, default=None)
    return found


def _additions(text: str, cell: Cell) -> list[str]:
    """What a student added to a given cell or a check, apart from changes to its own names."""
    known, own = set(map(ast.dump, statements_of(cell.released))), bound_by(cell.released)
    added = [
        statement
        for statement in statements_of(text)
        if (cell.is_given or isinstance(statement, DEFINITIONS))
        and ast.dump(statement) not in known
        and not (names_in(statement).bound | names_in(statement).changed) & own
    ]
    return ["\n".join(map(ast.unparse, added))] if added else []


@lru_cache(maxsize=512)
def _term(text: str) -> list[str]:
    """The statements of a cell that set the term."""
    if TERM not in text:
        return []
    return [ast.dump(s) for s in statements_of(text) if TERM in names_in(s).bound]


def _is_prose(text: str) -> bool:
    """Whether a code cell holds sentences, as comments, a string or bare text."""
    is_text = all(isinstance(getattr(s, "value", None), ast.Constant) for s in statements_of(text))
    return is_text and len(re.findall(r"[^\W\d_]{2,}", text)) > 2


def _added_lines(text: str, released: str) -> str:
    """What a student typed into a text cell of the master's."""
    known = set(map(str.strip, released.split("\n")))
    added = [line for line in text.split("\n") if line.strip() not in known]
    last = released.strip().split("\n")[-1]
    return "\n".join(line.removeprefix(last) for line in added).strip()


def align(master: Master, content: bytes) -> Alignment:
    """Lay the student's work out in the master's order, with the locked cells restored."""
    cells, metadata = read_submission(content)
    result, anchor = Alignment(claimed=text_at(metadata, "coursekit", "assignment")), 0
    _check_belongs(master, cells, result.claimed)
    version = re.match(r"3\.(\d\d?)", text_at(metadata, "language_info", "version") or "")
    result.newer_python = version is not None and int(version[1]) > sys.version_info.minor
    prose: dict[int, list[Code]] = defaultdict(list)
    answered: dict[int, list[Code]] = {}
    questions: dict[int, list[int]] = defaultdict(list)  # the master's text cells, typed into
    typed: list[Code] = []  # the code cells that the student wrote in
    terms = [term for cell in master.cells if cell.is_given for term in _term(cell.released)]
    for each, cell in zip(cells, _identify(master, cells), strict=True):
        text, code = each["text"], each["code"]
        result.other_term |= bool(terms) and any(term not in terms for term in _term(text))
        result.errors.add(code.error)
        result.warnings |= code.warnings
        if "ignore" in text and re.search(r"(filterwarnings|simplefilter)\(", text):
            result.warnings.add("FutureWarning")  # they may have had it too, unseen
        anchor = cell.number if cell else anchor
        changed = cell is None or _without_spaces(text) != _without_spaces(cell.released)
        if cell is not None and cell.is_answer:
            answered.setdefault(anchor, []).extend([code] if changed else [])
        if cell is not None and cell.is_test and code.ran and not changed:
            result.passed.add(anchor)
        if not changed or not text.strip():
            continue
        typed += [code] if each["kind"] == "code" else []
        if cell is None:
            (result.after if each["kind"] == "code" else prose)[anchor].append(code)
            if each["kind"] != "code" or _is_prose(text):
                result.notes[code.position] = text
        elif cell.kind == "code" and (cell.is_answer or cell.is_editable):
            result.code[anchor].append(code)  # an answer runs even if it became markdown
        elif cell.kind == "code":
            place = result.code if cell.is_test else result.after
            place[anchor] += [code._replace(source=s, shown="") for s in _additions(text, cell)]
        elif not cell.is_answer and each["kind"] == "code":
            result.after[anchor].append(code)
        elif not cell.is_answer and (added := _added_lines(text, cell.released)):
            result.notes[code.position] = added
            questions[anchor].append(code.position)

    for cell in master.cells:
        if cell.kind == "code" and not (cell.is_test or cell.installs or result.code[cell.number]):
            # An untouched stub may hold given code, but must not undo an answer typed above it.
            stubbed = {name for name, own in master.answer_names.items() if cell in own}
            if not any(bound_by(code.source) & stubbed for code in result.after[cell.number - 1]):
                result.code[cell.number] = [Code(cell.released)]
        if cell.is_manual and cell.points:
            # A written answer is its own cell, and any that the student added beside it.
            own = answered.get(cell.number)
            before, after = (prose[n] + result.after[n] for n in (cell.number - 1, cell.number))
            parts = [*before, *(own or []), *after]
            text = "\n\n".join(dict.fromkeys(part.source for part in parts))
            text = text.replace(markers.YOUR_ANSWER, "").strip()
            result.written[cell.number] = text if text or own is not None else None
            typed_into = questions[cell.number - 1] + questions[cell.number]
            result.places[cell.number] = sorted([*typed_into, *(part.position for part in parts)])
    if not all(result.written.values()):  # the answer may be a comment beside some code
        known = "\n".join(cell.released for cell in master.cells)
        for code in typed:
            comments = COMMENT.findall(code.source)
            if len(added := " ".join(c for c in comments if c not in known)) >= MIN_COMMENT:
                result.notes.setdefault(code.position, added)
    return result
