"""Plain data as JSON, so that values cross between processes and into files without pickle.

pandas is imported only for its own values: it doubles the size of a process that the grader forks.
"""

import base64
import builtins
import datetime
import sys
from collections.abc import Callable, Iterator, MappingView
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, default_rng

CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
# Values that are sent as their text.
WRITTEN: dict[str, Any] = {
    "time": datetime.datetime,
    "date": datetime.date,
    "duration": datetime.timedelta,
    "decimal": Decimal,
}
AnyDict: Any = dict | getattr(builtins, "frozendict", dict)  # which came with Python 3.15
KINDS = "biufcUMm"  # the array types whose bytes are only numbers or text


class NotSerialisable(TypeError):
    """A value is not numbers, text, an array, a table or a container of them."""


def encode(value: Any, refer: Callable[[Any], Any] | None = None) -> Any:
    """A value as JSON data. `refer`, if given, says how to refer to any other object."""

    def each(items: Any) -> list[Any]:
        return [encode(item, refer) for item in items]

    if type(value) in (list, tuple):  # the usual cases come first
        return [type(value).__name__, each(value)]
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        if array.dtype.kind not in KINDS:
            return ["objects", array.shape, each(array.ravel().tolist())]
        tag = "array" if isinstance(value, np.ndarray) else "scalar"
        return [tag, array.shape, array.dtype.str, base64.b64encode(array.tobytes()).decode()]
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, AnyDict):
        return ["dict", each(value), each(value.values())]
    if value is ...:
        return ["constant", "Ellipsis"]
    if "pandas" in sys.modules and (data := _from_pandas(value)):
        return data
    if isinstance(value, complex):
        return ["complex", value.real, value.imag]
    if isinstance(value, Fraction):
        return ["fraction", value.numerator, value.denominator]
    for tag, kind in WRITTEN.items():
        if isinstance(value, kind):
            return [tag, str(value)]
    if isinstance(value, bytes):
        return ["bytes", base64.b64encode(value).decode()]
    if isinstance(value, range):
        return ["list", list(value)]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return ["record", list(value._fields), each(value)]
    for tag, kind in CONTAINERS.items():
        if isinstance(value, kind):  # sets are sorted, so that equal values give equal text
            return [tag, each(value) if tag in ("list", "tuple") else sorted(each(value), key=str)]
    if isinstance(value, Generator) and isinstance(value.bit_generator, PCG64):
        return ["generator", value.bit_generator.state]
    if refer is not None and isinstance(value, Iterator | MappingView) and not callable(value):
        return ["iterator" if isinstance(value, Iterator) else "list", each(value)]
    if refer is not None:
        return ["reference", refer(value)]
    raise NotSerialisable(f"{type(value).__name__} is not plain data")


def _from_pandas(value: Any) -> Any:
    """One of pandas' values as JSON data; None for any other."""
    import pandas as pd

    if value is pd.NA or value is pd.NaT:
        return ["constant", str(value)]
    if isinstance(value, pd.Interval):
        return ["interval", encode(value.left), encode(value.right), value.closed]
    if isinstance(value, pd.Period):
        return ["period", value.ordinal, value.freqstr]
    if isinstance(value, pd.DataFrame):
        columns = [_column(column) for _, column in value.items()]
        return ["frame", encode(value.index), encode(value.columns), columns]
    if isinstance(value, pd.Series):
        return ["series", encode(value.index), encode(value.name), _column(value)]
    if isinstance(value, pd.Index):
        levels = [_column(value.get_level_values(i)) for i in range(value.nlevels)]
        return ["index", list(map(encode, value.names)), levels]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return encode(np.asarray(value))
    return None


def _column(column: Any) -> list[Any]:
    if column.dtype.name == "category":
        values = column.array
        return ["category", encode(values.codes), encode(values.categories), values.ordered]
    if isinstance(column.dtype, np.dtype):
        return ["numpy", encode(column.to_numpy())]
    return ["pandas", encode(column.to_numpy(object)), str(column.dtype)]


def decode(data: Any, refer: Callable[[Any], Any] | None = None) -> Any:
    """The value that `encode` described. No size is taken on trust, and no code is run."""

    def each(items: Any) -> list[Any]:
        return [decode(item, refer) for item in items]

    match data:
        case None | int() | float() | str():
            return data
        case [("array" | "scalar") as tag, shape, str(dtype), str(text)] if (
            np.dtype(dtype).kind in KINDS
        ):
            array = np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
            return array if tag == "array" else array[()]
        case ["objects", shape, items]:
            return np.fromiter(each(items), object).reshape(shape)
        case ["constant", "Ellipsis"]:
            return ...
        case ["complex", real, imaginary]:
            return complex(real, imaginary)
        case ["fraction", int(top), int(bottom)]:
            return Fraction(top, bottom)
        case ["date", str(text)]:
            return datetime.date.fromisoformat(text)
        case ["decimal", str(text)]:
            return Decimal(text)
        case ["bytes", text]:
            return base64.b64decode(text)
        case ["record", names, items]:
            return Record(names, each(items))
        case [str(tag), items] if tag in CONTAINERS:
            return CONTAINERS[tag](each(items))
        case ["iterator", items]:
            return iter(each(items))
        case ["dict", keys, values]:
            return dict(zip(each(keys), each(values), strict=True))
        case ["generator", state]:
            generator = default_rng(0)
            generator.bit_generator.state = state
            return generator
        case ["reference", reference] if refer is not None:
            return refer(reference)
    return _to_pandas(data)


def _to_pandas(data: Any) -> Any:
    """The rest of `decode`."""
    import pandas as pd

    def column(data: list[Any]) -> Any:
        if data[0] == "category":
            return pd.Categorical.from_codes(decode(data[1]), decode(data[2]), bool(data[3]))
        values = decode(data[1])
        if not isinstance(values, np.ndarray):
            raise NotSerialisable("a column must be an array")
        return values if data[0] == "numpy" else pd.array(values, dtype=str(data[2]))

    match data:
        case ["constant", name]:
            return {"<NA>": pd.NA, "NaT": pd.NaT}[name]
        case ["time", str(text)]:
            return pd.Timestamp(text)
        case ["duration", str(text)]:
            return pd.Timedelta(text)
        case ["interval", left, right, str(closed)]:
            return pd.Interval(decode(left), decode(right), closed)
        case ["period", int(ordinal), str(frequency)]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case ["frame", ["index", *_] as index, ["index", *_] as names, columns]:
            rows = decode(index)
            table = pd.DataFrame(dict(enumerate(map(column, columns))), pd.RangeIndex(len(rows)))
            return table.set_axis(rows).set_axis(decode(names), axis=1)
        case ["series", ["index", *_] as index, name, values]:
            return pd.Series(column(values), decode(index), name=decode(name))
        case ["index", [name], [level]]:
            return pd.Index(column(level), name=decode(name), tupleize_cols=False)
        case ["index", names, levels]:
            return pd.MultiIndex.from_arrays(
                list(map(column, levels)), names=list(map(decode, names))
            )
    raise NotSerialisable("this is not plain data")


class Record(tuple[Any, ...]):
    """A named tuple that came from elsewhere."""

    _fields: tuple[str, ...]

    def __new__(cls, names: list[str], items: list[Any]) -> "Record":
        record = super().__new__(cls, items)
        record._fields = tuple(map(str, names))
        return record

    def __getattr__(self, name: str) -> Any:
        if name == "_fields" or name not in self._fields:
            raise AttributeError(name)
        return self[self._fields.index(name)]
