"""Makes NumPy arrays or typed lists of other data, with every value unchanged, or raises TypeError.

np.asarray alone would round integers that stand beside a null or a float, put a null into some
other category, and spell numbers as text. pandas, Polars and Arrow are known here only by their
methods, so that none of them is imported.
"""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TRUTHS = (bool, np.bool_)
INTEGERS = (int, np.integer, np.bool_)
FLOATS = (float, np.floating)
TIMES = (datetime.date, np.datetime64)


@dataclass
class TypedList:
    """Values in JSON's spelling, for what .npy cannot hold: missing values, bools and zones."""

    dtype: str
    data: list[Any]


def as_column(data: Any) -> NDArray[Any] | TypedList:
    array: NDArray[Any] = np.asanyarray(data)
    if isinstance(array, np.ma.MaskedArray):
        return from_masked(array)
    if array.ndim == 0 and array.dtype.kind == "O":
        raise TypeError(f"a {type(data).__name__} is no array or data frame; make it one first")
    if may_have_changed(data, array):
        array = np.asarray(data, dtype=object)
    if is_series(data):
        return from_series(data, array)
    return from_objects(array) if array.dtype.kind in "OT" else np.asarray(array)


def as_float(number: float | np.floating[Any]) -> float:
    if float(number) != number and not np.isnan(number):
        raise TypeError(f"float64 would round {number!r}; allow that with float()")
    return float(number)


def spell_float(number: float) -> float | str:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def spell_time(time: datetime.date | np.datetime64) -> str:
    if isinstance(time, np.datetime64):
        return str(time.astype("M8[s]") if np.datetime_data(time.dtype)[0] == "h" else time)
    return time.isoformat()


def is_missing(item: object) -> bool:
    if isinstance(item, np.datetime64):
        return bool(np.isnat(item))
    return item is None or item is np.ma.masked or type(item).__name__ in ("NAType", "NaTType")


def any_missing(items: Sequence[Any]) -> bool:
    """Goes by the types first, which is much faster for a long list of numbers or texts."""
    is_plain = all(issubclass(each, (str, *INTEGERS, *FLOATS)) for each in set(map(type, items)))
    return not is_plain and any(map(is_missing, items))


def may_have_changed(data: object, array: NDArray[Any]) -> bool:
    """Whether NumPy chose a type that need not hold the values as they were."""
    if array.dtype.kind == "f" and isinstance(data, Sequence) and array.ndim == 1:
        return not all(isinstance(item, FLOATS) for item in data)
    from_polars = hasattr(type(data), "is_null")  # which makes fixed-width text, as NumPy does
    return array.dtype.kind == "U" and (from_polars or isinstance(data, Sequence))


def is_series(data: object) -> bool:
    return hasattr(type(data), "is_null") or hasattr(type(data), "isna")


def nulls_of(series: Any) -> NDArray[np.bool_]:
    return np.asarray(series.is_null() if hasattr(type(series), "is_null") else series.isna())


def declared_type(series: Any) -> str:
    """In lower case, as the series' library spells it; for categories, that of their values."""
    declared = series.dtype if hasattr(series, "dtype") else series.type
    if hasattr(declared, "categories"):
        declared = getattr(declared.categories, "dtype", declared)
    return str(declared).lower()


def holds_floats(series: Any) -> bool:
    return bool(re.match(r"(?!struct).*(float|double)", declared_type(series)))


def from_series(series: Any, array: NDArray[Any]) -> NDArray[Any] | TypedList:
    nulls = nulls_of(series)
    if nulls.any() and holds_floats(series):
        array = np.where(nulls, np.nan, array)
    elif nulls.any() and array.dtype.kind != "M":
        array = np.where(nulls, np.array(None), np.asarray(series.astype(object)))
        column = from_objects(array)
        if isinstance(column, TypedList) and hasattr(series.dtype, "numpy_dtype"):
            column.dtype = series.dtype.numpy_dtype.name  # pandas' Int8 and the like
        return column
    elif array.dtype.kind == "f" and not holds_floats(series):
        raise TypeError(
            f"the {declared_type(series)} data would be rounded to floats, for a null or a mixture "
            "of types within it; make it a plain column of one type, without nulls"
        )
    return from_objects(array) if array.dtype.kind in "OT" else array


