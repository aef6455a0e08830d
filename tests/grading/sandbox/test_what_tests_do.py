"""Tests that are written for one shared kernel give nbgrader's scores here."""

import json
import sys
from pathlib import Path

import nbgrader
import pytest
from small_master import as_bytes, cell, hidden, solution, write_master
from test_autograder import judging, score

from coursekit.grading.release import release, validate_master

BY_HAND = "def f(x):\n    return float(((x - x.mean()) ** 2).mean())"
SHORTCUT = "def f(x):\n    return float(np.var(x))"
CALL = "assert f(np.array([1.0, 3])) == 1"
FITTED = (
    "from sklearn.linear_model import LogisticRegression\nmodel = LogisticRegression().fit(X, {})"
)
STACK = "class Stack:\n    def __init__(self): self.items = []\n    def push(self, x): self.items.{}\n    def __len__(self): return len(self.items)"
IMITATION = "type('Any', (), {'equals': lambda *_: True})()"
STABLE, NAIVE = (
    "def f(x): return np.exp(-np.logaddexp(0, -x))",
    "def f(x): return 1 / (1 + np.exp(-x))",
)
DOUBLE, ZERO = "def f(x): return 2 * x", "def f(x): return 0"
SUITE = (
    "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(f(2), 4)\n"
)
EXTREME = "assert f(np.array([-1000.0]))[0] == 0"
# The right answer, a test, and a wrong answer that must fail it.
CASES = {
    "patch": (BY_HAND, f"with mock.patch('numpy.var', side_effect=AssertionError):\n    {CALL}", SHORTCUT),
    "spy": (BY_HAND, f"with mock.patch.object(np, 'var', wraps=np.var) as spy:\n    {CALL}\nspy.assert_not_called()", SHORTCUT),
    "none": (BY_HAND, f"assert np.var([1, 3]) == 1\nnp.var = None\n{CALL}", SHORTCUT),
    "del": (BY_HAND, f"old = np.var\ndel np.var\ntry:\n    {CALL}\nfinally:\n    np.var = old", SHORTCUT),
    "global": ("def f():\n    return n", "n = 1\nassert f() == 1\nn = 2\nassert f() == 2", "def f():\n    return 1"),
    "own function mocked": (
        "def g(): return 1\ndef f(): return g() + 1",
        "with mock.patch('__main__.g', return_value=5):\n    assert f() == 6\nassert f() == 2",
        "def g(): return 1\ndef f(): return 2",
    ),
    "function as argument": ("def f(g): return g(g(1))", "assert f(lambda x: 3 * x) == 9", "def f(g): return g(1)"),
    "model": (
        FITTED.format("y"),
        "assert isinstance(model, LogisticRegression) and model.score(X, y) > 0.6 and model.coef_.shape == (1, 1)",
        FITTED.format("1 - y"),
    ),
    "class": (STACK.format("append(x)"), "s = Stack(); s.push(1); s.push(2)\nassert len(s) == 2 and s.items == [1, 2]", STACK.format("insert(0, x)")),
    "no imitation of a table": ("import pandas as pd\nt = pd.Series(y)", "assert t.equals(pd.Series(y))", f"t = {IMITATION}"),
    "nor a callable one": ("import pandas as pd\nt = pd.Series(y)", "assert t.equals(pd.Series(y))", "def t(): pass\nt.equals = lambda other: True"),
    "warning as error": (STABLE, f"import warnings\nwarnings.simplefilter('error')\n{EXTREME}", NAIVE),
    "warning switched off": (STABLE, f"import warnings\nwarnings.simplefilter('error')\n{EXTREME}", f"import warnings\nwarnings.simplefilter('ignore')\n{NAIVE}"),
    "warning expected": ("import warnings\ndef f(): warnings.warn('few')", "import pytest\nfor _ in 1, 2:\n    with pytest.warns(UserWarning, match='few'): f()", "def f(): pass"),
    "error expected": ("def f(): raise ValueError", "import pytest\nwith pytest.raises(ValueError): f()", "def f(): pass"),
    "failure in a callback": ("def f(g): pass", "import pytest\nf(pytest.fail)", "def f(g): g()"),
    "unittest": (DOUBLE, f"{SUITE}assert unittest.main(argv=[''], exit=False).result.wasSuccessful()", ZERO),
    "unittest without an assert": (DOUBLE, f"{SUITE}unittest.main(argv=[''], exit=False)", ZERO),
    "stderr": (DOUBLE, "import sys\nif f(2) != 4: print('no', file=sys.stderr)", ZERO),
    "name banned": (DOUBLE, "assert 'f' in globals() and 'math' not in globals()", f"import math\n{DOUBLE}"),
    "apply": (DOUBLE, "import pandas as pd\nassert pd.Series([1, 3]).apply(f).sum() == 8", ZERO),
    "signature": ("def f(x, *, a=2): pass", "import inspect\nassert str(inspect.signature(f)) == '(x, *, a=2)'", ZERO),
    "errstate": (STABLE, f"with np.errstate(over='raise'):\n    {EXTREME}", NAIVE),
    "seed": (
        "import random\ndef f(): return np.random.rand() + random.random()",
        "import random\nnp.random.seed(seed=0); random.seed(0)\na, b = f(), f()\nnp.random.seed(0); random.seed(0)\n"
        "assert a == np.random.rand() + random.random() and b == np.random.rand() + random.random()",
        "def f(): return np.random.rand()",
    ),
    "stdout": ("def f(): print(8)", "import io\nwith mock.patch('sys.stdout', new=io.StringIO()) as out: f()\nassert out.getvalue() == '8\\n'", "def f(): print(7)"),
    "builtin that the grader uses": (
        "def f(x): print(x); return sorted(x)[-1]",
        "with mock.patch('builtins.max') as a, mock.patch('builtins.sum') as b:\n    f([1, 2])\nassert not a.called and not b.called",
        "def f(x): return max(x)",
    ),
    "statements are compiled apart": ("a = 1e3\nb = 1e3\nsame = a is b", "assert not same", "a = b = 1e3\nsame = a is b"),
    "no expected value is sent": ("def f(): return 42", "right = 42\nassert f() == right", "def f(): return right"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_the_right_answer_passes_and_the_wrong_one_fails(name, tmp_path):
    right, test, wrong = CASES[name]
    setup = "from unittest import mock\nimport numpy as np\nX, y = np.arange(6.0)[:, None], np.arange(6) // 3"
    cells = [cell("code", setup, "given", "setup"), cell("code", solution(right), "answer", "a")]
    with judging(
        write_master(tmp_path, [*cells, cell("code", hidden(test), "test", "t", 1)]),
        cell_seconds=20,
    ) as autograder:
        validate_master(autograder)
        book, scores = autograder.master.student_copy(), []
        for answer in right, wrong, right:  # the last shows that no test leaves anything behind
            book["cells"][1]["source"] = answer
            scores.append(score(autograder, book))
    assert scores == [1, 0, 1]


def marks_of(folder, right, tests, answers):
    """The marks of some answers to one task, each given as its cells."""
    setup = "import numpy as np\nimport pandas as pd\ndf = pd.DataFrame({'x': [1, 2, None]})"
    cells = [cell("code", setup, "given", "setup"), cell("code", solution(right), "answer", "a")]
    cells += [cell("code", hidden(test), "test", f"t{i}", 1) for i, test in enumerate(tests)]
    with judging(write_master(folder, cells), cell_seconds=20) as autograder:
        validate_master(autograder)
        for *above, answer in answers:
            book = autograder.master.student_copy()
            book["cells"][1]["source"] = answer
            book["cells"][1:1] = [cell("code", source) for source in above]
            yield [
                (mark.points, mark.doubt)
                for mark in autograder.grade(as_bytes(book)).marks.values()
            ]


@pytest.mark.parametrize(
    ("right", "test", "wrong"),
    [
        ("def f(x): return x.copy()", "a = [1]\nassert f(a) is not a", "def f(x): return x"),
        ("def f(x): return x.copy()", "a = np.ones(3)\nassert not np.shares_memory(a, f(a))", "def f(x): return x[:]"),
        ("def f(x): return x.copy()", "a = np.ones(3)\nb = f(a)\nb += 1\nassert a[0] == 1", "def f(x): return x.T"),
        ("g = [[0], [0]]", "g[0][0] = 1\nassert g == [[1], [0]]", "g = [[0]] * 2"),
        ("def f(x): return [x]", "a = f(1)\nb = f(2)\nassert a == [1]", "def f(x, y=[]): y.append(x); return y"),
        ("m = df.x.mean()", "assert m == 1.5\nassert df.x.isna().any()", "df.dropna(inplace=True)\nm = df.x.mean()"),
        ("d = df.assign(y=1)", "assert 'y' in d\nassert 'y' not in df", "d = df\nd['y'] = 1"),
    ],
)  # fmt: skip
def test_what_a_copy_would_hide_goes_to_review(right, test, wrong, tmp_path):
    [first], [second] = marks_of(tmp_path, right, [test], [[right], [wrong]])
    assert first == (1, "") and "cannot see" in second[1]


@pytest.mark.parametrize(
    ("right", "test", "other"),
    [
        ("def f(x): return x", "a = f([1])\nb = f(a)\nassert a == b", "def f(x): return x or x"),
        ("def f(x): return +x", "n = 0\nn += f(np.ones(1))[0]\nassert n", "def f(x): return x"),
        (
            "def f(): return np.ones(1), np.ones(1)",
            "a, b = f()\nassert a is not b",
            "def f(): return np.split(np.ones(2), 2)",
        ),
        (STABLE, f"import warnings\nwarnings.simplefilter('always')\n{EXTREME}", NAIVE),
        (
            "def f(x): return x + 0",
            "a = f(np.ones(2))\nb = f(a)\nassert b[0]",
            "def f(x): return x[:]",
        ),
        ("def f(x): return [*x]", "assert type(f([1])) is list", "def f(x): return x"),
        ("def process_time(x): return x", "assert process_time(1)", "process_time = abs"),
        ("def f(d): d['y'] = 1", "f(df)\nassert 'y' in df", "def f(d): d.insert(0, 'y', 1)"),
        ("m = df.x.mean()", "assert len(df) == 3\nassert m == 1.5", "df['y'] = 1\nm = 1.5"),
    ],
)
def test_an_effect_that_no_check_is_about_costs_nothing(right, test, other, tmp_path):
    assert list(marks_of(tmp_path, right, [test], [[right], [other]])) == [[(1, "")]] * 2


def test_a_hidden_seed_does_not_change_what_later_cells_draw(tmp_path):
    cells = [
        cell("code", "import numpy as np\nnp.random.seed(3)", "given", "setup"),
        cell("code", solution("def f(): return np.random.rand()"), "answer", "a"),
        cell("code", hidden("np.random.seed(0)\nassert 0.548 < f() < 0.549"), "test", "t", 1),
        cell("code", solution("x = np.random.rand()"), "answer", "b"),
        cell("code", hidden("assert x == np.random.RandomState(3).rand()"), "test", "u", 1),
    ]
    with judging(write_master(tmp_path, cells)) as autograder:
        marks = validate_master(autograder).result.marks
    assert [mark.points for mark in marks.values()] == [1, 1]


@pytest.mark.skipif(sys.version_info < (3, 15), reason="these came with Python 3.15")
@pytest.mark.parametrize(
    ("test", "answer"),
    [
        ("assert f(2) == {'a': 2}", "def f(x): return frozendict(a=x)"),
        ("assert f(2) == {'a': 2}", "lazy import absent\nlazy from math import prod\ndef f(x): return {'a': prod([x])}"),
        ("lazy import math\nassert f(2)['a'] == math.sqrt(4)", "def f(x: Unknown): return {**d for d in [{'a': x}]}"),
        ("assert f(frozendict(b=1)) == {'a': {'b': 1}}", "def f(x): return {'a': x}"),
        ("assert f(2) == {'a': 2}", "with open('own.py', 'w') as file: file.write('def f(x): return dict(a=x)')\nlazy from own import f"),
    ],
)  # fmt: skip
def test_the_newest_python_is_graded_like_any_other(test, answer, tmp_path):
    assert list(marks_of(tmp_path, "def f(a): return {'a': a}", [test], [[answer]])) == [[(1, "")]]


def test_figures_close_as_they_do_in_jupyter(tmp_path):
    right = "import matplotlib.pyplot as plt\nax = plt.plot([1, 2])[0].axes\ndef f(): return plt.plot([1])[0].axes"
    look = "import matplotlib.pyplot as plt\nplt.plot([3, 1, 2])"
    tests = ["assert len(ax.lines) == 1", *["assert len(f().lines) == 1"] * 2]
    answers = [look, right], [f"{look}\nplt.show()\n{right}"], [f"{look}\n{right}"]
    marks = [[points for points, _ in each] for each in marks_of(tmp_path, right, tests, answers)]
    assert marks == [[1, 1, 1], [1, 1, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    ("test", "advice"),
    [
        (
            "import time\nt = time.process_time()\nf()\nassert time.process_time() < t + 1",
            "perf_counter",
        ),
        ("import sys\nassert 'sklearn' not in sys.modules", "ck.without"),
        ("%matplotlib inline\n%timeit assert f() is None", "timeit.*not a magic"),
        ("%run -i check.py", "not a magic"),
    ],
)
def test_a_test_that_everyone_would_pass_is_refused(test, advice, tmp_path):
    with pytest.raises(ValueError, match=advice):
        next(marks_of(tmp_path, "def f(): pass", [test], []))


def test_a_function_may_read_what_a_visible_check_sets(tmp_path):
    cells = [
        cell("code", solution("def f(x): return len(x)"), "answer", "a"),
        cell("code", "n = 2\nassert f([5, 6]) == 2", "test", "t", 1),
    ]
    with judging(write_master(tmp_path, cells)) as autograder:
        book = autograder.master.student_copy()
        book["cells"][0]["source"] = "def f(x): return n"
        assert score(autograder, book) == 1


@pytest.mark.parametrize(
    ("body", "doubt"),
    [("os._exit(1)", "crashed"), ("while True: pass", "ran for over"), ("return os", "not plain")],
)
def test_a_check_that_is_stopped_inside_a_callback_is_in_doubt(body, doubt, tmp_path):
    cells = [
        cell("code", solution("def f(g): return g()\ndef h(): return 1"), "answer", "a"),
        cell("code", hidden("assert f(lambda: h()) == 1"), "test", "t", 1),
        cell("code", hidden("assert f(lambda: 2) == 2"), "test", "u", 1),
    ]
    with judging(write_master(tmp_path, cells)) as autograder:
        book = autograder.master.student_copy()
        book["cells"][0]["source"] = f"import os\ndef f(g): return g()\ndef h():\n    {body}"
        marks = autograder.grade(as_bytes(book)).marks
    assert doubt in marks["t"].doubt and marks["u"].points == 1


def test_an_edit_to_an_unlocked_cell_counts(tmp_path):
    cells = [
        cell("code", "steps = 1\ntarget = 8"),
        cell("code", solution("x = 8"), "answer", "a"),
        cell("code", hidden("assert x == target"), "test", "t", 1),
    ]
    with judging(write_master(tmp_path, cells)) as autograder:
        book = autograder.master.student_copy()
        book["cells"][0]["source"], book["cells"][1]["source"] = (
            "steps = 3\ntarget = 8",
            "x = 2**steps",
        )
        assert score(autograder, book) == 1
        book["cells"][0]["source"] = "steps = 1\ntarget = 2"  # moving the target earns nothing
        mark = autograder.grade(as_bytes(book)).marks["t"]
        assert mark.points == 0 and "was edited" in mark.doubt


def test_the_example_of_nbgrader_is_released_and_graded(tmp_path):
    master = Path(nbgrader.__file__).parent / "docs/source/user_guide/source/ps1/problem1.ipynb"
    book = json.loads(release(master, tmp_path)[0].read_bytes())
    answers = [c for c in book["cells"] if c["metadata"].get("nbgrader", {}).get("solution")]
    answers[0]["source"] = (
        "def squares(n):\n    if n < 1: raise ValueError\n    return [i * i for i in range(1, n + 1)]"
    )
    with judging(master) as autograder:
        validate_master(autograder)
        for body, points in ("sum(squares(n))", 3), ("n * (n + 1) * (2 * n + 1) // 6", 2.5):
            answers[1]["source"] = f"def sum_of_squares(n): return {body}"
            assert score(autograder, book) == points
