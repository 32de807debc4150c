"""A client for the clerkd GPU job server, with NumPy in and out.

>>> clerkd.Client().pair_match(numpy.array([0, 3, 2, 1]), k=1).count
4

Only the names in `__all__` are public; the modules that hold them may change.
"""

from ._arrays import Array
from ._client import Client, Kind
from ._codes import codes
from ._errors import Error, JobError, RequestError, UnreachableError, UploadWarning
from ._inputs import Input, Intermediate
from ._jobs import Job, Result
from ._kinds import (
    BingoResult,
    CountIfResult,
    JoinResult,
    PairMatchResult,
    QueryResult,
    ReduceByKeyResult,
    ScanResult,
    SetOpResult,
    SortResult,
)
from ._pipeline import Pipeline, PipelineResult, Step

__version__ = "1.1.0"

__all__ = [
    "Array",
    "BingoResult",
    "Client",
    "CountIfResult",
    "Error",
    "Input",
    "Intermediate",
    "Job",
    "JobError",
    "Kind",
    "JoinResult",
    "PairMatchResult",
    "Pipeline",
    "PipelineResult",
    "QueryResult",
    "ReduceByKeyResult",
    "RequestError",
    "Result",
    "ScanResult",
    "SetOpResult",
    "SortResult",
    "Step",
    "UnreachableError",
    "UploadWarning",
    "codes",
]
