"""What reduce_by_key means, shown on small jobs. Large ones have their own file."""

import numpy as np
import pytest
from answers import assert_same
from folds import OPS, assert_outcome, awkward_arrays, grouped
from harness import DTYPES, typed
from hypothesis import given, settings
from hypothesis import strategies as st

KIND = "reduce_by_key"


def random(n, low, high, dtype, seed=1):
    return {"random": {"n": n, "min": low, "max": high, "dtype": dtype, "seed": seed}}


OCLGRIND_JOBS = [
    {"kind": KIND, "keys": [3, 1, 3, 2, 1], "values": [1, 2, 3, 4, 5], "op": OPS, "where": "x > 1"},
    {
        "kind": KIND,
        "keys": random(3700, 0, 1, "int32"),
        "values": random(3700, 0, 9, "int32"),
        "group": "runs",
    },
    {"kind": KIND, "keys": random(1100, 0, 50, "int32"), "op": "count", "same_key": "a < b"},
    {
        "kind": KIND,
        "keys": {"columns": {"a": random(1100, 0, 3, "int8"), "b": [0.5, 2.5] * 550}},
        "op": "count",
    },
]


def lists(daemon, **fields):
    return {name: array.tolist() for name, array in daemon.run(KIND, **fields).items()}


@st.composite
def small_jobs(draw):
    size = draw(st.integers(0, 16))
    keys = {name: draw(awkward_arrays(DTYPES, size)) for name in "abc"[: draw(st.integers(1, 3))]}
    ops = draw(st.lists(st.sampled_from(OPS), min_size=1, max_size=3, unique=True))
    options = {"group": draw(st.sampled_from(["all", "runs"])), "skip_nan": draw(st.booleans())}
    return keys, draw(awkward_arrays(DTYPES, size)), ops, options


@settings(max_examples=50)
@given(st.lists(small_jobs(), min_size=1, max_size=6))
def test_small_jobs_of_any_type_and_op_share_a_batch(server, cases):
    records = server.jobs(
        [
            {
                "kind": KIND,
                "keys": {"columns": {name: typed(key) for name, key in keys.items()}},
                "values": typed(values),
                "op": ops,
                **options,
            }
            for keys, values, ops, options in cases
        ]
    )
    for record, (keys, values, ops, options) in zip(records, cases):
        assert_outcome(server, record, grouped, keys, values, ops, **options)


@pytest.mark.parametrize("size", [65, 777, 1024])
def test_longer_small_jobs_sort_stably(clerkd, rng, size):
    keys, values = rng.integers(-90, 90, size), rng.normal(size=size) + 9
    expected = grouped({"keys": keys}, values, OPS)
    assert_same(clerkd.run(KIND, keys=keys, values=values, op=OPS), expected)
    first = clerkd.run(KIND, keys=keys, values=np.arange(size), where="x % 3", combine="a")
    kept = np.flatnonzero(np.arange(size) % 3)
    distinct, places = np.unique(keys[kept], return_index=True)
    assert_same(first, {"keys": distinct, "values": kept[places]})


@pytest.mark.parametrize(
    ("values", "op", "expected"),
    [
        ({"dtype": "int32", "data": [-(2**31)] * 2}, "sum", -(2**32)),
        ([2**63 - 1, 2**63 - 1, -(2**63), -(2**63)], "sum", -2),
        ([2**63 - 1, 1], "sum", None),
        ([-(2**63), -1], "sum", None),
        ([2**63, 2**63 - 1], "sum", 2**64 - 1),
        ([2**63, 2**63], "sum", None),
        ([2**63, 2**63], "mean", 2.0**63),
        ([-(2**63)] * 3, "mean", -(2.0**63)),
        ([2**62, -2], "product", -(2**63)),
        ([2**62, 2], "product", None),
        ([2**62, 2, -1], "product", -(2**63)),
        ([2**40, 2**40, 0], "product", 0),
        ([2**32, 2**32], "product", None),
    ],
)
def test_only_the_exact_result_decides_overflow(server, values, op, expected):
    rows = len(values["data"] if isinstance(values, dict) else values)
    record = server.job(KIND, keys=[7] * rows, values=values, op=op)
    if expected is None:
        assert record["error"]["code"] == "overflow"
    else:
        assert record["result"]["values"]["data"] == [expected]


