"""The whole plan in one call."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import (
    Label,
    Seed,
    as_list,
    check_count,
    check_kind,
    check_share,
    listed,
    seeds,
    write_atomically,
)
from coursekit.data.columns import tidy
from coursekit.data.outcome import as_pandas
from coursekit.data.tables import read_table
from coursekit.planning.analysis import Analysis, Source
from coursekit.planning.headline import headline
from coursekit.planning.pilot import analyse_pilot
from coursekit.planning.plausible import stated_population
from coursekit.planning.screening import Screened, screen
from coursekit.planning.sizing import Targets, needed_sizes
from coursekit.planning.study import Need, Study
from coursekit.selection.search_space import affordable

DATES: dict[str, Any] = {"day_first": True}  # dates are left out, so either order will do
MAX_PARAMETERS = 100


class Plan(Analysis):
    """The analysis with its report, as which it shows in a notebook."""

    @property
    def recommendation(self) -> str:
        """The recommendation and its cautions, in a few sentences."""
        return " ".join(headline(self))

    @cached_property
    def html(self) -> str:
        """The report, as one self-contained page."""
        from coursekit.planning.report import report  # matplotlib is slow to import

        return report(self)

    def save(self, path: str | Path) -> None:
        """Write the report."""
        write_atomically(Path(path), self.html)

    def __repr__(self) -> str:
        return self.recommendation

    def _repr_html_(self) -> str:
        look = "width: 100%; height: 640px; border: 1px solid #ccc"
        frame = f'<iframe title="Study plan" sandbox style="{look}" srcdoc="{escape(self.html)}">'
        return f"<div>{frame}</iframe></div>"


def plan(
    table: str | Path | pd.DataFrame | None = None,
    outcome: str | None = None,
    event: Label = None,
    *,
    formula: str | None = None,
    include: Iterable[str] = (),
    size: int | None = None,
    costs: str | Path | Mapping[str, float] | None = None,
    budget: float | None = None,
    exclude: Iterable[str] = (),
    keep: Iterable[str] = (),
    prevalence: float | None = None,
    auc: float | None = None,
    parameters: int | None = None,
    dropout: float = 0.0,
    slope_error: float = 0.15,
    auc_lost: float = 0.01,
    risk_error: float = 0.05,
    assurance: float = 0.8,
    rng: Seed = 0,
    **reading: object,
) -> Plan:
    """Choose features and a sample size from a pilot table, or a size from published figures.

    Parameters
    ----------
    table : str, Path or DataFrame, optional
        The pilot, with one row for each patient. Without it, give `prevalence`, `auc` and
        `parameters`.
    outcome : str, optional
        The column of classes. A formula names it too.
    event : label, optional
        The class to predict. With more than two classes it is set against all the rest; without it,
        each pair is analysed.
    formula : str, optional
        Your own model, such as "disease ~ age + sex". Nothing is then searched.
    include : list of str
        Features that every panel must have.
    size : int, optional
        The most features in a panel: 3 more than are included, or fewer in a very large table.
    costs : mapping or file, optional
        The cost of each feature; a file has two columns.
    budget : float, optional
        The most that one subset may cost.
    exclude : list of str
        Columns to leave out.
    keep : list of str
        Columns to use although they look like identifiers, reveal the outcome or lack many values.
    prevalence : float, optional
        The share of events in the study to come; that of the pilot unless given.
    auc : float, optional
        Without a pilot, the AUC (C statistic) that is expected.
    parameters : int, optional
        Without a pilot, the number of slopes in the model.
    dropout : float
        The share of patients who will be lost to follow-up.
    slope_error : float
        The target for the distance of the calibration slope from 1.
    auc_lost : float
        The target for the AUC lost against the best model.
    risk_error : float
        The target for the mean absolute error of the predicted risk.
    assurance : float
        The share of studies that must meet all three targets.
    rng : int or numpy.random.Generator
        The source of the random numbers.
    **reading : dict
        Arguments for `read_table`.

    Returns
    -------
    Plan
        With `.recommendation`, `.n`, `.events`, `.features` and `.save(path)`. A notebook shows
        its report.

    Examples
    --------
    >>> import coursekit as ck
    >>> pilot = ck.GaussianPopulation([0, 0], [2, 0]).sample(60, rng=1)
    >>> ck.plan(pilot, "y", size=1).features
    ['x1']
    >>> ck.plan(prevalence=0.2, auc=0.8, parameters=5).n is not None
    True
    """
    targets = Targets(auc_lost, risk_error, slope_error, assurance)
    for name, value in vars(targets).items():
        check_share(name, value)
    if prevalence is not None:
        check_share("prevalence", prevalence)
    if dropout != 0:
        check_share("dropout", dropout)
    if rng is None or isinstance(rng, np.random.Generator):
        rng = seeds(rng, 1)[0]  # the report prints a number that reproduces it
    check_count("The seed", rng, least=0)

    search: dict[str, Any] = {"include": as_list(include), "size": size}
    search |= {"costs": costs, "budget": budget}
    columns: dict[str, Any] = {"outcome": outcome, "event": event, "formula": formula}
    columns |= {"exclude": as_list(exclude), "keep": as_list(keep)}
    figures = {"auc": auc, "parameters": parameters}
    options = columns | search | {"prevalence": prevalence} | figures
    options |= {"dropout": dropout, **vars(targets), "rng": rng, **reading}
    if table is None:
        _refuse(columns | search | reading, "needs a pilot table")
        return Plan(options, None, _without_pilot(targets, options))
    _refuse(figures, "is for a plan without a pilot")
    if formula is not None:
        check_kind("formula", formula, str, "text")
        _refuse(search, "is for a search, but a formula fixes the model")
    elif outcome is None:
        raise ValueError("Name the column of classes with outcome=, or give formula=.")

    frame, source = _read(table, reading)
    screened = screen(frame, include=search["include"], **columns)
    prices = None
    if costs is not None:
        prices = _costs(costs, list(screened.features), reading.get("encoding"))
        screened = _within_budget(screened, prices, budget)
        options["costs"] = costs if isinstance(costs, str | Path) else prices
    return Plan(options, *analyse_pilot(screened, prices, targets, options, source))


def _refuse(options: Mapping[str, Any], reason: str) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, list) and not value):
            raise ValueError(f"{name}= {reason}.")


def _read(table: Any, reading: dict[str, Any]) -> tuple[pd.DataFrame, Source]:
    """The table, from a file or as it was given."""
    table = as_pandas(table)
    check_kind("table", table, pd.DataFrame | str | Path, "a file or a DataFrame")
    if isinstance(table, pd.DataFrame):
        _refuse(reading, "is not an option of plan, unless the table is a file")
        return table, Source(None, table.shape, [])
    with warnings.catch_warnings(record=True, action="always") as caught:
        frame = read_table(table, **DATES | reading)
    notes = [str(each.message) for each in caught if each.category is UserWarning]
    return frame, Source(Path(table).name, frame.shape, notes)


def _without_pilot(targets: Targets, options: dict[str, Any]) -> Study:
    prevalence, auc, parameters = (options[name] for name in ("prevalence", "auc", "parameters"))
    if None in (prevalence, auc, parameters):
        raise ValueError("Give a pilot table, or else all of prevalence=, auc= and parameters=.")
    check_count("parameters", parameters)
    check_share("auc", auc)
    if not 0.51 <= auc <= 0.999 or parameters > MAX_PARAMETERS:
        raise ValueError(
            f"A plan takes an AUC from 0.51 to 0.999 and up to {MAX_PARAMETERS} parameters, "
            f"but these are {auc:g} and {parameters}."
        )
    population = stated_population(auc, prevalence, parameters)
    need = Need(population, auc, prevalence, *needed_sizes(population, targets, options["rng"]))
    return Study(need, targets, min(prevalence, 1 - prevalence), options["dropout"], options["rng"])


def _within_budget(screened: Screened, prices: dict[str, float], budget: float | None) -> Screened:
    """Note the features that no panel can afford."""
    if budget is None:
        return screened
    fixed = sum(prices[name] for name in screened.included)
    dear = {
        name: f"a panel with it costs at least {fixed + price:g}, and the budget is {budget:g}"
        for name, price in prices.items()
        if name not in screened.included and not affordable(fixed + price, budget)
    }
    if len(dear) == len(prices):  # the search will say what the cheapest costs
        return screened
    features = screened.features.drop(columns=list(dear))
    return replace(screened, features=features, left_out=screened.left_out | dear)


def _costs(costs: Any, features: list[str], encoding: Any) -> dict[str, float]:
    if isinstance(costs, str | Path):
        table = read_table(costs, encoding=encoding)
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
