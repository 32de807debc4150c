"""Turns a job's Python values into JSON, uploading the arrays and files among them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, pass_on_warnings, send, upload
from ._bodies import UNNAMED, body_of, pack
from ._errors import Error
from ._exact import (
    TIMES,
    TRUTHS,
    TypedList,
    any_missing,
    as_float,
    from_items,
    is_missing,
    is_series,
    spell_float,
    spell_time,
)
from ._frames import columns_of, has_arrow_interface, lacks_pyarrow, warn_of_index, write_stream
from ._reference import Reference
from ._session import Session

# Up to here an array travels inside its job, which saves a small job two commits.
INLINE_ELEMENTS = 1000
SPELLED_NUMBERS = ("NaN", "Infinity", "-Infinity")
INPUT_FIELDS = {"columns", "random", "dtype", "data"}


class HasArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


class HasArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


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


class Outputs:
    """A job or its result. As an input, it is the table of its arrays."""

    _reference: Reference


Input: TypeAlias = (
    HasArray
    | HasArrowStream
    | Array
    | Intermediate
    | Outputs
    | str
    | os.PathLike[str]
    | Sequence[Any]
    | Mapping[str, Any]
)


class Frame:
    """A frame or a series that travels as Arrow, which keeps its bools, nulls and empty texts."""

    def __init__(self, data: Any) -> None:
        self.data = data


def as_table(table: Any) -> Any:
    """For a field that takes a table. Where Arrow is not at hand, columns go each apart."""
    if isinstance(table, Mapping) and not table.keys() <= INPUT_FIELDS:
        return {"columns": table}
    if columns := columns_of(table):
        names = table.column_names if hasattr(type(table), "column_names") else table.columns
    elif isinstance(table, np.ndarray) and table.ndim == 2:
        columns, names = list(table.T), range(1, table.shape[1] + 1)
    else:
        return table
    by_name = dict(zip(map(str, names), columns, strict=True))
    if len(by_name) < len(columns):
        raise TypeError("two of the table's columns have one name; rename one")
    if isinstance(table, np.ndarray) or lacks_pyarrow(table):
        return {"columns": by_name}
    return Frame(table)


def as_side(table: Any, keys: Sequence[str]) -> Any:
    """For a side of a join. A series is its one key, whatever name it would travel under."""
    if columns_of(table) or not is_series(table) or len(keys) != 1:
        return as_table(table)
    return {"columns": {keys[0]: table if lacks_pyarrow(table) else Frame(table)}}


def inline(packed: object) -> TypedList | None:
    """A small column, as it is written inside a job."""
    if isinstance(packed, TypedList):
        return packed if len(packed.data) <= INLINE_ELEMENTS else None
    if not isinstance(packed, np.ndarray) or packed.ndim != 1 or packed.size > INLINE_ELEMENTS:
        return None
    if packed.dtype.kind in "iu" or packed.dtype.name in ("float32", "float64"):
        return TypedList(packed.dtype.name, [spell_float(item) for item in packed.tolist()])
    return None


def needs_a_dtype(items: Sequence[Any]) -> bool:
    """A plain list in JSON is only of numbers or texts."""
    if items and all(isinstance(item, TRUTHS) for item in items):
        return True
    return any(issubclass(each, TIMES) for each in set(map(type, items))) or any_missing(items)


def check_list(items: Sequence[Any]) -> None:
    """Refuses what JSON would turn into text. The daemon refuses the other mixtures itself."""
    for each in set(map(type, items)) - {type(np.ma.masked)}:
        is_array = hasattr(each, "__array__") and not issubclass(each, np.generic)
        if is_array or issubclass(each, Array | Reference | Intermediate | os.PathLike):
            raise TypeError(
                "a list cannot hold arrays or files; join them with np.concatenate or np.stack, "
                'or give several keys as {"columns": {name: array}}'
            )
        if issubclass(each, np.generic) and np.dtype(each).kind not in "biufUM":
            raise TypeError(f"a list cannot hold a {each.__name__}; convert it to a number or str")
    has_text = any(isinstance(item, str) and item not in SPELLED_NUMBERS for item in items)
    if has_text and any(isinstance(item, float | np.floating) for item in items):
        raise TypeError("a list mixes text with floats; write a missing text as None")


def would_pass_for_floats(items: Sequence[Any]) -> bool:
    return bool(items) and all(isinstance(item, str) and item in SPELLED_NUMBERS for item in items)


def file_name(original: object) -> str | None:
    if not isinstance(original, os.PathLike):
        return None
    return os.path.basename(os.fsencode(original)).decode(errors="replace")


class Upload(NamedTuple):
    original: object  # holding it keeps its id() from being reused
    array: Array
    place: int  # of the first job that names it


class Inputs:
    """The uploads of one POST. Those that have not been handed to a job go when this closes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._uploads: dict[int, Upload] = {}
        self._place = 0

    def close(self) -> None:
        with contextlib.suppress(Error):  # a leftover array must not cost the caller a job's id
            for each in self._uploads.values():
                each.array.delete()

    def encode_job(self, job: object, place: int) -> Any:
        self._place = place
        return self.encode(job)

    def hand_over(self, records: Sequence[Mapping[str, Any]]) -> None:
        """Attaches each upload to its job, which can then be run again."""
        with contextlib.suppress(Error):
            for key, (original, array, place) in list(self._uploads.items()):
                query = {"job": records[place]["id"], "file": file_name(original)}
                self._session.request("PUT", f"/arrays/{array.id}/attachment", query)
                del self._uploads[key]

    def encode(self, value: Any, has_dtype: bool = False) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            value = as_float(value) if isinstance(value, np.floating) else value.item()
        if isinstance(value, float):
            return spell_float(value)
        if isinstance(value, Array | Outputs):
            value = value._reference
        if isinstance(value, Reference):
            return value.on(self._session)
        if isinstance(value, str | int):
            return value
        if is_missing(value):
            return None
        if isinstance(value, TIMES):
            return spell_time(value)
        if isinstance(value, Intermediate):
            raise value.misplaced()
        if isinstance(value, Mapping):
            is_typed = value.keys() == {"dtype", "data"}
            return {name: self.encode(item, is_typed) for name, item in value.items()}
        if isinstance(value, Sequence) and not isinstance(value, bytes):
            check_list(value)
            if not has_dtype and would_pass_for_floats(value):
                return {"dtype": "text", "data": list(value)}
            if not has_dtype and needs_a_dtype(value):
                return self._column(value)
            return [self.encode(item, has_dtype) for item in value]
        if isinstance(value, Frame):
            return self._frame(value)
        if isinstance(value, os.PathLike):
            if id(value) not in self._uploads:
                self._keep(value, upload(self._session, value, None, {}))
            return self._uploads[id(value)].array.id
        if isinstance(value, bytes):
            raise TypeError("give bytes as clerkd.codes() if they are bit codes, or decode() them")
        if not hasattr(value, "__array__") and not has_arrow_interface(value):
            raise TypeError(
                f"a job cannot hold a {type(value).__name__}; give a list of numbers or texts, "
                "np.array() of the whole input, or clerkd.codes() of bit vectors"
            )
        return self._column(value)

    def _frame(self, frame: Frame) -> str:
        if id(frame) not in self._uploads:
            warn_of_index(frame.data)
            body, options = body_of(write_stream(frame.data, UNNAMED))
            self._keep(frame, send(self._session, body, None, options, append=False))
        return self._uploads[id(frame)].array.id

    def _column(self, data: Any) -> dict[str, Any] | str:
        if id(data) not in self._uploads:
            packed = from_items(data) if isinstance(data, Sequence) else pack(data)
            if small := inline(packed):
                return vars(small)
            body, options = body_of(packed)
            self._keep(data, send(self._session, body, None, options, append=False))
        return self._uploads[id(data)].array.id

    def _keep(self, original: object, array: Array) -> None:
        self._uploads[id(original)] = Upload(original, array, self._place)
        pass_on_warnings(array, stacklevel=1)
