"""Reading a Canvas gradebook export or a Moodle grading worksheet, and writing grades for it."""

import re
from collections import Counter, defaultdict
from itertools import dropwhile
from pathlib import Path

from coursekit._shared import listed, write_atomically
from coursekit._shared.csv_files import csv_text, read_csv
from coursekit.grading.classroom.records import SOME_DAYS, Record
from coursekit.grading.classroom.scores import Grade
from coursekit.grading.classroom.sheet import letters

# Canvas's importer takes these only in this order and spelling.
IDENTITY = (
    "Student,LastName,FirstName,ID,SIS User ID,SIS Login ID,Integration ID,Root Account,Section"
)
DASH = re.compile(r"\s[-–—]\s")
PARTICIPANT = re.compile(r"\D+\d+\s*")
CLOCK = re.compile(r"\d[:.h]\d\d\b")
# Moodle gives lateness in words, in the teacher's language: "2 days 3 hours late".
DAYS = "days?|días?|dias?|dies|jours?|tage?|giorn[oi]|dn[iy]|dzień|дн[.яейі]*|день"
PARTS_OF_DAYS = (
    r"hours?|hor[ae]s?|heures?|stunden?|or[ae]|godz\w*|час\w*|ч|min\w*|мин\w*|se[cgk]\w*|сек\w*"
)


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\s*\d+([.,]\d+)?\s*", text) else None


def _canvas_id(text: str, path: Path) -> str:
    """The ID in a cell, which another program may have saved as 12.0; empty if there is none."""
    if re.search(r"(?i)\de\+\d", text):
        raise ValueError(
            f"A spreadsheet has rounded the ID {text} in {path.name}. Export it again."
        )
    return found[1] if (found := re.fullmatch(r"\s*(\d+)([.,]0+)?\s*", text)) else ""


