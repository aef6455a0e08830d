"""A student's values as the tests see them: copies of plain data, and stand-ins for the rest."""

import sys
import warnings
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np

from coursekit.checks import serialisation
from coursekit.grading.sandbox import effects
from coursekit.grading.sandbox.session import CheckAborted, Session, known_classes, warnings_in

NOT_PLAIN = "the result is not plain data (numbers, text, arrays, tables or containers of them)"
PLAIN_MODULES = ("builtins", "numpy", "pandas", "datetime", "decimal", "fractions", "collections")
FUNCTIONS = (["builtins", "function"], ["builtins", "method"])
# Comparisons are not passed on, so that no object can claim to equal the right answer.
OPERATIONS = "len iter getitem setitem contains str repr add sub mul truediv matmul neg"


class Reference(NamedTuple):
    """Where an object is in the student's process, and how a test got to it."""

    target: int | str  # a global name, which outlives a crash, or an id
    path: str  # such as "make_model().fit()"
    kind: type | None = None
    forbid: Sequence[str] = ()


class Remote:
    """Fetches values from a session, and calls its functions.

    An object may stand only at the `paths` where the master's solutions give one. Elsewhere it
    could imitate a table whose `equals` always says yes. With `learn`, the paths are collected.
    """

    def __init__(self, session: Session, paths: set[str], learn: bool) -> None:
        self.session, self.paths, self.learn = session, paths, learn
        self.overrides: Callable[[], list[Any]] = list
        self.seeds = effects.Seeds()
        self._callbacks: list[Any] = []

    def unlike_master(self, event: str) -> bool:
        """Whether the master's solutions never cause an event. It is kept among the `paths`."""
        if self.learn:
            self.paths.add(event)
        return event not in self.paths

    def _encode(self, value: Any) -> Any:
        def refer(value: Any) -> list[Any]:
            if is_remote(value):
                return ["student", value._reference.target]
            if not callable(value):
                raise CheckAborted(
                    f"the test passes a {type(value).__name__}, which cannot be sent"
                )
            self._callbacks.append(value)
            return ["test", len(self._callbacks) - 1]

        return serialisation.encode(value, refer)

    def can_send(self, value: Any) -> bool:
        """Whether a value is made of plain data, functions and the student's own objects."""
        try:
            self._encode(value)
        except CheckAborted:
            return False
        return True

    def _decode(self, data: Any, path: str, name: str | None = None) -> Any:
        def stand_in(about: dict[str, Any]) -> RemoteFunction:
            if self.learn:
                self.paths.add(path)
            if not about["callable"] and path not in self.paths:
                raise CheckAborted(NOT_PLAIN)
            kinds = (k for k in known_classes(about["class"]) if path in self.paths)
            kind = next((k for k in kinds if not k.__module__.startswith(PLAIN_MODULES)), None)
            target = name if name and data[0] == "reference" else int(about["id"])
            made = RemoteFunction if about["class"][0] in FUNCTIONS else RemoteObject
            return made(self, Reference(target, path, kind), str(about["name"]), about["doc"])

        try:
            return serialisation.decode(data, stand_in)
        except Exception:
            raise CheckAborted("the result could not be read") from None

    def get(self, name: str) -> Any:
        """The value of a global name; NameError if there is none."""
        reply = self.session.ask("get", [name])
        self.session.raise_error(reply)
        return self._decode(reply.get("value"), name, name)

    def signature(self, reference: Reference) -> Signature:
        """The parameters of a function."""
        reply = self.session.ask("parameters", [reference.target])
        self.session.raise_error(reply)
        path, parameters = f"{reference.path}(=)", []
        for name, kind, *default in reply["value"]:
            value = self._decode(default[0], path) if default else Parameter.empty
            parameters.append(Parameter(name, kind, default=value))
        return Signature(parameters)

    def attribute(self, reference: Reference, name: str, *value: Any) -> Any:
        """Read an attribute of an object or, given a value, set it."""
        if reference.path not in self.paths:
            raise AttributeError(name)
        self.session.was_called |= bool(value)
        reply = self.session.ask("attribute", [reference.target, name, *map(self._encode, value)])
        self.session.raise_error(reply)
        return self._decode(reply.get("value"), f"{reference.path}.{name}")

    def call(self, reference: Reference, args: Any, kwargs: Any) -> Any:
        """Call a function there, and pass on its output, its warnings and what it changes."""
        setting = {
            "forbid": reference.forbid,
            "overrides": [
                [home, name, *map(self._encode, v)] for home, name, *v in self.overrides()
            ],
            "errors": effects.error_settings(),
            "random": (states := self.seeds.take()) and self._encode(states),
        }
        request = [reference.target, self._encode([args, kwargs]), setting]
        self.session.was_called = True
        reply = self.session.ask("call", request, self._call_back)
        if printed := self.session.turn.printed:
            sys.stdout.write(printed)
        self.session.raise_error(reply, reference.forbid)
        for _, kind, message in warnings_in(reply) if "warnings" in reply else []:
            warnings.warn(message, kind, stacklevel=3)
        result, changed = reply["value"]
        if changed is not None:
            new_args, new_kwargs = self._decode(changed, f"({reference.path})")
            given = [*args, *kwargs.values()]
            for old, new in zip(given, [*new_args, *new_kwargs.values()], strict=True):
                _overwrite(old, new)
        return self._decode(result, f"{reference.path}()")

    def _call_back(self, request: dict[str, Any]) -> list[Any]:
        """Run a function that a test handed over, such as a mock."""
        try:
            args, kwargs = self._decode(request["value"], "(callback)")
            return ["return", self._encode(self._callbacks[request["callback"]](*args, **kwargs))]
        except Exception as problem:
            kinds = (kind for kind in type(problem).__mro__ if kind.__module__ == "builtins")
            return ["raise", next(kinds).__name__]


