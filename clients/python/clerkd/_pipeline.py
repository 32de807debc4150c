"""Pipelines: calls that are noted as steps, and then run as one job."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec

from . import _kinds
from ._inputs import Intermediate
from ._jobs import Job, Result, submit_job
from ._session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")


class Step(Intermediate):
    """A step of a pipeline. Give later ones `step["output"]`, or the step if it has only one."""

    def __init__(self, kind: str, fields: _kinds.Fields) -> None:
        super().__init__(self, None)
        self._kind = kind
        self._fields = fields

    def __repr__(self) -> str:
        return f"<clerkd.Step {self._kind}>"

    def __getitem__(self, output: str) -> Intermediate:
        if not isinstance(output, str):
            raise TypeError('name an output, as step["values"]; a step has no rows until it runs')
        return Intermediate(self, output)


class PipelineResult(Result):
    """The outputs of the last step."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Pipeline:
    """Jobs whose outputs stay on the device. Each kind is a method that adds a step.

    Nothing is sent, and no array is read, until `run` or `submit`.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._steps: list[Step] = []
        self.pair_match = self._adder(_kinds.pair_match)
        self.bingo = self._adder(_kinds.bingo)
        self.reduce_by_key = self._adder(_kinds.reduce_by_key)
        self.count_if = self._adder(_kinds.count_if)
        self.set_op = self._adder(_kinds.set_op)
        self.sort = self._adder(_kinds.sort)
        self.scan = self._adder(_kinds.scan)
        self.query = self._adder(_kinds.query)
        self.join = self._adder(_kinds.join)

    def __repr__(self) -> str:
        return f"<clerkd.Pipeline [{', '.join(step._kind for step in self._steps)}]>"

    def add(self, kind: str, **fields: Any) -> Step:
        """Adds a step of any kind, also one newer than this package."""
        given = {name: value for name, value in fields.items() if value is not None}
        if common := sorted(given.keys() & _kinds.Common.__annotations__.keys()):
            raise TypeError(f"{common[0]} is for the whole pipeline; give it to run() or submit()")
        for value in leaves(given):
            if isinstance(value, Intermediate) and value.step not in self._steps:
                raise value.misplaced()
        self._steps.append(Step(kind, given))
        return self._steps[-1]

    def run(self, **common: Unpack[_kinds.Common]) -> PipelineResult:
        """Runs the steps, and gives the last one's result."""
        return self.submit(**common).result()

    def submit(self, **common: Unpack[_kinds.Common]) -> Job[PipelineResult]:
        """As `run`, without waiting."""
        names = name_steps(self._steps)
        steps = [
            {"name": names[step], "kind": step._kind, **with_references(step._fields, names)}
            for step in self._steps
        ]
        return submit_job(self._session, "pipeline", {"steps": steps, **common}, PipelineResult)

    def _adder(self, fields: Callable[P, _kinds.Fields]) -> Callable[P, Step]:
        @functools.wraps(fields)
        def add_step(*args: P.args, **kwargs: P.kwargs) -> Step:
            return self.add(fields.__name__, **fields(*args, **kwargs))

        return add_step


def leaves(value: object) -> Iterator[object]:
    """The values in nested dicts, which is where a step's inputs stand."""
    if isinstance(value, Mapping):
        for item in value.values():
            yield from leaves(item)
    else:
        yield value


def name_steps(steps: list[Step]) -> dict[object, str]:
    """A step's name would hide a stored array's, so each differs from all that the steps use."""
    values = (value for step in steps for value in leaves(step._fields))
    used = {value.partition(":")[0] for value in values if isinstance(value, str)}
    names: dict[object, str] = {}
    for place, step in enumerate(steps):
        name = f"{step._kind}_{place}"
        while name in used:
            name += "_"
        names[step] = step._fields.get("name", name)
    return names


def with_references(value: Any, names: Mapping[object, str]) -> Any:
    if isinstance(value, Mapping):
        return {name: with_references(item, names) for name, item in value.items()}
    if not isinstance(value, Intermediate):
        return value
    return names[value.step] + ("" if value.output is None else f":{value.output}")
