"""Bundled data, simulated populations, and true errors against independent calculations."""

import contextlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2, multivariate_normal, norm

import coursekit as ck

SHAPES = {
    "challenger_orings": (23, 3),
    "glass": (214, 10),
    "heart_cleveland": (303, 14),
    "iris": (150, 5),
    "penguins": (344, 8),
    "simulated_logit": (100, 2),
    "wdbc": (569, 31),
}
CURVED = ck.GaussianPopulation([0, 0], [1, 2], [[1, 0.5], [0.5, 2]], [[2, -1], [-1, 1]], prior=0.3)
LOGISTIC = ck.LogisticPopulation([-1, 2, 0.5], [[1, 0.5], [0.5, 2]])
SKEWED = ck.LogisticPopulation([-2, 1, 1], features=lambda n, rng: rng.exponential(size=(n, 2)))


def test_nothing_done_to_a_loaded_set_reaches_the_next():
    first, before = ck.load("iris"), ck.load("iris").to_csv()
    first.iloc[0] = [0, 0, 0, 0, "none"]
    with contextlib.suppress(ValueError):  # pandas 2 allows it, and pandas 3 does not
        first.columns.values[0] = "renamed"
    first.index.name = first.columns.name = "named"
    assert ck.load("iris").to_csv() == before and ck.load("iris").columns.name is None


@pytest.mark.parametrize("name", SHAPES)
def test_each_set_loads_with_its_credit(name):
    assert ck.load(name).shape == SHAPES[name]
    credit = repr(ck.about(name))
    assert "Licence: " in credit and ("doi.org" in credit or "Simulated" in credit)


def test_an_unknown_set_lists_the_known_ones():
    with pytest.raises(ValueError, match="'penguins'"):
        ck.load("../iris")


def test_the_posterior_is_bayes_formula():
    X, _ = CURVED.draw(20, rng=1)
    f0 = 0.7 * multivariate_normal(CURVED.mean0, CURVED.cov0).pdf(X)
    f1 = 0.3 * multivariate_normal(CURVED.mean1, CURVED.cov1).pdf(X)
    assert_allclose(CURVED.predict_proba(X), f1 / (f0 + f1))


@pytest.mark.parametrize("population", [CURVED, LOGISTIC, SKEWED])
def test_both_sampling_models_give_the_same_classes(population):
    random = population.sample(200_000, rng=1)
    fixed = population.sample(sizes=(40_000, 50_000), rng=2)
    assert list(fixed["y"].value_counts().sort_index()) == [40_000, 50_000]
    assert_allclose(fixed.groupby("y").mean(), random.groupby("y").mean(), atol=0.04)
    assert random["y"].mean() == pytest.approx(population.predict_proba(random).mean(), abs=0.004)


def test_bayes_error_in_closed_form():
    assert ck.bayes_error(ck.GaussianPopulation([0, 0], [3, 0])) == pytest.approx(norm.cdf(-1.5))
    for k, accuracy in (1, 1e-12), (2, 1e-6), (5, 1e-4):
        nested = ck.GaussianPopulation(np.zeros(k), np.zeros(k), np.eye(k), 4 * np.eye(k))
        radius2 = k * np.log(4) / 0.75
        exact = (chi2.sf(radius2, k) + chi2.cdf(radius2 / 4, k)) / 2
        assert ck.bayes_error(nested) == pytest.approx(exact, abs=accuracy)


@pytest.mark.parametrize("population", [CURVED, LOGISTIC, SKEWED])
@pytest.mark.parametrize(
    ("method", "formula", "event"),
    [
        (ck.fit_fisher, "y ~ x2", 1),
        (ck.fit_qda, "y ~ x2 + x1", 1),
        (ck.fit_logistic, "y ~ .", 0),
        (ck.fit_logistic, "y ~ x1 * x2", 1),
    ],
)
def test_true_cost_equals_a_count_on_new_rows(population, method, formula, event):
    rule = method(formula, population.sample(80, rng=3), event=event)
    new = population.sample(300_000, rng=4)
    said, is_event = rule.predict(new) == event, new["y"] == event
    counted = (1 * (said & ~is_event) + 2 * (~said & is_event)).mean()
    assert ck.true_error(rule, population, costs=(1, 2)) == pytest.approx(counted, abs=0.004)
    assert ck.true_error(rule, population) > ck.bayes_error(population)


def test_plug_in_rules_approach_the_bayes_rule_under_costs():
    rule = ck.fit_qda("y ~ .", CURVED.sample(50_000, rng=5), costs=(1, 5))
    best = ck.bayes_error(CURVED, costs=(1, 5))
    assert ck.true_error(rule, CURVED, costs=(1, 5)) == pytest.approx(best, abs=2e-4)
    assert ck.true_error(ck.bayes_rule(CURVED), CURVED, costs=(1, 5)) > best + 0.01
