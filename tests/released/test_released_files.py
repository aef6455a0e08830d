"""What a release gave to students and instructors still works, and gives the same numbers."""

import csv
import json
import re
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from typer.testing import CliRunner

import coursekit as ck
from coursekit.cli import app
from coursekit.course import notebooks
from coursekit.grading.release import release
from coursekit.grading.sandbox import confinement

ARCHIVE = Path(__file__).with_name("0.1.0.zip")
SLOW = re.compile("notebooks/(07|10|12|13)")
CHANGED = json.loads(ARCHIVE.with_name("changed.json").read_text(encoding="utf-8"))


def each(pattern):
    with zipfile.ZipFile(ARCHIVE) as archive:
        names = [name for name in archive.namelist() if re.fullmatch(pattern, name)]
    assert names
    marks = {name: [pytest.mark.slow] if SLOW.match(name) else [] for name in names}
    return pytest.mark.parametrize("name", [pytest.param(n, marks=marks[n]) for n in names])


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(ARCHIVE, folder)
    return folder


def printed_numbers(cell):
    texts = [output.get("text", "") for output in cell.get("outputs", [])]
    # scikit-learn 1.10 warns of its own future, and names versions and lines in doing so.
    text = "".join(text for text in texts if "FutureWarning: 'C' was deprecated" not in text)
    return re.findall(r"-?\d+\.?\d*", text)


@each(r"(notebooks/.*|welcome)\.ipynb")
def test_a_lecture_runs_and_prints_the_same_numbers(name, released):
    stored = notebooks.read(released / name)
    fresh = notebooks.execute(stored)
    expected = [CHANGED.get(cell.id) or printed_numbers(cell) for cell in stored.cells]
    assert list(map(printed_numbers, fresh.cells)) == expected


@each(r"exercises/\d.*\.ipynb")
def test_a_solved_exercise_set_passes_the_checks_beside_it(name, released):
    copy = notebooks.read(released / name)
    master = notebooks.read(released / "solutions" / Path(name).name)
    answers = {
        c.id: c.source for c in master.cells if c.metadata.get("nbgrader", {}).get("solution")
    }
    for cell in copy.cells:
        cell.source = answers.get(cell.id, cell.source)
    move = f"import os; os.chdir({str(released / 'exercises')!r})"
    copy.cells.insert(0, nbformat.v4.new_code_cell(move))
    [*_, last] = (cell for cell in notebooks.execute(copy).cells if cell.cell_type == "code")
    assert re.match(r"(\d+) of \1 checks passed", last.outputs[0].data["text/plain"])


def test_a_value_that_was_read_off_the_screen_passes_as_it_was_and_as_it_is(released, monkeypatch):
    monkeypatch.chdir(released / "exercises")
    work, first_80 = ck.ExerciseSet("09_choosing_features"), ck.load("heart_cleveland")[:80]
    formula = "disease ~ age + sex + trestbps + chol + fbs + thalach + exang + oldpeak"
    now = ck.nested_search(formula, first_80, size=3).auc
    for value, state in (0.777, "passed"), (now, "passed"), (0.75, "failed"):
        assert (
            eval("work.check('reported_auc')", {"work": work, "reported_auc": value}).state == state
        )


@each(r"solutions/(assignment_.*|0[15]_.*)\.ipynb")
def test_a_master_is_released_with_the_same_cells(name, released, tmp_path):
    new = notebooks.read(release(released / name, tmp_path)[0])
    old = notebooks.read(released / "exercises" / Path(name).name)
    assert [(c.id, c.source) for c in new.cells] == [(c.id, c.source) for c in old.cells]


def test_every_mark_in_a_sheet_still_counts(released):
    def scores():
        with (released / "graded/grades.csv").open(encoding="utf-8-sig") as file:
            return [(r["student"], r["status"][:6], r["score"]) for r in csv.DictReader(file)]

    before, sheet = scores(), (released / "graded/marks.csv").read_bytes()
    assert [score for *_, score in before] == ["94", "94", "71", "55"]
    arguments = ["grade", released / "solutions/assignment_1_rules.ipynb", released / "class"]
    arguments += ["-o", released / "graded"]
    if confinement.why_unavailable():
        arguments.append("--unconfined")
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    assert scores() == before
    assert (released / "graded/marks.csv").read_bytes().startswith(sheet)
