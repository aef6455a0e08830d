"""The names that tests see, and which of a test's changes the student's functions see."""

import builtins
import contextlib
import pkgutil
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from coursekit.grading.sandbox.program import FILENAME
from coursekit.grading.sandbox.remote import Remote, is_remote


class Namespace(dict[str, Any]):
    """The tests' names. One that the tests and the given cells do not define is the student's."""

    def __init__(self, remote: Remote, patched: list[tuple[str, str]]) -> None:
        super().__init__(__name__="__main__", display=lambda *values, **options: None)
        # A test may replace `sum` or `open` in this copy. The grader goes on with the real ones.
        self.builtins = self["__builtins__"] = ModuleType("builtins")
        vars(self.builtins).update(vars(builtins))
        self.remote, self.patched = remote, patched
        self.theirs, self.deleted = set[str](), set[str]()
        self.fetched: dict[str, Any] = {}
        self.shared = set[str]()  # of the test that is running
        remote.overrides = self._overrides

    def __missing__(self, name: str) -> Any:
        # Only names that the master's solutions define: a student cannot supply `abs` or `np`.
        if name not in self.theirs or name in self.deleted:
            raise KeyError(name)
        try:
            self[name] = self.fetched[name] = self.remote.get(name)
        except NameError:
            raise KeyError(name) from None
        return self[name]

    def __contains__(self, name: object) -> bool:
        """For a test that asks `"x" in globals()`."""
        if self._holds(name) or name in self.deleted:
            return self._holds(name)
        return bool(self.remote.session.ask("has", [name]).get("value"))

    _holds = dict.__contains__

    def __delitem__(self, name: str) -> None:
        self[name]  # a KeyError if nobody has it
        self.pop(name)
        self.deleted.add(name)

    def hand_over(self, names: Iterable[str]) -> None:
        """From here on, these names are the student's."""
        for name in names:
            self.theirs.add(name)
            self.deleted.discard(name)
            self.pop(name, None)

    def forget(self) -> None:
        """Drop the copies of the student's values, which the next cell may change."""
        self.hand_over(self.fetched)
        self.fetched = {}

    def _overrides(self) -> list[Any]:
        """What to replace in the student's process during a call: [owner, name, value if any]."""
        found: list[Any] = []
        for name in sorted(self.shared):
            if self._holds(name) and self[name] is not self.fetched.get(name, self):
                found += [["", name, self[name]]] if self.remote.can_send(self[name]) else []
            elif not self._holds(name) and name in self.deleted:
                found.append(["", name])
        for text, name in self.patched:
            with contextlib.suppress(ImportError, AttributeError, ValueError):
                found += self._replacement(text, name) if text != "__main__" else []
        return found

    def _replacement(self, text: str, name: str) -> list[Any]:
        """The override for an attribute of a library, if a test has now replaced it."""
        first, *rest = text.split(".")
        owner = self[first] if self._holds(first) else pkgutil.resolve_name(first)
        for part in rest:
            owner = None if is_remote(owner) else getattr(owner, part)
        if is_remote(owner) or not isinstance(owner, ModuleType | type):
            return []
        home = (
            f"{owner.__module__}:{owner.__qualname__}"
            if isinstance(owner, type)
            else owner.__name__
        )
        # What a function prints comes back by itself.
        if home.startswith("__main__") or (home == "sys" and name in ("stdout", "stderr")):
            return []
        if not hasattr(owner, name):
            return [[home, name]]
        value = getattr(owner, name)
        is_mock = type(value).__module__ == "unittest.mock"
        by_test = getattr(getattr(value, "__code__", None), "co_filename", "") == FILENAME
        is_new = is_mock or by_test or not callable(value)
        return [[home, name, value]] if is_new and self.remote.can_send(value) else []


class MainModule:
    """The namespace as the module `__main__`, for `mock.patch("__main__.f")`."""

    def __init__(self, namespace: Namespace) -> None:
        vars(self)["_namespace"] = namespace

    def __getattr__(self, name: str) -> Any:
        try:
            return self._namespace[name]
        except KeyError:
            raise AttributeError(name) from None

    def __dir__(self) -> list[str]:  # where unittest looks for tests
        return list(self._namespace)

    def __setattr__(self, name: str, value: Any) -> None:
        self._namespace[name] = value

    def __delattr__(self, name: str) -> None:
        del self._namespace[name]
