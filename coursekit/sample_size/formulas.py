"""Sample sizes in closed form, for estimating a mean and for testing one effect."""

import numpy as np
import scipy  # which loads `optimize` on first use
from scipy.special import expit, logit, ndtr, ndtri

from coursekit._shared import check_choice, check_count, check_positive, check_share, counted
from coursekit.sample_size.answer import Answer, percent

NO_EFFECT = ("There is no effect to detect, so no sample size gives this power.",)


def quantiles(alpha: float, power: float, sides: int = 2) -> tuple[float, float]:
    """z(1 − α/sides) and z(power), checked."""
    check_share("alpha", alpha)
    check_share("power", power)
    check_choice("sides", sides, [1, 2])
    if power <= alpha:
        raise ValueError(f"power ({power}) must exceed alpha ({alpha}). Are they swapped?")
    return float(-ndtri(alpha / sides)), float(ndtri(power))


def asks_power(test: str, alpha: float, power: float, sides: int = 2) -> str:
    """The question of a power calculation."""
    level = f"{'two' if sides == 2 else 'one'}-sided, level {percent(alpha)}"
    return f"How many observations give {percent(power)} power to {test} ({level})?"


def mean_confidence_interval(sd: float, half_width: float, alpha: float = 0.05) -> Answer:
    """Compute n = (z σ / E)², the size for a confidence interval round a mean.

    Parameters
    ----------
    sd : float
        The standard deviation σ.
    half_width : float
        Half the width of the interval, E.
    alpha : float
        One minus the confidence level.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.mean_confidence_interval(sd=27.3, half_width=2).n
    716
    """
    check_positive("sd", sd)
    check_positive("half_width", half_width)
    check_share("alpha", alpha)
    return Answer(
        "Confidence interval for a mean",
        f"How many observations estimate one mean to within {half_width:.4g}, "
        f"with {percent(1 - alpha)} confidence?",
        f"one normal population with known standard deviation {sd:.4g}. "
        "It sizes a mean, not a classifier.",
        float((ndtri(alpha / 2) * sd / half_width) ** 2),
    )


def one_proportion_score_test(
    p_null: float, p_alternative: float, power: float = 0.8, sides: int = 2, alpha: float = 0.05
) -> Answer:
    """Apply the power formula: n = (z₁ √(p₀q₀) + z₂ √(p₁q₁))² / (p₁ − p₀)².

    Parameters
    ----------
    p_null : float
        The proportion p₀ under the null hypothesis.
    p_alternative : float
        The proportion p₁ that the test should detect.
    power : float
        The power that is wanted.
    sides : {1, 2}
        Whether the test is one-sided or two-sided.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.one_proportion_score_test(0.5, 0.6).n
    194
    """
    check_share("p_null", p_null)
    check_share("p_alternative", p_alternative)
    z_level, z_power = quantiles(alpha, power, sides)
    p0, p1 = p_null, p_alternative
    margin = z_level * np.sqrt(p0 * (1 - p0)) + z_power * np.sqrt(p1 * (1 - p1))
    return Answer(
        "Power formula for one proportion",
        asks_power(f"tell a proportion of {p1:.4g} from {p0:.4g}", alpha, power, sides),
        "independent observations, a null proportion known exactly, and the normal approximation.",
        None if p0 == p1 else max(float((max(margin, 0) / (p1 - p0)) ** 2), 1.0),
        {"p_null": p0, "p_alternative": p1},
        NO_EFFECT if p0 == p1 else (),
    )


