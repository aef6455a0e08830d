"""A whole class through the command: intake, statuses, marks, gradebooks and resuming."""

import csv
import io
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from small_master import (
    CELLS,
    RIGHT,
    WRITTEN,
    answered,
    as_bytes,
    cell,
    notebook,
    solution,
    write_master,
)
from typer.testing import CliRunner

from coursekit.cli import app
from coursekit.grading.classroom.submissions import find_submissions
from coursekit.grading.masters.submitted import Ungradable
from coursekit.grading.sandbox import confinement

FLAGS = ["--unconfined"] if confinement.why_unavailable() else []
ODD_NAME = "=1+1 &i" if sys.platform == "win32" else "=1+1 <i>"  # Windows allows no < in a name


def grade(master, submissions, *options, fails=False):
    arguments = ["grade", master, submissions, "-o", master.parent / "out", *options, *FLAGS]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == fails, (result.output, result.exception)
    return (
        result.output
        if fails
        else {row["student"]: row for row in rows_of(master.parent / "out/grades.csv")}
    )


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def folder_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zip_of(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_every_submission_gets_a_score_or_a_status_that_names_the_cause(tmp_path):
    master = write_master(tmp_path)
    right, wrong = (
        as_bytes(answered(master)),
        as_bytes(answered(master, q1="def mean(x):\n    return 2 if x[0] == 1 else {}[f'<b>{x}']")),
    )
    other = as_bytes(
        notebook([cell("markdown", "Another homework"), cell("code", "slope = 1", "answer", "q1")])
    )
    files = {
        "ana.ipynb": right,
        "Борис/week 1/Untitled.IPYNB": right,
        "Борис/.ipynb_checkpoints/Untitled-checkpoint.ipynb": wrong,
        "cai.ipynb.txt": right,
        f"{ODD_NAME}.ipynb": wrong,
        "cut.ipynb": right[:500],
        "pdf.pdf": b"%PDF-1.7",
        "other.ipynb": other,
        "twice.ipynb": right,
        "twice (1).ipynb": wrong,
    }
    source = folder_of(tmp_path / "class", files)
    grades = grade(master, source)
    expected = {
        "ana": ("graded", "9"),
        "Борис": ("graded", "9"),
        "cai": ("graded", "9"),
        f"'{ODD_NAME}": ("graded", "7"),
        "cut": ("truncated", ""),
        "pdf": ("PDF", ""),
        "other": ("wrong assignment", ""),
        "twice": ("several notebooks", ""),
    }
    assert set(grades) == set(expected)
    for name, (status, score) in expected.items():
        assert status in grades[name]["status"] and grades[name]["score"] == score
    assert list(grades["ana"].items())[3:] == [
        ("max_score", "9"),
        ("mean", "2"),
        ("spread", "3"),
        ("total", "4"),
        ("(adjustments)", "0"),
    ]
    pages = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("out/feedback/*"))
    assert "<i>" not in "".join(
        path.read_text(encoding="utf-8") for path in (tmp_path / "out").rglob("*.html")
    )
    assert "KeyError" in pages and not [
        word for word in ("<i>", "<b>", "1234.5", "617.5", "np.sum") if word in pages
    ]
    assert all((source / name).read_bytes() == content for name, content in files.items())


