"""The data sets that come with the course."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from coursekit.common import listed

FILES = Path(__file__).parent / "files"


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a bundled data set; `about(name)` gives its columns and its credit.

    The sets are challenger_orings, glass, heart_cleveland, iris, penguins, simulated_logit
    and wdbc.

    >>> load("iris").shape
    (150, 5)
    """
    return pd.read_csv(_path(name))


@dataclass(frozen=True, repr=False)
class Description:
    """Markdown text, which a notebook shows formatted."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


def about(name: str) -> Description:
    """What a bundled data set holds, who collected it, and its licence."""
    file = _path(name).name
    preface, *sections = (FILES / "README.md").read_text(encoding="utf-8").split("\n## ")
    text = next(s for s in sections if s.startswith(file)).removeprefix(file).strip()
    row = next(line for line in preface.splitlines() if f"`{file}`" in line)
    return Description(f"{text}\n\nLicence: {row.split('|')[4].strip()}.")


def _path(name: str) -> Path:
    paths = {path.stem: path for path in sorted(FILES.glob("*.csv"))}
    if name not in paths:
        raise ValueError(f"There is no data set called {name!r}. Choose from {listed(paths)}.")
    return paths[name]
