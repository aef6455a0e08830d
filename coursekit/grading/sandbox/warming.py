"""Preparing a process that others are forked from, so that none of them repeats that work."""

import ast
import contextlib
import gc
import pkgutil
import warnings
from collections.abc import Iterable, Iterator


def libraries_in(statements: list[ast.stmt]) -> Iterator[str]:
    """The modules that some code imports, and the names that it uses in them, as `scipy:stats`."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    aliases = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules = {alias.asname or alias.name: alias.name for alias in aliases}
    yield from modules.values()
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}:{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            yield from [f"{modules[first]}:{rest}"] if first in modules else []


def warm_up(names: Iterable[str]) -> None:
    """Import some modules, or whatever a name in a module needs."""
    with warnings.catch_warnings(action="ignore"):
        for name in names:
            with contextlib.suppress(Exception):
                pkgutil.resolve_name(name if ":" in name else f"{name}:")
    gc.freeze()  # so that a child's collector does not copy every page