class Gradebook:
    """An export, and the place in it for one assignment's grades."""

    def __init__(self, path: Path, assignments: list[str], column: str | None) -> None:
        self.path, self.file = path, read_csv(path, confidence=0)
        rows = [row for row in self.file.rows(trim=False) if sum(bool(c.strip()) for c in row) > 1]
        # A title above the header has fewer entries than half of the columns.
        widest = max(map(len, rows), default=0)
        rows = list(dropwhile(lambda row: 2 * sum(map(bool, row)) < widest, rows))
        self.header, rows = ([cell.strip() for cell in rows[0]], rows[1:]) if rows else ([], [])
        for row in rows:
            row += [""] * (len(self.header) - len(row))
        self.groups: dict[str, list[str]] = defaultdict(list)  # the members, by the group's letters
        self._preamble: list[list[str]] = []
        if {"id", "section"} <= set(map(str.lower, self.header)):
            self._as_canvas(rows, assignments, column)
        elif 2 * len(own := [row for row in rows if PARTICIPANT.fullmatch(row[0])]) >= max(
            len(rows), 1
        ):
            self._as_moodle(own, column)  # without any notes or totals
        else:
            raise ValueError(
                f"{path.name} is neither a Canvas gradebook export (columns Student, ID, Section) "
                "nor a Moodle grading worksheet (rows that begin like 'Participant 123')."
            )
        self._owners = defaultdict(set)  # for submissions that are named by hand
        for number, row in self.students.items():
            for cell in (row[j] for j in self._identity):
                for name in {cell, cell.partition("@")[0], " ".join(cell.split(",")[::-1])}:
                    self._owners[letters(name)].add(number)
        self._owners.pop("", None)

    def _named(self, titles: list[str], among: list[int], otherwise: int | None = None) -> int:
        wanted = set(map(letters, titles))
        found = [j for j in among if letters(self.header[j]) in wanted]
        found = found or [j for j in among if letters(self.header[j].rpartition("(")[0]) in wanted]
        if len(found) == 1:
            return found[0]
        if otherwise is None:
            options = listed((self.header[j] for j in among), 30)
            raise ValueError(
                f"Say with --column which column of {self.path.name} to fill: {options}."
            )
        return otherwise

    def _as_canvas(self, rows: list[list[str]], assignments: list[str], column: str | None) -> None:
        """Assignments are headed 'Title (id)', and a row without an ID holds their points."""
        lower = list(map(str.lower, self.header))
        self.platform, id_column = "canvas", lower.index("id")
        known = {lower.index(n.lower()): n for n in IDENTITY.split(",") if n.lower() in lower}
        self.header = [known.get(j, title) for j, title in enumerate(self.header)]
        self._identity = list(known)
        self._names = self._identity[: self._identity.index(id_column)]
        for row in rows:
            row[id_column] = _canvas_id(row[id_column], self.path)
        self.students = {row[id_column]: row for row in rows if row[id_column]}
        among = [j for j, title in enumerate(self.header) if re.search(r"\(\d+\)$", title)]
        points = next((row for row in rows if "pointspossible" in map(letters, row)), None)
        if points is None:  # without it a grade could go in on the wrong scale
            raise ValueError(
                f"{self.path.name} has lost its row 'Points Possible'. Export it from Canvas again."
            )
        among = [j for j in among if _number(points[j]) is not None]
        if not among:
            raise ValueError(
                f"{self.path.name} has no assignment with points. Create it in Canvas, then export."
            )
        # A column with another title is filled only if it is the only one, and has no grades yet.
        is_free = len(among) == 1 and not any(
            _number(row[among[0]]) is not None for row in self.students.values()
        )
        otherwise = among[0] if is_free and column is None else None
        self.column = self._named([column] if column else assignments, among, otherwise)
        points[self._identity[0]] = "    Points Possible"
        self.maximum, self._preamble = points[self.column], [points]
        self._kept = [*self._identity, self.column]

    def _as_moodle(self, rows: list[list[str]], column: str | None) -> None:
        """The headers are translated, but the grade always comes just before the maximum grade."""
        self.platform = "moodle"
        self.students = {re.sub(r"\D", "", row[0]): row for row in rows}
        among = [
            j
            for j in range(1, len(self.header) - 1)
            if len({row[j + 1] for row in rows}) == 1
            and _number(rows[0][j + 1])
            and all(not row[j].strip() or _number(row[j]) is not None for row in rows)
        ]
        if not among:
            raise ValueError(
                f"{self.path.name} has no column of grades with one maximum beside it. If it was "
                "edited, download it again. An assignment on a scale needs points instead."
            )
        self.column = among[-1] if column is None else self._named([column], among)
        self.maximum, self._identity = rows[0][self.column + 1], list(range(self.column))
        self._names = [1] if self.column > 2 else [0]  # blind marking leaves the names out
        # The importer needs the time of the last grading; any other column could undo a comment.
        self._times = [
            j
            for j in range(self.column + 2, len(self.header))
            if all(row[j].strip() == "-" or CLOCK.search(row[j][:60]) for row in rows)
        ]
        self._kept = [*range(self.column + 2), *self._times]
        for number, row in self.students.items():
            for j in self._identity[1:]:
                if letters(row[j]) and number not in (members := self.groups[letters(row[j])])[-1:]:
                    members.append(number)

    def read_groups(self, path: Path) -> None:
        """Take the members of Canvas's groups from the CSV file of their group set."""
        rows = list(read_csv(path, confidence=0).rows())
        needed = "groupname", "canvasuserid"
        header = next((h for row in rows if set(needed) <= set(h := [*map(letters, row)])), None)
        if header is None:
            raise ValueError(f"{path.name} needs the columns group_name and canvas_user_id.")
        for row in rows:
            cells = dict(zip(header, map(str.strip, row), strict=False))
            group, number = cells.get("groupname"), _canvas_id(cells.get("canvasuserid", ""), path)
            if group and number in self.students and number not in self.groups[letters(group)]:
                self.groups[letters(group)].append(number)
        if not self.groups:
            raise ValueError(f"{path.name} puts no student of {self.path.name} in a group.")

    def name(self, number: str) -> str:
        """A student's name, as the export has it."""
        return ", ".join(self.students[number][j].strip() for j in self._names)

    def is_excused(self, number: str) -> bool:
        """Whether a student does not have to do the assignment."""
        is_dummy = self.name(number) in ("Student, Test", "Test Student")  # Canvas's own
        return is_dummy or self.students[number][self.column].strip().upper() in ("EX", "N/A")

    def rows_for(self, record: Record) -> list[str]:
        """The IDs of those who handed a submission in: one, a group's, or none that is certain."""
        name, number = letters(record.name), record.platform_id
        if record.platform != self.platform:
            return list(owners) if len(owners := self._owners.get(name, ())) == 1 else []
        members = self.groups.get(name, [])
        if self.platform == "canvas":
            # A group's file has the group's name, and the ID of one member.
            if number in members:
                return members
            own = sorted(letters(self.name(number))) if number in self.students else ["?"]
            is_own = sorted(name) in (own, [c for c in own if c.isascii()], [])
            return [number] if number in self.students and (is_own or self.groups) else []
        # A group's folder has the group's own number, which may be some participant's too.
        if number in self.students:
            own_name = letters(self.name(number))
            label = letters(self.students[number][0]).removesuffix(number)
            if name == label or (own_name and name.endswith(own_name)):
                return [number]
        return members

    def days_late(self, number: str) -> int | None:
        """The days begun after the due date or an extension, by Moodle's status."""
        row = self.students[number]
        if self._times and row[self._times[0]].strip() == "-":
            return None  # the worksheet is older than the submission
        parts = [part.lower() for j in self._identity[1:] for part in DASH.split(row[j])[1:]]
        for part in (part for part in parts if re.search(r"\d", part) and not CLOCK.search(part)):
            days = re.search(rf"(\d+) ({DAYS})(?!\w)", part)
            more = re.findall(rf"\d+ ({PARTS_OF_DAYS})(?!\w)", part)
            if len(re.findall(r"\d+", part)) != bool(days) + len(more):
                return SOME_DAYS  # a unit that is not known here
            return (int(days[1]) if days else 0) + bool(more)
        return 0

    def fill(self, grades: list[Grade], max_score: float, target: Path) -> list[str]:
        """Write the final grades, and say what was done.

        Only their rows and our column are written, so an upload undoes nothing entered since.
        """
        maximum, left = _number(self.maximum) or max_score, defaultdict(list)
        rows, uses = [self.header, *self._preamble], Counter(g.student.row for g in grades)
        hint = "; a group needs --groups" if self.platform == "canvas" and not self.groups else ""
        for grade in grades:
            name, number = grade.student.name, grade.student.row
            if number is None or uses[number] > 1:
                left[f"no single row is theirs{hint}"].append(name)
            elif not grade.final:
                left["not final until marks.csv is filled in"].append(name)
            elif self.is_excused(number):
                left["excused or not assigned"].append(name)
            else:
                points = grade.points * maximum / max_score if max_score else 0
                if self.platform == "moodle":  # which passes over a grade above the maximum
                    points = min(points, maximum)
                rows.append(list(self.students[number]))
                rows[-1][self.column] = f"{points:.2f}".replace(
                    ".", "," if "," in self.maximum else "."
                )
        # Canvas takes commas or semicolons, and Moodle expects commas.
        separator = ";" if (self.platform, self.file.separator) == ("canvas", ";") else ","
        text = csv_text([[row[j] for j in self._kept] for row in rows], separator)
        write_atomically(target, text.encode("utf-8-sig"))
        scaled = (
            f", scaled from {max_score:g} to {maximum:g} points" if maximum != max_score else ""
        )
        filled = len(rows) - 1 - len(self._preamble)
        lines = [f"{target}: {filled} filled in under {self.header[self.column]!r}{scaled}."]
        return lines + [f"Left out of it ({why}): {listed(who)}." for why, who in left.items()]
