"""Sample sizes against published values, numerical integration and independent simulation."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit
from scipy.stats import multivariate_normal, norm

import coursekit as ck
from coursekit import sample_size as ss
from coursekit.sample_size.criterion import size_from_which_met
from coursekit.sample_size.posterior import normal_divergence
from coursekit.sample_size.studies import PairEvaluator

CASES = json.loads(
    (Path(__file__).parents[1] / "reference/sample_size_reference.json").read_text(encoding="utf-8")
)["cases"]
POPULATION = ck.GaussianPopulation([0, 0, 0], [1, 0.7, 0], np.eye(3) * 0.7 + 0.3, prior=0.35)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_published_sizes(case):
    answer = getattr(ss, case["method"].removesuffix("_development"))(**case["inputs"])
    for name, value in case["published"].items():
        assert abs(getattr(answer, name) - value) <= case["absolute_tolerance"][name]
    for name, value in case["recomputed"].items():
        digits = len(str(value).partition(".")[2])
        assert round(getattr(answer, name), digits) == value
    assert "Question: " in repr(answer) and "Assumes: " in repr(answer)
    assert pickle.loads(pickle.dumps(answer)).n == answer.n


def test_no_effect_is_not_reached():
    answers = [
        ss.one_proportion_score_test(0.3, 0.3),
        ss.hsieh_continuous(0.3, 0),
        ss.hsieh_binary(0.3, 0.3),
        ss.demidenko_wald(0.3, 0.3),
        ss.likelihood_ratio(ck.LogisticPopulation([0, 1, 0]), "x2"),
        ss.smallest_n(ck.LogisticPopulation([0, 1, 0]), power=0.8, feature="x2", largest=500),
    ]
    assert all(answer.n is None and "not reached" in repr(answer) for answer in answers)


def test_slips_in_the_arguments_are_named():
    with pytest.raises(ValueError, match="25%"):
        ss.hsieh_continuous(0.3, 0.5, power=80)
    with pytest.raises(ValueError, match="Nagelkerke"):
        ss.riley(10, 0.05, 0.5)
    assert ss.events_per_variable(3, 0.9).n == ss.events_per_variable(3, 0.1).n == 300


@pytest.mark.parametrize("method", ["formula", "simulation"])
def test_a_size_for_80_percent_power_has_it_in_an_independent_simulation(method):
    population = ck.LogisticPopulation([-0.5, 0.8, 0.45], [[1, 0.3], [0.3, 1]])
    if method == "formula":
        n = ss.likelihood_ratio(population, "x2").n
    else:
        n = ss.smallest_n(population, power=0.8, feature="x2", studies=2000).n
    rng, found = np.random.default_rng(5), []
    for _ in range(1000):
        X = sm.add_constant(rng.multivariate_normal([0, 0], population.cov, n))
        y = rng.random(n) < expit(X @ population.coef)
        full, reduced = (sm.Logit(y, columns).fit(disp=0).llf for columns in (X, X[:, :2]))
        found.append(2 * (full - reduced) > 3.841459)
    assert np.mean(found) == pytest.approx(0.8, abs=2.5 * np.sqrt(0.8 * 0.2 / 1000))


def test_the_power_formula_takes_the_shares_classified_as_events(heart):
    answer = ss.added_feature("disease ~ age + cp", heart, "cp")
    shares = [
        ck.fit_logistic(f"disease ~ {right}", heart).predict().mean()
        for right in ("age", "age + cp")
    ]
    assert [answer.p_null, answer.p_alternative] == shares
    assert answer.n == ss.one_proportion_score_test(*shares).n


def kl_divergence(before, after):
    return normal_divergence(after.mode - before.mode, before.precision, after.precision)


def test_the_divergence_and_the_evidence_equal_numerical_integration():
    X, y = ck.LogisticPopulation([0.3, 1]).draw(81, rng=1)
    options = {"standardise": False, "precision": 2.0, "prior_mean": [0, 0.5]}
    before, after = (ss.laplace_posterior(X[:m], y[:m], **options) for m in (60, 81))
    axis = np.linspace(-3, 4, 351)
    grid, cell = np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2), (axis[1] - axis[0]) ** 2
    log0, log1 = (multivariate_normal(p.mode, p.covariance).logpdf(grid) for p in (before, after))
    assert kl_divergence(before, after) == pytest.approx(
        np.exp(log0) @ (log0 - log1) * cell, rel=1e-8
    )
    joint = log_expit((grid @ [np.ones(81), X[:, 0]]) * (2 * y - 1)).sum(axis=1)
    joint += multivariate_normal([0, 0.5], np.eye(2) / 2).logpdf(grid)
    assert_allclose(after.mode, grid[joint.argmax()], atol=0.02)
    assert after.log_evidence == pytest.approx(np.log(np.exp(joint).sum() * cell), abs=0.02)


def test_the_curves_equal_plain_loops_within_their_error():
    (X, y), rng = POPULATION.draw(sizes=(100, 50), rng=1), np.random.default_rng(2)
    Z, plain = (X - X.mean(axis=0)) / X.std(axis=0), []
    for _ in range(400):
        rows = rng.permutation(150)
        a, b = (ss.laplace_posterior(Z[rows[:m]], y[rows[:m]], standardise=False) for m in (60, 61))
        learn = np.isin(np.arange(150), [*rows[y[rows] == 0][:40], *rows[y[rows] == 1][:20]])
        score = ck.fit_logistic(X[learn], y[learn]).log_odds(X)
        aucs = ck.auc(y[learn], score[learn]), ck.auc(y[~learn], score[~learn])
        plain.append([np.linalg.norm(a.mode - b.mode), kl_divergence(a, b), *aucs])
    options = {"sizes": [30, 60], "resamples": 4000}
    curves = [
        method(X, y, **options).curve.loc[60]
        for method in (ss.parameter_distance, ss.divergence, ss.auc_ratio)
    ]
    ours = [
        curves[0]["value"],
        curves[1]["value"],
        curves[2]["learning_auc"],
        curves[2]["test_auc"],
    ]
    assert (np.abs(ours - np.mean(plain, axis=0)) < 3.5 * np.std(plain, axis=0) / 20).all()


def test_on_noise_the_ratio_is_not_reached_and_the_divergence_counts_coefficients():
    X, y = ck.LogisticPopulation([0, 0, 0, 0]).draw(1500, rng=1)
    ratio = ss.auc_ratio(X, y, threshold=0.9, sizes=[100, 500, 1000])
    assert ratio.curve["value"].iloc[-1] > 0.9 and ratio.n is None and "0.5" in repr(ratio)
    answer = ss.divergence(X, y, epsilon=0.02, sizes=[40, 80, 120, 160])
    assert answer.rule_of_thumb == 100
    assert_allclose([answer.n, answer.control_n], 100, rtol=0.15)
    assert answer.interval[0] < answer.n < answer.interval[1]
    assert answer.at(1e-4).n is None and "not reached" in repr(answer.at(1e-4))


def test_a_criterion_must_stay_met():
    sizes = np.array([10, 20, 30, 40])
    assert size_from_which_met(sizes, np.array([1, -1, 1, -1.0])) == 35
    assert size_from_which_met(sizes, np.array([1, -1, -1, 1.0])) is None


def test_resampling_ignores_row_order_and_units():
    X, y = POPULATION.draw(60, rng=1)
    for method in ss.auc_ratio, ss.divergence:
        moved = method(X[::-1] * [1e-5, 1, 1e12], 1 - y[::-1], sizes=[20, 40])
        assert_allclose(moved.curve, method(X, y, sizes=[20, 40]).curve, rtol=1e-6)


def test_studies_are_judged_as_the_closed_forms_say():
    reference = POPULATION.reference_rows(2048)
    slopes = POPULATION.truth.linear + np.random.default_rng(1).normal(0, 0.3, (50, 3))
    lost, slope, _ = PairEvaluator(reference)(slopes @ reference.X.T - 1).values()
    gap, variance = slopes @ POPULATION.mean1, np.vecdot(slopes @ POPULATION.cov0, slopes)
    best = norm.cdf(np.sqrt(POPULATION.truth.linear @ POPULATION.mean1 / 2))
    assert_allclose(lost, best - norm.cdf(gap / np.sqrt(2 * variance)), rtol=0.03, atol=1e-4)
    assert_allclose(slope, gap / variance, rtol=0.005)
    coarse = PairEvaluator(reference).auc((reference.X[:, :1] > 0.5).T * 1.0)
    assert coarse == pytest.approx(norm.cdf(0.5), abs=2e-3)


@pytest.mark.parametrize("procedure", [None, ss.SearchAndVote(size=2)])
def test_the_smallest_n_meets_its_assurance(procedure):
    answer = ss.smallest_n(POPULATION, auc_lost=0.02, procedure=procedure, studies=200)
    check = ss.simulate_studies(POPULATION, answer.n, 500, procedure=procedure, rng=9)
    assert (check["auc_lost"] <= 0.02).mean() == pytest.approx(0.8, abs=0.06)


def test_a_search_that_cannot_hold_the_truth_never_reaches_it():
    groups = ck.cardiac_population().only(["P03", "P05", "P11", "P14"])
    answer = ss.smallest_n(groups, excess_error=0.001, procedure=ss.SearchAndVote(1), largest=300)
    assert answer.n is None and answer.trials.index[-1] == 300


def test_a_fitted_population_loses_the_pilots_optimism():
    truth = ck.GaussianPopulation(np.zeros(8), [1, *np.zeros(7)])
    raw, shrunk, grouped = [], [], []
    for X, y in zip(*truth.draw(100, studies=150, rng=1), strict=True):
        raw.append(ck.auc(y, ck.fit_logistic(X, y).log_odds()))
        shrunk.append(PairEvaluator(ss.fit_population(X, y).reference_rows()).best_auc)
        grouped.append(ss.fit_groups(X, y).pair_aucs.iloc[0, 1])
    best = norm.cdf(1 / np.sqrt(2))
    assert np.mean(raw) > best + 0.03
    assert_allclose([np.mean(shrunk), np.mean(grouped)], best, atol=0.015)


def test_a_small_pilot_gives_a_wider_interval_than_a_large_one():
    widths = []
    for n in 120, 2000:
        population = ss.fit_population(*POPULATION.draw(n, rng=4))
        answer = ss.smallest_n(population, power=0.8, feature="x1", largest=5000)
        low, high = answer.pilot_interval
        assert low < answer.n < high
        widths.append(high / low)
    assert widths[0] > 1.5 * widths[1]


def test_the_audit_sets_every_method_side_by_side():
    answers = ss.all_methods(*POPULATION.draw(150, rng=1), "x1")
    result = ss.audit(
        POPULATION, {**answers, "none": ss.hsieh_binary(0.2, 0.2)}, feature="x1", studies=100
    )
    table = result.table.dropna()
    assert len(answers) == 12 and "not reached" in repr(result)
    assert table["n"].is_monotonic_increasing
    assert table["auc_lost"].iloc[0] > table["auc_lost"].iloc[-1] > 0
    assert table["power"].iloc[0] < table["power"].iloc[-1] == 1
    assert (result.std_err.dropna()["auc_lost"] < table["auc_lost"]).all()


def test_fitted_groups_do_not_reward_useless_features():
    truth, gains = ck.GaussianPopulation(np.zeros(20), [1.5, 1, *np.zeros(18)]), []
    for seed in range(30):
        fitted = ss.fit_groups(*truth.draw(100, rng=seed))
        gains.append(fitted.pair_aucs.iloc[0, 1] - fitted.only(["x1", "x2"]).pair_aucs.iloc[0, 1])
    assert np.mean(gains) < 0.02  # the true gain is zero; one factor for all features gives 0.05


def test_the_interval_of_a_weakened_population_holds_its_size():
    weakened = ss.fit_population(*POPULATION.draw(80, rng=4), auc=0.62)
    answer = ss.smallest_n(weakened, auc_lost=0.02, studies=100, replicates=9)
    assert answer.pilot_interval[0] <= answer.n <= (answer.pilot_interval[1] or np.inf)
