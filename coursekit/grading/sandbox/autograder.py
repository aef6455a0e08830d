"""Grading one submission. Its code and the master's tests run in two fresh processes."""

import contextlib
import io
import os
import pickle
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from coursekit.grading.masters.alignment import Alignment, align
from coursekit.grading.masters.master import Master
from coursekit.grading.masters.names import names_of, statements_of
from coursekit.grading.masters.submitted import Code, Ungradable
from coursekit.grading.sandbox.attempt import Attempt
from coursekit.grading.sandbox.incidents import Cells
from coursekit.grading.sandbox.limits import GRACE_SECONDS, MAX_FILES, Limits
from coursekit.grading.sandbox.namespace import MainModule, Namespace
from coursekit.grading.sandbox.processes import Sandbox, SandboxError
from coursekit.grading.sandbox.program import Program
from coursekit.grading.sandbox.remote import Remote
from coursekit.grading.sandbox.results import MasterRun, RunResult
from coursekit.grading.sandbox.session import Failure, Session, SubmissionTimeout, TooMuchWritten
from coursekit.grading.sandbox.timer import TimeLimitExceeded, time_limit
from coursekit.grading.sandbox.warming import POPULAR, imports_any, libraries_in, warm_up

Files = list[tuple[str, bytes]]
MAX_CODE = 20_000  # characters of an answer that are compared with those of other students


