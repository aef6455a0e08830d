"""Reading a formula such as 'disease ~ age + I(age^2)', with the meaning that it has in R."""

import ast
import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

TOKEN = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|%\w+%|%/?%|[\w.]+\s*\(|[\w.]+|!=|&&|\|\||.""", re.S)
# Inside a call. Python's `and`, `or` and `not` have the precedence of R's operators.
OPERATORS = {"^": "**", "%%": "%", "%/%": "//", "!": " not ", "TRUE": "True", "FALSE": "False"}
OPERATORS |= {"&": " and ", "&&": " and ", "|": " or ", "||": " or "}
COUNTS = "For grouped counts write 'events ~ x' and name the group sizes with trials=."


@dataclass(frozen=True, eq=False)
class Parsed:
    """A formula in the form that formulaic runs. Awkward column names have aliases in it."""

    outcome: Factor
    terms: SimpleFormula
    offsets: list[Factor]
    aliases: Mapping[str, str]  # by the column's name
    shown: Mapping[str, str]  # the text of each factor for the reader, by its code
    outcome_names: list[str]  # that the left side mentions
    names: list[str]  # that the right side mentions: columns, and perhaps constants
    looked_up: list[str]  # those that must be columns
    functions: list[str]

    @property
    def is_sum_of_columns(self) -> bool:
        """Whether the right side is an intercept and some columns, as they stand."""
        codes = [[factor.expr for factor in term.factors] for term in self.terms]
        columns = [[self.aliases.get(name, name)] for name in self.names]
        return bool(columns) and codes == [["1"], *columns] and not self.offsets


def _translate(formula: str, aliases: dict[str, str]) -> str:
    """The formula with aliases for columns, and with Python's operators inside calls."""
    tokens, in_call = [], [False]
    for token in TOKEN.findall(formula):
        name = token.strip("`")
        if token.startswith("`") and len(token) > 1 and not name.isidentifier():
            token = aliases.setdefault(name, _alias(len(aliases)))
        elif name in aliases and (name != token or not re.fullmatch(r"[\d.]+|\W", token)):
            token = aliases[name]
        elif re.fullmatch(r"%\w+%", token):
            raise ValueError(
                f"The formula {formula!r} uses {token}, which is not supported. For R's a %in% b, "
                "write a:b; to test for some values, write I(x == 1 | x == 2)."
            )
        elif token.endswith(("(", "{")):
            in_call.append(in_call[-1] or token != "(")
            token = token.removeprefix("as.")
        elif token in ")}" and len(in_call) > 1:
            in_call.pop()
        elif in_call[-1]:
            token = OPERATORS.get(token, name if len(token) > 1 else token)
        tokens.append(token)
    return "".join(tokens)


def _alias(number: int) -> str:
    return f"_column_{number}_"


class _AsInR(ast.NodeTransformer):
    """Logic works on whole columns, and TRUE + TRUE is 2."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        parts = [f"(({ast.unparse(self.visit(value))}) != 0)" for value in node.values]
        return _expression((" & " if isinstance(node.op, ast.And) else " | ").join(parts))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return ast.Compare(self.visit(node.operand), [ast.Eq()], [ast.Constant(0)])
        operand = (
            self._number(node.operand)
            if isinstance(node.op, ast.USub)
            else self.visit(node.operand)
        )
        return ast.UnaryOp(node.op, operand)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return ast.BinOp(self._number(node.left), node.op, self.visit(node.right))

    def _number(self, node: ast.expr) -> ast.expr:
        node = self.visit(node)
        return (
            node if isinstance(node, ast.Constant) else ast.BinOp(ast.Constant(1), ast.Mult(), node)
        )


@lru_cache(maxsize=256)
def parse(formula: str, available: tuple[str, ...]) -> Parsed:
    """Read a formula. A dot stands for the `available` columns that the outcome does not read."""
    awkward = [name for name in available if not name.isidentifier() or keyword.iskeyword(name)]
    aliases = {name: _alias(number) for number, name in enumerate(awkward)}
    text = _translate(formula, aliases)
    originals = {alias: name for name, alias in aliases.items()}

    def read(columns: list[str]) -> Any:
        dot = [aliases.get(name, name) for name in columns]
        try:
            return Formula(text, _context={"__formulaic_variables_available__": dot})
        except (FormulaicError, SyntaxError) as problem:
            reason = str(problem).splitlines()[0]
            raise ValueError(f"The formula {formula!r} cannot be read. {reason}") from None

    def mentioned(factors: list[Factor], called: bool = False) -> list[str]:
        nodes = [node for factor in factors for node in ast.walk(_expression(factor.expr))]
        calls = [node.func for node in nodes if isinstance(node, ast.Call)]
        names = [n.id for n in nodes if isinstance(n, ast.Name) and (n in calls) == called]
        return [originals.get(name, name) for name in dict.fromkeys(names)]

    sides = read(list(available))
    left = getattr(sides, "lhs", None)
    if not isinstance(left, SimpleFormula) or len(left) != 1 or len(left[0].factors) != 1:
        raise ValueError(
            f"The formula {formula!r} needs one outcome on the left, as in 'y ~ x1 + x2'. {COUNTS}"
        )
    [outcome] = left[0].factors
    if "." in text:
        sides = read([name for name in available if name not in mentioned([outcome])])
    right = sides.rhs
    if not isinstance(right, SimpleFormula) or not len(right):
        raise ValueError(f"The formula {formula!r} needs a sum of terms on the right.")
    factors = [factor for term in right for factor in term.factors]
    offsets = [factor for factor in factors if factor.expr.startswith("offset(")]
    terms = [term for term in right if len(term.factors) > 1 or term.factors[0] not in offsets]
    in_products = [factor for term in terms if len(term.factors) > 1 for factor in term.factors]
    if any(f in offsets or f.eval_method.value == "literal" for f in in_products):
        raise ValueError(
            f"The formula {formula!r} multiplies a term by a number or an offset. "
            "Put arithmetic inside I(), as in I(2 * x)."
        )
    shown = {}

    def runnable(factor: Factor) -> Factor:
        is_code = factor.eval_method.value == "python"
        code = ast.unparse(_AsInR().visit(_expression(factor.expr))) if is_code else factor.expr
        quote = "`" if is_code else ""
        shown[code] = re.sub(
            r"_column_\d+_", lambda m: quote + originals[m[0]] + quote, factor.expr
        )
        return Factor(code, eval_method=factor.eval_method)

    return Parsed(
        runnable(outcome),
        SimpleFormula([Term(map(runnable, term.factors)) for term in terms]),
        list(map(runnable, offsets)),
        aliases,
        shown,
        mentioned([outcome]),
        mentioned(factors),
        mentioned([f for f in [outcome, *factors] if f.eval_method.value == "lookup"]),
        mentioned([outcome, *factors], called=True),
    )


def _expression(code: str) -> ast.expr:
    return ast.parse(code.strip(), mode="eval").body
