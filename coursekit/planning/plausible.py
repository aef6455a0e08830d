"""The populations that a pilot could have come from, or the one that published figures describe."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from coursekit._shared import Array
from coursekit.models.standardisation import standardise
from coursekit.populations.two_classes import GaussianPopulation
from coursekit.sample_size.pilot import PilotPopulation

POPULATIONS = 200
MAX_ROWS = 512  # of a larger pilot, a weighted sample stands for all


@dataclass(frozen=True, eq=False)
class Populations:
    """Logistic populations that share their rows, and differ in weights and coefficients."""

    Z: Array  # (p, N): a row of ones, then the standardised features
    weights: Array  # (m, N), each row with sum 1
    coef: Array  # (m, p)

    def __len__(self) -> int:
        return len(self.coef)

    @property
    def risks(self) -> Array:
        """The true probability of the event, (m, N)."""
        return expit(self.coef @ self.Z)

    def take(self, members: Array) -> "Populations":
        """Some of the populations."""
        return replace(self, weights=self.weights[members], coef=self.coef[members])


def stated_population(auc: float, prevalence: float, parameters: int) -> Populations:
    """Two normal classes with one covariance. How the features share the signal does not matter."""
    shift = np.zeros(parameters)
    shift[0] = np.sqrt(2) * ndtri(auc)
    population = GaussianPopulation(0 * shift, shift, prior=prevalence)
    X, weights, _ = population.reference_rows(512 if parameters <= 30 else 1024)
    coef = np.append(population.truth(0 * X[:1]), shift)
    return Populations(np.vstack([np.ones(len(X)), X.T]), weights[None], coef[None])


def plausible_populations(
    centre: PilotPopulation,
    strength_error: float,
    prevalence: float | None,
    rng: np.random.Generator,
) -> Populations:
    """Vary the mix of patients, the prevalence and the strength of the features.

    The mix comes from the Bayesian bootstrap. All slopes are multiplied by one normal factor, with
    mean 1 and standard deviation `strength_error`. A stated `prevalence` is taken as exact.
    """
    X, y = centre.design.X, centre.design.y
    counts = np.ones(len(y))
    if prevalence is not None:  # undo the case-control sampling
        counts = np.where(y == 1, prevalence / y.mean(), (1 - prevalence) / (1 - y.mean()))
    Z, _, spread = standardise(X)
    slopes = centre.coef[1:] * spread
    rows, group = np.unique(Z, axis=1, return_inverse=True)
    mass, observations = np.bincount(group.ravel(), counts), np.bincount(group.ravel()) * 1.0
    if len(mass) > max(MAX_ROWS, 20 * len(Z)):
        risk = _with_prevalence(slopes[None] @ rows[1:], mass[None], counts @ y / len(y))[1][0]
        kept, factor = _thinned(rows, mass, risk, max(MAX_ROWS, 20 * len(Z)), rng)
        rows, mass, observations = rows[:, kept], mass[kept] * factor, observations[kept] * factor

    weights = rng.gamma(observations, size=(POPULATIONS, len(mass))) * mass / observations
    weights /= weights.sum(axis=1, keepdims=True)
    quantiles = ndtri((np.arange(POPULATIONS) + 0.5) / POPULATIONS)
    all_slopes = np.maximum(1 + strength_error * quantiles, 0.01)[:, None] * slopes
    shares = prevalence or rng.beta(y.sum() + 0.5, (1 - y).sum() + 0.5, POPULATIONS)
    intercepts = _with_prevalence(all_slopes @ rows[1:], weights, shares)[0]
    return Populations(rows, weights, np.column_stack([intercepts, all_slopes]))


def _with_prevalence(t: Array, weights: Array, shares: Array | float) -> tuple[Array, Array]:
    """The intercepts that give log-odds t (m, N) these mean risks, and the risks; by bisection."""
    low, high = -t.max(axis=1) - 20, 20 - t.min(axis=1)
    while (high - low).max() > 1e-3:
        middle = (low + high) / 2
        risks = expit(t + middle[:, None])
        above = np.vecdot(risks, weights) > shares * weights.sum(axis=1)
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return middle, risks


def _thinned(
    Z: Array, mass: Array, risk: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """About `count` rows, and how many each stands for. Rows of high leverage are seldom lost."""
    variance = mass * risk * (1 - risk)
    leverage = variance * np.vecdot(Z.T @ np.linalg.pinv((Z * variance) @ Z.T), Z.T)
    chance = np.minimum(count * (mass / mass.sum() + leverage / leverage.sum()) / 2, 1)
    order = risk.argsort(kind="stable")  # a systematic sample in this order covers all risks
    steps = np.diff(np.floor(np.cumsum(np.append(rng.random(), chance[order]))))
    kept = order[steps > 0]
    return kept, 1 / chance[kept]
