"""What a test and a function would share in one kernel, apart from arguments and results."""

import random
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

MAX_WARNINGS = 20  # kept from one request
MAX_VIEWS = 20  # of one array, with which another view of it is compared
ANY_PART, EARLIER_RESULT = "any part", "earlier result"  # what a check could see shared
USUAL_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
GENERATORS: dict[str, tuple[Any, Any, Any]] = {
    "numpy": (np.random, np.random.get_state, np.random.set_state),
    "python": (random, random.getstate, random.setstate),
}


def lineage(value: Any) -> list[list[str]]:
    """The module and the name of each of a value's classes."""
    return [[kind.__module__, kind.__name__] for kind in type(value).__mro__]


def error_settings() -> dict[str, Any]:
    """What `np.errstate` has changed."""
    return dict(np.geterr().items() - USUAL_ERRORS.items())


class Seeds:
    """Notices when a test calls `np.random.seed` or `random.seed`."""

    def __init__(self) -> None:
        self._seeded = set[str]()
        for name, (module, *_) in GENERATORS.items():
            module.seed = partial(self._seed, name, module.seed)

    def _seed(self, name: str, seed: Any, /, *arguments: Any, **options: Any) -> None:
        self._seeded.add(name)
        seed(*arguments, **options)

    def take(self) -> dict[str, Any]:
        """The state of each generator that was seeded since the last time."""
        names, self._seeded = self._seeded, set()
        return {name: GENERATORS[name][1]() for name in names}


def swap_states(states: dict[str, Any]) -> dict[str, Any]:
    """Go on from the states that `Seeds.take` returned, and return those that they replace."""
    before = {name: GENERATORS[name][1]() for name in states}
    for name, state in states.items():
        GENERATORS[name][2](state)
    return before


def close_figures() -> None:
    """As Jupyter does after each cell."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


class WarningLog:
    """Collects warnings, also those that a notebook has switched off."""

    def __init__(self) -> None:
        self._caught: list[Any] = []
        warnings.showwarning = self._note
        self.take()  # which switches the filters on

    def _note(self, message: Warning | str, *place: Any, **more: Any) -> None:
        self._caught.append(message)

    def take(self) -> list[Any]:
        """The warnings since the last time. Each will be given again when its cause recurs."""
        caught, self._caught = self._caught[:MAX_WARNINGS], []
        filters: Any = warnings.filters
        if caught or any(each[0] == "ignore" for each in filters):
            filters[:] = [("default", *f[1:]) if f[0] == "ignore" else f for f in filters]
            warnings.simplefilter("default", append=True)
        return [[lineage(each), str(each)[:1000]] for each in caught]


class Sharing:
    """Notices values that share a part. A test gets copies, which share none."""

    def __init__(self, watch: str) -> None:
        self.found, self._watch = False, watch
        # By the id of what owns their memory. They are kept, so that no id is used twice.
        self._parts = defaultdict[int, list[Any]](list)

    def add(self, value: Any, arguments: Any = ()) -> None:
        """Note a value that goes to a test, and the arguments that it was computed from."""
        for owner, part in _mutable_parts(arguments if self._watch == ANY_PART else ()):
            self._parts[owner].append(part)
        own = set[int]()
        for owner, part in _mutable_parts(value):
            others = self._parts[owner]
            if self._watch == ANY_PART or owner not in own:
                self.found |= any(
                    x is part or np.shares_memory(x, part) for x in others[:MAX_VIEWS]
                )
            own.add(owner)
            others.append(part)


def _mutable_parts(value: Any) -> Iterator[tuple[int, Any]]:
    if isinstance(value, np.ndarray):
        yield id(value.base if isinstance(value.base, np.ndarray) else value), value
    elif isinstance(value, list | dict | set) or hasattr(type(value), "iloc"):
        yield id(value), value
    if isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _mutable_parts(part)
