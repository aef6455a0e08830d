"""What users wait for, against release 0.1.0: its own code and lectures, taken from git."""

import io
import os
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.grading import IMPORTS, write_class
from benchmarks.timing import header, report, timed

RELEASE = "3602659"
COMMAND = "from coursekit.cli import app; app()"
# Into an empty folder, and not from the checkout, where 0.1.0 cannot grade.
GRADE = f"import os, sys, tempfile; os.chdir(tempfile.mkdtemp(dir=sys.argv.pop())); {COMMAND}"
LECTURE = "import nbclient, nbformat, sys; nbclient.execute(nbformat.read(sys.argv[1], 4))"


def _seconds(tree: Path, *arguments: str) -> float:
    environment = os.environ | {"PYTHONPATH": str(tree)}
    command = [sys.executable, "-c", *arguments]
    run = partial(subprocess.run, command, cwd=tree, env=environment, capture_output=True)
    return timed(partial(run, check=True), 0)[0]


def run() -> None:
    header()
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", "--format=zip", RELEASE])
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        data, page = Path("coursekit/data/files").resolve(), str(Path(folder, "plan.html"))
        plans = {
            "heart_cleveland": ["--outcome=disease"],
            "wdbc": ["--outcome=diagnosis", "--event=malignant"],
        }
        jobs = {
            f"`coursekit plan` on `{name}`": [
                COMMAND,
                "plan",
                f"{data / name}.csv",
                *options,
                "-o",
                page,
            ]
            for name, options in plans.items()
        }
        for lecture in sorted(Path("notebooks").glob("1[23]_*.ipynb")):
            jobs[f"Lecture {lecture.name[:2]}"] = [LECTURE, str(lecture)]
        master = next(Path(folder).glob("solutions/assignment_1*.ipynb"))  # which both can grade
        for name, imports in ("its assignment 1", ""), ("half with their own imports", IMPORTS):
            write_class(master, Path(folder, name), 100, imports)
            words = ["grade", str(master), str(Path(folder, name)), "-o", "out"]
            jobs[f"Grading 100, {name}"] = [GRADE, *words, folder]
        for work, arguments in jobs.items():
            # In turn, so that a busy minute does not fall on one of them alone.
            turns = [
                [_seconds(tree, *arguments) for tree in (Path.cwd(), Path(folder))]
                for _ in range(3)
            ]
            now, then = map(min, zip(*turns, strict=True))
            report(work, now, {"0.1.0": then}, 1 if arguments[0] == GRADE else 2)
