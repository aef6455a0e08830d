"""Riley's sample sizes for developing a prediction model, and for validating one."""

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri

from coursekit._shared.arguments import check_count, check_positive, check_share
from coursekit._shared.text import counted
from coursekit._shared.types import Array
from coursekit.sample_size.answer import Answer, round_up

Z = 1.96  # the published formulas use this rounded quantile


def _check_c_statistic(c_statistic: float) -> None:
    if not 0.5 < c_statistic < 1:
        raise ValueError(f"c_statistic must lie between 0.5 and 1, but is {c_statistic!r}.")


def _class_log_odds(auc: float, prevalence: float, z: Array) -> tuple[Array, Array]:
    """True log-odds at z standard deviations from the mean of the events, and of the others."""
    distance = np.sqrt(2) * ndtri(auc)
    centred = logit(prevalence) + distance * z
    return centred + distance**2 / 2, centred - distance**2 / 2


def cox_snell_from_auc(auc: float, prevalence: float) -> float:
    """Cox and Snell's R² of a score that is normal, with equal variances, in both classes."""
    z, p = np.linspace(-9, 9, 1801), prevalence
    mass = np.exp(-(z**2) / 2)
    events, others = _class_log_odds(auc, p, z)
    loglik = np.average(p * log_expit(events) + (1 - p) * log_expit(-others), weights=mass)
    return float(-np.expm1(-2 * (loglik - p * np.log(p) - (1 - p) * np.log1p(-p))))


def riley(
    parameters: int,
    prevalence: float,
    cox_snell_r2: float | None = None,
    *,
    c_statistic: float | None = None,
    shrinkage: float = 0.9,
) -> Answer:
    """Compute the largest of Riley's three sizes for developing a prediction model.

    Parameters
    ----------
    parameters : int
        The number of candidate slopes.
    prevalence : float
        The share of events in the population.
    cox_snell_r2 : float, optional
        The Cox–Snell R² that is expected.
    c_statistic : float, optional
        The AUC that is expected, in place of R².
    shrinkage : float
        The least expected shrinkage factor.

    Returns
    -------
    Answer
        With `.n`, and its parts `.n_shrinkage`, `.n_optimism` and `.n_overall_risk`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.riley(parameters=24, prevalence=0.174, cox_snell_r2=0.288).n
    662
    """
    check_count("parameters", parameters)
    check_share("prevalence", prevalence)
    check_share("shrinkage", shrinkage)
    p, q = prevalence, 1 - prevalence
    if c_statistic is not None and cox_snell_r2 is None:
        _check_c_statistic(c_statistic)
        r2 = cox_snell_from_auc(c_statistic, p)
    elif cox_snell_r2 is not None and c_statistic is None:
        r2 = cox_snell_r2
    else:
        raise ValueError("Give either cox_snell_r2 or c_statistic.")
    largest = 1 - (p**p * q**q) ** 2
    if not 0 < r2 < min(largest, shrinkage):
        raise ValueError(
            f"At this prevalence and shrinkage a Cox–Snell R² lies between 0 and "
            f"{min(largest, shrinkage):.3f}, but this is {r2:g}. Is it Nagelkerke's?"
        )

    def size(s: float) -> float:
        return float(parameters / ((s - 1) * np.log1p(-r2 / s)))

    sizes = {
        "n_shrinkage": size(shrinkage),
        "n_optimism": size(r2 / (r2 + 0.05 * largest)),
        "n_overall_risk": (Z / 0.05) ** 2 * p * q,
    }
    rounded = {name: round_up(n) for name, n in sizes.items()}
    return Answer(
        "Riley's criteria",
        f"How many observations keep the expected shrinkage at {shrinkage:g} or more, "
        "the optimism of Nagelkerke's R² under 0.05, and the overall risk within 0.05?",
        f"a model fixed in advance, with {counted(parameters, 'slope')} and "
        f"Cox–Snell R² {r2:.3g}. "
        "The first two hold on average, not in every study.",
        max(sizes.values()),
        {**rounded, "cox_snell_r2": r2},
        ("The three criteria ask for {:,}, {:,} and {:,} observations.".format(*rounded.values()),),
    )


