"""Writing a lecture's deck: a notebook with one cell a slide, its notes and its handout."""

from pathlib import Path

from markupsafe import Markup
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit._shared import render, write_atomically
from coursekit.course import notebooks
from coursekit.course.slides.outline import Slide, read_slides
from coursekit.course.slides.printing import print_to_pdf
from coursekit.course.start import SETTINGS
from coursekit.grading.classroom.rendering import cell_html, markdown
from coursekit.grading.masters.master import fingerprint, text_of
from coursekit.grading.masters.names import names_of

TEMPLATE = Path(__file__).with_name("pages.html")
SETUP = """\
from IPython.display import Markdown, display

import coursekit as ck
from coursekit.course.slides.speaker import speaker_notes

speaker_notes({notes!r}, {title!r})"""


def lectures_in(path: Path) -> list[Path]:
    """One notebook, or those of a course's folder that have slides."""
    if path.is_file():
        return [path]
    found = sorted([*path.glob("notebooks/*.ipynb"), *path.glob("[0-9]*.ipynb")])
    found = [f for f in found if any("slides" in c.metadata for c in notebooks.read(f).cells)]
    if not found:
        raise ValueError(f"{path} has no lecture with slides. Run `coursekit start --update`.")
    return found


def default_folder(lecture: Path) -> Path:
    """slides/ beside notebooks/, or beside a lecture that is kept elsewhere."""
    folder = lecture.resolve().parent
    return (folder.parent if folder.name == "notebooks" else folder) / "slides"


def write_deck(source: Path, folder: Path, pdf: bool = True) -> list[Path]:
    """Write the deck, the notes and the handout. Without a PDF, the handout is a page to print."""
    lecture = notebooks.read(source)
    try:
        slides = read_slides(lecture)
    except ValueError as problem:
        raise ValueError(f"{source}: {problem}.") from None
    deck, notes, page, printed = (
        folder / f"{source.stem}{ending}"
        for ending in (".ipynb", "-notes.html", "-handout.html", "-handout.pdf")
    )
    taken = [path for path in (deck, notes, page, printed) if path.exists()]
    if taken and not (deck.exists() and _is_as_written(notebooks.read(deck))):
        raise ValueError(
            f"{taken[0]} was edited, or is not from this command. Move it, or use another --output."
        )
    notebooks.write(_notebook(slides, lecture, notes.name), deck)
    write_atomically(notes, _pages(slides, with_notes=True))
    write_atomically(page, _pages(slides, with_notes=False))
    printed.unlink(missing_ok=True)  # it would show the earlier slides
    return [deck, notes, printed if pdf and print_to_pdf(page, printed) else page]


def _digest(deck: NotebookNode) -> str:
    return fingerprint(*(text_of(cell) for cell in deck.cells if cell.source))


def _is_as_written(deck: NotebookNode) -> bool:
    return bool(deck.metadata.get("generated_slides") == _digest(deck))


def _footer(slides: list[Slide], number: int) -> str:
    return f"{slides[0].title} · {number}"


def _picture_cell(text: str, slide: Slide) -> NotebookNode:
    pictures = {name: {"image/png": png} for name, png in slide.pictures.items()}
    return new_markdown_cell(text, attachments=pictures)


def _notebook(slides: list[Slide], lecture: NotebookNode, notes: str) -> NotebookNode:
    cells, run_until = [], 0
    for number, slide in enumerate(slides, start=1):
        heading = f"{'#' if number == 1 else '##'} {slide.title}"
        body = slide.body if slide.widget is None else ""
        footer = Markup('<div class="slide-footer">{}</div>').format(_footer(slides, number))
        text = f'<div class="slide">\n\n{heading}\n\n{body}\n\n{footer}\n\n</div>'
        if slide.widget is None:
            cells.append(_marked(_picture_cell(text, slide), "slide"))
        else:
            widget = lecture.cells[slide.widget]
            # Most widgets bring their own data. Any other needs the lecture's code before it.
            if names_of(widget.source).read - {"ck"}:
                earlier = lecture.cells[run_until : slide.widget]
                code = [cell.source for cell in earlier if cell.cell_type == "code"]
                cells += [_marked(new_code_cell(source), "skip") for source in code]
                run_until = max(run_until, slide.widget + 1)
            outputs = [new_output("display_data", {"text/markdown": text}), *widget.outputs]
            source = f"display(Markdown({text!r}))\n{widget.source}"
            cells.append(_marked(new_code_cell(source, outputs=outputs), "slide"))
    cells.insert(
        1, _marked(new_code_cell(SETUP.format(notes=notes, title=slides[0].title)), "skip")
    )
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    deck = notebooks.normalised(new_notebook(cells=cells))
    deck.metadata["generated_slides"] = _digest(deck)
    return deck


def _marked(cell: NotebookNode, slide_type: str) -> NotebookNode:
    cell.metadata.update(slideshow={"slide_type": slide_type}, editable=False, deletable=False)
    if cell.cell_type == "code":
        cell.metadata["jupyter"] = {"source_hidden": True}
    return cell


def _pages(slides: list[Slide], with_notes: bool) -> str:
    pages = []
    for number, slide in enumerate(slides, start=1):
        text = f"{'#' if number == 1 else '##'} {slide.title}\n\n{slide.body}"
        html = cell_html(_picture_cell(text, slide))
        pages.append((html, _footer(slides, number), markdown(slide.notes)))
    style = Markup((SETTINGS / "slide.css").read_text(encoding="utf-8"))
    return render(TEMPLATE, title=slides[0].title, pages=pages, style=style, with_notes=with_notes)
