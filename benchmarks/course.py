"""How long it takes to start, and to run each lecture in a fresh kernel."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.timing import duration, header, row, timed
from coursekit.course import notebooks


def run() -> None:
    header("Work", "Time")
    commands = {
        "Python alone": "pass",
        "`import coursekit`": "import coursekit",
        "That, and a first fit": "import coursekit as ck; ck.fit_logistic([2, 1, 3], [0, 1, 1])",
        "`coursekit --help`": "from coursekit.cli import app; app(['--help'])",
    }
    for name, code in commands.items():
        command = partial(
            subprocess.run, [sys.executable, "-c", code], capture_output=True, check=True
        )
        row(name, duration(timed(command, 1.5)[0]))

    lectures, began = sorted(Path("notebooks").glob("*.ipynb")), time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        times = list(
            pool.map(
                lambda path: timed(partial(notebooks.execute, notebooks.read(path)), 0)[0], lectures
            )
        )
    row(f"Lectures 1 to {len(times)}, in seconds", ", ".join(f"{seconds:.0f}" for seconds in times))
    row("All the lectures, two at a time", duration(time.perf_counter() - began))
