"""Lecture 6: the profile likelihood of a slope against Wald's parabola."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit

from coursekit._shared.types import Array
from coursekit.figures.classes import legend_above
from coursekit.figures.inference import CRITICAL, PROFILE, WALD, critical_line
from coursekit.figures.style import GREEN, INK, PURPLE
from coursekit.models.logistic import fit_logistic
from coursekit.models.separation import SeparationError
from coursekit.models.solver.newton import solve
from coursekit.models.solver.objective import Objective
from coursekit.widgets.controls import Choice, Control, Slider
from coursekit.widgets.explorer import Explorer

SIZES = (20, 30, 50, 100, 200, 500, 1000)
SLOPES = (-2.0, 12.0)
STEPS = np.linspace(-4, 6, 51)  # standard errors from the estimate


def _sample(n: int, slope: float, number: int) -> tuple[Array, Array]:
    """The first n observations of one long study, so that moving a control changes few of them."""
    rng = np.random.default_rng(number)
    x, chance = rng.standard_normal(SIZES[-1])[:n], rng.random(n)
    return x, (chance < expit(slope * x)).astype(float)


def _deviances(x: Array, y: Array, slopes: Array) -> Array:
    """The least deviance at each slope. Unlike `fit.profile`, this needs no finite estimate."""
    only_intercept = np.tile(np.diag([1.0, 0.0]), (len(slopes), 1, 1))
    objective = Objective(np.array([np.ones_like(x), x]), y, free=only_intercept)
    return -2 * solve(objective, np.column_stack([0 * slopes, slopes]), 1e-6).value


def profile_and_wald() -> Explorer:
    """Change the size of a simulated study and its true slope, and compare the two intervals."""

    def stage(figure: Figure) -> None:
        plain, scaled = figure.subplots(1, 2, sharey=True)
        plain.plot([], [], **PROFILE)
        plain.plot([], [], **WALD)
        scaled.plot([], [], color=GREEN, linestyle="-.", label="true slope")
        for ax in plain, scaled:
            critical_line(ax)
        plain.set(xlim=SLOPES, ylim=(0, 8), xlabel="slope", ylabel="increase in deviance")
        scaled.set(xlim=STEPS[[0, -1]], xlabel="standard errors from the estimate")
        legend_above(figure)

    def draw(plain: Axes, scaled: Axes, n: int, slope: float, sample: int) -> str:
        x, y = _sample(n, slope, sample)
        plain.plot([slope, slope], [0, 8], color=GREEN, linestyle="-.")
        try:
            fit = fit_logistic(x, y)
        except SeparationError:
            values = np.linspace(*SLOPES, 57)
            plain.plot(values, _deviances(x, y, values), **PROFILE)
            scaled.text(STEPS.mean(), 6, "no estimate and\nno standard error", ha="center")
            return (
                "This simulated sample is separated: no estimate, no parabola, no Wald interval.\n"
                "The profile deviance keeps decreasing, so its interval has no upper limit."
            )
        estimate, std_err = fit.coef.iloc[1], fit.std_err.iloc[1]
        # A long interval is seen only in part on the left, so that part needs points of its own.
        steps = np.union1d(STEPS, (np.linspace(*SLOPES, 29) - estimate) / std_err)
        steps = steps[(steps >= STEPS[0]) & (steps <= STEPS[-1])] if std_err > 1 else STEPS
        values = estimate + std_err * steps
        rise = _deviances(x, y, values) - fit.deviance
        plain.plot(values, steps**2, **WALD)
        plain.plot(values, rise, **PROFILE)
        scaled.plot(STEPS, STEPS**2, **WALD)
        scaled.plot(steps, rise, **PROFILE)
        wald = estimate + np.sqrt(CRITICAL) * std_err * np.array([-1, 1])
        profile = fit.conf_int().to_numpy()[1]
        plain.plot(wald, [CRITICAL] * 2, "s", color=PURPLE)
        plain.plot(profile, [CRITICAL] * 2, "o", color=INK)
        beyond = min(wald[0], profile[0]) < SLOPES[0] or max(wald[1], profile[1]) > SLOPES[1]
        text = (
            f"Simulated sample: estimate {estimate:z.2f}, standard error {std_err:.2f}.\n"
            f"95% intervals: profile ({profile[0]:z.2f}, {profile[1]:z.2f}), "
            f"Wald ({wald[0]:z.2f}, {wald[1]:z.2f})."
        )
        if beyond:
            text += " Some limits lie outside the left panel."
        return text.replace("-", "−")

    controls: dict[str, Control] = {
        "n": Choice("Sample size n", SIZES, 100),
        "slope": Slider("True slope", 0, 5, 0.25, 1.5),
        "sample": Slider("Sample number", 1, 20, 1, 1),
    }
    alt = (
        "The profile deviance of a slope in a simulated sample. If the estimate exists, Wald's "
        "parabola is drawn too, and a second panel shows both curves against the number of "
        "standard errors from the estimate."
    )
    stops = {"slope": np.linspace(0, 5, 11), "sample": range(1, 5)}
    return Explorer(stage, draw, controls, alt, size=(8.4, 3.8), stops=stops)
