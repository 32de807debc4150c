import itertools
from collections import Counter

import numpy as np
import pytest
from harness import DTYPES, on_gpu, typed
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed, together, words

COPIES = {
    "symmetric_difference": lambda m, n: abs(m - n),
    "union": max,
    "intersection": min,
    "difference": lambda m, n: max(m - n, 0),
}
WAYS = [{"op": op, "repeats": repeats} for op in COPIES for repeats in (False, True)]

OCLGRIND_JOBS = [
    {"kind": "set_op", "op": "union", "a": ["b", "a", "b"], "b": ["c", "b"], "counts": True},
    *(
        {
            "kind": "set_op",
            "op": "symmetric_difference",
            "a": [i // 3 for i in range(2000)],
            "b": [i // 5 + 0.0 for i in range(2000)],
            "repeats": repeats,
            "counts": repeats,
        }
        for repeats in (False, True)
    ),
]


def assert_combined(result, a, b, op, repeats=False, counts=True):
    """Python compares integers with floats exactly. None stands for NaN."""

    def listed(array):
        return [value if value == value else None for value in array.tolist()]

    in_a, in_b = Counter(listed(a)), Counter(listed(b))
    most = len(a) + len(b) if repeats else 1
    values = []
    for value in [*sorted((in_a.keys() | in_b.keys()) - {None}), None]:
        values += [value] * COPIES[op](min(in_a[value], most), min(in_b[value], most))
    expected = {"values": values}
    if counts:
        expected["count_a"] = [in_a[value] for value in values]
        expected["count_b"] = [in_b[value] for value in values]
    assert result.keys() == expected.keys()
    for name, column in expected.items():
        agrees = listed(result[name]) == column  # too long for pytest to explain
        assert agrees, (name, op, repeats, a.dtype, b.dtype, len(a), len(b))


def check(daemon, a, b, ways=WAYS, counts=True):
    inputs = daemon.with_uploads({"a": a, "b": b})
    for way in ways:
        result = daemon.run("set_op", counts=counts, **inputs, **way)
        assert_combined(result, a, b, counts=counts, **way)
    return result


def test_types(clerkd, rng):
    for dtype in DTYPES if on_gpu(clerkd) else ["int32", "uint32", "float64"]:
        result = check(clerkd, mixed(rng, dtype, 9000), mixed(rng, dtype, 7000))
        assert result["values"].dtype == dtype


def test_sizes_around_tiles(clerkd, rng):
    for rows in [tile + more for tile in (512, 4096, 256 * 31) for more in (-1, 0, 1, 2)]:
        for a_rows in (0, rows // 2, rows - 1):
            a, b = (
                np.cumsum(rng.integers(0, 3, n), dtype="int32") for n in (a_rows, rows - a_rows)
            )
            check(clerkd, a, b, WAYS[:2], counts=False)


run_lengths = st.one_of(st.integers(0, 40), st.integers(0, 20_000))


@given(st.lists(st.tuples(run_lengths, run_lengths), min_size=1, max_size=6), st.sampled_from(WAYS))
def test_runs_across_tiles(clerkd, lengths, way):
    values = np.array([-(2**31), -1, 0, 1, 5, 2**31 - 1][-len(lengths) :], "int32")
    a, b = (np.repeat(values, side) for side in zip(*lengths, strict=True))
    check(clerkd, a, b, [way])


def test_sorted_inputs_are_not_sorted_again(release):
    a = np.arange(1000, dtype="int32")
    for b, algorithm in ((a, "merge"), (a[::-1], "sort_and_merge")):
        assert release.job("set_op", op="union", a=a, b=b)["algorithm"] == algorithm


def test_pairs_at_every_cut(clerkd):
    """With one value alone at the start, every even cut falls inside a pair."""
    both = np.arange(20_000, dtype="int32")
    for a in (both, np.insert(both, 0, -1)):
        check(clerkd, a, both, [WAYS[1], WAYS[4]], counts=False)


def test_text(clerkd, rng):
    check(clerkd, words(rng, 3000, 2000), words(rng, 2000, 900))
    for rows in (5, 900):
        names = words(rng, rows, 50)
        result = clerkd.run("set_op", op="union", a=[], b=names)
        assert result["values"].tolist() == sorted(set(names))


@pytest.mark.parametrize(
    "a_dtype, b_dtype, common",
    [("int8", "uint16", "int32"), ("float32", "int32", "float64"), ("int32", "uint32", "int64")],
)
def test_types_meet_in_one_that_holds_both(clerkd, rng, a_dtype, b_dtype, common):
    a, b = np.sort(mixed(rng, a_dtype, 900)), np.sort(mixed(rng, b_dtype, 800))
    assert check(clerkd, a, b, WAYS[:4])["values"].dtype == common


def test_types_that_no_one_type_holds(clerkd, rng):
    for dtypes in itertools.permutations(["int64", "uint64", "float64"], 2):
        a, b = (np.sort(mixed(rng, dtype, 600)) for dtype in dtypes)
        assert check(clerkd, a, b, WAYS[4:])["values"].dtype == a.dtype
        assert clerkd.failure("set_op", op="union", a=a, b=b)["code"] == "overflow"

    ids = np.array([-5, 2**53 + 1])
    assert check(clerkd, ids, np.array([-5.0, 2.0**53]))["values"].dtype == "int64"
    assert check(clerkd, np.array([2**60]), np.array([0.5]), WAYS[:4])["values"].dtype == "float64"


def test_small_jobs_share_a_launch(clerkd, rng):
    def numbers(dtype):
        return mixed(rng, dtype, rng.choice([0, 5, 200]))

    pairs = [*zip(DTYPES, DTYPES, strict=True), ("uint8", "int8"), ("int16", "float32")]
    cases = [(numbers(a), numbers(b), way) for a, b in pairs for way in WAYS]
    cases += [(words(rng, 30, 20), words(rng, 20, 40), way) for way in WAYS]
    requests = [
        {"kind": "set_op", "counts": i % 3 > 0, **way}
        | {
            name: x.tolist() if x.dtype.kind == "U" else typed(x)
            for name, x in (("a", a), ("b", b))
        }
        for i, (a, b, way) in enumerate(cases)
    ]
    results = together(clerkd, requests)
    for result, request, (a, b, way) in zip(results, requests, cases, strict=True):
        assert_combined(result, a, b, counts=request["counts"], **way)


@pytest.mark.parametrize("shape", [(), ("--kernel-shape", "gpu")], ids=["native", "gpu-shape"])
def test_sorted_inputs_larger_than_the_device(start, rng, shape):
    daemon = start("--device-memory", "64K", *shape)

    def with_long_runs(dtype, *runs):
        long_runs = [np.full(rows, value, dtype) for value, rows in runs]
        return np.sort(np.concatenate([mixed(rng, dtype, 15_000), *long_runs]))

    a = with_long_runs("float64", (3, 9000), (np.nan, 5000), (-0.0, 4000))
    check(daemon, a, with_long_runs("int32", (3, 6000), (77, 8000)))
    check(daemon, with_long_runs("int64", (2**53 + 1, 3000)), a, WAYS[4:])
    check(daemon, np.sort(words(rng, 40_000, 6)), np.sort(words(rng, 30_000, 900)), WAYS[:2])

    error = daemon.failure("set_op", op="union", a=mixed(rng, "int32", 40_000), b=[1])
    assert error["code"] == "device_memory"


def test_a_job_long_enough_for_checkpoints(release, rng):
    a, b = (rng.integers(0, 256, rows, dtype="uint8") for rows in (20_000_003, 19_000_000))
    result = release.run("set_op", op="symmetric_difference", repeats=True, a=a, b=b)
    copies = np.abs(np.bincount(a) - np.bincount(b))
    np.testing.assert_array_equal(result["values"], np.repeat(np.arange(256), copies))


def test_refusals(server):
    error = server.refusal("set_op", op="union", a=["1"], b=[1])
    assert "dtype=text" in error["message"]
    assert server.refusal("set_op", op="xor", a=[1], b=[1])["field"] == "op"
    assert server.refusal("set_op", op="union", a=[1], b=np.zeros((2, 2), "uint8"))["field"] == "b"
