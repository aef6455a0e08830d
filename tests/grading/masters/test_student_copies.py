"""Student copies never leak, and answers are compared by what they say."""

import json
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special
from small_master import CELLS, WRITTEN, cell, hidden, solution, write_master

import coursekit as ck
from coursekit.checks import serialisation
from coursekit.grading.masters.master import read_master
from coursekit.grading.release import release


def test_the_copy_has_stubs_and_nothing_hidden(tmp_path):
    secret = {"outputs": [{"output_type": "stream", "name": "stdout", "text": "SECRET"}]}
    extra = [
        cell(
            "code",
            '# SECRET\ndef half(x):\n    """Half."""\n    return x / 2  # SECRET',
            "answer",
            "q4",
        )
        | secret,
        cell("code", hidden("open('SECRET.txt').read()\nassert half(2) == 1"), "test", "half", 1),
        WRITTEN[1] | {"attachments": {"a.png": {"image/png": "SECRET"}}},
    ]
    master = write_master(tmp_path / "own", CELLS + extra)
    (master.parent / "SECRET.txt").write_text("")
    written = release(master, tmp_path / "out")
    assert [path.name for path in written] == ["homework.ipynb", "numbers.csv"]
    text = written[0].read_text(encoding="utf-8")
    assert not [
        word for word in ("SECRET", "BEGIN", "617.5", "len(x)", "model answer") if word in text
    ]
    sources = ["".join(each["source"]) for each in json.loads(text)["cells"]]
    assert (
        'def half(x):\n    """Half."""\n    # Your code here\n    raise NotImplementedError'
        in sources
    )
    assert "# Your code here\ntotal = ..." in sources


@pytest.mark.parametrize(
    ("source", "role"),
    [
        ("### BEGIN SOLUTION\nx = 1", "answer"),
        ("x = 1\n### END SOLUTION", "answer"),
        ("### BEGIN SOLUTION\n" + solution("x = 1"), "answer"),
        ("### BEGIN SOLUTION\nx = 1\n### END HIDDEN TESTS", "answer"),
        ("### BEGIN HIDDEN TESTS\nassert True", "test"),
        ("### BEGIN HIDEN TESTS\nassert True\n### END HIDEN TESTS", "test"),
        ("# begin hidden tests\nassert True\n# end hidden tests", "test"),
        ("x = 1  ### BEGIN SOLUTION", "given"),
        (solution("x = 1"), "given"),
        (solution("x = 1"), None),
        (hidden("assert True"), "answer"),
    ],
)
def test_a_doubtful_marker_is_an_error_that_names_the_cell(source, role, tmp_path):
    master = write_master(
        tmp_path, [*CELLS, cell("code", source, role, "last", 1 if role == "test" else None)]
    )
    with pytest.raises(ValueError, match="cell 13"):
        release(master, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("assert mean([1]) == 2", "AssertionError"),
        ("assert mean(object()) == 2", "cannot be sent"),
        ("import inspect\nassert 'sum' in inspect.getsource(mean)", "TypeError"),
        ("assert model == model.__class__()", "TypeError"),
    ],
)
def test_a_test_that_cannot_be_graded_is_refused_on_release(test, cause, tmp_path):
    model = cell("code", solution("model = type('Model', (), {'size': 1})()"), "answer", "q4")
    master = write_master(tmp_path, [*CELLS, model, cell("code", hidden(test), "test", "odd", 1)])
    with pytest.raises(ValueError, match=rf"cell 14 \(odd\).*{cause}"):
        release(master, tmp_path / "out")


def test_a_key_is_not_released_for_being_mentioned(tmp_path):
    extra = [
        cell("markdown", "Compare with key.csv after the deadline, and read notes.txt."),
        cell("code", "import helper  # not draft.txt"),
        cell("code", hidden("open('key.csv').close()"), "test", "key", 1),
    ]
    master = write_master(tmp_path, CELLS + extra)
    for name in "key.csv", "notes.txt", "draft.txt", "table.txt":
        (tmp_path / name).touch()
    (tmp_path / "helper.py").write_text("open('table.txt').close()")
    assert read_master(master).files == ["helper.py", "notes.txt", "numbers.csv", "table.txt"]


def released(folder, cells, files):
    """The other files that go out with a master, which has `cells` above its own."""
    master = write_master(folder / "own", cells + CELLS)
    for name, text in files.items():
        (master.parent / name).parent.mkdir(exist_ok=True, parents=True)
        (master.parent / name).write_text(text)
    names = {
        path.relative_to(folder / "out").as_posix() for path in release(master, folder / "out")
    }
    return names - {"homework.ipynb", "numbers.csv"}


def test_the_results_of_the_instructors_own_run_are_not_released(tmp_path):
    cells = [
        cell(
            "markdown",
            "Save `predictions.csv`, see high_resolution.txt, and hand in `Solution.py`.",
        ),
        cell("code", "from pathlib import Path\nraw = Path('raw.txt').read_text()"),
        cell("code", "for name in 'raw.txt', 'predictions.csv': Path(name).write_text(raw)"),
    ]
    files = dict.fromkeys(["predictions.csv", "Solution.py", "raw.txt", "high_resolution.txt"], "1")
    assert released(tmp_path, cells, files) == {"raw.txt", "high_resolution.txt"}


def test_a_module_that_holds_a_solution_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"helper\.py would go to the students"):
        released(tmp_path, [cell("code", "import helper")], {"helper.py": solution("x = 1")})
    assert not (tmp_path / "out").exists()


