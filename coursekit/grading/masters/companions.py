"""The files beside a master that its cells name or import."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from coursekit.grading.masters.names import SCOPES, statements_of, without_comments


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
    found = files_named(map(without_comments, sources), folder)
    waiting = sorted(found)  # which grows as modules are read
    for name in (name for name in waiting if name.endswith(".py")):
        path = folder / name
        statements = statements_of(path.read_text("utf-8-sig", "replace"))
        more = set[str]()
        for statement in statements:
            if not (source := ast.unparse(statement)).startswith("if __name__ =="):
                named = files_named([source], folder)
                named |= _existing(_modules(source, folder, path.parent), folder)
                # What only a function needs may be for the instructor.
                more |= named - (like_keys(named) if isinstance(statement, SCOPES) else set())
        waiting += more - found
        found |= more
    return found


def like_keys(names: set[str]) -> set[str]:
    """The files that have "solution" or "answer" as a word in their paths."""
    return {n for n in names if re.search("(?<![A-Za-z])(?i:solution|answer)|Solution|Answer", n)}


def _modules(source: str, folder: Path, package: Path) -> Iterator[Path]:
    """Where the modules that some code imports could be, with the packages that hold them."""
    pattern = r"(?m)^[ \t]*(?:lazy )?(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)"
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
