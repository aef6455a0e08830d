"""Reading a table."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import coursekit as ck
from benchmarks.timing import compare, header, rng


def run() -> None:
    header()
    wdbc = ck.load("wdbc")
    with TemporaryDirectory() as folder:
        for rows in 569, 20_000:
            table = wdbc.sample(rows, replace=True)
            table.iloc[:, :30] = (table.iloc[:, :30] * rng.uniform(0.9, 1.1, (rows, 30))).round(4)
            text, book = Path(folder, "t.csv"), Path(folder, "t.xlsx")
            table.to_csv(text, index=False, sep=";", decimal=",")
            table.to_excel(book, index=False)
            peers = {
                text: (
                    "pandas, told the separator and decimal mark",
                    partial(pd.read_csv, sep=";", decimal=","),
                ),
                book: ("pandas with calamine", partial(pd.read_excel, engine="calamine")),
            }
            for path, (name, peer) in peers.items():
                compare(
                    f"`read_table`, {rows:,} × 31, {path.suffix}",
                    lambda path=path: ck.read_table(path).iloc[:, :30],
                    {name: lambda path=path, peer=peer: peer(path).iloc[:, :30]},
                    0.5 if path == text else None,
                )