def test_a_package_goes_with_the_master_but_not_what_hidden_tests_import(tmp_path):
    cells = [
        cell("code", "from utils import plot as p, deep\nimport utils.deep.more, json"),
        cell("code", hidden("from utils.key import z\nassert p.z == z"), "test", "key", 1),
    ]
    files = {
        "utils/__init__.py": "",
        "utils/plot.py": "from .colours import (\n    z,\n)",
        "utils/colours.py": "z = 1\nif __name__ == '__main__':\n    import utils.key",
        "utils/deep/more.py": "from .. import last",
        "utils/last.py": "import utils.plot\ndef compare():\n    import my_solution",
    }
    assert released(
        tmp_path, cells, files | {"utils/key.py": "z = 1", "my_solution.py": ""}
    ) == set(files)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")
def test_a_module_that_is_imported_lazily_is_released(tmp_path):
    cells, files = (
        [cell("code", "lazy import a\nlazy from b import x")],
        {"a.py": "", "b.py": "x = 1"},
    )
    assert released(tmp_path, cells, files) == set(files)


@pytest.mark.parametrize("left_over", [False, True])
def test_a_test_of_a_written_file_is_refused(left_over, tmp_path):
    cells = [
        cell("markdown", "Write out.csv."),
        cell("code", solution("print(1, file=open('out.csv', 'w'), flush=True)"), "answer", "a"),
        cell("code", hidden("assert open('out.csv').read() == '1\\n'"), "test", "file", 1),
    ]
    master = write_master(tmp_path, cells)
    if left_over:
        (tmp_path / "out.csv").write_text("1\n")
    with pytest.raises(ValueError, match=r"cannot read out\.csv"):
        release(master, tmp_path / "out")


def test_release_overwrites_neither_the_master_nor_anyones_work(tmp_path):
    master = write_master(tmp_path / "own")
    with pytest.raises(ValueError, match="replace its master"):
        release(master, master.parent)
    copy = release(master, tmp_path / "out")[0]
    with pytest.raises(ValueError, match="student's copy"):
        read_master(copy)
    copy.write_text(
        copy.read_text(encoding="utf-8").replace("total = ...", "total = 7"), encoding="utf-8"
    )
    with pytest.raises(ValueError, match="someone's work"):
        release(master, tmp_path / "out")


def test_right_answers_pass_in_any_form_and_wrong_ones_do_not():
    named = pd.Series([1.0, 2.0], ["a", "b"])
    for got in (
        [1, 2],
        (1, 2),
        np.array([[1], [2]]),
        named[::-1],
        {"b": 2, "a": 1},
        [Fraction(1), np.True_ + 1],
    ):
        ck.expect(got, named)
    for got in np.array([[0.2, 0.1]]), pd.DataFrame([[0.2, 0.1]]), [np.array([0.2]), 0.1]:
        ck.expect(got, (0.2, 0.1))
        ck.expect(got, [0.2, 0.1])
    ck.expect(" (B) ", "b")
    ck.expect("d, a", {"a", "d"})
    ck.expect([-3, -6], named, up_to="scale")
    ck.expect(np.True_, True)
    for got, right in (
        ("1", 1),
        (1.5, named),
        (0, 1e-26),
        (661, 662),
        (np.nan, 1.0),
        (["a", "b"], "a"),
        ([1, 2, 3], (1, 2)),
    ):
        with pytest.raises(AssertionError):
            ck.expect(got, right, rtol=0.01)
    for got in [-3, -6], [0, 0]:
        with pytest.raises(AssertionError):
            ck.expect(got, named, up_to="positive scale")


def test_a_forbidden_call_is_caught_under_any_name():
    scope = {"squash": special.expit, "special": special, "ck": ck}
    for code in "squash(x)", "special.expit(x)", "ck.auc([0, 1], [0, x])":
        with pytest.raises(AssertionError, match="without"):
            ck.without(eval(f"lambda x: {code}", scope), "scipy.special.expit", "coursekit")(1)
    assert scope["squash"] is special.expit and isinstance(special.expit, np.ufunc)
    assert ck.without(np.tanh, "scipy.special.expit", "coursekit")(0) == 0


def test_a_failed_check_shows_its_evidence_and_hints_come_singly():
    scope = {
        "work": ck.ExerciseSet("01_classification_problem", edition=2),
        "error_rates": lambda y, p: "<b>",
    }
    note = eval("work.check('error_rates')", scope)
    assert all(part in repr(note) for part in ("failed", "\np:", "Returned: '<b>'"))
    assert "Expected: (0.4," in note.folded
    assert "<b>" not in note._repr_html_()
    hints = [repr(scope["work"].hint("corrected")) for _ in range(3)]
    assert "1 of 2" in hints[0] and "2 of 2" in hints[1] and hints[2] == hints[0]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
values = st.recursive(
    scalars | arrays(st.sampled_from(["f8", "i1", "?", "U3"]), (2, 3)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=6,
)


def round_trip(value):
    return serialisation.decode(json.loads(json.dumps(serialisation.encode(value))))


@given(values)
def test_plain_data_cross_unchanged(value):
    np.testing.assert_equal(round_trip(value), value)


def test_tables_cross_unchanged():
    table = ck.load("penguins").astype({"island": "category", "year": "Int64"})
    for each in table, table.groupby(["species", "sex"]).mean(numeric_only=True), table[:0]:
        pd.testing.assert_frame_equal(round_trip(each), each)


@pytest.mark.parametrize(
    "data", [["array", [1], "O", "AAAAAAAAAAA="], ["array", [10**12], "f8", ""], ["pickle", ""]]
)
def test_forged_data_are_refused(data):
    with pytest.raises((TypeError, ValueError)):
        serialisation.decode(data)