def test_a_group_of_nothing_but_nan_stays(server):
    record = server.job(
        KIND, keys=[1, 2, 1], values=typed(np.array([np.nan, 4, np.nan])), op=OPS, skip_nan=True
    )
    firsts = {name: array["data"][0] for name, array in record["result"].items()}
    assert firsts == {
        "keys": 1,
        "sum": 0,
        "min": "NaN",
        "max": "NaN",
        "product": 1,
        "count": 0,
        "mean": "NaN",
    }


def test_text_as_keys_and_as_values(server):
    result = lists(
        server,
        keys=["é", "b", "Z", "b"],
        values=["x", "pear", "y", "fig"],
        op=["min", "max", "count"],
    )
    assert result == {
        "keys": ["Z", "b", "é"],
        "min": ["y", "fig", "x"],
        "max": ["y", "pear", "x"],
        "count": [1, 2, 1],
    }


def test_counting_needs_no_values(server):
    assert lists(server, keys=[5, 3, 5], op="count") == {"keys": [3, 5], "values": [1, 2]}


def test_jobs_in_a_batch_keep_their_own_constants(server):
    job = {
        "kind": KIND,
        "keys": [11, 12, 99, 13, 25],
        "values": [1, 2, 3, 4, 5],
        "columns": {"city": ["a", "a", "b", "a", "a"]},
    }
    variants = [
        {
            "where": "x > 0 and city != 'b'",
            "same_key": "a // 10 == b // 10",
            "combine": "a + b + 0",
        },
        {
            "where": "x > 1 and city != 'z'",
            "same_key": "a // 50 == b // 50",
            "combine": "a + b + 100",
        },
    ]
    records = server.jobs([job | variant for variant in variants])
    results = [[array["data"] for array in record["result"].values()] for record in records]
    assert results == [[[11, 25], [7, 5]], [[12, 99, 13], [2, 3, 109]]]
    assert records[0]["batch_size"] == 2


def test_combine_turns_integers_to_floats_where_it_must(server):
    result = server.run(KIND, keys=[1, 1, 2], values=[3, 4, -5], combine="a + b + 0.5")
    assert_same(result, {"keys": np.array([1, 2]), "values": np.array([7.5, -5.0])})


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"values": [1, 2, 3]}, "values"),
        ({"values": None}, "values"),
        ({"values": ["a", "b"]}, "values"),
        ({"values": ["a", "b"], "combine": "a"}, "values"),
        ({"keys": np.zeros((2, 2), "uint8")}, "keys"),
        ({"keys": {"columns": {"a": [1, 2], "b": [1]}}}, "keys.columns.b"),
        ({"keys": {"columns": {"sum": [1, 2]}}, "op": ["sum"]}, "keys.columns.sum"),
        ({"keys": {"columns": {"a": [1, 2], "b": [1, 2]}}, "same_key": "a == b"}, "same_key"),
        ({"same_key": "a == b", "group": "all"}, "group"),
        ({"same_key": "a == x"}, "same_key"),
        ({"combine": "a + b", "op": "sum"}, "combine"),
        ({"combine": "a +"}, "combine"),
        ({"columns": {"y": [1, 2]}}, "columns"),
        ({"columns": {"y": [1]}, "where": "y > 0"}, "columns.y"),
        ({"where": "y > 0"}, "where"),
        ({"op": []}, "op"),
    ],
)
def test_refusals_name_the_field(server, fields, field):
    job = {"keys": [1, 2], "values": [3, 4]} | fields
    given_fields = {name: value for name, value in job.items() if value is not None}
    assert server.refusal(KIND, **given_fields)["field"] == field
