"""A master's tests as the grader runs them: compiled, with the given code that they need."""

import __future__

import ast
import builtins
import re
from collections import Counter
from typing import Any, NamedTuple

from coursekit.grading.masters.master import Cell, Master
from coursekit.grading.masters.names import (
    IMPORTS,
    SCOPES,
    names_in,
    names_of,
    statements_of,
)
from coursekit.grading.sandbox.effects import ANY_PART, EARLIER_RESULT

FILENAME = "<master>"


class Test(NamedTuple):
    """One check."""

    body: Any
    last: Any  # its final expression, which may give partial credit
    before: list[str]  # the imports and functions in its visible part, which answers may use
    after: list[str]  # and the assignments
    shared: set[str]  # the global names whose changes the student's functions must see
    sees_sharing: str  # where it could tell a copy from the original, if anywhere
    asserts: list[tuple[Any, frozenset[str]]]  # those on given data alone, and the names of those


class Program:
    """All that can be worked out from the master alone."""

    def __init__(self, master: Master) -> None:
        code = [cell for cell in master.cells if cell.kind == "code"]
        self.given = _needed_by_tests(code)
        solutions = [s for cell in code if not cell.is_test for s in statements_of(cell.source)]
        inputs = {name for s in solutions if isinstance(s, SCOPES) for name in names_in(s).read}
        given = {name for cell in code if cell.is_given for name in _assigned(cell.source)}
        answers = {name for c in code if c.is_answer for name in names_of(c.source).bound}
        self.tests = {c.number: _test(c, inputs, given, answers) for c in code if c.is_test}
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


def _test(cell: Cell, inputs: set[str], given: set[str], answers: set[str]) -> Test:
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
        _compiled(body),
        last,
        [*map(ast.unparse, before)],
        [*map(ast.unparse, after)],
        shared,
        _sees_sharing(cell, answers),
        _asserts_on(given - bound, body, answers),
    )


def _assigned(source: str) -> set[str]:
    """The names that a cell sets, without its functions and classes."""
    statements = [s for s in statements_of(source) if not isinstance(s, SCOPES)]
    return {name for statement in statements for name in names_in(statement).bound}


def _sees_sharing(cell: Cell, answers: set[str]) -> str:
    """Whether a check asks for identity, alters a value, or keeps two results of one function."""
    kept, altered = Counter[str](), set(names_of(cell.source).changed)
    counters, results, arguments = set[str](), set(answers), set[str]()
    for node in ast.walk(ast.Module(statements_of(cell.source), [])):
        match node:
            case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[other]):
                is_of_types = re.search(r"type\b|__class__", ast.unparse(node))
                if not (isinstance(other, ast.Constant) or is_of_types):
                    return ANY_PART
            case ast.Name(id="id") | ast.Attribute(attr="shares_memory" | "may_share_memory"):
                return ANY_PART
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant()):
                counters.add(name)
            case ast.AugAssign(target=ast.Name(id=name)) if name not in counters:
                altered.add(name)
            case ast.Assign(value=value) if (names := names_in(node)).read & results:
                results |= names.bound
                if isinstance(value, ast.Call) and (called := names_in(value.func).read & answers):
                    arguments |= names.read
                    kept.update(called)
    if altered & (results | arguments):
        return ANY_PART
    return EARLIER_RESULT if max(kept.values(), default=0) > 1 else ""


def _asserts_on(
    given: set[str], body: list[ast.stmt], answers: set[str]
) -> list[tuple[Any, frozenset[str]]]:
    """The asserts that read given data and no answer, so they ask whether those are unchanged."""
    found, answers = [], set(answers)
    for statement in body:
        names = names_in(statement)
        if names.read & answers:
            answers |= names.bound | names.changed
        elif isinstance(statement, ast.Assert) and names.read & given:
            condition = compile(ast.Expression(statement.test), FILENAME, "eval")
            found.append((condition, names.read & given))
    return found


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
