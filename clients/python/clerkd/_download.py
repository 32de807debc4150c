"""Receives a .npy file straight into its array, going on from where a broken transfer stopped."""

from __future__ import annotations

import http.client
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bodies import npy
from ._session import BLOCK_BYTES, Session, Setback

PREFIX_BYTES = 10  # of a header; the last two give the length of the rest


def read_header(response: http.client.HTTPResponse) -> tuple[NDArray[Any], int]:
    """An array to fill, and the header's length."""
    header = response.read(PREFIX_BYTES)
    header += response.read(int.from_bytes(header[-2:], "little"))
    file = io.BytesIO(header)
    try:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
    except ValueError as error:  # how NumPy reports a header that ends early
        raise http.client.HTTPException(str(error)) from None
    if dtype.hasobject:
        raise http.client.HTTPException("the answer is no array of clerkd's")
    return np.empty(shape, dtype), len(header)


class Download:
    def __init__(self) -> None:
        self.headers: dict[str, str] = {}  # for the next try
        self._array: NDArray[Any] = np.empty(0)
        self._header_bytes = self._filled = 0

    def read(self, response: http.client.HTTPResponse) -> NDArray[Any]:
        is_resumed = response.status == http.HTTPStatus.PARTIAL_CONTENT
        if not is_resumed:  # the first try, or the name has moved to another array since
            self.headers.clear()
            self._array, self._header_bytes = read_header(response)
            self._filled = 0
        room, before = self._array.reshape(-1).view(np.uint8).data, self._filled
        try:
            while self._filled < len(room):
                if not (count := response.readinto(room[self._filled :][:BLOCK_BYTES])):
                    raise http.client.HTTPException("the answer was cut off")
                self._filled += count
        except (OSError, http.client.HTTPException) as error:
            if not (tag := response.getheader("ETag")):
                raise
            self.headers["If-Range"] = tag
            self.headers["Range"] = f"bytes={self._header_bytes + self._filled}-"
            gained = is_resumed and self._filled > before
            raise Setback(str(error) or type(error).__name__, gained=gained) from None
        response.read()  # to the end, so that the connection can be used again
        return self._array


def fetch_npy(session: Session, path: str, query: Mapping[str, object]) -> NDArray[Any]:
    download = Download()
    array: NDArray[Any] = session.request(
        "GET", path, {"format": "npy", **query}, headers=download.headers, read=download.read
    )
    return array