def test_marks_are_merged_and_never_overwritten(tmp_path):
    identity = cell("code", solution('STUDENT_ID = "example"'), "answer", "id")
    master = write_master(tmp_path, [identity, *CELLS, *WRITTEN])

    def work(student_id, why):
        return as_bytes(answered(master, id=f"STUDENT_ID = {student_id}", why=why))

    files = {
        "ana.ipynb": work("'a1'", "=Añado, <b>"),
        "bo.ipynb": work("'B 2'", ""),
        "cy.ipynb": work("'b2'", ""),
        "di.ipynb": work("...", ""),
    }
    source, sheet = folder_of(tmp_path / "class", files), tmp_path / "out/marks.csv"
    grades = grade(master, source)
    assert [grades["ana"][key] for key in ("status", "score", "why")] == ["to mark", "9", ""]
    assert "duplicated" in grades["bo"]["status"] and "missing" in grades["di"]["status"]

    # The instructor marks in a Spanish spreadsheet, with a column of their own.
    rows = rows_of(sheet)
    assert rows[-1]["answer"] == "'=Añado, <b>"
    marks = {"ana": "2,5", "bo": "8"}
    lines = [
        ";".join([*rows[0], "año"]),
        *(
            ";".join([*(row | {"mark": marks.get(row["student"], "")}).values(), "sí"])
            for row in rows[::-1]
        ),
    ]
    sheet.write_bytes(saved := "\r\n".join(lines).encode("cp1252"))
    (tmp_path / "out/grades.csv").write_text("my notes")
    grades = grade(master, folder_of(source, {"ed.ipynb": work("5", "Late words")}))
    assert [(row["status"], row["score"]) for row in map(grades.get, ["ana", "bo", "ed"])] == [
        ("graded", "11.5"),
        ("graded", "8"),
        ("to mark", "9"),
    ]
    assert sheet.read_bytes().startswith(saved) and b";ed;why;3;" in sheet.read_bytes()
    assert (tmp_path / "out/grades-edited-1.csv").read_text(encoding="utf-8") == "my notes"

    assert (
        grade(master, folder_of(source, {"ana.ipynb": work("'a1'", "Rewritten")}))["ana"]["status"]
        == "to mark"
    )
    sheet.write_bytes(sheet.read_bytes().replace(b";8;", b";80;"))
    assert "above the maximum of 9" in grade(master, source, fails=True)


def test_a_canvas_export_fills_a_canvas_gradebook(tmp_path):
    master = write_master(tmp_path)
    right, less = as_bytes(answered(master)), as_bytes(answered(master, q3=""))
    files = {
        "leeana_11_901_hw_2_3_.ipynb": right,
        "leeana_LATE_12_902_homework-1.ipynb": less,
        "roebo_13_903_hw.pdf": b"%PDF",
    }
    export = tmp_path / "export.csv"
    export.write_text(
        "Student,ID,SIS Login ID,Section,Quiz (70),Homework (71),Current Score\n"
        ",,,,,Manual Posting,\n"
        "    Points Possible,,,,5.00,18.00,(read only)\n"
        '"Lee, Ana",12,al2,A,4.00,,80\n"Lee, Ana",11,al1,A,5.00,,100\n"Roe, Bo",13,br,A,,3.00,0\n'
    )
    grades = grade(master, zip_of(tmp_path / "submissions.zip", files), "--gradebook", export)
    assert list(grades) == ["leeana (11)", "leeana (12)", "roebo"]
    filled = rows_of(tmp_path / "out/gradebook.csv")
    assert list(filled[0]) == ["Student", "ID", "SIS Login ID", "Section", "Homework (71)"]
    assert [(row["ID"], row["Homework (71)"]) for row in filled] == [
        ("", "18.00"),
        ("11", "18.00"),
        ("12", "10.00"),
    ]
    export.write_text(
        export.read_text(encoding="utf-8")
        .replace("Homework", "Essay")
        .replace("Quiz (70)", "Notes"),
        encoding="utf-8",
    )
    assert "--column" in grade(
        master, tmp_path / "submissions.zip", "--gradebook", export, fails=True
    )
    assert "--column" in grade(
        master, tmp_path / "submissions.zip", "--gradebook", export, "--column", "Poem", fails=True
    )


def test_a_rearranged_canvas_export_keeps_its_scale_or_is_refused(tmp_path):
    master = write_master(tmp_path)
    files = {"roebo_13_900_hw.ipynb": as_bytes(answered(master))}
    submissions, export = zip_of(tmp_path / "submissions.zip", files), tmp_path / "export.csv"
    export.write_text("ID,Student,Section,Homework (71)\n13,Bo Roe,A,\n")
    assert "Points Possible" in grade(master, submissions, "--gradebook", export, fails=True)
    export.write_text("ID,Student,Section,Homework (71)\n,Points Possible,,50\n13,Bo Roe,A,\n")
    grade(master, submissions, "--gradebook", export)
    assert rows_of(tmp_path / "out/gradebook.csv")[-1]["Homework (71)"] == "50.00"


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_a_moodle_export_fills_a_translated_worksheet(joint, tmp_path):
    master = write_master(tmp_path)
    files = {
        f"José Núñez_507_assignsubmission_file{joint}tarea.ipynb": as_bytes(answered(master, q1=""))
    }
    export = tmp_path / "hoja.csv"
    export.write_text(
        "Identificador,Nombre completo,Número de ID,Estado,Calificación,Calificación máxima,Se puede cambiar\n"
        'Participante506,Eva Sol,1,Sin entrega,,"9,00",Sí\nParticipante507,José Núñez,2,Enviado,,"9,00",Sí\n',
        encoding="utf-8-sig",
    )
    assert list(grade(master, zip_of(tmp_path / "moodle.zip", files), "--gradebook", export)) == [
        "José Núñez"
    ]
    assert [row["Calificación"] for row in rows_of(tmp_path / "out/gradebook.csv")] == ["7,00"]


