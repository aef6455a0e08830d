"""Grading a class beside `nbgrader autograde`, each on one core, with the same scores."""

import compileall
import csv
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import psutil

from benchmarks.timing import duration, header, report, row
from coursekit.grading.masters.master import read_master

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
CLASS, PEER_CLASS = 200, 10  # nbgrader is timed on fewer, and its start-up is taken off
IMPORTS = "import matplotlib.pyplot as plt\nfrom sklearn import metrics\n"
CORES = sorted(os.sched_getaffinity(0))[:2]


def write_class(master: Path, folder: Path, size: int, imports: str = "") -> None:
    """Each student has their own ID, and no two have the same text in an answer.

    Every third leaves the second answer undone. Every second has `imports` above the first.
    """
    parsed = read_master(master)
    answers = [cell for cell in parsed.cells if cell.is_answer and cell.kind == "code"]
    for i in range(size):
        notebook = parsed.student_copy()
        for cell in notebook["cells"]:
            own = next((each for each in answers if each.id == cell["id"]), None)
            if own and not (i % 3 == 0 and own is answers[1]):
                cell["source"] = own.source.replace('"example"', f'"student{i}"') + f"\n# {i}"
                if own is answers[0] and i % 2:
                    cell["source"] = imports + cell["source"]
        path = folder / f"s{i}" / "hw" / master.name
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(notebook), encoding="utf-8")


def run_command(folder: Path, cores: list[int], *words: object) -> tuple[float, float]:
    """The wall time of a command on some cores, and the peak memory of all its processes."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    os.sched_setaffinity(0, cores)  # of this thread, which the command inherits
    began, peak, done = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(
        list(map(str, words)),
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    os.sched_setaffinity(0, CORES)

    def watch() -> None:
        while not done.wait(0.5):
            try:
                peak.append(sum(p.memory_info().rss for p in [process, *process.children(True)]))
            except psutil.Error:
                continue

    threading.Thread(target=watch).start()
    code = process.wait()
    done.set()
    assert code == 0, words
    return time.perf_counter() - began, max(peak)


def scores(path: Path, student: str, score: str) -> dict[str, float]:
    with path.open(encoding="utf-8-sig") as file:
        return {line[student]: float(line[score]) for line in csv.DictReader(file)}


def nbgrader_seconds(master: Path, folder: Path, core: int, imports: str) -> float:
    """The time that nbgrader takes for one submission. Its scores are left in grades.csv."""
    (folder / "source/hw").mkdir(parents=True)
    for file in [master.name, *read_master(master).files]:
        shutil.copy(master.parent / file, folder / "source/hw")
    run_command(folder, [core], "nbgrader", "generate_assignment", "hw")
    write_class(master, folder / "submitted", PEER_CLASS, imports)
    seconds = run_command(folder, [core], "nbgrader", "autograde", "hw")[0]
    # A second run passes over what is graded, so its time is the command's start-up.
    start_up = run_command(folder, [core], "nbgrader", "autograde", "hw")[0]
    run_command(folder, [core], "nbgrader", "export")
    return (seconds - start_up) / PEER_CLASS


def grade(master: Path, folder: Path, cores: list[int]) -> tuple[float, float]:
    return run_command(folder, cores, "coursekit", "grade", master, "class", "-o", "out")


def side_by_side(master: Path, folder: Path, cores: list[int], imports: str) -> tuple[float, float]:
    """Our time for a class, and nbgrader's. With two cores, each has one, at the same time."""
    write_class(master, folder / "class", CLASS, imports)
    with ThreadPoolExecutor(len(cores)) as pool:
        ours = pool.submit(grade, master, folder, cores[:1])
        theirs = pool.submit(nbgrader_seconds, master, folder, cores[-1], imports)
    times = ours.result()[0], theirs.result() * CLASS
    expected = scores(folder / "grades.csv", "student_id", "raw_score")
    assert expected.items() <= scores(folder / "out/grades.csv", "student", "score").items()
    return times


def against_nbgrader(
    name: str, master: Path, folder: Path, target: float, imports: str = ""
) -> None:
    """The mean of four turns. The graders swap cores, in case one core is the busier."""
    orders = [CORES, CORES[::-1]] * 2
    turns = [side_by_side(master, folder / str(i), c, imports) for i, c in enumerate(orders)]
    ours, theirs = map(mean, zip(*turns, strict=True))
    report(f"Grading {CLASS}, {name}", ours, {f"nbgrader, from {PEER_CLASS}": theirs}, target)


def run() -> None:
    from small_master import write_master

    compileall.compile_dir(ROOT / "coursekit", quiet=1)  # as installing does, and did for nbgrader
    header()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        light = write_master(folder / "own")
        against_nbgrader("a light assignment", light, folder / "light", 24)
        masters = sorted(ROOT.glob("solutions/assignment_*.ipynb"))
        for i, master in enumerate(masters, start=1):
            against_nbgrader(f"assignment {i}", master, folder / str(i), 20)
        name = "assignment 1, half with their own imports"
        against_nbgrader(name, masters[0], folder / "imports", 20, IMPORTS)
        print()
        header("Light submissions", "Cores", "Time", "Peak memory, all processes")
        for size in 100, 500:
            write_class(light, folder / f"of-{size}" / "class", size)
            seconds, memory = grade(light, folder / f"of-{size}", CORES)
            row(f"{size:,}", len(CORES), duration(seconds), f"{memory / 1e6:.0f} MB")
