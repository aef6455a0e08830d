"""Choosing features by AUC: exhaustive search, and forward selection to compare with it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from coursekit.common import Array, Seed, check_count, counted, frozen
from coursekit.data.design import Design, make_design
from coursekit.data.outcome import check_same_rows
from coursekit.evaluation.panels import MOST_FITS, Menu, Split, make_menu, make_splits, score_panels
from coursekit.evaluation.splits import check_class_sizes, content_order, deal
from coursekit.models.stack import trouble_notes
from coursekit.parallel import run_chunks
from coursekit.report import Report

OPTIMISTIC = (
    "These AUCs are optimistic, because the subsets were chosen for having high ones. "
    "nested_search gives an honest estimate."
)


class Entry(NamedTuple):
    """A scored panel. Entries sort best first; a tie goes to the smaller, then the cheaper."""

    negated_auc: float
    size: int
    cost: float
    panel: tuple[int, ...]


class Findings(NamedTuple):
    """All that is kept of a search, however many panels it tried."""

    leaders: list[Entry]  # the best few of each size, best first
    frontier: list[Entry]  # those that no panel as cheap beats, cheapest first
    counts: Counter[str]


def _condense(entries: Iterable[Entry], top: int) -> tuple[list[Entry], list[Entry]]:
    leaders, frontier, places = list[Entry](), list[Entry](), Counter[int]()
    for entry in sorted(set(entries)):
        places[entry.size] += 1
        if places[entry.size] <= top:
            leaders.append(entry)
        if not frontier or entry.cost < frontier[-1].cost:
            frontier.append(entry)
    return leaders, frontier[::-1]


def _search_chunk(menu: Menu, panels: Array, splits: list[Split], top: int) -> Findings:
    aucs, counts = score_panels(menu, panels, splits)
    costs = menu.cost(panels)
    order = np.lexsort([costs, -aucs])
    keep = np.arange(len(order)) < top
    keep[1:] |= np.diff(np.minimum.accumulate(costs[order])) < 0
    entries = [
        Entry(-float(aucs[i]), panels.shape[1], float(costs[i]), tuple(panels[i].tolist()))
        for i in order[keep]
    ]
    return Findings(entries, [], Counter(counts | {"subsets": len(panels)}))


def explore(menu: Menu, splits: list[Split], top: int) -> Findings:
    """Score every panel, a chunk at a time, keeping only the best."""
    most = max(2**20 // (len(splits[0].learner.y) * (menu.sizes[-1] + 1)), 1)
    count = sum(-(-comb(len(menu.names), size) // most) for size in menu.sizes)
    chunks = ((menu, panels, splits, top) for panels in menu.chunks(most))
    kept, counts = list[Entry](), Counter[str]()
    for found in run_chunks(_search_chunk, chunks, count, "Searching subsets"):
        kept += found.leaders
        counts.update(found.counts)
        if len(kept) > 4 * top * len(menu.sizes) + 1000:
            kept = [entry for part in _condense(kept, top) for entry in part]
    return Findings(*_condense(kept, top), counts)


def deal_folds(y: Array, cv: int | None, repeats: int, rng: np.random.Generator) -> Array | None:
    """Fold numbers (repeats, n). Each fold needs both classes, so a small class means fewer."""
    if cv is None:
        return None
    check_count("cv", cv, least=2)
    check_count("repeats", repeats)
    folds = min(cv, int(y.sum()), int((1 - y).sum()))
    return np.array([deal(y, folds, rng) for _ in range(repeats)])


def design_folds(design: Design, cv: Any, repeats: int, rng: Seed) -> Array | None:
    """The folds of a search: those given, or ones that do not depend on the order of the rows."""
    if cv is None:
        return None
    y = design.y.astype(int)
    check_class_sizes(design.outcome.labels[y], 2, "Cross-validation")
    if np.ndim(cv) > 0:
        folds = np.array(cv, ndmin=2)
        check_same_rows(cv=folds.T, **{"the design": y})
        for row in folds:
            if len(set(row)) < 2 or not set(row[y == 0]) == set(row[y == 1]):
                raise ValueError("cv must give at least two folds, each with both classes in it.")
        return folds
    order = content_order(design.X, design.columns, y)
    dealt = deal_folds(y[order], cv, repeats, np.random.default_rng(rng))
    assert dealt is not None
    return dealt[:, np.argsort(order)]


def describe_folds(folds: Array | None) -> str:
    """How subsets were scored, in words."""
    if folds is None:
        return "training AUC"
    repeated = f", repeated {len(folds)} times" if len(folds) > 1 else ""
    return f"mean test AUC over {len(np.unique(folds[0]))} folds{repeated}"


@dataclass(frozen=True, eq=False, repr=False)
class SubsetSearch(Report):
    """The best subsets found. Their AUCs are optimistic; see `nested_search`."""

    method: str
    design: Design
    menu: Menu
    folds: Array | None  # (repeats, n): the fold of each row used
    findings: Findings
    top: int

    def _tabulate(self, entries: list[Entry]) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "features": [tuple(self.menu.names[j] for j in e.panel) for e in entries],
                "auc": [-entry.negated_auc for entry in entries],
            }
        )
        return table if self.menu.costs is None else table.assign(cost=[e.cost for e in entries])

    @property
    def table(self) -> pd.DataFrame:
        """The best subsets, best first: features, auc (optimistic), and cost if there are costs."""
        return self._tabulate(self.findings.leaders[: self.top])

    @property
    def best(self) -> list[str]:
        """The features of the winner."""
        return [self.menu.names[j] for j in self.findings.leaders[0].panel]

    @property
    def by_size(self) -> pd.DataFrame:
        """The winner of each size."""
        winners = dict(sorted({e.size: e for e in reversed(self.findings.leaders)}.items()))
        return self._tabulate(list(winners.values())).set_axis(pd.Index(winners, name="size"))

    @property
    def by_cost(self) -> pd.DataFrame:
        """The winner for any budget: each row beats every cheaper subset."""
        if self.menu.costs is None:
            raise ValueError("This search had no costs=.")
        return self._tabulate(self.findings.frontier)

    @property
    def frequencies(self) -> pd.Series:
        """In how many of the subsets of `table` each feature appears."""
        uses = [j for entry in self.findings.leaders[: self.top] for j in entry.panel]
        counts = np.bincount(uses, minlength=len(self.menu.names))
        return pd.Series(counts, self.menu.names, name="subsets")

    @property
    def n_subsets(self) -> int:
        """The number of subsets that were scored."""
        return self.findings.counts["subsets"]

    @property
    def n_separated(self) -> int:
        """The number of fits in which the classes were separated."""
        return self.findings.counts["separated"]

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        counts = self.findings.counts
        title = (
            f"{self.method} of {counted(self.n_subsets, 'subset')}, by {describe_folds(self.folds)}"
        )
        table = self.table.rename(columns={"auc": "auc (optimistic)"})
        table = table.assign(features=table["features"].map(", ".join)).rename(lambda i: i + 1)
        trouble = trouble_notes(counts["separated"], counts["collinear"], counts["fits"])
        return title, table, [OPTIMISTIC, *self.design.notes(), *trouble]


def search_subsets(
    X: Any,
    y: Any,
    size: Any = None,
    top: int = 5,
    *,
    event: Any = None,
    cv: Any = 5,
    repeats: int = 1,
    costs: Any = None,
    budget: float | None = None,
    limit: float = MOST_FITS,
    rng: Seed = 0,
) -> SubsetSearch:
    """Fit a logistic model to every subset of the features, and keep those of highest AUC.

    Parameters
    ----------
    X, y
        Features and labels, or a formula and a table. A factor counts as one feature.
    size
        A number of features, or several, such as range(1, 5). Without it, 1 to 3.
    top
        How many subsets to keep.
    cv, repeats
        The number of stratified folds, which all subsets share, or the fold of each row used.
        None ranks by training AUC. There are never more folds than rows in the smaller class.
        Folds are dealt by the rows' values, so that their order does not matter; to compare
        searches over different columns, pass one's `.folds` to the other.
    costs, budget
        The cost of each feature, by name or in order, and the most that a subset may cost.
    limit
        The most fits allowed, where a fit to more than 1,000 rows counts in proportion.

    Examples
    --------
    >>> import coursekit as ck
    >>> wdbc = ck.load("wdbc")
    >>> search_subsets(wdbc.iloc[:, :10], wdbc["diagnosis"], 2, event="malignant", cv=None).best
    ['texture_mean', 'concave_points_mean']
    """
    check_count("top", top)
    design = make_design(X, y, event)
    menu, folds = (
        make_menu(design.encoder, size, costs, budget),
        design_folds(design, cv, repeats, rng),
    )
    menu.check_work(1 if folds is None else len(folds) * len(set(folds[0])), len(design.y), limit)
    findings = explore(menu, make_splits(design.X, design.y, folds), top)
    return SubsetSearch(
        "Search", design, menu, folds if folds is None else frozen(folds), findings, top
    )


def forward_selection(
    X: Any, y: Any, size: int, *, event: Any = None, cv: Any = 5, repeats: int = 1, rng: Seed = 0
) -> SubsetSearch:
    """Add, `size` times, the feature that raises the AUC most; `by_size` shows the path.

    The arguments, and with them the folds, are those of `search_subsets`.
    """
    check_count("size", size)
    design = make_design(X, y, event)
    menu, folds = make_menu(design.encoder, size), design_folds(design, cv, repeats, rng)
    splits, path, counts = make_splits(design.X, design.y, folds), list[Entry](), Counter[str]()
    for _ in range(size):
        chosen = path[-1].panel if path else ()
        panels = np.array([sorted([*chosen, j]) for j in range(len(menu.names)) if j not in chosen])
        found = _search_chunk(menu, panels, splits, top=1)
        path.append(found.leaders[0])
        counts.update(found.counts)
    findings = Findings(path[::-1], [], counts)
    return SubsetSearch("Forward selection", design, menu, folds, findings, size)
