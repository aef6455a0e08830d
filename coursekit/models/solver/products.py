"""Tables of the products xᵢxⱼ of shared columns, from which one matrix product gives every X′WX."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coursekit._shared import Array

MAX_PRODUCTS = 2**23  # numbers in a table


@dataclass(frozen=True, eq=False)
class DenseProducts:
    """The products of all the pairs i ≤ j."""

    table: Array  # (pairs, n)
    pairs: tuple[Array, ...]
    place: Array  # (p, p): the row of each pair in the table

    @classmethod
    def of(cls, X: Array) -> "DenseProducts":
        """From features (p, n), in their precision."""
        p, n = X.shape
        i, j = np.nonzero(np.tri(p, dtype=bool).T)
        table, place = np.empty((len(i), n), X.dtype), np.empty((p, p), int)
        place[i, j] = place[j, i] = np.arange(len(i))
        for k, first in enumerate(place.diagonal()):
            np.multiply(X[k], X[k:], out=table[first : first + p - k])
        return cls(table, (i, j), place)

    def gram(self, w: Array, rows: slice) -> Array:
        """X′WX (m, p, p) over some rows, for their weights (m, rows)."""
        return (w @ self.table[:, rows].T).take(self.place, axis=1)

    def forms(self, A: Array) -> Array:
        """x′Ax (m, n) for each row and each symmetric matrix (m, p, p)."""
        i, j = self.pairs
        return (A[:, i, j] * np.where(i == j, 1, 2)) @ self.table


@dataclass(frozen=True, eq=False)
class SparseProducts:
    """The same for columns that mostly hold one value each, as a factor's do.

    Then x = u + s, where u has those usual values, and nearly all the products sᵢsⱼ are zero.
    """

    table: Any  # sparse (n, p²)
    S: Array  # (p, n)
    usual: Array  # (p,)

    @classmethod
    def of(cls, X: Array) -> "SparseProducts | None":
        """From features (p, n), or None if they are not sparse enough to gain."""
        p, n = X.shape
        usual = np.sort(X[:, :: n // 64 + 1], axis=1)
        usual = usual[:, usual.shape[1] // 2]
        S = X - usual[:, None]
        counts = np.count_nonzero(S, axis=0)
        if counts @ counts > min(n * p * p / 50, MAX_PRODUCTS):
            return None
        from scipy.sparse import csr_array

        row, column = S.T.nonzero()
        values, partners, ends = S[column, row], counts[row], np.append(0, (counts**2).cumsum())
        # Pair each entry with every entry of its own row.
        left = np.arange(len(row)).repeat(partners)
        right = np.arange(ends[-1]) + (counts.cumsum()[row] - partners.cumsum())[left]
        entries = values[left] * values[right], column[left] * p + column[right], ends
        return cls(csr_array(entries, (n, p * p)), S, usual)

    def gram(self, w: Array, rows: slice) -> Array:
        """X′WX (m, p, p) over some rows, for their weights (m, rows)."""
        table, u = self.table if w.shape[1] == self.S.shape[1] else self.table[rows], self.usual
        # X′WX = S′WS + ua′ + au′
        a = w @ self.S[:, rows].T + w.sum(axis=1, keepdims=True) * u / 2
        both = np.stack([a, np.broadcast_to(u, a.shape)], axis=1)
        gram = both.mT @ both[:, ::-1].copy()
        gram += (w @ table).reshape(gram.shape)
        return gram

    def forms(self, A: Array) -> Array:
        """x′Ax (m, n) for each row and each symmetric matrix (m, p, p)."""
        Au = A @ self.usual
        sparse = (self.table @ A.reshape(len(A), -1).T).T
        return sparse + 2 * Au @ self.S + (Au @ self.usual)[:, None]


def tabulate(X: Array) -> DenseProducts | SparseProducts | None:
    """The quickest table for features (p, n), or None if it would be too large."""
    p, n = X.shape
    sparse = SparseProducts.of(X) if p > 24 else None
    return sparse or (DenseProducts.of(X) if n * p * p / 2 <= MAX_PRODUCTS else None)
