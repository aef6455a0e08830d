"""Checks, hints and progress in the student's own notebook."""

import hashlib
import inspect
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import check_choice, material
from coursekit.checks.comparison import Tolerance
from coursekit.checks.mistakes import WRONG, Mistake
from coursekit.checks.tasks import (
    FAILED,
    FUNCTION_RTOL,
    NOT_RUN,
    PASSED,
    UNTRIED,
    VALUE_RTOL,
    Raised,
    Task,
    Verdict,
)

KEY_FORMAT = 1
RUN_IT = (
    '"Not run" means that the cell with the answer has not run since the kernel started, or '
    "stopped at an error. Choose Run ▸ Run All Cells."
)
COLOURS = {
    PASSED: "#009E73",
    UNTRIED: "#888888",
    NOT_RUN: "#888888",
    FAILED: "#D55E00",
    "hint": "#0072B2",
}


@dataclass(frozen=True, repr=False)
class Feedback:
    """A message for the student. The `folded` evidence shows in a notebook only on a click."""

    state: str
    title: str
    text: str = ""
    evidence: str = ""
    folded: str = ""

    def __repr__(self) -> str:
        return "\n".join(filter(None, [self.title, self.text, self.evidence]))

    def _repr_html_(self) -> str:
        text = re.sub("`(.+?)`", r"<code>\1</code>", escape(self.text))
        parts = [f"<strong>{escape(self.title)}</strong>", text and f"<p>{text}</p>"]
        parts.append(self.evidence and f"<pre>{escape(self.evidence)}</pre>")
        if self.folded:
            summary = "<summary>Show what was expected</summary>"
            parts.append(f"<details>{summary}<pre>{escape(self.folded)}</pre></details>")
        edge = f"border-left: 4px solid {COLOURS[self.state]}; padding-left: 10px"
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{edge}">{"".join(parts)}</div>'


def _labelled(label: str, value: Any) -> str:
    with (
        np.printoptions(precision=6, suppress=False, threshold=40, edgeitems=3, legacy="1.25"),
        pd.option_context("display.max_rows", 8, "display.max_columns", 8),
    ):
        text = repr(value)
    text = text if len(text) <= 700 else f"{text[:700]} …"
    label = f"{label}:".ljust(9) + " "
    return label + text.replace("\n", "\n" + " " * len(label))


def _inputs(function: Any, arguments: tuple[Any, ...]) -> list[str]:
    """The arguments of a call, each under the name that the student gave its parameter."""
    try:
        named = dict(inspect.signature(function).bind(*arguments).arguments)
    except (TypeError, ValueError):
        named = {f"Input {i}": value for i, value in enumerate(arguments, start=1)}
    return [_labelled(name, value) for name, value in named.items()]


