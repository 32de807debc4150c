"""Bit codes as Python programs hold them: bytes, and RDKit's bit vectors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ._inputs import INLINE_ELEMENTS, Input

MAX_BITS = 4096


@runtime_checkable
class BitVector(Protocol):
    def GetNumBits(self) -> int: ...

    def ToBitString(self) -> str: ...


Code: TypeAlias = bytes | BitVector
Codes: TypeAlias = Input | Code


def form_of(given: object) -> type | None:
    """Whether this is bytes or a bit vector, or else a list that begins with one."""
    first = given[0] if isinstance(given, list | tuple) and given else given
    # By its class, since a step or a result makes up attributes for its outputs.
    return next((form for form in (bytes, BitVector) if issubclass(type(first), form)), None)


def width_of(items: Sequence[Any]) -> int:
    """In bits. It is checked before any are read, since a sparse vector has billions."""
    forms = set(map(type, items))
    if len(forms) != 1 or not isinstance(items[0], bytes | BitVector):
        names = ", ".join(sorted(form.__name__ for form in forms)) or "none"
        raise TypeError(f"codes must be all bytes or all bit vectors, and these are {names}")
    widths = [8 * len(code) if isinstance(code, bytes) else code.GetNumBits() for code in items]
    for index, width in enumerate(widths):
        if width != widths[0]:
            raise TypeError(f"code {index} has {width} bits and code 0 has {widths[0]}")
    if not 0 < widths[0] <= MAX_BITS:
        raise TypeError(
            f"codes may have 1 to {MAX_BITS} bits, and these have {widths[0]}; "
            "in RDKit, use GetFingerprint with such an fpSize"
        )
    return int(widths[0])


def packed(code: Code, size: int) -> bytes:
    if isinstance(code, bytes):
        return code
    return int(code.ToBitString().ljust(8 * size, "0"), 2).to_bytes(size, "big")


def codes(given: Code | Iterable[Code]) -> NDArray[Any]:
    """An array with a row for each bytes or RDKit bit vector, to upload, append or match."""
    items = [given] if isinstance(given, bytes | BitVector) else list(given)
    width = width_of(items)
    size = -(-width // 8)
    joined = b"".join(packed(code, size) for code in items)
    rows = np.frombuffer(joined, np.uint8).reshape(-1, size)
    # Padding would let MACCS keys of 166 and of 167 bits pass for one width.
    return np.unpackbits(rows, axis=1, count=width).view(bool) if width % 8 else rows


def as_input(given: Any) -> Any:
    if not form_of(given):
        return given
    rows = codes(given)
    is_small = rows.dtype == np.uint8 and rows.size <= INLINE_ELEMENTS
    return {"dtype": "uint8", "data": rows.tolist()} if is_small else rows


def as_sides(values: Any, other: Any, notation: str | None) -> tuple[Any, Any]:
    """The two inputs of pair_match, unless their bytes could well mean something else."""
    forms = {form_of(values), form_of(other)}
    if forms == {bytes, BitVector}:
        raise TypeError(
            "RDKit's own bytes have their bits in another order than its vectors; give vectors on "
            "both sides, or clerkd.codes() of bytes that are in the order of numpy.packbits"
        )
    if bytes in forms and notation:
        raise TypeError(
            "notation is for text; decode() bytes that spell codes, or give clerkd.codes() of "
            "those that are codes"
        )
    return as_input(values), as_input(other)
