"""The tables and series of pandas, Polars and Arrow, to and from Arrow's IPC stream.

Polars reads and writes that itself; the others do through pyarrow. Each library is imported only
once it is needed.
"""

from __future__ import annotations

import datetime
import importlib
import importlib.util
import io
import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UploadWarning
from ._exact import as_float, declared_type, holds_floats, is_series, nulls_of

TIME_CLASSES = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta)


def library(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {name}: pip install {name}", name=name) from error


def is_from(package: str, data: object) -> bool:
    return any(each.__module__.partition(".")[0] == package for each in type(data).__mro__)


def has_arrow_interface(data: object) -> bool:
    return hasattr(type(data), "__arrow_c_stream__") or hasattr(type(data), "__arrow_c_array__")


def columns_of(data: Any) -> list[Any]:
    """A data frame's; anything else has none."""
    if hasattr(type(data), "get_columns"):  # Polars
        return list(data.get_columns())
    if hasattr(type(data), "column_names"):  # Arrow
        return list(data.columns)
    if hasattr(type(data), "iloc") and data.ndim == 2:  # pandas
        return [column for _, column in data.items()]
    return []


def as_codes(columns: list[Any]) -> NDArray[Any] | None:
    """A frame of only bools, or only unsigned integers, has always been a 2-D array of codes."""
    for kind, fewest in (("bool", 1), ("uint", 2)):
        is_match = all(declared_type(column).startswith(kind) for column in columns)
        if is_match and len(columns) >= fewest and not any(nulls_of(c).any() for c in columns):
            return np.column_stack([np.asarray(column) for column in columns])
    return None


def holds_bools(data: Any) -> bool:
    """Whether it is one column of them, with none missing."""
    if isinstance(data, np.ndarray):
        return data.dtype == bool and data.ndim == 1 and not isinstance(data, np.ma.MaskedArray)
    [column, *others] = columns_of(data) or [data]
    if others or not is_series(column):
        return False
    return declared_type(column).startswith("bool") and not nulls_of(column).any()


def name_of(data: object) -> str | None:
    """A series' own, if it has one."""
    name = getattr(data, "name", None) if is_series(data) else None
    return None if name is None else str(name) or None


def lacks_pyarrow(data: object) -> bool:
    return is_from("pandas", data) and importlib.util.find_spec("pyarrow") is None


def needs_arrow(data: Any) -> bool:
    """For what is no data frame: whether NumPy would lose some of it."""
    if not is_series(data):
        return has_arrow_interface(data) and not hasattr(data, "__array__")
    declared = declared_type(data)
    if declared == "object" or lacks_pyarrow(data):
        return False
    if re.search("date|time|decimal|binary|list|struct", declared):
        return True
    return not holds_floats(data) and bool(nulls_of(data).any())


def warn_of_index(frame: Any) -> None:
    """Only integers without a name can be mere positions."""
    if not is_from("pandas", frame):
        return
    named = ", ".join(str(name) for name in frame.index.names if name is not None)
    if named or len(frame.index) > 0 and frame.index.dtype.kind not in "iu":
        index = f"the index {named or f'of {frame.index.dtype}'}"
        text = f"{index} is left out; reset_index() makes it a column"
        warnings.warn(text, UploadWarning, stacklevel=2)


def column_from_pandas(pa: Any, name: str, series: Any) -> Any:
    try:
        if declared_type(series) != "object":
            column = pa.array(series, from_pandas=True)
        elif hasattr(series.dtype, "categories"):
            codes, values = series.array.codes, column_from_objects(pa, series.dtype.categories)
            column = pa.DictionaryArray.from_arrays(codes, values, mask=codes < 0)
        else:
            column = column_from_objects(pa, series)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise TypeError(f"column {name}: {error}; convert it with astype") from None
    if getattr(column.type, "extension_name", "").startswith("pandas."):
        raise TypeError(f"column {name} is of {series.dtype}; convert it with astype")
    return column


def column_from_objects(pa: Any, series: Any) -> Any:
    """pyarrow goes by some of the objects, and would cut the others to their type."""
    column = pa.array(series, from_pandas=True)
    if pa.types.is_temporal(column.type):
        return pa.array(series, type_of_times(pa, series.dropna(), column.type), from_pandas=True)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        types = set(map(type, series.dropna()))
        if len(types) > 1 or np.longdouble in types:
            return pa.array([as_python_number(each) for each in series], from_pandas=True)
    return column


def as_python_number(item: object) -> object:
    if isinstance(item, np.floating):
        return as_float(item)
    return int(item) if isinstance(item, np.integer) else item


def type_of_times(pa: Any, times: Any, guessed: Any) -> Any:
    def sort_of(time: object) -> tuple[object, bool]:
        base = next((each for each in TIME_CLASSES if isinstance(time, each)), type(time))
        return base, getattr(time, "tzinfo", None) is not None

    sorts = set(map(sort_of, times))
    if len(sorts) > 1:
        raise TypeError("it mixes dates, times with a zone and times without")
    if (datetime.time, True) in sorts:
        raise TypeError("a time of day would lose its zone")
    if any(getattr(each, "nanosecond", 0) for each in times):
        return pa.timestamp("ns", guessed.tz)
    if pa.types.is_duration(guessed) and any(getattr(each, "nanoseconds", 0) for each in times):
        return pa.duration("ns")
    return guessed


def as_arrow_table(pa: Any, data: Any, unnamed: str) -> Any:
    if is_from("pandas", data):
        series = data.items() if data.ndim == 2 else [(name_of(data) or unnamed, data)]
        named = [(str(name), column) for name, column in series]
        columns = [column_from_pandas(pa, name, column) for name, column in named]
        return pa.table(columns, names=[name for name, _ in named])
    if isinstance(data, pa.Table | pa.RecordBatch):
        return pa.table(data)
    is_stream = hasattr(type(data), "__arrow_c_stream__")
    column = pa.chunked_array(data if is_stream else [pa.array(data)])
    if pa.types.is_struct(column.type):
        return pa.table(column.flatten(), names=[field.name for field in column.type])
    return pa.table({unnamed: column})


def write_stream(data: Any, unnamed: str) -> memoryview:
    """Arrow's columns all have names, so a series without one is called `unnamed`."""
    if is_from("polars", data):
        frame = data.to_frame(data.name or unnamed) if is_series(data) else data
        for name, dtype in frame.schema.items():
            if str(dtype) == "Object":
                raise TypeError(f"column {name} holds Python objects; give it a type of Polars")
        file = io.BytesIO()
        frame.write_ipc_stream(file)
        return file.getbuffer()
    pa = library("pyarrow", "sending a table")
    table, sink = as_arrow_table(pa, data, unnamed), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue()).cast("B")


