"""Gradebooks and sheets as people save them, and what goes back to the platforms."""

import csv
import zipfile

import pytest
from platforms import Canvas, Moodle, read_rows, write_rows, write_zip
from small_master import CELLS, WRITTEN, answered, as_bytes, write_master
from test_grade_command import folder_of, grade

from coursekit.grading.classroom.gradebook import Gradebook
from coursekit.grading.classroom.marks import COLUMNS, TOTAL, MarksSheet, Question
from coursekit.grading.classroom.records import ClassFolder, Record
from coursekit.grading.classroom.scores import GRADED, Grade, Student
from coursekit.grading.classroom.similarity import likenesses
from coursekit.grading.classroom.submissions import find_submissions
from coursekit.grading.masters.master import read_master
from coursekit.grading.sandbox.results import Mark, RunResult


def exported(platform, folder):
    course = platform(folder, ["Lee, Ana", "Bo Roe"], "homework", {"A": ["Lee, Ana", "Bo Roe"]})
    course.export()
    return folder / "export.csv"


def filled(export):
    """The file to upload, when student 11 has 3 points of 4."""
    student = Student("ana", "", Record("ana"), "11")
    one = Grade(student, RunResult(), {"task": Mark(3)}, status=GRADED)
    Gradebook(export, ["homework"], None).fill([one], 4, export.with_name("filled.csv"))
    return read_rows(export.with_name("filled.csv"))


def with_points(rows):
    return [[f"{cell}.0" if cell.isdigit() else cell for cell in row] for row in rows]


CANVAS_CHANGES = {
    "columns reversed": lambda rows: [row[::-1] for row in rows],
    "a quiz among the names": lambda rows: [[row[0], row[4], *row[1:4], *row[5:]] for row in rows],
    "small letters": lambda rows: [[c.lower() for c in row] for row in rows[:2]] + rows[2:],
    "IDs with a point": with_points,
    "a total": lambda rows: [*rows, ["Mean", "all", "", "", "1", "", "20"]],
}


@pytest.mark.parametrize("change", CANVAS_CHANGES)
def test_canvas_gets_its_own_columns_whatever_became_of_the_export(change, tmp_path):
    export = exported(Canvas, tmp_path)
    assert filled(write_rows(export, CANVAS_CHANGES[change](read_rows(export)))) == [
        ["Student", "ID", "SIS Login ID", "Section", "homework (71)"],
        ["    Points Possible", "", "", "", "100.00"],
        ["Lee, Ana", "11", "u11", "A", "75.00"],
    ]


@pytest.mark.parametrize(("platform", "separator"), [(Canvas, "\t"), (Moodle, "\t"), (Moodle, ";")])
def test_an_upload_has_a_separator_that_the_platform_expects(platform, separator, tmp_path):
    export = exported(platform, tmp_path)
    clean, rows = filled(export), read_rows(export)
    with export.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    assert filled(export) == clean and "75.00" in clean[-1]


def test_a_worksheet_may_end_in_a_total(tmp_path):
    export = exported(Moodle, tmp_path)
    clean = filled(export)
    assert filled(write_rows(export, [*read_rows(export), ["Total", *[""] * 5, "200"]])) == clean


def test_groups_are_read_or_refused(tmp_path):
    book, path = Gradebook(exported(Canvas, tmp_path), ["homework"], None), tmp_path / "groups.csv"
    header, *rows = read_rows(path)
    with pytest.raises(ValueError, match="no student"):
        book.read_groups(write_rows(path, [header]))
    with pytest.raises(ValueError, match=r"rounded the ID 1\.2E\+13"):
        book.read_groups(write_rows(path, [header, ["Bo Roe", "1.2E+13", "A"]]))
    book.read_groups(write_rows(path, [header, *rows[:1], *with_points(rows)]))
    assert book.groups == {"a": ["11", "12"]}


def test_a_second_column_of_marks_is_refused(tmp_path):
    with pytest.raises(ValueError, match="two columns are called mark"):
        MarksSheet(write_rows(tmp_path / "marks.csv", [[*COLUMNS, "Mark"]]))


def test_a_decision_is_found_under_a_name_with_odd_spaces(tmp_path):
    path, name = tmp_path / "marks.csv", "Ana\xa0 Lee"
    MarksSheet(path).add([Question("k1", name, TOTAL, 9, "no notebook")])
    header, row = read_rows(path)
    row[header.index("mark")] = "5"
    assert list(MarksSheet(write_rows(path, [header, row])).decisions(name)) == [2]