def hsieh_continuous(
    event_rate_at_mean: float,
    log_odds_ratio_per_sd: float,
    power: float = 0.8,
    alpha: float = 0.05,
    r_squared: float = 0.0,
) -> Answer:
    """Apply Hsieh's formula for one normal feature: n = (z₁ + z₂)² / (p (1 − p) b² (1 − R²)).

    Parameters
    ----------
    event_rate_at_mean : float
        The probability p of the event at the mean of the feature.
    log_odds_ratio_per_sd : float
        The slope b, for one standard deviation.
    power : float
        The power that is wanted.
    alpha : float
        The significance level.
    r_squared : float
        The share of the feature's variance that the other features explain.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.hsieh_continuous(0.5, 0.405).n
    192
    """
    check_share("event_rate_at_mean", event_rate_at_mean)
    if r_squared != 0:
        check_share("r_squared", r_squared)
    p, b = event_rate_at_mean, log_odds_ratio_per_sd
    if b != 0:
        check_positive("The size of log_odds_ratio_per_sd", abs(b))
    margin = sum(quantiles(alpha, power))
    return Answer(
        "Hsieh's formula",
        asks_power(f"detect log-odds of {b:.4g} per standard deviation", alpha, power),
        "a normal feature with a modest effect; other features count only through R².",
        margin**2 / (p * (1 - p) * b**2 * (1 - r_squared)) if b else None,
        notes=NO_EFFECT if b == 0 else (),
    )


def hsieh_binary(
    event_rate_at_x0: float,
    event_rate_at_x1: float,
    share_with_x1: float = 0.5,
    power: float = 0.8,
    alpha: float = 0.05,
) -> Answer:
    """Apply Hsieh's formula for one 0/1 feature, which compares two proportions.

    Parameters
    ----------
    event_rate_at_x0 : float
        The probability of the event at x = 0.
    event_rate_at_x1 : float
        The probability of the event at x = 1.
    share_with_x1 : float
        The share of observations with x = 1.
    power : float
        The power that is wanted.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.hsieh_binary(0.4, 0.5).n
    775
    """
    p0, p1, share = event_rate_at_x0, event_rate_at_x1, share_with_x1
    for name, value in ("event_rate_at_x0", p0), ("event_rate_at_x1", p1), ("share_with_x1", share):
        check_share(name, value)
    z_level, z_power = quantiles(alpha, power)
    p = (1 - share) * p0 + share * p1
    under_null = np.sqrt(p * (1 - p) / share)
    under_effect = np.sqrt(p0 * (1 - p0) + p1 * (1 - p1) * (1 - share) / share)
    margin = max(z_level * under_null + z_power * under_effect, 0)
    return Answer(
        "Hsieh's formula for a 0/1 feature",
        asks_power(f"tell event rates of {p0:.4g} and {p1:.4g} apart", alpha, power),
        f"one 0/1 feature that is 1 in {percent(share)} of the sample, and no other features.",
        None if p0 == p1 else max(float(margin**2 / ((p0 - p1) ** 2 * (1 - share))), 1.0),
        notes=NO_EFFECT if p0 == p1 else (),
    )


def _wald_shape(p0: float, p1: float, predictor: str, weight: float) -> tuple[float, float]:
    """The Wald statistic's mean per √n, and its standard deviation, in Demidenko's method."""
    check_share("event_rate_at_x0", p0)
    check_share("event_rate_at_x1", p1)
    check_choice("predictor", predictor, ["standard_normal", "bernoulli_half"])
    if not 0 <= weight <= 1:
        raise ValueError(f"null_variance_weight must lie from 0 to 1, but is {weight!r}.")
    x = np.linspace(-9, 9, 1801) if predictor == "standard_normal" else np.array([0.0, 1.0])
    mass = np.exp(-(x**2) / 2) if predictor == "standard_normal" else np.ones(2)
    mass /= mass.sum()
    slope = logit(p1) - logit(p0)
    risk = expit(logit(p0) + slope * x)

    def slope_variance(p: np.ndarray) -> float:
        w = mass * p * (1 - p)
        return float(1 / (w @ (x - w @ x / w.sum()) ** 2))

    v1, v0 = slope_variance(risk), slope_variance(np.full_like(risk, mass @ risk))
    return abs(slope) / np.sqrt(v1), np.sqrt((weight * v0 + (1 - weight) * v1) / v1)


def _wald_power(shift: float, spread: float, z_level: float, sides: int) -> float:
    far_side = ndtr((-shift - z_level) / spread) if sides == 2 else 0
    return float(ndtr((shift - z_level) / spread) + far_side)


