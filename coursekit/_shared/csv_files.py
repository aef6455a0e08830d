"""The text and the rows of a CSV file, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

MAX_BYTES = 100 * 2**20
SEPARATORS = "\t;|,"  # of two that fit equally, the rarer character is the separator


class CsvFile(NamedTuple):
    """A decoded file."""

    text: str
    encoding: str
    separator: str

    def rows(self, trim: bool = True) -> Iterator[list[str]]:
        """The cells of each row; `trim` drops spaces after separators."""
        lines = io.StringIO(self.text, newline="")
        try:
            yield from csv.reader(lines, delimiter=self.separator, skipinitialspace=trim)
        except csv.Error:
            raise ValueError("The file has a quotation mark that is never closed.") from None


def check_size(path: Path) -> None:
    """Refuse a file that is too large to be read as a table."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is over the limit of {MAX_BYTES // 2**20} MB.")


def read_csv(
    path: Path, encoding: str | None = None, separator: str | None = None, confidence: float = 0.5
) -> CsvFile:
    """Decode a file, if its encoding is stated or is found with this confidence."""
    import chardet

    check_size(path)
    content = path.read_bytes()
    if encoding is None:
        era = chardet.EncodingEra.MODERN_WEB
        found = chardet.detect(content, max_bytes=MAX_BYTES, encoding_era=era)
        if found["encoding"] is None or content.startswith(b"%PDF"):
            raise ValueError(f"{path.name} is not a text file or a table of a known kind.")
        if content and found["confidence"] < confidence:
            raise ValueError(
                f"{path.name} is not in UTF-8, and its encoding is uncertain. Save it as UTF-8, "
                "or pass encoding='cp1252' for Western European letters, 'cp1250' for Central "
                "European or 'cp1251' for Cyrillic."
            )
        encoding = found["encoding"]
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise ValueError(f"{path.name} is not text in {encoding}. Name its encoding=.") from None
    if declared := re.match(r'"?sep=(.)"?(?=\r|\n)', text):  # Excel's own first line
        separator, text = separator or declared[1], text[declared.end() :]
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator must be one character, but is {separator!r}.")
    return CsvFile(text, encoding, separator or _separator(text[:30_000]))


def _separator(text: str) -> str:
    """The character that cuts the most rows into one number of cells."""

    def agreement(separator: str) -> int:
        try:
            rows = islice(filter(any, CsvFile(text, "", separator).rows()), 100)
            widths = Counter(len(row) for row in rows if len(row) > 1)
        except ValueError:
            return 0
        return max(widths.values(), default=0)

    if re.match(r'"[^"\n]*"(( "[^"\n]*")+\r?\n|\r?\n"[^"\n]*" \S)', text):  # from R's write.table
        return " "
    fits = {separator: agreement(separator) for separator in SEPARATORS if separator in text}
    return max(fits, key=fits.__getitem__) if any(fits.values()) else ","


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running someone's text as a formula."""
    risky = isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{value}" if risky else value


def csv_text(rows: Iterable[Iterable[Any]], separator: str = ",") -> str:
    """Rows as the text of a CSV file."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()
