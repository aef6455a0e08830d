"""The raw cells of a text file, a workbook, or a Stata, SPSS or SAS file."""

import csv
import io
import re
import zipfile
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import listed
from coursekit._shared.csv_files import MAX_BYTES, CsvFile
from coursekit.data.columns import readings, tidy

GAP = "\x1f"  # between the cells of a row; Python takes it for a space
LEADING_ZERO = re.compile(rb"0(?<=[\x1f\s]0)\d+(?![\d.:/-])")
SHAPES = bytes.maketrans(b"123456789\x1f\n\t+-", b"000000000     ")  # to find long numbers
EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # later the default
MAX_CELLS = 20_000_000
STATISTICAL = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por"}
STATISTICAL |= {".sas7bdat": "sas7bdat", ".xpt": "xport"}


def _check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ValueError(f"The table spans {cells:,} cells, over the limit of {MAX_CELLS:,}.")


def is_workbook(path: Path) -> bool:
    """Whether a file begins as .xlsx and .ods do, or as .xls does."""
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def split(row: str) -> list[str]:
    """The cells of one of the `text_rows`."""
    return row.split(GAP)


def text_rows(file: CsvFile) -> dict[int, str]:
    """The filled rows by number, each as one string: to split them all would be slow."""
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(file.text, True) + "\n\n"
    if len(text) > MAX_CELLS:
        _check_cells(text.count("\n"))
    if '"' in text or file.separator == " ":
        lines = [GAP.join(row).replace("\n", " ") for row in file._replace(text=text).rows()]
    else:
        lines = text.replace(file.separator, GAP).split("\n")
    if lines[-1]:  # the empty lines that were added have become part of a cell
        raise ValueError("The file has a quotation mark that is never closed.")
    return {number: line for number, line in enumerate(lines, 1) if line.strip()}


def parse(
    rows: dict[int, str], names: list[str], top: list[list[str]], text: list[str], mark: str | None
) -> pd.DataFrame:
    """The rows as a table. Columns of plain numbers are parsed, and the others stay as typed."""
    _check_cells(len(rows) * len(names))
    # A row of another length has slipped, and its values may be misplaced.
    gaps = len(names) - 1
    odd = {n: split(row) for n, row in rows.items() if row.count(GAP) != gaps}
    wrong = [n for n, cells in odd.items() if "".join(cells[len(names) :]).strip()]
    short = [n for n, cells in odd.items() if any(names[len(cells) :])]
    # Some programs drop the empty cells at the end of every row; then none ends in one.
    if len(short) == 1 or (short and any(row.endswith(GAP) for row in rows.values())):
        wrong += short
    if line := min(wrong, default=None):
        raise ValueError(
            f"Row {line} has {len(odd[line])} entries, but the header has {len(names)}. Look for "
            "a missing or unquoted separator there, or state separator= or header_row=."
        )
    rows = rows | {n: GAP.join(cells[: len(names)]) for n, cells in odd.items()}
    data = "\n".join(["", *rows.values()]).encode()

    columns = dict(enumerate(zip_longest(*top, fillvalue="")))
    numeric = {j for j, cells in columns.items() if any(map(readings, set(cells)))}
    typed = {j for j, name in enumerate(names) if (name or f"column {j + 1}") in text}
    whole = {j for j in numeric if not mark or mark not in "".join(columns[j])}
    if whole and (LEADING_ZERO.search(data) or b" " + b"0" * 16 in data.translate(SHAPES)):
        typed |= whole  # some of them may be identifiers
    table = pd.read_csv(
        io.BytesIO(data),
        sep=GAP,
        names=range(len(names)),
        quoting=csv.QUOTE_NONE,
        decimal=mark or "\a",  # with no known mark, only whole numbers are parsed
        converters=dict.fromkeys(typed, str),
        na_values=dict.fromkeys(numeric - typed, ("", "NA")),
        keep_default_na=False,
        low_memory=False,
        **EXACT,
    )
    table.index = np.fromiter(rows, int, len(rows))
    return table


def workbook_rows(path: Path, sheet: str | None) -> dict[int, list[Any]]:
    """The filled rows of the one sheet that holds a table: text, numbers and dates."""
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked(path)
        with pd.ExcelFile(io.BytesIO(path.read_bytes()), engine="calamine") as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise ValueError(f"There is no sheet {sheet!r}, only {listed(book.sheet_names)}.")
            wanted = None if sheet is None else [sheet]
            sheets = pd.read_excel(book, wanted, header=None, dtype=object, na_filter=False)
    except (CalamineError, zipfile.BadZipFile) as problem:
        raise ValueError(f"{path.name} cannot be opened as a workbook: {problem}") from None
    tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or list(sheets)[:1]
    if len(tables) > 1:
        raise ValueError(f"Several sheets hold tables: {listed(tables)}. Choose one with sheet=.")
    rows = enumerate(sheets[tables[0]].to_numpy().tolist(), 1)
    return {number: row for number, row in rows if any(map(tidy, row))}


def _check_unpacked(path: Path) -> None:
    """A small workbook can be huge inside, or have one stray cell a million rows down."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 10 * MAX_BYTES:
            raise ValueError(f"{path.name} unpacks to over {10 * MAX_BYTES // 2**20:,} MB.")
        for member in archive.namelist():
            with archive.open(member) as file:
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(2000)):
                    width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                    _check_cells(width * int(corner[2]))


def statistical_table(path: Path, encoding: str | None) -> pd.DataFrame:
    """A Stata, SPSS or SAS table, with labels for codes and with its missing codes empty."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{STATISTICAL[path.suffix.lower()]}")
    options = {"encoding": encoding} if encoding else {}
    for catalogue in path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat"):
        if path.suffix.lower() == ".sas7bdat" and catalogue.exists():  # where SAS keeps labels
            options["catalog_file"] = str(catalogue)
    try:
        about = read(str(path), metadataonly=True, **options)[1]
        _check_cells((about.number_rows or 0) * about.number_columns)
        table, about = read(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as problem:
        raise ValueError(f"{path.name} cannot be read: {problem}") from None
    table.index += 1
    return pyreadstat.set_value_labels(table, about, formats_as_category=False)
