"""Laplace's normal approximation to the posterior of the coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coursekit.common import Array, check_positive, frozen
from coursekit.data.design import Design, make_design
from coursekit.evaluation.panels import Learner
from coursekit.models.likelihood import Problems
from coursekit.models.newton import solve
from coursekit.report import Report


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Report):
    """N(mode, precision⁻¹), intercept first."""

    design: Design
    mode: Array  # (p,)
    precision: Array  # (p, p): H = X′WX + αI at the mode
    log_evidence: float
    scaling: Array  # the centre and spread of each feature, (2, k)

    @property
    def covariance(self) -> Array:
        """The inverse of the precision."""
        return np.linalg.inv(self.precision)

    def _parts(self) -> tuple[str, pd.DataFrame, list[str]]:
        columns = {"mode": self.mode, "sd": np.sqrt(np.diag(self.covariance))}
        table = pd.DataFrame(columns, ["Intercept", *self.design.columns])
        plain = (self.scaling == [[0], [1]]).all()
        note = f"Features {'as given' if plain else 'standardised'}; "
        note += f"log evidence {self.log_evidence:.3f}."
        return "Laplace posterior", table, [note, *self.design.notes()]


def laplace_posterior(
    X: Any,
    y: Any,
    *,
    event: Any = None,
    precision: float = 1.0,
    prior_mean: Any = 0.0,
    standardise: bool = True,
) -> Posterior:
    """The posterior under the prior N(prior_mean, I / precision), which includes the intercept.

    Features are standardised (divisor n) unless `standardise` is False.
    """
    check_positive("precision", precision)
    design = make_design(X, y, event)
    learner, p = Learner.of(design.X, design.y), len(design.columns) + 1
    mean = np.asarray(prior_mean, dtype=float)
    if mean.shape not in ((), (p,)) or not np.isfinite(mean).all():
        raise ValueError(f"prior_mean must be one number, or {p} with the intercept first.")
    Z = learner.Z if standardise else np.vstack([np.ones(len(design.y)), design.X.T])
    scaling = [learner.centre, learner.spread] if standardise else [np.zeros(p - 1), np.ones(p - 1)]
    problems = Problems(Z, design.y, precision=precision, prior_mean=mean)
    solution = solve(problems, np.zeros((1, p)))
    if not solution.converged[0]:
        raise ValueError("The posterior mode was not found. Standardise the features.")
    [value], _, [H] = problems.evaluate(solution.coef)
    evidence = value + (p * np.log(precision) - np.linalg.slogdet(H).logabsdet) / 2
    return Posterior(
        design, frozen(solution.coef[0]), frozen(H), float(evidence), np.array(scaling)
    )


def normal_divergence(change: Array, H0: Array, H1: Array) -> Array:
    """½[tr(H₁H₀⁻¹) − p + d′H₁d + log det H₀ − log det H₁], for stacks of precisions."""
    ratio = np.linalg.solve(H0, H1)
    shift = np.vecdot(change, (H1 @ change[..., None])[..., 0])
    trace = ratio.trace(axis1=-2, axis2=-1) - change.shape[-1]
    return (trace + shift - np.linalg.slogdet(ratio).logabsdet) / 2


def kl_divergence(before: Posterior, after: Posterior) -> float:
    """The Kullback–Leibler divergence E[log before − log after], averaged over `before`."""
    if before.design.columns != after.design.columns or not np.allclose(
        before.scaling, after.scaling, atol=0
    ):
        raise ValueError(
            "The posteriors are not of the same coefficients. Standardise the features once, "
            "yourself, and pass standardise=False to both."
        )
    return float(normal_divergence(after.mode - before.mode, before.precision, after.precision))
