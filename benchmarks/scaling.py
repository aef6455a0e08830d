"""Time and peak memory at the usual size and at ten times the rows."""

import tracemalloc
from functools import partial
from typing import Any

import coursekit as ck
from benchmarks.timing import duration, header, problem, rng, row, timed


def larger_wdbc(rows: int, k: int) -> tuple[Any, Any]:
    table = ck.load("wdbc")
    X = table.iloc[:, :k].sample(rows, replace=rows > len(table))
    X *= rng.uniform(0.97, 1.03, X.shape) if rows > len(table) else 1
    return X.reset_index(drop=True), table.loc[X.index, "diagnosis"].to_numpy() == "malignant"


WORK = {
    "One fit": (100_000, 20, lambda X, y: ck.fit_logistic(X, y).std_err),
    "Profile intervals": (300, 18, lambda X, y: ck.fit_logistic(X, y).conf_int()),
    "Search, size 4, 5-fold": (200, 20, lambda X, y: ck.search_subsets(X, y, 4)),
    "Logistic leave-one-out": (20_000, 8, lambda X, y: ck.loo_error(ck.fit_logistic(X, y))),
    "Logistic bootstrap": (500, 8, lambda X, y: ck.bootstrap_error(ck.fit_logistic(X, y))),
    "`optimism_corrected`": (500, 8, lambda X, y: ck.optimism_corrected(ck.fit_logistic(X, y))),
    "Firth's estimate, printed": (1000, 20, lambda X, y: repr(ck.fit_logistic(X, y, firth=True))),
    "Fisher leave-one-out": (50_000, 8, lambda X, y: ck.loo_error(ck.fit_fisher(X, y))),
    "RS(m) curve": (300, 5, ck.sample_size.auc_ratio),
    "Divergence curve": (300, 5, ck.sample_size.divergence),
    "AUC with DeLong's interval": (100_000, 1, lambda X, y: ck.auc_interval(y, X[:, 0])),
    "`plan` on `wdbc`": (569, 30, lambda X, y: ck.plan(X.assign(y=y), "y").html),
}


def run() -> None:
    header(
        "Work",
        "Size",
        "Time",
        "At ten times the rows",
        "Peak memory",
        "At ten times the rows",
        "That, over the data",
    )
    for name, (n, k, work) in WORK.items():
        times, peaks = [], []
        for rows in n, 10 * n:
            X, y = (larger_wdbc if "wdbc" in name else problem)(rows, k)
            times.append(timed(partial(work, X, y))[0])
            tracemalloc.start()
            work(X, y)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        growth = f"{times[1] / times[0]:.1f}×", f"{peaks[1] / peaks[0]:.1f}×"
        share = f"{peaks[1] / (80 * n * k):.1f}×" if 80 * n * k > 5e6 else ""
        row(
            name,
            f"{n:,} × {k}",
            duration(times[0]),
            growth[0],
            f"{peaks[0] / 1e6:.0f} MB",
            growth[1],
            share,
        )
