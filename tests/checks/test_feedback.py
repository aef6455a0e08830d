"""What a check tells a student is true, and says where to look."""

import builtins
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_master import answered, as_bytes, write_master
from typer.testing import CliRunner

import coursekit as ck
from coursekit.checks.comparison import Tolerance, matches
from coursekit.checks.mistakes import Mistake
from coursekit.checks.tasks import Task
from coursekit.cli import app


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Define a task as a master does, then answer it as a student does."""
    monkeypatch.chdir(tmp_path)

    def checked(answer, right, edition=1, **options):
        master = ck.ExerciseSet("own")
        master.define("x", right, **options)
        (tmp_path / "checks").mkdir(exist_ok=True)
        (tmp_path / "checks/own.json").write_text(json.dumps(master.key()), encoding="utf-8")
        return eval("work.check('x')", {"work": ck.ExerciseSet("own", edition), "x": answer})

    return checked


@pytest.mark.parametrize(
    ("answer", "right", "state", "words"),
    [
        ([np.array([0.2]), 0.33], (0.2, 0.5), "failed", "number 2 of the 2"),
        ((np.eye(2), 1), (np.eye(2), 0.5), "failed", "number 2 of the 2"),
        ({"c"}, ["c"], "passed", ""),
        ({"c"}, "c", "passed", ""),
        ({"e1": 0.2, "e0": 0.5}, (0.2, 0.5), "failed", "not a dict"),
        ({1: 0.5, 0: 0.2}, (0.2, 0.5), "passed", ""),
        ((0.5, 0.2), (0.2, 0.5), "failed", "another order"),
        (0.123, 0.12345, "passed", "0.1% of the value, or rounding to three"),
        (0.12, 0.12345, "failed", ""),
        (124, 123, "failed", ""),
    ],
)
def test_forms_of_an_answer(answer, right, state, words, check):
    note = check(answer, right)
    assert note.state == state and words in note.text


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=4))
def test_three_significant_digits_always_pass(values):
    task = Task.record(np.array(values), None, {}, Tolerance(1e-3), [], [])
    assert task.judge([float(f"{value:.3g}") for value in values]).state == "passed"
    assert task.judge([1.02 * value for value in values]).state == "failed"


@given(st.floats() | st.integers(-(10**15), 10**15) | st.booleans(), st.floats(-3e-3, 3e-3))
def test_a_number_is_judged_as_an_array_of_one(right, error):
    for got in right, right * (1 + error), right + 1, -right:
        verdicts = [matches(form, right, Tolerance(1e-3)) for form in (got, np.array([got]))]
        assert verdicts[0] == verdicts[1]


@pytest.mark.skipif(not hasattr(builtins, "frozendict"), reason="it came with Python 3.15")
def test_a_frozen_dict_is_judged_as_a_dict(check):
    assert check(builtins.frozendict({0: 0.2, 1: 0.5}), (0.2, 0.5)).state == "passed"
    assert check(builtins.frozendict({0: 9, 1: 9}), (0, 1)).state == "failed"  # not by its keys
    assert matches({"a": 1 + 1e-9}, builtins.frozendict(a=1.0), Tolerance())


def test_a_crash_shows_its_error_its_line_and_the_named_inputs(check, tmp_path):
    (source := tmp_path / "cell.py").write_text(
        "def x(events, trials):\n    return events / trials[5]"
    )
    exec(
        compile(source.read_text(encoding="utf-8"), source, "exec"),
        notebook := {"__name__": "__main__"},
    )
    note = check(notebook["x"], lambda a, b: a / b, inputs=[(1, 4), (1, 8)])
    assert note.text.startswith("Your function stopped with TypeError")
    assert "`return events / trials[5]`" in note.text
    assert note.evidence.split() == ["events:", "1", "trials:", "4"]


def test_printing_a_check_does_not_give_the_answer(check):
    note = check(1.0, 0.4321)
    assert "0.4321" not in str(note) and "0.4321" in note._repr_html_().split("<details>")[1]


def test_a_notebook_is_never_judged_by_the_checks_of_another_edition(check):
    with pytest.raises(FileNotFoundError, match="edition 2"):
        check(1, 1, edition=2)


def test_an_unfinished_part_costs_only_the_checks_that_look_at_it():
    ck.expect((1.0, 2.0, ...), (1.0, ..., ...))
    with pytest.raises(NotImplementedError):
        ck.expect((1.0, 2.0, ...), (..., ..., 3.0))


def test_a_function_of_mistakes_is_called_only_for_a_wrong_answer():
    ck.expect(1, 1, lambda: pytest.fail("called for a right answer"))
    with pytest.raises(Mistake, match="Twice"):
        ck.expect(2, 1, lambda: {"Twice too large.": 2})


def test_right_values_in_a_dict_go_to_a_person():
    with pytest.raises(Mistake) as caught:
        ck.expect({"b": 2.0, "a": 1.0}, (1.0, 2.0))
    assert caught.value.doubt


def test_a_student_grades_their_own_work(tmp_path):
    master, own = write_master(tmp_path / "master"), tmp_path / "mine.ipynb"
    own.write_bytes(as_bytes(answered(master, q3="total = 1 / 0")))
    output = CliRunner().invoke(app, ["self-grade", str(own), "--master", str(master)]).output
    assert "Your code earns 5 of 9" in output and "division by zero" in output
    assert "instructor" not in output and "class" not in output


def test_two_recordings_agree_if_only_their_last_digits_differ():
    def recorded(right, margin):
        return Task.record(right, None, {}, Tolerance(0, margin), [], [])

    task = recorded(0.48, 0.014)
    assert task.same_as(recorded(np.nextafter(0.48, 1), np.nextafter(0.014, 1)))
    assert not task.same_as(recorded(0.4801, 0.014))
    assert not task.same_as(recorded(0.48, 0.015))
