"""Every method's answer side by side, with what a study of that size really delivers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from coursekit.common import Array, Seed, check_count
from coursekit.data.design import make_design
from coursekit.parallel import seeds
from coursekit.report import Report
from coursekit.sample_size import formulas, power, prediction, resampling
from coursekit.sample_size.answer import Answer
from coursekit.sample_size.pilot import PilotPopulation, fit_population
from coursekit.sample_size.studies import MOST_ROWS, SearchAndVote, Simulator

ROWS_PER_SIZE = 4_000_000  # very large studies vary little, so fewer of them are simulated


def all_methods(
    X: Any, y: Any, feature: str, *, event: Any = None, auc: float | None = None, rng: Seed = 0
) -> dict[str, Answer]:
    """Each method's answer from pilot data, at its usual settings, by the method's name.

    The model has all the features. The methods that test or estimate one thing take `feature`;
    the confidence interval is for its mean, to a tenth of its standard deviation. Demidenko's
    formula is left out for a feature with two values, and Hsieh's too for a larger factor.
    The resampling methods need rows enough to subsample. `auc` is as in `fit_population`.
    """
    design, population = make_design(X, y, event), fit_population(X, y, event=event, auc=auc)
    tested = power.tested_columns(design.encoder, feature)
    k, prevalence, seed = len(design.columns), float(design.y.mean()), seeds(rng, 1)[0]
    focused = population.for_testing(tested)
    answers = _one_column(focused, tested) if tested.sum() == 1 else []
    answers.append(power.added_feature(X, y, feature, event=event))
    answers.append(power.likelihood_ratio(focused, feature))
    answers.append(formulas.events_per_variable(k, prevalence))
    if population.shrinkage:
        auc = min(population.auc, 0.9999)
        answers.append(prediction.riley(k, prevalence, c_statistic=auc))
        answers.append(prediction.validation_auc_precision(auc, prevalence))
    else:
        note = ("The pilot shows no more signal than noise would.",)
        answers.append(
            Answer(
                "Riley's criteria",
                "How many rows limit overfitting?",
                "an R² above zero.",
                None,
                notes=note,
            )
        )
    answers.append(prediction.validation_observed_expected_precision(prevalence))
    if 0.7 * len(design.y) >= max(k + 4, 9) and min(design.y.sum(), (1 - design.y).sum()) >= 4:
        distance, divergence = resampling.stability_curves(design, rng=seed)
        answers.append(resampling.auc_ratio(design, None, rng=seed))
        answers += [distance.read(resampling.DISTANCE), divergence.read(resampling.EPSILON)]
    return {answer.method: answer for answer in answers}


def _one_column(population: PilotPopulation, tested: Array) -> list[Answer]:
    """The formulas that are about a single column."""
    X, slope = population.design.X, float(population.coef[1:][tested][0])
    x, others = X[:, tested][:, 0], X[:, ~tested]
    sd, base = float(x.std(ddof=1)), float(population.truth(X).mean())

    def rates(*values: float) -> Array:
        return np.clip(expit(base + slope * (np.array(values) - x.mean())), 1e-9, 1 - 1e-9)

    answers = [formulas.mean_confidence_interval(sd, sd / 10)]
    if len(np.unique(x)) == 2:
        low, high = rates(x.min(), x.max())
        return [*answers, formulas.hsieh_binary(low, high, float((x == x.max()).mean()))]
    centred = (others - others.mean(axis=0)) / others.std(axis=0)
    explained = np.var(centred @ np.linalg.lstsq(centred, x - x.mean())[0]) / x.var()
    at_mean, above = rates(x.mean(), x.mean() + sd)
    hsieh = formulas.hsieh_continuous(at_mean, slope * sd, r_squared=float(explained))
    return [*answers, hsieh, formulas.demidenko_wald(at_mean, above)]


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Report):
    """What studies of each recommended size deliver."""

    sizes: Mapping[str, int | None]
    simulated: Mapping[int, pd.DataFrame]  # the studies of each size
    feature: Any

    def studies(self, method: str) -> pd.DataFrame:
        """The simulated studies of one method's size."""
        n = self.sizes[method]
        if n is None or n not in self.simulated:
            raise ValueError(f"{method} gave no size that could be simulated.")
        return self.simulated[n].copy()

    def _summarise(self, centre: Any, middle: Any) -> pd.DataFrame:
        rows = {}
        for method, n in sorted(self.sizes.items(), key=lambda item: item[1] or np.inf):
            rows[method] = {"n": n}
            if n is not None and n in self.simulated:
                table = self.simulated[n].rename(columns={"significant": "power"}).astype(float)
                summary = centre(table)
                summary["calibration_slope"] = middle(table["calibration_slope"])
                rows[method] |= {**summary, "studies": len(table)}
        table = pd.DataFrame(list(rows.values()), list(rows))
        return table.astype({name: "Int64" for name in ("n", "studies") if name in table})

    @property
    def table(self) -> pd.DataFrame:
        """By method, smallest n first: the mean of each measure, but the median slope."""
        return self._summarise(pd.DataFrame.mean, pd.Series.median)

    @property
    def std_err(self) -> pd.DataFrame:
        """The Monte Carlo standard error of each entry of `table`."""

        def of_median(slopes: pd.Series) -> float:
            reach = 0.5 / np.sqrt(len(slopes))
            return float(slopes.quantile(0.5 + reach) - slopes.quantile(0.5 - reach)) / 2

        return self._summarise(pd.DataFrame.sem, of_median)

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        table = self.table.drop(columns="excess_error", errors="ignore")
        digits = {
            "auc_lost": 4,
            "calibration_slope": 2,
            "risk_error": 3,
            "separated": 2,
            "power": 2,
            "studies": 0,
        }
        shown = {"n": ["not reached" if pd.isna(n) else f"{n:,}" for n in table["n"]]}
        for name in table.columns[1:]:
            shown[name] = ["" if pd.isna(v) else f"{v:z.{digits[name]}f}" for v in table[name]]
        notes = ["Means over simulated studies; for the calibration slope, the median."]
        notes += [f"The power is that of the likelihood-ratio test of {self.feature}."] * (
            "power" in table
        )
        if any(n and n not in self.simulated for n in self.sizes.values()):
            notes.append(f"Sizes under 2 or over {MOST_ROWS:,} are not simulated.")
        return "What each sample size delivers", pd.DataFrame(shown, table.index), notes


