"""Running a class's submissions on all cores, and keeping each result as soon as it is known."""

import atexit
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import astuple
from functools import cache, partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from coursekit._shared import PACKAGE, write_atomically
from coursekit.grading.classroom.records import Record, digest, read_copy
from coursekit.grading.classroom.work import has_pages, write_work
from coursekit.grading.masters.master import Master, fingerprint, read_master
from coursekit.grading.sandbox.limits import ONE_THREAD, Limits
from coursekit.grading.sandbox.results import Mark, RunResult

if TYPE_CHECKING:
    from coursekit.grading.sandbox.autograder import Autograder


def run_all(
    master: Master, records: list[Record], folder: Path, limits: Limits, workers: int | None
) -> Iterator[RunResult]:
    """The result of each submission, in order."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    work = partial(_result, master.path, limits, folder, _basis(master, limits))
    pool = ProcessPoolExecutor(
        min(workers or cores, len(records)), get_context("spawn"), _begin_worker
    )
    try:
        yield from tqdm(pool.map(work, records), "Grading", len(records), leave=False, disable=None)
    except BrokenProcessPool:
        raise OSError("A grading process died. Run the command again to resume.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _basis(master: Master, limits: Limits) -> str:
    """A digest of all that could change a result, apart from the submission."""
    files = [*sorted(PACKAGE.rglob("*.py")), *(master.path.parent / f for f in master.inputs)]
    cells = [(cell.kind, cell.source, cell.nbgrader) for cell in master.cells]
    folders = [entry for entry in sys.path if entry.endswith("-packages") and os.path.isdir(entry)]
    libraries = sorted({name for each in folders for name in os.listdir(each)} - {"__pycache__"})
    contents = [digest(path.read_bytes()) for path in files]
    return fingerprint(cells, astuple(limits), contents, sys.version, libraries)


def _begin_worker() -> None:
    """End at once on Ctrl-C, or if the command is killed; the sandbox then ends its own."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(ONE_THREAD)  # or each fresh process would start a thread for each core

    def follow_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@cache
def _autograder(master: Path, limits: Limits) -> "Autograder":
    # These bring in NumPy and pandas, which only a worker with something to run needs.
    from coursekit.grading.release import validate_master
    from coursekit.grading.sandbox.autograder import Autograder

    autograder = Autograder(read_master(master), limits)
    atexit.register(autograder.close)
    autograder.preload_for_tests()
    autograder.preload(validate_master(autograder))
    return autograder


def _result(master: Path, limits: Limits, folder: Path, basis: str, record: Record) -> RunResult:
    if record.problem:
        return RunResult(record.problem)
    # One file for each student, so that it and their page are always of the same work.
    path = folder / ".results" / f"{fingerprint(record.student)}.json"
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    if (
        stored.pop("basis", None) == [basis, record.digest]
        and stored["repeatable"]
        and has_pages(folder, record)
    ):
        marks = {name: Mark(*mark) for name, mark in stored["marks"].items()}
        return RunResult(**stored | {"marks": marks})
    contents = read_copy(folder, record)
    result = _autograder(master, limits).grade(contents.notebook, contents.files)
    result.marks = {name: mark._replace(detail="") for name, mark in result.marks.items()}
    write_work(folder, record, contents, result)
    write_atomically(path, json.dumps(vars(result) | {"basis": [basis, record.digest]}))
    return result
