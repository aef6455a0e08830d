"""A lost point has a doubt unless the student's own work explains it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_master import (
    CELLS,
    RIGHT,
    WRITTEN,
    answered,
    as_bytes,
    cell,
    hidden,
    position,
    solution,
    write_master,
)
from test_autograder import judging

from coursekit.grading.masters.alignment import align
from coursekit.grading.masters.master import read_master


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    with judging(write_master(tmp_path_factory.mktemp("own"))) as autograder:
        yield autograder


def outcome(autograder, book):
    """The score, and the checks that are in doubt."""
    marks = autograder.grade(as_bytes(book)).marks
    return sum(m.points for m in marks.values()), [name for name, m in marks.items() if m.doubt]


def saved(book, name, error=None):
    """Give a cell the outputs of a run on the student's machine."""
    outputs = [{"output_type": "error", "ename": error[0], "evalue": error[1]}] if error else []
    book["cells"][position(book, name)].update(execution_count=1, outputs=outputs)
    return book


NO_MEEN = ("AttributeError", "module 'numpy' has no attribute 'meen'")


@pytest.mark.parametrize(
    ("code", "run", "expected"),
    [
        ("total = 8", "clean", (5, [])),
        ("import absent\ntotal = 8", None, (5, [])),
        ("import absent\ntotal = absent.sum(data)", None, (5, ["total"])),
        ("from absent import *\ntotal = add(data)", None, (5, ["total"])),
        ("half = np.loadtxt('C:/mine.csv')\ntotal = 2 * half", None, (5, ["total"])),
        ("total = data.sum(newer_option=1)", None, (5, ["total"])),
        ("total = np.meen(data)", "clean", (5, ["total"])),
        ("total = np.meen(data)", NO_MEEN, (5, [])),
        ("total = from_a_deleted_cell", "clean", (5, ["total"])),
        ("total = from_a_deleted_cell", None, (5, [])),
        ("print(from_a_deleted_cell)\ntotal = 7", "clean", (9, [])),
        ("print(1 / 0)\ntotal = 7", ("ZeroDivisionError", "division by zero"), (5, [])),
        ("total = 7\nprint(syntax of $ a later Python)", "clean", (9, [])),
        ("total = (syntax of $ a later Python)", "clean", (5, ["total"])),
        ("total = 7\nprint(a $ slip)", None, (5, [])),
        ("total = int(input())", None, (5, ["total"])),
        ("total = await later()", None, (5, ["total"])),
        ("lines = !cat numbers.csv\ntotal = len(lines)", "clean", (5, ["total"])),
        ("lines = !cat numbers.csv\ntotal = 8", "clean", (5, [])),
        ("data.sum()\ntotal = _", "clean", (5, ["total"])),
        ("for _ in data: total = _", "clean", (5, [])),
        ("import os\ntotal = 7 * os.path.exists('/Users/ana/a.csv')", "clean", (5, ["total"])),
        ("total = 8  # see 'https://example.org'", "clean", (5, [])),
        (
            "try:\n    from absent import total\nexcept ImportError:\n    total = 0",
            None,
            (5, ["total"]),
        ),
        ("while True: pass", None, (5, [])),
        ("total = 0\nwhile True: total += 1", None, (5, ["total"])),
        ("total = 0\nwhile True: total += 1", ("KeyboardInterrupt", ""), (5, [])),
        ("import scipy.sparse\ntotal = scipy.sparse.csr_array([[7]])", None, (5, ["total"])),
    ],
)
def test_whose_error_it_is(code, run, expected, autograder):
    book = answered(autograder.master.path, q3=code)
    book = saved(book, "q3", None if run == "clean" else run) if run else book
    assert outcome(autograder, book) == expected


WARN = "import warnings\nwarnings.warn('A default will change.', FutureWarning)\n"
WARNED = {"output_type": "stream", "name": "stderr", "text": ["/tmp/1.py:2: FutureWarning: A"]}


