"""A self-checking task, as recorded results: what is right, and what each usual mistake gives."""

import copy
import linecache
import traceback
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from coursekit.checks import serialisation
from coursekit.checks.comparison import (
    Tolerance,
    general_advice,
    matches,
    to_three_digits,
    unanswered,
)
from coursekit.checks.forbidden import Forbidden, without
from coursekit.checks.serialisation import AnyDict

PASSED, UNTRIED, NOT_RUN, FAILED = "passed", "not attempted", "not run", "failed"
VALUE_RTOL, FUNCTION_RTOL = 1e-3, 1e-6


class Verdict(NamedTuple):
    """The state of a task, and for a failure the evidence."""

    state: str
    advice: str | None = None
    arguments: tuple[Any, ...] | None = None
    got: Any = None
    right: Any = None


class Raised(str):
    """An exception in the place of a result."""

    line = ""  # of the student's code


def _result(function: Any, arguments: tuple[Any, ...]) -> Any:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return function(*copy.deepcopy(arguments))
        except (NotImplementedError, Forbidden):
            raise
        except Exception as problem:
            raised = Raised(f"{type(problem).__name__}: {problem}")
            raised.line = _own_line(problem)
            return raised


def _own_line(problem: Exception) -> str:
    """The last line that ran in the notebook, and not in a library."""
    frames = list(traceback.walk_tb(problem.__traceback__))
    places = [
        (f.f_code.co_filename, n) for f, n in frames if f.f_globals.get("__name__") == "__main__"
    ]
    return linecache.getline(*places[-1]).strip() if places else ""


@dataclass(frozen=True, eq=False)
class Task:
    """For a function there is one result for each input. For a value, one result and no inputs."""

    inputs: list[tuple[Any, ...]] | None
    right: list[Any]
    mistakes: dict[str, list[Any]]
    tolerance: Tolerance
    hints: list[str]
    forbid: list[str]

    @classmethod
    def record(
        cls,
        right: Any,
        inputs: Sequence[Any] | None,
        mistakes: Mapping[str, Any],
        tolerance: Tolerance,
        hints: Sequence[str],
        forbid: Sequence[str],
    ) -> "Task":
        """Run the right answer and the wrong ones, and make sure that they can be told apart."""
        calls = None if inputs is None else [c if isinstance(c, tuple) else (c,) for c in inputs]

        def results(answer: Any) -> list[Any]:
            return [answer] if calls is None else [_result(answer, call) for call in calls]

        wrong = {message: results(answer) for message, answer in mistakes.items()}
        task = cls(calls, results(right), wrong, tolerance, list(hints), list(forbid))
        for result in task.right:
            if isinstance(result, Raised):
                raise ValueError(f"The right answer fails on one of its inputs. {result}")
        if calls is not None and all(matches(task.right[0], r, tolerance) for r in task.right):
            raise ValueError("A constant would pass: give inputs with different results.")
        for message, recorded in wrong.items():
            if task._judge(recorded).advice != message:
                raise ValueError(f"This mistake gives the same result as another answer: {message}")
        return task

    def judge(self, answer: Any) -> Verdict:
        """Try an answer."""
        if unanswered(answer):
            return Verdict(UNTRIED)
        if self.inputs is None:
            return self._judge([answer])
        if not callable(answer):
            return Verdict(
                FAILED, "This name should be a function. Was it used for something else?"
            )
        try:
            return self._judge(
                [_result(without(answer, *self.forbid), call) for call in self.inputs]
            )
        except NotImplementedError:
            return Verdict(UNTRIED)
        except Forbidden as problem:
            return Verdict(FAILED, str(problem))

    def _same(self, got: Any, recorded: Any) -> bool:
        if isinstance(got, Raised):
            return isinstance(recorded, str) and got.partition(":")[0] == recorded.partition(":")[0]
        return matches(got, recorded, self.tolerance)

    def _judge(self, results: list[Any]) -> Verdict:
        failures = [i for i, got in enumerate(results) if not self._same(got, self.right[i])]
        if not failures:
            return Verdict(PASSED)
        got, right = results[failures[0]], self.right[failures[0]]
        known = (
            text for text, wrong in self.mistakes.items() if all(map(self._same, results, wrong))
        )
        advice = next(known, None)
        if advice is None and self._takes_three_digits and self._same(got, to_three_digits(right)):
            return Verdict(PASSED)
        if advice is None and not isinstance(got, Raised):
            advice = general_advice(got, right, self.tolerance)
        return Verdict(
            FAILED, advice, None if self.inputs is None else self.inputs[failures[0]], got, right
        )

    @property
    def _takes_three_digits(self) -> bool:
        return self.inputs is None and self.tolerance.rtol >= VALUE_RTOL

    @property
    def margin(self) -> str:
        """How far from the right numbers an answer may be, in words; empty if they are exact."""
        if not any(map(_has_decimals, self.right)):
            return ""
        digits = ", or rounding to three significant digits" if self._takes_three_digits else ""
        return f"The margin allowed was {self.tolerance}{digits}."

    def same_as(self, other: "Task") -> bool:
        """Whether two recordings agree, up to rounding."""

        def words(task: Task) -> Any:
            return list(task.mistakes), task.tolerance.up_to, task.hints, task.forbid

        def agree(a: Any, b: Any) -> bool:
            if isinstance(a, list | tuple) and isinstance(b, list | tuple):
                return len(a) == len(b) and all(map(agree, a, b))
            return serialisation.encode(a) == serialisation.encode(b) or matches(
                a, b, Tolerance(1e-7, 1e-12)
            )

        def numbers(task: Task) -> Any:  # a margin may be computed too, from a simulation
            margins = task.tolerance.rtol, task.tolerance.atol
            return margins, task.inputs, task.right, *task.mistakes.values()

        return words(self) == words(other) and agree(numbers(self), numbers(other))

    def to_json(self) -> Any:
        """The task as JSON data."""
        return serialisation.encode({**vars(self), "tolerance": asdict(self.tolerance)})

    @classmethod
    def from_json(cls, data: Any) -> "Task":
        """The task that `to_json` described."""
        fields = serialisation.decode(data)
        return cls(**fields | {"tolerance": Tolerance(**fields["tolerance"])})


def _has_decimals(value: Any) -> bool:
    if isinstance(value, tuple | list | AnyDict):
        return any(map(_has_decimals, value.values() if isinstance(value, AnyDict) else value))
    return np.asarray(value).dtype.kind == "f"
