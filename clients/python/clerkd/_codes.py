"""Bit codes as Python programs hold them: bytes, and RDKit's bit vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._inputs import INLINE_ELEMENTS, Input


class BitVector(Protocol):
    def ToBitString(self) -> str: ...


Codes: TypeAlias = Input | bytes | BitVector


def is_bytes(code: object) -> bool:
    return isinstance(code, bytes | bytearray)


def is_bit_vector(code: object) -> bool:
    return hasattr(type(code), "ToBitString")


def stack(rows: Sequence[bytes], unit: str) -> NDArray[np.uint8]:
    width = len(rows[0])
    for index, row in enumerate(rows):
        if len(row) != width:
            raise TypeError(
                f"code {index} has {len(row)} {unit} and code 0 has {width}; give all one width"
            )
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), width)


def as_codes(given: Any) -> Any:
    """One such code, or a list of them, as the rows of an array. Any other input stays as it is."""
    codes = [given] if is_bytes(given) or is_bit_vector(given) else given
    if not isinstance(codes, Sequence) or not codes:
        return given
    if all(map(is_bytes, codes)):
        rows = stack(codes, "bytes")
        return rows if rows.size > INLINE_ELEMENTS else {"dtype": "uint8", "data": rows.tolist()}
    if all(map(is_bit_vector, codes)):
        return stack([code.ToBitString().encode() for code in codes], "bits") == ord("1")
    return given
