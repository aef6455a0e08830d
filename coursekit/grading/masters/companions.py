"""The files beside a master that its cells name or import."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from coursekit.grading.masters.names import statements_of


def files_named(texts: Iterable[str], folder: Path) -> set[str]:
    """The files in a folder, other than notebooks, that some cells name or import."""
    text = "\n".join(texts)
    quoted = [match[1] for match in re.findall(r"""(["'`])([^"'`\n]{1,200})\1""", text)]
    words = {word.rstrip(".") for word in [*re.findall(r"[\w./-]{1,200}", text), *quoted]}
    named = {word for word in words if "." in word[1:]}
    places = [folder, *(folder / word for word in quoted if os.path.isdir(folder / word))]
    paths = [place / name for place in places for name in named]
    return _existing([*paths, *_modules(text, folder, folder)], folder)


def files_needed(sources: Iterable[str], folder: Path) -> set[str]:
    """The files that some code names outside its comments, and those that its modules need."""
    found = files_named(map(_without_comments, sources), folder)
    waiting = sorted(found)
    for name in (name for name in waiting if name.endswith(".py")):
        source = _without_comments((folder / name).read_text("utf-8-sig", "replace"))
        more = files_named([source], folder)
        more |= _existing(_modules(source, folder, (folder / name).parent), folder)
        waiting += more - found
        found |= more
    return found


def _without_comments(source: str) -> str:
    return "\n".join(map(ast.unparse, statements_of(source)))


def _modules(source: str, folder: Path, package: Path) -> Iterator[Path]:
    """Where the modules that some code imports could be, with the packages that hold them."""
    pattern = r"(?m)^[ \t]*(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)"
    for dots, module, names in re.findall(pattern, source):
        for name in re.findall(r"(?:^|[(,])\s*([\w.*]+)", names):
            path = package.joinpath(*[".."] * (len(dots) - 1)) if dots else folder
            for part in filter(None, f"{module}.{name}".split(".")):
                yield from (path / f"{part}.py", path / part / "__init__.py")
                path /= part


def _existing(paths: Iterable[Path], folder: Path) -> set[str]:
    tidy = (Path(os.path.normpath(path)) for path in paths)
    found = (path for path in tidy if path.is_relative_to(folder) and os.path.isfile(path))
    return {p.relative_to(folder).as_posix() for p in found if p.suffix.lower() != ".ipynb"}
