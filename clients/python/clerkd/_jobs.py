"""Handles for jobs, and their results."""

from __future__ import annotations

import contextlib
import json
import math
import time
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from ._arrays import download, fetch_streams, with_mask
from ._errors import JobError
from ._frames import Tabular
from ._inputs import SPELLED_NUMBERS, Inputs, Outputs
from ._reference import Reference
from ._session import Session

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
R = TypeVar("R", bound="Result")
R_co = TypeVar("R_co", bound="Result", covariant=True)

LONGEST_WAIT_S = 30  # under the idle limit of most proxies


def post_jobs(session: Session, jobs: object) -> Any:
    """The record of one job, or the records of a list of them."""
    with contextlib.closing(Inputs(session)) as inputs:
        if isinstance(jobs, list):
            encoded = [inputs.encode_job(job, place) for place, job in enumerate(jobs)]
        else:
            encoded = inputs.encode(jobs)
        key = {"Idempotency-Key": uuid.uuid4().hex}
        answer = session.request("POST", "/jobs", body=json.dumps(encoded).encode(), headers=key)
        inputs.hand_over(answer if isinstance(jobs, list) else [answer])
        return answer


def job_of(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"kind": kind, **{name: value for name, value in fields.items() if value is not None}}


def submit_job(session: Session, kind: str, fields: dict[str, Any], result_type: type[R]) -> Job[R]:
    return Job(session, post_jobs(session, job_of(kind, fields)), result_type)


class Job(Outputs, Generic[R_co]):
    """A job on the daemon. `record` is the daemon's description of it, as last fetched."""

    def __init__(self, session: Session, record: dict[str, Any], result_type: type[R_co]) -> None:
        self._session = session
        self._result_type = result_type
        self.record = record
        self.id: int = record["id"]
        self._reference = Reference.to(f"job_{self.id}", session, f"/jobs/{self.id}", record)

    def __repr__(self) -> str:
        return f"<clerkd.Job {self.id} {self.record['kind']} {self.status}>"

    @property
    def status(self) -> Status:
        """As last fetched; `done` and `wait` fetch it anew."""
        status: Status = self.record["status"]
        return status

    def output(self, name: str) -> str:
        """Names an output as the input of another job, which then waits for this one."""
        return self._reference.column(name)

    def done(self) -> bool:
        """Whether the job has ended, one way or another."""
        return self.wait(0)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until the job ends, or for `timeout` seconds, and tells whether it has ended."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while not self._has_ended():
            seconds = min(max(deadline - time.monotonic(), 0), LONGEST_WAIT_S)
            query = {"wait": f"{seconds:.3f}"}
            self.record = self._session.request("GET", f"/jobs/{self.id}", query)
            if time.monotonic() >= deadline:
                break
        return self._has_ended()

    def result(self, timeout: float | None = None) -> R_co:
        """Waits for the result. Raises JobError, or TimeoutError while the job goes on."""
        if not self.wait(timeout):
            raise TimeoutError(f"job {self.id} is still {self.status}")
        if self.status == "succeeded":
            return self._result_type(self)
        details = self.record["error"] or {"code": "cancelled", "message": "it was cancelled"}
        error = JobError(f"job {self.id}: {details['message']}", details)
        error.job_id = self.id
        raise error

    def cancel(self) -> None:
        """Does nothing to a job that has ended."""
        self.record = self._session.request("POST", f"/jobs/{self.id}/cancel")

    def delete(self) -> None:
        """Removes a job that has ended, with its outputs."""
        self._session.request("DELETE", f"/jobs/{self.id}")

    def _has_ended(self) -> bool:
        return self.status not in ("queued", "running")


class Result(Outputs, Tabular):
    """A job's outputs, as attributes or by name. Each array is downloaded when first used.

    It is no Mapping, because `keys` and `values` are outputs.
    """

    def __init__(self, job: Job[Result]) -> None:
        self.job = job
        self._session, self._reference = job._session, job._reference
        self._outputs: dict[str, Any] = job.record["result"]
        self._fetched: dict[str, Any] = {}

    def __repr__(self) -> str:
        shown = (
            f"{name}={value['dtype']}{value['shape']}" if is_array(value) else f"{name}={value}"
            for name, value in self._outputs.items()
        )
        return f"<clerkd.{type(self).__name__} of job {self.job.id}: {', '.join(shown)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __getitem__(self, name: str) -> Any:
        if name not in self._fetched:
            self._fetched[name] = self._fetch(self._outputs[name])
        return self._fetched[name]

    def to_dict(self) -> dict[str, Any]:
        """All the outputs, downloaded."""
        return {name: self[name] for name in self}

    if not TYPE_CHECKING:  # so that a checker knows only the outputs that each kind declares

        def __getattr__(self, name):
            outputs = vars(self).get("_outputs", {})
            if name not in outputs:
                raise AttributeError(f"this result has no {name}; it has {', '.join(outputs)}")
            return self[name]

    def _streams(self, names: tuple[str, ...]) -> list[bytes]:
        if not any(map(is_array, self._outputs.values())):
            raise ValueError(f"this result has no arrays, only {', '.join(self)}; use to_dict()")
        return fetch_streams(self._session, self._reference, names)

    def _fetch(self, output: Any) -> Any:
        if not is_array(output):
            return float(output) if output in SPELLED_NUMBERS else output
        if "data" in output and "int" in output["dtype"]:
            if None in output["data"] and len(output["shape"]) == 1:
                return with_mask(output["data"], output["dtype"])
            return np.array(output["data"], output["dtype"]).reshape(output["shape"])
        return download(self._session, output["id"])


def is_array(output: object) -> bool:
    return isinstance(output, dict) and "id" in output and "dtype" in output
