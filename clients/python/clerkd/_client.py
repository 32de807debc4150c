from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, ParamSpec, TypeVar

from numpy.typing import ArrayLike, NDArray

from . import _arrays, _kinds
from ._arrays import Array
from ._jobs import Job, Result, Status, post_jobs, submit_job
from ._pipeline import Pipeline
from ._session import Session

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

DEFAULT_URL = "http://127.0.0.1:8470"


class Kind(Generic[P, R]):
    """One kind of job. Call it for the result, or its `submit` for a handle."""

    def __init__(
        self, session: Session, fields: Callable[P, _kinds.Fields], result_type: type[R]
    ) -> None:
        functools.update_wrapper(self, fields)
        self._session = session
        self._fields = fields
        self._result_type = result_type

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.submit(*args, **kwargs).result()

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> Job[R]:
        """Returns as soon as the daemon has the job on disk."""
        fields = self._fields(*args, **kwargs)
        return submit_job(self._session, self._fields.__name__, fields, self._result_type)


class Client:
    """A daemon's jobs and arrays. Threads may share one.

    `url`, `token` and `ca_file` default to CLERKD_URL, CLERKD_TOKEN and CLERKD_CA_FILE. A daemon
    that is busy or restarting is tried again for `retry_s` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        retry_s: float = 60,
    ) -> None:
        self._session = session = Session(
            url or os.environ.get("CLERKD_URL") or DEFAULT_URL,
            (os.environ.get("CLERKD_TOKEN", "") if token is None else token).strip(),
            os.fspath(ca_file) if ca_file else os.environ.get("CLERKD_CA_FILE") or None,
            retry_s,
        )
        self.url = session.url
        self.pair_match = Kind(session, _kinds.pair_match, _kinds.PairMatchResult)
        self.bingo = Kind(session, _kinds.bingo, _kinds.BingoResult)
        self.reduce_by_key = Kind(session, _kinds.reduce_by_key, _kinds.ReduceByKeyResult)
        self.count_if = Kind(session, _kinds.count_if, _kinds.CountIfResult)
        self.set_op = Kind(session, _kinds.set_op, _kinds.SetOpResult)
        self.sort = Kind(session, _kinds.sort, _kinds.SortResult)
        self.scan = Kind(session, _kinds.scan, _kinds.ScanResult)

    def __repr__(self) -> str:
        return f"<clerkd.Client {self.url}>"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections. Jobs go on."""
        self._session.close()

    def pipeline(self) -> Pipeline:
        """An empty pipeline: call kinds on it as on a client, and then its `run`."""
        return Pipeline(self._session)

    def run(self, kind: str, **fields: Any) -> Result:
        """Runs a job of any kind, also one newer than this package."""
        return self.submit(kind, **fields).result()

    def submit(self, kind: str, **fields: Any) -> Job[Result]:
        """As `run`, without waiting."""
        return submit_job(self._session, kind, fields, Result)

    def submit_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job[Result]]:
        """Posts jobs, each with its "kind", together: all are accepted or none."""
        records = post_jobs(self._session, list(jobs))
        return [Job(self._session, record, Result) for record in records]

    def job(self, job_id: int) -> Job[Result]:
        return Job(self._session, self._session.request("GET", f"/jobs/{job_id:d}"), Result)

    def jobs(
        self, *, status: Status | None = None, kind: str | None = None, label: str | None = None
    ) -> Iterator[Job[Result]]:
        """All the jobs that match, newest first, fetched a page at a time."""
        for record in self._session.pages("jobs", {"status": status, "kind": kind, "label": label}):
            yield Job(self._session, record, Result)

    def upload(
        self,
        data: ArrayLike | os.PathLike[str],
        name: str | None = None,
        *,
        dtype: str | Mapping[str, str] | None = None,
        **options: str | int | bool,
    ) -> Array:
        """Stores an array, a file by its path, or a file's bytes, for many jobs to use.

        `dtype`, for all columns or by column, and options such as `header` and `delimiter`
        overrule the daemon's guesses.
        """
        dtypes: Mapping[str, object] = (
            {f"dtype.{column}": chosen for column, chosen in dtype.items()}
            if isinstance(dtype, Mapping)
            else {"dtype": dtype}
        )
        array = _arrays.upload(self._session, data, name, {**dtypes, **options})
        _arrays.pass_on_warnings(array, stacklevel=2)
        return array

    def download(
        self, array: Array | str, *, offset: int | None = None, limit: int | None = None
    ) -> NDArray[Any]:
        """An array, a table's column or a job's output, or `limit` of its rows from `offset`."""
        ref = array.id if isinstance(array, Array) else array
        return _arrays.download(self._session, ref, offset, limit)

    def array(self, ref: str) -> Array:
        """A stored array or table, by its name or id."""
        return Array(self._session, self._session.request("GET", _arrays.path_of(ref)))

    def arrays(self) -> Iterator[Array]:
        """All the uploads, newest first."""
        for description in self._session.pages("arrays", {}):
            yield Array(self._session, description)

    def devices(self) -> list[dict[str, Any]]:
        return list(self._session.request("GET", "/devices")["devices"])

    def kinds(self) -> list[dict[str, Any]]:
        """The daemon's kinds of job, with their fields and examples."""
        return list(self._session.request("GET", "/kinds")["kinds"])
