"""The course as a static book, built with Sphinx from the stored notebooks."""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from html import escape
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from jinja2 import Template
from joblib import cpu_count
from tqdm import tqdm

import coursekit
from coursekit._shared import PACKAGE, WELCOME, material
from coursekit.course import notebooks, recordings
from coursekit.course.wheel import build_wheel
from coursekit.grading.masters.installing import INSTALL_CELL, with_address

PARTS = {
    "I. Rules": range(1, 4),
    "II. Logistic regression": range(4, 8),
    "III. From a model to a diagnostic test": range(8, 11),
    "IV. How many patients?": range(11, 14),
    "V. From a fit to a paper": range(14, 16),
}
STAMP = ".coursekit-site"  # lists what a build wrote, which is all that the next one may remove
ADDRESS = r"https?://[\w.:-]+(/[\w.~/@+%=-]*)?"
MAX_WORKERS = 4
INVITATION = (
    "On this site the widgets work with nothing installed. To run the code and solve the "
    "exercises, [install the course](install.md) on Windows, macOS, Linux or Colab."
)


def build_site(folder: Path, address: str | None = None, wheel: str | None = None) -> None:
    """Build the book into a folder. Any warning, such as a broken link, is an error.

    `address` is where the site will be. Its notebooks install the package from there, or from
    `wheel` if that is given.
    """
    if not all(map(find_spec, ["hatchling", "sphinx", "myst_nb", "sphinx_book_theme"])):
        raise ValueError(
            'The site needs more packages. In a checkout, run: pip install ".[site]"\n'
            'With the wheel, put its file name in place of the dot: pip install "NAME.whl[site]"'
        )
    if address is not None and not re.fullmatch(ADDRESS, address, re.ASCII):
        raise ValueError(
            f"{address!r} is not the address of a site. Give one such as "
            "https://example.github.io/course/"
        )
    if any(folder.glob("[!.]*")) and not (folder / STAMP).exists():
        raise ValueError(f"{folder} holds other files. Name an empty or a new folder.")
    folder.mkdir(parents=True, exist_ok=True)  # if this fails, it fails before the long part
    with TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        package = build_wheel(built).name
        if address and not wheel:
            wheel = f"{re.sub(r'/([^/]*[.]html)?$', '', address)}/{package}"
        downloads = {p: with_address((material() / p).read_bytes(), wheel) for p in _notebooks()}
        _gather(source)
        steps = Template((source / "install.md").read_text("utf-8"))
        (source / "install.md").write_text(steps.render(wheel=package, address=wheel), "utf-8")
        _make(source, built)
        # The download button should give the notebook itself, not the copy that Sphinx read.
        for path, content in downloads.items():
            (built / "_sources" / path).write_bytes(content)
        _replace(folder, built)


def _make(source: Path, built: Path) -> None:
    """Write the pages and record the widgets, side by side."""
    pages = {path: notebooks.read(material() / path) for path in _notebooks()}
    workers = min(cpu_count(), MAX_WORKERS)
    pool = ThreadPoolExecutor(workers)
    jobs = [pool.submit(_sphinx, source, built)]
    for recorder in recordings.recorders(pages, built, 2 * workers):
        jobs.append(pool.submit(recordings.run_recorder, recorder))
    try:
        for job in tqdm(as_completed(jobs), "Building", len(jobs), leave=False, disable=None):
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _sphinx(source: Path, built: Path) -> None:
    options = ["-W", "--keep-going", "-q", "-d", str(source.with_name("trees"))]
    command = [sys.executable, "-m", "sphinx", *options, str(source), str(built)]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        raise ValueError(f"The site was not built.\n{run.stderr.replace(f'{source}/', '')}")
    # 17 MB that no page loads: the other builds of MathJax, and the theme's source maps.
    for path in [*built.glob("_static/mathjax/*.js"), *built.glob("_static/**/*.map")]:
        if path.name != "tex-chtml.js":
            path.unlink()


def _replace(folder: Path, built: Path) -> None:
    """Put a build in place of the last one, and leave the owner's own files alone."""
    written = sorted(p.relative_to(built).as_posix() for p in built.rglob("*") if p.is_file())
    if (folder / STAMP).exists():
        for name in set((folder / STAMP).read_text("utf-8").splitlines()) - set(written):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
    (built / STAMP).write_text("\n".join(written), "utf-8")
    shutil.copytree(built, folder, dirs_exist_ok=True)
    # Without it, GitHub Pages leaves out the folders whose names start with "_".
    (folder / ".nojekyll").touch()


def _notebooks() -> list[Path]:
    """The lectures and the student copies. Nothing in solutions/ is ever read."""
    found = [*material().glob("notebooks/[!.]*.ipynb"), *material().glob("exercises/[!.]*.ipynb")]
    return [Path(WELCOME), *sorted(path.relative_to(material()) for path in found)]


def _gather(source: Path) -> None:
    shutil.copytree(Path(__file__).with_name("book"), source)
    recordings.write_player(source / "_static")
    shutil.copytree(material() / "docs", source / "docs")
    for path in _notebooks():
        notebooks.write(_for_the_page(notebooks.read(material() / path), path), source / path)
    shutil.copyfile(material() / "notebooks/glossary.md", source / "notebooks/glossary.md")
    shutil.copyfile(PACKAGE / "data/files" / "README.md", source / "data.md")
    (source / "api.rst").write_text(_api_page(), encoding="utf-8")

    pages = [path.with_suffix("").as_posix() for path in _notebooks()[1:]]
    lectures = {int(page[10:12]): page for page in pages if page.startswith("notebooks/")}
    contents = {"Start": ["install"]}
    contents |= {title: [lectures[number] for number in part] for title, part in PARTS.items()}
    contents["Exercises"] = [page for page in pages if page.startswith("exercises/")]
    contents["Guides"] = [f"docs/{path.stem}" for path in sorted(source.glob("docs/*.md"))]
    contents["Reference"] = ["notebooks/glossary", "data", "api", "Index <genindex>"]
    trees = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {title}", *entries, "```"])
        for title, entries in contents.items()
    ]
    welcome = notebooks.read(source / WELCOME)
    title, first, rest = welcome.cells[0].source.split("\n\n", 2)
    welcome.cells[0].source = "\n\n".join([title, first, INVITATION, rest])
    welcome.cells.append(nbformat.v4.new_markdown_cell("\n\n".join(trees)))
    notebooks.write(welcome, source / WELCOME)
    (source / "index.html").write_text('<meta http-equiv="refresh" content="0; url=welcome.html">')


def _for_the_page(notebook: nbformat.NotebookNode, path: Path) -> nbformat.NotebookNode:
    """Put widgets, pictures' descriptions and the maths of quizzes where the book looks."""
    notebook.cells = [cell for cell in notebook.cells if cell.id != INSTALL_CELL]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"<summary>.*?</summary>", _with_maths, cell.source)
            # Sphinx puts a formula with \\ in a `split`, which allows no \tag.
            cell.source = re.sub(r"(?s)\$\$.+?\$\$", _with_cr, cell.source)
        recordings.put_player(cell, path)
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
