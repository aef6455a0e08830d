"""The bootstrap's correction of the optimism in a logistic model's apparent performance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coursekit._shared.arguments import check_count
from coursekit._shared.display import Result
from coursekit._shared.types import Array, Seed, read_only
from coursekit.evaluation.roc import mann_whitney
from coursekit.evaluation.splits import check_class_sizes, content_order
from coursekit.models.fit_counts import FitCounts
from coursekit.models.logistic import LogisticFit
from coursekit.models.rule import batches
from coursekit.models.solver.links import Link
from coursekit.models.solver.objective import Objective
from coursekit.models.stack import solve_all
from coursekit.models.standardisation import standardise

MEASURES = ("auc", "slope", "brier")
MIN_SPREAD = 1e-6  # log-odds that vary less than this are equal but for the solver's tolerance


@dataclass(frozen=True, eq=False, repr=False)
class Optimism(Result):
    """Apparent and corrected performance. Each Series is indexed by auc, slope and brier."""

    values: Array  # (3,): the apparent values
    differences: Array  # (resamples, 3): each refit on its resample, minus on the original data
    counts: FitCounts
    notes: tuple[str, ...]

    @property
    def apparent(self) -> pd.Series:
        """The performance on the observations that the model was fitted to."""
        return pd.Series(self.values, MEASURES, name="apparent")

    @property
    def optimism(self) -> pd.Series:
        """The mean difference. It is negative for the Brier score, where lower is better."""
        return pd.DataFrame(self.differences, columns=MEASURES).mean().rename("optimism")

    @property
    def corrected(self) -> pd.Series:
        """The apparent performance minus the optimism."""
        return (self.apparent - self.optimism).rename("corrected")

    @property
    def monte_carlo_error(self) -> pd.Series:
        """The standard error due to the number of resamples, not to the size of the sample."""
        return pd.DataFrame(self.differences, columns=MEASURES).sem().rename("monte_carlo_error")

    @property
    def table(self) -> pd.DataFrame:
        """The four side by side."""
        columns = [self.apparent, self.optimism, self.corrected, self.monte_carlo_error]
        return pd.concat(columns, axis=1)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        title = f"Bootstrap correction for optimism, from {len(self.differences):,} resamples"
        notes = ["The features are taken as given: any search for them is not corrected for."]
        if skipped := np.isnan(self.differences[:, 1]).sum():
            notes.append(f"The slope leaves out {skipped:,} refits that predict one risk for all.")
        return title, self.table.round(4), [*notes, *self.notes]


def _weighted_auc(y: Array, scores: Array, drawn: Array) -> Array:
    """The AUC of each row of scores (m, n), counting each observation as often as drawn."""
    order = scores.argsort()
    places = order + len(y) * np.arange(len(order))[:, None]
    ordered, counts = scores.take(places), drawn.take(places)
    events = counts * y[order]
    up_to = (counts - events).cumsum(axis=1)
    below, others = up_to - (counts - events), up_to[:, -1].copy()
    if (tied := ordered[:, 1:] == ordered[:, :-1]).any():  # these share the counts of their run
        below[:, 1:][tied], up_to[:, :-1][tied] = 0, others.max()
        below = np.maximum.accumulate(below, axis=1)
        up_to = np.minimum.accumulate(up_to[:, ::-1], axis=1)[:, ::-1]
    return (events * (below + up_to)).sum(axis=1) / (2 * others * events.sum(axis=1))


def _performance(y: Array, scores: Array, drawn: Array, link: Link) -> Array:
    """AUC, slope and Brier score (m, 3) of scores (m, n), counting each row as often as drawn.

    The slope is NaN where all scores are equal, and infinite where they separate the classes.
    """
    flat = np.ptp(scores, axis=1) < MIN_SPREAD
    auc = mann_whitney(y, scores) if (drawn == 1).all() else _weighted_auc(y, scores, drawn)
    Z, centre, spread = standardise(link.log_odds(scores)[..., None])
    objective = Objective(Z, y.astype(float), drawn.astype(float))
    start = np.where(spread < 10, np.hstack([centre, spread]), 0)  # a slope of 1
    solution, separated, _ = solve_all(objective, start, suprema=False)
    slope = np.where(separated, np.inf, solution.coef[:, 1] / spread[:, 0])
    brier = np.average((y - link.probability(scores)) ** 2, axis=1, weights=drawn)
    return np.column_stack([np.where(flat, 0.5, auc), np.where(flat, np.nan, slope), brier])


def _resample(y: Array, order: Array, rng: np.random.Generator) -> Array:
    """How often each row is in a bootstrap sample; one with a single class is drawn again."""
    while True:
        drawn = np.bincount(order[rng.integers(len(y), size=len(y))], minlength=len(y))
        if 0 < drawn @ y < len(y):
            return drawn


def optimism_corrected(fit: LogisticFit, resamples: int = 200, rng: Seed = 0) -> Optimism:
    """Correct the apparent AUC, calibration slope and Brier score by the bootstrap.

    The model is refitted to each bootstrap sample. The optimism is the mean of its performance
    there minus its performance on the original data. Only the fitting is repeated, so the
    features must have been chosen without looking at the outcome.

    Parameters
    ----------
    fit : LogisticFit
        The result of `fit_logistic`.
    resamples : int
        The number of bootstrap samples.
    rng : int or numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    Optimism
        With `.apparent`, `.optimism`, `.corrected` and `.monte_carlo_error`, each indexed by
        "auc", "slope" and "brier", and the `.table` of all four.

    Examples
    --------
    >>> import coursekit as ck
    >>> fit = ck.fit_logistic("disease ~ age + sex + cp + chol", ck.load("heart_cleveland"))
    >>> ck.optimism_corrected(fit).table.loc["auc", ["apparent", "corrected"]].round(2).tolist()
    [0.85, 0.84]
    """
    if not isinstance(fit, LogisticFit):
        raise ValueError(f"This needs the result of fit_logistic, not {type(fit).__name__}.")
    check_count("resamples", resamples, least=2)
    fit = fit.ungrouped()
    X, y, generator = fit.design.X, fit.codes, np.random.default_rng(rng)
    check_class_sizes(fit.labels[y], 2, "The bootstrap")
    # Equal rows must tie, but a matrix product may round their scores differently.
    _, first, group = np.unique(X, axis=0, return_index=True, return_inverse=True)
    twin, once = first[group.ravel()], np.ones((1, len(y)), int)
    [apparent] = _performance(y, fit.score()[None, twin], once, fit.link)
    if not np.isfinite(apparent[1]):
        cause = "are all equal" if np.isnan(apparent[1]) else "separate the classes"
        raise ValueError(f"There is no calibration slope to correct: the predictions {cause}.")

    order, differences, counts = content_order(X, y), [], FitCounts()
    for batch in batches(resamples, len(y)):
        drawn = np.array([_resample(y, order, generator) for _ in range(batch.start, batch.stop)])
        refits = fit.refit(drawn.astype(float))
        scores = refits.scores[:, twin]
        training = _performance(y, scores, drawn, fit.link)
        # A separated resample has no slope of its own. That of a logit fit is otherwise always 1.
        training[np.isinf(training[:, 1]), 1] = apparent[1]
        differences.append(training - _performance(y, scores, np.ones_like(drawn), fit.link))
        counts += refits.counts
    notes = tuple(fit.notes(counts))
    return Optimism(read_only(apparent), read_only(np.vstack(differences)), counts, notes)
