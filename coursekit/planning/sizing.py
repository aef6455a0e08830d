"""The size at which enough simulated studies meet the targets, in most plausible populations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coursekit._shared import Array, run_chunks, seeds
from coursekit.models.solver.objective import Objective
from coursekit.models.stack import solve_all
from coursekit.planning.plausible import Populations
from coursekit.populations.two_classes import ReferenceRows
from coursekit.sample_size.studies import PairEvaluator

CONFIDENCE = 0.9  # the share of the plausible populations in which the size is enough
LARGEST = 1_000_000
STUDIES = 1000


@dataclass(frozen=True)
class Targets:
    """What a study must achieve, and in what share of studies."""

    auc_lost: float
    risk_error: float
    slope_error: float
    assurance: float

    def ratios(self, auc_lost: Array, slope: Array, risk_error: Array) -> Array:
        """For each target (first axis), a number that falls as 1/n, and is over 1 if missed."""
        errors = (slope - 1) / self.slope_error, risk_error / self.risk_error
        return np.array([auc_lost / self.auc_lost, *np.square(errors)])

    def factor(self, measures: Array) -> Array:
        """How many times as large the studies (last axis) must be for the assurance."""
        return np.quantile(self.ratios(*measures).max(axis=0), self.assurance, axis=-1)


def approximate_sizes(populations: Populations, targets: Targets, seed: int) -> Array:
    """The size that each population needs if n is large, so that β̂ is normal."""
    Z, sizes = populations.Z, []
    noise = np.random.default_rng(seed).standard_normal((200, len(Z)))
    for weights, coef, risk in zip(
        populations.weights, populations.coef, populations.risks, strict=True
    ):
        t, v = coef @ Z, weights * risk * (1 - risk)
        information = (Z * v) @ Z.T + 1e-10 * np.eye(len(Z))
        # The error in each row's log-odds, times √n, splits into a multiple of t and a rest.
        errors = np.linalg.solve(np.linalg.cholesky(information).T, noise.T).T
        means = information[0] / information[0, 0]
        covariance = information / information[0, 0] - np.outer(means, means)
        along = errors @ covariance @ coef / (coef @ covariance @ coef)
        rest = np.vecdot(errors @ covariance, errors) - along**2 * (coef @ covariance @ coef)
        # For normal classes at distance d, the AUC is Φ(d/√2), and only the rest lowers it.
        gap = np.average(t, weights=weights * risk) - np.average(t, weights=weights * (1 - risk))
        auc_lost = rest * np.exp(-gap / 4) / (4 * np.sqrt(np.pi * gap))
        sizes.append(targets.factor(np.array([auc_lost, 1 - along, np.abs(errors @ Z) @ v])))
    return np.array(sizes)


def _studies(population: Populations, n: int, studies: int, seed: int) -> Array:
    """A study is a count of patients and events at each row, so its cost does not grow with n."""
    Z, [weights], [risk] = population.Z, population.weights, population.risks
    rng = np.random.default_rng(seed)
    patients = rng.multinomial(n, weights, studies)
    shares = rng.binomial(patients, risk) / np.maximum(patients, 1)
    start = population.coef.repeat(studies, axis=0)
    solution, separated, _ = solve_all(Objective(Z, shares, patients.astype(float)), start)
    evaluator = PairEvaluator(ReferenceRows(Z.T, weights, np.column_stack([1 - risk, risk])))
    return np.vstack([*evaluator(solution.coef @ Z).values(), separated])


def simulate(populations: Populations, sizes: Array | int, studies: int, seed: int) -> pd.DataFrame:
    """Studies shared equally among the populations, each judged against its own."""
    each, sizes = -(-studies // len(populations)), np.broadcast_to(sizes, len(populations))
    most = max(2**22 // (populations.Z.size * len(populations.Z)), 25)
    chunks = [
        (populations.take(np.array([i])), int(n), min(most, each - first))
        for i, n in enumerate(sizes)
        for first in range(0, each, most)
    ]
    work = ((*chunk, s) for chunk, s in zip(chunks, seeds(seed, len(chunks)), strict=True))
    found = np.hstack(list(run_chunks(_studies, work, len(chunks), "Simulating studies")))
    return pd.DataFrame(found.T, columns=["auc_lost", "slope", "risk_error", "separated"])


def needed_sizes(populations: Populations, targets: Targets, seed: int) -> tuple[float, float]:
    """The size for the median population, and that which is enough in CONFIDENCE of them.

    The approximation puts the populations in order. Simulated studies of those near the
    CONFIDENCE point then find the factor by which it is wrong.
    """
    first, *others = seeds(seed, 10)
    sizes = approximate_sizes(populations, targets, first)
    median, cautious = np.quantile(sizes, [0.5, CONFIDENCE])
    if cautious > 3 * LARGEST:
        return median, cautious
    near = np.argsort(np.abs(np.log(sizes / cautious)))[:10]
    scale, studies = 1.0, STUDIES // 5
    for seed in others:
        n = np.maximum(np.rint(scale * sizes[near]), 2 * len(populations.Z))
        found = simulate(populations.take(near), n, studies, seed)
        factor = float(np.clip(targets.factor(found.to_numpy().T[:3]), 1 / 4, 4))
        # In small studies the errors fall faster than 1/n, so a full step would go too far.
        scale *= factor**0.85
        if abs(np.log(factor)) < 0.25:
            if studies == STUDIES:
                break
            studies = STUDIES
    return scale * median, scale * cautious
