import itertools

import numpy as np
import pytest
from answers import assert_same, assert_same_bits
from folds import UFUNCS, assert_outcome, awkward_arrays, mostly_ones, scanned
from harness import DTYPES, on_gpu, typed
from hypothesis import given, settings
from hypothesis import strategies as st

# Around the largest small job, a GPU's tile and block of tiles, and a CPU's tile.
SIZES = [edge + step for edge in (4096, 8192, 16384, 131072) for step in (-1, 0, 1)]

OCLGRIND_JOBS = [
    {"kind": "scan", "values": [3, 1, 4, 1, 5], "op": "product", "exclusive": True},
    {"kind": "scan", "values": {"random": {"n": 4200, "min": -9, "max": 9, "dtype": "int32"}}},
]


def check(daemon, values, **options):
    assert_outcome(daemon, daemon.job("scan", values=values, **options), scanned, values, **options)


@st.composite
def small_scans(draw):
    values = draw(awkward_arrays(DTYPES, draw(st.integers(0, 12))))
    options = {"op": draw(st.sampled_from(list(UFUNCS))), "exclusive": draw(st.booleans())}
    return values, options | draw(st.sampled_from([{}, {"init": 0}, {"init": 5}]))


@settings(max_examples=40)
@given(st.lists(small_scans(), min_size=1, max_size=8))
def test_small_scans_of_any_type_and_op_share_a_batch(server, cases):
    records = server.jobs([{"kind": "scan", "values": typed(v), **options} for v, options in cases])
    for record, (values, options) in zip(records, cases):
        assert_outcome(server, record, scanned, values, **options)


def test_one_overflow_leaves_the_rest_of_its_batch_alone(server):
    server.post("/queue/pause").expect(200)
    posted = [server.submit("scan", values=v) for v in ([1, 2], [2**63 - 1, 1, -5], [3, 4])]
    server.post("/queue/resume").expect(200)
    before, failed, after = map(server.wait, posted)
    assert failed["error"]["code"] == "overflow"
    assert (before["result"]["values"]["data"], after["result"]["values"]["data"]) == (
        [1, 3],
        [3, 7],
    )
    assert after["batch_size"] == 3


def test_sums_either_side_of_every_tile(clerkd, rng):
    for size in SIZES:
        values = rng.integers(-(2**31), 2**31, size, "int32")
        check(clerkd, values, exclusive=bool(size % 2), init=-7)


def test_sums_overflow_only_where_a_result_does(clerkd):
    values = np.tile(np.array([2**63 - 1, -(2**63) + 1], "int64"), 20001)
    check(clerkd, values, init=-1)
    check(clerkd, values, init=1)
    values[-1] = 1
    assert clerkd.failure("scan", values=values)["code"] == "overflow"
    assert clerkd.run("scan", values=values, exclusive=True)["values"][-1] == 2**63 - 1


def test_a_scan_longer_than_one_launch(release):
    values = np.full(26_000_000, -1, "int8")
    values[5] = 1
    values[25_000_000] = 100
    record = release.job("scan", values=values, op="max")
    assert_same(release.result(record), {"values": np.maximum.accumulate(values)})


def test_products_keep_their_sign_and_notice_overflow(clerkd, rng):
    check(clerkd, mostly_ones(rng, "int8", 40000, 30), op="product")
    values = mostly_ones(rng, "int8", 40000, 300)
    assert clerkd.failure("scan", values=values, op="product")["code"] == "overflow"
    values[0] = 0  # the later tiles' own products are too large, but no result is
    check(clerkd, values, op="product")


def test_nan_spreads_through_a_maximum(clerkd, rng):
    values = (rng.normal(size=40000) + np.linspace(-50, 50, 40000)).astype("float32")
    values[35000] = np.nan
    check(clerkd, values, op="max", exclusive=True)


@pytest.mark.parametrize("shape", [(), ("--kernel-shape", "gpu")], ids=["native", "gpu-shape"])
def test_floats_have_the_same_bits_however_they_are_sliced(start, rng, shape):
    values = rng.random(1_100_000) * 10.0 ** rng.integers(-6, 6, 1_100_000)
    whole = start(*shape).run("scan", values=values, repeat=3)
    assert_same(whole, scanned(values))
    assert_same_bits(whole, start(*shape, "--device-memory", "3M").run("scan", values=values))


def test_text_has_a_running_minimum(server):
    result = server.run("scan", values=["pear", "plum", "fig", "äpfel", "date"], op="min")
    assert result["values"].tolist() == ["pear", "pear", "fig", "fig", "date"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"values": ["a"]}, "values"),
        ({"values": ["a"], "op": "min", "exclusive": True}, "values"),
        ({"values": np.zeros((2, 2), "uint8")}, "values"),
        ({"values": [1], "init": 0.5}, "init"),
        ({"values": np.ones(1, "uint8"), "init": -1}, "init"),
        ({"values": np.ones(1, "int8"), "op": "max", "init": 200}, "init"),
        ({"values": [1], "op": "mean"}, "op"),
    ],
)
def test_refusals_name_the_field(server, fields, field):
    assert server.refusal("scan", **fields)["field"] == field


def test_every_type_and_op_in_tiles(release, rng):
    if not on_gpu(release):
        pytest.skip("a CPU takes too long to build this many programs")
    for dtype, op in itertools.product(DTYPES, UFUNCS):
        check(release, mostly_ones(rng, dtype, 140000, 25), op=op, exclusive=op == "min")
