"""Which rows and columns of a user's table a plan uses."""

import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.planning.screening import screen


def test_what_is_left_out_and_why():
    heart, rng = ck.load("heart_cleveland"), np.random.default_rng(1)
    ill = heart["disease"] == 1
    table = heart.assign(
        record=rng.permutation(303) + 1000,
        name=[f"P-{i}" for i in range(303)],
        site="Cleveland",
        seen=pd.date_range("2020-01-01", periods=303),
        months=heart["age"] * 12,
        stent=np.where(ill, "yes", "no"),
        narrowing=ill * 50 + rng.uniform(0, 49, 303),
        dose=np.where(ill, rng.uniform(size=303), np.nan),
        sparse=np.where(rng.random(303) < 0.5, rng.normal(size=303), np.nan),
    )
    found = screen(table, "Disease", None, ["chol"], [])
    reasons = {
        "chol": "excluded",
        "record": "identifier",
        "name": "identifier",
        "site": "constant",
        "seen": "dates",
        "months": "repeats 'age'",
        "stent": "away",
        "narrowing": "away",
        "dose": "away",
        "sparse": "missing",
    }
    assert set(found.left_out) == set(reasons) and all(
        word in found.left_out[name] for name, word in reasons.items()
    )
    assert len(found.labels) == 297 and "6 rows" in found.row_notes[0]
    kept = screen(table, "disease", None, [], ["stent"])
    assert "stent" in kept.features and "stent" in kept.leaks


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("glass", "type"), ("penguins", "species"), ("wdbc", "diagnosis"), ("iris", "species")],
)
def test_honest_strong_features_are_not_suspected(name, outcome):
    assert (
        screen(ck.load(name), outcome, "malignant" if name == "wdbc" else None, [], []).left_out
        == {}
    )


def test_pasted_rows_and_codes_for_missing_do_not_pass_for_data():
    heart = ck.load("heart_cleveland")
    twice = screen(pd.concat([heart, heart]), "disease", None, [], [])
    assert len(twice.labels) == 297 and "303 rows identical" in twice.row_notes[0]
    assert len(screen(heart[["sex", "cp", "disease"]], "disease", None, [], []).labels) == 303
    with pytest.raises(ValueError, match=r"'ca' holds -999.*missing="):
        screen(heart.fillna({"ca": -999}), "disease", None, [], [])


def test_a_column_with_many_gaps_is_named_in_the_headline_and_can_be_kept():
    table = ck.GaussianPopulation([0, 0], [2, 0.8]).sample(200, rng=1)
    table.loc[:51, "x1"] = np.nan
    assert "Left out for missing values: x1 (26%)" in ck.plan(table, "y").recommendation
    kept = screen(table, "y", None, [], ["x1"])
    assert list(kept.features) == ["x1", "x2"] and len(kept.labels) == 148


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", np.arange(200) // 2),
        ("PatientID", np.random.default_rng(1).integers(100, size=200)),
        ("who", [f"P-{i % 50}" for i in range(200)]),
    ],
)
def test_several_rows_of_one_patient_are_refused(name, values):
    table = ck.GaussianPopulation([0], [1]).sample(200, rng=1).assign(**{name: values})
    for options in {"outcome": "y"}, {"formula": "y ~ x1"}:
        with pytest.raises(ValueError, match=f"'{name}' looks like an identifier.*one row"):
            ck.plan(table, **options)
    assert list(screen(table, "y", None, [name], []).features) == ["x1"]


@pytest.mark.parametrize("event", [None, "setosa"])
def test_a_column_that_marks_one_of_several_classes_gives_it_away(event):
    iris, dose = ck.load("iris"), np.random.default_rng(1).uniform(1, 2, 150)
    one = iris["species"] == "virginica"
    marks = {"flag": one, "dose": one * dose, "filled": np.where(one, dose, np.nan)}
    found = screen(iris[["sepal_width", "species"]].assign(**marks), "species", event, [], [])
    assert set(found.leaks) == set(found.left_out) == set(marks)
