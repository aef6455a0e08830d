"""Running submissions on all cores. A worker forks for each, so it imports and does little."""

import atexit
import gc
import os
import signal
import threading
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import TYPE_CHECKING

from coursekit.grading.classroom.records import Record, read_copy
from coursekit.grading.masters.master import read_master
from coursekit.grading.sandbox.limits import ONE_THREAD, Limits
from coursekit.grading.sandbox.results import RunResult

if TYPE_CHECKING:
    from coursekit.grading.sandbox.autograder import Autograder


def run_all(
    master: Path, records: list[Record], folder: Path, limits: Limits, workers: int | None
) -> Generator[tuple[Record, RunResult], None, None]:
    """Each submission with its result, as soon as that is known."""
    if not records:
        return
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    pool = ProcessPoolExecutor(
        min(workers or cores, len(records)), get_context("spawn"), _begin_worker
    )
    try:
        jobs = {pool.submit(_result, master, limits, folder, each): each for each in records}
        for job in as_completed(jobs):
            yield jobs[job], job.result()
    except BrokenProcessPool:
        raise OSError("A grading process died. Run the command again to resume.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _begin_worker() -> None:
    """End at once on Ctrl-C, or if the command is killed; the sandbox then ends its own."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(ONE_THREAD)  # or each fresh process would start a thread for each core
    gc.set_threshold(50_000)  # a collection in a forked process copies the pages that it visits

    def follow_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@cache
def _autograder(master: Path, limits: Limits) -> "Autograder":
    # These bring in NumPy, which only a worker needs.
    from coursekit.grading.release import validate_master
    from coursekit.grading.sandbox.autograder import Autograder

    autograder = Autograder(read_master(master), limits)
    atexit.register(autograder.close)
    autograder.preload_for_tests()
    autograder.preload(validate_master(autograder))
    return autograder


def _result(master: Path, limits: Limits, folder: Path, record: Record) -> RunResult:
    contents = read_copy(folder, record)
    return _autograder(master, limits).grade(contents.notebook, contents.files)
