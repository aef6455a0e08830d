"""Lecture 12: how little one more patient changes a fit, and the sizes read off that."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit._shared.types import Array
from coursekit.figures import sample_size as drawing
from coursekit.figures.classes import draw_ellipse, draw_line, legend_above, ring, scatter_classes
from coursekit.figures.style import GREEN, INK, PURPLE
from coursekit.models.solver.newton import Solution, solve
from coursekit.models.solver.objective import Objective
from coursekit.populations.cardiac import cardiac_population
from coursekit.sample_size.criterion import Criterion
from coursekit.sample_size.posterior import normal_divergence
from coursekit.sample_size.resampling import auc_ratio, divergence
from coursekit.widgets.controls import Choice, Control, Slider
from coursekit.widgets.explorer import Explorer

MAX_PATIENTS = 200
PRECISIONS = (0.5, 1.0, 3.0, 10.0)
EPSILONS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.08, 0.1)
EDGE = 3.5  # of the plot of standardised proteins
RADIUS = 2.448  # the Mahalanobis distance that holds 95% of a bivariate normal


def add_patients() -> Explorer:
    """Add simulated patients two at a time, and watch the boundary and the posterior."""
    population = cardiac_population().only(["P07", "P11"]).pair(*drawing.GROUPS)
    rng = np.random.default_rng(1)
    raw, y = population.draw(MAX_PATIENTS, rng=rng)
    centre, spread = raw.mean(axis=0), raw.std(axis=0)
    X = (raw - centre) / spread
    Z = np.vstack([np.ones(len(y)), X.T])
    true_coef = np.append(population.log_odds(centre), population.truth.linear * spread)
    no_signal = np.array([np.log(population.prior / (1 - population.prior)), 0, 0])
    labellings = {"true": (y, true_coef), "shuffled": (rng.permutation(y), no_signal)}

    @cache
    def posterior(m: int, precision: float, labels: str) -> Solution:
        objective = Objective(
            Z[:, :m], labellings[labels][0][:m].astype(float), precision=precision
        )
        return solve(objective, np.zeros((1, 3)))

    def stage(figure: Figure, labels: str) -> None:
        plane, slopes = figure.subplots(1, 2)
        plane.set(xlim=(-EDGE, EDGE), ylim=(-EDGE, EDGE), title="simulated patients")
        plane.set(xlabel="P07 (standardised)", ylabel="P11 (standardised)")
        slopes.set(xlim=(-4, 4.5), ylim=(-4, 4.5), title="95% credible region")
        slopes.set(xlabel="slope of P07", ylabel="slope of P11")
        scatter_classes(plane, np.empty((0, 2)), [], drawing.GROUPS)
        ring(plane, [], "the two new patients")
        for look in drawing.BEFORE, drawing.AFTER:
            plane.plot([], [], **look)
        truth: Array = labellings[labels][1]
        draw_line(plane, truth[0], truth[1:], color=GREEN, linestyle=":")
        slopes.plot(*truth[1:], "*:", color=GREEN, markersize=11, label="truth")
        legend_above(figure, 6)

    def draw(plane: Axes, slopes: Axes, m: int, precision: float, labels: str) -> str:
        classes, truth = labellings[labels]
        before, after = (posterior(size, precision, labels) for size in (m - 2, m))
        drawing.two_more_patients(plane, X[:m], classes[:m], before.coef[0], after.coef[0])
        for fit, colour, dashes in (before, PURPLE, "--"), (after, INK, "-"):
            cov = np.linalg.inv(fit.curvature[0])[1:, 1:]
            draw_ellipse(slopes, fit.coef[0, 1:], cov, 0, RADIUS, edgecolor=colour, ls=dashes)
        change = after.coef - before.coef
        [kl] = normal_divergence(change, before.curvature, after.curvature)
        hidden = any(abs(b[0]) > EDGE * abs(b[1:]).sum() for b in (before.coef[0], after.coef[0]))
        return (
            f"From {m - 2} to {m} patients the mode moves by {np.linalg.norm(change):.3f}, "
            f"and the divergence is {kl:.4f}.\n"
            f"The mode is now {np.linalg.norm(after.coef - truth):.3f} from the truth."
            + (" A boundary lies outside the plot." if hidden else "")
        )

    alt = (
        "Simulated patients on two proteins, with the fitted boundary before and after the last "
        "two were added, and beside them the two posteriors of the slopes as ellipses. With more "
        "patients the ellipses become smaller and nearly coincide."
    )
    controls: dict[str, Control] = {
        "m": Slider("Patients", 4, MAX_PATIENTS, 2, 8),
        "precision": Choice("Prior precision τ", PRECISIONS, 1.0),
        "labels": Choice("Labels", list(labellings), "true"),
    }
    stops = {"m": [*range(4, 60, 2), *range(60, MAX_PATIENTS + 1, 10)]}
    return Explorer(stage, draw, controls, alt, stops=stops)


def _with_interval(n: int | None, interval: tuple[int | None, int | None]) -> str:
    """A size and, if there is one, its Monte Carlo interval."""
    low, high = map(drawing.size_text, interval)
    return drawing.size_text(n) + ("" if n is None else f" ({low} to {high})")


def set_thresholds(ratio: Criterion | None = None, kl: Criterion | None = None) -> Explorer:
    """Move the thresholds on the curves of `auc_ratio` and `divergence`, and read off the sizes.

    A curve that is not given is that of the lecture's simulated pilot.
    """
    population = cardiac_population().only(["P05", "P07", "P11", "P18"]).pair(*drawing.GROUPS)
    pilot = population.draw(200, rng=1)
    criteria = ratio or auc_ratio(*pilot), kl or divergence(*pilot)

    def stage(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        for ax, criterion in zip((left, right), criteria, strict=True):
            drawing.draw_curve(ax, criterion)
        right.plot([], [], label="threshold", **drawing.THRESHOLD)
        left.set_ylim(top=max(left.get_ylim()[1], 1.02))
        low, high = right.get_ylim()
        right.set_ylim(min(low, 0.8 * EPSILONS[0]), max(high, 1.2 * EPSILONS[-1]))
        legend_above(figure, 3)

    def draw(left: Axes, right: Axes, threshold: float, epsilon: float) -> str:
        lines = []
        readings = (left, "RS(m) ≥", threshold), (right, "Divergence ≤", epsilon)
        for criterion, (ax, name, value) in zip(criteria, readings, strict=True):
            answer = criterion.at(value)
            drawing.draw_threshold(ax, answer)
            found = answer.details
            real = _with_interval(answer.n, found["interval"])
            control = _with_interval(found["control_n"], found["control_interval"])
            if found["control_n"] is None and ax is left:
                # The curve may cross the line on the screen, so say what holds it back.
                control += ", as the test AUC is near 0.5"
            lines.append(f"{name} {value:g}: {real}. Shuffled labels: {control}.")
        thumb = f"p / (2ε) = {found['rule_of_thumb']:.0f}."
        return "\n".join([*lines, f"{thumb} In brackets: 95% Monte Carlo intervals."])

    alt = (
        "The AUC ratio rising and the Kullback–Leibler divergence falling with the subsample "
        "size, each with a movable threshold and the size at which it is crossed. The shuffled "
        "control lies far below the ratio, but close to the divergence."
    )
    controls: dict[str, Control] = {
        "threshold": Slider("Threshold of RS(m)", 0.8, 0.995, 0.005, 0.95),
        "epsilon": Choice("ε", EPSILONS, 0.02),
    }
    return Explorer(stage, draw, controls, alt)
