"""How many fits of a batch had no unique finite estimate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coursekit._shared import counted

WEAK_PRIOR_SD = 10.0
WEAK_PRIOR = f"a N(0, {WEAK_PRIOR_SD:g}²) prior on the coefficients of the standardised features"


@dataclass(frozen=True)
class FitCounts:
    """The counts of two batches can be added."""

    fits: int = 0
    separated: int = 0
    collinear: int = 0

    @classmethod
    def of(cls, separated: ArrayLike, collinear: ArrayLike) -> "FitCounts":
        """From one flag of each kind for each fit."""
        return cls(np.size(collinear), *(int(np.asarray(x).sum()) for x in (separated, collinear)))

    def __add__(self, other: "FitCounts") -> "FitCounts":
        separated, collinear = self.separated + other.separated, self.collinear + other.collinear
        return FitCounts(self.fits + other.fits, separated, collinear)

    def notes(self) -> list[str]:
        """The lines of a summary of logistic fits."""
        kinds = (self.separated, "separated classes"), (self.collinear, "redundant columns")
        return [
            f"{count:,} of {counted(self.fits, 'fit')} had {kind} and used {WEAK_PRIOR}."
            for count, kind in kinds
            if count
        ]
