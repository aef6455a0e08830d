"""Reading a lecture's slides from the metadata of its cells."""

import re
from dataclasses import dataclass, field

from nbformat import NotebookNode

from coursekit.course.slides.excerpts import REFERENCE, excerpt, referred_cell, without_tags

WIDGET = re.compile(r"\bwidgets\.\w+\(|\bExplorer\(")


@dataclass
class Slide:
    """One slide. Its title, body and notes are Markdown."""

    title: str
    notes: str
    body: str = ""
    pictures: dict[str, str] = field(default_factory=dict)  # PNG files in base 64, by name
    widget: int | None = None  # the position of the cell whose widget it shows


def read_slides(lecture: NotebookNode) -> list[Slide]:
    """A title slide, then one for each line of the metadata `slides` that starts with `# `."""
    cells = lecture.cells
    if not any("slides" in cell.metadata for cell in cells):
        raise ValueError("no cell has `slides` in its metadata")
    if not (heading := re.match(r"# (.+)", cells[0].source)):
        raise ValueError("the first cell must start with the lecture's title, after `# `")
    slides = [Slide(heading[1], _notes(cells, 0))]
    for at, cell in enumerate(cells):
        if "slides" in cell.metadata:
            try:
                slides += _slides_of(cells, at)
            except ValueError as problem:
                raise ValueError(f"cell {at + 1} ({cell.source[:30]!r}): {problem}") from None
    return slides


def _slides_of(cells: list[NotebookNode], at: int) -> list[Slide]:
    lines = cells[at].metadata["slides"]
    is_text = isinstance(lines, list) and all(isinstance(line, str) for line in lines)
    if not (is_text and lines and lines[0].startswith("# ")):
        raise ValueError('`slides` must be a list of lines, starting with a title: ["# Title"]')
    slides = []
    for line in map(str.rstrip, lines):
        if line.startswith("# "):
            slides.append(Slide(line[2:], _notes(cells, at)))
        elif line.removeprefix("- ").startswith("@"):
            try:
                _quote(slides[-1], line, cells, at)
            except ValueError as problem:
                raise ValueError(f"{line}: {problem}") from None
        else:
            slides[-1].body += f"{line}\n"
    for slide in slides:
        if slide.widget is not None and not re.fullmatch(r"!\[.*\]\(\S+\)", slide.body.strip()):
            raise ValueError(f"{slide.title!r} has a widget, which needs the whole slide")
    return slides


def _quote(slide: Slide, line: str, cells: list[NotebookNode], at: int) -> None:
    if not (reference := REFERENCE.fullmatch(line.removeprefix("- "))):
        raise ValueError("write, for example, @output, @formula 2 or @text 'First words' in ID")
    cell = referred_cell(reference, cells, at)
    text = excerpt(reference, cell, slide.pictures)
    slide.body += f"- {text}\n" if line.startswith("- ") else f"\n{text}\n\n"
    if reference["kind"] == "output" and WIDGET.search(cell.source):
        slide.widget = cells.index(cell)


def _notes(cells: list[NotebookNode], at: int) -> str:
    """The prose from a cell to the next slide or heading, with its answers unfolded."""
    prose = []
    for cell in cells[at:]:
        is_prose = cell.cell_type == "markdown"
        is_heading = is_prose and cell.source.startswith("#")
        if cell is not cells[at] and ("slides" in cell.metadata or is_heading):
            break
        if is_prose:
            prose.append(cell.source)
    if not prose:  # a slide of code alone keeps the text that introduced it
        prose = [cell.source for cell in cells[:at] if cell.cell_type == "markdown"][-1:]
    text = re.sub(r"<summary>(.*?)</summary>", r"**\1**", "\n\n".join(prose))
    return without_tags(re.sub(r"</?details>", "", text))
