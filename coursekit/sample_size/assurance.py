"""The audit turned round: the smallest n that meets a target with a stated assurance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from coursekit._shared import Array, Names, Seed, check_count, check_share, run_chunks, seeds
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.populations.groups import GroupPopulation
from coursekit.populations.two_classes import Population
from coursekit.sample_size.answer import Answer, percent, round_up
from coursekit.sample_size.formulas import quantiles
from coursekit.sample_size.pilot import PilotPopulation
from coursekit.sample_size.pilot_groups import PilotGroups
from coursekit.sample_size.power import tested_columns
from coursekit.sample_size.studies import MAX_ROWS, SearchAndVote, Simulator

WORDS = {
    "auc_lost": "lose at most {:g} of AUC against the Bayes rule",
    "calibration_slope": "have a calibration slope of at least {:g}",
    "risk_error": "have a mean absolute prediction error of at most {:g}",
    "excess_error": "have an error at most {:g} above the Bayes error",
}


@dataclass(frozen=True, eq=False)
class Targets:
    """What a study must achieve, how often, and how that is simulated."""

    limits: dict[str, float]  # empty when the goal is power
    assurance: float
    feature: Any
    procedure: SearchAndVote | None
    alpha: float
    largest: int

    def successes(
        self, simulator: Simulator, n: int, studies: int, rng: np.random.Generator
    ) -> int:
        """How many of some simulated studies of n rows succeed."""
        table = simulator.run(n, studies, rng, list(self.limits))
        met = [
            table[name] >= limit if name == "calibration_slope" else table[name] <= limit
            for name, limit in self.limits.items()
        ]
        return int(np.all(met or [table["significant"]], axis=0).sum())

    def search(
        self, population: Any, studies: int, seed: int, guess: float | None = None
    ) -> tuple[float | None, float, pd.DataFrame]:
        """The size at which the share of successes crosses the assurance, its error, the trials."""
        simulator = Simulator(population, self.feature, self.procedure, self.alpha)
        rng, tried = np.random.default_rng(seed), list[tuple[int, int, int]]()
        coefficients = 1 if self.procedure else len(population.columns) + 1
        least = min(max(coefficients + 1, 5 * len(population.labels)), self.largest)

        def attempt(size: float, count: int) -> bool:
            n = int(np.clip(round(size), least, self.largest))
            tried.append((n, count, self.successes(simulator, n, count, rng)))
            return tried[-1][2] >= self.assurance * count

        # A rough bracket by doubling or halving, with few studies.
        few, n = max(studies // 4, 10), float(np.clip(guess or 8 * least, least, self.largest))
        met = attempt(n, few)
        while n > least if met else n < self.largest:
            n *= 0.5 if met else 2
            if attempt(n, few) != met:
                break
        centre = float(np.clip(n * 2 ** (0.5 if met else -0.5), least, self.largest))
        answer: tuple[float | None, float] = None, 0.0
        if n >= self.largest and tried[-1][2] < few * self.assurance * 0.6:
            return None, 0.0, _trials(tried)
        # Then a logistic curve in log n, fitted to full trials on both sides of the crossing.
        for _ in range(8):
            for factor in (1 / 1.3, 1, 1.3):
                attempt(centre * factor, studies)
            crossing, error = _crossing(np.array(tried, dtype=float), centre, self.assurance)
            if crossing > self.largest and centre * 1.3 >= self.largest:
                break
            if crossing < least and centre / 1.3 <= least:
                answer = least, 0.0
                break
            if centre / 1.3 <= crossing <= centre * 1.3:
                answer = crossing, error
                break
            centre = float(np.clip(crossing, max(centre / 2, least), min(centre * 2, self.largest)))
        return *answer, _trials(tried)


def _trials(tried: list[tuple[int, int, int]]) -> pd.DataFrame:
    table = pd.DataFrame(tried, columns=["n", "studies", "successes"]).groupby("n").sum()
    return table.assign(share=table["successes"] / table["studies"])


def _crossing(tried: Array, centre: float, assurance: float) -> tuple[float, float]:
    """Where a logistic curve through the trials near `centre` reaches the assurance."""
    n, studies, successes = tried[np.abs(np.log(tried[:, 0] / centre)) < 0.75].T
    Z = np.array([np.ones(len(n)), np.log(n / centre)])
    solution = solve(Objective(Z, successes / studies, studies, precision=1e-3), np.zeros((1, 2)))
    (level, slope), covariance = solution.coef[0], np.linalg.inv(solution.curvature[0])
    gap = logit(assurance) - level
    if slope <= abs(gap) / 5:  # flat, or far away: all that is known is the direction
        return (np.inf if gap > 0 else 0.0), 0.0
    at = np.array([1, gap / slope])
    crossing = centre * np.exp(at[1])
    return float(crossing), float(crossing * np.sqrt(at @ covariance @ at) / slope)


def _replicated(
    targets: Targets, population: Any, studies: int, guess: float | None, seed: int
) -> float:
    n = targets.search(population.replicate(seed), studies, seed + 1, guess)[0]
    return np.inf if n is None else n


def smallest_n(
    population: Population | GroupPopulation,
    *,
    auc_lost: float | None = None,
    calibration_slope: float | None = None,
    risk_error: float | None = None,
    excess_error: float | None = None,
    power: float | None = None,
    feature: Names | None = None,
    assurance: float | None = None,
    procedure: SearchAndVote | None = None,
    alpha: float = 0.05,
    studies: int | None = None,
    largest: int | None = None,
    replicates: int = 39,
    rng: Seed = 0,
) -> Answer:
    """Find the smallest n at which a stated share of simulated studies meet every target.

    Give some of the four targets, or else `power` and `feature`.

    Parameters
    ----------
    population : population
        A simulated population, or one from `fit_population` or `fit_groups`.
    auc_lost : float, optional
        The most AUC that may be lost against the Bayes rule.
    calibration_slope : float, optional
        The least calibration slope.
    risk_error : float, optional
        The largest mean absolute error of the predicted risk.
    excess_error : float, optional
        The most by which the error may exceed the Bayes error.
    power : float, optional
        The power of the likelihood-ratio test. It is itself the assurance.
    feature : str or list of str
        The feature, or the features, whose effect is tested.
    assurance : float, optional
        The share of studies that must succeed; 0.8 unless given.
    procedure : SearchAndVote, optional
        How each study chooses its features. Without it, each fits all the features.
    alpha : float
        The significance level.
    studies : int, optional
        The studies at each size tried: 400 for a fixed model, 40 for a search.
    largest : int, optional
        The largest size tried: 100,000 for a fixed model, 2,000 for a search.
    replicates : int
        For a fitted population, how many other pilots to simulate.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    Answer
        With `.n`, its Monte Carlo `.std_err` and the `.trials`. For a fitted population, also
        `.pilot_interval`: the 10% and 90% points of n over other simulated pilots.

    Examples
    --------
    >>> import coursekit as ck
    >>> population = ck.LogisticPopulation([0, 1, 0.5])
    >>> ck.sample_size.smallest_n(population, auc_lost=0.01).reached
    True
    """
    given = zip(WORDS, (auc_lost, calibration_slope, risk_error, excess_error), strict=True)
    limits = {name: limit for name, limit in given if limit is not None}
    for name, limit in limits.items():
        check_share(name, limit)
    if bool(limits) == (power is not None) or (power is None) != (feature is None):
        raise ValueError(f"Give either power= and feature=, or some of {', '.join(WORDS)}.")
    if power is not None:
        if assurance is not None:
            raise ValueError("Power is already the share of studies that succeed; drop assurance=.")
        quantiles(alpha, assurance := power)
        if isinstance(population, PilotPopulation):
            population = population.for_testing(tested_columns(population, feature))
    assurance = 0.8 if assurance is None else assurance
    check_share("assurance", assurance)
    studies = (40 if procedure else 400) if studies is None else studies
    largest = (2000 if procedure else 100_000) if largest is None else largest
    check_count("studies", studies, least=10)
    check_count("largest", largest, least=10)
    check_count("replicates", replicates, least=0)
    if 0 < replicates < 9:
        raise ValueError("An interval needs at least 9 replicates; 0 leaves it out.")
    targets = Targets(limits, assurance, feature, procedure, alpha, min(largest, MAX_ROWS))
    first, *others = seeds(rng, 1 + replicates)
    n, std_err, trials = targets.search(population, studies, first)

    details: dict[str, Any] = {"std_err": std_err, "trials": trials}
    if n is None:
        last = trials.iloc[-1]
        notes = [f"With {last.name:,} observations, {last['share']:.0%} of the studies succeeded."]
    elif std_err:
        notes = [f"Monte Carlo standard error of n: {round_up(std_err):,}."]
    else:
        notes = ["The target is met at the smallest size tried."]
    fitted = isinstance(population, PilotPopulation | PilotGroups)
    if getattr(population, "shrinkage", 1) == 0:
        n, notes = None, ["The pilot shows no more signal than noise would, so it gives no size."]
    elif fitted and replicates:
        chunks = [(targets, population, max(studies // 4, 10), n, seed) for seed in others]
        sizes = list(run_chunks(_replicated, chunks, replicates, "Other pilots"))
        ends = np.quantile(sizes, [0.1, 0.9], method="inverted_cdf")
        # A weakened population, or few replicates, can put both points on one side of n.
        ends = np.array([min(ends[0], n or np.inf), max(ends[1], n or np.inf)])
        interval = tuple(None if np.isinf(end) else round_up(end) for end in ends)
        details["pilot_interval"] = interval
        low, high = (f"over {targets.largest:,}" if end is None else f"{end:,}" for end in interval)
        notes.append(f"Allowing for the pilot's own uncertainty: {low} to {high} (80% interval).")
    aims = " and ".join(WORDS[name].format(limit) for name, limit in limits.items())
    aims = aims or f"find {feature} by the likelihood-ratio test at level {percent(alpha)}"
    truth = "the population as stated"
    if fitted:
        truth = "the population fitted to the pilot, with its optimism removed"
    analysis = "each study searches for its features" if procedure else "a model fixed in advance"
    question = f"With how many observations do {percent(assurance)} of studies {aims}?"
    assumes = f"{truth}; random class sizes; {analysis}."
    return Answer("Simulated studies", question, assumes, n, details, tuple(notes))