def from_masked(array: np.ma.MaskedArray[Any, Any]) -> NDArray[Any] | TypedList:
    kind, values = array.dtype.kind, np.asarray(array)
    mask = np.broadcast_to(array.mask, array.shape)
    if kind in "fM":
        return np.where(mask, np.array("NaN" if kind == "f" else "NaT", array.dtype), values)
    if array.ndim == 1 and (kind == "b" or kind in "iu" and mask.any()):
        return TypedList(array.dtype.name, np.where(mask, np.array(None), values).tolist())
    if kind in "UOT" and array.ndim == 1:
        return from_objects(np.where(mask, np.array(None), values))
    if kind == "V" or mask.any():
        raise TypeError(f"{array.ndim}-D {array.dtype} data cannot be masked; use its filled()")
    return values


def from_objects(array: NDArray[Any]) -> NDArray[Any] | TypedList:
    if array.ndim != 1:
        raise TypeError("an array of objects must be 1-D; convert it with astype")
    return from_items(array.tolist())


def from_items(items: Sequence[Any]) -> NDArray[Any] | TypedList:
    if not any_missing(items):
        return from_present(list(items))
    gaps = [is_missing(item) for item in items]
    present = [item for item, gap in zip(items, gaps, strict=True) if not gap]
    column = from_present(present) if present else np.empty(0)
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        floats = np.full(len(items), np.nan)
        floats[~np.array(gaps)] = column
        return floats
    if isinstance(column, np.ndarray):
        column = TypedList(
            "text" if column.dtype.kind == "U" else column.dtype.name, column.tolist()
        )
    values = iter(column.data)
    return TypedList(column.dtype, [None if gap else next(values) for gap in gaps])


def from_present(items: list[Any]) -> NDArray[Any] | TypedList:
    types = set(map(type, items))
    if all(issubclass(each, str) for each in types):
        return from_texts(items)
    if all(issubclass(each, TRUTHS) for each in types):
        return TypedList("bool", list(map(bool, items)))
    if all(issubclass(each, TIMES) for each in types):
        spelled = list(map(spell_time, items))
        return TypedList("timestamp" if any("T" in each for each in spelled) else "date", spelled)
    if all(issubclass(each, INTEGERS + FLOATS) for each in types) and np.timedelta64 not in types:
        return from_numbers(items)
    names = ", ".join(sorted(each.__name__ for each in types))
    raise TypeError(
        f"the values must be all text, all numbers or all dates, and these are {names}. "
        "Convert them with astype, cast or clerkd.codes(), and write a missing one as None"
    )


def from_texts(texts: list[str]) -> NDArray[Any]:
    if any(text.endswith("\0") for text in texts):
        raise TypeError("a text ends in a NUL, which NumPy would drop; strip or replace it")
    # NumPy would spell a subclass, such as an enum's member, by its own __str__.
    return np.array([str.__str__(text) for text in texts], dtype=str)


def from_numbers(items: list[Any]) -> NDArray[Any]:
    """In the first of int64, uint64 and float64 that holds them all, as for a list in a job."""
    numbers = [as_float(item) if isinstance(item, FLOATS) else int(item) for item in items]
    integers = [number for number in numbers if isinstance(number, int)]
    low, high = min(integers, default=0), max(integers, default=0)
    if not (low >= -(2**63) and high < 2**63 or low >= 0 and high < 2**64):
        raise TypeError(f"no integer type holds {low} and {high}; round them with astype(float)")
    if len(integers) == len(numbers):
        return np.array(numbers, np.int64 if high < 2**63 else np.uint64)
    for integer in integers:
        if float(integer) != integer:
            raise TypeError(f"{integer} would be rounded among floats; allow it with astype(float)")
    return np.array(numbers, np.float64)
