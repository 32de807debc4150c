"""HTTP with retries. Safe to share between threads, and to inherit through a fork.

Every request that the package makes is safe to repeat: jobs and appends carry an idempotency key,
and a repeated upload at worst leaves an unused copy. So a broken connection or a busy daemon is
tried again, for `retry_s` from the first failure. The exception is a daemon that has never accepted
a connection, which is more likely a wrong address than a restart.
"""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import math
import os
import random
import selectors
import ssl
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

from ._errors import MissingValuesError, RequestError, UnreachableError

T = TypeVar("T")
Body = bytes | list[memoryview] | io.BufferedReader | None

BUSY = (429, 502, 503, 504)
BLOCK_BYTES = 1 << 20
CONNECT_TIMEOUT_S = 10
SILENCE_TIMEOUT_S = 600  # the daemon says nothing while it finishes a very large upload
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.05, 2.0


class Setback(Exception):
    """A failure that may pass. The daemon can ask for a pause before the next try.

    If the try `gained` something that the next will keep, the time for retries starts anew.
    """

    def __init__(
        self,
        cause: str,
        details: dict[str, Any] | None = None,
        pause_s: float = 0,
        gained: bool = False,
    ):
        super().__init__(cause)
        self.details = details
        self.pause_s = pause_s
        self.gained = gained


def read_json(response: http.client.HTTPResponse) -> Any:
    body = response.read()
    return json.loads(body) if body else None


def retry_after(response: http.client.HTTPResponse) -> float:
    text = response.getheader("Retry-After", "").strip()
    if date := parsedate_tz(text):
        return mktime_tz(date) - time.time()
    return int(text) if text.isdecimal() else 0


def has_hung_up(connection: http.client.HTTPConnection) -> bool:
    """The daemon closes idle connections, which makes them readable."""
    with selectors.DefaultSelector() as selector:
        if connection.sock:
            selector.register(connection.sock, selectors.EVENT_READ)
            return bool(selector.select(0))
    return True


def close_all(idle: dict[int, list[http.client.HTTPConnection]]) -> None:
    for connection in idle.pop(os.getpid(), []):
        connection.close()


class Session:
    def __init__(self, url: str, token: str | None, ca_file: str | None, retry_s: float) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is no daemon's URL; write it as http://HOST:PORT")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of ASCII")
        self._host, self._prefix = parts.netloc, parts.path
        self._tls = ssl.create_default_context(cafile=ca_file) if parts.scheme == "https" else None
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._retry_s = retry_s
        self._has_connected = False
        self._idle: dict[int, list[http.client.HTTPConnection]] = {}  # by process
        weakref.finalize(self, close_all, self._idle)

    def close(self) -> None:
        close_all(self._idle)

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: Body = None,
        headers: Mapping[str, str] | None = None,
        read: Callable[[http.client.HTTPResponse], Any] = read_json,
    ) -> Any:
        """What `read` makes of the answer. After a broken transfer it is called again, and may have
        changed `headers` for that.
        """
        given = {name: value for name, value in (query or {}).items() if value is not None}
        target = self._prefix + path + (f"?{urlencode(given)}" if given else "")
        deadline, pause_s = None, FIRST_PAUSE_S
        while True:
            try:
                return self._attempt(method, target, body, headers or {}, read)
            except RequestError as error:
                if deadline and method == "DELETE" and error.status == 404:
                    return None  # the try whose answer was lost has done it
                raise
            except Setback as setback:
                if setback.gained:
                    deadline, pause_s = None, FIRST_PAUSE_S
                deadline = deadline or time.monotonic() + self._retry_s
                wait_s = max(setback.pause_s, pause_s * random.uniform(0.5, 1))
                if not (self._has_connected and time.monotonic() + wait_s < deadline) or (
                    isinstance(body, io.BufferedReader) and not body.seekable()
                ):
                    message = f"{method} {self.url}{path}: {setback}"
                    raise UnreachableError(message, setback.details) from None
            if isinstance(body, io.BufferedReader):
                body.seek(0)
            time.sleep(wait_s)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def pages(self, name: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
        """Every item of a paged list."""
        cursor = None
        while True:
            page = self.request("GET", f"/{name}", {**query, "cursor": cursor})
            yield from page[name]
            if (cursor := page["next"]) is None:
                return

    def _take_connection(self) -> http.client.HTTPConnection:
        with contextlib.suppress(LookupError):
            connection = self._idle[os.getpid()].pop()
            if has_hung_up(connection):
                connection.close()
            return connection
        if self._tls:
            return http.client.HTTPSConnection(self._host, context=self._tls, blocksize=BLOCK_BYTES)
        return http.client.HTTPConnection(self._host, blocksize=BLOCK_BYTES)

    def _connect(self, connection: http.client.HTTPConnection) -> None:
        connection.timeout = CONNECT_TIMEOUT_S
        try:
            connection.connect()
        except ConnectionRefusedError:
            raise Setback("nothing listens there; start clerkd, or set CLERKD_URL") from None
        connection.sock.settimeout(SILENCE_TIMEOUT_S)
        self._has_connected = True

    def _attempt(
        self,
        method: str,
        target: str,
        body: Body,
        headers: Mapping[str, str],
        read: Callable[[http.client.HTTPResponse], T],
    ) -> T:
        connection = self._take_connection()
        try:
            answer = read(self._exchange(connection, method, target, body, headers))
        except BaseException as error:
            connection.close()
            if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
                raise UnreachableError(f"{self.url} does not answer as clerkd does") from None
            if isinstance(error, OSError | http.client.HTTPException):
                raise Setback(str(error) or type(error).__name__) from None
            raise
        self._idle.setdefault(os.getpid(), []).append(connection)
        return answer

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        target: str,
        body: Body,
        headers: Mapping[str, str],
    ) -> http.client.HTTPResponse:
        if not connection.sock:
            self._connect(connection)
        # A daemon that refuses a body may hang up before it has all been sent, and still say why.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.request(method, target, body, {**self._headers, **headers})
        response = connection.getresponse()
        if response.status < 300:
            return response
        try:
            details = dict(read_json(response)["error"])
            message = details["message"]
        except (ValueError, LookupError, TypeError):
            details, message = None, f"HTTP {response.status}, not from clerkd; check the URL"
        if response.status in BUSY or details is None:
            pause_s = retry_after(response) if response.status in BUSY else math.inf
            raise Setback(message, details, pause_s)
        error_type = MissingValuesError if " has no value in " in message else RequestError
        error = error_type(message, details)
        error.status = response.status
        raise error
