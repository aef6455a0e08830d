"""A master's tests as the grader runs them: compiled, with the given code that they need."""

import __future__

import ast
import builtins
from typing import Any, NamedTuple

from coursekit.grading.masters.master import Cell, Master
from coursekit.grading.masters.names import (
    IMPORTS,
    SCOPES,
    names_in,
    names_of,
    statements_of,
)

FILENAME = "<master>"


class Test(NamedTuple):
    """One check."""

    body: Any
    last: Any  # its final expression, which may give partial credit
    before: list[str]  # the imports and functions in its visible part, which answers may use
    after: list[str]  # and the assignments
    shared: set[str]  # the global names whose changes the student's functions must see


class Program:
    """All that can be worked out from the master alone."""

    def __init__(self, master: Master) -> None:
        code = [cell for cell in master.cells if cell.kind == "code"]
        self.given = _needed_by_tests(code)
        solutions = [s for cell in code if not cell.is_test for s in statements_of(cell.source)]
        inputs = {name for s in solutions if isinstance(s, SCOPES) for name in names_in(s).read}
        self.tests = {cell.number: _test(cell, inputs) for cell in code if cell.is_test}
        # The attributes that some test replaces, as the text of their owner and their name.
        self.patched = sorted({each for cell in code if cell.is_test for each in _patched(cell)})


def _compiled(statements: list[ast.stmt]) -> Any:
    lazy_annotations = __future__.annotations.compiler_flag
    return compile(ast.Module(statements, []), FILENAME, "exec", lazy_annotations)


def _is_magic(statement: ast.stmt) -> bool:
    return "get_ipython" in names_in(statement).read


def _is_bare_call(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
            return not hasattr(builtins, name) and name != "display"
    return False


def _needed_by_tests(cells: list[Cell]) -> dict[int, list[Any]]:
    """For each cell, the given statements and the imports that some test needs."""
    needed = {name for cell in cells if cell.is_test for name in names_of(cell.source).read}
    code = {}
    for _ in range(2):  # a function may read a name that is set further down
        for cell in reversed([cell for cell in cells if not cell.is_test]):
            kept = []
            for statement in reversed(statements_of(cell.source)):
                names = names_in(statement)
                wanted = (names.bound | names.changed | names.imported) & (needed | {"*"})
                # A bare call of a given function may set things up, as in `load_data()`.
                wanted |= names.read & needed if _is_bare_call(statement) else set()
                allowed = cell.is_given or isinstance(statement, IMPORTS)
                if wanted and allowed and not _is_magic(statement):
                    kept.append(_compiled([statement]))
                    needed |= names.read
            code[cell.number] = kept[::-1]
    return code


def _test(cell: Cell, inputs: set[str]) -> Test:
    """Compile a check. `inputs` are the global names that the master's own functions read."""
    body = [s for s in statements_of(cell.source) if not _is_magic(s)]
    visible = statements_of(cell.released)
    before = [s for s in visible if isinstance(s, IMPORTS + SCOPES)]
    after = [s for s in visible if isinstance(s, ast.Assign | ast.AnnAssign)]
    # A name that the hidden part sets may be an expected value, unless the solutions read it.
    shown = set(map(ast.dump, visible))
    secret = {name for s in body if ast.dump(s) not in shown for name in names_in(s).bound}
    bound = {name for s in body if s not in before for name in names_in(s).bound}
    defined = {name for s in before for name in names_in(s).bound}
    shared = (bound - defined) & (inputs | (bound - secret))
    shared |= {name for owner, name in _patched(cell) if owner == "__main__"}
    last = None
    if body and isinstance(final := body[-1], ast.Expr):
        body, last = body[:-1], compile(ast.Expression(final.value), FILENAME, "eval")
    return Test(
        _compiled(body), last, [*map(ast.unparse, before)], [*map(ast.unparse, after)], shared
    )


def _patched(cell: Cell) -> list[tuple[str, str]]:
    """What a check assigns to, deletes or mocks: `np.var = None` gives ("np", "var")."""
    found = []
    for node in ast.walk(ast.Module(statements_of(cell.source), [])):
        match node:
            case ast.Name(id=name, ctx=ast.Del()):
                found.append(("__main__", name))
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store() | ast.Del()):
                found.append((ast.unparse(owner), name))
            case ast.Call(func=function, args=[ast.Constant(value=str(target)), *_]):
                if ast.unparse(function).endswith("patch"):
                    found.append(target.rpartition(".")[::2])
            case ast.Call(func=function, args=[owner, ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("patch.object", "setattr", "delattr")):
                    found.append((ast.unparse(owner), name))
    return found
