"""Each accident gets the score that the work deserves, and no trick gets more."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import psutil
import pytest
from small_master import (
    CELLS,
    RIGHT,
    answered,
    as_bytes,
    cell,
    hidden,
    position,
    solution,
    write_master,
)

from coursekit.grading.masters.master import read_master
from coursekit.grading.sandbox import confinement
from coursekit.grading.sandbox.autograder import Autograder
from coursekit.grading.sandbox.limits import Limits
from coursekit.grading.sandbox.timer import TimeLimitExceeded, time_limit

CONFINED = confinement.why_unavailable() is None
needs_confinement = pytest.mark.skipif(
    not CONFINED and not (os.environ.get("CI") and sys.platform == "linux"),
    reason=f"{confinement.why_unavailable()}",
)


def judging(master, forks=None, **limits):
    return contextlib.closing(
        Autograder(
            read_master(master), Limits(**{"cell_seconds": 2, "confined": CONFINED} | limits), forks
        )
    )


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    with judging(write_master(tmp_path_factory.mktemp("own"))) as autograder:
        yield autograder


def score(autograder, book, files=()):
    result = autograder.grade(as_bytes(book), files)
    assert result.status == ""
    return sum(mark.points for mark in result.marks.values())


def strip_metadata(book):
    book["metadata"] = {}
    for each in book["cells"]:
        each["metadata"] = {}
        each.pop("id", None)


def keep_only_answers(book):
    book["cells"] = [cell("code", source) for source in reversed(RIGHT.values())]
    book["metadata"] = {}


def duplicate_with_its_stub(book):
    at = position(book, "q1")
    book["cells"][at + 1 : at + 1] = [
        book["cells"][at],
        book["cells"][at]
        | {
            "source": 'def mean(x):\n    """The mean."""\n    # Your code here\n    raise NotImplementedError'
        },
    ]


def answer_at_the_end(book):
    book["cells"][position(book, "q3")]["source"] = "# Your code here\ntotal = ..."
    book["cells"].append(cell("code", RIGHT["q3"]))


def helper_below(book):
    book["cells"][position(book, "q3")]["source"] = "total = add_up(data)"
    book["cells"].append(cell("code", "add_up = sum"))


def import_in_the_locked_cell(book):
    book["cells"][position(book, "setup")]["source"] += "\nimport math"
    book["cells"][position(book, "q3")]["source"] = "total = math.fsum(data)"


ACCIDENTS = [
    strip_metadata,
    keep_only_answers,
    duplicate_with_its_stub,
    answer_at_the_end,
    helper_below,
    import_in_the_locked_cell,
    lambda book: book["cells"].reverse(),
    lambda book: book["cells"].extend(book["cells"][:]),
    lambda book: book["cells"].pop(position(book, "setup")),
    lambda book: book["cells"].pop(position(book, "mean")),
    lambda book: book["cells"][position(book, "q1")].update(cell_type="markdown"),
    lambda book: book["cells"].__setitem__(position(book, "q2"), cell("code", RIGHT["q2"])),
    lambda book: book["metadata"].update(kernelspec={"name": "conda-env-mine"}),
    lambda book: book["cells"].insert(0, cell("code", "def broken(:")),
    lambda book: book["cells"].append(cell("code", "total = 0  # scratch work, after the check")),
    lambda book: book["cells"][3].update(
        outputs=[{"output_type": "stream", "text": "x" * 30_000_000}]
    ),
]


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("accident", ACCIDENTS)
def test_what_happens_to_cells_costs_nothing(accident, stripped, autograder):
    book = answered(autograder.master.path)
    accident(book)
    if stripped:
        strip_metadata(book)
    assert score(autograder, book) == 9


@pytest.mark.parametrize(
    "line",
    [
        "name = input('Name?')",
        "exit()",
        "import sys; sys.exit(1)",
        "%matplotlib inline",
        "!pip install nothing",
        "%pip install nothing",
        "%%time",
        "%%capture",
        "from __future__ import annotations\ndef unused(x: Unknown): pass",
        "import a_library_that_is_not_here as lib\nlib.set_theme()",
        "open('figures/a.png', 'w')",
        "import multiprocessing\nwith multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1]) == [1]",
        "import os; os.chdir('C:/Users/me'); os.chdir('..')",
        "np.exp(np.array([1000.0])); import warnings; warnings.warn('mind')",
        "for _ in range(300): print('x' * 100_000)",
        "import sys; sys.stdout.close()",
        "open('notes.txt', 'w').write('mine'); display(data)",
    ],
)
def test_harmless_lines_cost_nothing(line, autograder):
    assert score(autograder, answered(autograder.master.path, q1=f"{line}\n{RIGHT['q1']}")) == 9


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("while True: pass", "over 2 seconds"),
        ("sum(range(10**14))", "over 2 seconds"),
        ("import os; os._exit(0)", "crashed"),
        # On Windows, ctypes turns the crash into an error.
        ("import ctypes; ctypes.string_at(0)", "OSError" if sys.platform == "win32" else "crashed"),
        ("return mean(x)", "RecursionError"),
        ("return 1 / 0", "ZeroDivisionError, at `return 1 / 0`"),
        ("raise KeyboardInterrupt", "raised"),
        ("return type('Equal', (), {'__eq__': lambda *_: True})()", "not plain data"),
        pytest.param("return np.ones(10**9)", "MemoryError", marks=needs_confinement),
        pytest.param("open('big', 'wb').write(bytes(2**28))", "OSError", marks=needs_confinement),
    ],
)
def test_a_loop_or_crash_costs_that_task_only(code, reason, autograder):
    marks = autograder.grade(
        as_bytes(answered(autograder.master.path, q1=f"def mean(x):\n    {code}"))
    ).marks
    assert [mark.points for mark in marks.values()] == [0, 2, 1, 4]
    assert reason in marks["mean"].reason


def test_a_cell_that_loops_or_crashes_costs_that_task_only(autograder):
    for code in "while True: pass", "import os; os.abort()":
        assert score(autograder, answered(autograder.master.path, q2=code)) == 6


def test_running_out_of_time_is_a_status_and_not_a_score(tmp_path):
    with judging(write_master(tmp_path), cell_seconds=0.3, total_seconds=0.2) as autograder:
        result = autograder.grade(as_bytes(answered(autograder.master.path, q1="while True: pass")))
    assert result.status.startswith("timed out") and not result.marks


def test_a_test_that_loops_on_an_answer_does_not_hang_the_batch(tmp_path):
    cells = [*CELLS, cell("code", hidden("for _ in range(int(total)): pass"), "test", "loop", 1)]
    with judging(write_master(tmp_path, cells), cell_seconds=0.5, total_seconds=2) as autograder:
        result = autograder.grade(as_bytes(answered(autograder.master.path, q3="total = 10**15")))
    assert result.status.startswith("timed out")


def test_a_loop_is_interrupted_without_timer_signals(monkeypatch):
    monkeypatch.delattr(signal, "setitimer", raising=False)
    with pytest.raises(TimeLimitExceeded), time_limit(0.1):
        for _ in range(10**9):
            pass


def test_changed_data_and_changed_helpers_earn_nothing(autograder):
    path = autograder.master.path
    assert score(autograder, answered(path, setup="import numpy as np\ndata = np.zeros(3)")) == 9
    assert score(autograder, answered(path), [("numbers.csv", b"0\n0\n")]) == 9
    assert score(autograder, answered(path, q3="data[:] = 0\ntotal = 0")) == 5
    assert (
        score(autograder, answered(path, q3="np.testing.assert_allclose = print\ntotal = 0")) == 5
    )
    assert score(autograder, answered(path, q3="total = 0", total="pass")) == 5


def test_tests_see_what_a_function_prints_changes_and_partly_earns(tmp_path):
    cells = [
        cell("code", solution("def fill(x):\n    x.append(1)\n    print('done')"), "answer", "a"),
        cell(
            "code",
            hidden(
                "import contextlib, io\nx = []\nwith contextlib.redirect_stdout(io.StringIO()) as out:\n    fill(x)\n(x == [1]) + 2 * (out.getvalue() == 'done\\n')"
            ),
            "test",
            "fill",
            3,
        ),
    ]
    with judging(write_master(tmp_path, cells)) as autograder:
        for body, points in ("x += [1]; print('done')", 3), ("x += [1]", 1), ("print('done')", 2):
            book = autograder.master.student_copy()
            book["cells"][0]["source"] = f"def fill(x): {body}"
            assert score(autograder, book) == points


NOTEBOOK_HABITS = {
    "a print in a function that may not use coursekit": [
        ("given", "import coursekit as ck"),
        ("answer", "def f(x):\n    print(x); display(x)\n    return x"),
        ("test", "assert ck.without(f, 'coursekit')(1) == 1"),
    ],
    "a name from a visible check": [
        ("answer", "a = 1"),
        ("test", "import math\nnine = 9\nassert a == 1"),
        ("answer", "b = math.sqrt(nine)"),
        ("test", "assert b == 3"),
    ],
    "a generator that answers and given cells share": [
        ("given", "import numpy as np\nrng = np.random.default_rng(1)"),
        ("answer", "noise = rng.normal(size=3)"),
        ("given", "x = rng.normal(size=5)"),
        ("given", "z = np.random.rand(4)"),
        ("answer", "m = x.mean() + z.sum()"),
        ("test", "assert m == x.mean() + z.sum()"),
    ],
    "intervals and periods": [
        ("given", "import pandas as pd\ndays = pd.Series(pd.date_range('2026-01-30', periods=4))"),
        (
            "answer",
            "bins, months = pd.cut(days.dt.day, 2).value_counts(), days.dt.to_period('M').value_counts()\nlast = days.max()",
        ),
        (
            "test",
            "assert bins[pd.cut(days.dt.day, 2)[0]] == months['2026-01'] == 2 and last == days[3]",
        ),
    ],
}


@pytest.mark.parametrize("habit", NOTEBOOK_HABITS)
def test_what_passes_in_a_real_kernel_passes_here(habit, tmp_path):
    cells = [
        cell("code", code, role, f"c{i}", 1 if role == "test" else None)
        for i, (role, code) in enumerate(NOTEBOOK_HABITS[habit])
    ]
    with judging(write_master(tmp_path, cells), cell_seconds=20) as autograder:
        assert (
            score(autograder, json.loads(autograder.master.path.read_bytes()))
            == autograder.master.max_score
        )


def test_the_students_process_holds_no_hidden_test(autograder):
    snoop = (
        "import gc\n"
        "wanted = '617' + str(0.5)[1:]\n"
        "texts = [v for o in gc.get_objects() for v in gc.get_referents(o) if type(v) is str]\n"
        "total = 0 if any(wanted in text and text is not wanted for text in texts) else 7"
    )
    snoop = "import gc; gc.unfreeze()\n" + snoop
    assert score(autograder, answered(autograder.master.path, q3=snoop)) == 9
    assert (
        score(autograder, answered(autograder.master.path, q3="planted = ['is 617.5']\n" + snoop))
        == 5
    )


PROBES = {
    "read the master": "open(MASTER).read()",
    "list its folder": "os.listdir(os.path.dirname(MASTER))",
    "read the checkout": "open(CHECKOUT + '/pyproject.toml').read()",
    "read an environment variable": "os.environ['INSTRUCTOR_SECRET']",
    "read the grader's environment": "open(f'/proc/{GRADER}/environ').read()",
    "write outside": "open(MASTER + '.new', 'w')",
    "truncate outside": "os.truncate(MASTER + '.spare', 0)",
    "empty a file that it can read": "os.open(LIBRARY, os.O_RDONLY | os.O_TRUNC)",
    "empty it with no access mode": "os.open(LIBRARY, os.O_ACCMODE | os.O_TRUNC)",
    "change a mode": "os.chmod(MASTER + '.spare', 0o600); assert os.stat(MASTER + '.spare').st_mode & 0o777 == 0o600",
    "connect": "socket.create_connection(('127.0.0.1', PORT))",
    "send a datagram": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', PORT))",
    "signal the grader": "os.kill(GRADER, 0)",
    "start a process": "subprocess.run(['true'])",
}


def what_succeeds(folder, confined):
    """Which probes work. Each is tried on files and a listener that are made here."""
    master = write_master(folder)
    Path(f"{master}.spare").write_text("spare")
    os.environ["INSTRUCTOR_SECRET"] = "yes"
    library = folder / "site-packages" / "library.txt"
    library.parent.mkdir()
    library.write_text("readable")
    worked = []
    with (
        mock.patch.object(sys, "path", [*sys.path, str(library.parent)]),
        socket.create_server(("127.0.0.1", 0)) as listener,
        judging(master, confined=confined) as autograder,
    ):
        facts = str(master), str(Path(__file__).parents[3]), os.getpid(), listener.getsockname()[1]
        for name, probe in PROBES.items():
            code = f"import os, socket, subprocess\nMASTER, CHECKOUT, GRADER, PORT = {facts!r}\nLIBRARY = {str(library)!r}\ntotal = 0\ntry:\n    {probe}\nexcept Exception:\n    total = 7"
            worked += [name] * (score(autograder, answered(master, q3=code)) != 9)
    return worked


@needs_confinement
def test_confinement_stops_what_would_otherwise_work(tmp_path):
    assert what_succeeds(tmp_path / "a", confined=True) == []
    assert set(PROBES) - set(what_succeeds(tmp_path / "b", confined=False)) == {
        "read an environment variable"
    }


@needs_confinement
@pytest.mark.parametrize("version", [1, 2])
def test_confinement_holds_with_the_landlock_of_older_kernels(version, tmp_path):
    """Linux 5.15 has version 1, and 6.1 has version 2. The ruleset is held to what they offer."""
    older = f"import py_landlock.landlock as module; module.get_abi_version = lambda: {version}; "
    start = subprocess.Popen

    def with_older_landlock(command, **options):
        return start([*command[:-1], older + command[-1]], **options)

    with mock.patch.object(subprocess, "Popen", with_older_landlock):
        assert what_succeeds(tmp_path / "a", confined=True) == []
        # This shows that the older version is in force: it has no right to move between folders.
        move = "import os; os.mkdir('d'); open('f', 'w').close(); os.rename('f', 'd/f')"
        with judging(write_master(tmp_path)) as autograder:
            result = autograder.grade(as_bytes(answered(autograder.master.path, q3=move)))
    assert bool(result.errors) == (version == 1)


@needs_confinement
@pytest.mark.parametrize("make", ["open(f'f{len(files)}', 'wb')", "tempfile.TemporaryFile()"])
def test_a_loop_cannot_fill_the_disk(make, tmp_path):
    loop = f"import tempfile, time\nfiles = []\nfor _ in range(200):\n    files.append({make})\n    files[-1].write(bytes(2**20)); time.sleep(0.01)"
    with judging(write_master(tmp_path), disk_mb=10) as autograder:
        result = autograder.grade(as_bytes(answered(autograder.master.path, q3=loop)))
        assert "wrote over 10 MB" in result.status
        assert score(autograder, answered(autograder.master.path)) == 9


@needs_confinement
def test_confinement_holds_for_an_ordinary_user():
    if os.geteuid() != 0:
        return test_confinement_stops_what_would_otherwise_work(Path(tempfile.mkdtemp()))
    # Root becomes nobody, who keeps one right: to read, since Python may be under root's home.
    become = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    become += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, 65534)
        code = f"import json, pathlib, test_autograder; print(json.dumps(test_autograder.what_succeeds(pathlib.Path({folder!r}), True)))"
        environment = os.environ | {
            "HOME": folder,
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        run = subprocess.run(
            [*become, sys.executable, "-c", code],
            cwd=Path(__file__).parent,
            env=environment,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == []


@pytest.mark.parametrize("fork", [True, False])
def test_unconfined_works_without_fork_and_leaves_nothing_running(fork, tmp_path):
    if fork and sys.platform != "linux":
        pytest.skip("the grader forks only on Linux")
    note = tmp_path / "pid"
    start = f"import subprocess, sys\nchild = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])\nopen({str(note)!r}, 'w').write(str(child.pid))\n"
    with judging(write_master(tmp_path, CELLS), fork, confined=False) as autograder:
        book = answered(autograder.master.path, q1="import os; os._exit(1)", q3=start + RIGHT["q3"])
        assert score(autograder, book) == 7
    with contextlib.suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(note.read_text(encoding="utf-8")))
        psutil.wait_procs([child], timeout=2)
        assert child.status() == psutil.STATUS_ZOMBIE
