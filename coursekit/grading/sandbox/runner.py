"""The student's side: an IPython shell that runs cells and answers requests about their names."""

import ast
import builtins
import contextlib
import inspect
import io
import json
import pkgutil
import sys
import traceback
from types import ModuleType
from typing import IO, Any

import numpy as np
from IPython.core.error import UsageError

from coursekit.checks import serialisation
from coursekit.checks.forbidden import Forbidden, call_without
from coursekit.grading.masters.names import parse
from coursekit.grading.sandbox import effects, protocol
from coursekit.grading.sandbox.timer import time_limit

MAX_PRINTED = 100_000  # characters kept from one call
# Errors that may come from this machine and not from the code: no keyboard, library or folder.
FOREIGN = (EOFError, SystemExit, OSError, ImportError, MemoryError, UsageError)


class Printed(io.StringIO):
    """Keeps the start of what is printed and drops the rest."""

    def write(self, text: str) -> int:
        super().write(text[: MAX_PRINTED - self.tell()])
        return len(text)


def _is_foreign(problem: BaseException) -> bool:
    """Whether another machine, or another version of a library, might not raise this."""
    if isinstance(problem, AttributeError):
        owner = problem.obj
        is_own = type(owner).__module__ in ("builtins", "__main__")
        return isinstance(owner, ModuleType) or not is_own or str(problem).startswith("module ")
    keyword = isinstance(problem, TypeError) and "unexpected keyword" in str(problem)
    return keyword or isinstance(problem, FOREIGN)