def printed(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def value(text):
    return {"output_type": "execute_result", "data": {"text/plain": [text]}}


@pytest.mark.parametrize(
    ("code", "output", "doubts"),
    [
        ("total = 8\nprint(total)", printed("7\n"), ["total"]),
        ("total = 8\nprint(f'{total / 3:.2f} in all')", printed("2.67 in all\n"), []),
        ("total = 8\ntotal", value("np.int64(7)"), ["total"]),
        ("total = np.float64(8)\ntotal", value("8.0"), []),
        ("total = 8\nobject()", value("<object at 0x7f31>"), []),
        ("%%time\ntotal = 8", printed("Wall time: 3 ms\n"), []),
        ("total = 8\nprint(total * np.random.rand())", printed("9.5\n"), []),
        ("total = 8\nprint(np.random.default_rng(1).normal(total))", printed("7.3\n"), ["total"]),
        ("import time\ntotal = 8\nprint(time.time())", printed("9.5\n"), []),
        (f"{WARN}total = 8", printed(""), ["total"]),
        (f"{WARN}total = 8", WARNED, []),
        (f"{WARN}warnings.simplefilter('ignore')\ntotal = 8", printed(""), []),
        ("total = 8", WARNED, ["total"]),
        ("total = 7\nprint(total)", printed("8\n"), []),
        ("total = 8", {"output_type": "execute_result", "data": 1, "text": [None]}, []),
    ],
)
def test_a_cell_that_ran_otherwise_for_the_student_casts_doubt(code, output, doubts, autograder):
    book = answered(autograder.master.path, q3=code)
    book["cells"][position(book, "q3")].update(execution_count=1, outputs=[output])
    assert outcome(autograder, book)[1] == doubts


def test_another_output_casts_no_doubt_on_what_does_not_depend_on_it(autograder):
    book = answered(autograder.master.path, q3="total = np.sum(data) + 1")
    scratch = cell("code", "first = np.min(data)\nprint(first)")
    book["cells"].insert(2, scratch | {"outputs": [printed("3\n")]})
    assert outcome(autograder, book) == (5, [])


@pytest.mark.parametrize("name", ["q1", "q3"])
def test_chained_assignment_is_right_or_in_doubt_in_any_pandas(name, autograder):
    body = "    d = pd.DataFrame({'a': x, 'b': 0.0})\n    d['b'][d.a > 0] = d.a\n    return d.b"
    code = f"import pandas as pd\ndef copied(x):\n{body}\n"
    code += "def mean(x): return copied(x).mean()" if name == "q1" else "total = copied(data).sum()"
    points, doubts = outcome(autograder, answered(autograder.master.path, **{name: code}))
    assert (points == 9) != bool(doubts)


def test_a_function_that_needs_another_version_is_in_doubt_alone(autograder):
    book = answered(
        autograder.master.path, q1="def mean(x):\n    return np.gone(x)", q3="total = 1"
    )
    assert outcome(autograder, book) == (3, ["mean"])


def test_a_visible_check_that_passed_for_the_student_casts_doubt(autograder):
    book = answered(autograder.master.path, q1="def mean(x):\n    return 0")
    assert outcome(autograder, book) == (7, [])
    assert outcome(autograder, saved(book, "mean")) == (7, ["mean"])
    book = answered(autograder.master.path, q1="def mean(x):\n    return 2")
    assert outcome(autograder, saved(book, "mean")) == (7, [])


def test_a_correction_further_down_counts_but_a_second_guess_is_shown(tmp_path):
    choice = [
        cell("code", solution("pick = 'b'"), "answer", "q4"),
        cell("code", hidden("assert pick == 'b'"), "test", "pick", 1),
    ]
    with judging(write_master(tmp_path, CELLS + choice)) as autograder:
        book = answered(autograder.master.path, q1="def mean(x):\n    return 0", q4="pick = 'a'")
        book["cells"].append(cell("code", RIGHT["q1"]))
        assert outcome(autograder, book) == (9, [])
        book["cells"].append(cell("code", "pick = 'b'"))
        assert outcome(autograder, book) == (10, ["pick"])


def test_a_message_is_shown_unless_it_could_hold_hidden_inputs(autograder):
    keep = "seen = []\ndef mean(x):\n    seen.append(x)\n    return 2"
    book = answered(autograder.master.path, q1=keep, q3="raise ValueError(f'I saw {seen}')")
    [error] = autograder.grade(as_bytes(book)).errors
    assert "in cell 11" in error and "I saw [[1, 3]]" in error and "1234" not in error


# Each adds 1 to the total, and fails if `{}` is filled with an import of a missing library.
STATEMENTS = [
    "total += 1 + 0 * len({})\n",
    "é = 'ñ'; total += 1; {}; ",
    "total += (1 +\n    0 * len({}))\n\n# a comment\n",
    "total += 1\n@(lambda f: {})\ndef f():\n    pass\n",
    "total += 1\ndef g():\n    return {}\ng()\n",
    "for _ in 'a':\n    total += 1\n    try:\n        {}\n    finally:\n        pass\n",
]


@given(st.lists(st.tuples(st.sampled_from(STATEMENTS), st.booleans()), max_size=6), st.booleans())
def test_after_a_foreign_error_each_later_statement_runs_once(autograder, statements, has_magic):
    source, reached = "%pip install absent\n" * has_magic, 0
    for text, fails in statements:
        source += text.format("__import__('absent')" if fails else "''")
        source += "pass\n" * text.endswith("; ")
        reached += not (fails and "len(" in text)
    book = answered(autograder.master.path, q3=f"total = {7 - reached}\n{source}")
    assert outcome(autograder, book) == (9, [])


def test_a_comment_may_be_the_written_answer_that_is_missing(tmp_path):
    master, words = (
        write_master(tmp_path, CELLS + WRITTEN),
        "We divide by n since each has weight 1/n.",
    )
    book = answered(master, q1=f"{RIGHT['q1']}  # short", q3=f"total = 7\n# {words}")
    assert list(align(read_master(master), as_bytes(book)).notes.values()) == [words]
    book["cells"][position(book, "why")]["source"] = "My answer."
    assert not align(read_master(master), as_bytes(book)).notes
