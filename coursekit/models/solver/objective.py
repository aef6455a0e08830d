"""The log-likelihood of a stack of binomial regressions, with its gradient and curvature.

Features lie along rows here, X being (p, n), so that every inner loop runs over the n
observations, which are contiguous in memory.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coursekit._shared import Array
from coursekit.models.solver.linear import identity, inverse_and_log_det
from coursekit.models.solver.links import LOGIT, Link
from coursekit.models.solver.products import DenseProducts, SparseProducts, tabulate

BLOCK = 2**15  # numbers in one working array: a few such arrays fit the processor's cache


@dataclass(frozen=True, eq=False)
class Objective:
    """The log-likelihoods of m binomial regressions, perhaps with a prior or Firth's penalty.

    For the logit link, with pᵢ = 1 / (1 + exp(−xᵢ′β)) and W = diag(pᵢ (1 − pᵢ)):

        log-likelihood   ℓ(β) = Σ yᵢ log pᵢ + (1 − yᵢ) log(1 − pᵢ)
        score            ∂ℓ/∂β = X′(y − p)
        Hessian          ∂²ℓ/∂β∂β′ = −X′WX

    `_evaluate_block` computes the three. What the m members share is given without the first axis.
    """

    X: Array  # (p, n) or (m, p, n)
    y: Array  # (n,) or (m, n)
    weights: Array | None = None  # (n,) or (m, n): how many times each row counts
    link: Link = LOGIT
    precision: float = 0.0  # of an independent normal prior on every coefficient
    prior_mean: Any = 0.0
    firth: bool = False
    free: Array | None = None  # (m, p, p): projects on the directions in which β may move
    offset: Array | None = None  # (n,): added to every member's linear predictor
    products: DenseProducts | SparseProducts | None = None  # set by with_products
    scoring: bool = False  # whether Firth's curvature is only approximated; set by `solve`

    def proves_separation(self, value: Array) -> Array:
        """A row on the wrong side costs at least log 2, so a higher log-likelihood has none."""
        return value > (-0.69 if self.offset is None else np.inf)

    def take(self, members: Any) -> "Objective":
        """Some of the members."""
        own = {}
        for name, stacked in ("X", 3), ("y", 2), ("weights", 2), ("free", 3):
            array = getattr(self, name)
            if array is not None and array.ndim == stacked:
                own[name] = array[members]
        return Objective(**vars(self) | own)

    def linear_predictor(self, coef: Array, rows: slice = slice(None)) -> Array:
        """Each member's x′β, with the offset."""
        t = predictor(coef, self.X[..., rows])
        return t if self.offset is None else t + self.offset[rows]

    def with_products(self) -> "Objective":
        """Tabulate xᵢxⱼ for a shared X, so that one matrix product gives every X′WX."""
        if self.X.ndim == 3 or self.products is not None:
            return self
        return replace(self, products=tabulate(self.X))

    def evaluate(self, coef: Array) -> tuple[Array, Array, Array]:
        """The objective (m,), its gradient (m, p) and minus its Hessian (m, p, p) at `coef`."""
        m, p = coef.shape
        width = max(BLOCK // m if m > 1 else 4 * BLOCK // p, 512, p * p if m > 1 else 0)
        value, gradient, curvature = self._evaluate_block(coef, slice(0, width))
        for first in range(width, self.X.shape[-1], width):
            more = self._evaluate_block(coef, slice(first, first + width))
            value, gradient, curvature = value + more[0], gradient + more[1], curvature + more[2]
        if self.precision:
            value -= self.precision * ((coef - self.prior_mean) ** 2).sum(axis=1) / 2
            gradient -= self.precision * (coef - self.prior_mean)
            curvature += self.precision * identity(p)
        if self.scoring:
            return self._with_firth_scoring(coef, value, gradient, curvature)
        if self.firth:
            return self._with_firth_penalty(coef, value, gradient, curvature)
        return value, gradient, curvature

    def information(self, coef: Array) -> Array:
        """The expected information X′WX of each member, at its row of `coef`."""
        plain = replace(self, firth=False) if self.firth else self
        if self.link is not LOGIT:  # the expected curvature is the observed one at y = p
            plain = replace(plain, y=self.link.probability(self.linear_predictor(coef)))
        return plain.evaluate(coef)[2]

    def _evaluate_block(self, coef: Array, rows: slice) -> tuple[Array, Array, Array]:
        """The log-likelihood, the score and minus the Hessian, summed over some rows."""
        X, y = self.X[..., rows], self.y[..., rows]
        weights: Any = None if self.weights is None else self.weights[..., rows]
        only_weights_differ = weights is not None and (X.ndim, y.ndim, weights.ndim) == (2, 1, 2)
        if only_weights_differ and (coef == coef[0]).all():  # refits start from one place
            coef = coef[:1]
        # For each row: ℓᵢ, yᵢ − pᵢ and pᵢ (1 − pᵢ), or the probit link's counterparts.
        loglik, residual, curvature = self.link.terms(self.linear_predictor(coef, rows), y)
        if weights is None:
            log_likelihood = np.add.reduce(loglik, axis=1)
        else:
            log_likelihood = np.vecdot(loglik, weights)
            residual, curvature = residual * weights, curvature * weights
        score = predictor(residual, X.mT)  # X′(y − p)
        return log_likelihood, score, self._gram(curvature, rows)

    def _gram(self, w: Array, rows: slice = slice(None)) -> Array:
        """X′WX for each row of weights w."""
        X = self.X[..., rows]
        if self.products is not None:
            return self.products.gram(w, rows)
        if X.shape[-2] > 8:  # a matrix times its own transpose takes half the work
            half = X * np.sqrt(np.abs(w))[:, None]
            return half @ half.mT
        return (X * w[:, None]) @ X.mT

    def _with_firth_scoring(
        self, coef: Array, value: Array, gradient: Array, information: Array
    ) -> tuple[Array, Array, Array]:
        """Add Firth's penalty and its gradient, with the leverages h held fixed in the curvature.

        That gives X′W(1 + h)X in np² operations, where the true curvature takes np³.
        """
        t = self.linear_predictor(coef)
        _, half_less_p, variance = LOGIT.terms(t, np.array(0.5))
        w = variance if self.weights is None else variance * self.weights
        inverse, log_det = inverse_and_log_det(information)
        if self.products is None:
            q = np.einsum("...jn,...jn->...n", inverse @ self.X, self.X)
        else:
            q = self.products.forms(inverse)
        h = np.clip(w * q, 0, 1)
        slope = predictor(h * half_less_p, self.X.mT)
        return value + log_det / 2, gradient + slope, self._gram(w + h * variance)

    def _with_firth_penalty(
        self, coef: Array, value: Array, gradient: Array, information: Array
    ) -> tuple[Array, Array, Array]:
        """Add Firth's penalty, ½ log det X′WX, and its derivatives."""
        t = self.linear_predictor(coef)
        variance = LOGIT.weight(t)
        w = variance if self.weights is None else variance * self.weights
        w1, w2 = -w * np.tanh(t / 2), w * (1 - 6 * variance)  # its derivatives in t
        roots, axes = np.linalg.eigh(information)
        roots = np.maximum(roots, 1e-16 * roots[:, -1:] + 1e-100)
        U = (axes / np.sqrt(roots)[:, None]).mT @ self.X  # ‖uᵢ‖² = xᵢ′ (X′WX)⁻¹ xᵢ
        q = (U**2).sum(axis=1)
        # How the information changes along each coefficient, in the coordinates of U.
        changes = [(U * (w1 * x)[:, None]) @ U.mT for x in np.moveaxis(self.X, -2, 0)]
        change = np.stack(changes, axis=1).reshape(*coef.shape, -1)
        penalty, slope = np.log(roots).sum(axis=1) / 2, predictor(w1 * q, self.X.mT) / 2
        hessian = ((self.X * (w2 * q)[:, None]) @ self.X.mT - change @ change.mT) / 2
        return value + penalty, gradient + slope, information - hessian


def predictor(coef: Array, X: Array) -> Array:
    """Each member's coef (m, p) times a shared X (p, n) or its own X (m, p, n)."""
    return coef @ X if X.ndim == 2 else (coef[:, None] @ X)[:, 0]
