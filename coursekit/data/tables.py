"""Reading a user's table, as people really save them."""

import warnings
from collections.abc import Callable, Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import as_list, check_choice, check_count, listed
from coursekit._shared.csv_files import check_size, read_csv
from coursekit.data import cells as files
from coursekit.data.columns import DASHES, Column, narrowed, readings, tidy

TOP = 50  # so many rows show where the header is, and which columns hold numbers
TOTALS = {"total", "totals", "grand total", "sum", "suma", "totales", "итого", "всего"}


def read_table(
    path: str | Path,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    missing: Iterable[str | float] = (),
    text: Iterable[str] = (),
    merge: Iterable[str] = (),
    day_first: bool | None = None,
) -> pd.DataFrame:
    """Read a table from a CSV, Excel, Stata, SPSS or SAS file.

    The separator, decimal mark and header row are found. Where the file is ambiguous, the
    error names the argument that settles it.

    Parameters
    ----------
    path : str or Path
        A file of up to 100 MB and 20 million cells.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The encoding of a text file, such as "cp1250".
    separator : str, optional
        The character between columns.
    decimal : {".", ","}, optional
        The decimal mark.
    header_row : int, optional
        The row of column names, counted from 1.
    missing : list
        More entries that mean "no value", such as "<0.5" or -999.
    text : list of str
        Columns to keep as text, exactly as they are spelt.
    merge : list of str
        Columns in which codes that differ only in case or accents, such as m and M, are the same.
    day_first : bool, optional
        Whether 01/02/2024 is in February.

    Returns
    -------
    DataFrame
        The table.

    Examples
    --------
    >>> import coursekit as ck
    >>> from coursekit.data.bundled import FILES
    >>> ck.read_table(FILES / "iris.csv").shape
    (150, 5)
    """
    check_choice("decimal", decimal, [None, ".", ","])
    check_size(path := Path(path).expanduser())
    missing, text, merge = map(as_list, (missing, text, merge))
    if path.suffix.lower() in files.STATISTICAL:
        body = files.statistical_table(path, encoding)
        names, mark = list(body), None
    elif files.is_workbook(path):
        names, top, rows = _find_table(files.workbook_rows(path, sheet), list, header_row)
        sheet_rows = [[None if cell == "" else cell for cell in row] for row in rows.values()]
        body, mark = pd.DataFrame(sheet_rows, list(rows)), _decimal_mark(top)
    else:
        file = read_csv(path, encoding, separator)
        if file.separator == " " and separator is None and header_row is None:
            header_row = 1  # R's header, which can be as narrow as a title
        names, top, rows = _find_table(files.text_rows(file), files.split, header_row)
        spaces = names[0].count(" ") if len(names) == 1 and not separator else 0
        if spaces and all(row.count(" ") == spaces for row in rows.values()):
            raise ValueError("The file has one column, or several between spaces. Pass separator=.")
        # Between commas, a point is decimal. Then "1,2" in another column is a list, not a number.
        if file.separator == "," and any("." in readings(c) for c in chain(*top) if "." in c):
            decimal = decimal or "."
        mark = decimal or _decimal_mark(top)
        body = files.parse(rows, names, top, text, mark)
    labels = [name or f"column {j}" for j, name in enumerate(names, 1)]
    for name in *text, *merge:
        check_choice("Each column of text= and merge=", name, labels)

    codes, table = {tidy(entry).casefold() for entry in missing}, {}
    for name, (_, cells) in zip(labels, body.items(), strict=True):
        if name not in names and not any(map(tidy, cells.dropna())):
            continue
        if name in table:
            raise ValueError(f"Several columns are called {name!r}. Rename them.")
        if cells.dtype.kind in "if" and name not in text:
            table[name] = cells.to_numpy()
            continue
        column = Column(name, cells, codes)
        values = column.as_typed() if name in text else column.truths()
        values = column.dates(day_first) if values is None else values
        values = column.numbers(decimal, mark) if values is None else values
        table[name] = column.labels(name in merge) if values is None else values

    # Dashes alone are a rule or a row of units, unless one of them turned out to be a level.
    dashes = np.arange(len(body) if len(table) > 1 else 0)
    for values in table.values():
        dashes = dashes[pd.isna(values[dashes])]
    if len(dashes) and len(dashes := dashes[body.iloc[dashes].map(tidy).isin(DASHES).any(axis=1)]):
        warnings.warn(f"Row {listed(body.index[dashes])} has only dashes: left out.", stacklevel=2)
        table = {name: np.delete(values, dashes) for name, values in table.items()}
    return pd.DataFrame({name: narrowed(values, codes) for name, values in table.items()})


