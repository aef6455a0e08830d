"""Laplace's normal approximation to the posterior of the coefficients."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit._shared import Array, Features, Label, Result, Rows, Table, check_positive, read_only
from coursekit.data.design import Design, make_design
from coursekit.models import standardisation
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Result):
    """N(mode, precision⁻¹), intercept first."""

    design: Design
    mode: Array  # (p,)
    precision: Array  # (p, p): H = X′WX + τI at the mode
    log_evidence: float
    standardised: bool

    @property
    def covariance(self) -> Array:
        """The inverse of the precision."""
        return np.linalg.inv(self.precision)

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        columns = {"mode": self.mode, "sd": np.sqrt(np.diag(self.covariance))}
        table = pd.DataFrame(columns, ["Intercept", *self.design.columns])
        note = f"Features {'standardised' if self.standardised else 'as given'}; "
        note += f"log marginal likelihood {self.log_evidence:.3f}."
        return "Laplace posterior", table, [note, *self.design.notes()]


def laplace_posterior(
    X: Features,
    y: Rows | None = None,
    *,
    data: Table | None = None,
    event: Label = None,
    precision: float = 1.0,
    prior_mean: ArrayLike = 0.0,
    standardise: bool = True,
) -> Posterior:
    """Approximate the posterior of the coefficients by a normal distribution (Laplace).

    Parameters
    ----------
    X : str, DataFrame or array of shape (n, k)
        A formula such as "y ~ x1 + x2", or the features.
    y : array of shape (n,), or DataFrame
        The class labels; after a formula, the table.
    data : DataFrame, optional
        The table for a formula, if it is not given as `y`.
    event : label, optional
        The label of class 1. Needed unless the labels are 0/1 or boolean.
    precision : float
        The precision τ of the normal prior on each coefficient.
    prior_mean : float or array of shape (k + 1,)
        The mean of the prior, intercept first.
    standardise : bool
        Whether to standardise the features first, with divisor n.

    Returns
    -------
    Posterior
        With `.mode`, `.precision`, `.covariance` and `.log_evidence`.

    Examples
    --------
    >>> import coursekit as ck
    >>> X, y = ck.LogisticPopulation([0, 1, 0.5]).draw(200, rng=1)
    >>> ck.sample_size.laplace_posterior(X, y).mode.round(2).tolist()
    [-0.26, 0.93, 0.53]
    """
    check_positive("precision", precision)
    design = make_design(X, y, data, event)
    if not design.encoder.intercept:
        raise ValueError("This posterior is for a model with an intercept.")
    p = len(design.columns) + 1
    mean = np.asarray(prior_mean, dtype=float)
    if mean.shape not in ((), (p,)) or not np.isfinite(mean).all():
        raise ValueError(f"prior_mean must be one number, or {p} with the intercept first.")
    Z = standardisation.standardise(design.X).Z
    if not standardise:
        Z[1:] = design.X.T
    objective = Objective(Z, design.y, precision=precision, prior_mean=mean)
    solution = solve(objective, np.zeros((1, p)))
    if not solution.converged[0]:
        raise ValueError("The posterior mode was not found. Standardise the features.")
    [value], _, [H] = objective.evaluate(solution.coef)
    evidence = value + (p * np.log(precision) - np.linalg.slogdet(H).logabsdet) / 2
    return Posterior(
        design, read_only(solution.coef[0]), read_only(H), float(evidence), standardise
    )


def normal_divergence(change: Array, H0: Array, H1: Array) -> Array:
    """½[tr(H₁H₀⁻¹) − p + d′H₁d + log det H₀ − log det H₁], for stacks of precisions."""
    ratio = np.linalg.solve(H0, H1)
    shift = np.vecdot(change, (H1 @ change[..., None])[..., 0])
    trace = ratio.trace(axis1=-2, axis2=-1) - change.shape[-1]
    return (trace + shift - np.linalg.slogdet(ratio).logabsdet) / 2
