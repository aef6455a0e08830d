"""Lecture 15: the size of a penalty, and the threshold on a decision curve."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import expit

from coursekit._shared.types import Array
from coursekit.evaluation.calibration import calibration
from coursekit.evaluation.net_benefit import net_benefit
from coursekit.evaluation.roc import auc, read_scores
from coursekit.figures.classes import legend_above
from coursekit.figures.style import CLASS_COLOURS, GREEN, GREY, INK, OCHRE, PURPLE
from coursekit.widgets.controls import Choice, Slider
from coursekit.widgets.explorer import Explorer

GROUPS = 10  # of equal size, in the calibration plot


def choose_the_penalty(
    penalties: Sequence[float], paths: Mapping[str, Array], X: Array, y: Array, true_risk: Array
) -> Explorer:
    """Move along coefficient paths, and judge each model on simulated test patients.

    Each path has a row of coefficients, intercept first, for each of the rising penalties. X is
    on the scale of those coefficients, and `true_risk` is η(x) for each of its rows.
    """
    penalties, shape = list(penalties), (len(penalties), X.shape[1] + 1)
    if not paths or any(np.shape(path) != shape for path in paths.values()):
        raise ValueError(f"Each path must have shape {shape}: a row for each penalty.")
    scores = {name: path[:, :1] + path[:, 1:] @ X.T for name, path in paths.items()}
    errors = {
        name: np.where(score > 0, 1 - true_risk, true_risk).mean(axis=1)
        for name, score in scores.items()
    }
    bayes_error = np.minimum(true_risk, 1 - true_risk).mean()

    def stage(figure: Figure, method: str) -> None:
        path, plot, error = figure.subplots(1, 3)
        path.plot(penalties, paths[method][:, 1:], color=GREY, linewidth=1)
        path.set(xscale="log", title="path", xlabel="penalty λ", ylabel="coefficient")
        plot.plot([0, 1], [0, 1], "--", color=GREEN, label="best possible")
        plot.plot([], [], "o-", color=PURPLE, label="at this penalty")
        plot.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        plot.set(title="calibration", xlabel="predicted risk", ylabel="true risk")
        error.axhline(bayes_error, linestyle="--", color=GREEN)
        error.plot([], [], color=INK, label="at smaller penalties")
        top = max(errors[method].max() + 0.02, bayes_error + 0.1)
        error.set(xscale="log", xlim=path.get_xlim(), ylim=(bayes_error - 0.01, top))
        error.set(title="true error", xlabel="penalty λ", ylabel="error probability")
        for ax in path, error:
            ax.xaxis.set_major_formatter("{x:g}")
        legend_above(figure)

    def draw(path: Axes, plot: Axes, error: Axes, method: str, penalty: float) -> str:
        i = penalties.index(penalty)
        slopes, score = paths[method][i, 1:], scores[method][i]
        kept = np.count_nonzero(slopes)
        path.plot(np.full(len(slopes), penalty), slopes, "o", color=PURPLE, markersize=4)
        groups = np.array_split(score.argsort(), GROUPS if kept else 1)
        predicted = [expit(score[group]).mean() for group in groups]
        plot.plot(predicted, [true_risk[group].mean() for group in groups], "o-", color=PURPLE)
        error.plot(penalties[: i + 1], errors[method][: i + 1], color=INK)
        error.plot(penalty, errors[method][i], "o", color=PURPLE, markersize=8)
        verdict = "Every patient gets the same risk, so there is no calibration slope."
        if kept:
            verdict = f"Calibration slope {calibration(y, log_odds=score).slope:.2f}."
        return (
            f"{kept} of {len(slopes)} coefficients are not zero. {verdict}\n"
            f"AUC {auc(y, score):.3f}. True error {errors[method][i]:.3f}; "
            f"the Bayes error is {bayes_error:.3f}."
        )

    controls = {
        "method": Choice("Method", list(paths), next(iter(paths))),
        "penalty": Choice("Penalty λ", penalties, penalties[0]),
    }
    alt = (
        "Three linked views of a penalty for simulated patients: the path of each coefficient, "
        "true against predicted risk in groups of patients, and the true error up to this penalty."
    )
    return Explorer(stage, draw, {**controls}, alt, size=(8.4, 3.3))


def decision_curve(y: ArrayLike, probability: ArrayLike) -> Explorer:
    """Move the threshold along a decision curve, and add a bias to the predicted log-odds."""
    is_event, risk, _ = read_scores(y, probability, None)
    thresholds = np.arange(1, 91) / 100
    curves = net_benefit(is_event, risk, thresholds)
    edges = np.linspace(0, 1, 21)

    def shifted(shift: float) -> Array:
        return risk * np.exp(shift) / (1 + risk * np.expm1(shift))  # the odds times e^shift

    def stage(figure: Figure, shift: float) -> None:
        risks, curve = figure.subplots(1, 2, width_ratios=[2, 3])
        for j, (name, dashes) in enumerate([("no event", "-"), ("event", "--")]):
            counts = np.histogram(shifted(shift)[is_event == j], edges)[0]
            risks.stairs(counts, edges, color=CLASS_COLOURS[j], ls=dashes, lw=2, label=name)
        risks.set(xlim=(0, 1), xlabel="predicted risk", ylabel="patients")
        model = net_benefit(is_event, shifted(shift), thresholds)["model"]
        curve.plot(thresholds, model, color=INK, label="model")
        curve.plot(thresholds, curves["treat_all"], "--", color=OCHRE, label="treat all")
        curve.plot(thresholds, curves["treat_none"], ":", color=GREY, label="treat none")
        bottom = min(-0.5 * is_event.mean(), 1.05 * model.min())
        curve.set(xlim=(0, 0.92), ylim=(bottom, 1.15 * is_event.mean()))
        curve.set(xlabel="threshold c", ylabel="net benefit")
        legend_above(figure, columns=5)

    def draw(risks: Axes, curve: Axes, threshold: float, shift: float) -> str:
        treated = shifted(shift) > threshold
        model, treat_all, _ = net_benefit(is_event, shifted(shift), threshold).iloc[0]
        for ax in risks, curve:
            ax.plot([threshold, threshold], ax.get_ylim(), color=PURPLE, linewidth=1.2)
        curve.plot(threshold, model, "D", color=PURPLE, markersize=8)
        return (
            f"One false negative costs as much as {(1 - threshold) / threshold:.3g} false "
            f"positives. Of {len(risk):,} patients, the model treats {(treated & is_event).sum()} "
            f"with the event and {(treated & ~is_event).sum()} without.\n"
            f"Net benefit: model {model:z.3f}, treat all {treat_all:z.3f}, treat none 0."
        )

    controls = {
        "threshold": Slider("Threshold c", 0.01, 0.9, 0.01, 0.3),
        "shift": Slider("Added to the log-odds", -3, 3, 0.5, 0),
    }
    alt = (
        "Histograms of the predicted risks by class, and the decision curves of the model, of "
        "treating all and of treating none. A vertical line marks the threshold in both."
    )
    stops = {"threshold": (0.01, *np.linspace(0.05, 0.9, 18))}
    return Explorer(stage, draw, {**controls}, alt, size=(8.4, 3.5), stops=stops)
