"""Timing contenders side by side, after checking that they agree."""

import re
import shutil
import subprocess
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.special import expit

rng = np.random.default_rng()  # fresh inputs at every run
warnings.simplefilter("ignore")


def problem(n: int, k: int) -> tuple[Any, Any]:
    """Correlated normal features, and classes from a logistic model with an AUC near 0.8."""
    X = rng.standard_normal((n, k)) + 0.5 * rng.standard_normal((n, 1))
    t = X @ rng.standard_normal(k)
    return X, (rng.random(n) < expit(1.4 * t / t.std() - 0.3)).astype(int)


def timed(work: Callable[[], Any], seconds: float = 0.5) -> tuple[float, Any]:
    """The least time of as many runs as fit in some seconds, and the result."""
    best, began = np.inf, time.perf_counter()
    while True:
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() - began > seconds:
            return best, result


def duration(seconds: float) -> str:
    """Three figures, in a fitting unit."""
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def row(*cells: Any) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    """Print the head of a Markdown table."""
    cells = cells or ("Work", "coursekit", "Fastest peer", "Its time", "Ratio", "Target")
    row(*cells)
    row(*["---"] * len(cells))


def report(work: str, ours: float, peers: dict[str, float], target: float | None) -> None:
    """Print our time beside the fastest peer's."""
    name = min(peers, key=peers.__getitem__)
    ratio = peers[name] / ours
    goal = "" if target is None else f"{target:g}×" + ", missed" * (ratio < target)
    row(work, duration(ours), name, duration(peers[name]), f"{ratio:.{int(ratio < 20)}f}×", goal)


def compare(
    work: str,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]],
    target: float | None,
    atol: float = 1e-6,
) -> None:
    """Time each contender twice in turn, and insist that every answer is ours within `atol`."""
    expected, times = ours(), dict[str, float]()
    for name, contender in [*{"": ours, **peers}.items()] * 2:
        if times.get(name, 0) < 5:
            seconds, answer = timed(contender)
            np.testing.assert_allclose(
                answer, expected, rtol=0, atol=atol, err_msg=f"{work}: {name}"
            )
            times[name] = min(times.get(name, np.inf), seconds)
    report(work, times.pop(""), times, target)


def compare_with_r(
    work: str, ours: Callable[[], Any], table: Any, name: str, code: str, target: float, atol: float
) -> None:
    """`code` defines run() on the data frame d. R times itself, so its start-up is not counted."""
    if shutil.which("Rscript") is None:
        row(work, "", name, "not run: no Rscript on PATH", "", f"{target:g}×")
        return
    for package in re.findall(r"(\w+)::", code):
        if subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True).returncode:
            row(work, "", name, f"not run: R has no package {package}", "", f"{target:g}×")
            return
    script = f"""d <- read.csv("d.csv", stringsAsFactors = TRUE)\n{code}
    times <- replicate(3, system.time(answer <<- run())[["elapsed"]])
    cat(format(c(min(times), answer), digits = 15))"""
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "d.csv"), index=False)
        Path(folder, "run.R").write_text(script, encoding="utf-8")
        printed = subprocess.run(["Rscript", "run.R"], cwd=folder, capture_output=True, check=True)
    seconds, *answer = map(float, printed.stdout.split())
    own, expected = timed(ours, 1)
    np.testing.assert_allclose(answer, np.ravel(expected), rtol=0, atol=atol, err_msg=work)
    report(work, own, {name: seconds}, target)
