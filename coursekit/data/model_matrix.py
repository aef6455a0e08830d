"""Running a parsed formula on a table, for fitting and for new rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.utils.stateful_transforms import stateful_eval

from coursekit._shared import Array, listed
from coursekit.data.formula import COUNTS, Parsed
from coursekit.data.transforms import FUNCTIONS


@dataclass(frozen=True, eq=False)
class Recipe:
    """A formula with the user's names that it needs, and what it learned from the training rows."""

    formula: Parsed
    names: Mapping[str, Any]
    spec: Any = None  # formulaic's record of levels, knots and means
    probe: tuple[pd.DataFrame, Array] | None = None  # a few training rows, and their matrix

    def _aliased(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns=self.formula.aliases).reset_index(drop=True)

    def outcome(self, table: pd.DataFrame) -> Any:
        """The left-hand side on each row: a column, or an expression such as I(count > 0)."""
        outcome = self.formula.outcome
        if outcome.eval_method.value == "lookup":
            return table[self.formula.outcome_names[0]].to_numpy()
        try:
            scope = {**FUNCTIONS, **self.names, **self._aliased(table)}
            return np.asarray(stateful_eval(outcome.expr, scope, None, None, None))
        except Exception as problem:
            name = self.formula.shown[outcome.expr]
            raise ValueError(
                f"The outcome {name} cannot be computed: {problem}. {COUNTS}"
            ) from None

    def _run(self, table: pd.DataFrame) -> Any:
        formula = self.formula
        terms = self.spec or type(formula.terms)(
            [*formula.terms, *(Term([each]) for each in formula.offsets)], _ordering="none"
        )
        options = {
            "context": FUNCTIONS | dict(self.names),
            "output": "numpy",
            "na_action": "ignore",
        }
        try:
            # check_finite names the column where a transform fails, which NumPy's warning does not.
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)
                return terms.get_model_matrix(self._aliased(table), **options)
        except DataMismatchWarning:
            states = getattr(self.spec, "encoder_state", {}).items()
            known = "; ".join(
                f"{formula.shown[code]} knows {listed(state['categories'])}"
                for code, (_, state) in states
                if "categories" in state
            )
            reason = known or "it is not among the levels that the formula lists"
            raise ValueError(
                f"The rows hold a level that was not seen in fitting: {reason}."
            ) from None
        except FormulaicError as problem:
            raise ValueError(
                f"The formula cannot be computed. {self._shown(str(problem))}"
            ) from None

    def _shown(self, text: str) -> str:
        for code in sorted(self.formula.shown, key=len, reverse=True):
            text = text.replace(code, self.formula.shown[code])
        return text

    def fitted(self, table: pd.DataFrame) -> tuple["Recipe", Array]:
        """The recipe for new rows, and the matrix of these: features, then offsets."""
        matrix = self._run(table)
        recipe = replace(self, spec=matrix.model_spec)
        X = np.array(matrix, dtype=float)[:, recipe.intercept :]
        rows = np.linspace(0, len(X) - 1, 3).astype(int)
        probe = (table.iloc[rows], X[rows]) if self.formula.functions else None
        return replace(recipe, probe=probe), X

    @property
    def intercept(self) -> bool:
        """Whether the model has one."""
        return any(term.degree == 0 for term in self.spec.terms)

    def terms(self) -> dict[tuple[str, ...], list[str]]:
        """The names of the columns of each term, by the names of its factors. Offsets come last."""

        def parts(factors: list[Factor]) -> tuple[str, ...]:
            return tuple(self.formula.shown[factor.expr] for factor in factors)

        structure = (row for row in self.spec.structure if row.term.degree)
        return {parts(row.term.factors): list(map(self._shown, row.columns)) for row in structure}

    @cached_property
    def _is_row_by_row(self) -> bool:
        """Whether a few training rows, on their own, get the values that they had in fitting."""
        if not self.probe:
            return True
        rows, expected = self.probe
        again = np.array(self._run(rows), dtype=float)[:, self.intercept :]
        return np.allclose(again, expected, 1e-9, 1e-9 * np.abs(expected).max(initial=0))

    def __call__(self, table: pd.DataFrame) -> Array:
        """The matrix of new rows."""
        if not self._is_row_by_row:
            raise ValueError(
                "The formula computes something from all the rows together, such as their "
                "mean, so it would give new rows other values. Use center() or scale(), or "
                "put a fixed number in its place."
            )
        return np.array(self._run(table), dtype=float)[:, self.intercept :]
