"""From class labels, or from counts, to the numbers that a model is fitted to."""

import unicodedata
from collections.abc import Iterable, Sized
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from coursekit._shared import Array, check_kind, listed


@dataclass(frozen=True)
class Outcome:
    """The name of an outcome, the label that counts as the event, and the other labels."""

    name: str
    event: Any
    others: tuple[Any, ...]

    @property
    def labels(self) -> Array:
        """The labels of class 0 and class 1. Several other labels together make class 0."""
        other = self.others[0] if len(self.others) == 1 else f"not {self.event}"
        return pd.Series([other, self.event]).to_numpy()


def as_pandas(values: Any) -> Any:
    """Another library's table or column as pandas', and a masked array with NaN under its mask."""
    if isinstance(values, np.ndarray) and values.dtype.names:
        return pd.DataFrame({name: as_pandas(values[name]) for name in values.dtype.names})
    if isinstance(values, np.ma.MaskedArray):
        kind = float if values.dtype.kind in "biuf" else object
        return np.ma.filled(values.astype(kind), np.nan) if np.ma.is_masked(values) else values.data
    if isinstance(values, np.ndarray | pd.DataFrame | pd.Series | list | tuple | dict | str | None):
        return values
    import narwhals

    other = narwhals.from_native(values, pass_through=True, allow_series=True)
    other = other.collect() if isinstance(other, narwhals.LazyFrame) else other
    if isinstance(other, narwhals.Series):
        return as_pandas(other.to_frame().to_native())[other.name].to_numpy()
    if isinstance(other, narwhals.DataFrame):
        return pd.DataFrame(other.to_dict(as_series=False))
    return values


def as_index(labels: Iterable[Any]) -> pd.Index:
    """A few labels as an index. Making one takes as long as a Newton step, so they are kept."""
    return _index(*labels).view()


@lru_cache(maxsize=256, typed=True)  # 1 and True are different labels
def _index(*labels: Any) -> pd.Index:
    return pd.Index(labels)


def as_vector(values: Any, name: str) -> Array:
    """A list, Series, array or one-column table as a 1-D array."""
    # An object array keeps NumPy from turning a missing label in a list into the text "nan".
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        values = np.array(values, dtype=object)
    vector = np.asarray(as_pandas(values))
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row, but has shape {vector.shape}.")
    return vector


def check_same_rows(**named: Any) -> None:
    """Refuse columns of different lengths, and pandas objects whose rows are labelled apart."""
    for name, values in named.items():
        check_kind(name, values, Sized, "a list, an array or a table")
    lengths = {name: len(values) for name, values in named.items()}
    if len(set(lengths.values())) > 1:
        sizes = " and ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"The numbers of rows differ: {sizes}.")
    indexes = {k: v.index for k, v in named.items() if isinstance(v, pd.Series | pd.DataFrame)}
    if any(not index.equals(next(iter(indexes.values()))) for index in indexes.values()):
        raise ValueError(
            f"{' and '.join(indexes)} have different row labels, so their rows may not belong "
            "together. Take them from one table, or use .to_numpy() to pair them by position."
        )


def label_key(label: str) -> str:
    """A label without its case, spaces, accents or final full stop."""
    letters = unicodedata.normalize("NFD", label.casefold().replace(" ", "").rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def find_labels(values: Array, name: str) -> list[Any]:
    """The distinct labels of an outcome, sorted; there must be at least two."""
    labels = pd.unique(values).tolist()
    if any(pd.isna(label) for label in labels):
        raise ValueError(f"{name} has missing values. Leave those rows out first.")
    labels.sort(key=lambda label: (isinstance(label, str), label))
    if len(labels) < 2:
        raise ValueError(f"{name} has only one class ({listed(labels)}); two are needed.")
    spellings: dict[str, Any] = {}
    for label in labels:
        twin = spellings.setdefault(
            label_key(label) if isinstance(label, str) else str(label), label
        )
        if twin != label:
            raise ValueError(
                f"{name} has the labels {listed([twin, label])}, which differ only in case, "
                "spaces, accents or type. Spell each class one way."
            )
    return labels


def code_event(values: Array, event: Any, name: str) -> tuple[Array, Outcome]:
    """1.0 where the label is the event and 0.0 elsewhere. The event is never guessed."""
    if (
        event is None
        and values.dtype.kind in "biu"
        and (values.min(initial=1), values.max(initial=0)) == (0, 1)
    ):
        no, yes = np.arange(2).astype(values.dtype).tolist()  # the usual case, and a quick one
        return values.astype(float), Outcome(name, yes, (no,))
    labels = find_labels(values, name)
    if event is None:
        if labels != [0, 1]:
            raise ValueError(
                f"{name} has the labels {listed(labels)}. Say which one is the event, "
                f"for example event={labels[-1]!r}."
            )
        event = 1
    if event not in labels:
        raise ValueError(f"event={event!r} is not in {name}, whose labels are {listed(labels)}.")
    event = labels.pop(labels.index(event))
    return (values == event).astype(float), Outcome(name, event, tuple(labels))


def code_counts(events: Array, trials: Array, name: str) -> tuple[Array, Array, Outcome]:
    """The share of events in each group, and the group sizes."""
    try:
        events, trials = events.astype(float), trials.astype(float)
    except ValueError:
        raise ValueError(f"With trials=, both {name} and the trials must be counts.") from None
    whole = np.isfinite(trials) & (np.floor(events) == events) & (np.floor(trials) == trials)
    bad = ~(whole & (events >= 0) & (events <= trials) & (trials >= 1))
    if bad.any():
        first = bad.argmax()
        raise ValueError(
            f"{name} must count the events among at least one trial, in whole numbers, but one "
            f"row has {events[first]:g} out of {trials[first]:g}."
        )
    if events.sum() in (0, trials.sum()):
        raise ValueError(f"{name} has only one class: every trial ends the same way.")
    return events / trials, trials, Outcome(name, 1, (0,))