class Autograder:
    """Grades submissions against one master."""

    def __init__(self, master: Master, limits: Limits, forks: bool | None = None) -> None:
        self.master, self.limits, self.program = master, limits, Program(master)
        # macOS has fork too, but its system libraries are not safe after one.
        self._forks = sys.platform == "linux" if forks is None else forks
        self._local = {Path(name).parts[0].removesuffix(".py") for name in master.inputs}
        self._modules = self._installed(master.modules)
        # The key says whether a sandbox has the extra modules too.
        self._sandboxes = {False: Sandbox(self._modules, limits, self._forks)}
        self._extra: list[str] = []
        self._object_paths = set[str]()
        # What is cached here is worked out once, and not in each fresh process.
        self.files, self._headings = master.files, master.headings
        for cell in (cell for cell in master.cells if cell.kind == "code"):
            _ = names_of(cell.source), cell.points

    def _installed(self, names: Iterable[str]) -> list[str]:
        """Some modules, or names in them, without those that lie beside the master."""
        return [name for name in names if re.split("[.:]", name)[0] not in self._local]

    def close(self) -> None:
        """End the sandboxes."""
        for sandbox in self._sandboxes.values():
            sandbox.close()

    def grade(self, notebook: bytes, files: Iterable[tuple[str, bytes]] = ()) -> RunResult:
        """Grade a notebook, with the other files that came with it."""
        return self._afresh(notebook, list(files), False).result

    def run_master(self, notebook: bytes) -> MasterRun:
        """Grade the master's own solutions, and learn where tests use objects."""
        run = self._afresh(notebook, [], True)
        # A file that the notebook writes may hold the answers of the instructor's last run.
        for name in sorted(set(run.files_written).intersection(self.files)):
            self.files = [other for other in self.files if other != name]
            without = self._afresh(notebook, [], True).result
            if (without.marks, without.errors) != (run.result.marks, run.result.errors):
                self.files.append(name)
        self._object_paths = run.object_paths
        if not run.result.status:
            align(self.master, notebook)  # for its caches, which each fresh process inherits
        return run

    def preload_for_tests(self) -> None:
        """Import the libraries that tests and given cells name, before the master's own run."""
        cells = [cell for cell in self.master.cells if cell.is_test or cell.is_given]
        names = libraries_in([s for cell in cells for s in statements_of(cell.source)])
        if self._forks:
            warm_up(self._installed(names))

    def preload(self, run: MasterRun) -> None:
        """Import what the master needed, on both sides, so that no submission has to."""
        if not self._forks:
            return
        self._modules = self._installed(run.student_modules)
        self._extra = [name for name in POPULAR if name not in run.student_modules]
        self._sandboxes[False].preload(self._modules)
        warm_up(self._installed(run.test_modules))

    def _sandbox_for(self, notebook: bytes, files: Files) -> Sandbox:
        """A small process forks quickly, so popular libraries wait in a second sandbox."""
        texts = [notebook, *(content for name, content in files if name.endswith(".py"))]
        needs_more = any(imports_any(text, self._extra) for text in texts)
        if needs_more not in self._sandboxes:
            extra = self._extra if needs_more else []
            self._sandboxes[needs_more] = Sandbox(self._modules + extra, self.limits, self._forks)
            warm_up(name for name in extra if name == "pandas")  # for the tables that tests get
        return self._sandboxes[needs_more]

    def _afresh(self, notebook: bytes, files: Files, is_master: bool) -> MasterRun:
        """Run the tests in a process of their own, so that what they change is gone afterwards."""
        task = notebook, files, is_master
        if not self._forks:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                setup = self.master, self.limits, self._object_paths, self.files
                return pool.submit(_run_in_new_python, *setup, *task).result()
        sandbox = self._sandbox_for(notebook, files)
        reading, writing = os.pipe()
        with warnings.catch_warnings(action="ignore"):  # the child uses none of our threads
            pid = os.fork()
        if pid == 0:
            try:
                outcome: Any = self._run(sandbox, *task)
            except Exception as problem:
                outcome = problem
            finally:
                with contextlib.suppress(BaseException), open(writing, "wb") as pipe:
                    pickle.dump(outcome, pipe)
                os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            content = pipe.read()
        os.waitpid(pid, 0)
        if not content:  # it left the sandbox in the middle of a request
            self.close()
            self._sandboxes.clear()
            return _refused("the process that ran the tests crashed", repeatable=False)
        if isinstance(outcome := pickle.loads(content), Exception):
            raise outcome
        return outcome

    def _run(self, sandbox: Sandbox, notebook: bytes, files: Files, is_master: bool) -> MasterRun:
        limits = self.limits
        try:
            work = align(self.master, notebook)
            # A test may itself loop on what a student gave it, as in range(10**12).
            with time_limit(limits.total_seconds + limits.cell_seconds + GRACE_SECONDS):
                return self._attempt(sandbox, work, files, is_master)
        except Ungradable as problem:
            return _refused(str(problem))
        except SandboxError:
            raise OSError("A process for running students' code could not be started.") from None
        except (SubmissionTimeout, TimeLimitExceeded):
            return _refused(f"timed out: over {limits.total_seconds:g} seconds in all", False)
        except TooMuchWritten:
            return _refused(f"its code wrote over {limits.disk_mb} MB or {MAX_FILES:,} files")

    @contextlib.contextmanager
    def _session(self, sandbox: Sandbox, files: Files) -> Iterator[tuple[Session, Path]]:
        """A session, in a new folder with the master's files and the student's."""
        with tempfile.TemporaryDirectory(prefix="coursekit-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)
            for name in self.files:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.master.path.parent / name, scratch / name)
            for name, content in files:
                with contextlib.suppress(OSError):  # the given data stay as they were given
                    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                    with (scratch / name).open("xb") as file:
                        file.write(content)
            session = Session(lambda: sandbox.process(scratch), self.limits)
            with contextlib.closing(session):
                yield session, scratch

    def _attempt(
        self, sandbox: Sandbox, work: Alignment, files: Files, is_master: bool
    ) -> MasterRun:
        run = _refused("")
        with self._session(sandbox, files) as (session, scratch):
            remote = Remote(session, self._object_paths, learn=is_master)
            attempt = Attempt(self.master, self.program, work, remote)
            before = _stamps(scratch) if is_master else {}
            with _as_notebook(self.master.path.parent, attempt.namespace):
                attempt.run()
                run.result.student_id = attempt.student_id()
            if is_master:
                # By name, since importing the class would load pandas for every master.
                sets = [v for v in attempt.namespace.values() if type(v).__name__ == "ExerciseSet"]
                written = [name for name, _ in _stamps(scratch).items() - before.items()]
                keys, modules = {s.name: s.key() for s in sets}, session.ask("modules", [])["value"]
                run = MasterRun(run.result, written, keys, remote.paths, modules, list(sys.modules))
        result = run.result
        result.marks, result.repeatable = attempt.marks, not session.waited_too_long
        result.claimed, result.other_term = work.claimed, work.other_term
        result.notes = list(work.notes.items())
        for cell in self.master.cells:
            if cell.number in work.written:
                result.written[cell.grade_id] = work.written[cell.number]
                result.places[cell.grade_id] = work.places[cell.number]
            elif cell.is_answer and cell.kind == "code":
                own = (code.source for code in work.code[cell.number] if code.position)
                result.code[cell.grade_id] = "\n".join(own)[:MAX_CODE]
        self._describe_errors(sandbox, attempt, files, result)
        return run

    def _describe_errors(
        self, sandbox: Sandbox, attempt: Attempt, files: Files, result: RunResult
    ) -> None:
        """List the errors with their messages, where those cannot hold a hidden test's inputs."""
        incidents = [i for i in attempt.cells.incidents if i.failure.kind != "NotImplementedError"][
            :20
        ]
        failures = [*(i.failure for i in incidents), *attempt.checker.failures.values()]
        seen, called = attempt.work.errors, attempt.remote.session.was_called
        safe = [f for f in failures if not called or (f.kind, f.message) in seen]
        if any(f.line and f not in safe for f in failures):
            safe += self._failures_without_hidden_tests(sandbox, attempt, files)
        messages = {str(f): f" The message: {f.message[:300]}" for f in safe if f.message}
        for code, failure, suspect in incidents:
            places = (
                n
                for cells in (attempt.work.code, attempt.work.after)
                for n in cells
                if code in cells[n]
            )
            heading = self._headings[next(places)]
            effect = (
                "The rest of the cell did not run."
                if suspect is None or not failure.line
                else "That statement was left out."
            )
            text = f"{failure}. {effect}{messages.get(str(failure), '')}"
            result.errors.append(f"{heading}: {text}" if heading else text)
        for name, failure in attempt.checker.failures.items():
            if str(failure) in (mark := result.marks[name]).reason:
                result.marks[name] = mark._replace(
                    reason=mark.reason + messages.get(str(failure), "")
                )

    def _failures_without_hidden_tests(
        self, sandbox: Sandbox, attempt: Attempt, files: Files
    ) -> list[Failure]:
        """What goes wrong when the notebook runs as the student has it."""
        if any(not i.failure.line for i in attempt.cells.incidents) or any(
            "could not finish" in mark.reason for mark in attempt.marks.values()
        ):
            return []  # a loop or a crash is not worth repeating
        work = attempt.work
        with self._session(sandbox, files) as (session, _), contextlib.suppress(SubmissionTimeout):
            cells = Cells(session, work)
            for code in work.after[0]:
                cells.run(code)
            for cell in self.master.cells:
                visible = [Code(cell.released)] if cell.is_test else []
                for code in *work.code[cell.number], *visible, *work.after[cell.number]:
                    cells.run(code)
        return [incident.failure for incident in cells.incidents]