class ExerciseSet:
    """The checks of one exercise set.

    A task has the name of the function or value that it asks for.

    Parameters
    ----------
    name : str
        The name of the notebook, without .ipynb.
    edition : int
        Raise it whenever the tasks change, so that a copy is never judged by another's checks.

    Examples
    --------
    >>> import coursekit as ck
    >>> work = ck.ExerciseSet("01_classification_problem", edition=2)
    >>> work.check("error_rates").state
    'not run'
    """

    def __init__(self, name: str, edition: int = 1) -> None:
        self.name, self.edition = name, edition
        self.defined: dict[str, Task] = {}  # in a master only
        self._recorded: dict[str, Task] = {}
        self._migrated: dict[str, Task] = {}
        self._hints_given = Counter[str]()

    def define(
        self,
        name: str,
        right: Any,
        *,
        inputs: Sequence[Any] | None = None,
        mistakes: Mapping[str, Any] | None = None,
        hints: Sequence[str] = (),
        rtol: float | None = None,
        atol: float = 0.0,
        up_to: str | None = None,
        forbid: Sequence[str] = (),
    ) -> None:
        """In a hidden test, say how a task is checked. Students get the results, not the code.

        Parameters
        ----------
        right
            The right value; with `inputs`, a function that gives it.
        inputs
            For a function, a tuple of arguments for each trial.
        mistakes
            The message for each usual wrong value, or wrong function.
        rtol, atol, up_to
            The tolerance: 1e-6 for functions and 1e-3 for values unless given. `up_to` is "scale"
            or "positive scale" for a direction.
        forbid
            Packages, or dotted names of functions, that the answer may not call.
        """
        rtol = (VALUE_RTOL if inputs is None else FUNCTION_RTOL) if rtol is None else rtol
        tolerance = Tolerance(rtol, atol, up_to)
        self.defined[name] = Task.record(right, inputs, mistakes or {}, tolerance, hints, forbid)

    def key(self) -> dict[str, Any]:
        """What a student's copy needs to check itself, as JSON data."""
        tasks = {name: task.to_json() for name, task in self.defined.items()}
        return {"format": KEY_FORMAT, "edition": self.edition, "tasks": tasks}

    @property
    def tasks(self) -> dict[str, Task]:
        """The tasks, by name."""
        if self.defined or self._recorded:
            return self.defined or self._recorded
        file = Path("checks", f"{self.name}.json")
        # `start --update` moves old checks to earlier/, and a renamed notebook stays here.
        folders = [Path(), material() / "exercises", *Path("..").glob("earlier/*/exercises")]
        keys = [json.loads((f / file).read_bytes()) for f in folders if (f / file).is_file()]
        key = next((key for key in keys if key.get("edition", 1) == self.edition), None)
        if key is None:
            raise FileNotFoundError(
                f"The checks for edition {self.edition} of this notebook are missing. Put the file "
                f"{file.as_posix()} that came with it beside it, or get the newest notebook and "
                "package from your instructor."
            )
        if key["format"] > KEY_FORMAT:
            raise ValueError(f"{file} was made by a newer coursekit. Update the course.")
        self._recorded = {name: Task.from_json(data) for name, data in key["tasks"].items()}
        self._migrated = _migrations(key["tasks"])
        return self._recorded

    def _verdict(self, name: str, namespace: Mapping[str, Any]) -> Verdict:
        check_choice("The task", name, self.tasks)
        try:
            answer = namespace[name]
        except KeyError:
            return Verdict(NOT_RUN)
        verdict = self.tasks[name].judge(answer)  # an answer that was right stays right
        if verdict.state == FAILED and name in self._migrated:
            return self._migrated[name].judge(answer)
        return verdict

    def check(self, name: str) -> Feedback:
        """Say whether a task is passed, not attempted, not run or failed, and why."""
        namespace = _callers_names()
        verdict = self._verdict(name, namespace)
        title, task = f"{name}: {verdict.state}", self.tasks[name]
        if verdict.state == PASSED:
            return Feedback(
                PASSED,
                title + (f" on {len(task.inputs)} inputs" if task.inputs else ""),
                task.margin,
            )
        if verdict.state != FAILED:
            if self.defined:  # a master, or a grader, must fail loudly
                raise NotImplementedError(title)
            return Feedback(verdict.state, title, RUN_IT if verdict.state == NOT_RUN else "")
        if self.defined:
            problem = Mistake(verdict.advice or WRONG, recognised=verdict.advice is not None)
            problem.add_note(
                f"{_labelled('Got', verdict.got)}\n{_labelled('Expected', verdict.right)}"
            )
            raise problem
        text = verdict.advice or WRONG + (" Ask for a hint if you are stuck." if task.hints else "")
        if verdict.right is None:
            return Feedback(FAILED, title, text)
        right = _labelled("Expected", verdict.right)
        if verdict.arguments is None:  # the expected value is the whole answer, so it is folded
            return Feedback(FAILED, title, text, _labelled("Yours", verdict.got), right)
        evidence = _inputs(namespace[name], verdict.arguments)
        if isinstance(verdict.got, Raised):
            line = f", on the line `{verdict.got.line}`" if verdict.got.line else ""
            text = f"Your function stopped with {verdict.got.rstrip('.')}{line}."
            text += f" {verdict.advice}" if verdict.advice else ""
        else:
            evidence.append(_labelled("Returned", verdict.got))
        return Feedback(FAILED, title, text, "\n".join(evidence), right)

    def hint(self, name: str) -> Feedback:
        """One more hint for a task, each time that you ask."""
        check_choice("The task", name, self.tasks)
        hints = self.tasks[name].hints
        if not hints:
            return Feedback(
                "hint", f"{name} has no hints", "The lecture does a task of the same kind."
            )
        number = self._hints_given[name] % len(hints)
        self._hints_given[name] += 1
        return Feedback("hint", f"{name}: hint {number + 1} of {len(hints)}", hints[number])

    def progress(self) -> Feedback:
        """Check every task again, and list where each one stands."""
        namespace = _callers_names()
        states = {name: self._verdict(name, namespace).state for name in self.tasks}
        passed, width = list(states.values()).count(PASSED), max(map(len, states))
        lines = "\n".join(f"{name:<{width}}  {state}" for name, state in states.items())
        title = f"{passed} of {len(states)} checks passed"
        text = RUN_IT if NOT_RUN in states.values() else ""
        return Feedback(PASSED if passed == len(states) else UNTRIED, title, text, lines)


def _migrations(tasks: dict[str, Any]) -> dict[str, Task]:
    """New recordings of those tasks to which the package now gives another answer."""
    known = json.loads(Path(__file__).with_name("migrations.json").read_bytes())
    digests = {
        name: hashlib.sha256(json.dumps(task).encode()).hexdigest() for name, task in tasks.items()
    }
    return {name: Task.from_json(known[key]) for name, key in digests.items() if key in known}


def _callers_names() -> Mapping[str, Any]:
    """The global names of the notebook that called a method of ExerciseSet."""
    frame: Any = inspect.currentframe()
    return frame.f_back.f_back.f_globals
