"""A formula means what it means in R, for new rows too, or it is refused."""

import json
import math
import pickle
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import coursekit as ck
from coursekit.data.design import make_design
from coursekit.data.formula import Parsed

R = json.loads((Path(__file__).parents[1] / "reference/formulas.json").read_text(encoding="utf-8"))
limit = 50


def hinge(x, at):
    return np.maximum(x - at, 0)


def standardised(x):
    return (x - x.mean()) / x.std()


@pytest.mark.parametrize("right", R)
def test_fits_and_predictions_equal_r(right, heart):
    fit, r = pickle.loads(pickle.dumps(ck.fit_logistic(f"disease ~ {right}", heart))), R[right]
    assert_allclose([fit.deviance, fit.null_deviance], [r["deviance"], r["null_deviance"]], 1e-8)
    assert fit.df_residual == r["df_residual"]
    new = heart.iloc[[2, 49, 119]].assign(age=[20, 55.5, 90])
    assert_allclose(fit.log_odds(new), r["new"], rtol=1e-7)
    assert_allclose(fit.predict_interval(new)["log_odds"], r["new"], rtol=1e-7)
    assert_allclose(np.sort(fit.coef), np.sort(r["coef"]), rtol=1e-6)


def test_a_term_is_found_as_it_was_typed(heart):
    fit = ck.fit_logistic("disease ~ age + I(age^2)", heart)
    assert list(fit.names) == ["Intercept", "age", "I(age ** 2)"]
    rise = ck.fit_logistic("disease ~ age", heart).deviance - fit.deviance
    assert ck.likelihood_ratio_test(fit, "I(age^2)").statistic == pytest.approx(rise)
    assert fit.profile("I(age^2)", 0)[0] == pytest.approx(rise)


def test_cr_is_a_natural_spline(heart):
    knots = "knots=c(45, 55, 62)"
    cr, ns = (ck.fit_logistic(f"disease ~ {name}(age, {knots})", heart) for name in ("cr", "ns"))
    assert_allclose(cr.log_odds(heart[:9]), ns.log_odds(heart[:9]), atol=1e-8)
    assert len(ck.fit_logistic("disease ~ cr(age, df=4)", heart).coef) == 5


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_an_offset_stays_in_tests_intervals_and_refits(link, heart):
    formula, rest = "disease ~ age + chol + offset(oldpeak - 3)", np.arange(len(heart)) != 7
    fit = ck.fit_logistic(formula, heart, link=link)
    family = sm.families.Binomial(getattr(sm.families.links, link.title())())
    X = sm.add_constant(heart[["age", "chol"]])
    peer = sm.GLM(heart["disease"], X, family, offset=heart["oldpeak"] - 3).fit(tol=1e-13)
    assert_allclose(fit.std_err, peer.bse, rtol=1e-5)
    smaller = ck.fit_logistic("disease ~ age + offset(oldpeak - 3)", heart, link=link)
    rise = ck.likelihood_ratio_test(smaller, fit).statistic
    assert rise == pytest.approx(smaller.deviance - fit.deviance)
    without = ck.fit_logistic(formula, heart[rest], link=link)
    assert ck.loo_error(fit).scores[7] == pytest.approx(without.score(heart)[7])
    with pytest.raises(ValueError, match="different offsets"):
        ck.likelihood_ratio_test(ck.fit_logistic("disease ~ age", heart, link=link), fit)


def test_an_offset_that_classifies_every_row_is_not_separation():
    table = {"y": [0, 1, 0, 1], "x": [1, 1, 2, 2], "known": [-5, 5, -5, 5]}
    assert_allclose(ck.fit_logistic("y ~ x + offset(known)", table).coef, 0, atol=1e-6)


def test_local_names_and_modules_are_found_and_kept(heart):
    def fit(power):
        return ck.fit_logistic("disease ~ I(age^power / math.tau)", heart)

    expected = ck.fit_logistic(heart["age"] ** 2 / math.tau, heart["disease"])
    assert_allclose(pickle.loads(pickle.dumps(fit(2))).log_odds(heart[:3]), expected.log_odds()[:3])


@pytest.mark.parametrize("right", ["standardised(age)", "I(age - age.mean())", "I(age / max(age))"])
def test_a_function_of_all_the_rows_does_not_predict_wrongly(right, heart):
    fit = ck.fit_logistic(f"disease ~ {right}", heart)
    with pytest.raises(ValueError, match="all the rows together"):
        fit.predict(heart[:5])


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("age %in% sex", "write a:b"),
        ("I(ca %in% c(1, 2))", "not supported"),
        ("2 * age", "cannot be read|inside I"),
        ("2:age", "inside I"),
        ("age:offset(chol)", "offset"),
        ("age + (1 | sex)", "cannot be read|sum of terms"),
        ("limit", "no column 'limit'"),
        ("nothing(age)", "nothing"),
        ("ns(exang, df=3)", "smaller df|cannot be computed"),
    ],
)
def test_what_is_not_supported_is_refused(right, message, heart):
    with pytest.raises(ValueError, match=message):
        ck.fit_logistic(f"disease ~ {right}", heart)


@pytest.mark.parametrize(
    "method", [ck.fit_fisher, ck.search_subsets, ck.sample_size.fit_population]
)
def test_other_methods_refuse_an_offset(method, heart):
    with pytest.raises(ValueError, match="Only fit_logistic"):
        method("disease ~ age + offset(oldpeak)", heart)


def test_small_integers_do_not_overflow(heart):
    small = heart.astype({"age": "int8", "thalach": "int16"})
    for right in "age:thalach", "I(age * age)":
        fits = (ck.fit_logistic(f"disease ~ {right}", table) for table in (heart, small))
        assert_allclose(*(fit.coef for fit in fits))


COLUMNS = ["x", "count", "flag", "text", "ordered", "codes", "`odd name`", "nullable"]


@given(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=5), st.integers(0, 99))
def test_a_sum_of_columns_is_coded_as_formulaic_codes_it(terms, seed):
    rng, n = np.random.default_rng(seed), 60
    table = pd.DataFrame(
        {
            "y": rng.integers(2, size=n),
            "x": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "count": rng.integers(9, size=n),
            "flag": rng.random(n) < 0.5,
            "text": rng.choice(["b", "a", "c c"], n),
            "ordered": pd.Categorical(rng.choice(["lo", "hi"], n), ["no", "lo", "hi"], True),
            "codes": pd.Categorical(rng.choice([10, 2, 3], n)),
            "odd name": rng.choice(["u", "v"], n),
            "nullable": pd.array([None, *rng.integers(5, size=n - 1)], "Int64"),
        },
        rng.permutation(n),
    )
    formula = f"y ~ {' + '.join(terms)}"
    direct = make_design(formula, table)
    with mock.patch.object(Parsed, "is_sum_of_columns", False):
        general = make_design(formula, table)
    assert direct.encoder.recipe is None and general.encoder.recipe is not None
    assert vars(direct.encoder) == vars(general.encoder) | {"recipe": None}
    assert_allclose(direct.X, general.X, rtol=0)
    assert_allclose(direct.features(table[:9]), general.features(table[:9]), rtol=0)
