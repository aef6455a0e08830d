"""Work that is unusually alike, for a person to look at. It changes no score."""

import ast
import re
from collections import Counter, defaultdict
from itertools import combinations, pairwise
from typing import NamedTuple

from coursekit.grading.classroom.records import Record
from coursekit.grading.masters.master import Cell, Master, fingerprint
from coursekit.grading.masters.names import statements_of
from coursekit.grading.sandbox.results import RunResult

RUN, MIN_RUNS, MIN_SHARE = 3, 12, 0.6  # words in a run; runs in an answer; share of them in common
MIN_SHAPE = 60  # nodes of syntax; shorter code is often the same by chance


class Likeness(NamedTuple):
    """Some submissions, and what they share."""

    task: str
    what: str
    students: list[str]


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text[:20_000].casefold())
    return {tuple(words[i : i + RUN]) for i in range(len(words) - RUN + 1)}


def _alike_answers(master: Master, cell: Cell, answers: dict[str, str]) -> list[list[str]]:
    """Groups of students, each of whom shares most of their wording with another of the group."""
    question = _runs(master.cells[cell.number - 2].released + " " + cell.released)
    runs = {
        name: own
        for name, text in answers.items()
        if len(own := _runs(text) - question) >= MIN_RUNS
    }
    users = defaultdict(list)
    for name in runs:
        for run in runs[name]:
            users[run].append(name)
    # Where very many use a run, comparing each with the next is enough to join a large group.
    candidates = Counter(
        pair
        for names in users.values()
        for pair in (combinations(names, 2) if len(names) <= 30 else pairwise(names))
    )
    groups = {name: {name} for name in runs}
    for a, b in (pair for pair, count in candidates.items() if count >= RUN):
        longer = max(len(runs[a]), len(runs[b]))
        if b not in groups[a] and len(runs[a] & runs[b]) >= MIN_SHARE * longer:
            groups |= dict.fromkeys(joined := groups[a] | groups[b], joined)
    return sorted(map(list, {tuple(sorted(group)) for group in groups.values() if len(group) > 1}))


def _shape(source: str) -> str:
    """A digest of some code that ignores its layout, its comments and the names of variables."""
    # Not through the cache: a class's worth of trees would keep the garbage collector busy.
    nodes = [node for each in statements_of.__wrapped__(source) for node in ast.walk(each)]
    parts = [type(node).__name__ + getattr(node, "attr", "") for node in nodes]
    return fingerprint(parts) if len(nodes) >= MIN_SHAPE else ""


def likenesses(master: Master, results: list[tuple[Record, RunResult]]) -> list[Likeness]:
    """Nearly identical written answers, and long code that only a few have in the same form."""
    found = []
    for cell in (cell for cell in master.graded if cell.is_manual):
        answers = {r.student: result.written.get(cell.grade_id) or "" for r, result in results}
        for group in _alike_answers(master, cell, answers):
            found.append(Likeness(master.titles[cell.task], "nearly the same words", group))
    for cell in (cell for cell in master.cells if cell.is_answer and cell.kind == "code"):
        writers, task = defaultdict(list), master.headings[cell.number] or cell.grade_id
        for record, result in results:
            writers[_shape(result.code.get(cell.grade_id, ""))].append(record.student)
        for shape in writers.keys() & {"", _shape(cell.source)}:
            del writers[shape]
        for names in writers.values():
            alike = Likeness(task, "the same code, apart from names and comments", names)
            if 1 < len(names) <= max(3, len(results) / 20) and alike not in found:
                found.append(alike)
    return found
