"""adjustments.csv, for appeals, penalties and extensions, and the late policy."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from coursekit._shared import counted
from coursekit.grading.classroom.records import SOME_DAYS
from coursekit.grading.classroom.sheet import Sheet, letters

COLUMNS = ["key", "student", "add", "final_score", "days_late", "extension_days", "reason"]


class Adjustment(NamedTuple):
    """Points that are added to those of the tasks, with the reason that the student sees."""

    points: float
    reason: str


@dataclass
class Entries:
    """What the sheet says about one student."""

    added: list[Adjustment] = field(default_factory=list)
    final: Adjustment | None = None  # its points are the whole score
    days_late: float | None = None
    extension_days: float = 0


@dataclass(frozen=True)
class LatePolicy:
    """Percentages of the maximum score."""

    once: float = 0
    per_day: float = 0

    def apply(
        self, days: float | None, entries: Entries, max_score: float
    ) -> tuple[Adjustment | None, str]:
        """The penalty, or why a person must decide it."""
        days = days if entries.days_late is None else entries.days_late
        if not (self.once or self.per_day) or days == 0:
            return None, ""
        if days is None:
            return None, "the worksheet does not say whether it was late; download it again"
        if days == SOME_DAYS and (self.per_day or entries.extension_days):
            return None, "late, by an unknown time; enter days_late in adjustments.csv"
        if days == SOME_DAYS:
            return Adjustment(
                -max_score * self.once / 100, f"Late: {self.once:g}% of the maximum."
            ), ""
        if (over := math.ceil(days - entries.extension_days)) <= 0:
            return None, ""
        percent = min(self.once + self.per_day * over, 100)
        beyond = " beyond your extension" if entries.extension_days else ""
        reason = f"Late by {counted(over, 'day')}{beyond}: {percent:g}% of the maximum."
        return Adjustment(-max_score * percent / 100, reason), ""


class AdjustmentsSheet:
    """The entries, by key. A row that was typed without a key is matched by its name."""

    def __init__(self, path: Path) -> None:
        self.sheet = Sheet(path, COLUMNS, ("key", "student"))
        self._rows: dict[str, list[int]] = {}

    def match(self, students: dict[str, str]) -> list[str]:
        """Add a row for each student, given by key, and say which entries are nobody's."""
        keys, notes, self._rows = defaultdict(list), [], defaultdict(list)
        for key, name in students.items():
            keys[letters(name) or name].append(key)
        for number, row in self.sheet.rows.items():
            if not any(row[column] for column in COLUMNS[2:-1]):
                continue
            key, name = row["key"].lower(), row["student"].removeprefix("'")
            named = keys[letters(name) or name]
            named = named if key else [each for each in named if students[each] == name] or named
            if key in students and named and key not in named:
                raise self.sheet.error(number, f"the key is that of {students[key]!r}. Clear it.")
            if key in students or (len(named) == 1 and not key):
                self._rows[key if key in students else named[0]].append(number)
            elif key:
                place = f"{self.sheet.path.name}, row {number} ({row['student']})"
                notes.append(
                    f"{place} is not used: it has been replaced by a new row, or left out."
                )
            else:
                raise self.sheet.error(number, f"no single student is called {row['student']!r}.")
        self.sheet.add({"key": key, "student": name} for key, name in students.items())
        return notes

    def entries(self, keys: list[str], max_score: float) -> Entries:
        """All that is entered for a student, or for their group."""
        found, sheet = Entries(), self.sheet
        for number in (number for key in dict.fromkeys(keys) for number in self._rows.get(key, [])):
            add, final = (
                sheet.number(number, "add", signed=True),
                sheet.number(number, "final_score"),
            )
            reason, days = sheet.rows[number]["reason"], sheet.number(number, "days_late")
            if (add or final is not None) and not reason:
                raise sheet.error(number, "give a reason, which the student will see.")
            if max(abs(add or 0), final or 0) > max_score:
                raise sheet.error(number, f"that is more than the maximum of {max_score:g} points.")
            found.added += [Adjustment(add, reason)] if add else []
            if (found.final and (final is not None or add)) or (final is not None and found.added):
                raise sheet.error(number, "a student with a final_score can have no other points.")
            found.final = found.final if final is None else Adjustment(final, reason)
            found.days_late = found.days_late if days is None else days
            found.extension_days += sheet.number(number, "extension_days") or 0
        return found
