"""Keeping each result as soon as it is known, so that a later run grades only what is new."""

import contextlib
import json
import os
import sys
from dataclasses import astuple
from pathlib import Path

from tqdm import tqdm

from coursekit._shared import PACKAGE, write_atomically
from coursekit.grading.classroom.records import Record, digest, read_copy
from coursekit.grading.classroom.work import has_pages, write_work
from coursekit.grading.classroom.workers import run_all
from coursekit.grading.masters.master import Master, fingerprint
from coursekit.grading.sandbox.limits import Limits
from coursekit.grading.sandbox.results import Mark, RunResult


def results_of(
    master: Master, records: list[Record], folder: Path, limits: Limits, workers: int | None
) -> list[tuple[Record, RunResult]]:
    """Each submission with its result, in order."""
    basis = _basis(master, limits)
    known = {r.student: result for r in records if (result := _kept(folder, r, basis))}
    new = [record for record in records if record.student not in known]
    with contextlib.closing(run_all(master.path, new, folder, limits, workers)) as running:
        for record, result in tqdm(running, "Grading", len(new), leave=False, disable=None):
            result.marks = {name: mark._replace(detail="") for name, mark in result.marks.items()}
            write_work(folder, record, read_copy(folder, record), result)
            stored = vars(result) | {"basis": [basis, record.digest]}
            write_atomically(_file(folder, record), json.dumps(stored))
            known[record.student] = result
    return [(record, known[record.student]) for record in records]


def _basis(master: Master, limits: Limits) -> str:
    """A digest of all that could change a result, apart from the submission."""
    files = [*sorted(PACKAGE.rglob("*.py")), *(master.path.parent / f for f in master.inputs)]
    cells = [(cell.kind, cell.source, cell.nbgrader) for cell in master.cells]
    folders = [entry for entry in sys.path if entry.endswith("-packages") and os.path.isdir(entry)]
    libraries = sorted({name for each in folders for name in os.listdir(each)} - {"__pycache__"})
    contents = [digest(path.read_bytes()) for path in files]
    return fingerprint(cells, astuple(limits), contents, sys.version, libraries)


def _file(folder: Path, record: Record) -> Path:
    # One file for each student, so that it and their page are always of the same work.
    return folder / ".results" / f"{fingerprint(record.student)}.json"


def _kept(folder: Path, record: Record, basis: str) -> RunResult | None:
    """The result of a submission that need not run."""
    if record.problem:
        return RunResult(record.problem)
    path = _file(folder, record)
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    is_current = stored.pop("basis", None) == [basis, record.digest]
    if not (is_current and stored["repeatable"] and has_pages(folder, record)):
        return None
    marks = {name: Mark(*mark) for name, mark in stored["marks"].items()}
    return RunResult(**stored | {"marks": marks})
