import itertools

import numpy as np
import pytest
from harness import DTYPES, on_gpu, typed
from samples import mixed, together, words

SHUFFLED = {"random": {"n": 1100, "min": -300, "max": 300, "seed": 1, "dtype": "int32"}}
OCLGRIND_JOBS = [
    {"kind": "sort", "keys": [2.5, "NaN", -1.0], "values": ["a", "b", "c"], "descending": True},
    {"kind": "sort", "keys": {"random": {**SHUFFLED["random"], "n": 2100, "max": -100}}},
    {"kind": "sort", "keys": SHUFFLED, "values": SHUFFLED},
]

# Each pair is a program, so only a GPU builds them all.
SOME_PAIRS = [("float64", "int64"), ("float32", None), ("int16", "uint8"), ("uint32", None)]
ALL_PAIRS = [*itertools.product(DTYPES, [None, "uint8", "int16", "float32", "int64"])]


def stable_order(keys, descending):
    if not descending:
        return np.argsort(keys, kind="stable")
    ranks = np.searchsorted(np.sort(keys), keys)
    return np.argsort(np.where(keys != keys, 1, -ranks), kind="stable")


def assert_sorted(result, keys, values=None, descending=False):
    """Compares bits, which tell -0 from 0 and so show their order."""
    order = stable_order(keys, descending)
    expected = {"keys": keys[order]} | ({} if values is None else {"values": values[order]})
    assert result.keys() == expected.keys()
    for name, array in expected.items():
        if array.dtype.kind == "U":
            assert result[name].tolist() == array.tolist()
        else:
            assert result[name].dtype == array.dtype
            bits = f"u{array.itemsize}"
            np.testing.assert_array_equal(result[name].view(bits), array.view(bits))


def check(daemon, keys, values=None, descending=False):
    fields = {} if values is None else {"values": values}
    result = daemon.run("sort", keys=keys, descending=descending, **fields)
    assert_sorted(result, keys, values, descending)


def test_types_in_both_directions(clerkd, rng):
    for key_dtype, value_dtype in ALL_PAIRS if on_gpu(clerkd) else SOME_PAIRS:
        keys = mixed(rng, key_dtype, 20_011)
        values = value_dtype and mixed(rng, value_dtype, len(keys))
        for descending in (False, True):
            check(clerkd, keys, values, descending)


def test_sizes_around_tiles(clerkd, rng):
    tiles = [1024, 256 * 8, 256 * 38, 1 << 18]
    for rows in [0, 1, *(tile + more for tile in tiles for more in (-1, 0, 1))]:
        check(clerkd, mixed(rng, "int32", rows))
    for rows in [256 * items + more for items in (8, 19) for more in (-1, 0, 1)]:
        check(clerkd, mixed(rng, "float64", rows), np.arange(rows))


@pytest.mark.parametrize("span", [0, 1, 255, 256, 65535, 65536, 1 << 24])
def test_narrow_ranges_take_fewer_passes(clerkd, rng, span):
    for low in (-span // 2, 2**31 - 1 - span):
        keys = rng.integers(low, low + span + 1, 12_000).astype("int32")
        keys[:2] = low + span, low
        check(clerkd, keys, descending=low < 0)
    floats = (np.float64(-1).view("int64") + rng.integers(0, span + 1, 6000)).view("float64")
    floats[::7] = np.nan
    check(clerkd, floats, np.arange(len(floats)), descending=span % 2 == 0)


def test_equal_keys_keep_their_order(clerkd, rng):
    for pool in ([0.0, -0.0], [np.nan], [np.nan, -np.nan, np.inf, -np.inf]):
        for descending in (False, True):
            check(clerkd, rng.choice(pool, 30_000), np.arange(30_000), descending)


def test_sorted_keys(clerkd):
    keys = np.repeat(np.arange(2000.0), 3)
    for descending in (False, True):
        check(clerkd, keys, np.arange(len(keys)), descending)


def test_text(clerkd, rng):
    check(clerkd, words(rng, 5000, 700), descending=True)
    check(clerkd, words(rng, 300, 40), words(rng, 300, 300))


def test_small_jobs_share_a_launch(clerkd, rng):
    cases = [
        (mixed(rng, dtype, rows), np.arange(rows, dtype="int16"), descending)
        for dtype in DTYPES
        for descending in (False, True)
        for rows in (0, 7, 300)
    ]
    for keys, _, _ in cases:
        keys[keys != keys] = np.nan if keys.dtype.kind == "f" else 0  # JSON has one NaN
    requests = [
        {"kind": "sort", "keys": typed(keys), "values": typed(values), "descending": descending}
        for keys, values, descending in cases
    ]
    for result, case in zip(together(clerkd, requests), cases, strict=True):
        assert_sorted(result, *case)


def test_refusals(server):
    assert server.refusal("sort", keys=[1, 2], values=[1])["field"] == "values"
    assert server.refusal("sort", keys=np.zeros((2, 2), "uint8"))["field"] == "keys"
    assert server.refusal("sort")["field"] == "keys"


def test_too_little_device_memory(start, rng):
    error = start("--device-memory", "1M").failure("sort", keys=mixed(rng, "int32", 200_000))
    assert error["code"] == "device_memory"
    assert "1048576" in error["message"]