class Tabular:
    """Stored columns, which can be fetched as a data frame."""

    def _streams(self, names: tuple[str, ...]) -> list[bytes]:
        """An IPC stream for each of the named columns, or with no names one for all."""
        raise NotImplementedError

    def to_arrow(self, *names: str) -> Any:
        """A pyarrow.Table of the named columns, or of all."""
        pa = library("pyarrow", "to_arrow")
        tables = [pa.ipc.open_stream(stream).read_all() for stream in self._streams(names)]
        columns = [column for table in tables for column in table.columns]
        return pa.table(columns, names=list(names or tables[0].column_names))

    def to_polars(self, *names: str) -> Any:
        """A polars.DataFrame of the named columns, or of all."""
        pl = library("polars", "to_polars")
        try:
            frames = [pl.read_ipc_stream(io.BytesIO(stream)) for stream in self._streams(names)]
        except pl.exceptions.PanicException as error:  # as for a time zone such as +05:30
            raise ValueError(f"Polars cannot read it ({error}); use to_arrow()") from None
        if not names:
            return frames[0]
        return pl.DataFrame({n: f.to_series() for n, f in zip(names, frames, strict=True)})

    def to_pandas(self, *names: str) -> Any:
        """A pandas.DataFrame. Integers and bools with missing values get its nullable types."""
        pd, pa = library("pandas", "to_pandas"), library("pyarrow", "to_pandas")
        table, series = self.to_arrow(*names), {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            nullable = {}
            if column.null_count and pa.types.is_boolean(column.type):
                nullable[column.type] = pd.BooleanDtype()
            if column.null_count and pa.types.is_integer(column.type):
                spelled = str(column.type).replace("u", "U").replace("int", "Int")
                nullable[column.type] = pd.api.types.pandas_dtype(spelled)
            series[name] = column.to_pandas(types_mapper=nullable.get)
        return pd.DataFrame(series, copy=False)
