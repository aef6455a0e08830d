"""Simulated studies of a given size, each judged against the population's truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import chdtri, logit

from coursekit._shared import (
    Array,
    Names,
    Prices,
    Seed,
    Sizes,
    check_count,
    check_share,
    run_chunks,
    seeds,
)
from coursekit.data.encoding import plain_encoder
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import BLOCK, Objective
from coursekit.models.solver.screening import warm_start
from coursekit.models.solver.starting import discriminant_start
from coursekit.models.stack import solve_all
from coursekit.models.standardisation import standardise
from coursekit.populations.groups import GroupPopulation
from coursekit.populations.two_classes import Population, ReferenceRows
from coursekit.sample_size.power import tested_columns
from coursekit.selection.pairwise import VotingProcedure, count_fits, count_votes
from coursekit.selection.search_space import MAX_FITS, make_search_space

MAX_ROWS = 1_000_000  # in one simulated study
PAIR_MEASURES = ("auc_lost", "calibration_slope", "risk_error")
MEASURES = (*PAIR_MEASURES, "excess_error", "separated")


@dataclass(frozen=True)
class SearchAndVote:
    """A simulated study that chooses each pair's features and then votes, as `fit_voting` does.

    Parameters
    ----------
    size : int or list of int, optional
        The number of features in a subset; 1 to 3 unless given.
    top : int
        The number of models for each pair.
    cv : int or None
        The number of folds that score each subset. None ranks by training AUC.
    costs : mapping or list, optional
        The cost of each feature, by name or in order.
    budget : float, optional
        The most that one subset may cost.

    Examples
    --------
    >>> import coursekit as ck
    >>> population = ck.LogisticPopulation([0, 1, 0.5])
    >>> procedure = ck.sample_size.SearchAndVote(size=1)
    >>> len(ck.sample_size.simulate_studies(population, 50, 10, procedure=procedure))
    10
    """

    size: Sizes | None = None
    top: int = 1
    cv: int | None = 5
    costs: Prices | None = None
    budget: float | None = None


class PairEvaluator:
    """Evaluates scores for two classes on weighted rows whose true probabilities are known."""

    def __init__(self, reference: ReferenceRows, pair: tuple[int, int] = (0, 1)) -> None:
        both = np.maximum(reference.probabilities[:, pair].sum(axis=1), 1e-300)
        self.weights = reference.weights * both / (reference.weights @ both)
        self.risk = reference.probabilities[:, pair[1]] / both

    @cached_property
    def best_auc(self) -> float:
        """That of the Bayes rule."""
        return float(self.auc(logit(self.risk)[None])[0])

    def auc(self, scores: Array) -> Array:
        """The true AUC of each row of scores."""
        events, others = self.weights * self.risk, self.weights * (1 - self.risk)

        def area(order: Array) -> Array:
            beaten = (
                np.vecdot(events.take(order), others.take(order).cumsum(axis=1))
                - events @ others / 2
            )
            return beaten / (events.sum() * others.sum())

        # Sorting values is several times quicker than sorting their positions. So each score
        # carries its position in its last bits, which is safe if the other bits tell all apart.
        bits = len(events).bit_length()
        marked = np.add(scores, 0.0, order="C").view(np.int64)
        marked &= -(2**bits)
        marked |= np.arange(len(events))
        marked.view(np.float64).sort()
        gaps = (marked[:, 1:] ^ marked[:, :-1]).view(np.uint64)
        if gaps.min(initial=2**bits) >= 2**bits and np.isfinite(scores).all():
            return area(marked & (2**bits - 1))
        # Breaking the ties one way and then the other counts each as one half.
        backwards = len(events) - 1 - scores[:, ::-1].argsort(kind="stable")
        return (area(scores.argsort(kind="stable")) + area(backwards)) / 2

    def __call__(self, log_odds: Array, names: Sequence[str] = PAIR_MEASURES) -> dict[str, Array]:
        """The measures of those names, for log-odds (m, N)."""
        parts = np.array_split(log_odds, -(-log_odds.size // (2 * BLOCK)))  # each fits the cache
        methods = dict(
            zip(PAIR_MEASURES, [self._auc_lost, self._slope, self._risk_error], strict=True)
        )
        return {name: np.hstack([*map(methods[name], parts)]) for name in names if name in methods}

    def _auc_lost(self, log_odds: Array) -> Array:
        flat = np.ptp(log_odds, axis=1) < 1e-8
        return np.maximum(self.best_auc - np.where(flat, 0.5, self.auc(log_odds)), 0)

    def _risk_error(self, log_odds: Array) -> Array:
        # tanh(t/2) is 2p − 1, and several times quicker than the logistic function.
        return np.abs(np.tanh(log_odds / 2) - (2 * self.risk - 1)) @ self.weights / 2

    def _slope(self, log_odds: Array) -> Array:
        Z = np.ones((2, *log_odds.shape))
        scores = np.subtract(log_odds, (log_odds @ self.weights)[:, None], out=Z[1])
        spread = np.sqrt(scores**2 @ self.weights)
        spread[spread < 1e-9] = np.inf
        scores *= 1 / spread[:, None]
        objective = Objective(Z.swapaxes(0, 1), self.risk, self.weights * 1000, precision=1e-9)
        start = warm_start(objective, self._slope_start(scores), 1e-5)
        return solve(objective, start, 1e-5).coef[:, 1] / spread

    def _slope_start(self, scores: Array) -> Array:
        """For normal scores, the regression of the true log-odds on them is nearly the answer."""
        level, slope = self.weights @ self._truth, scores @ (self.weights * self._truth)
        unexplained = np.maximum(self.weights @ (self._truth - level) ** 2 - slope**2, 0)
        start = np.column_stack([np.full_like(slope, level), slope])
        return start / np.sqrt(1 + unexplained / 3)[:, None]

    @cached_property
    def _truth(self) -> Array:
        return np.clip(logit(self.risk), -30, 30)


class Simulator:
    """Draws and judges studies of one population, analysed in one way."""

    def __init__(
        self,
        population: Any,
        feature: Any = None,
        procedure: SearchAndVote | None = None,
        alpha: float = 0.05,
    ) -> None:
        check_share("alpha", alpha)
        if not isinstance(population, Population | GroupPopulation):
            raise ValueError("This needs a population; fit_population makes one from pilot data.")
        if procedure is None and isinstance(population, GroupPopulation):
            raise ValueError(
                "For several groups give procedure=SearchAndVote(...), or take a pair()."
            )
        if procedure is not None and feature is not None:
            raise ValueError(
                "A test of a feature is not valid after a search; leave one of them out."
            )
        self.population = population
        self.alpha, self.procedure = alpha, None
        self.tested = None if feature is None else tested_columns(cast(Any, population), feature)
        self.reference = population.reference_rows(2048)
        self.pairs = list(combinations(range(len(population.labels)), 2))
        self.evaluators = [PairEvaluator(self.reference, pair) for pair in self.pairs]
        if procedure is None:
            self.scale = standardise(self.reference.X)
        else:
            encoder = getattr(population, "encoder", None) or plain_encoder(population.columns)
            space = make_search_space(encoder, procedure.size, procedure.costs, procedure.budget)
            space.check_work(len(self.pairs) * (procedure.cv or 1), 1000, MAX_FITS)
            check_count("top", procedure.top)
            self.procedure = VotingProcedure(space, procedure.top, procedure.cv, 1)

    def run(
        self, n: int, studies: int, rng: Seed, measures: Sequence[str] = MEASURES
    ) -> pd.DataFrame:
        """One row for each study, with those measures and the test of the feature."""
        check_count("n", n, least=2)
        check_count("studies", studies)
        if n > MAX_ROWS:
            raise ValueError(
                f"Studies of up to {MAX_ROWS:,} observations can be simulated, not {n:,}."
            )
        cells = n * (len(self.population.columns) + 1)
        if measures:
            cells = max(cells, 2 * len(self.reference.X))
        most = 1 if self.procedure else max(2**20 // cells, 1)
        counts = [min(most, studies - first) for first in range(0, studies, most)]
        chunks = [
            (n, c, seed, measures) for c, seed in zip(counts, seeds(rng, len(counts)), strict=True)
        ]
        work = self._with_search if self.procedure else self._with_fixed_model
        parts = list(run_chunks(work, chunks, len(chunks), f"Studies of {n:,} observations"))
        return pd.DataFrame(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        )

    def _excess_error(self, predicted: Array) -> Array:
        _, weights, probabilities = self.reference
        regrets = weights * (probabilities.max(axis=1) - probabilities.T)  # of each prediction
        return np.sum([(predicted == c) @ regret for c, regret in enumerate(regrets)], axis=0)

    def _with_fixed_model(
        self, n: int, studies: int, seed: int, measures: Sequence[str]
    ) -> dict[str, Array]:
        X, y = cast(Population, self.population).draw(n, studies=studies, rng=seed)
        Z, y = np.ones((studies, X.shape[2] + 1, n)), y.astype(float)
        Z[:, 1:] = self.scale.apply(X)
        gram = Z @ Z.mT
        solution, separated, _ = solve_all(Objective(Z, y), discriminant_start(Z, y, gram))
        result = {}
        if measures:
            log_odds = solution.coef @ self.scale.Z
            result = self.evaluators[0](log_odds, measures)
            if "excess_error" in measures:
                result["excess_error"] = self._excess_error(log_odds > 0)
            result["separated"] = separated
        if self.tested is not None:
            kept = np.append(True, ~self.tested)
            smaller = Objective(Z[:, kept], y)
            start = discriminant_start(smaller.X, y, gram[:, kept][..., kept])
            reduced = solve(smaller, warm_start(smaller, start, 1e-6), 1e-6)
            # Under complete separation the likelihood's supremum is 1.
            with_it, without = (np.where(s.converged, s.value, 0) for s in (solution, reduced))
            result["significant"] = 2 * (with_it - without) > chdtri(self.tested.sum(), self.alpha)
        return result

    def _with_search(
        self, n: int, studies: int, seed: int, measures: Sequence[str]
    ) -> dict[str, Array]:
        assert self.procedure is not None
        X, codes = self.population.draw(n, rng=seed)
        rows, sizes = self.reference.X, np.bincount(codes, minlength=len(self.population.labels))
        if sizes.min() < 2:  # no search is possible: the study can only name its largest class
            log_odds, separated = np.zeros((len(rows), len(sizes), len(sizes))), False
            predicted = np.full(len(rows), sizes.argmax())
        else:
            pair_models = self.procedure.pair_models(X, codes, len(sizes), seed + 1)
            result = count_votes(pair_models, rows)
            log_odds, predicted = result.log_odds, result.winners
            separated = count_fits(pair_models).separated > 0
        by_pair = [
            evaluator(log_odds[None, :, b, a], measures)
            for evaluator, (a, b) in zip(self.evaluators, self.pairs, strict=True)
        ]
        means = {name: np.mean([pair[name] for pair in by_pair], axis=0) for name in by_pair[0]}
        excess_error = self._excess_error(predicted[None])
        return means | {"excess_error": excess_error, "separated": np.array([separated])}


def simulate_studies(
    population: Population | GroupPopulation,
    n: int,
    studies: int = 400,
    *,
    feature: Names | None = None,
    procedure: SearchAndVote | None = None,
    alpha: float = 0.05,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Simulate studies with random class sizes, and evaluate each against the truth.

    Parameters
    ----------
    population : population
        A simulated population, or one from `fit_population` or `fit_groups`.
    n : int
        The sample size.
    studies : int
        The number of simulated studies.
    feature : str or list of str
        The feature, or the features, whose effect is tested.
    procedure : SearchAndVote, optional
        How each study chooses its features. Without it, each fits all the features.
    alpha : float
        The significance level.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    DataFrame
        One row a study. `auc_lost` is the true AUC of the Bayes rule minus that of the fitted
        score; `calibration_slope` is under 1 if predictions are too extreme; `risk_error` is the
        mean absolute error of the predicted probability; `excess_error` is the true error minus the
        Bayes error; `separated` says whether a final model took the weak prior; and `significant`
        whether the likelihood-ratio test found `feature`. With several classes the first three are
        means over the pairs.

    Examples
    --------
    >>> import coursekit as ck
    >>> population = ck.LogisticPopulation([0, 1, 0.5])
    >>> ck.sample_size.simulate_studies(population, 100, studies=50).shape
    (50, 5)
    """
    return Simulator(population, feature, procedure, alpha).run(n, studies, rng)
