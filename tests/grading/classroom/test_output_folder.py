"""The output folder through a term: nothing in it is lost, mixed up or left stale."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest
from platforms import read_rows, write_rows
from small_master import (
    CELLS,
    RIGHT,
    WRITTEN,
    answered,
    as_bytes,
    cell,
    hidden,
    solution,
    write_master,
)
from test_grade_command import FLAGS, folder_of, grade, rows_of
from test_term import fill

from coursekit.grading.classroom.gradebook import Gradebook
from coursekit.grading.classroom.marks import make_key


def scores(grades):
    return {name: (row["status"].partition(":")[0], row["score"]) for name, row in grades.items()}


def test_students_come_and_go_but_another_assignment_is_refused(tmp_path):
    master = write_master(tmp_path)
    right, less = as_bytes(answered(master)), as_bytes(answered(master, q3=""))
    first = folder_of(tmp_path / "class", {"ana.ipynb": less, "bo.ipynb": right, "cy.ipynb": right})
    grade(master, first)
    grade(master, folder_of(tmp_path / "late", {"di.ipynb": right, "ana.ipynb": right}))
    (first / "cy.ipynb").unlink()
    # The first download again, which must not undo Ana's second version.
    assert scores(grade(master, first)) == dict.fromkeys(["ana", "bo", "di"], ("graded", "9"))
    assert not list(tmp_path.glob("out/*/cy.html"))

    before = (tmp_path / "out/grades.csv").read_bytes()
    other = [
        cell("code", solution("x = 1"), "answer", "q1"),
        cell("code", hidden("assert x"), "test", "mean", 1),
    ]
    assert "another assignment" in grade(write_master(tmp_path, other), first, fails=True)
    assert (tmp_path / "out/grades.csv").read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="without fork, this starts 400 Pythons")
def test_workers_can_grade_identical_files_at_the_same_moment(tmp_path):
    master = write_master(tmp_path)
    cut = as_bytes(answered(master))[:500]  # refused at once, so that the workers keep in step
    source = folder_of(tmp_path / "class", {f"s{i}.ipynb": cut for i in range(400)})
    grades = grade(master, source, "--workers", "4")
    assert len(grades) == 400 and all("truncated" in row["status"] for row in grades.values())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows locks a file while it is replaced")
def test_two_processes_that_write_one_file_leave_it_whole(tmp_path):
    code = (
        "import pathlib, sys; from coursekit._shared import write_atomically\n"
        "for _ in range(2000): write_atomically(pathlib.Path('page'), sys.argv[1] * 5000)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, own], cwd=tmp_path) for own in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert [path.read_bytes() for path in tmp_path.iterdir()] in ([b"a" * 5000], [b"b" * 5000])


def test_a_sheet_keeps_its_letters_its_link_and_its_mode(tmp_path):
    master, sheet = write_master(tmp_path, CELLS + WRITTEN), tmp_path / "out/marks.csv"
    source = folder_of(tmp_path / "class", {"ana.ipynb": as_bytes(answered(master, why="Plain"))})
    grade(master, source)
    shared = write_rows(tmp_path / "shared.csv", read_rows(sheet))
    assert shared.read_bytes().isascii()
    sheet.unlink()
    with contextlib.suppress(OSError):
        sheet.symlink_to(shared)
    if not sheet.is_symlink():
        pytest.skip("this user may not make symbolic links")
    shared.chmod(0o640)
    mode = shared.stat().st_mode
    grade(master, folder_of(source, {"bo.ipynb": as_bytes(answered(master, why="Да,\0 β ≥ 0"))}))
    assert rows_of(shared)[-1]["answer"] == "Да, β ≥ 0"
    assert sheet.is_symlink() and shared.stat().st_mode == mode
    fill(shared, lambda row: {"mark": "1", "answer": "a \0 from an earlier release"})
    shared.write_bytes(b"\xef\xbb\xbf" + shared.read_bytes())
    assert scores(grade(master, source))["bo"] == ("graded", "10")


def test_a_decision_outlasts_its_cause_and_never_lapses_in_silence(tmp_path):
    identity = cell("code", solution('STUDENT_ID = "example"'), "answer", "id")
    master, sheet = write_master(tmp_path, [identity, *CELLS, *WRITTEN]), tmp_path / "out/marks.csv"

    def work(student_id, **answers):
        return as_bytes(answered(master, id=f"STUDENT_ID = '{student_id}'", why="Words", **answers))

    source = folder_of(
        tmp_path / "class", {f"{name}.ipynb": work("same") for name in ("ana", "bo", "cy")}
    )
    grade(master, source)
    decisions = {"ana": "4", "cy": "Use the computed score"}
    fill(
        sheet,
        lambda row: {
            "mark": "2" if row["question"] == "why" else decisions.get(row["student"], "")
        },
    )
    status = "review: student ID duplicated, also used by 'ana', 'cy'"  # as release 0.1.0 wrote it
    total = [
        make_key("homework", "bo", "(total)", status, 9.0),
        "bo",
        "(total)",
        "12",
        "7",
        "",
        status,
    ]
    write_rows(sheet, [*read_rows(sheet), total])
    expected = {"ana": ("graded", "6"), "bo": ("graded", "7"), "cy": ("graded", "11")}
    assert scores(grades := grade(master, source)) == expected
    assert grades["bo"]["(adjustments)"] == "-4"
    (source / "cy.ipynb").unlink()
    assert scores(grade(master, folder_of(source, {"ana.ipynb": work("own")}))) == {
        "ana": ("review", "11"),
        "bo": ("graded", "7"),
    }


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ({"add": "-2,5", "reason": "Copied"}, "6.5"),
        ({"key": "", "student": "ANA", "final_score": "0", "reason": "Copied"}, "0"),
        ({"key": "", "student": "A\u0301na", "add": "－１．５", "reason": "Copied"}, "7.5"),
        ({"add": "1"}, "give a reason"),
        ({"add": "90", "reason": "A slip"}, "more than the maximum"),
        ({"add": "1", "final_score": "2", "reason": "Both"}, "no other points"),
        ({"key": "", "student": "Anna", "add": "1", "reason": "Who?"}, "no single student"),
    ],
)
def test_adjustments(row, outcome, tmp_path):
    master = write_master(tmp_path)
    source = folder_of(tmp_path / "class", {"ana.ipynb": as_bytes(answered(master))})
    grade(master, source)
    fill(tmp_path / "out/adjustments.csv", lambda _: row)
    if outcome[0].isdigit():
        assert grade(master, source)["ana"]["score"] == outcome
        assert "Copied" in (tmp_path / "out/feedback/ana.html").read_text(encoding="utf-8")
    else:
        assert outcome in grade(master, source, fails=True)


def test_installing_a_library_makes_the_work_run_again(tmp_path, monkeypatch):
    master, libraries = write_master(tmp_path), tmp_path / "site-packages"
    libraries.mkdir()
    monkeypatch.syspath_prepend(libraries)
    work = as_bytes(answered(master, q3="import adding\ntotal = adding.add(data)"))
    source = folder_of(tmp_path / "class", {"ana.ipynb": work})
    assert scores(grade(master, source)) == {"ana": ("review", "5")}
    (libraries / "adding.py").write_text("add = sum")
    assert scores(grade(master, source)) == {"ana": ("graded", "9")}


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="this system cannot suspend a command")
def test_suspending_the_command_costs_nobody_anything(tmp_path):
    master, started = write_master(tmp_path), tmp_path / "started"
    wait = f"import time; open({str(started)!r}, 'w'); time.sleep(1)\n"
    source = folder_of(
        tmp_path / "class", {"ana.ipynb": as_bytes(answered(master, q3=wait + RIGHT["q3"]))}
    )
    command = [
        sys.executable,
        "-c",
        "from coursekit.cli import app; app()",
        "grade",
        master,
        source,
    ]
    command += [
        "-o",
        tmp_path / "out",
        "--cell-seconds",
        "0.3",
        "--total-seconds",
        "3",
        *{"--unconfined", *FLAGS},
    ]
    with subprocess.Popen(command, start_new_session=True) as run:
        while not started.exists():
            assert run.poll() is None
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGSTOP)
        time.sleep(5)
        os.killpg(run.pid, signal.SIGCONT)
    assert [(row["status"], row["score"]) for row in rows_of(tmp_path / "out/grades.csv")] == [
        ("graded", "9")
    ]


@pytest.mark.parametrize(
    ("status", "days"),
    [
        ("Submitted for grading - Graded", 0),
        ("Submitted for grading - 5 mins 3 secs late", 1),
        ("Submitted for grading - 2 days late", 2),
        ("Submitted for grading – 2 days late", 2),
        ("Submitted for grading - Extension granted until: Monday, 4 May 2026, 9:30 AM", 0),
        ("Enviado para calificar - 1 día 2 horas después", 2),
        ("Ответы для оценки - Срок выполнения закончился 3 дн. 1 час. назад", 4),
        ("Gönderildi - 2 gün 1 saat sonrası", -1),
    ],
)
def test_lateness_is_read_from_a_worksheet(status, days, tmp_path):
    rows = [list("abcdef"), ["Participant 1", "Ana", status, "", "9", "4 May 2026, 9:30"]]
    assert Gradebook(write_rows(tmp_path / "sheet.csv", rows), [], None).days_late("1") == days
