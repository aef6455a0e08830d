"""The log-likelihood of a stack of binomial regressions, with its gradient and curvature.

Features lie along rows here, X being (p, n), so that every inner loop runs over the n
observations, which are contiguous in memory.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coursekit.common import Array
from coursekit.models.links import LOGIT, Link

TILE = 2**15  # numbers in one working array: a few such arrays fit the processor's cache
MOST_PRODUCTS = 2**23  # numbers in the table of column products


@dataclass(frozen=True, eq=False)
class Problems:
    """m problems. What they have in common is given once, without the leading axis."""

    X: Array  # (p, n) or (m, p, n)
    y: Array  # (n,) or (m, n)
    weights: Array | None = None  # (n,) or (m, n): how many times each row counts
    link: Link = LOGIT
    precision: float = 0.0  # of an independent normal prior on every coefficient
    prior_mean: Any = 0.0
    firth: bool = False
    free: Array | None = None  # (m, p, p): projects on the directions in which β may move
    products: Array | None = None  # set by with_products

    def take(self, members: Any) -> "Problems":
        """Some of the problems."""
        own = {}
        for name, stacked in ("X", 3), ("y", 2), ("weights", 2), ("free", 3):
            array = getattr(self, name)
            if array is not None and array.ndim == stacked:
                own[name] = array[members]
        return replace(self, **own)

    def with_products(self) -> "Problems":
        """Tabulate xᵢxⱼ for a shared X, so that one matrix product gives every X′WX."""
        p, n = self.X.shape[-2:]
        if self.X.ndim == 3 or self.products is not None or n * p * p / 2 > MOST_PRODUCTS:
            return self
        i, j = np.triu_indices(p)
        return replace(self, products=self.X[i] * self.X[j])

    def evaluate(self, coef: Array) -> tuple[Array, Array, Array]:
        """The objective (m,), its gradient (m, p) and minus its Hessian (m, p, p) at `coef`."""
        m, p = coef.shape
        width = max(TILE // m if m > 1 else 4 * TILE // p, 512)
        value, gradient, curvature = self._tile(coef, slice(0, width))
        for first in range(width, self.X.shape[-1], width):
            more = self._tile(coef, slice(first, first + width))
            value, gradient, curvature = value + more[0], gradient + more[1], curvature + more[2]
        if self.products is not None:
            i, j = np.triu_indices(p)
            packed, curvature = curvature, np.empty((m, p, p))
            curvature[:, i, j] = curvature[:, j, i] = packed
        if self.precision:
            value -= self.precision * ((coef - self.prior_mean) ** 2).sum(axis=1) / 2
            gradient -= self.precision * (coef - self.prior_mean)
            curvature += self.precision * np.eye(p)
        if self.firth:
            return self._with_jeffreys(coef, value, gradient, curvature)
        return value, gradient, curvature

    def _tile(self, coef: Array, rows: slice) -> tuple[Array, Array, Array]:
        X, weights = self.X[..., rows], self.weights
        if X.ndim == 2 and self.y.ndim == 1 and len(coef) > 1 and (coef == coef[0]).all():
            # Refits start from one place and differ only in their weights.
            coef, weights = (
                coef[:1],
                np.broadcast_to(1.0 if weights is None else weights, (len(coef), len(self.y))),
            )
        loglik, slope, bend = self.link.terms(predictor(coef, X), self.y[..., rows])
        if weights is None:
            value = loglik.sum(axis=1)
        else:
            weights = weights[..., rows]
            value, slope, bend = np.vecdot(loglik, weights), slope * weights, bend * weights
        if self.products is not None:
            information = bend @ self.products[:, rows].T
        elif X.shape[-2] > 8:  # a matrix times its own transpose takes half the work
            half = X * np.sqrt(np.abs(bend))[:, None]
            information = half @ half.mT
        else:
            information = (X * bend[:, None]) @ X.mT  # X′WX
        return value, predictor(slope, X.mT), information

    def _with_jeffreys(
        self, coef: Array, value: Array, gradient: Array, information: Array
    ) -> tuple[Array, Array, Array]:
        """Add Firth's penalty, ½ log det X′WX, and its derivatives."""
        t = predictor(coef, self.X)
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
        curvature = (
            information - ((self.X * (w2 * q)[:, None]) @ self.X.mT - change @ change.mT) / 2
        )
        return (
            value + np.log(roots).sum(axis=1) / 2,
            gradient + predictor(w1 * q, self.X.mT) / 2,
            curvature,
        )


def predictor(coef: Array, X: Array) -> Array:
    """Each member's coef (m, p) times a shared X (p, n) or its own X (m, p, n)."""
    return coef @ X if X.ndim == 2 else (coef[:, None] @ X)[:, 0]
