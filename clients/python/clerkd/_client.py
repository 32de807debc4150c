from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar, overload

from numpy.typing import ArrayLike, NDArray

from . import _arrays, _kinds
from ._arrays import Array
from ._inputs import HasArrowStream
from ._jobs import Job, Result, Status, job_of, post_jobs, submit_job
from ._pipeline import Pipeline, PipelineResult
from ._reference import Reference
from ._session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

Data: TypeAlias = "ArrayLike | HasArrowStream | os.PathLike[str]"
DEFAULT_URL = "http://127.0.0.1:8470"


def dtype_options(dtype: str | Mapping[str, str] | None) -> dict[str, object]:
    if isinstance(dtype, Mapping):
        return {f"dtype.{column}": chosen for column, chosen in dtype.items()}
    return {} if dtype is None else {"dtype": dtype}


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


class PipelineKind:
    """A kind like the others when it is given `steps`. Without them it starts a Pipeline."""

    def __init__(self, client: Client) -> None:
        functools.update_wrapper(self, _kinds.pipeline)
        self._session = client._session
        kinds = (each for each in vars(client).values() if isinstance(each, Kind))
        self._result_types = {kind._fields.__name__: kind._result_type for kind in kinds}

    @overload
    def __call__(self) -> Pipeline: ...

    @overload
    def __call__(
        self, steps: Sequence[Mapping[str, Any]], **common: Unpack[_kinds.Common]
    ) -> PipelineResult: ...

    def __call__(self, *args: Any, **kwargs: Any) -> Pipeline | PipelineResult:
        return self.submit(*args, **kwargs).result() if args or kwargs else Pipeline(self._session)

    def submit(
        self, steps: Sequence[Mapping[str, Any]], **common: Unpack[_kinds.Common]
    ) -> Job[Any]:
        """Returns as soon as the daemon has the job on disk. Its result is the last step's."""
        record = post_jobs(self._session, job_of("pipeline", _kinds.pipeline(steps, **common)))
        return Job(self._session, record, self._result_types.get(steps[-1]["kind"], Result))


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
        self.query = Kind(session, _kinds.query, _kinds.QueryResult)
        self.join = Kind(session, _kinds.join, _kinds.JoinResult)
        self.pipeline = PipelineKind(self)

    def __repr__(self) -> str:
        return f"<clerkd.Client {self.url}>"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections. Jobs go on."""
        self._session.close()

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
        data: Data,
        name: str | None = None,
        *,
        dtype: str | Mapping[str, str] | None = None,
        **options: str | int | bool,
    ) -> Array:
        """Stores an array, a data frame, a file by its path, or a file's bytes, for many jobs.

        `dtype`, for all columns or by column, and options such as `header`, `delimiter` and
        `dates` overrule the daemon's guesses.
        """
        array = _arrays.upload(self._session, data, name, {**dtype_options(dtype), **options})
        _arrays.pass_on_warnings(array, stacklevel=2)
        return array

    def append(
        self,
        name: str,
        data: Data,
        *,
        dtype: str | Mapping[str, str] | None = None,
        **options: str | int | bool,
    ) -> Array:
        """Adds rows, in any form that `upload` takes, after those of `name`, which may be new.

        Gives the longer array, to which the name has moved. A retry never adds the rows twice.
        """
        if not isinstance(name, str):
            raise TypeError("give the array's name first, and then the rows")
        given = {**dtype_options(dtype), **options}
        array = _arrays.append(self._session, data, name, given)
        _arrays.pass_on_warnings(array, stacklevel=2)
        return array

    def download(
        self, array: Array | str, *, offset: int | None = None, limit: int | None = None
    ) -> NDArray[Any]:
        """An array, a table's column or a job's output, or `limit` of its rows from `offset`.

        Integers, bools and texts with missing values come as a masked array.
        """
        ref = array._reference if isinstance(array, Array) else array
        if isinstance(ref, Reference):
            ref = ref.on(self._session)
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