def _refused(status: str, repeatable: bool = True) -> MasterRun:
    return MasterRun(RunResult(status, repeatable=repeatable), [], {}, set(), [], [])


def _run_in_new_python(
    master: Master, limits: Limits, paths: set[str], files: list[str], *task: Any
) -> MasterRun:
    with contextlib.closing(Autograder(master, limits, forks=False)) as autograder:
        autograder._object_paths, autograder.files = paths, files
        return autograder._run(autograder._sandboxes[False], *task)


def _stamps(folder: Path) -> dict[str, int]:
    """When each file of a folder, and of those directly in it, was last written."""
    paths = islice(chain(folder.glob("*"), folder.glob("*/*")), 1000)
    return {
        path.relative_to(folder).as_posix(): path.lstat().st_mtime_ns
        for path in paths
        if path.is_file()
    }


@contextlib.contextmanager
def _as_notebook(folder: Path, namespace: Namespace) -> Iterator[None]:
    """Run tests beside their master, with their output and warnings put aside."""
    sys.path.insert(0, str(folder.resolve()))
    stand_ins: Any = {"__main__": MainModule(namespace), "builtins": namespace.builtins}
    own = {name: sys.modules[name] for name in stand_ins}
    sys.modules.update(stand_ins)
    try:
        with (
            contextlib.chdir(folder),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            warnings.showwarning = lambda *_, **__: None  # on stderr, it would fail a check
            yield
    finally:
        sys.modules.update(own)
