"""Arrays on the daemon, and their transfer as .npy streams, without a second copy in memory."""

from __future__ import annotations

import http.client
import io
import os
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UploadWarning
from ._exact import as_array
from ._session import Body, Session

npy: Any = np.lib.format  # which has no types


def path_of(ref: str) -> str:
    return "/arrays/" + quote(ref, safe="")


class Reference(str):
    """Names an array on the daemon. Its class keeps it from passing for text in a list."""


class Array:
    """An array or table on the daemon. Give it, or `table["column"]`, to a job as an input."""

    def __init__(self, session: Session, description: dict[str, Any]) -> None:
        self._session = session
        self.description = description
        self.id: str = description["id"]

    def __repr__(self) -> str:
        return f"<clerkd.Array {self.id}>"

    def __getitem__(self, column: str) -> str:
        if not isinstance(column, str):
            raise TypeError('name a column, as table["price"], or as table["2"] for the second')
        return Reference(f"{self.id}:{column}")

    def delete(self) -> None:
        """Jobs that were already accepted keep their copy."""
        self._session.request("DELETE", path_of(self.id))


def npy_pieces(array: NDArray[Any]) -> list[memoryview]:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    return [header.getbuffer(), array.reshape(-1).view(np.uint8).data]


def send(session: Session, body: Body, name: str | None, options: Mapping[str, object]) -> Array:
    method, path = ("POST", "/arrays") if name is None else ("PUT", path_of(name))
    sized = {"Content-Length": str(sum(map(len, body)))} if isinstance(body, list) else {}
    return Array(session, session.request(method, path, options, body, sized))


def upload(
    session: Session,
    data: ArrayLike | os.PathLike[str],
    name: str | None,
    options: Mapping[str, object],
) -> Array:
    if isinstance(data, str | os.PathLike):
        with open(data, "rb") as file:
            return send(session, file, name, options)
    if isinstance(data, bytes):
        return send(session, data, name, options)
    if isinstance(data, list | tuple):
        raise TypeError("make the list a NumPy array first, which settles its dtype")
    return send(session, npy_pieces(as_array(data)), name, options)


def pass_on_warnings(array: Array, stacklevel: int) -> None:
    for text in array.description.get("warnings", []):
        warnings.warn(text, UploadWarning, stacklevel=stacklevel + 1)


def read_npy(response: http.client.HTTPResponse) -> NDArray[Any]:
    try:
        array: NDArray[Any] = npy.read_array(response, allow_pickle=False)
    except ValueError as error:  # how NumPy reports a stream that ends early
        raise http.client.HTTPException(str(error)) from None
    response.read()  # to the end, so that the connection can be used again
    return array


def download(
    session: Session, ref: str, offset: int | None = None, limit: int | None = None
) -> NDArray[Any]:
    query = {"format": "npy", "offset": offset, "limit": limit}
    array: NDArray[Any] = session.request("GET", path_of(ref) + "/data", query, read=read_npy)
    return array
