"""Refreshing what is generated in a checkout: the outputs of the lectures."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbclient.exceptions import CellExecutionError

from coursekit.course import notebooks
from coursekit.course.start import WELCOME


def sources(root: Path) -> list[Path]:
    """The notebooks of a checkout that are stored with their outputs."""
    if not ((root / "notebooks").is_dir() and (root / "pyproject.toml").is_file()):
        raise ValueError("Run this at the top of a checkout of the course, beside pyproject.toml.")
    return [root / WELCOME, *sorted(root.glob("notebooks/*.ipynb"))]


def build(root: Path, only: list[Path], check: bool) -> Iterator[tuple[Path, list[str]]]:
    """Run each notebook and store it, or only compare; yield each path with what is wrong."""
    known = sources(root)
    for path in only:
        if path.resolve() not in [source.resolve() for source in known]:
            raise ValueError(f"{path} is not one of the course's notebooks.")

    def refresh(path: Path) -> tuple[Path, list[str]]:
        stored = notebooks.read(path)
        try:
            fresh = notebooks.execute(stored)
        except CellExecutionError as problem:
            return path, [str(problem)]
        if check:
            return path, notebooks.differences(stored, fresh)
        if notebooks.read(path) != stored:
            return path, ["it was edited while it ran, and is left as it is"]
        notebooks.write(fresh, path)
        return path, []

    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(refresh, only or known)
