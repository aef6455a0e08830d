"""A CSV file that the instructor fills in. A rerun only ever adds rows to it."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from coursekit._shared import write_atomically
from coursekit._shared.csv_files import as_text, csv_text, read_csv

SIGNS = str.maketrans(",−–", ".--")  # a decimal comma, a minus sign and a dash


def letters(text: str) -> str:
    """A name without its case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


class Sheet:
    """The file as the instructor left it: sorted, re-saved or with columns of their own."""

    def __init__(self, path: Path, columns: list[str], needed: tuple[str, str]) -> None:
        self.path, self._header = path, columns
        self.rows: dict[int, dict[str, str]] = {}  # by their numbers in a spreadsheet
        for other in path.parent.glob(f"{path.stem}.[xo]*"):
            if not path.exists() or other.stat().st_mtime > path.stat().st_mtime:
                raise ValueError(f"{path.name} is read, but {other.name} is newer. Save it as CSV.")
        self._file = read_csv(path, confidence=0) if path.exists() else None
        if self._file is None:
            return
        rows = [[cell.strip() for cell in row] for row in self._file.rows()]
        names = [["_".join(cell.lower().split()) for cell in row] for row in rows]
        headers = [i for i, row in enumerate(names) if set(needed) <= set(row)]
        if not headers:
            raise ValueError(
                f"{path} must be a CSV file with the columns {' and '.join(needed)}. "
                "It is left as it is."
            )
        self._header = names[headers[0]]
        for name in (name for name in columns if self._header.count(name) > 1):
            raise self.error(headers[0] + 1, f"two columns are called {name}. Rename your own.")
        for i in range(headers[0] + 1, len(rows)):
            if any(rows[i][len(self._header) :]):
                raise self.error(i + 1, "there are more entries than columns. Is a comma unquoted?")
            if i not in headers:
                cells = dict(zip(self._header, rows[i], strict=False))
                self.rows[i + 1] = dict.fromkeys(columns, "") | cells

    def error(self, row: int, text: str) -> ValueError:
        """A refusal that names its place."""
        return ValueError(f"{self.path}, row {row}: {text}")

    def number(self, row: int, column: str, signed: bool = False) -> float | None:
        """The number in a cell; None if it is empty."""
        if not (text := self.rows[row][column]):
            return None
        try:
            value = float(unicodedata.normalize("NFKC", text).translate(SIGNS).removeprefix("'"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or (value < 0 and not signed):
            kind = "a number" if signed else "a number, zero or more"
            raise self.error(row, f"the {column} {text!r} is not {kind}.")
        return value

    def add(self, records: Iterable[Mapping[str, str]]) -> None:
        """Append the rows whose keys are new, in the form that the sheet was saved in."""
        known = {row["key"].lower() for row in self.rows.values()}
        new = {record["key"]: record for record in records if record["key"] not in known}
        rows = [[as_cell(record.get(name, "")) for name in self._header] for record in new.values()]
        if not rows:
            return
        if self._file is None:
            write_atomically(self.path, "\ufeff" + csv_text([self._header, *rows]))
            return
        saved, encoding = self.path.read_bytes(), self._file.encoding
        old = saved.decode(encoding)
        text = old + ("" if old.endswith(("\n", "\r")) else "\r\n")
        text += csv_text(rows, self._file.separator)
        try:
            content = text.encode(encoding)
        except UnicodeEncodeError:  # its encoding lacks some letter, so it becomes UTF-8
            content = text.encode("utf-8-sig")
            if not saved.isascii():
                write_atomically(
                    self.path.parent / ".class" / f"{encoding}-{self.path.name}", saved
                )
        write_atomically(self.path, content)


def as_cell(text: str) -> str:
    """One line that a spreadsheet shows as text."""
    return as_text("".join(filter(str.isprintable, " ".join(text.split())[:5000])))