class Runner:
    """Serves one submission."""

    def __init__(
        self, shell: Any, incoming: IO[bytes], outgoing: IO[bytes], seconds: float
    ) -> None:
        self.shell, self.incoming, self.outgoing, self.seconds = shell, incoming, outgoing, seconds
        self.objects = dict[int, Any]()  # those that the grader holds references to
        self.statement = 0  # the number of the one that is running
        self.turn = 0  # which counts the cells and the checks
        self.sharing: effects.Sharing | None = None
        self.own_states: dict[str, Any] = {}  # of the generators, before a test seeded them
        self.warnings = effects.WarningLog()

    def _encode(self, value: Any) -> Any:
        def refer(value: Any) -> dict[str, Any]:
            self.objects[id(value)] = value
            name, doc = (getattr(value, key, None) for key in ("__name__", "__doc__"))
            about = {"name": str(name or ""), "doc": doc if isinstance(doc, str) else None}
            return about | {
                "id": id(value),
                "callable": callable(value),
                "class": effects.lineage(value),
            }

        return serialisation.encode(value, refer)

    def _hand_out(self, value: Any, arguments: Any = ()) -> Any:
        data = self._encode(value)
        if self.sharing:
            self.sharing.add(value, arguments)
        return data

    def _decode(self, data: Any) -> Any:
        def resolve(reference: list[Any]) -> Any:
            side, target = reference
            if side == "student":
                return self._find(target)
            return lambda *args, **kwargs: self._call_back(target, args, kwargs)

        return serialisation.decode(data, resolve)

    def _find(self, target: int | str) -> Any:
        if isinstance(target, int):
            return self.objects[target]
        return getattr(self.shell.user_module, target)  # which carries out a lazy import

    def _call_back(self, number: int, args: Any, kwargs: Any) -> Any:
        """Call a function that a test handed over. It runs in the grader."""
        protocol.send(self.outgoing, {"callback": number, "value": self._encode([args, kwargs])})
        verb, outcome = self.serve()
        if verb == "raise":
            raise getattr(builtins, outcome)
        return self._decode(outcome)

    def run(self, source: str, number: int, start: int, shows: bool) -> None:
        """Run a cell from one of its statements, as far as the first error.

        With `shows`, the value of its last line is printed.
        """
        name, self.statement = f"<cell {number}>", -1
        statements = parse(source, name).body
        # One statement at a time, as in Jupyter. The shell's compiler remembers `__future__`.
        for i, each in enumerate(statements[start:], start):
            self.statement = i
            if shows and each is statements[-1] and isinstance(each, ast.Expr):
                code = self.shell.compile(ast.Interactive([each]), name, "single")
            else:
                code = self.shell.compile(ast.Module([each], []), name, "exec")
            exec(code, self.shell.user_ns)

    def modules(self) -> list[str]:
        """The modules imported so far."""
        return list(sys.modules)

    def has(self, name: str) -> bool:
        """Whether a name is defined."""
        return name in self.shell.user_ns

    def parameters(self, target: int | str) -> Any:
        """The name and the kind of each parameter of a function, and its default if it has one."""
        found = inspect.signature(self._find(target)).parameters.values()
        return [
            [p.name, p.kind] + ([] if p.default is p.empty else [self._encode(p.default)])
            for p in found
        ]

    def get(self, name: str) -> Any:
        """The value of a name."""
        if name not in self.shell.user_ns:
            raise NameError(name=name)
        return self._hand_out(self._find(name))

    def attribute(self, target: int | str, name: str, *value: Any) -> Any:
        """Read an attribute of an object or, given a value, set it."""
        if value:
            return setattr(self._find(target), name, self._decode(*value))
        return self._encode(getattr(self._find(target), name))

    def call(self, target: int | str, given: Any, setting: dict[str, Any]) -> Any:
        """A function's result, and its arguments if it changed them."""
        function, (args, kwargs) = self._find(target), self._decode(given)
        before = self._encode([args, kwargs])
        if setting["random"]:
            self.own_states = effects.swap_states(self._decode(setting["random"])) | self.own_states
        with contextlib.ExitStack() as undo:
            if setting["errors"]:
                undo.enter_context(np.errstate(**setting["errors"]))
            for owner, name, *value in setting["overrides"]:
                home = pkgutil.resolve_name(owner) if owner else self.shell.user_module
                undo.callback(_put, home, name, [vars(home)[name]] if name in vars(home) else [])
                _put(home, name, list(map(self._decode, value)))
            result = call_without(setting["forbid"], function, args, kwargs)
        result, after = self._hand_out(result, [args, kwargs]), self._encode([args, kwargs])
        return result, None if json.dumps(after) == json.dumps(before) else after

    def _begin_turn(self, turn: int, watch: str) -> None:
        self.turn, self.sharing = turn, effects.Sharing(watch) if watch else None
        effects.close_figures()
        if self.own_states:  # the student's later cells draw what they drew for the student
            effects.swap_states(self.own_states)
            self.own_states = {}

    def answer(self, verb: str, arguments: list[Any], turn: int, watch: str) -> dict[str, Any]:
        """Carry out one request, and describe what went wrong if it fails."""
        streams = sys.stdout, sys.stderr, sys.stdin
        sys.stdout, sys.stderr, sys.stdin = (printed := Printed()), Printed(), io.StringIO()
        try:
            with time_limit(self.seconds):
                if turn != self.turn:
                    self._begin_turn(turn, watch)
                reply = {"value": getattr(self, verb)(*arguments)}
        except BaseException as problem:
            frames = traceback.walk_tb(problem.__traceback__)
            places = [[frame.f_code.co_filename, line] for frame, line in frames]
            if isinstance(problem, SyntaxError):
                places.append([problem.filename, problem.lineno])
            own = [place for place in places if str(place[0]).startswith("<cell ")]
            reply = {
                "error": effects.lineage(problem),
                "message": problem.name if isinstance(problem, Forbidden) else str(problem)[:1000],
                "place": own[-1] if own else None,
                "statement": self.statement,
                "foreign": bool(own) and _is_foreign(problem),
            }
        sys.stdout, sys.stderr, sys.stdin = streams
        seen = {
            "printed": not printed.closed and printed.getvalue(),
            "warnings": self.warnings.take(),
            "shares": self.sharing and self.sharing.found,
        }
        return reply | {name: value for name, value in seen.items() if value}

    def serve(self) -> list[Any]:
        """Answer requests, until the outcome of a callback comes."""
        while (request := protocol.receive(self.incoming))[0] not in ("return", "raise"):
            reply = self.answer(*request)
            try:
                protocol.send(self.outgoing, reply)
            except (OverflowError, MemoryError, ValueError):
                too_large = {"error": [["builtins", "MemoryError"]], "foreign": True}
                protocol.send(self.outgoing, too_large)
        return request


def _put(home: Any, name: str, value: list[Any]) -> None:
    """Set an attribute or, with no value, remove it."""
    if value:
        setattr(home, name, *value)
    elif name in vars(home):
        delattr(home, name)
