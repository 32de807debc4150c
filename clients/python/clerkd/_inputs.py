"""Turns a job's Python values into JSON, uploading the arrays and files among them."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Reference, pass_on_warnings, upload
from ._errors import Error
from ._exact import FILL_OR_DROP, as_array, as_float, columns_of
from ._session import Session

# Up to here an array travels inside its job, which saves a small job two commits.
INLINE_ELEMENTS = 1000
SPELLED_NUMBERS = ("NaN", "Infinity", "-Infinity")


class HasArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


class Intermediate:
    """An output of a pipeline's step, which exists only for the later steps."""

    def __init__(self, step: object, output: str | None) -> None:
        self.step = step
        self.output = output

    def __repr__(self) -> str:
        return f"{self.step!r}[{self.output!r}]"

    def misplaced(self) -> TypeError:
        return TypeError(
            f"{self!r} can only be an input of a later step of its own pipeline; "
            "add that step there, or use the result of the pipeline's run()"
        )


Input: TypeAlias = (
    HasArray | Array | Intermediate | str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any]
)


def as_table(table: Any) -> Any:
    """For a field that takes a table: a data frame's or a 2-D array's columns go each apart."""
    if columns := columns_of(table):
        names = table.column_names if hasattr(type(table), "column_names") else table.columns
    elif isinstance(table, np.ndarray) and table.ndim == 2:
        columns, names = list(table.T), range(1, table.shape[1] + 1)
    else:
        return table
    by_name = dict(zip(map(str, names), columns, strict=True))
    if len(by_name) < len(columns):
        raise TypeError("two of the table's columns have one name; rename one")
    return {"columns": by_name}


def spell(number: float) -> float | str:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def travels_inline(array: NDArray[Any]) -> bool:
    plain = array.dtype.kind in "iu" or array.dtype.name in ("float32", "float64")
    return plain and array.ndim == 1 and array.size <= INLINE_ELEMENTS


def check_list(items: Sequence[Any]) -> None:
    """Refuses what JSON would turn into text. The daemon refuses the other mixtures itself."""
    for each in set(map(type, items)):
        is_array = hasattr(each, "__array__") and not issubclass(each, np.generic)
        if is_array or issubclass(each, Array | Reference | Intermediate | os.PathLike):
            raise TypeError(
                "a list cannot hold arrays or files; join them with np.concatenate or np.stack, "
                'or give several keys as {"columns": {name: array}}'
            )
        if issubclass(each, np.generic) and np.dtype(each).kind not in "biufU":
            raise TypeError(f"a list cannot hold a {each.__name__}; convert it to a number or str")
    has_text = any(isinstance(item, str) and item not in SPELLED_NUMBERS for item in items)
    if has_text and any(isinstance(item, float | np.floating) for item in items):
        raise TypeError(f"a list mixes text with floats; make it all one, for {FILL_OR_DROP}")


def would_pass_for_floats(items: Sequence[Any]) -> bool:
    return bool(items) and all(isinstance(item, str) and item in SPELLED_NUMBERS for item in items)


class Inputs:
    """The uploads of one POST. An accepted job keeps its arrays, so they go when this closes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._uploads: dict[int, tuple[object, Array]] = {}  # holding the object keeps its id()

    def close(self) -> None:
        with contextlib.suppress(Error):  # a leftover array must not cost the caller a job's id
            for _, array in self._uploads.values():
                array.delete()

    def encode(self, value: Any, has_dtype: bool = False) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            value = as_float(value) if isinstance(value, np.floating) else value.item()
        if isinstance(value, float):
            return spell(value)
        if isinstance(value, str | int | None):
            return value
        if isinstance(value, Array):
            return value.id
        if isinstance(value, Intermediate):
            raise value.misplaced()
        if isinstance(value, Mapping):
            is_typed = value.keys() == {"dtype", "data"}
            return {name: self.encode(item, is_typed) for name, item in value.items()}
        if isinstance(value, Sequence) and not isinstance(value, bytes):
            check_list(value)
            if not has_dtype and would_pass_for_floats(value):
                return {"dtype": "text", "data": list(value)}
            return [self.encode(item, has_dtype) for item in value]
        if isinstance(value, os.PathLike):
            return self._upload(value, value)
        if not hasattr(value, "__array__"):
            raise TypeError(f"a job cannot hold a {type(value).__name__}; give an array or a list")
        array = as_array(value)
        if travels_inline(array):
            return {"dtype": array.dtype.name, "data": [spell(item) for item in array.tolist()]}
        return self._upload(value, array)

    def _upload(self, original: object, data: NDArray[Any] | os.PathLike[str]) -> str:
        if id(original) not in self._uploads:
            array = upload(self._session, data, None, {})
            self._uploads[id(original)] = original, array
            pass_on_warnings(array, stacklevel=1)
        return self._uploads[id(original)][1].id
