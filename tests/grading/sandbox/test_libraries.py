"""Libraries that students bring: loaded once for all who want them, and for nobody else."""

import sys

import pytest
from small_master import CELLS, RIGHT, answered, as_bytes, cell, hidden, solution, write_master
from test_autograder import judging, needs_confinement, score

from coursekit.grading.release import validate_master
from coursekit.grading.sandbox.warming import POPULAR, imports_any

forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
CRASH = "import os\nif total == -1:\n    os._exit(1)"


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    cells = [*CELLS, cell("code", hidden(CRASH), "test", "crash", 0)]
    with judging(write_master(tmp_path_factory.mktemp("own"), cells), cell_seconds=20) as each:
        each.preload(validate_master(each))
        yield each


def finds_loaded(autograder, module, code="", files=()):
    """Whether a module is there before a submission imports anything."""
    first = f"import sys\nfound = {module!r} in sys.modules\n{RIGHT['q1']}"
    book = answered(autograder.master.path, q1=first, q3=f"{code}\ntotal = 7 * found")
    return {9: True, 5: False}[score(autograder, book, files)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("import numpy as np, pandas as pd", True),
        ("from scipy import linalg, stats", True),
        ("from scipy.stats import norm", True),
        ("from matplotlib import pyplot as plt", True),
        ("from sklearn.svm import SVC", True),
        ("from scipy import linalg", False),
        ("import numpy as np", False),
        ("# Do not use anything from sklearn or pandas.", False),
    ],
)
def test_imports_are_seen_in_a_saved_notebook(line, expected):
    assert imports_any(as_bytes(cell("code", f"x = 1\n{line}\nstats = 2")), POPULAR) == expected


@forks
def test_what_is_loaded_depends_on_the_submission_and_not_on_those_before_it(autograder):
    helper = [("mine.py", b"from scipy import stats")]
    for _ in range(2):
        assert not finds_loaded(autograder, "pandas")
        assert finds_loaded(autograder, "matplotlib.pyplot", "import matplotlib.pyplot as plt")
        assert finds_loaded(autograder, "scipy.stats", "import mine", helper)


@forks
def test_both_sandboxes_come_back_after_the_tests_crash(autograder):
    for line in "", "import sklearn\n":
        book = answered(autograder.master.path, q3=f"{line}total = -1")
        assert "crashed" in autograder.grade(as_bytes(book)).status
        assert not finds_loaded(autograder, "sklearn")
        assert finds_loaded(autograder, "sklearn", "import sklearn")


@needs_confinement
def test_a_student_can_plot_but_not_read_the_master(autograder):
    plot = "import matplotlib.pyplot as plt\nplt.title('$x^2$')\nplt.savefig('a.png')"
    read = f"open({str(autograder.master.path)!r})"
    code = f"{plot}\ntry:\n    {read}\nexcept PermissionError:\n    total = 7"
    assert score(autograder, answered(autograder.master.path, q3=code)) == 9


@pytest.mark.parametrize("line", ["import pandas as pd", "pd = __import__('pandas')"])
def test_a_table_crosses_although_the_master_has_no_pandas(line, tmp_path):
    cells = [
        cell("code", solution("halves = [0.5, 1]"), "answer", "q1"),
        cell("code", hidden("assert list(halves) == [0.5, 1]"), "test", "halves", 1),
    ]
    with judging(write_master(tmp_path, cells), cell_seconds=20) as autograder:
        autograder.preload(validate_master(autograder))
        book = autograder.master.student_copy()
        book["cells"][0]["source"] = f"{line}\nhalves = pd.Series([1, 2]) / 2"
        assert score(autograder, book) == 1
