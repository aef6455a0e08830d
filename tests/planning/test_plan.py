"""From a table to a report."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from typer.testing import CliRunner

import coursekit as ck
from coursekit.cli import app
from coursekit.planning.signal import signal_p_value

POPULATION = ck.GaussianPopulation(np.zeros(4), [1.3, 0.9, 0, 0], prior=0.4)


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def success(population, n):
    """By the simulator of lecture 12, which draws whole observations."""
    studies = ck.sample_size.simulate_studies(population, n, 1000)
    calibrated = (studies["calibration_slope"] - 1).abs() <= 0.15
    return (calibrated & (studies["auc_lost"] <= 0.01) & (studies["risk_error"] <= 0.05)).mean()


def test_the_recommended_size_does_what_it_says_in_the_true_population():
    plans = [ck.plan(POPULATION.sample(400, rng=seed), "y", size=2) for seed in range(1, 5)]
    assert all(plan.features == ["x1", "x2"] for plan in plans)
    assert f"Recruit {plans[0].n} patients" in plans[0].recommendation
    truth = ck.GaussianPopulation([0, 0], [1.3, 0.9], prior=0.4)
    shares = [success(truth, plan.n) for plan in plans]
    assert min(shares) >= 0.72 and 0.8 <= np.mean(shares) <= 0.9


@pytest.mark.parametrize(
    ("prevalence", "auc", "k"), [(0.03, 0.8, 3), (0.5, 0.99, 2), (0.3, 0.7, 8)]
)
def test_without_a_pilot_the_size_meets_the_assurance(prevalence, auc, k):
    plan = ck.plan(prevalence=prevalence, auc=auc, parameters=k, dropout=0.2)
    shift = np.full(k, np.sqrt(2 / k) * norm.ppf(auc))
    truth, analysed = ck.GaussianPopulation(0 * shift, shift, prior=prevalence), plan.n * 0.8
    assert success(truth, int(analysed)) == pytest.approx(0.81, abs=0.05)
    assert plan.events == pytest.approx(analysed * prevalence, abs=1) and plan.features == []
    riley = ck.sample_size.riley(k, prevalence, c_statistic=auc).n
    assert f"(2019) require {riley:,} patients" in plan.html


def test_a_case_control_pilot_is_sized_for_the_stated_prevalence():
    classes = ck.GaussianPopulation([0, 0], [1.3, 0.9], prior=0.05)
    plan = ck.plan(classes.sample(sizes=(300, 300), rng=1), formula="y ~ x1 + x2", prevalence=0.05)
    assert plan.events == round(0.05 * plan.n)
    assert success(classes, plan.n) >= 0.8
    without_allowances = plan.study.need.median / plan.study.need.pair.model.variance_ratio
    assert success(classes, round(without_allowances)) == pytest.approx(0.8, abs=0.05)


def test_the_headline_says_when_riley_asks_for_more():
    loose = {"slope_error": 0.5, "auc_lost": 0.1, "risk_error": 0.2}
    plan = ck.plan(prevalence=0.5, auc=0.8, parameters=2, **loose)
    assert plan.n < 385 and "Riley's criteria ask for more: 385" in plan.recommendation
    assert "Riley" not in ck.plan(prevalence=0.1, auc=0.8, parameters=2).recommendation


def test_included_features_are_in_every_panel():
    table = POPULATION.sample(200, rng=1)
    assert ck.plan(table, "y", include=["X4"], size=2).features == ["x1", "x4"]
    search = ck.search_subsets("y ~ .", table, size=[2, 3], include=["x3", "x4"])
    every = ck.search_subsets("y ~ .", table, size=[2, 3], top=10).table
    wanted = every[[{"x3", "x4"} <= set(panel) for panel in every["features"]]]
    pd.testing.assert_frame_equal(search.table, wanted.reset_index(drop=True))


def test_a_toss_up_between_panels_is_in_the_headline():
    table = ck.GaussianPopulation([0, 0], [1.5, 0]).sample(200, rng=1)
    assert "choice of features" not in ck.plan(table, "y", size=1).recommendation
    noise = np.random.default_rng(1).normal(0, 0.05, (200, 8))
    twins = pd.DataFrame(table[["x1"]].to_numpy() + noise).assign(y=table["y"])
    assert "The choice of features is close" in ck.plan(twins, "y", size=1).recommendation


def test_a_budget_says_what_it_left_out():
    costs = {"x1": 4, "x2": 9, "x3": 3, "x4": 1}
    plan = ck.plan(POPULATION.sample(60, rng=1), "y", costs=costs, budget=5)
    assert "Nothing was left out" not in plan.html and "2 of the 7 panels" in plan.html
    assert "x2</strong>: a panel with it costs at least 9" in plan.html


def test_a_wide_table_gets_smaller_panels_and_a_message_that_can_be_followed():
    table = ck.GaussianPopulation(np.zeros(126), [2, *np.zeros(125)]).sample(100, rng=1)
    with pytest.raises(ValueError, match="smaller size=") as refusal:
        ck.plan(table, "y", size=3)
    assert "limit" not in str(refusal.value)
    plan = ck.plan(table, "y")
    assert "x1" in plan.features and "only panels of up to 2 features" in plan.recommendation
    with pytest.raises(ValueError, match="5,000,000 cells"):
        ck.plan(pd.DataFrame(np.zeros((10_000, 501), np.int8)), "0")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--prevalence", 0.2], "all of --prevalence, --auc and --parameters"),
        (["--prevalence", 20, "--auc", 0.8, "--parameters", 3], "write 0.25 for 25%"),
        (["--outcome", "y"], "--outcome needs a pilot table"),
        (["t.csv"], "--outcome, or give --formula"),
        (["t.csv", "--outcome", "y", "--auc", 0.8], "--auc is for a plan without a pilot"),
        (["t.csv", "--formula", "y ~ x1", "--size", 2], "--size is for a search"),
        (["t.csv", "--formula", "y ~ x9"], "no column 'x9'"),
        (["t.csv", "--formula", "y ~ x1", "--outcome", "x2"], "the formula has 'y'"),
        (["t.csv", "--outcome", "y", "--include", "x1", "--exclude", "x1"], "you excluded it"),
    ],
)
def test_options_that_do_not_fit_together_are_explained(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POPULATION.sample(40, rng=1).to_csv("t.csv", index=False)
    result = command("plan", *words)
    assert result.exit_code == 1 and message in result.output


def test_a_weak_pilot_is_inconclusive_and_names_a_pilot_that_settles_it():
    truth, rng = ck.GaussianPopulation(np.zeros(4), [0.6, 0, 0, 0]), np.random.default_rng(1)
    plan = ck.plan(truth.sample(50, rng=3), "y", size=1)
    assert plan.n is None and plan.recommendation.startswith("Inconclusive")
    size, auc = re.search(r"about (\d+) patients.* as (0\.\d+)", plan.recommendation).groups()
    stated = ck.GaussianPopulation(np.zeros(4), [np.sqrt(2) * norm.ppf(float(auc)), 0, 0, 0])
    found = [signal_p_value(*stated.draw(int(size), rng=rng), rng) < 0.01 for _ in range(30)]
    assert np.mean(found) >= 0.8


def test_a_useless_feature_is_not_added_to_the_panel():
    table = ck.GaussianPopulation(np.zeros(30), [1.8, *np.zeros(29)]).sample(70, rng=2)
    assert ck.plan(table, "y", size=2).features == ["x1"]


def test_noise_gets_no_number():
    rng = np.random.default_rng(1)
    plan = ck.plan(pd.DataFrame(rng.normal(size=(40, 12))).assign(y=np.arange(40) % 2), "y")
    assert plan.n is None and "Inconclusive" in plan.html and "Riley" not in plan.html
    large = ck.plan(pd.DataFrame(rng.normal(size=(1000, 2))).assign(y=np.arange(1000) % 2), "y")
    assert large.n is None and large.recommendation.startswith("No useful signal")
    p_values = [
        signal_p_value(rng.exponential(size=(30, 8)), np.arange(30) % 3, rng) for _ in range(200)
    ]
    assert np.mean(np.array(p_values) < 0.05) <= 0.06


def test_a_resaved_file_and_the_printed_command_give_the_same_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = (
        ck.load("penguins")
        .drop(columns=["island", "year"])
        .rename(columns={"bill_length_mm": "<b>pico</b> $x$ ñ"})
    )
    table.to_csv("t.csv", index=False)
    pd.Series(range(1, 6), table.columns[1:], name="euros").rename_axis("feature").to_csv(
        "costs.csv"
    )
    assert (
        command(
            "plan", "t.csv", "--outcome", "species", "--size", 2, "--costs", "costs.csv"
        ).exit_code
        == 0
    )
    first = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;pico&lt;/b&gt; $x$ ñ" in first and "<b>" not in first
    assert "for each budget" in first and not re.search(
        r"\bnan\b|https?:", re.sub('src="[^"]*"', "", first)
    )

    resaved = "Pingüinos\n\n" + table[::-1].to_csv(index=False, sep=";", decimal=",", na_rep="NA")
    (tmp_path / "t.csv").write_bytes(resaved.encode("cp1252"))
    (tmp_path / "report.html").unlink()
    printed = html.unescape(re.search("<pre>(.*)</pre>", first)[1])
    # So few accented letters do not settle the encoding.
    assert "--encoding" in command(*shlex.split(printed)[1:]).output
    costs = tmp_path / "costs.csv"
    costs.write_bytes(costs.read_text(encoding="utf-8").encode("cp1252"))
    assert command(*shlex.split(printed)[1:], "--encoding=cp1252").exit_code == 0
    second = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert second.replace(" --encoding=cp1252", "") == first


def test_the_command_explains_and_overwrites_no_table(tmp_path):
    ck.load("wdbc").to_csv(path := tmp_path / "t.csv", index=False)
    assert "--event 'malignant'" in command("plan", path, "--outcome", "diagnosis").output
    assert "Did you mean 'diagnosis'" in command("plan", path, "--outcome", "diagnose").output
    assert "different values" in command("plan", path, "--outcome", "area_se").output
    assert "must end in .html" in command("plan", path, "--outcome", "diagnosis", "-o", path).output
