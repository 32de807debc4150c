"""Each kind's fields and outputs, for type checkers and help(). The daemon does the checking.

A field left at None is not sent, so defaults are always the daemon's.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._codes import Codes, as_sides
from ._inputs import Input, as_side, as_table
from ._jobs import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

Integer: TypeAlias = "int | np.integer[Any]"
Integers = NDArray[np.int64]
Fields = dict[str, Any]
Op = Literal["sum", "min", "max", "product", "count", "mean"]
MatchOutput = Literal["count", "histogram", "pairs", "groups", "nearest", "top", "clusters"]


class Common(TypedDict, total=False):
    priority: int | None
    label: str | None
    device: str | None
    timeout_s: float | None
    repeat: int | None


def fields_of(arguments: Fields) -> Fields:
    """A job's fields, from the locals() of one of the functions below."""
    named = {name: value for name, value in arguments.items() if name != "common"}
    return {**named, **arguments["common"]}


class PairMatchResult(Result):
    count: int
    histogram: Integers
    i: Integers
    j: Integers
    distance: Integers
    similarity: NDArray[np.float64]
    group: Integers
    cluster: Integers
    size: Integers
    id_i: NDArray[Any]
    id_j: NDArray[Any]


def pair_match(
    values: Codes,
    other: Codes | None = None,
    *,
    metric: Literal["hamming", "tanimoto"] | None = None,
    top: Integer | None = None,
    max_distance: Integer | None = None,
    min_similarity: float | None = None,
    distance: Integer | None = None,
    k: Integer | None = None,
    output: MatchOutput | None = None,
    notation: Literal["hex", "binary", "decimal"] | None = None,
    max_pairs: Integer | None = None,
    ids: Input | None = None,
    other_ids: Input | None = None,
    algorithm: Literal["auto", "all_pairs", "transform", "multi_index"] | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Finds the nearest bit codes, or pairs and clusters of them, by Hamming or Tanimoto."""
    values, other = as_sides(values, other, notation)
    return fields_of(locals())


class BingoResult(Result):
    card: NDArray[Any]
    calls: Integers
    wins: Integers
    draws: Integers
    first_bingo: Integers
    expected: NDArray[np.float64]
    game_length: Integers
    winners: Integers
    mean_length: float
    length_percentiles: dict[str, int]
    tie_probability: float


def bingo(
    cards: Integer | None = None,
    *,
    own_cards: Input | None = None,
    balls: Literal[75, 90] | None = None,
    games: Integer | None = None,
    pattern: str | Sequence[str] | None = None,
    seed: Integer | None = None,
    draws: Input | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Plays 75-ball or 90-ball bingo: when cards win under one order, or how games go."""
    own_cards = as_table(own_cards)
    return fields_of(locals())


class ReduceByKeyResult(Result):
    keys: NDArray[Any]
    values: NDArray[Any]
    sum: NDArray[Any]
    min: NDArray[Any]
    max: NDArray[Any]
    product: NDArray[Any]
    count: Integers
    mean: NDArray[np.float64]


def reduce_by_key(
    keys: Input,
    values: Input | None = None,
    *,
    op: Op | Sequence[Op] | None = None,
    group: Literal["all", "runs"] | None = None,
    where: str | None = None,
    columns: Mapping[str, Input] | None = None,
    same_key: str | None = None,
    combine: str | None = None,
    skip_nan: bool | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Groups values by key and reduces each group. Several keys are {"columns": {name: array}}."""
    return fields_of(locals())


class CountIfResult(Result):
    count: int
    indices: Integers
    values: NDArray[Any]


def count_if(
    values: Input | None = None,
    *,
    where: str,
    columns: Mapping[str, Input] | None = None,
    output: Literal["count", "matches"] | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Counts the rows where an expression over x and the columns holds, and can list them."""
    return fields_of(locals())


class SetOpResult(Result):
    values: NDArray[Any]
    count_a: Integers
    count_b: Integers


def set_op(
    a: Input,
    b: Input,
    *,
    op: Literal["symmetric_difference", "union", "intersection", "difference"],
    repeats: bool | None = None,
    counts: bool | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Finds the values that are in one, either or both of two arrays."""
    return fields_of(locals())


class SortResult(Result):
    keys: NDArray[Any]
    values: NDArray[Any]


def sort(
    keys: Input,
    values: Input | None = None,
    *,
    descending: bool | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Sorts keys, and values with them. Equal keys keep their order."""
    return fields_of(locals())


class ScanResult(Result):
    values: NDArray[Any]


def scan(
    values: Input,
    *,
    op: Literal["sum", "min", "max", "product"] | None = None,
    exclusive: bool | None = None,
    init: float | np.number[Any] | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Running sums, products, minima or maxima."""
    return fields_of(locals())


class QueryResult(Result):
    """An array for each of `by`, and then for each of `select`."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> NDArray[Any]: ...


def query(
    table: Input,
    *,
    where: str | None = None,
    by: str | Sequence[str] | Mapping[str, str] | None = None,
    select: str | Sequence[str] | Mapping[str, str] | None = None,
    order_by: str | Sequence[str] | None = None,
    limit: Integer | None = None,
    per: str | Sequence[str] | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Filters a table, groups it, works out expressions and aggregates, and orders the answer."""
    table = as_table(table)
    return fields_of(locals())


class JoinResult(Result):
    """An array for each column of the joined table."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> NDArray[Any]: ...


def join(
    a: Input,
    b: Input,
    *,
    on: str | Sequence[str] | Mapping[str, str],
    how: Literal["inner", "left", "full", "semi", "anti"] | None = None,
    max_rows: Integer | None = None,
    **common: Unpack[Common],
) -> Fields:
    """Pairs the rows of two tables whose keys are equal."""
    on = [on] if isinstance(on, str) else on
    a = as_side(a, list(on))
    b = as_side(b, list(on.values() if isinstance(on, Mapping) else on))
    return fields_of(locals())


def pipeline(steps: Sequence[Mapping[str, Any]], **common: Unpack[Common]) -> Fields:
    """Runs steps, each a dict with its "kind", as one job. With no arguments, starts a Pipeline."""
    return fields_of(locals())
