"""Whether `plan` keeps its promise: pilots from known truths, and an independent judge."""

import io
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import coursekit as ck
from benchmarks.judge import Judge, design
from benchmarks.timing import header, rng, row

PILOTS, STUDIES = 30, 200
# R's expression for a table, with the outcome first.
REAL = {
    "flchain": "survival::flchain[c('death','age','sex','kappa','lambda','creatinine','mgus')]",
    "rotterdam": "survival::rotterdam[c('death','age','meno','size','grade','nodes','pgr','er')]",
    "nwtco": "survival::nwtco[c('rel','instit','histol','stage','age')]",
    "biopsy": "with(MASS::biopsy, data.frame(y = 1 * (class == 'malignant'), MASS::biopsy[2:10]))",
    "Titanic": "with(as.data.frame(Titanic), data.frame(y = 1 * (Survived == 'Yes'), Class, Sex, "
    "Age)[rep(1:32, Freq), ])",
}


def truths() -> Iterator[tuple[str, pd.DataFrame, Any]]:
    """Each truth's name, its features, and its outcomes or true risks."""
    X = pd.DataFrame(rng.standard_normal((4000, 8)) + 0.5 * rng.standard_normal((4000, 1)))
    X = X.add_prefix("x")
    a, b, c = X.to_numpy().T[:3]
    yield "Simulated, moderate", X, expit(0.6 * a + 0.4 * b + 0.2 * c - 1)
    yield "Simulated, strong", X, expit(2 * a - 1.5 * b + c)
    skewed = np.exp(X / 2)
    yield "Simulated, skewed and rare", skewed, expit(skewed["x0"] + 0.7 * skewed["x1"] - 5.2)
    for name, code in REAL.items() if shutil.which("Rscript") else ():
        command = ["Rscript", "-e", f"write.csv(na.omit({code}), row.names = FALSE)"]
        table = pd.read_csv(io.BytesIO(subprocess.check_output(command)))
        yield f"`{name}`", table.iloc[:, 1:], table.iloc[:, 0]


def judged(X: pd.DataFrame, outcome: Any, size: int) -> tuple[float, float] | None:
    """For one pilot: the share of studies that succeed, and the size over that needed."""
    rows, outcome = rng.choice(len(X), size, replace=False), np.asarray(outcome, float)
    pilot = X.iloc[rows].assign(y=rng.random(size) < outcome[rows])
    if pilot["y"].sum() < 5 or (plan := ck.plan(pilot, "y")).n is None:
        return None
    terms = [(term.features, term.knots) for term in plan.pilot.terms(plan.pilot.pairs[0])]
    judge = Judge(design(X, plan.features, terms), outcome, rng)
    share = judge.share(plan.n, STUDIES)
    return share, plan.n / judge.needed(plan.n, share, STUDIES // 2)


def run() -> None:
    header("Truth", "Prevalence", "Sized", "Mean share", "Under 0.70", "Least", "Size over needed")
    for name, X, outcome in truths():
        found = [judged(X, outcome, round(size)) for size in np.linspace(80, 300, PILOTS)]
        shares, ratios = np.transpose([each for each in found if each])
        low, middle, high = np.quantile(ratios, [0.1, 0.5, 0.9])
        cells = f"{outcome.mean():.2f}", f"{len(shares)} of {PILOTS}", f"{shares.mean():.2f}"
        over = f"{middle:.1f} ({low:.1f} to {high:.1f})"
        row(name, *cells, (shares < 0.7).sum(), f"{shares.min():.2f}", over)
