"""Which names a cell defines, changes and reads, found without running it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "seed", "sort", "update"}
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
INNER = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (*IMPORTS, *SCOPES, ast.Assign, ast.AnnAssign)
# These magics only set up the kernel, so the grader passes over them.
SETTINGS = ("matplotlib", "pip", "conda", "mamba", "uv", "load_ext", "autoreload", "config")
SEEDED = re.compile(r"(?i)(seed|default_rng|RandomState)\([^)]|(random_state|rng) ?= ?[\w.]+[,)]")
DRAWS = re.compile(r"random\.|default_rng|\.sample\(")
# These magics only measure or silence the code that follows them.
WRAPPERS = re.compile(r"\A(\s*)%%(?:time|timeit|capture|prun)\b.*|^([ \t]*)%time +", re.MULTILINE)


def parse(source: str, name: str = "<cell>") -> ast.Module:
    """The syntax tree of a cell, which may hold IPython's magics."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source, name)
        except SyntaxError:
            from IPython.core.inputtransformer2 import TransformerManager

            source = WRAPPERS.sub(lambda found: found[2] if found[1] is None else "#", source)
            return ast.parse(TransformerManager().transform_cell(source), name)


class Names(NamedTuple):
    """The names of a cell."""

    bound: frozenset[str] = frozenset()  # assigned or defined at the top level
    imported: frozenset[str] = frozenset()
    changed: frozenset[str] = frozenset()  # altered in place
    read: frozenset[str] = frozenset()


def top_level(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run in the notebook's own scope."""
    yield node
    if not isinstance(node, SCOPES + INNER):
        for child in ast.iter_child_nodes(node):
            yield from top_level(child)


def _root(node: ast.AST) -> list[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _bound(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(
        node.name if isinstance(node, SCOPES) else node.id
        for node in nodes
        if isinstance(node, SCOPES)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )


@lru_cache(maxsize=512)
def names_in(tree: ast.AST) -> Names:
    """The names of a syntax tree. `work.check("name")` counts as reading that name."""
    nodes, imported, changed = list(top_level(tree)), set(), set()
    for node in nodes:
        if isinstance(node, ast.alias):
            imported.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed.update(_root(node))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            in_place = any(keyword.arg == "inplace" for keyword in node.keywords)
            if in_place:
                changed.update(_root(node.func))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            method = node.value.func
            if isinstance(method, ast.Attribute) and method.attr in MUTATORS:
                changed.update(_root(method))
    return Names(*map(frozenset, (_bound(nodes), imported, changed, _read(tree))))


def _read(node: ast.AST) -> set[str]:
    """The global names that a node reads."""
    match node:
        case ast.Name(id=name, ctx=ast.Load()):
            return {name}
        case (
            ast.AugAssign(target=ast.Name(id=name))
            | ast.Call(func=ast.Attribute(attr="check"), args=[ast.Constant(value=str(name))])
        ):
            found = {name}
        case _:
            found = set()
    found = found.union(*map(_read, ast.iter_child_nodes(node)))
    if isinstance(node, SCOPES + INNER):
        for inner in ast.walk(node):
            match inner:
                case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
                    found.discard(name)
        # These are evaluated outside, as in `lambda x=x: ...` and `[x for x in x]`.
        outside = [g.iter for g in getattr(node, "generators", [])[:1]]
        found = found.union(
            *map(_read, outside + (node.args.defaults if hasattr(node, "args") else []))
        )
    return found


@lru_cache(maxsize=512)
def statements_of(source: str) -> list[ast.stmt]:
    """The statements of a cell, which must not be altered; none if it cannot be parsed."""
    try:
        return parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


@lru_cache(maxsize=512)
def bound_by(source: str) -> frozenset[str]:
    """Only the names that a cell defines, which is much quicker to find."""
    try:
        return _bound(node for statement in statements_of(source) for node in top_level(statement))
    except RecursionError:
        return frozenset()


@lru_cache(maxsize=512)
def names_of(source: str) -> Names:
    """The names of a cell; none if it cannot be parsed."""
    try:
        return names_in(ast.Module(statements_of(source), []))
    except RecursionError:
        return Names()


def without_comments(source: str) -> str:
    """A cell as plain Python, with its magics as calls."""
    return "\n".join(map(ast.unparse, statements_of(source)))


def draws_unseeded(source: str) -> bool:
    """Whether a cell seems to draw random numbers without a seed of its own."""
    return bool(DRAWS.search(source)) and not SEEDED.search(source)
