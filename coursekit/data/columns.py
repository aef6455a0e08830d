"""From the cells of one column, as people type them, to numbers, dates or labels."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from coursekit._shared import Array
from coursekit.data.outcome import label_key

DASHES = {"-", "--", "---", "–", "—", "−"}
MARKS = DASHES | {"?", ".", "missing"}  # usually missing, but perhaps a level
MISSING = {"na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#n/d", "n/d", "s/d", "\\n"}
MISSING |= {"sin datos", "sin dato", "#н/д", "н/д", "нет данных"} | MARKS
MISSING_NUMBER = {"unknown", "desconocido", "no data", "..", "...", "…"}
TRUTH = dict.fromkeys(["true", "verdadero", "истина"], True)
TRUTH |= dict.fromkeys(["false", "falso", "ложь"], False)
WORD = re.compile(r"(?!((.)\2)+$)(.*[^\W\d_]{3}.*|no|s[ií]|да|ja)")  # not a code such as aa or aabb
UNIT = re.compile(r"[$€£₽%]|(?:[mck]?[mgl]|[мкс]?[мгл])(?:/\w+)?$|(?<= )[^\d\s]{1,8}$")
DATE = re.compile(
    r"(\d{4}|\d\d?|[A-Za-z]{3,9})([-/. ])(\d\d?|[A-Za-z]{3,9}),?\2"
    r"(\d{4}|\d\d?)([ T]\d\d?:\d\d.*)?"
)
DAY_AND_MONTH = re.compile(r"^(\d\d?)[-/. ](\d\d?),?[-/. ]")
IDENTIFIER = re.compile(r"(?:0\d+|[-+]?\d{16,})")  # as a number it would lose zeros or digits
NUMBER, TO_PYTHON = {}, {}
for _decimal, _thousands in (".", ","), (",", "."):
    _whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_thousands} '’]\d{{3}})+)"
    _pattern = rf"[-+−]?(?:{_whole}(?:[{_decimal}]\d*)?|[{_decimal}]\d+)(?:[eE][-+]?\d+)?|-?[Ii]nf"
    NUMBER[_decimal] = re.compile(_pattern, re.ASCII)
    TO_PYTHON[_decimal] = str.maketrans(f"{_decimal}−", ".-", f"{_thousands} '’")


def tidy(cell: Any) -> str:
    """A cell as text, without stray or unusual spaces."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(text.split())


def readings(cell: Any) -> dict[str, float]:
    """The number that a cell is, for each decimal mark under which it is one."""
    if isinstance(cell, float):
        return dict.fromkeys(NUMBER, float(cell))
    text = tidy(cell)
    return {m: float(text.translate(TO_PYTHON[m])) for m in NUMBER if NUMBER[m].fullmatch(text)}


def narrowed(values: Array, missing: Collection[str]) -> Array:
    """A column in its plainest type, and without the numbers that mean no value."""
    if values.dtype.kind not in "if":
        return values.astype(bool) if infer_dtype(values, skipna=False) == "boolean" else values
    for code in missing:  # as a number, so that -999 covers -999.0 and -999,0
        values = np.where(values == readings(code).get("."), np.nan, values)
    whole = (values == np.floor(values)).all() and (np.abs(values) < 2**53).all()
    return values.astype(np.int64) if whole else values


