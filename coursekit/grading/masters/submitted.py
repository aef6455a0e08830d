"""Reading a submitted notebook, and what its saved outputs say about how it ran."""

import json
import re
from typing import Any, NamedTuple

from coursekit.grading.masters.master import text_of

MAX_CELLS, MAX_TEXT = 2000, 2_000_000  # in one submission, outputs aside
MAX_SHOWN = 500  # characters of a saved output that is compared with the grader's own run
WARNING = re.compile(r":\d{1,6}: (\w+): ")  # as Python prints one
# If only one of two runs gives such a warning, their libraries may behave differently.
VERSION_WARNINGS = {"FutureWarning", "ChainedAssignmentError", "SettingWithCopyWarning"}


class Ungradable(Exception):
    """A submission cannot be graded; the message is its status."""


class Code(NamedTuple):
    """Code to run, and what its saved outputs say about how it ran for the student."""

    source: str
    position: int = 0  # of its cell in the student's notebook, from 1; 0 if it is the master's
    ran: bool = False  # it ran without an error
    error: tuple[str, str] = ("", "")  # the name and the message of the error that it gave
    shown: str = ""  # what it printed and the value of its last line, if those are short
    warnings: frozenset[str] = frozenset()  # their kinds


def text_at(holder: Any, *keys: str) -> Any:
    """The text under some keys of nested JSON; None if anything else is there."""
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder if isinstance(holder, str) else None


def _text(holder: Any, key: str) -> str:
    """Saved text, which a file holds as one string or as lines."""
    text = holder.get(key) if isinstance(holder, dict) else None
    return "".join(map(str, text)) if isinstance(text, list) else text_at(holder, key) or ""


def _code(cell: dict[str, Any], text: str, position: int) -> Code:
    outputs = cell.get("outputs")
    if not outputs or not isinstance(outputs, list):
        return Code(text, position, bool(cell.get("execution_count")))
    errors, shown, warned = [], [], set()
    for output in outputs:
        if name := text_at(output, "ename"):
            errors.append((name, text_at(output, "evalue") or ""))
        elif text_at(output, "name") == "stderr":
            warned.update(WARNING.findall(_text(output, "text")))
        elif text_at(output, "output_type") == "execute_result":
            shown.append(_text(output.get("data"), "text/plain"))
        else:
            shown.append(_text(output, "text"))
    short = "".join(shown) if sum(map(len, shown)) <= MAX_SHOWN else ""
    return Code(text, position, not errors, [*errors, ("", "")][0], short, frozenset(warned))


def read_submission(content: bytes) -> tuple[list[dict[str, Any]], Any]:
    """The cells of a notebook without their outputs, and its metadata."""
    if content.startswith(b"%PDF"):
        raise Ungradable("a PDF, not a notebook")
    if not content.strip():
        raise Ungradable("empty file")
    try:
        notebook = json.loads(content)
        cells = [
            {
                "kind": cell["cell_type"],
                "text": (text := text_of(cell)),
                "id": text_at(cell, "id"),
                "grade_id": text_at(cell, "metadata", "nbgrader", "grade_id"),
                "code": _code(cell, text, position),
            }
            for position, cell in enumerate(notebook["cells"], start=1)
        ]
    except (ValueError, RecursionError):
        damaged = content.lstrip().startswith(b"{")
        raise Ungradable(
            "damaged notebook: truncated or invalid JSON" if damaged else "not a notebook"
        ) from None
    except (KeyError, TypeError, AttributeError):
        raise Ungradable("not a notebook of format 4") from None
    if len(cells) > MAX_CELLS or sum(len(cell["text"]) for cell in cells) > MAX_TEXT:
        raise Ungradable(f"too large: over {MAX_CELLS:,} cells or {MAX_TEXT:,} characters")
    return cells, notebook.get("metadata")