def validation_auc_precision(
    c_statistic: float, prevalence: float, interval_width: float = 0.1
) -> Answer:
    """Compute the size of an external validation that estimates the AUC precisely.

    Parameters
    ----------
    c_statistic : float
        The AUC that is expected.
    prevalence : float
        The share of events in the population.
    interval_width : float
        The full width of the 95% confidence interval.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.validation_auc_precision(0.8, 0.3).n
    360
    """
    check_share("c_statistic", c_statistic)
    check_share("prevalence", prevalence)
    check_share("interval_width", interval_width)
    c, p = c_statistic, prevalence
    # The variance is c (1 − c) (1 + (n/2 − 1) q) / (n² p (1 − p)), so n solves a quadratic.
    q = (1 - c) / (2 - c) + c / (1 + c)
    scale = c * (1 - c) / (p * (1 - p)) * (2 * Z / interval_width) ** 2
    return Answer(
        "Validation of the AUC",
        f"How many new observations give a 95% interval of width {interval_width:g} for the AUC?",
        f"a finished model with an AUC near {c:.3g}, and Newcombe's approximate variance.",
        float(scale * q / 4 + np.sqrt((scale * q / 4) ** 2 + scale * (1 - q))),
    )


def validation_observed_expected_precision(
    prevalence: float, interval_width: float = 0.2
) -> Answer:
    """Compute the size of an external validation for the ratio of observed to expected events.

    Parameters
    ----------
    prevalence : float
        The share of events in the population.
    interval_width : float
        The full width of the 95% confidence interval.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.validation_observed_expected_precision(0.3).n
    900
    """
    check_share("prevalence", prevalence)
    check_positive("interval_width", interval_width)
    return Answer(
        "Validation of observed over expected",
        f"How many new observations give a 95% interval of width {interval_width:g} for "
        "the ratio of observed to expected events?",
        "a finished model whose true ratio is 1.",
        float((1 - prevalence) / (prevalence * (np.arcsinh(interval_width / 2) / Z) ** 2)),
    )


def validation_calibration_slope_precision(
    c_statistic: float | None = None,
    prevalence: float | None = None,
    interval_width: float = 0.2,
    *,
    log_odds_mean: float | None = None,
    log_odds_sd: float | None = None,
) -> Answer:
    """Compute the size of an external validation that estimates the calibration slope precisely.

    The size depends on the distribution of the model's log-odds among the new observations. Give
    either `c_statistic` and `prevalence`, for log-odds that are normal in each class with equal
    variances, or `log_odds_mean` and `log_odds_sd`, for log-odds that are normal overall.

    Parameters
    ----------
    c_statistic : float, optional
        The AUC that is expected.
    prevalence : float, optional
        The share of events in the population.
    interval_width : float
        The full width of the 95% confidence interval.
    log_odds_mean, log_odds_sd : float, optional
        The mean and the standard deviation of the model's log-odds.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.validation_calibration_slope_precision(log_odds_mean=-5, log_odds_sd=2.5).n
    4554
    """
    check_positive("interval_width", interval_width)
    z = np.linspace(-15, 15, 3001)
    mass = np.exp(-(z**2) / 2)
    mean, sd = log_odds_mean, log_odds_sd
    if c_statistic is not None and prevalence is not None and mean is None and sd is None:
        _check_c_statistic(c_statistic)
        check_share("prevalence", prevalence)
        log_odds = np.concatenate(_class_log_odds(c_statistic, prevalence, z))
        mass = np.concatenate([prevalence * mass, (1 - prevalence) * mass])
        shape = f"normal in each class, with AUC {c_statistic:.3g} and prevalence {prevalence:.3g}"
    elif mean is not None and sd is not None and c_statistic is None and prevalence is None:
        # No real model lies beyond these limits, and within them the grid is accurate.
        if not (abs(mean) <= 30 and 0.001 <= sd <= 30):
            raise ValueError(
                "log_odds_mean must lie from -30 to 30 and log_odds_sd from 0.001 to 30, "
                f"but they are {mean!r} and {sd!r}."
            )
        log_odds = mean + sd * z
        shape = f"normal, with mean {mean:.3g} and standard deviation {sd:.3g}"
    else:
        raise ValueError(
            "Give either c_statistic and prevalence, or log_odds_mean and log_odds_sd."
        )

    # The Fisher information of one observation about the slope, when the intercept is unknown too.
    weights = mass / mass.sum() * expit(log_odds) * expit(-log_odds)
    information = weights @ (log_odds - np.average(log_odds, weights=weights)) ** 2
    return Answer(
        "Validation of the calibration slope",
        f"How many new observations give a 95% interval of width {interval_width:g} for "
        "the calibration slope?",
        f"a finished, well-calibrated model whose log-odds are {shape}.",
        float((2 * Z / interval_width) ** 2 / information),
    )