def audit(
    population: Any,
    answers: Any,
    *,
    feature: Any = None,
    procedure: SearchAndVote | None = None,
    alpha: float = 0.05,
    studies: int = 400,
    rng: Seed = 0,
) -> Audit:
    """Simulate studies of each size, as `simulate_studies` does, and tabulate what they deliver.

    `answers` is a list of answers or sizes, or a dict of them by name, as from `all_methods`.
    Above 10,000 rows fewer studies are simulated, but never under 10.
    """
    check_count("studies", studies, least=10)
    if not isinstance(answers, Mapping):
        named: dict[str, Any] = {}
        for answer in answers:
            name = answer.method if isinstance(answer, Answer) else f"n = {answer}"
            named[f"{name} ({len(named) + 1})" if name in named else name] = answer
        answers = named
    if not answers:
        raise ValueError("There is no sample size to audit.")
    sizes = {name: a.n if isinstance(a, Answer) else a for name, a in answers.items()}
    simulator, seed, simulated = (
        Simulator(population, feature, procedure, alpha),
        seeds(rng, 1)[0],
        {},
    )
    for n in sizes.values():
        if n is not None:
            check_count("Each size", n)
            if 2 <= n <= MOST_ROWS and n not in simulated:
                simulated[n] = simulator.run(n, min(studies, max(ROWS_PER_SIZE // n, 10)), seed + n)
    return Audit(sizes, simulated, feature)
