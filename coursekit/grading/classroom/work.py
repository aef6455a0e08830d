"""The pages on which markers see the work: each notebook whole, and one question at a time."""

import base64
import json
import mimetypes
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from coursekit._shared import render, write_atomically
from coursekit.grading.classroom.records import Record, page_name
from coursekit.grading.classroom.rendering import IMAGES, cell_html, markdown
from coursekit.grading.classroom.scores import Grade
from coursekit.grading.classroom.submissions import Contents
from coursekit.grading.masters.markers import MARKER
from coursekit.grading.masters.master import Master, fingerprint
from coursekit.grading.sandbox.results import RunResult

TEMPLATES = Path(__file__).with_name("templates")
PER_PAGE = 50  # answers, which may hold photographs


def notebook_page(record: Record) -> str:
    """Where a submission's page is, in the output folder."""
    return f"notebooks/{page_name(record.student)}"


def _answer_file(folder: Path, record: Record) -> Path:
    return folder / ".results" / f"{fingerprint(record.student)}.answers"


def has_pages(folder: Path, record: Record) -> bool:
    """Whether `write_work` has nothing to add."""
    return (folder / notebook_page(record)).exists() and _answer_file(folder, record).exists()


def write_work(folder: Path, record: Record, contents: Contents, result: RunResult) -> None:
    """Write a submission's page, keep its written answers, and note their pictures in `result`."""
    try:
        cells = json.loads(contents.notebook)["cells"][:2000]
        shown = list(map(cell_html, cells))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        cells, shown = [], []
    photos = [
        (name, f"data:{kind};base64,{base64.b64encode(content).decode()}")
        for name, content in contents.files
        if (kind := mimetypes.guess_type(name)[0]) in IMAGES
    ]
    page = render(TEMPLATES / "notebook.html", record=record, cells=shown, photos=photos)
    write_atomically(folder / notebook_page(record), page)
    wanted = {at for places in result.places.values() for at in places} | {
        at for at, _ in result.notes
    }
    if shown:
        for name, places in result.places.items():
            pasted = [each for at in places if (each := cells[at - 1].get("attachments"))]
            result.pictures |= {name: fingerprint(pasted)} if pasted else {}
    write_atomically(
        _answer_file(folder, record), json.dumps({at: shown[at - 1] for at in wanted if shown})
    )


def question_pages(master: Master, grades: list[Grade], folder: Path) -> Iterator[tuple[str, str]]:
    """The name and the text of each page of written answers."""
    unique = list({g.student.record.student: g for g in grades if not g.result.status}.values())
    batches = [unique[first : first + PER_PAGE] for first in range(0, len(unique), PER_PAGE)]
    for cell in (cell for cell in master.graded if cell.is_manual):
        question = (
            master.cells[cell.number - 2].source if cell.is_answer and cell.number > 1 else ""
        )
        model = "\n".join(line for line in cell.source.split("\n") if not MARKER.fullmatch(line))
        for number, batch in enumerate(batches or [[]], start=1):
            answers = []
            for grade in batch:
                result, record = grade.result, grade.student.record
                kept = json.loads(_answer_file(folder, record).read_bytes())
                places = result.places[cell.grade_id]
                others = (
                    []
                    if result.written[cell.grade_id] or places
                    else [at for at, _ in result.notes]
                )
                parts = (
                    [Markup(kept.get(str(at), "")) for at in each] for each in (places, others)
                )
                answers.append((grade, notebook_page(record), *parts))
            page = render(
                TEMPLATES / "question.html",
                cell=cell,
                title=master.titles[cell.task],
                question=markdown(question),
                model=cell_html({"cell_type": cell.kind, "source": model}),
                answers=answers,
                number=number,
                pages=len(batches),
            )
            yield f"questions/{cell.grade_id}-{number}.html", page
