from __future__ import annotations

from typing import Any


class Error(Exception):
    """The base of this package's errors. `code` and `field` are the daemon's own."""

    def __init__(self, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}
        self.code: str | None = self.details.get("code")
        self.field: str | None = self.details.get("field")


class RequestError(Error):
    """The daemon refused a request, with the HTTP `status`."""

    status: int


class MissingValuesError(RequestError, TypeError):
    """A job was given missing values that its kind has no meaning for.

    It is a TypeError because programs catch that: the package once refused such data itself.
    """


class JobError(Error):
    """The job `job_id` failed or was cancelled."""

    job_id: int


class UnreachableError(Error, ConnectionError):
    """No daemon answered, or it stayed too busy, for as long as the client would try."""


class UploadWarning(UserWarning):
    """The daemon had to guess how to read a file."""
