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

from ._bodies import UNNAMED, body_of, pack
from ._download import fetch_npy
from ._errors import RequestError, UploadWarning
from ._exact import is_series
from ._frames import (
    Tabular,
    columns_of,
    has_arrow_interface,
    holds_bools,
    name_of,
    warn_of_index,
    write_stream,
)
from ._reference import Reference
from ._session import Body, Session


def path_of(ref: str) -> str:
    return "/arrays/" + quote(ref, safe="")


class Array(Tabular):
    """An array or table on the daemon. Give it, or `table["column"]`, to a job as an input."""

    def __init__(self, session: Session, description: dict[str, Any]) -> None:
        self._session = session
        self.description = description
        self.id: str = description["id"]
        self._reference = Reference.to(self.id, session, path_of(self.id), description)

    def __repr__(self) -> str:
        return f"<clerkd.Array {self.id}>"

    def __getitem__(self, column: str) -> str:
        if not isinstance(column, str):
            raise TypeError('name a column, as table["price"], or as table["2"] for the second')
        return self._reference.column(column)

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


def is_in_memory(data: Any) -> bool:
    return not isinstance(data, str | os.PathLike | bytes | list | tuple)


def wants_arrow(data: Any, options: Mapping[str, object]) -> bool:
    is_tabular = is_series(data) or bool(columns_of(data)) or has_arrow_interface(data)
    return is_tabular and options.get("format") == "arrow"


def send_file(
    session: Session, file: Any, name: str | None, options: Mapping[str, object], append: bool
) -> Array:
    if isinstance(file, list | tuple):
        raise TypeError(
            "make the list a NumPy array first, which settles its dtype; "
            "clerkd.codes() does so for bit codes"
        )
    if isinstance(file, bytes):
        return send(session, file, name, options, append)
    with open(file, "rb") as opened:
        return send(session, opened, name, options, append)


def upload(session: Session, data: Any, name: str | None, options: Mapping[str, object]) -> Array:
    if not is_in_memory(data):
        return send_file(session, data, name, options, append=False)
    packed = write_stream(data, UNNAMED) if wants_arrow(data, options) else pack(data)
    if isinstance(packed, np.ndarray) and len(columns_of(data)) > 1:
        text = 'this frame is stored as a 2-D array of codes; format="arrow" makes it a table'
        warnings.warn(text, UploadWarning, stacklevel=3)
    body, needed = body_of(packed)
    return send(session, body, name, {**needed, **options}, append=False)


def first_column(session: Session, name: str) -> dict[str, Any]:
    """Its name and dtype. Empty if the name is free."""
    with contextlib.suppress(RequestError):
        array = session.request("GET", path_of(name))
        return dict(
            array["columns"][0] if "columns" in array else array | {"name": array["column"]}
        )
    return {}


def append(session: Session, data: Any, name: str, options: Mapping[str, object]) -> Array:
    """Columns match by name and type, so whatever has names travels with them, as a table."""
    if not is_in_memory(data):
        return send_file(session, data, name, options, append=True)
    is_frame = bool(columns_of(data))
    is_bools = holds_bools(data)
    is_nameless = (
        not is_frame and not name_of(data) and (is_series(data) or has_arrow_interface(data))
    )
    target = first_column(session, name) if is_nameless or is_bools else {}
    unnamed = target.get("name") or UNNAMED
    if is_frame:
        warn_of_index(data)
    as_table = is_frame or name_of(data) or wants_arrow(data, options)
    body, needed = body_of(write_stream(data, unnamed) if as_table else pack(data, unnamed))
    if is_bools:  # of which an upload may have made bytes
        needed["dtype"] = "uint8" if target.get("dtype") == "uint8" else "bool"
    return send(session, body, name, {**needed, **options}, append=True)


def pass_on_warnings(array: Array, stacklevel: int) -> None:
    for text in array.description.get("warnings", []):
        warnings.warn(text, UploadWarning, stacklevel=stacklevel + 1)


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
        return fetch_npy(session, path + "/data", rows)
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
