"""Each lecture has a core path, a quiz, sources and R code that runs; each set has problems."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from coursekit.course import notebooks
from coursekit.data.bundled import FILES
from coursekit.grading.masters.master import read_master
from coursekit.grading.masters.names import names_of

ROOT = Path(__file__).parents[2]
LECTURES = sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))
each_lecture = pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
MAX_CORE_CELLS, MAX_CORE_WORDS = 80, 3800


def sections(path):
    """The cells before the quiz, each with whether it is optional; and the text from the quiz on."""
    cells = [cell for cell in notebooks.read(path).cells if cell.id != "install"]
    marked, level = [], None
    [quiz] = [i for i, cell in enumerate(cells) if cell.source.startswith("## Quiz")]
    for cell in cells[:quiz]:
        headings = (
            re.findall(r"(?m)^(#+) (.*)", cell.source) if cell.cell_type == "markdown" else []
        )
        if headings and cell.source.startswith("#"):
            depth, title = len(headings[0][0]), headings[0][1]
            if level is None or depth <= level:
                level = depth if title.endswith("(optional)") else None
        marked.append((cell, level is not None))
    return marked, "\n".join(cell.source for cell in cells[quiz:])


@each_lecture
def test_the_core_fits_one_class_and_needs_nothing_optional(path):
    marked, _ = sections(path)
    core = [cell for cell, optional in marked if not optional]
    prose = " ".join(cell.source for cell in core if cell.cell_type == "markdown")
    words = re.findall(r"[A-Za-z]{2,}", re.sub(r"(?s)```.*?```|\$\$.*?\$\$|\$.*?\$", "", prose))
    assert len(core) <= MAX_CORE_CELLS and len(words) <= MAX_CORE_WORDS
    from_optional = set()
    for cell, optional in marked:
        names = names_of(cell.source if cell.cell_type == "code" else "")
        defined = names.bound | names.imported
        if optional:
            from_optional |= defined
        else:
            from_optional -= defined
            assert not names.read & from_optional, cell.source


@each_lecture
def test_each_option_of_the_quiz_has_a_reason_and_one_is_right(path):
    quiz, _ = sections(path)[1].split("## Further reading")
    questions = re.split(r"\*\*Question \d\.\*\*", quiz)[1:]
    assert 6 <= len(questions) <= 8
    places = set()
    for question in questions:
        pattern = r"<summary>[a-d]\. .+</summary>\n\n\*\*(Right|Wrong)\.\*\* .{15,}"
        verdicts = re.findall(pattern, question)
        assert len(verdicts) == question.count("<summary>") >= 3 and verdicts.count("Right") == 1
        places.add(verdicts.index("Right"))
    assert len(places) >= 3


@each_lecture
def test_further_reading_names_a_paper_and_textbooks(path):
    _, reading = sections(path)[1].split("## Further reading")
    assert re.search(r"\((19|20)\d\d\)", reading) and re.search("chapter|section", reading)


@each_lecture
def test_the_r_code_runs_without_a_warning(path, tmp_path):
    if not shutil.which("Rscript"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Rscript on PATH")
    text = "\n".join(cell.source for cell in notebooks.read(path).cells)
    snippets = re.findall(r"(?ms)^```r\n(.*?)^```", text)
    assert snippets
    for file in FILES.glob("*.csv"):
        shutil.copy(file, tmp_path)
    (tmp_path / "lecture.R").write_text("\n".join(["options(warn = 2)", *snippets]), "utf-8")
    run = subprocess.run(["Rscript", "lecture.R"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def numbers_in(text):
    """Decimals, and whole numbers over 10. References to the lectures are not numbers."""
    references = (
        r"(?i)(lectures?|sections?|tasks?|problems?) \d+(\.\d+)?|(?<![\w}])(?<!\\log )\(\d+\.\d+\)"
    )
    text = re.sub(r"(?<=\d)(,|\{,\})(?=\d{3}\b)", "", re.sub(references, "", text))
    return {float(n) for n in re.findall(r"\d+\.\d+|\d+", text) if "." in n or int(n) > 10}


@each_lecture
def test_every_number_of_the_paper_problems_is_recomputed(path):
    master = ROOT / "solutions" / path.name
    cells = notebooks.read(master).cells
    starts = [i for i, cell in enumerate(cells) if cell.source.startswith("### Problem ")]
    kinds = set()
    for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
        statement, solution, *checks = cells[start:end]
        kinds.add(re.search(r"\*([A-Za-z ]+), (routine|moderate|hard)\.\*", statement.source)[1])
        assert "<summary>Hint</summary>" in statement.source and "MARK SCHEME" in solution.source
        printed = numbers_in(" ".join(o["text"] for check in checks for o in check.outputs))
        inputs = numbers_in(" ".join(check.source for check in checks))
        inputs |= {round(100 * number, 6) for number in inputs}  # a share may be stated in per cent
        assert not numbers_in(statement.source) - printed - inputs, statement.source
        assert not numbers_in(solution.source) - printed - numbers_in(statement.source), (
            solution.source
        )
    assert kinds == {"Calculation", "Derivation", "Proof", "Reading output"}
    assert not any(
        cell.released for cell in read_master(master).cells[starts[0] :] if cell.kind == "code"
    )
