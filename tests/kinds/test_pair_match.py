"""pair_match against NumPy: every algorithm, output and width, whole and in blocks."""

import os

import numpy as np
import pytest
from answers import assert_same
from hamming import answer, check, distances, near_copies
from harness import INTEGER_DTYPES, until
from hypothesis import given, settings
from hypothesis import strategies as st


def random_codes(n, top, dtype="int32", seed=1):
    return {"random": {"n": n, "min": 0, "max": top, "seed": seed, "dtype": dtype}}


OCLGRIND_JOBS = [
    {"kind": "pair_match", "values": random_codes(n, 255), **fields}
    for n, fields in [
        (20, {"max_distance": 2, "output": "groups"}),
        (20, {"other": random_codes(9, 255, seed=2), "output": "nearest"}),
        (130, {"max_distance": 1, "output": "pairs", "algorithm": "all_pairs"}),
        (70, {"algorithm": "transform"}),
        (70, {"max_distance": 1, "output": "groups", "algorithm": "multi_index"}),
        (70, {"max_distance": 1, "output": "nearest", "algorithm": "multi_index"}),
        (130, {"top": 2}),
        (40, {"metric": "tanimoto", "min_similarity": 0.7, "output": "clusters"}),
    ]
]


def searches(near, with_other=False, algorithms=("all_pairs", "multi_index")):
    """Every output by every algorithm that gives it, but for the transform."""
    outputs = ["count", "pairs"] + ([] if with_other else ["groups"])
    bounded = [
        {"output": o, field: near} for o in outputs for field in ("distance", "max_distance")
    ]
    bounded.append({"output": "nearest", "max_distance": near})
    unbounded = [{"algorithm": "all_pairs"}, {"output": "nearest"}]
    return [{**fields, "algorithm": a} for fields in bounded for a in algorithms] + unbounded


