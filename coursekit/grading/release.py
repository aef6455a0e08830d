"""From a master to the files that students get."""

import contextlib
import json
import re
from pathlib import Path

from coursekit._shared import write_atomically
from coursekit.grading.masters.installing import with_address, without_address
from coursekit.grading.masters.markers import MARKER
from coursekit.grading.masters.master import Master, fingerprint, read_master, text_of
from coursekit.grading.masters.names import SETTINGS, without_comments
from coursekit.grading.sandbox import confinement
from coursekit.grading.sandbox.autograder import Autograder
from coursekit.grading.sandbox.limits import Limits
from coursekit.grading.sandbox.results import MasterRun

# What would pass for everyone, since it looks at the test's own process; and what to use instead.
VOID = {
    r"\b(process_time|thread_time|getrusage|tracemalloc)(_ns)?(?=[(.])": "time.perf_counter",
    r"not in (dir\(\)|sys\.modules)": "ck.without",
    rf"get_ipython\(\)\.run_\w+\((?!'({'|'.join(SETTINGS)})')[^,)]*": "plain Python, not a magic",
}


def validate_master(autograder: Autograder) -> MasterRun:
    """Refuse a master whose own solutions do not get full marks when they are graded."""
    master = autograder.master
    for cell in (cell for cell in master.cells if cell.is_test):
        code = without_comments(cell.source)
        for pattern, instead in VOID.items():
            if (found := re.search(pattern, code)) and found[0] not in master.answer_names:
                raise ValueError(
                    f"{master.path}, {cell}: `{found[0]}` would not reach the student's process, "
                    f"so everyone would pass. Use {instead}."
                )
    notebook, solved = master.student_copy(), {c.id: c.source for c in master.cells if c.is_answer}
    for each in notebook["cells"]:
        each["source"] = solved.get(each["id"], each["source"])
    run = autograder.run_master(json.dumps(notebook).encode())
    result = run.result
    if result.status:
        raise ValueError(f"{master.path} cannot be graded: {result.status}.")
    for cell in (cell for cell in master.cells if cell.is_test):
        if written := [name for name in run.files_written if Path(name).name in cell.source]:
            raise ValueError(
                f"{master.path}, {cell}: a test cannot read {written[0]}, which the notebook "
                "writes. Ask for its content in a variable."
            )
        mark = result.marks[cell.grade_id]
        if mark.reason:
            errors = "".join(f"\nIn the notebook's own code: {error}." for error in result.errors)
            raise ValueError(
                f"{master.path}, {cell}: the master's own solution does not pass. {mark.detail}"
                f"{errors}\nA test runs outside the notebook's process. It can use the student's "
                "functions and objects, and pass them plain data or functions. It cannot pass "
                "other objects, compare objects with ==, or read source code."
            )
    return run


def student_files(master: Master) -> dict[str, bytes]:
    """The student copy, the recorded checks of an exercise set, and the data that it names."""
    import nbformat  # slow to import, and grading has no need of it

    limits = Limits(cell_seconds=120, confined=confinement.why_unavailable() is None)
    with contextlib.closing(Autograder(master, limits)) as autograder:
        keys = validate_master(autograder).keys
    notebook = nbformat.from_dict(master.student_copy())
    files = {f"{master.name}.ipynb": (nbformat.writes(notebook) + "\n").encode()}
    for name, key in keys.items():
        if name != master.name:
            raise ValueError(f"{master.path} calls its exercise set {name!r}; use its own name.")
        files[f"checks/{name}.json"] = (json.dumps(key) + "\n").encode()
    for name in autograder.files:
        files[name] = (master.path.parent / name).read_bytes()
        if any(map(MARKER.fullmatch, files[name].decode(errors="replace").splitlines())):
            raise ValueError(
                f"{name} would go to the students with its solution or hidden tests. Those are "
                "removed only from the master, so move them into it."
            )
    return files


def _is_untouched(path: Path) -> bool:
    """Whether a notebook is a student copy in which nobody has worked."""
    try:
        notebook = json.loads(without_address(path.read_bytes()))
        return notebook["metadata"]["coursekit"]["digest"] == fingerprint(
            *map(text_of, notebook["cells"])
        )
    except (ValueError, KeyError, TypeError):
        return False


def release(master_path: Path, folder: Path, wheel: str | None = None) -> list[Path]:
    """Write the student's files for a master. Nobody's work is overwritten."""
    master = read_master(master_path)
    if folder.resolve() == master_path.resolve().parent:
        raise ValueError("The student copy would replace its master. Name another folder.")
    notebook = folder / f"{master.name}.ipynb"
    if notebook.exists() and not _is_untouched(notebook):
        raise ValueError(f"{notebook} holds someone's work. Move it, or name another folder.")
    files = student_files(master)
    files[notebook.name] = with_address(files[notebook.name], wheel)
    for name, content in files.items():
        write_atomically(folder / name, content)
    return [folder / name for name in files]
