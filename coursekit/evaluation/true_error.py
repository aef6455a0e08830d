"""The error probability of a rule in a population whose truth is known."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from coursekit.common import Array, Seed, check_count, listed
from coursekit.data.groups import GroupPopulation
from coursekit.data.normal_points import normal_points
from coursekit.data.populations import GaussianPopulation, LogisticPopulation, Population
from coursekit.data.quadric import Quadric
from coursekit.models.bayes import BayesRule, bayes_rule
from coursekit.models.custom import CustomRule
from coursekit.models.rule import cost_threshold


def bayes_error(
    population: Population | GroupPopulation,
    costs: Any = (1, 1),
    *,
    draws: int = 200_000,
    rng: Seed = 0,
) -> float:
    """The least error probability of any rule; with `costs`, the least expected cost.

    >>> round(bayes_error(GaussianPopulation([0], [2])), 6)  # Φ(−1)
    0.158655
    """
    if isinstance(population, GroupPopulation):
        if cost_threshold(costs) or costs[0] != 1:
            raise ValueError("costs= is for two classes; take population.pair(other, event).")
        _, weights, probabilities = population.reference_rows(2**15)
        return float(1 - weights @ probabilities.max(axis=1))
    return true_error(bayes_rule(population, costs), population, costs, draws=draws, rng=rng)


def true_error(
    rule: Any, population: Population, costs: Any = (1, 1), *, draws: int = 200_000, rng: Seed = 0
) -> float:
    """The probability that a rule misclassifies a new row; with `costs`, its expected cost.

    `costs` are those of a false positive and a false negative. The answer is exact for a linear
    rule on normal features. For a quadratic rule on normal classes it is integrated numerically,
    to about 1e-6 with two features and 1e-4 with more. Anything else is averaged over `draws`
    simulated rows, with a standard error under 0.5 / √draws at unit costs.
    """
    cost_threshold(costs)
    check_count("draws", draws)
    if isinstance(rule, BayesRule):
        names, named, flipped = rule.population.columns, False, False
    else:
        encoder = rule.design.encoder
        names, named, flipped = list(encoder.columns), encoder.named, rule.event == 0
    if not named:  # a rule fitted to an array reads the population's features in order
        if len(names) != len(population.columns):
            known = listed(population.columns)
            raise ValueError(f"The rule has {len(names)} features, and the population {known}.")
        names = population.columns
    if flipped:  # the rule's event is the population's class 0
        costs = costs[::-1]

    if not isinstance(rule, CustomRule) and set(names) <= set(population.columns):
        pick = np.eye(len(population.columns))[[population.columns.index(n) for n in names]]
        score, sign = rule.boundary, -1 if flipped else 1
        square = None if score.square is None else sign * pick.T @ score.square @ pick
        score = Quadric(
            sign * score.constant, sign * score.linear @ pick, score.centre @ pick, square
        )
        if isinstance(population, GaussianPopulation):
            false_alarm = chance_positive(score, population.mean0, population.cov0)
            miss = 1 - chance_positive(score, population.mean1, population.cov1)
            prior = population.prior
            return float(costs[0] * (1 - prior) * false_alarm + costs[1] * prior * miss)
        if (
            isinstance(population, LogisticPopulation)
            and not population.features
            and square is None
        ):
            return _logistic_cost(score, population, costs)

    X, _ = population.draw(draws, rng=rng)
    says_one = (rule.score(pd.DataFrame(X, columns=population.columns)) > 0) != flipped
    eta = expit(population.truth(X))
    return float(np.where(says_one, costs[0] * (1 - eta), costs[1] * eta).mean())


def chance_positive(score: Quadric, mean: Array, cov: Array) -> float:
    """P(score(X) > 0) for a normal X."""
    root, at_mean = np.linalg.cholesky(cov), score(mean[None])[0]
    if score.square is None:
        spread = np.linalg.norm(score.linear @ root)
        return float(ndtr(at_mean / spread) if spread else at_mean > 0)
    # In suitable standard normal coordinates the score is at_mean + Σ (aⱼ zⱼ² + bⱼ zⱼ).
    a, axes = np.linalg.eigh(root.T @ score.square @ root)
    b = (score.linear + 2 * score.square @ (mean - score.centre)) @ root @ axes
    # The coordinate that matters most is integrated exactly, and the others over a point set.
    j = np.argmax(2 * a**2 + b**2)
    z = normal_points(2**15 if len(a) <= 2 else 2**17, len(a) - 1)
    c = at_mean + z**2 @ np.delete(a, j) + z @ np.delete(b, j)
    if a[j] == 0:
        return float(np.mean(ndtr(c / abs(b[j])) if b[j] else c > 0))
    discriminant = b[j] ** 2 - 4 * a[j] * c
    real = discriminant > 0
    q = -(b[j] + np.copysign(np.sqrt(discriminant[real]), b[j])) / 2  # roots q/a and c/q
    between = np.abs(ndtr(q / a[j]) - ndtr(c[real] / q)).sum() / len(c)
    return float(1 - between if a[j] > 0 else between)


def _logistic_cost(score: Quadric, population: LogisticPopulation, costs: Any) -> float:
    """Integrate over the true log-odds, given which a linear score is still normal."""
    from scipy.integrate import quad

    root = np.linalg.cholesky(population.cov)
    truth, rule = population.coef[1:] @ root, score.linear @ root
    at_zero, spread = score.constant - score.linear @ score.centre, np.linalg.norm(truth)
    along = rule @ truth / spread if spread else 0.0
    across = max(np.sqrt(max(rule @ rule - along**2, 0)), 1e-300)

    def cost(z: float) -> float:
        eta = expit(population.coef[0] + spread * z)
        says_one = ndtr(np.clip(at_zero + along * z, -40 * across, 40 * across) / across)
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        return density * (costs[0] * (1 - eta) * says_one + costs[1] * eta * (1 - says_one))

    # The integrand turns sharply where the rule changes its mind.
    turns = np.clip((np.array([-6, 0, 6]) * across - at_zero) / along, -8, 8) if along else None
    return float(quad(cost, -9, 9, points=turns, epsabs=1e-11, limit=200)[0])
