"""Chooses the form in which data travels: .npy where that is exact, else a typed list or Arrow."""

from __future__ import annotations

import io
import json
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _frames
from ._exact import TypedList, as_column

npy: Any = np.lib.format  # which has no types

UNNAMED = "values"  # as the daemon calls an array in a table
Packed: TypeAlias = "NDArray[Any] | TypedList | memoryview"  # the last is an Arrow stream


def pack(data: Any, unnamed: str = UNNAMED) -> Packed:
    columns = _frames.columns_of(data)
    if hasattr(type(data), "columns") and hasattr(type(data), "shape") and len(data.columns) == 0:
        raise TypeError("the data frame has no columns")
    if not columns:
        return _frames.write_stream(data, unnamed) if _frames.needs_arrow(data) else as_column(data)
    _frames.warn_of_index(data)
    if (codes := _frames.as_codes(columns)) is not None:
        return codes
    if len(columns) == 1 and _frames.lacks_pyarrow(data):
        return as_column(columns[0])
    return _frames.write_stream(data, unnamed)


def body_of(packed: Packed) -> tuple[list[memoryview], dict[str, object]]:
    """An upload's pieces, without a second copy of an array, and the options that they need."""
    if isinstance(packed, memoryview):
        return [packed], {}
    if isinstance(packed, TypedList):
        text = json.dumps(packed.data, separators=(",", ":"))
        return [memoryview(text.encode())], {"format": "json", "dtype": packed.dtype}
    array, header = np.ascontiguousarray(packed), io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    return [header.getbuffer(), array.reshape(-1).view(np.uint8).data], {}
