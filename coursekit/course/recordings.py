"""Finding the widgets of the stored notebooks, and having kernels record them for the site."""

import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from coursekit._shared import PACKAGE
from coursekit.course import notebooks

FOLDER = "_frames"
# The call of a widget that needs nothing from the cells above it.
ALONE = re.compile(r"(?:import coursekit as ck\s+)?ck\.widgets\.(\w+)\(\)\s*")


def recording_name(cell: NotebookNode, page: Path) -> str | None:
    """The folder of a cell's frames, if the cell shows a widget."""
    results = [o for o in cell.get("outputs", []) if o.output_type == "execute_result"]
    # `ck.show` displays its picture, so a result that is a described picture is a widget.
    if not (results and "alt" in results[0].metadata.get("image/png", {})):
        return None
    alone = ALONE.fullmatch(cell.source)
    return alone[1] if alone else f"{page.stem}-{cell.id}"


def put_player(cell: NotebookNode, page: Path) -> None:
    """If a cell shows a widget, put the recording in place of its picture."""
    if name := recording_name(cell, page):
        script = f"{'../' * (len(page.parts) - 1)}{FOLDER}/{name}/frames.js"
        html = (
            f'<div class="coursekit-recording"><p>{escape(cell.outputs[-1].data["text/plain"])}</p>'
            f'<script async src="{script}"></script></div>'
        )
        cell.outputs[-1] = nbformat.v4.new_output("display_data", {"text/html": html})


def write_player(static: Path) -> None:
    """Give the site the widgets' own front end, with the player in place of a kernel."""
    canvas, player, style = (
        (PACKAGE / "widgets" / name).read_text("utf-8")
        for name in ("canvas.js", "player.js", "canvas.css")
    )
    # Not a module, since a page that is opened from a folder may not load one.
    script = canvas.replace("export default { render };", player)
    (static / "widgets.js").write_text(f'(() => {{\n"use strict";\n{script}}})();\n', "utf-8")
    (static / "widgets.css").write_text(style, "utf-8")


def recorders(pages: dict[Path, NotebookNode], site: Path, kernels: int) -> list[NotebookNode]:
    """Notebooks that, when they are run, record every widget of these pages."""
    lectures, alone = [], {}
    for page, notebook in pages.items():
        cells, needed = [], 0
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            name = recording_name(cell, page)
            cells.append(cell.source)
            if name and ALONE.fullmatch(cell.source):
                alone[name] = ["import coursekit as ck", cell.source, _record(site, name)]
            elif name:
                cells.append(_record(site, name))
                needed = len(cells)
        if needed:
            lectures.append(cells[:needed])
    shares = [list(alone.values())[i::kernels] for i in range(min(kernels, len(alone)))]
    jobs = lectures + [[source for widget in share for source in widget] for share in shares]
    return list(map(_notebook, jobs))


def run_recorder(recorder: NotebookNode) -> None:
    """Run one of those notebooks."""
    try:
        notebooks.execute(recorder)
    except CellExecutionError as problem:
        raise ValueError(f"The site was not built: a widget was not recorded.\n{problem}") from None


def _record(site: Path, name: str) -> str:
    folder = str(site / FOLDER / name)
    return f"from coursekit.widgets import recording\nrecording.record(Out[max(Out)], {folder!r})"


def _notebook(sources: Iterable[str]) -> NotebookNode:
    return new_notebook(cells=list(map(new_code_cell, sources)))