def _decimal_mark(top: list[list[Any]]) -> str | None:
    """The mark that can only be decimal in some cell, if the other is so in none."""
    cells = [cell for cell in chain(*top) if isinstance(cell, str)]
    marks = [m for m in ".," if any(set(readings(cell)) == {m} for cell in cells if m in cell)]
    return marks[0] if len(marks) == 1 else None


def _find_table(
    rows: dict[int, Any], split: Callable[[Any], list[Any]], header_row: int | None
) -> tuple[list[str], list[list[Any]], dict[int, Any]]:
    """The names, the cells of the first rows, and all rows down to any notes or totals."""
    if len(rows) < 2:
        raise ValueError("The file holds no table: it needs a header and at least one row.")
    if header_row is None:
        header_row = _header_row({n: split(rows[n]) for n in islice(rows, TOP)})
    check_count("header_row", header_row)
    header = rows.get(header_row)
    rows = {n: row for n, row in rows.items() if n > header_row and row != header}
    if not header or not rows:
        raise ValueError(f"Row {header_row} is empty, or has no rows under it.")
    names = list(map(tidy, split(header)))
    while len(names) > 1 and len(rows) > 1 and (kind := _footer(rows, split)):
        warnings.warn(f"Row {rows.popitem()[0]} was taken for {kind} and left out.", stacklevel=3)
    top = list(map(split, islice(rows.values(), TOP)))
    one_more = all(len(row) == len(names) + 1 for row in top) and any(tidy(row[-1]) for row in top)
    if one_more and len({row[0] for row in top}) == len(top):
        names.insert(0, "")  # R leaves the column of row names without a name
    return names, top, rows


def _header_row(top: dict[int, list[Any]]) -> int:
    """The first row that is about as wide as the table; titles are narrower."""
    rows = [[str(cell).strip() for cell in row] for row in [*top.values(), [], []]]
    widths = [len(row) - row.count("") for row in rows]
    widest = max(widths)
    # pandas leaves the corner above its index empty.
    corner = [i for i, row in enumerate(rows) if row[:1] == [""] and widths[i] + 1 == widest]
    i = next(i for i, width in enumerate(widths) if 2 * width > widest or i in corner)

    def numbers(i: int) -> set[int]:
        return {j for j, cell in enumerate(rows[i]) if readings(cell)}

    # A wide title is followed by a fuller row of words, and only then by numbers.
    if widths[i] < widths[i + 1] and i not in corner and not numbers(i + 1) and numbers(i + 2):
        i += 1
    own, names = numbers(i), rows[i]
    words = {j for j, name in enumerate(names) if name} - own
    fractions = not all(names[j].isdigit() for j in own)
    if fractions or (len(own) >= len(words) and not words & numbers(i + 1)):
        raise ValueError(
            f"Row {list(top)[i]} should name the columns, but holds {listed(names, 5)}. "
            "Add a row of names, or pass header_row= or separator=."
        )
    return list(top)[i]


def _footer(rows: dict[int, Any], split: Callable[[Any], list[Any]]) -> str | None:
    """What the last row is, if it is no observation."""
    last, before = islice(reversed(rows), 2)
    (place, first), *others = ((j, c) for j, c in enumerate(split(rows[last])) if tidy(c))
    if not others:
        return "a note" if last > before + 1 and " " in tidy(first) else None
    if tidy(first).casefold().rstrip(":") not in TOTALS or len(rows) < 3:
        return None
    columns = list(zip_longest(*map(split, rows.values()), fillvalue=""))
    for mark in ".,":
        numbers = [
            [readings(c).get(mark, 0) for c in columns[j]] for j, c in others if mark in readings(c)
        ]
        adds_up = all(np.isclose(sum(above), total, 1e-3) for *above, total in numbers)
        if numbers and adds_up and columns[place].count(first) == 1:
            return "the totals"
    return None
