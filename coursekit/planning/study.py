"""The recommended study: its size, what it delivers, and what other methods ask for."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10

import numpy as np
import pandas as pd
from scipy.special import expit

from coursekit._shared import Array
from coursekit.planning.pairs import Pair
from coursekit.planning.plausible import Populations, plausible_populations
from coursekit.planning.sizing import LARGEST, STUDIES, Targets, needed_sizes, simulate
from coursekit.sample_size import prediction
from coursekit.sample_size.answer import Answer
from coursekit.sample_size.pilot import fit_population

MIN_PER_CLASS = 10  # expected patients, however loose the targets are
MAX_STRENGTH_ERROR = 0.5  # beyond this, the size would rest mostly on the pilot's noise


@dataclass(frozen=True, eq=False, repr=False)
class Need:
    """The patients that one model needs."""

    populations: Populations
    auc: float
    prevalence: float
    median: float
    cautious: float
    pair: Pair | None = None  # None without a pilot

    @property
    def share(self) -> float:
        """Of all the patients, those in this model's two classes."""
        return self.pair.share if self.pair else 1.0

    @property
    def parameters(self) -> int:
        """The number of slopes."""
        return len(self.populations.Z) - 1


def need_of(pair: Pair, prevalence: float | None, targets: Targets, seed: int) -> Need | None:
    """What a pair's model needs; None if the pilot says too little about its strength."""
    if pair.model is None or pair.model.auc <= 0.5:
        return None
    design = pair.model.fit.design
    centre = fit_population(design, auc=pair.model.auc)
    t = centre.truth(design.X)
    # The standard error of the factor on all the slopes, from its Fisher information.
    variances = expit(t) * expit(-t)
    information = variances @ (t - np.average(t, weights=variances)) ** 2
    if information < MAX_STRENGTH_ERROR**-2:
        return None
    rng = np.random.default_rng(seed)
    populations = plausible_populations(centre, information**-0.5, prevalence, rng)
    median, cautious = needed_sizes(populations, targets, seed + 1)
    sizes = median * pair.model.variance_ratio, cautious * pair.model.variance_ratio
    return Need(populations, pair.model.auc, prevalence or float(design.y.mean()), *sizes, pair)


def two_figures(size: float) -> int:
    """Round up to two significant figures."""
    step = 10 ** max(floor(log10(size)) - 1, 0)
    return int(ceil(size / step - 1e-9) * step)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Every size here counts the patients of all classes whose outcome is known."""

    need: Need  # of the most demanding pair of classes
    targets: Targets
    rarest: float  # the share of the smallest class
    dropout: float
    seed: int

    def _total(self, size: float) -> int:
        return two_figures(max(size / self.need.share, MIN_PER_CLASS / self.rarest))

    @property
    def reached(self) -> bool:
        """Whether the size is within the limit."""
        return self.analysed <= LARGEST

    @property
    def analysed(self) -> int:
        """The recommended size."""
        return self._total(self.need.cautious)

    @property
    def unguarded(self) -> int:
        """The size without an allowance for the pilot's uncertainty."""
        return self._total(self.need.median)

    @property
    def at_floor(self) -> bool:
        """Whether the targets need so few patients that the rarest class sets the size."""
        return self.analysed == self._total(1)

    def recruits(self, analysed: int) -> int:
        """How many must be recruited to leave so many."""
        return ceil(analysed / (1 - self.dropout) - 1e-9)

    def events(self, analysed: int) -> int:
        """The events expected among so many."""
        return round(analysed * self.need.share * self.need.prevalence)

    def total(self, answer: Answer) -> int | None:
        """Another method's size for the pair, as patients of all classes."""
        return None if answer.n is None else ceil(answer.n / self.need.share - 1e-9)

    def _simulate(self, analysed: int, studies: int) -> tuple[pd.DataFrame, Array]:
        populations = self.need.populations
        count = studies // 25
        evenly = ((np.arange(count) + 0.5) / count * len(populations)).astype(int)
        n = max(round(analysed * self.need.share), 2)
        found = simulate(populations.take(np.unique(evenly)), n, studies, self.seed + 2)
        return found, self.targets.ratios(*found.to_numpy().T[:3]) <= 1

    @cached_property
    def delivered(self) -> tuple[pd.DataFrame, Array]:
        """Simulated studies of the recommended size, and which of the three targets each meets."""
        return self._simulate(self.analysed, STUDIES)

    def success(self, analysed: int) -> float:
        """The share of simulated studies of some size that meet all the targets."""
        own = analysed == self.analysed
        met = (self.delivered if own else self._simulate(analysed, STUDIES // 4))[1]
        return float(met.all(axis=0).mean())

    @cached_property
    def riley(self) -> Answer | None:
        """Riley's size; None where the R² is too large for its formula."""
        need = self.need
        with suppress(ValueError):
            return prediction.riley(need.parameters, need.prevalence, c_statistic=self._auc)
        return None

    @property
    def auc_text(self) -> str:
        """The AUC as it is quoted: to two decimals from a pilot, or as it was stated."""
        return f"{self.need.auc:.2f}" if self.need.pair else f"{self.need.auc:g}"

    @property
    def _auc(self) -> float:
        """The formulas take the quoted AUC, so that a reader can check them."""
        return float(np.clip(float(self.auc_text), 0.51, 0.999))

    @cached_property
    def validation(self) -> dict[str, Answer]:
        """The three sizes for an external validation, by what they estimate."""
        auc, prevalence = self._auc, self.need.prevalence
        return {
            "AUC": prediction.validation_auc_precision(auc, prevalence),
            "ratio": prediction.validation_observed_expected_precision(prevalence),
            "slope": prediction.validation_calibration_slope_precision(auc, prevalence),
        }

    @property
    def validation_size(self) -> int:
        """The largest of them."""
        return max(self.total(answer) or 0 for answer in self.validation.values())
