"""The course as a static book, built with Sphinx from the stored notebooks."""

import re
import shutil
import subprocess
import sys
from html import escape
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

import coursekit
from coursekit._shared import PACKAGE, WELCOME, material
from coursekit.course import notebooks
from coursekit.grading.masters.installing import INSTALL_CELL, with_address

PARTS = {
    "I. Rules": range(1, 4),
    "II. Logistic regression": range(4, 8),
    "III. From a model to a diagnostic test": range(8, 11),
    "IV. How many patients?": range(11, 14),
    "V. From a fit to a paper": range(14, 16),
}
STAMP = ".coursekit-site"  # lists what a build wrote, which is all that the next one may remove


def build_site(folder: Path, wheel: str | None = None) -> None:
    """Build the book into a folder. Any warning, such as a broken link, is an error."""
    if not all(map(find_spec, ["sphinx", "myst_nb", "sphinx_book_theme"])):
        raise ValueError('The site needs more packages. In a checkout: pip install ".[site]"')
    if any(folder.glob("[!.]*")) and not (folder / STAMP).exists():
        raise ValueError(f"{folder} holds other files. Name an empty or a new folder.")
    with TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        _gather(source)
        options = ["-W", "--keep-going", "-q", "-d", str(Path(scratch, "trees"))]
        command = [sys.executable, "-m", "sphinx", *options, str(source), str(built)]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise ValueError(f"The site was not built.\n{run.stderr.replace(f'{source}/', '')}")
        # The download button should give the notebook itself, not the copy that Sphinx read.
        for path in _notebooks():
            (built / "_sources" / path).write_bytes(
                with_address((material() / path).read_bytes(), wheel)
            )
        written = sorted(p.relative_to(built).as_posix() for p in built.rglob("*") if p.is_file())
        if (folder / STAMP).exists():
            for name in set((folder / STAMP).read_text("utf-8").splitlines()) - set(written):
                if (folder / name).resolve().is_relative_to(folder.resolve()):
                    (folder / name).unlink(missing_ok=True)
        (built / STAMP).write_text("\n".join(written), "utf-8")
        shutil.copytree(built, folder, dirs_exist_ok=True)


def _notebooks() -> list[Path]:
    """The lectures and the student copies. Nothing in solutions/ is ever read."""
    found = [*material().glob("notebooks/*.ipynb"), *material().glob("exercises/*.ipynb")]
    return [Path(WELCOME), *sorted(path.relative_to(material()) for path in found)]


def _gather(source: Path) -> None:
    shutil.copytree(Path(__file__).with_name("book"), source)
    shutil.copytree(material() / "docs", source / "docs")
    for path in _notebooks():
        notebooks.write(_for_the_page(notebooks.read(material() / path)), source / path)
    shutil.copyfile(material() / "notebooks/glossary.md", source / "notebooks/glossary.md")
    shutil.copyfile(PACKAGE / "data/files" / "README.md", source / "data.md")
    (source / "api.rst").write_text(_api_page(), encoding="utf-8")

    pages = [path.with_suffix("").as_posix() for path in _notebooks()[1:]]
    lectures = {int(page[10:12]): page for page in pages if page.startswith("notebooks/")}
    contents = {title: [lectures[number] for number in part] for title, part in PARTS.items()}
    contents["Exercises"] = [page for page in pages if page.startswith("exercises/")]
    contents["Guides"] = [f"docs/{path.stem}" for path in sorted(source.glob("docs/*.md"))]
    contents["Reference"] = ["notebooks/glossary", "data", "api"]
    trees = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {title}", *entries, "```"])
        for title, entries in contents.items()
    ]
    welcome = notebooks.read(source / WELCOME)
    welcome.cells.append(nbformat.v4.new_markdown_cell("\n\n".join(trees)))
    notebooks.write(welcome, source / WELCOME)
    (source / "index.html").write_text('<meta http-equiv="refresh" content="0; url=welcome.html">')


def _for_the_page(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Put each picture's description, and the maths of quizzes, where the book looks for them."""
    notebook.cells = [cell for cell in notebook.cells if cell.id != INSTALL_CELL]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"<summary>.*?</summary>", _with_maths, cell.source)
            # Sphinx puts a formula with \\ in a `split`, which allows no \tag.
            cell.source = re.sub(r"(?s)\$\$.+?\$\$", _with_cr, cell.source)
        for output in cell.get("outputs", []):
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return notebook


def _with_maths(summary: re.Match[str]) -> str:
    """The book leaves the inside of an HTML tag as it is."""

    def formula(found: re.Match[str]) -> str:
        return f'<span class="math">\\({escape(found[1])}\\)</span>'

    return re.sub(r"\$(.+?)\$", formula, summary[0])


def _with_cr(formula: re.Match[str]) -> str:
    return formula[0].replace("\\\\", "\\cr ") if "\\tag" in formula[0] else formula[0]


def _api_page() -> str:
    """An entry for every public name, and for the kinds of result that they return."""
    lines, results = ["API reference", "=============", ""], dict[str, None]()
    for title, module in ("coursekit", coursekit), ("coursekit.sample_size", coursekit.sample_size):
        lines += [title, "-" * len(title), ""]
        for name in module.__all__:
            item = getattr(module, name)
            if isinstance(item, type):
                lines += [f".. autoclass:: {title}.{name}", ""]
            elif callable(item):
                lines += [f".. autofunction:: {title}.{name}", ""]
                returned = item.__annotations__.get("return")
                kind = item.__globals__.get(returned) if isinstance(returned, str) else returned
                if isinstance(kind, type) and kind.__module__.startswith("coursekit."):
                    public = kind.__name__ in module.__all__
                    results |= {} if public else {f"{kind.__module__}.{kind.__name__}": None}
    lines += ["Results", "-------", ""]
    return "\n".join(lines + [f".. autoclass:: {name}()\n" for name in sorted(results)])
