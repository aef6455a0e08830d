"""Preparing a process that others are forked from, so that none of them repeats that work."""

import ast
import contextlib
import gc
import pkgutil
import re
import sys
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

# What students import of their own accord. Most take longer to import than a submission to grade.
POPULAR = [
    "coursekit",
    "pandas",
    "matplotlib",
    "matplotlib.pyplot",
    "seaborn",
    "scipy.optimize",
    "scipy.special",
    "scipy.stats",
    "sklearn",
    "sklearn.discriminant_analysis",
    "sklearn.linear_model",
    "sklearn.metrics",
    "sklearn.model_selection",
    "statsmodels",
    "statsmodels.api",
    "statsmodels.formula.api",
]


def imports_any(text: bytes, modules: Iterable[str]) -> bool:
    """Whether a file seems to import one of some modules. A wrong guess costs only time."""
    lines = re.findall(rb"from [\w.]+ import", text) + re.findall(rb"import [\w., ]+", text)
    words = set(re.findall(r"\w+", b" ".join(lines).decode()))
    return any(words.issuperset(name.split(".")) for name in modules)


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
        for _ in range(4):
            _use_tables()
    gc.freeze()  # so that a child's collector does not copy every page


def _use_tables() -> None:
    """Libraries fill caches when they are first used, which each child would have to do."""
    if pd := sys.modules.get("pandas"):
        X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
        table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y)
        _ = table[["a", "b"]].to_numpy(), table["y"].sum(), table["y"].mean()
        if logistic := sys.modules.get("coursekit.models.logistic"):
            _ = logistic.fit_logistic(X, y).z_values.iloc[-1]
