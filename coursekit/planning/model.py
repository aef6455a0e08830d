"""The model on one pair's chosen panel: checked, fitted, and corrected for optimism."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import expit

from coursekit._shared import Array
from coursekit.data.design import Design
from coursekit.data.encoding import Encoder, plain_encoder
from coursekit.evaluation.calibration import Calibration, calibration
from coursekit.evaluation.optimism import optimism_corrected
from coursekit.evaluation.roc import auc_interval, mann_whitney
from coursekit.models.estimate import estimate
from coursekit.models.logistic import LogisticFit
from coursekit.models.separation import SeparationError
from coursekit.models.solver.links import LOGIT
from coursekit.models.standardisation import standardise
from coursekit.planning.terms import (
    Term,
    curves,
    independent_columns,
    interactions,
    missing_terms,
    with_terms,
)
from coursekit.selection.nested import NestedSearch
from coursekit.selection.panels import fit_panel
from coursekit.selection.search_space import make_search_space

MAX_VARIANCE_RATIO = 2  # more than this comes from one or two rows


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fit, with what it takes to make its columns and to judge it."""

    fit: LogisticFit
    table: pd.DataFrame  # the features, in the rows of the fit
    encoder: Encoder  # of all the candidates
    columns: Array  # those of the encoder that the fit uses
    redundant: list[str]  # columns of the panel that repeat others in these rows
    found: list[Term]  # by the check; they are in the model unless the user typed it
    log_odds: Array  # of each row, from a model that was made without it
    corrected: dict[str, float]  # auc, slope and brier
    correction: str  # the method

    @property
    def auc(self) -> float:
        """The AUC to quote."""
        return self.corrected["auc"]

    @cached_property
    def auc_limits(self) -> tuple[float, float]:
        """A 95% interval: that of the pooled cross-validated AUC, moved to the AUC quoted."""
        pooled = auc_interval(self.fit.design.y, self.log_odds)
        shift = self.auc - pooled.auc
        return max(pooled.lower + shift, 0), min(pooled.upper + shift, 1)

    @property
    def apparent(self) -> dict[str, float]:
        """The performance on the rows of the fit."""
        return _performance(self.fit.design.y, self.fit.log_odds())

    @property
    def variance_ratio(self) -> float:
        """The sandwich variance of the estimates over the model's own, if that is above 1.

        A wrong form makes the estimates vary more than simulations from the model do. This is the
        larger of the ratio for all the coefficients and that for the calibration slope. The latter
        is raised by its standard error, since a small pilot often lacks the rows that matter most.
        """
        t = self.fit.log_odds()
        Z, variances = standardise(self.fit.design.X).Z, expit(t) * expit(-t)
        spreads = np.vecdot(Z.T @ np.linalg.pinv((Z * variances) @ Z.T), Z.T)
        squares = (self.fit.design.y - expit(t)) ** 2
        overall = squares / np.maximum(1 - variances * spreads, 0.2) @ spreads / len(Z)
        distances = (t - np.average(t, weights=variances)) ** 2
        slope = squares @ distances / (variances @ distances)
        error = np.linalg.norm((squares - slope * variances) * distances) / (variances @ distances)
        return float(np.clip(max(overall, slope + error), 1, MAX_VARIANCE_RATIO))

    @property
    def calibration(self) -> Calibration:
        """Of the cross-validated predictions."""
        groups = int(np.clip(len(self.log_odds) // 25, 3, 10))
        return calibration(self.fit.design.y, log_odds=self.log_odds, groups=groups)


def _performance(y: Array, log_odds: Array) -> dict[str, float]:
    calibrated, slope = calibration(y, log_odds=log_odds), np.nan
    with suppress(ValueError):  # the predictions are in perfect order, or all equal
        slope = calibrated.slope
    return {"auc": float(mann_whitney(y, log_odds)), "slope": slope, "brier": calibrated.brier}


def _fit(design: Design, columns: Array) -> LogisticFit:
    """Maximum likelihood on some columns, or Firth's estimate if they separate the classes."""
    place = {j: i for i, j in enumerate(columns.tolist())}
    terms = {t: [place[j] for j in js if j in place] for t, js in design.encoder.terms.items()}
    encoder = plain_encoder(design.columns[j] for j in columns)
    encoder = replace(encoder, terms={term: tuple(js) for term, js in terms.items() if js})
    design = replace(design, X=design.X[:, columns], encoder=encoder)
    try:
        return LogisticFit(design, estimate(design, LOGIT, firth=False))
    except SeparationError:
        return LogisticFit(design, estimate(design, LOGIT, firth=True))


def _validate(design: Design, nested: NestedSearch, added: list[Term]) -> tuple[float, Array]:
    """The nested AUC and log-odds, when each fold's winner gets the terms of its features."""
    if not added:
        return nested.auc, nested.log_odds
    space, log_odds, aucs = make_search_space(design.encoder, 1), np.empty(len(design.y)), []
    for fold, winner in enumerate(nested.winners):
        names, test = {space.names[j] for j in winner.panel}, nested.folds == fold
        names |= {term.label for term in added if names.issuperset(term.features)}
        panel = [j for j, name in enumerate(space.names) if name in names]
        model = fit_panel(space, panel, design.X[~test], design.y[~test])
        log_odds[test] = model.log_odds(design.X[test])
        aucs.append(float(mann_whitney(design.y[test], log_odds[test])))
    return fmean(aucs), log_odds


def build_model(
    table: pd.DataFrame,
    rows: Array,
    best: list[str],
    validations: Sequence[NestedSearch],
    typed: bool,
    seed: int,
) -> Model | None:
    """Check the panel for missing terms, add them unless it was `typed`, and fit it."""
    design = validations[0].design
    features = table if typed else table[best]
    X = design.X[:, [j for name in best for j in design.encoder.terms[name]]]
    tried = [*curves(features[rows]), *interactions(features)]
    found = missing_terms(X, design.y, table[rows], tried)
    added = [] if typed else found
    X = np.hstack([design.X, *(term.columns(table[rows]) for term in added)])
    design = replace(design, X=X, encoder=with_terms(design.encoder, added))

    names = dict.fromkeys([*best, *(term.label for term in added)])
    wanted = np.array([j for name in names for j in design.encoder.terms[name]])
    columns = wanted[independent_columns(X[:, wanted])]
    if not len(columns):
        return None
    fit, redundant = _fit(design, columns), [design.columns[j] for j in wanted if j not in columns]

    aucs, log_odds = zip(*(_validate(design, each, added) for each in validations), strict=True)
    corrected = _performance(design.y, log_odds[0]) | {"auc": fmean(aucs)}
    searched = validations[0].searches[0].subsets > 1
    correction = "nested cross-validation" if searched else "cross-validation"
    if typed and not fit.firth:
        with suppress(ValueError):  # the predictions are all equal
            corrected = optimism_corrected(fit, rng=seed).corrected.to_dict()
            correction = "the bootstrap"
    return Model(
        fit,
        table[rows],
        design.encoder,
        columns,
        redundant,
        found,
        log_odds[0],
        corrected,
        correction,
    )
