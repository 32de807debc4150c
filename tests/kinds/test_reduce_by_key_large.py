"""reduce_by_key past the size of a batch: in runs, in slots and by sorting.

Each op and pair of types is a program of its own, so these tests keep to a few, except on a GPU.
"""

import itertools

import numpy as np
import pytest
from answers import assert_same, assert_same_bits
from folds import OPS, assert_outcome, awkward, grouped, mostly_ones
from harness import DTYPES, SANITIZED_BINARY, device_of, on_gpu

KIND = "reduce_by_key"
# Around the largest small job, the tiles of each device and shape, and a GPU's block of tiles.
SIZES = [edge + step for edge in (1025, 3584, 4096, 16384, 114688) for step in (-1, 0, 1)]
SHAPES = pytest.mark.parametrize(
    "shape", [(), ("--kernel-shape", "gpu")], ids=["native", "gpu-shape"]
)


def run_keys(rng, size, length):
    return np.cumsum(rng.random(size) < 1 / length, dtype="int32")


def int32s(rng, size):
    return rng.integers(-(2**31), 2**31, size, "int32")


def check(daemon, algorithm, keys, values, ops, **options):
    named = keys if isinstance(keys, dict) else {"keys": keys}
    record = daemon.job(KIND, keys={"columns": named}, values=values, op=ops, **options)
    assert_outcome(daemon, record, grouped, named, values, ops, **options)
    assert record["status"] == "failed" or record["algorithm"] in (algorithm, "small")


@pytest.mark.parametrize("length", [1, 16, 30000])
def test_runs_either_side_of_every_tile(clerkd, rng, length):
    for size in SIZES:
        check(clerkd, "runs", run_keys(rng, size, length), int32s(rng, size), ["sum"])


def test_runs_that_start_on_a_tile_s_edge(clerkd, rng):
    for length in (3584, 16384):
        keys = np.repeat(np.array([0, 5, 0, -1], "int32"), length)
        check(clerkd, "runs", keys, int32s(rng, len(keys)), ["sum"], group="runs")


def test_float_keys_and_nan_values_in_runs(clerkd, rng):
    keys = rng.choice(awkward("float64"), 2000).repeat(rng.integers(1, 40, 2000))
    values = rng.choice(awkward("float32"), len(keys)).astype("float32")
    check(clerkd, "runs", keys, values, ["min"], group="runs", skip_nan=True)


def test_wide_sums_across_tiles(clerkd):
    keys = np.repeat(np.array([1, 2, 3], "int32"), 40000)
    values = np.tile(np.repeat(np.array([2**63 - 1, -(2**63) + 1], "int64"), 20000), 3)
    check(clerkd, "runs", keys, values, ["sum"])
    for row in (30000, 70000, 119999):
        values[row] = 2
        assert clerkd.failure(KIND, keys=keys, values=values)["code"] == "overflow"
        values[row] = -(2**63) + 1
    pairs = np.arange(len(keys), dtype="int32") // 2
    assert clerkd.failure(KIND, keys=pairs, values=values)["code"] == "overflow"