def test_canvas_returns_a_page_to_whoever_attached_one_last(tmp_path):
    master, course = write_master(tmp_path), Canvas(tmp_path / "lms", ["Ana", "Bo"], "homework")
    work = as_bytes(answered(master))
    course.hand_in("Ana", {"work.ipynb": work, "work.html": b"<html>"})
    course.hand_in("Bo", {"first try.html": b"<html>", "work.ipynb": work})
    grade(master, course.download(), *course.export()[:2])
    course.upload(tmp_path / "out")
    assert course.feedback["Ana"] == (tmp_path / "out/feedback/ana.html").read_bytes()
    with zipfile.ZipFile(tmp_path / "out/feedback.zip") as archive:
        assert [name.rpartition(".")[2] for name in archive.namelist()] == ["html", "ipynb"]


def test_one_notebook_can_join_a_class(tmp_path):
    master = write_master(tmp_path)
    grade(master, folder_of(tmp_path / "class", {"ana.ipynb": as_bytes(answered(master))}))
    (tmp_path / "bo.ipynb").write_bytes(as_bytes(answered(master, q3="")))
    grades = grade(master, tmp_path / "bo.ipynb")
    assert {name: row["score"] for name, row in grades.items()} == {"ana": "9", "bo": "5"}


def test_late_work_under_the_name_of_the_assignment_belongs_to_its_folder(tmp_path):
    master = write_master(tmp_path)
    right, wrong = as_bytes(answered(master)), as_bytes(answered(master, q3=""))
    grade(master, folder_of(tmp_path / "class", {"ana.ipynb": right}))
    grade(master, folder_of(tmp_path / "cy", {master.name: right, "util.py": b""}))
    grade(master, folder_of(tmp_path / "di", {f"{master.stem.upper()} (1).ipynb": wrong}))
    grades = grade(master, write_zip(tmp_path / "ed.zip", {f"ed/{master.name}": wrong}))
    scores = {name: row["score"] for name, row in grades.items()}
    assert scores == {"ana": "9", "cy": "9", "di": "5", "ed": "5"}
    mixed = folder_of(tmp_path / "mixed", {master.name: wrong, "fay.zip": b""})
    assert [each.student for each in find_submissions(mixed, [], master.stem)] == [
        "fay",
        "homework",
    ]
    with pytest.raises(ValueError, match="could be anyone's"):
        find_submissions(tmp_path / "cy" / master.name, [], master.stem)


def test_a_lone_file_does_not_replace_another_of_the_same_name(tmp_path):
    master = write_master(tmp_path)
    right, wrong = as_bytes(answered(master)), as_bytes(answered(master, q3=""))
    folder = ClassFolder(tmp_path / "out", read_master(master))

    def add(name, files):
        return folder.add(find_submissions(folder_of(tmp_path / name, files), [], master.stem))

    add("class", {"ana.ipynb": wrong, "bo.ipynb": wrong})
    add("cy", {"final.ipynb": right})
    kept = folder.records["//final"].digest
    with pytest.raises(ValueError, match="another student's, rename it"):
        add("di", {"final.ipynb": wrong})
    with pytest.raises(ValueError, match="another student's, rename it"):
        folder.add(find_submissions(write_zip(tmp_path / "ed.zip", {"ed/final.ipynb": wrong}), []))
    assert ClassFolder(tmp_path / "out", read_master(master)).records["//final"].digest == kept
    assert "'ana'" in add("again", {"ana.ipynb": right})[0]
    assert "'final'" in add("later", {"final/final.ipynb": wrong})[0]


def test_an_answer_that_very_many_share_is_listed(tmp_path):
    master = read_master(write_master(tmp_path, CELLS + WRITTEN))
    copied = " ".join(f"word{j}" for j in range(30))
    texts = {f"copy{i:02}": f"{copied} end{i}" for i in range(40)}
    texts |= {
        f"own{i}": copied[:50] + "".join(f" other{i}x{j}" for j in range(20)) for i in range(40)
    }
    results = [(Record(n, student=n), RunResult(written={"why": texts[n]})) for n in texts]
    [found] = likenesses(master, results)
    assert found.students == list(texts)[:40]
