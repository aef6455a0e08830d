"""The data sets that come with the course."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from coursekit._shared import listed

FILES = Path(__file__).parent / "files"
# Read once, in a few milliseconds, and inherited by each process that the grader forks.
TABLES = {path.stem: pd.read_csv(path).copy() for path in sorted(FILES.glob("*.csv"))}


def load(name: str) -> pd.DataFrame:
    """Load a fresh copy of a bundled data set.

    Parameters
    ----------
    name : str
        One of challenger_orings, glass, heart_cleveland, iris, penguins, simulated_logit and wdbc.

    Returns
    -------
    DataFrame
        The table. `about(name)` describes its columns.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.load("iris").shape
    (150, 5)
    """
    table = TABLES[_known(name)].copy()
    table.columns = table.columns.copy(deep=True)  # a copy of a table shares them
    return table


@dataclass(frozen=True, repr=False)
class Description:
    """Markdown text, which a notebook shows formatted."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


def about(name: str) -> Description:
    """Say what a bundled data set holds, who collected it, and its licence.

    Parameters
    ----------
    name : str
        The name of the data set, as for `load`.

    Returns
    -------
    Description
        Text, which a notebook shows formatted.

    Examples
    --------
    >>> import coursekit as ck
    >>> "Licence" in ck.about("iris").text
    True
    """
    file = f"{_known(name)}.csv"
    preface, *sections = (FILES / "README.md").read_text(encoding="utf-8").split("\n## ")
    text = next(s for s in sections if s.startswith(file)).removeprefix(file).strip()
    row = next(line for line in preface.splitlines() if f"`{file}`" in line)
    return Description(f"{text}\n\nLicence: {row.split('|')[4].strip()}.")


def _known(name: str) -> str:
    if str(name) not in TABLES:
        raise ValueError(f"There is no data set called {name!r}. Choose from {listed(TABLES)}.")
    return str(name)