def test_same_key_where_and_an_ordered_combine(clerkd, rng):
    keys, flags = run_keys(rng, 50000, 40), rng.integers(0, 3, 50000, "uint8")
    values = rng.integers(0, 1000, 50000) * (rng.random(50000) < 0.01)
    result = clerkd.run(
        KIND,
        keys=keys,
        values=values,
        columns={"flag": flags},
        where="flag > 0",
        same_key="a // 10 == b // 10",
        combine="b + a * (b == 0)",
    )
    keys, values = keys[flags > 0], values[flags > 0]
    starts = np.flatnonzero(np.diff(keys // 10, prepend=-1))
    last_set = [np.r_[0, run[run != 0]][-1] for run in np.split(values, starts[1:])]
    assert_same(result, {"keys": keys[starts], "values": np.array(last_set)})


def test_slots_keep_the_order_of_rows(clerkd, rng):
    keys = rng.integers(-20, 20, 70000, "int32")
    result = clerkd.run(KIND, keys=keys, values=np.arange(70000), combine="b")
    distinct, from_end = np.unique(keys[::-1], return_index=True)
    assert_same(result, {"keys": distinct, "values": 69999 - from_end})


def test_a_table_of_text_keys(clerkd, rng):
    names = np.array([f"station {number}" for number in rng.integers(0, 3000, 20000)])
    values = rng.random(20000)
    values[::7] = np.nan
    check(clerkd, "slots", names, values, ["mean"], skip_nan=True)


def test_few_keys_are_never_sorted(clerkd, rng):
    size = 70001
    values = int32s(rng, size)
    for dtype in DTYPES:
        check(clerkd, "slots", rng.choice(np.array(awkward(dtype), dtype), size), values, ["sum"])
    rare = rng.choice(rng.integers(-(2**63), 2**63, 9000), size)
    check(clerkd, "slots", rare, values, ["sum"])
    year = rng.integers(0, 3000, size, "int16")
    check(
        clerkd, "slots", {"year": year, "twice": year * -2, "half": year % 2 / 2}, values, ["sum"]
    )


def test_many_keys_are_sorted(clerkd, rng):
    keys, values = int32s(rng, 20000).repeat(2)[rng.permutation(40000)], int32s(rng, 40000)
    check(clerkd, "sort", keys, values, ["sum"])
    check(clerkd, "sort", {"low": keys % 3, "all": keys}, values, ["sum"])


def test_where_may_leave_nothing(release, rng):
    keys, values = int32s(rng, 5000), int32s(rng, 5000)
    for group in ("all", "runs"):
        result = release.run(
            KIND,
            keys=keys,
            values=values,
            columns={"flag": np.zeros(5000, "uint8")},
            where="flag > 0",
            group=group,
        )
        assert_same(result, {"keys": keys[:0], "values": np.zeros(0, "int64")})


@SHAPES
def test_floats_have_the_same_bits_however_they_are_sliced(start, rng, shape):
    size = 1_032_192  # the last slice ends on the edge of a tile
    keys = np.where(np.arange(size) % 400000 < 9000, run_keys(rng, size, 5), -1).astype("int32")
    values = rng.random(size) * 10.0 ** rng.integers(-6, 6, size)
    flags = (rng.random(size) < 0.7).astype("uint8")
    flags[-400000:] = 0
    second = np.arange(size) // 114688
    roomy, cramped = start(*shape), start(*shape, "--device-memory", "8M")

    def check_both(expected, **fields):
        job = {"values": values, "op": ["sum"], "group": "runs", **fields}
        whole = roomy.run(KIND, repeat=2, **job)
        assert_same(whole, expected)
        assert_same_bits(whole, cramped.run(KIND, **job))

    check_both(grouped({"keys": keys}, values, ["sum"], "runs"), keys=keys)
    kept = {"a": keys[flags > 0], "b": second[flags > 0]}
    check_both(
        grouped(kept, values[flags > 0], ["sum"], "runs"),
        keys={"columns": {"a": keys, "b": second}},
        columns={"flag": flags},
        where="flag > 0",
    )
    job = {"keys": keys, "values": values, "op": ["sum", "mean"]}
    assert_same_bits(roomy.run(KIND, **job), cramped.run(KIND, **job))
    error = cramped.failure(KIND, keys=values, values=keys)
    assert error["code"] == "device_memory" and str(8 << 20) in error["message"]


@SHAPES
def test_floats_have_the_same_bits_where_only_a_sort_fits(start, release, rng, shape):
    size = 200_000
    keys = rng.integers(-90_000, 90_000, size) / 2
    odd = rng.random(size) < 0.1
    keys[odd] = rng.choice([0.0, -0.0, np.nan, -np.nan], odd.sum())
    values = rng.normal(size=size) * 10.0 ** rng.integers(-20, 20, size)
    job = {"keys": keys, "values": values, "op": ["sum", "mean", "min"], "where": "x < 1e18"}
    cramped = start(*shape, "--device-memory", "12M", binary=SANITIZED_BINARY)
    record = cramped.job(KIND, **job)
    assert record["algorithm"] == "sort"
    assert_same_bits(cramped.result(record), release.run(KIND, **job))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_and_op(release, rng, dtype):
    if not on_gpu(release):
        pytest.skip("a CPU takes too long to build this many programs")
    size = 130000
    in_runs = (run_keys(rng, size, 9) // 3 % 100).astype(dtype)
    extremes = rng.choice(np.array(awkward(dtype), dtype), size)
    for (algorithm, group), (values, ops) in itertools.product(
        [("runs", "runs"), ("slots", "all")],
        [(mostly_ones(rng, dtype, size, 900), OPS), (extremes, ["min", "max", "sum"])],
    ):
        check(release, algorithm, in_runs, values, ops, group=group)


def test_more_keys_than_fit_in_31_bits(release):
    if not on_gpu(release) or device_of(release)["memory_bytes"] < 40 << 30:
        pytest.skip("needs a large GPU")
    size = 2**31 + 5

    def column(low, high):
        return {"random": {"n": size, "min": low, "max": high, "dtype": "uint8", "seed": 3}}

    one = release.run(KIND, keys=column(7, 7), values=column(255, 255), op=["sum", "count"])
    assert [array.tolist() for array in one.values()] == [[7], [255 * size], [size]]
    few = release.run(KIND, keys=column(0, 3), values=column(0, 3), op=["sum", "count"])
    assert few["keys"].tolist() == [0, 1, 2, 3] and few["count"].sum() == size
    assert few["sum"].tolist() == [key * count for key, count in enumerate(few["count"].tolist())]
