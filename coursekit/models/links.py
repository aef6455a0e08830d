"""The logit and probit links: each row's log-likelihood and its first two derivatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_ndtr, ndtr

from coursekit.common import Array


@dataclass(frozen=True)
class Link:
    """Functions of the linear predictor t = x′β. `y` is 0, 1 or a group's share of events."""

    name: str
    probability: Callable[[Array], Array]
    log_odds: Callable[[Array], Array]
    terms: Callable[[Array, Array], tuple[Array, Array, Array]]  # (t, y) to ℓ, ℓ′ and −ℓ″
    weight: Callable[[Array], Array]  # the expected value of −ℓ″


def _logit_terms(t: Array, y: Array) -> tuple[Array, Array, Array]:
    # With e = exp(−|t|) nothing overflows. This is the solver's inner loop, so arrays are reused.
    e = np.abs(t)
    np.exp(np.negative(e, out=e), out=e)
    total = e + 1
    residual = y - (t > 0)  # y minus the class that t predicts

    # ℓ = y t − log(1 + exp t)
    loglik = residual * t
    loglik -= np.log(total)
    # ℓ′ = y − p, where the smaller of p and 1 − p is e / (1 + e)
    e /= total
    residual += np.where(t > 0, e, -e)
    # −ℓ″ = p (1 − p)
    e /= total
    return loglik, residual, e


def _log_density(t: Array) -> Array:
    return -(t**2) / 2 - np.log(2 * np.pi) / 2


def _probit_terms(t: Array, y: Array) -> tuple[Array, Array, Array]:
    log_p, log_q = log_ndtr(t), log_ndtr(-t)
    # The ratios φ/Φ on both sides, through logarithms so that the tails keep their digits.
    up, down = np.exp(_log_density(t) - log_p), np.exp(_log_density(t) - log_q)
    return (
        y * log_p + (1 - y) * log_q,
        y * up - (1 - y) * down,
        y * up * (up + t) + (1 - y) * down * (down - t),
    )


LOGIT = Link("logit", expit, lambda t: t, _logit_terms, lambda t: expit(t) * expit(-t))
PROBIT = Link(
    "probit",
    ndtr,
    lambda t: log_ndtr(t) - log_ndtr(-t),
    _probit_terms,
    lambda t: np.exp(2 * _log_density(t) - log_ndtr(t) - log_ndtr(-t)),
)
LINKS = {link.name: link for link in (LOGIT, PROBIT)}
