"""The name of an array or a job, which knows the daemon that gave it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ._errors import RequestError
from ._session import Session


class Origin(NamedTuple):
    url: str
    path: str
    created_at: str

    def is_behind(self, session: Session) -> bool:
        """One daemon may have several URLs, but no other made this id in the same instant."""
        if session.url == self.url:
            return True
        try:
            return bool(session.request("GET", self.path)["created_at"] == self.created_at)
        except RequestError as error:
            if error.status != 404:
                raise
            return False


class Reference(str):
    """Its class keeps it from passing for text in a list."""

    origin: Origin

    @classmethod
    def to(cls, name: str, session: Session, path: str, record: Mapping[str, Any]) -> Reference:
        reference = cls(name)
        reference.origin = Origin(session.url, path, record["created_at"])
        return reference

    def column(self, name: str) -> Reference:
        reference = Reference(f"{self}:{name}")
        reference.origin = self.origin
        return reference

    def on(self, session: Session) -> str:
        """Every daemon counts its ids from 1, so another's would name the wrong data here."""
        if not self.origin.is_behind(session):
            raise ValueError(
                f"{self} is on {self.origin.url}, not on {session.url}; download it first"
            )
        return str(self)
