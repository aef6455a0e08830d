"""A simulated term, with every accident in it, ends with the deserved grades in both gradebooks."""

import base64
import io
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from PIL import Image
from platforms import Canvas, Moodle, read_rows, write_rows, write_zip
from small_master import as_bytes, cell
from test_grade_command import FLAGS
from typer.testing import CliRunner

from coursekit.cli import app
from coursekit.grading.masters.master import read_master

MASTERS = sorted(Path(__file__).parents[3].glob("solutions/assignment_*.ipynb"))
COPIED = "The estimate is too good because the same patients chose the rule and then judged it, so their noise counts twice in its favour."


def photograph():
    Image.radial_gradient("L").resize((320, 120)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


class Work:
    """A right notebook as it was saved after a run, ready to be changed."""

    def __init__(self, master, student_id):
        self.book, sources = master.student_copy(), {c.id: c for c in master.cells}
        self.cells, self.code, self.written = self.book["cells"], [], []
        for each in self.cells:
            own = sources[each["id"]]
            if own.is_manual and own.points:
                each["source"] = (
                    f"The answer of {student_id}: $\\hat\\beta_1 \\ge 0$, то есть β ≥ 0."
                )
                self.written.append(each)
            elif own.is_answer:
                each["source"] = re.sub(r".*### (BEGIN|END) SOLUTION\n?", "", own.source).replace(
                    '"example"', repr(student_id)
                )
                self.code.append(each)
            each |= {"execution_count": 1} if each["cell_type"] == "code" else {}
        self.last = self.code[-1]
        self.last_points = sum(
            c.points for c in master.cells[sources[self.last["id"]].number :] if c.is_test
        )

    def begin_with(self, line):
        self.last["source"] = f"{line}\n{self.last['source']}"
        return self

    def files(self, name="work.ipynb"):
        return {name: as_bytes(self.book)}


def hand_in_all(course, master):
    """Everyone's work but the latecomer's, and the points that a wrong last task loses."""
    names = iter(NAMES)

    def work():
        name = next(names)
        return name, Work(master, f"id{course.ids[name]}")

    for line in LINES:
        name, own = work()
        course.hand_in(name, own.begin_with(line).files())
    name, own = work()
    for each in own.code:
        each |= {"source": "%%time\n" + each["source"], "metadata": {}, "id": "x" + each["id"]}
    course.hand_in(name, own.files())
    name, own = work()  # two attempts, the second with a helper that Canvas has renamed
    course.hand_in(
        name, {"work.ipynb": as_bytes(master.student_copy()), "myutil.py": b"ready = 1 / 0"}
    )
    own.last["source"] = "import myutil\nif myutil.ready:\n    " + own.last["source"].replace(
        "\n", "\n    "
    )
    course.hand_in(name, own.files("work-1.ipynb") | {"myutil-1.py": b"ready = True"})
    name, own = work()  # a zip
    course.hand_in(
        name, {"work.zip": write_zip(io.BytesIO(), own.files("week/work.ipynb")).getvalue()}
    )
    name, own = work()  # a correction further down
    own.cells.append(cell("code", own.code[1]["source"]))
    own.code[1]["source"] = (
        re.match(r"(?s).*?def \w+", own.code[1]["source"])[0] + "(*x):\n    return 0"
    )
    course.hand_in(name, own.files())
    name, own = work()  # written answers in other places, and a photograph
    own.cells[own.cells.index(own.written[0]) - 1]["source"] += (
        "\n\nI typed this under the question."
    )
    own.cells.append(
        cell(
            "markdown",
            "Question 2: I typed this at the end.\0 <script>document.title = 'ran'</script>",
        )
    )
    own.written[0]["source"] = own.written[1]["source"] = "*Your answer here.*"
    own.written[2] |= {
        "source": "![my page](attachment:page 1.png)".replace(" 1", "%201"),
        "attachments": {"page 1.png": {"image/png": photograph()}},
    }
    own.last["outputs"] = [{"output_type": "display_data", "data": {"image/png": photograph()}}]
    course.hand_in(name, own.files())
    name, own = work()  # an older library
    own.last["source"] = "np.removed_since(1)\n" + re.sub(
        r"(?m)^(\w+) = ", r"\1 = np.removed_since(1) or ", own.last["source"]
    )
    course.hand_in(name, own.files())
    name, own = work()  # a real mistake, and an appeal
    own.last |= {
        "source": "1 / 0",
        "outputs": [
            {"output_type": "error", "ename": "ZeroDivisionError", "evalue": "division by zero"}
        ],
    }
    course.hand_in(name, own.files())
    for days in 2, 3:  # late; the second has an extension, and both have the same words
        name, own = work()
        own.written[0]["source"] = COPIED + " I think." * (days - 2)
        course.hand_in(name, own.files(), days)
    course.hand_in(work()[0], {"work.pdf": b"%PDF-1.7"})
    course.hand_in("Group A", Work(master, "group").files())
    return own.last_points


LINES = [
    "import seaborn_that_is_not_installed",
    "import matplotlib.pyplot as plt\nplt.savefig('figures/a.png')",
    "from __future__ import annotations\ndef helper(x: ArrayLike): pass",
    'coef = {"age": 1}\nprint(f"{coef["age"]:.3f}")',
    "from google.colab import drive\nimport math\nmath.pi",
    "import multiprocessing\nwith multiprocessing.Pool(2) as pool: pool.map(abs, [1])",
]
NAMES = [
    "किरण शर्मा",
    "น้ำ ใจดี",
    "2nd Student",
    "Núñez, José",
    "Colab",
    "Pool",
    "Timed",
    "Twice",
    "Zipped",
    "Corrected",
]
NAMES += [
    "Misplaced",
    "Older",
    "Mistaken",
    "Late",
    "Extended",
    "Scanned",
    "Member One",
    "Member Two",
    "Latecomer",
    "Absent",
]


def fill(path, entry):
    """Type into a sheet, as `entry` says for each row."""
    header, *rows = read_rows(path)
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    write_rows(path, [header, *((row | (entry(row) or {})).values() for row in rows)])


def statuses(output):
    _, *rows = read_rows(output / "grades.csv")
    for row in (row for row in rows if row[2]):
        assert sum(float(points or 0) for points in row[4:]) == pytest.approx(float(row[2]))
    return {row[0].casefold().replace(" ", ""): row[1] for row in rows}


def run_term(platform, path, folder):
    master, output = read_master(path), folder / "graded"
    course = platform(folder / "lms", NAMES, master.name, {"Group A": ["Member One", "Member Two"]})
    lost = hand_in_all(course, master)

    def grade(*arguments):
        result = CliRunner().invoke(app, [*map(str, ["grade", *arguments, "-o", output]), *FLAGS])
        assert result.exit_code == 0, (result.output, result.exception)
        return result.output

    assert "'Absent'" in grade(
        path, course.download(), *course.export(), "--late-penalty-per-day", 5
    )
    unusual = {name: status for name, status in statuses(output).items() if status != "to mark"}
    assert set(unusual) == {
        "older",
        "scanned",
        *(["late", "extended"] if platform is Canvas else []),
    }, unusual
    shutil.copytree(output, folder / "first", copy_function=shutil.copyfile)

    course.hand_in("Latecomer", Work(master, "last").files(), days_late=1)
    grade(path, course.download(["Latecomer"]), *course.export())
    marks = {"(total)": "60", "(review)": "computed"}
    fill(output / "marks.csv", lambda row: {"mark": marks.get(row["question"], row["max_points"])})
    fill(
        output / "marks.csv",
        lambda row: (
            row["question"] == "(review)"
            and row["student"].lower() == "older"
            and {"mark": row["max_points"], "comment": "Right with your NumPy."}
        ),
    )
    entries = {
        "mistaken": {"add": "2", "reason": "Appeal: the method is right."},
        "extended": {"extension_days": "3"},
        "absent": {"final_score": "0", "reason": "Nothing was handed in."},
    }
    if platform is Canvas:  # which says only that they were late
        for name, days in ("late", 2), ("extended", 3), ("latecomer", 1):
            entries[name] = entries.get(name, {}) | {"days_late": days}
    fill(output / "adjustments.csv", lambda row: entries.get(row["student"].lower()))
    corrected = folder / "corrected.ipynb"
    corrected.write_bytes(path.read_bytes())
    grade(corrected, course.download(), *course.export())
    assert set(statuses(output).values()) == {"graded"}
    course.upload(output)
    return course, lost


@pytest.mark.parametrize("platform", [Canvas, Moodle])
@pytest.mark.parametrize(
    "path",
    [MASTERS[0], *(pytest.param(path, marks=pytest.mark.slow) for path in MASTERS[1:])],
    ids=lambda path: path.stem,
)
def test_everyone_gets_the_deserved_grade_and_their_own_feedback(path, platform, tmp_path):
    course, lost = run_term(platform, path, tmp_path)
    lower = {"Mistaken": 102 - lost, "Late": 90, "Latecomer": 95, "Scanned": 60, "Absent": 0}
    assert course.grades == dict.fromkeys(NAMES, 100) | lower
    # Canvas takes a file only for an upload of the same kind, and once for a group.
    missing = {"Scanned", "Absent", "Member Two"} if platform is Canvas else set()
    assert set(NAMES) - set(course.feedback) == missing
    feedback = course.feedback["Mistaken"].decode()
    assert all(words in feedback for words in ["Appeal: the method", "division by zero", "Task 5."])
    if platform is Canvas:
        nbformat.validate(nbformat.reads(feedback, 4))
    page = (tmp_path / "graded/class.html").read_text(encoding="utf-8")
    assert re.search(r"(?i)nearly the same words.*>extended<.*>late<", page)


def test_markers_see_the_work_and_none_of_its_scripts_run(tmp_path):
    from browser import chromium_page

    run_term(Moodle, MASTERS[0], tmp_path)
    with chromium_page(375, 800) as page:
        for number, words in enumerate(["under the question", "at the end", "то есть"], start=1):
            page.goto((tmp_path / "first/class.html").as_uri())
            page.get_by_role("link", name=f"Question {number}").click()
            assert words in page.inner_text("main") and page.locator("section math").count() > 10
        assert page.locator("section img").evaluate("image => image.naturalWidth") == 320
        page.goto(next(tmp_path.glob("first/notebooks/Misplaced*")).as_uri())
        assert page.title() != "ran" and page.locator("script").count() == 0
        assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [320, 320]
        page.goto(next(tmp_path.glob("graded/feedback/Mistaken*")).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert not page.outside