def _overwrite(old: Any, new: Any) -> None:
    if isinstance(old, list) or (isinstance(old, np.ndarray) and old.flags.writeable):
        old[:] = new
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif (pd := sys.modules.get("pandas")) and isinstance(old, pd.DataFrame | pd.Series):
        old.__init__(new)
    elif isinstance(old, np.random.Generator):
        old.bit_generator.state = new.bit_generator.state


def is_remote(value: Any) -> bool:
    """Whether a value is a stand-in. `isinstance` would ask it for the class that it imitates."""
    return issubclass(type(value), RemoteFunction)


class RemoteFunction:
    """Stands in for a function that lives in the student's process."""

    def __init__(self, remote: Remote, reference: Reference, name: str, doc: Any) -> None:
        vars(self).update(_remote=remote, _reference=reference, __name__=name, __doc__=doc)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._remote.call(self._reference, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy, for one, probes for these
            raise AttributeError(name)
        return self._remote.attribute(self._reference, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._remote.attribute(self._reference, name, value)

    def __bool__(self) -> bool:
        return True

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance(model, LogisticRegression) works
        return self._reference.kind or type(self)

    @property
    def __signature__(self) -> Signature:
        return self._remote.signature(self._reference)

    def forbidding(self, names: Sequence[str]) -> "RemoteFunction":
        """The same function, with some library calls out of bounds."""
        reference = self._reference._replace(forbid=[*self._reference.forbid, *names])
        return type(self)(self._remote, reference, self.__name__, self.__doc__)


class RemoteObject(RemoteFunction):
    """Stands in for any other object. It has the `OPERATIONS`, so pandas takes it for a list."""


def _operation(name: str) -> Callable[..., Any]:
    def method(self: RemoteObject, *args: Any) -> Any:
        try:
            bound = self._remote.attribute(self._reference, name)
        except AttributeError:
            if name in ("__str__", "__repr__"):
                return f"<{self._reference.path}>"
            raise TypeError(f"{self._reference.path} has no {name}") from None
        return bound(*args)

    return method


for _name in OPERATIONS.split():
    setattr(RemoteObject, f"__{_name}__", _operation(f"__{_name}__"))
