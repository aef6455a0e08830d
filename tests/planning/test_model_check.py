"""Curves and interactions: found where they are, used, and shown as odds ratios."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import coursekit as ck
from coursekit.planning.odds_ratios import odds_ratios
from coursekit.planning.terms import LEVEL, curves, interactions, missing_terms


def simulated(log_odds, n=500, seed=1):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return table.assign(y=rng.random(n) < expit(table.eval(log_odds)))


def titanic():
    """The adults of R's Titanic: passengers and survivors, by class and sex."""
    cells = {
        ("1st", "male"): (175, 57), ("2nd", "male"): (168, 14), ("3rd", "male"): (462, 75),
        ("crew", "male"): (862, 192), ("1st", "female"): (144, 140), ("2nd", "female"): (93, 80),
        ("3rd", "female"): (165, 76), ("crew", "female"): (23, 20),
    }  # fmt: skip
    rows = [(*cell, i < saved) for cell, (n, saved) in cells.items() for i in range(n)]
    return pd.DataFrame(rows, columns=["class", "sex", "saved"])


def test_a_u_shaped_risk_is_found_and_sized():
    plan = ck.plan(simulated("a**2 - 1"), "y", size=1)
    assert plan.features == ["a"] and plan.n and "a curve in a" in plan.recommendation
    assert plan.study.need.auc > 0.7


def test_features_that_predict_only_together_are_named():
    plan = ck.plan(simulated("1.5 * a * c"), "y", size=1)
    assert plan.n is None and set(plan.pilot.interaction) == {"a", "c"}


def test_an_interaction_enters_the_model_and_its_odds_ratios():
    table = titanic()
    plan = ck.plan(table, "saved")
    assert "the interaction of" in plan.recommendation and plan.study.need.parameters == 7
    model = plan.pilot.pairs[0].model
    risks = table.groupby(["class", "sex"])["saved"].transform("mean")
    assert_allclose(model.fit.predict_proba(), risks[model.table.index])
    ratios = odds_ratios(model, plan.features)
    third = ck.fit_logistic("saved ~ sex", table[table["class"] == "3rd"]).odds_ratios()
    assert_allclose(ratios.loc["sex: male against female, where class is 3rd"], third.iloc[0])
    assert len(ratios) == 10


def test_a_typed_formula_is_kept_as_it_is_and_its_fault_reported():
    plan = ck.plan(titanic(), formula="saved ~ `class` + sex")
    assert plan.study.need.parameters == 4
    assert "Your formula seems to lack the interaction of" in plan.recommendation
    assert "lack" not in ck.plan(titanic(), formula="saved ~ `class` * sex").recommendation


def test_odds_ratios_are_in_the_units_of_the_table(heart):
    formula = "disease ~ age + log(chol) + sex"
    plan, fit = ck.plan(heart, formula=formula), ck.fit_logistic(formula, heart)
    ratios, each = odds_ratios(plan.pilot.pairs[0].model, plan.features), fit.odds_ratios()
    assert_allclose(ratios.loc["age: for each 10 more"], each.loc["age"] ** 10)
    median, upper = heart["chol"].quantile([0.5, 0.75], interpolation="lower")
    expected = each.loc["log(chol)"] ** np.log(upper / median)
    assert_allclose(ratios.loc[f"chol: {upper:g} against {median:g}"], expected)
    corrected = plan.pilot.pairs[0].model.corrected
    assert corrected == pytest.approx(ck.optimism_corrected(fit).corrected.to_dict(), abs=0.02)


def test_a_right_model_seldom_gets_a_term_and_units_do_not_matter():
    def found(table):
        X = table[["a", "b"]]
        terms = missing_terms(
            X.to_numpy(), 1.0 * table["y"].to_numpy(), X, curves(X) + interactions(X)
        )
        return [term.name for term in terms]

    assert (
        np.mean([bool(found(simulated("a - b", 150, seed))) for seed in range(200)]) <= LEVEL + 0.02
    )
    table = simulated("a + a * b")
    years = table.assign(a=2000 + table["a"], b=1e-6 * table["b"])
    assert found(table) == found(years) == ["the interaction of a and b"]