def demidenko_wald(
    event_rate_at_x0: float,
    event_rate_at_x1: float,
    predictor: str = "standard_normal",
    power: float = 0.8,
    sides: int = 2,
    null_variance_weight: float = 0.0,
    alpha: float = 0.05,
) -> Answer:
    """Compute Demidenko's sample size for the Wald test of one slope.

    Parameters
    ----------
    event_rate_at_x0 : float
        The probability of the event at x = 0.
    event_rate_at_x1 : float
        The probability of the event at x = 1.
    predictor : {"standard_normal", "bernoulli_half"}
        The distribution of the feature x.
    power : float
        The power that is wanted.
    sides : {1, 2}
        Whether the test is one-sided or two-sided.
    null_variance_weight : float
        The weight, from 0 to 1, of the variance under the null hypothesis.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.demidenko_wald(0.15, 0.10).n
    299
    """
    z_level, z_power = quantiles(alpha, power, sides)
    effect, spread = _wald_shape(
        event_rate_at_x0, event_rate_at_x1, predictor, null_variance_weight
    )

    def shortfall(shift: float) -> float:
        return _wald_power(shift, spread, z_level, sides) - power

    upper = z_level + spread * (abs(z_power) + 1)
    shift = scipy.optimize.brentq(shortfall, 0, upper) if shortfall(0) < 0 else 0
    return Answer(
        "Demidenko's formula",
        asks_power("the Wald test of one slope", alpha, power, sides),
        f"a logistic model whose only feature is {predictor.replace('_', ' ')}.",
        max(float((shift / effect) ** 2), 1.0) if effect else None,
        {"power": power},
        NO_EFFECT if not effect else (),
    )


def demidenko_wald_power(
    n: int,
    event_rate_at_x0: float,
    event_rate_at_x1: float,
    predictor: str = "standard_normal",
    sides: int = 2,
    null_variance_weight: float = 0.0,
    alpha: float = 0.05,
) -> Answer:
    """Compute the power of the Wald test of one slope, by Demidenko's method.

    Parameters
    ----------
    n : int
        The sample size.
    event_rate_at_x0 : float
        The probability of the event at x = 0.
    event_rate_at_x1 : float
        The probability of the event at x = 1.
    predictor : {"standard_normal", "bernoulli_half"}
        The distribution of the feature x.
    sides : {1, 2}
        Whether the test is one-sided or two-sided.
    null_variance_weight : float
        The weight, from 0 to 1, of the variance under the null hypothesis.
    alpha : float
        The significance level.

    Returns
    -------
    Answer
        With the `.power`.

    Examples
    --------
    >>> import coursekit as ck
    >>> round(ck.sample_size.demidenko_wald_power(300, 0.15, 0.10).power, 3)
    0.801
    """
    check_count("n", n)
    z_level, _ = quantiles(alpha, (1 + alpha) / 2, sides)
    effect, spread = _wald_shape(
        event_rate_at_x0, event_rate_at_x1, predictor, null_variance_weight
    )
    power = _wald_power(effect * np.sqrt(n), spread, z_level, sides)
    return Answer(
        "Demidenko's formula",
        f"What is the power of the Wald test of one slope for n = {n:,} (level {percent(alpha)})?",
        f"a logistic model whose only feature is {predictor.replace('_', ' ')}.",
        n,
        {"power": power},
        (f"The power is {power:.4f}.",),
    )


def events_per_variable(parameters: int, prevalence: float, events: float = 10) -> Answer:
    """Apply the rule of thumb of ten events for each slope.

    Parameters
    ----------
    parameters : int
        The number of candidate slopes.
    prevalence : float
        The share of events in the population.
    events : float
        The observations of the rarer class that are wanted for each slope.

    Returns
    -------
    Answer
        The sample size `.n`, with the question that it answers and its assumptions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.sample_size.events_per_variable(3, 0.2).n
    150
    """
    check_count("parameters", parameters)
    check_share("prevalence", prevalence)
    check_positive("events", events)
    return Answer(
        f"{events:g} events per variable",
        f"How many observations hold {events:g} of the rarer class "
        f"for each of {counted(parameters, 'slope')}?",
        "that this ratio is all that matters. It ignores how strong the features are.",
        events * parameters / min(prevalence, 1 - prevalence),
    )
