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
from coursekit.data.columns import IDENTIFIER, readings, tidy

GAP = "\x1f"  # between the cells of a row; Python takes it for a space
HAS_IDENTIFIER = re.compile(rf"{GAP} *{IDENTIFIER.pattern}(?![\w.:/-])")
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
    text = file.text.replace("\r\n", "\n").replace("\r", "\n") + "\n\n"
    _check_cells(text.count("\n"))
    if '"' in text or file.separator == " ":
        lines = [GAP.join(row).replace("\n", " ") for row in file._replace(text=text).rows()]
    else:
        lines = text.replace(file.separator, GAP).split("\n")
    if lines[-1]:
        raise ValueError("The file has a quotation mark that is never closed.")
    return {number: line for number, line in enumerate(lines, 1) if line.strip()}


def parse(
    rows: dict[int, str],
    names: list[str],
    top: list[list[str]],
    text: list[str],
    decimal: str | None,
) -> pd.DataFrame:
    """The rows as a table, with numbers in the columns that hold nothing else, and text as typed."""
    _check_cells(len(rows) * len(names))
    # A row of another length has slipped, and its values may be misplaced.
    odd = {n: row.split(GAP) for n, row in rows.items() if row.count(GAP) + 1 != len(names)}
    wrong = [n for n, cells in odd.items() if "".join(cells[len(names) :]).strip()]
    short = [n for n, cells in odd.items() if any(names[len(cells) :])]
    # Some programs drop the empty cells at the end of every row; then none ends in one.
    if len(short) == 1 or (short and any(row.endswith(GAP) for row in rows.values())):
        wrong += short
    if wrong:
        raise ValueError(
            f"Row {min(wrong)} has {len(odd[min(wrong)])} entries, but the header has {len(names)}. "
            "Look for a missing or unquoted separator there, or state separator= or header_row=."
        )
    columns = zip(names, zip_longest(*top, fillvalue=""), strict=False)
    numeric = {
        j: c for j, (name, c) in enumerate(columns) if name not in text and any(map(readings, c))
    }
    whole = [j for j, cells in numeric.items() if not (decimal and decimal in "".join(cells))]
    if whole and HAS_IDENTIFIER.search(GAP.join(["", *rows.values()])):
        numeric = {j: cells for j, cells in numeric.items() if j not in whole}
    return pd.read_csv(
        io.BytesIO("\n".join([GAP * (len(names) - 1) + "_", *rows.values()]).encode()),
        header=0,
        names=range(len(names)),
        sep=GAP,
        quoting=csv.QUOTE_NONE,
        usecols=range(len(names)),
        decimal=decimal or "\a",  # with no known mark, only whole numbers are parsed
        dtype={j: object for j in range(len(names)) if j not in numeric},
        na_values=dict.fromkeys(numeric, ("", "NA", "N/A", "NaN", "nan", "?", ".")),
        keep_default_na=False,
        low_memory=False,
    ).set_axis(np.fromiter(rows, int))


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
    rows = enumerate(sheets[tables[0]].fillna("").to_numpy().tolist(), 1)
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

    read, options = getattr(pyreadstat, f"read_{STATISTICAL[path.suffix.lower()]}"), {}
    if encoding:
        options["encoding"] = encoding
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