class Column:
    """A column that pandas did not read as numbers. Each distinct entry is examined once."""

    def __init__(self, name: str, cells: pd.Series, missing: Collection[str]) -> None:
        self.name, self.lines = name, cells.index
        self.codes, distinct = pd.factorize(np.asarray(cells, object))  # -1 for an empty cell
        self.texts = list(map(tidy, distinct))
        self.cells = dict(zip(self.texts, distinct, strict=True))
        self.typed = Counter[str]()
        for text, count in zip(self.texts, np.bincount(self.codes + 1)[1:].tolist(), strict=True):
            if text and text.casefold() not in missing:
                self.typed[text] += count
        self.present = [text for text in self.typed if text.casefold() not in MISSING]

    def _refuse(self, text: str, problem: str) -> ValueError:
        line = self.lines[np.argmax(self.codes == self.texts.index(text))]
        return ValueError(f"Column {self.name!r} has {text!r} in row {line}, {problem}")

    def _by_row(self, values: dict[str, Any], dtype: Any = object, empty: Any = np.nan) -> Array:
        """The value of each row, from the values of the entries."""
        return np.array([*(values.get(t, empty) for t in self.texts), empty], dtype)[self.codes]

    def as_typed(self) -> Array:
        """The column as text."""
        return self._by_row({text: text for text in self.typed})

    def truths(self) -> Array | None:
        """The column as booleans, or None."""
        if self.present and all(text.casefold() in TRUTH for text in self.present):
            return self._by_row({text: TRUTH[text.casefold()] for text in self.present})
        return None

    def dates(self, day_first: bool | None) -> Array | None:
        """The column as dates, or None."""
        if not self.present or not all(map(DATE.fullmatch, self.present)):
            return None
        starts = filter(None, map(DAY_AND_MONTH.match, self.present))
        pairs = {s.string: (int(s[1]), int(s[2])) for s in starts if int(s[1]) != int(s[2])}
        if day_first is None and pairs:
            orders = {first > 12 for first, second in pairs.values() if max(first, second) > 12}
            if len(orders) != 1:
                advice = "Pass day_first=True or day_first=False."
                raise self._refuse(next(iter(pairs)), f"which may be day or month first. {advice}")
            day_first = orders.pop()
        texts = [DAY_AND_MONTH.sub(r"\2/\1/", t) if day_first else t for t in self.present]
        dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True).tz_localize(None)
        values = dict(zip(self.present, dates.to_numpy(), strict=True))
        return None if dates.hasnans else self._by_row(values, "datetime64[us]", None)

    def numbers(self, decimal: str | None, usual: str | None) -> Array | None:
        """The column as numbers, or None. `usual` is the decimal mark of the other columns."""
        texts = [text for text in self.present if text.casefold() not in MISSING_NUMBER]
        found = {text: readings(self.cells[text]) for text in texts}
        unit = shown[0] if texts and (shown := UNIT.search(texts[0])) else ""
        if unit and all(unit in text and readings(text.replace(unit, "", 1)) for text in texts):
            found = {text: readings(text.replace(unit, "", 1)) for text in texts}
        own = {mark for each in found.values() if len(each) == 1 for mark in each}
        numeric = [text for text, each in found.items() if each and decimal in (None, *each)]
        rows, of_numbers = (sum(self.typed[text] for text in part) for part in (texts, numeric))
        are_words = (2 * of_numbers < rows and len(numeric) < 10) or (self.present and not texts)
        if are_words or (not own and any(map(IDENTIFIER.fullmatch, texts))):
            return None
        values = {}
        for text, each in found.items():
            if not each or decimal not in (None, *each):
                advice = f"pass missing=[{text!r}] to leave such entries empty, or "
                advice += f"text=[{self.name!r}] to keep the column as text."
                raise self._refuse(text, f"among numbers. Correct it, or {advice}")
            # Another column can show that a mark is decimal, but not that it is for thousands.
            marks = {decimal} if decimal else own or set(usual or "") & set(text)
            values[text], *others = {each[mark] for mark in marks & each.keys() or each}
            if others:
                advice = "Pass decimal='.' or decimal=','."
                raise self._refuse(text, f"whose mark may be decimal or for thousands. {advice}")
        return self._by_row(values, float) / (100 if unit == "%" else 1)

    def labels(self, merge: bool) -> Array:
        """The column as text, with each word in its commonest case."""
        levels = {text: text for text in self.present}
        for text in sorted(set(self.typed) - set(levels)):
            if text == "Na" or (text in DASHES and "+" in "".join(self.present)):
                levels[text] = text  # sodium, or a negative test
            elif (text.casefold() in MARKS and len(self.present) == 1) or (
                text == "NA" and all(re.fullmatch("[A-Z]{2}", level) for level in self.present)
            ):
                advice = f"Pass missing=[{text!r}] or text=[{self.name!r}]."
                raise self._refuse(text, f"which may mean no value or be a level. {advice}")
        commonest: dict[str, str] = {}
        for text in sorted(levels, key=lambda text: (self.typed[text], text), reverse=True):
            usual = levels[text] = commonest.setdefault(label_key(text), text)
            if usual == text:
                continue
            same_letters = usual.casefold() == text.casefold()
            if not merge and not (same_letters and WORD.fullmatch(text.casefold())):
                raise ValueError(
                    f"Column {self.name!r} has {usual!r} and {text!r}, which differ only in "
                    f"{'case' if same_letters else 'accents, spaces or a full stop'}. Pass "
                    f"merge=[{self.name!r}] if they are the same, or text=[{self.name!r}] if not."
                )
            warnings.warn(f"In {self.name!r}, {text!r} read as {usual!r}.", stacklevel=3)
        return self._by_row(levels)
