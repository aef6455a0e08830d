"""From a master to the files that students get."""

import contextlib
import json
from pathlib import Path

from coursekit.grading import confine
from coursekit.grading.judge import Judge
from coursekit.grading.master import Master, fingerprint, read_master, text_of
from coursekit.grading.sandbox import Limits
from coursekit.grading.selfcheck import ExerciseSet
from coursekit.paths import write_whole


def prove(judge: Judge) -> None:
    """Refuse a master whose own solutions do not get full marks when they are graded."""
    master = judge.master
    notebook, solved = master.student_copy(), {c.id: c.source for c in master.cells if c.is_answer}
    for each in notebook["cells"]:
        each["source"] = solved.get(each["id"], each["source"])
    result = judge.grade(json.dumps(notebook).encode(), watch_files=True)
    if result.status:
        raise ValueError(f"{master.path} cannot be graded: {result.status}.")
    for cell in (cell for cell in master.cells if cell.is_test):
        if written := [name for name in judge.files_written if name in cell.source]:
            raise ValueError(
                f"{master.path}, {cell}: a test cannot read {written[0]}, which the notebook "
                "writes. Ask for its content in a variable."
            )
        mark = result.marks[cell.grade_id]
        if mark.reason:
            errors = "".join(f"\nIn the notebook's own code: {error}." for error in result.errors)
            raise ValueError(
                f"{master.path}, {cell}: the master's own solution does not pass. {mark.detail}"
                f"{errors}\nA test runs outside the notebook's process. It can call functions with "
                "plain data and read plain values, but cannot pass or receive other objects, read "
                "source code or replace the notebook's names."
            )


def student_files(master: Master) -> dict[str, bytes]:
    """The student copy, the recorded checks of an exercise set, and the data that it names."""
    import nbformat  # slow to import, and grading has no need of it

    limits = Limits(cell_seconds=120, confined=confine.why_unavailable() is None)
    with contextlib.closing(Judge(master, limits)) as judge:
        prove(judge)
        sets = [v for v in (judge.namespace or {}).values() if isinstance(v, ExerciseSet)]
    notebook = nbformat.from_dict(master.student_copy())
    files = {f"{master.name}.ipynb": (nbformat.writes(notebook) + "\n").encode()}
    for each in sets:
        if each.name != master.name:
            raise ValueError(
                f"{master.path} calls its exercise set {each.name!r}; use its own name."
            )
        files[f"checks/{each.name}.json"] = (json.dumps(each.key()) + "\n").encode()
    return files | {name: (master.path.parent / name).read_bytes() for name in master.files}


def _is_untouched(path: Path) -> bool:
    """Whether a notebook is a student copy in which nobody has worked."""
    try:
        notebook = json.loads(path.read_bytes())
        return notebook["metadata"]["coursekit"]["digest"] == fingerprint(
            *map(text_of, notebook["cells"])
        )
    except (ValueError, KeyError, TypeError):
        return False


def release(master_path: Path, folder: Path) -> list[Path]:
    """Write the student's files for a master. Nobody's work is overwritten."""
    master = read_master(master_path)
    if folder.resolve() == master_path.resolve().parent:
        raise ValueError("The student copy would replace its master. Name another folder.")
    notebook = folder / f"{master.name}.ipynb"
    if notebook.exists() and not _is_untouched(notebook):
        raise ValueError(f"{notebook} holds someone's work. Move it, or name another folder.")
    files = student_files(master)
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]
