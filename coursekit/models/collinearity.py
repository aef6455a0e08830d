"""Finding columns that repeat what other columns already say."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from coursekit._shared import Array, listed
from coursekit.models.solver.linear import eigenvalues_exceed

# A column is redundant when the earlier ones reproduce it to this share of its spread.
TOLERANCE = 1e-7


class CollinearityError(ValueError):
    """Some features are linear combinations of others.

    Parameters
    ----------
    message : str
        What was found, and what to do.
    columns : list of str
        The features that are involved.

    Examples
    --------
    >>> import coursekit as ck
    >>> try:
    ...     ck.fit_logistic([[1, 2], [2, 4], [3, 6], [4, 8]], [0, 1, 0, 1])
    ... except ck.CollinearityError as error:
    ...     print(error.columns)
    ('x1', 'x2')
    """

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = tuple(columns)


def check_enough_rows(rows: int, needed: int, features: int, where: str = "") -> None:
    """Refuse a table that is too wide for its length."""
    if rows < needed:
        raise CollinearityError(
            f"There are too many columns for the rows: {features} feature columns need at least "
            f"{needed} rows{where}, but there are {rows}. Use fewer features or more rows."
        )


def check_varies(constant: Array, names: Sequence[str], where: str = "") -> None:
    """Refuse the columns that are flagged as constant."""
    if constant.any():
        found = [name for name, flag in zip(names, constant, strict=True) if flag]
        raise CollinearityError(
            f"These columns are constant{where}: {listed(found)}. Leave them out.", found
        )


def check_deviations(deviations: Array, means: Array, names: Sequence[str], where: str) -> None:
    """Refuse deviations (n, k) from class means (g, k) whose covariance is singular."""
    spread = np.sqrt((deviations**2).mean(axis=0))
    check_varies(spread <= 1e-14 * np.abs(means).max(axis=0), names, where)
    check_independent((deviations / spread).T, names, where)


def check_independent(
    Z: Array, names: Sequence[str], where: str = "", gram: Array | None = None
) -> bool:
    """Refuse redundant columns of Z (k, n), whose rows are standardised features. `gram` is ZZ′.

    Returns whether the columns are so far from redundant that X′WX can be inverted as it is.
    """
    if not len(Z) or eigenvalues_exceed(Z @ Z.T if gram is None else gram, 1e-5 * Z.shape[1]):
        return True
    R = np.linalg.qr(Z.T, mode="r") / np.sqrt(Z.shape[1])
    kept, findings, involved = [0], [], set()
    for j in range(1, len(Z)):
        corner = np.linalg.qr(R[:, [*kept, j]]).R
        if abs(corner[-1, -1]) > TOLERANCE:
            kept.append(j)
            continue
        shares = solve_triangular(corner[:-1, :-1], corner[:-1, -1])
        sources = [names[i] for i, share in zip(kept, shares, strict=True) if abs(share) > 1e-6]
        findings.append(f"{names[j]!r} is a linear function of {listed(sources)}")
        involved |= {names[j], *sources}
    if findings:
        raise CollinearityError(
            f"Some columns are redundant (collinear){where}: {'; '.join(findings[:5])}. "
            "Their effects cannot be told apart, so leave out one column of each set.",
            [name for name in names if name in involved],
        )
    return False
