"""The whole plan in one call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from coursekit.common import Array, check_count, check_share, listed
from coursekit.data.columns import tidy
from coursekit.data.design import read_sample
from coursekit.data.tables import read_with_notes
from coursekit.evaluation.panels import MOST_FITS, make_menu
from coursekit.evaluation.splits import content_order, deal
from coursekit.paths import write_whole
from coursekit.planning.pairs import Pair, analyse_pair, nested_votes, signal_p_value
from coursekit.planning.screening import Screened, screen
from coursekit.planning.sizing import LARGEST, Sizing, size_study
from coursekit.sample_size.answer import percent

SIGNAL_LEVEL = 0.01
DATES: dict[str, Any] = {"day_first": True}  # dates are left out, so either order will do
REPEATED_WORK = 600_000  # up to this, nested validation is repeated
USUAL_WORK = 60_000_000  # panels × rows, under which panels of the next size are searched too


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The findings. In a notebook it shows as the report."""

    source: str | None  # the name of the file
    shape: tuple[int, int]
    notes: list[str]
    screened: Screened
    options: dict[str, Any]
    codes: Array
    pairs: list[Pair]
    votes: tuple[Array, int] | None  # with more than two classes
    p_value: float
    sizing: Sizing | None

    @property
    def features(self) -> list[str]:
        """The features of the chosen panels."""
        used = {name for pair in self.pairs for name in pair.best}
        return [name for name in self.screened.features if name in used]

    @property
    def n(self) -> int | None:
        """The recommended number of rows, or None."""
        return self.sizing.total(self.sizing.answer.n) if self.sizing else None

    @property
    def at_floor(self) -> bool:
        """Whether the targets need so few rows that the rarest class sets the size."""
        return self.sizing is not None and self.n == self.sizing.total(1)

    @property
    def recommendation(self) -> str:
        """The recommendation, as a sentence."""
        if self.sizing is None:
            return (
                "The pilot shows no signal: these features do not classify detectably better than "
                "chance, so no sample size is recommended."
            )
        options = self.options
        best = f" (about {self.pairs[0].honest[0]:.2f})" if len(self.pairs) == 1 else ""
        goal = (
            f"comes within {options['auc_lost']:g} of the best AUC that its features allow{best} "
            f"and misses the true risks by at most {options['risk_error']:g} on average"
        )
        if self.n is None:
            return f"Not reached: with {LARGEST:,} rows, the model too seldom meets the targets."
        low, high = map(self.sizing.total, self.sizing.answer.details["pilot_interval"])
        span = f"plausibly {low:,} to {high:,}" if high else "possibly far more"
        span = "enough for ten of the rarest class" if self.at_floor else span
        names = (
            ", ".join(self.features[:-1]) + " and " * (len(self.features) > 1) + self.features[-1]
        )
        model = (
            "the model"
            if len(self.pairs) == 1
            else "the model for the most demanding pair of classes"
        )
        return (
            f"Measure {names} in about {self.n:,} rows ({span}): "
            f"in {'at least ' * self.at_floor}{percent(options['assurance'])} "
            f"of studies of that size, {model} {goal}."
        )

    @cached_property
    def html(self) -> str:
        """The report, as one self-contained page."""
        from coursekit.planning.page import page

        return page(self)

    def save(self, path: str | Path) -> None:
        """Write the report."""
        write_whole(Path(path), self.html)

    def __repr__(self) -> str:
        return self.recommendation

    def _repr_html_(self) -> str:
        look = "width: 100%; height: 640px; border: 1px solid #ccc"
        frame = f'<iframe title="Study plan" sandbox style="{look}" srcdoc="{escape(self.html)}">'
        return f"<div>{frame}</iframe></div>"