@pytest.mark.parametrize("width", [4, 8, 13, 21, 64, 90, 128, 256, 512])
def test_every_output_at_every_width(clerkd, rng, width):
    if width in (13, 64, 128, 256) and clerkd.get("/devices")["devices"][0]["type"] != "gpu":
        pytest.skip("each width takes a CPU seconds to compile")
    rows = 800 if width <= 32 else 300
    codes = near_copies(rng, 2 * rows, width)
    check(clerkd, codes[:rows], None, *searches(2))
    check(clerkd, codes[: rows // 2], codes[rows // 2 :], *searches(3, with_other=True))


@pytest.mark.parametrize("rows", [767, 769, 1023, 1024, 1025])
def test_triangles_either_side_of_a_tile(clerkd, rng, rows):
    check(
        clerkd,
        near_copies(rng, rows, 8),
        None,
        *searches(25, algorithms=["all_pairs"])[:2],
        {},
        {"output": "nearest"},
        {"output": "pairs", "max_distance": 3},
    )


@pytest.mark.parametrize("rows", [1, 15, 16, 33, 127, 513])
def test_rectangles_either_side_of_a_tile(clerkd, rng, rows):
    codes = near_copies(rng, rows + 4095 + rows % 3, 8)
    variants = [{}, {"output": "nearest"}, {"output": "pairs", "max_distance": 20}]
    check(clerkd, codes[:rows], codes[rows:], *variants)
    check(clerkd, codes[rows:], codes[:rows], *variants)


def test_extreme_codes_and_distances(clerkd, rng):
    codes = near_copies(rng, 400, 32)
    codes[:3], codes[-3:], codes[200:210] = 0, 255, ~codes[100:110]
    variants = [
        {field: distance, "algorithm": algorithm}
        for field in ("distance", "max_distance")
        for distance in (0, 128, 255, 256, 257, 5000)
        for algorithm in ("all_pairs", "auto")
    ]
    check(clerkd, codes, None, {}, {"max_distance": 256, "algorithm": "multi_index"}, *variants)


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_integers_are_codes_at_their_own_width(release, rng, dtype):
    low = max(np.iinfo(dtype).min, -40)
    values = rng.integers(low, 100, 800).astype(dtype)
    narrow = dtype in ("int8", "int16") or low == 0
    transforms = [{"algorithm": "transform"}] if narrow else []
    check(release, values, None, {}, {"algorithm": "all_pairs"}, *transforms)


@pytest.mark.parametrize("bits", [0, 5, 6, 11, 12, 16, 17, 21])
def test_transform_of_bits_scattered_through_wide_codes(clerkd, rng, bits):
    table = np.tile(rng.integers(0, 2, 256, dtype=np.uint8), (900, 1))
    table[:, rng.choice(256, bits, replace=False)] = rng.integers(0, 2, (900, bits))
    codes = np.packbits(table, axis=1)
    variants = [{"algorithm": "transform", **f} for f in ({}, {"distance": 3}, {"max_distance": 2})]
    check(clerkd, codes, None, *variants)
    check(clerkd, codes[:200], codes[200:], *variants)


def test_transform_is_exact_where_its_sums_outgrow_64_bits(release, rng):
    distinct = rng.choice(1 << 24, 50, replace=False).astype(np.uint32)
    counts = np.full(50, 1000)
    counts[0] = 2_000_000
    table, _ = distances(distinct)
    expected = np.zeros(33, np.int64)
    np.add.at(expected, table, np.outer(counts, counts))
    expected[0] -= counts.sum()
    record = release.job("pair_match", values=np.repeat(distinct, counts))
    assert record["algorithm"] == "transform"
    assert_same(release.result(record), {"histogram": expected // 2})


@settings(max_examples=10)
@given(data=st.data())
def test_small_jobs_in_company(clerkd, data):
    codes = st.lists(st.integers(-4, 40), max_size=30).map(lambda x: np.array(x, np.int64))
    values, other = data.draw(codes), data.draw(st.none() | codes)
    check(
        clerkd, values, other, *searches(data.draw(st.integers(0, 4)), other is not None, ["auto"])
    )


def test_small_jobs_share_a_launch_and_fail_alone(clerkd):
    job = {"kind": "pair_match", "values": [1, 1, 1], "k": 0, "output": "pairs"}
    records = clerkd.jobs([job, {**job, "max_pairs": 2}, {**job, "output": "groups"}])
    assert [record["batch_size"] for record in records] == [3, 3, 3]
    assert [record["status"] for record in records] == ["succeeded", "failed", "succeeded"]


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_hardly_any_codes(clerkd, rng, rows):
    codes = near_copies(rng, 5000, 4)
    check(clerkd, codes[:rows], None, {"algorithm": "transform"}, *searches(32))
    check(clerkd, codes[:rows], codes, *searches(4, with_other=True))
    check(clerkd, codes, codes[:rows], *searches(4, with_other=True))


@pytest.mark.parametrize("algorithm", ["all_pairs", "multi_index"])
def test_too_many_pairs_are_counted_exactly(clerkd, rng, algorithm):
    values = rng.integers(0, 16, 900).astype(np.uint32)
    job = {"values": values, "max_distance": 1, "output": "pairs", "algorithm": algorithm}
    expected = answer(**job)
    assert_same(clerkd.run("pair_match", **job, max_pairs=expected["count"]), expected)
    for max_pairs in (0, 1000, expected["count"] - 1):
        error = clerkd.failure("pair_match", **job, max_pairs=max_pairs)
        assert (error["code"], error["count"]) == ("too_many_pairs", expected["count"])


def test_a_million_equal_codes_are_one_group(release):
    result = release.run("pair_match", values=np.full(10**6, 7), max_distance=20, output="groups")
    assert not result["group"].any() and (result["size"] == 10**6).all()


def test_a_long_chain_is_one_group(clerkd, rng):
    chain = np.packbits(np.tri(1024, dtype=np.uint8), axis=1)
    check(clerkd, rng.permutation(chain), None, {"max_distance": 1, "output": "groups"})


def test_auto_picks_what_suits_the_codes(release, rng):
    def picked(values, **fields):
        return release.job("pair_match", values=values, **fields)["algorithm"]

    assert picked(random_codes(10**6, 10_000), k=7) == "transform"
    assert picked(random_codes(10**6, 2**64 - 1, "uint64"), max_distance=2) == "multi_index"
    assert picked(near_copies(rng, 20_000, 32), max_distance=85) == "all_pairs"
    one_crowd = near_copies(rng, 20_000, 32, flips=8, family=10**6)
    assert picked(one_crowd, max_distance=3) == "all_pairs"


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_a_quarter_of_the_input_in_device_memory(start, release, rng, shape):
    codes = near_copies(rng, 4096, 32)
    codes[rng.choice(4096, 150)] = codes[0]  # more pairs than a block can list
    flags = ["--kernel-shape", "gpu"] if shape == "gpu" else []
    daemon = start("--device-memory", str(codes.nbytes // 4), *flags)
    nearest, pairs = ({"output": output, "max_distance": 2} for output in ("nearest", "pairs"))
    check(daemon, codes, None, nearest, pairs, {"output": "groups", "distance": 2})
    check(daemon, codes[:500], codes[500:], {}, {**pairs, "algorithm": "multi_index"})

    narrow = {"values": rng.integers(0, 1000, 10**5).astype(np.int32) << 15}
    assert_same(daemon.run("pair_match", **narrow), release.run("pair_match", **narrow))


def test_a_long_search_reports_progress_and_can_be_cancelled(release):
    values = random_codes(1 << 22, 2**64 - 1, "uint64")
    job = release.submit("pair_match", values=values, max_distance=9, algorithm="all_pairs")
    until(lambda: 0 < release.get(f"/jobs/{job['id']}")["progress"] < 1)
    release.post(f"/jobs/{job['id']}/cancel").expect(200)
    assert release.wait(job)["status"] == "cancelled"


def test_rates_are_measured_once_for_a_device(start, tmp_path):
    pocl_cache = os.environ.get("POCL_CACHE_DIR", os.path.expanduser("~/.cache/clerkd"))
    env = {"XDG_CACHE_HOME": str(tmp_path), "POCL_CACHE_DIR": pocl_cache}
    job = {"values": random_codes(10**6, 10_000), "k": 7}
    first = start(env=env)
    first.run("pair_match", values=random_codes(1000, 10_000), k=7)
    assert "measured pair_match" not in first.log
    records = [first.job("pair_match", **job) for _ in range(2)]
    assert first.log.count("measured pair_match") == 1
    assert [record["timings_ms"]["build"] > 0 for record in records] == [True, False]

    for damaged in (False, True):
        if damaged:
            (cached,) = tmp_path.glob("clerkd/programs/*.measured")
            cached.write_bytes(bytes(cached.stat().st_size))
        later = start(env=env)
        assert later.run("pair_match", **job) == first.result(records[0])
        assert ("measured pair_match" in later.log) == damaged
