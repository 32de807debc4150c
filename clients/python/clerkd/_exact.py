"""Makes NumPy arrays of other data, with every value unchanged, or raises TypeError.

np.asarray alone would round integers that stand beside a null or a float, put a null into some
other category, and spell numbers as text. pandas, Polars and Arrow are known only by their
methods, so that none of them is ever imported.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

INTEGERS = (int, np.integer, np.bool_)
FLOATS = (float, np.floating)
FILL_OR_DROP = (
    "only floats can be missing, as NaN. Fill the gaps (fillna, fill_null) or drop those rows"
)


def as_array(data: Any) -> NDArray[Any]:
    if columns := columns_of(data):
        return as_matrix([as_array(column) for column in columns])
    array: NDArray[Any] = np.asanyarray(data)
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; use its filled() or compressed()")
    if may_have_changed(data, array):
        array = np.asarray(data, dtype=object)
    for method in ("is_null", "isna"):
        if hasattr(type(data), method):
            array = with_nulls_as_nan(data, array, np.asarray(getattr(data, method)()))
    return from_objects(array) if array.dtype.kind in "OT" else np.asarray(array)


def as_float(number: float | np.floating[Any]) -> float:
    if float(number) != number and not np.isnan(number):
        raise TypeError(f"float64 would round {number!r}; allow that with float()")
    return float(number)


def may_have_changed(data: object, array: NDArray[Any]) -> bool:
    """Whether NumPy chose a type that need not hold the values as they were."""
    if array.dtype.kind == "f" and isinstance(data, Sequence) and array.ndim == 1:
        return not all(isinstance(item, FLOATS) for item in data)
    from_polars = hasattr(type(data), "is_null")  # which makes fixed-width text, as NumPy does
    return array.dtype.kind == "U" and (from_polars or isinstance(data, Sequence))


def columns_of(data: Any) -> list[Any]:
    """A data frame's; anything else has none."""
    if hasattr(type(data), "get_columns"):  # Polars
        return list(data.get_columns())
    if hasattr(type(data), "column_names"):  # Arrow
        return list(data.columns)
    if hasattr(type(data), "iloc") and data.ndim == 2:  # pandas
        return [column for _, column in data.items()]
    return []


def as_matrix(columns: list[NDArray[Any]]) -> NDArray[Any]:
    if len({column.dtype.kind for column in columns}) > 1:
        raise TypeError("a data frame's columns would be forced into one type; give each apart")
    return np.column_stack(columns)


def with_nulls_as_nan(series: Any, array: NDArray[Any], is_null: NDArray[Any]) -> NDArray[Any]:
    declared = series.dtype if hasattr(series, "dtype") else series.type
    if hasattr(declared, "categories"):
        declared = getattr(declared.categories, "dtype", declared)
    holds_floats = re.match(r"(?!struct).*(float|double)", str(declared), re.IGNORECASE)
    if is_null.any() and holds_floats:
        return np.where(is_null, np.nan, array)
    if is_null.any() and str(declared) != "object":
        raise TypeError(f"row {is_null.argmax()} of the {declared} data is null; {FILL_OR_DROP}")
    if array.dtype.kind == "f" and not holds_floats:
        raise TypeError(
            f"the {declared} data would be rounded to floats, for a null or a mixture of types "
            "within it; make it a plain column of one type, without nulls"
        )
    return array


def from_objects(array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim != 1:
        raise TypeError("an array of objects must be 1-D; convert it with astype")
    items = array.tolist()
    types = set(map(type, items))
    if all(issubclass(each, str) for each in types):
        return from_texts(items)
    if all(issubclass(each, INTEGERS + FLOATS) for each in types) and np.timedelta64 not in types:
        return from_numbers(items)
    names = ", ".join(sorted(each.__name__ for each in types))
    raise TypeError(
        f"an array of objects must be all text or all numbers, and this one holds {names}. "
        f"Convert it with astype or cast; {FILL_OR_DROP}"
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