def plan(
    table: str | Path | pd.DataFrame,
    outcome: str,
    event: Any = None,
    *,
    size: int | None = None,
    costs: Any = None,
    budget: float | None = None,
    exclude: Iterable[str] = (),
    keep: Iterable[str] = (),
    auc_lost: float = 0.01,
    risk_error: float = 0.05,
    assurance: float = 0.8,
    rng: int = 0,
    **reading: Any,
) -> Plan:
    """Choose features and a sample size from a pilot table.

    Parameters
    ----------
    table, outcome, event
        A file or a DataFrame, its column of classes, and for two classes the event. With more
        classes, an event is set against all the rest; without one, each pair is analysed.
    size
        The most features in a panel: 3, or fewer if the table is very large.
    costs, budget
        The cost of each feature, as a mapping or a file of two columns, and the most that a panel
        may cost for one row.
    exclude, keep
        Columns to leave out, and columns to use although they look like identifiers or give the
        outcome away.
    auc_lost, risk_error, assurance
        The targets for the recommended size, and the share of studies that must meet them.
    reading
        Arguments for `read_table`.
    """
    targets = {"auc_lost": auc_lost, "risk_error": risk_error, "assurance": assurance}
    for name, value in targets.items():
        check_share(name, value)
    check_count("The seed", rng, least=0)
    exclude, keep = (
        [names] if isinstance(names, str) else list(names) for names in (exclude, keep)
    )
    source, notes = None, list[str]()
    if not isinstance(table, pd.DataFrame):
        source, (table, notes) = (
            Path(table).name,
            read_with_notes(table, **{**DATES, **reading}),
        )
    elif reading:
        raise ValueError(f"{listed(reading)}: not an option of plan, unless the table is a file.")
    screened, generator = screen(table, outcome, event, exclude, keep), np.random.default_rng(rng)

    codes = pd.Index(screened.classes).get_indexer(screened.labels)
    sample = read_sample(screened.features, screened.labels)
    order = content_order(sample.X, sample.encoder.columns, codes)  # the file's order plays no part
    features, codes = screened.features.iloc[order], codes[order]
    sample = read_sample(features, screened.labels.iloc[order])
    if size is None:
        work = len(codes) * (len(screened.classes) - 1)
        sizes = range(1, min(3, features.shape[1]) + 1)
        size = max(
            s for s in sizes if s == 1 or make_menu(sample.encoder, s).count * work < USUAL_WORK
        )
    check_count("size", size)
    prices = None if costs is None else _costs(costs, list(features))
    searching = {
        "size": range(1, min(size, features.shape[1]) + 1),
        "costs": prices,
        "budget": budget,
        "rng": rng,
    }
    every_pair = list(combinations(range(len(screened.classes)), 2))
    menu = make_menu(sample.encoder, searching["size"], prices, budget)
    menu.check_work(30 * len(every_pair), 2 * len(codes) // len(screened.classes), MOST_FITS)

    # In a small pilot the luck of the folds matters most, and repeating them costs least.
    fits = menu.count * len(every_pair) * max(len(codes) // len(screened.classes), 100)
    repeats = int(np.clip(REPEATED_WORK // fits, 1, 5))
    folds, pairs = np.array([deal(codes, 5, generator) for _ in range(repeats)]), []
    with tqdm(
        None, "Searching for panels", len(every_pair) + 1, leave=False, delay=1, unit="step"
    ) as bar:
        for pair in every_pair:
            pairs.append(analyse_pair(sample, features, codes, folds, pair, searching))
            bar.update()
        bar.set_description("Simulating studies")
        p_value = signal_p_value(sample.X, codes, generator)
        rarest = np.bincount(codes).min() / len(codes)
        sizing = size_study(pairs, rarest, targets, rng) if p_value < SIGNAL_LEVEL else None
    votes = nested_votes(pairs, sample.X, folds[0]) if len(pairs) > 1 else None
    given = costs if isinstance(costs, str | Path) else prices
    options = {"outcome": outcome, "event": event, "size": size, "costs": given, "budget": budget}
    options |= {"exclude": exclude, "keep": keep, **targets, "rng": rng, **reading}
    return Plan(source, table.shape, notes, screened, options, codes, pairs, votes, p_value, sizing)


def _costs(costs: Any, features: list[str]) -> dict[str, float]:
    if isinstance(costs, str | Path):
        table = read_with_notes(costs)[0]
        if (
            table.shape[1] != 2
            or table.iloc[:, 0].duplicated().any()
            or table.dtypes.iloc[1].kind not in "if"
        ):
            raise ValueError(
                "The file of costs needs two columns: each feature once, and its cost."
            )
        costs = dict(table.to_numpy())
    if not isinstance(costs, Mapping | pd.Series):
        raise ValueError("costs must give each feature's cost by its name.")
    loose = {tidy(name).casefold(): cost for name, cost in costs.items()}
    prices = {name: costs.get(name, loose.get(tidy(name).casefold())) for name in features}
    if missing := [name for name, cost in prices.items() if cost is None]:
        raise ValueError(f"There is no cost for {listed(missing)}. Give one, which may be 0.")
    return {name: float(cost) for name, cost in prices.items()}
