"""Calling a student's function while some library calls are out of bounds."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

OWN_CODE = ("coursekit.checks", "coursekit.grading")  # the grader catches printing, for one


class Forbidden(AssertionError):
    """A function used a library call that the task rules out."""

    def __init__(self, name: str) -> None:
        super().__init__(f"This task is to be done without {name}.")
        self.name = name


def call_without(names: Sequence[str], function: Any, args: Any, kwargs: Any) -> Any:
    """Call a function, and raise Forbidden if it used any of the dotted names.

    A bare name, such as "sklearn", stands for the whole package.
    """
    if not names:
        return function(*args, **kwargs)
    used: list[str] = []
    codes, swapped = {}, []
    for name in names:
        if "." not in name:
            continue
        target = inspect.unwrap(pkgutil.resolve_name(name))
        if hasattr(target, "__code__"):
            codes[target.__code__] = name
            continue
        # A compiled function leaves no frame, so it is replaced wherever it can be named.
        homes = (
            vars(pkgutil.resolve_name(name.rpartition(".")[0])),
            getattr(function, "__globals__", {}),
        )
        swapped += [
            (home, key, target, name) for home in homes for key in home if home[key] is target
        ]

    def watch(frame: Any, event: str, argument: Any) -> None:
        if event != "call":
            return
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith(OWN_CODE):
            package = module.partition(".")[0]
            if frame.f_code in codes or package in names:
                used.append(codes.get(frame.f_code, package))

    def recording(name: str, target: Any) -> Callable[..., Any]:
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            used.append(name)
            return target(*args, **kwargs)

        return stand_in

    for home, key, target, name in swapped:
        home[key] = recording(name, target)
    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        result = function(*args, **kwargs)
    finally:
        if sys.getprofile() is not watch:
            used.append(names[0])
        sys.setprofile(before)
        for home, key, target, _ in swapped:
            home[key] = target
    if used:
        raise Forbidden(used[0])
    return result


def without(function: Callable[..., object], *names: str) -> Callable[..., object]:
    """In a test, forbid a student's function to use some library calls.

    Parameters
    ----------
    function : function
        The student's function.
    *names : str
        Packages such as "sklearn", or functions such as "numpy.cov".

    Returns
    -------
    function
        The same function, which now fails its check if it makes such a call.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.without(lambda x: x[0][0], "numpy.linalg.det")([[3]])
    3
    """
    if hasattr(type(function), "forbidding"):  # it lives in a student's process
        return function.forbidding(names)  # type: ignore[attr-defined]
    return lambda *args, **kwargs: call_without(names, function, args, kwargs)