def test_archives_are_unwrapped_and_cannot_reach_outside(tmp_path):
    wrapped = zip_of(
        tmp_path / "a.zip",
        {"week/ana/x.ipynb": "{}", "week/bo.ipynb": "{}", "__MACOSX/week/._bo": ""},
    )
    assert [each.student for each in find_submissions(wrapped, [])] == ["ana", "bo"]
    files = {
        "../evil.ipynb": "{}",
        "/abs.ipynb": "{}",
        "ana/../../up.txt": "",
        "big.ipynb": bytes(201 * 2**20),
    }
    found = find_submissions(zip_of(tmp_path / "b.zip", files), [])
    for submission in found:
        with pytest.raises(
            Ungradable, match="too large" if submission.student == "big" else "leads outside"
        ):
            submission.contents()
    assert len(found) == 4


def test_without_confinement_the_command_stops_and_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "why_unavailable", lambda: "it needs Linux")
    result = CliRunner().invoke(
        app, ["grade", str(write_master(tmp_path)), str(tmp_path), "-o", "unused"]
    )
    assert result.exit_code == 1 and "--unconfined" in result.output


def test_an_interrupted_run_resumes(tmp_path):
    master = write_master(tmp_path)
    slow = as_bytes(answered(master, q3="import time; time.sleep(0.4)\n" + RIGHT["q3"]))
    source = folder_of(tmp_path / "class", {f"s{i}.ipynb": slow for i in range(8)})
    command = [
        sys.executable,
        "-c",
        "from coursekit.cli import app; app()",
        "grade",
        master,
        source,
    ]
    with subprocess.Popen([*command, "-o", tmp_path / "out", "--workers", "1", *FLAGS]) as run:
        while not (done := list(tmp_path.glob("out/.results/*.json"))):
            assert run.poll() is None
            time.sleep(0.02)
        run.kill()
    stamp = done[0].stat().st_mtime_ns
    assert not (tmp_path / "out/grades.csv").exists()
    assert [row["score"] for row in grade(master, source).values()] == ["9"] * 8
    assert done[0].stat().st_mtime_ns == stamp


def nbgrader_scores(master, books, folder):
    """What nbgrader, with a real kernel, gives to the same notebooks."""
    shutil.copytree(
        master.parent, folder / "source/hw", ignore=shutil.ignore_patterns("class", "out")
    )

    def nbgrader(*arguments):
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        subprocess.run(
            [sys.executable, "-m", "nbgrader", *arguments],
            cwd=folder,
            env=environment,
            check=True,
            capture_output=True,
        )

    nbgrader("generate_assignment", "hw")
    folder_of(
        folder / "submitted", {f"{name}/hw/{master.name}": book for name, book in books.items()}
    )
    nbgrader("autograde", "hw")
    nbgrader("export")
    return {row["student_id"]: float(row["raw_score"]) for row in rows_of(folder / "grades.csv")}


def test_honest_work_scores_as_it_does_in_nbgrader(tmp_path):
    master = write_master(tmp_path / "own")
    changes = {
        "right": {},
        "biased": {"q1": "def mean(x):\n    return sum(x) // len(x)"},
        "lenient": {"q2": "def spread(x):\n    return max(x, default=0) - min(x, default=0)"},
        "halted": {"q3": "print(undefined)\ntotal = 7", "q1": "def mean(x) return 1"},
    }
    books = {name: as_bytes(answered(master, **change)) for name, change in changes.items()}
    ours = grade(
        master,
        folder_of(tmp_path / "class", {f"{name}.ipynb": book for name, book in books.items()}),
    )
    theirs = nbgrader_scores(master, books, tmp_path / "nbgrader")
    assert {name: float(row["score"]) for name, row in ours.items()} == theirs
    assert sorted(theirs.values()) == [3, 7, 8, 9]
