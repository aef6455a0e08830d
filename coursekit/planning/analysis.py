"""All that a plan finds out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from coursekit._shared import Array
from coursekit.planning.pairs import Pair
from coursekit.planning.screening import Screened
from coursekit.planning.study import Study
from coursekit.planning.terms import Term


class Source(NamedTuple):
    """The table as it was given."""

    name: str | None  # of the file
    shape: tuple[int, int]
    notes: list[str]  # on reading it


@dataclass(frozen=True, eq=False, repr=False)
class Pilot:
    """The analysis of one pilot table."""

    source: Source
    screened: Screened
    codes: Array
    pairs: list[Pair]
    curves: list[Term]  # that the search used
    votes: tuple[Array, int] | None  # with more than two classes
    p_value: float
    interaction: tuple[str, str] | None  # found where no single feature shows a signal
    unsized: list[Pair]  # pairs of which the pilot says too little

    @property
    def features(self) -> list[str]:
        """The features of the chosen panels; for a formula, its columns."""
        used = {name for pair in self.pairs for name in pair.best}
        return [name for name in self.screened.features if name in used or self.screened.typed]

    def features_of(self, pair: Pair) -> list[str]:
        """Those of one pair."""
        return [name for name in self.features if name in pair.best or self.screened.typed]

    def terms(self, pair: Pair) -> list[Term]:
        """The curves and interactions that were found for a pair's panel."""
        curves = [term for term in self.curves if term.features[0] in pair.best]
        return curves + (pair.model.found if pair.model else [])


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A study, and the pilot that it was planned from, if any."""

    options: dict[str, Any]
    pilot: Pilot | None
    study: Study | None  # None if the pilot gives no size

    @property
    def features(self) -> list[str]:
        """The features to measure; none without a pilot."""
        return self.pilot.features if self.pilot else []

    @property
    def n(self) -> int | None:
        """The number of patients to recruit, or None."""
        if self.study is None or not self.study.reached:
            return None
        return self.study.recruits(self.study.analysed)

    @property
    def events(self) -> int | None:
        """The number of events expected among those whose outcome is known, or None."""
        return self.study.events(self.study.analysed) if self.study and self.n else None
