"""What `coursekit slides` writes, and that each lecture has a deck."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from deck_rules import faults
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.testing import CliRunner

from coursekit.cli import app
from coursekit.course import notebooks
from coursekit.course.slides import printing
from coursekit.course.slides.outline import read_slides

LECTURES = sorted(Path(__file__).parents[2].glob("notebooks/[0-9]*.ipynb"))
PROSE = r"""The error is 0.27 here. It is **high.** Is it? No.

$$
a = 1, \qquad b = 2 . \tag{1.1}
$$

- one
- two

<details>
<summary>Answer</summary>

About 25.

</details>"""


def lecture_with(*lines):
    printed = new_output("stream", text="first\nsecond\nthird\n")
    cells = [
        new_markdown_cell("# A talk"),
        new_markdown_cell(PROSE, metadata={"slides": ["# A point", *lines]}),
        new_code_cell("x = 1\nif x:\n    y = 2\n    z = 3", outputs=[printed]),
        new_markdown_cell("Read the output.\n\n| a |\n| - |\n| 1 |", id="later"),
        new_markdown_cell("### A proof (optional)\n\nLong."),
    ]
    return new_notebook(cells=cells)


def slides_command(*arguments):
    return CliRunner().invoke(app, ["slides", *map(str, arguments)])


@pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
def test_each_lecture_has_a_deck(path):
    assert faults(notebooks.read(path)) == []


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("@text 'The error'", "The error is 0.27 here."),
        ("- @text 'It is'", "- It is **high.**"),
        ("@text 'Is it' to 'No'", "Is it? No."),
        ("@formula 1a", "$$\na = 1\n$$"),
        ("@formula 1b", "$$\nb = 2 \\qquad \\text{(1.1)}\n$$"),
        ("@list", "- one\n- two"),
        ("@table in later", "| a |\n| - |\n| 1 |"),
        ("@code 'y =' to 'z ='", "```python\ny = 2\nz = 3\n```"),
        ("@output 'second'", "```text\nsecond\n```"),
    ],
)
def test_a_reference_quotes_the_lecture(line, shown):
    assert read_slides(lecture_with(line))[1].body.strip() == shown


@pytest.mark.parametrize(
    "line",
    ["@formula 2", "@formula 1c", "@text", "@text 'Gone'", "@output 2", "@list in gone", "@figure"],
)
def test_a_broken_reference_names_its_cell_and_line(line):
    with pytest.raises(ValueError, match=f"cell 2 .*{line}: "):
        read_slides(lecture_with(line))


@given(
    st.lists(st.from_regex(r"[a-z ]{0,9}[0-9]\.[0-9][a-z]{0,5}[.?]", fullmatch=True), min_size=1)
)
def test_each_sentence_can_be_quoted_whole(endings):
    sentences = [f"S{i}: {ending}" for i, ending in enumerate(endings)]
    lecture = lecture_with(*(f"@text 'S{i}:'" for i in range(len(sentences))))
    lecture.cells[1].source = " ".join(sentences)
    assert re.split(r"\n+", read_slides(lecture)[1].body.strip()) == sentences


def test_the_notes_are_the_prose_up_to_the_next_heading_with_answers_unfolded():
    notes = read_slides(lecture_with("Text"))[1].notes
    assert "About 25." in notes and "Read the output." in notes
    assert "<details" not in notes and "Long." not in notes


def test_the_rules_notice_a_number_that_the_lecture_no_longer_has():
    assert not [fault for fault in faults(lecture_with("It is 0.27")) if "is not in" in fault]
    assert [fault for fault in faults(lecture_with("It is 0.28")) if "{0.28} is not in" in fault]


def test_the_command_writes_a_deck_and_a_pdf_with_four_slides_to_a_page(tmp_path):
    if not any(map(shutil.which, printing.BROWSERS)):
        pytest.skip("no Chromium on PATH")
    (tmp_path / "notebooks").mkdir()
    shutil.copy(LECTURES[0], tmp_path / "notebooks")
    assert slides_command(tmp_path).exit_code == 0
    nbformat.validate(notebooks.read(tmp_path / "slides" / LECTURES[0].name))
    pdf = (tmp_path / f"slides/{LECTURES[0].stem}-handout.pdf").read_bytes()
    slides = read_slides(notebooks.read(LECTURES[0]))
    assert len(re.findall(rb"/Type /Page\b", pdf)) == -(-len(slides) // 4)


def test_without_a_browser_the_handout_is_a_page_that_runs_no_script(tmp_path, monkeypatch):
    monkeypatch.setattr(printing, "BROWSERS", ())
    notebooks.write(lecture_with("<script>alert(1)</script>"), tmp_path / "talk.ipynb")
    result = slides_command(tmp_path / "talk.ipynb")
    assert result.exit_code == 0 and "Open it in a browser" in result.output
    page = (tmp_path / "slides/talk-handout.html").read_text(encoding="utf-8")
    assert "A point" in page and "<script" not in page


def test_only_an_unedited_deck_is_replaced(tmp_path):
    lecture, deck = tmp_path / "talk.ipynb", tmp_path / "slides/talk.ipynb"
    for text in "Before", "After":
        notebooks.write(lecture_with(text), lecture)
        assert slides_command(lecture, "--no-pdf").exit_code == 0
        assert text in deck.read_text(encoding="utf-8")
    edited = notebooks.read(deck)
    edited.cells.append(new_markdown_cell("My own slide"))
    notebooks.write(edited, deck)
    for kept in deck, lecture:
        before = kept.read_bytes()
        result = slides_command(lecture, "-o", kept.parent)
        assert result.exit_code == 1 and "was edited" in result.output
        assert kept.read_bytes() == before
