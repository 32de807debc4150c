"""Arrays on the daemon: storing them, appending to them and fetching them."""

from __future__ import annotations

import contextlib
import http.client
import os
import uuid
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from ._bodies import UNNAMED, body_of, npy, pack
from ._errors import RequestError, UploadWarning
from ._exact import is_series
from ._frames import Tabular, columns_of, has_arrow_interface, write_stream
from ._session import Body, Session


def path_of(ref: str) -> str:
    return "/arrays/" + quote(ref, safe="")


class Reference(str):
    """Names an array on the daemon. Its class keeps it from passing for text in a list."""


class Array(Tabular):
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

    def _streams(self, names: tuple[str, ...]) -> list[bytes]:
        return fetch_streams(self._session, self.id, names)


def send(
    session: Session, body: Body, name: str | None, options: Mapping[str, object], append: bool
) -> Array:
    method, path = ("POST", "/arrays") if name is None else ("PUT", path_of(name))
    headers = {"Content-Length": str(sum(map(len, body)))} if isinstance(body, list) else {}
    if append:
        method, path = "POST", path + "/append"
        headers["Idempotency-Key"] = uuid.uuid4().hex
    return Array(session, session.request(method, path, options, body, headers))


def first_column(session: Session, name: str) -> str:
    """What to call a series without a name, so that it can be appended to `name`."""
    with contextlib.suppress(RequestError):  # the name may be new
        description = session.request("GET", path_of(name))
        columns = description.get("columns")
        return str(columns[0]["name"] if columns else description["column"] or UNNAMED)
    return UNNAMED


def upload(
    session: Session,
    data: Any,
    name: str | None,
    options: Mapping[str, object],
    append: bool = False,
) -> Array:
    if isinstance(data, str | os.PathLike):
        with open(data, "rb") as file:
            return send(session, file, name, options, append)
    if isinstance(data, bytes):
        return send(session, data, name, options, append)
    if isinstance(data, list | tuple):
        raise TypeError("make the list a NumPy array first, which settles its dtype")
    columns = columns_of(data)
    is_tabular = is_series(data) or columns or has_arrow_interface(data)
    may_lack_name = append and is_tabular and not columns
    unnamed = first_column(session, name) if name and may_lack_name else UNNAMED
    wants_arrow = is_tabular and options.get("format") == "arrow"
    packed = write_stream(data, unnamed) if wants_arrow else pack(data, unnamed)
    if isinstance(packed, np.ndarray) and len(columns) > 1:
        text = 'this frame is stored as a 2-D array of codes; format="arrow" makes it a table'
        warnings.warn(text, UploadWarning, stacklevel=3)
    body, needed = body_of(packed)
    return send(session, body, name, {**needed, **options}, append)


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


def with_mask(items: list[Any], dtype: str) -> NDArray[Any]:
    """From JSON's list of integers, bools or texts, in which None is a missing value."""
    blank = "" if dtype == "text" else 0
    filled = [blank if item is None else item for item in items]
    values = np.array(filled, str if dtype == "text" else dtype)
    masked: Any = np.ma.MaskedArray  # which has no types
    array: NDArray[Any] = masked(values, [item is None for item in items])
    return array


def download(
    session: Session, ref: str, offset: int | None = None, limit: int | None = None
) -> NDArray[Any]:
    path, rows = path_of(ref), {"offset": offset, "limit": limit}
    try:
        query = {"format": "npy", **rows}
        array: NDArray[Any] = session.request("GET", path + "/data", query, read=read_npy)
        return array
    except RequestError as error:
        if error.status != 400 or error.field in rows:
            raise
        description = session.request("GET", path)
        columns = description.get("columns", [description])
        if len(columns) > 1:
            error.args = (f"{error}; or use to_pandas(), to_polars() or to_arrow()",)
        if len(columns) != 1 or not columns[0]["missing"] or len(columns[0]["shape"]) > 1:
            raise
    items = session.request("GET", path + "/data", rows)
    return with_mask(items if isinstance(items, list) else items.popitem()[1], columns[0]["dtype"])


def fetch_streams(session: Session, table: str, names: tuple[str, ...]) -> list[bytes]:
    paths = [path_of(f"{table}:{name}") for name in names] or [path_of(table)]
    query, read = {"format": "arrow"}, http.client.HTTPResponse.read
    return [session.request("GET", path + "/data", query, read=read) for path in paths]
