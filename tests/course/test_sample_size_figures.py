"""The figures of lectures 11 and 12 show the answers that they report."""

import itertools
import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import coursekit as ck
from coursekit.figures.sample_size import draw_audit, draw_trials

POPULATION = ck.LogisticPopulation([0, 1, 0.5])


def test_the_power_axis_holds_the_answers_at_the_ends_of_the_controls():
    explorer = ck.widgets.power_curve()
    ratio, prevalence, level = explorer.controls.values()
    ends = (ratio.low, ratio.high), (prevalence.low, prevalence.high), level.options
    for values in itertools.product(*ends):
        explorer.set(**dict(zip(explorer.controls, values, strict=True)))
        sizes = re.findall(r"(\d+)[,.](?: |$)", re.sub(r",(?=\d)", "", explorer.text), re.MULTILINE)
        low, high = explorer.figure.axes[0].get_xlim()
        assert len(sizes) == 3 and all(low < int(n) < high for n in sizes)


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_of_the_trials_crosses_the_assurance_at_the_answer(seed):
    answer, ax = ck.sample_size.smallest_n(POPULATION, auc_lost=0.01, rng=seed), Figure().subplots()
    draw_trials(ax, answer, 0.8)
    [(n, share)] = (line.get_data() for line in ax.lines if line.get_label() == "fitted curve")
    assert np.interp(0.8, share, n) == pytest.approx(answer.n_unrounded, rel=1e-3)
    full = answer.trials.query("studies >= 400")
    assert np.abs(np.interp(full.index, n, share) - full["share"]).max() < 0.06


@pytest.mark.parametrize("sizes", [(20,), (30, 40), (10, 300, 5000)])
def test_the_sizes_of_an_audit_lie_on_an_axis_with_ticks(sizes):
    audit = ck.sample_size.audit(POPULATION, {str(n): n for n in sizes}, studies=10)
    axes = Figure().subplots(1, 4)
    draw_audit(axes, audit)
    low, high = axes[0].get_xlim()
    assert len(axes[0].get_xticks()) >= 2 and low < min(sizes) and max(sizes) < high


def test_a_cardiac_group_looks_the_same_among_two_classes_and_among_four():
    def looks(names):
        ax = Figure().subplots()
        ck.figures.scatter_classes(ax, np.eye(len(names), 2), range(len(names)), names)
        return {line.get_label(): (line.get_color(), line.get_marker()) for line in ax.lines}

    four = looks(ck.cardiac_population().labels)
    assert looks(["B1", "A3"]).items() <= four.items()
    assert len(set(four.values())) == 4
