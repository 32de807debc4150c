"""pair_match: each algorithm on the codes that suit it, `auto` beside the best, and faiss."""

import math

import numpy as np
from answers import assert_same
from hamming import answer, near_copies

try:
    import faiss
except ImportError:
    faiss = None


def race(bench, workload, codes, algorithms, peers=None, **fields):
    """Times `auto` and the algorithms, which must agree. Gives their result."""
    pairs = len(codes) * (len(fields["other"]) if "other" in fields else (len(codes) - 1) / 2)
    job = bench.daemon.with_uploads({"values": codes, **fields})
    result, times = None, {}
    for algorithm in [*algorithms, "auto"]:
        if algorithm == "all_pairs" and pairs > 1e13:
            record = bench.daemon.job("pair_match", **job, algorithm=algorithm)
            timings = record["timings_ms"]
        else:
            record, timings = bench.measure("pair_match", runs=3, **job, algorithm=algorithm)
        result = result or bench.daemon.result(record)
        assert_same(bench.daemon.result(record), result, workload)
        note = f"{pairs / timings['compute'] * 1e3:.3g} pairs/s"
        if algorithm == "auto":
            best = min(times, key=times.get)
            note = f"took {record['algorithm']}, {timings['compute'] / times[best]:.2f} of {best}"
        times[algorithm] = timings["compute"]
        bench.report(f"{workload}: {algorithm}", timings, note, **(peers or {}))
    return result


def narrow(bench, rng):
    values = rng.integers(0, 10_001, 10**6, dtype=np.int32)
    algorithms = ["transform"] + ["all_pairs"] * bench.on_gpu
    result = race(bench, "10^6 narrow codes, k 7", values, algorithms, k=7)
    counts, every = np.bincount(values, minlength=1 << 14), np.arange(1 << 14)
    flips = [x for x in range(1 << 14) if bin(x).count("1") == 7]
    assert result["count"] == sum(int(counts @ counts[every ^ x]) for x in flips) // 2

    job = {"kind": "pair_match", "values": bench.daemon.upload(values)["id"], "k": 7}
    _, ms = bench.clock(lambda: bench.daemon.post("/jobs?wait=10", job).expect(200), runs=21)
    print(f"{'10^6 narrow codes, k 7: HTTP round trip':<48} {ms:.2f} ms")


def uniform(bench, rng, bits, limit, size_bits, algorithms):
    codes = rng.integers(0, 256, (1 << size_bits, bits // 8), dtype=np.uint8)
    workload = f"2^{size_bits} {bits}-bit codes within {limit}"
    count = race(bench, workload, codes, algorithms, max_distance=limit)["count"]
    chance = sum(math.comb(bits, d) for d in range(limit + 1)) / 2**bits
    expected = math.comb(len(codes), 2) * chance
    assert abs(count - expected) <= 5 * math.sqrt(expected) + 2


def outputs(bench, rng, size_bits):
    codes = near_copies(rng, 1 << size_bits, 32, flips=20)
    for fields in ({}, {"output": "nearest"}, {"output": "groups", "max_distance": 63}):
        workload = f"2^{size_bits} 256-bit codes, {fields.get('output', 'histogram')}"
        race(bench, workload, codes, ["all_pairs"], **fields)
        few = codes[:2000]
        assert_same(bench.daemon.run("pair_match", values=few, **fields), answer(few, **fields))


def planted(bench, rng, count):
    codes = rng.integers(0, 2**64, count, dtype=np.uint64)
    copies = count // 100
    flips = np.uint64(1) << rng.integers(0, 64, (3, copies), dtype=np.uint64)
    codes[-copies:] = codes[:copies] ^ np.bitwise_xor.reduce(flips)
    workload = f"{count:,} planted 64-bit codes within 3, listed"
    found = race(
        bench, workload, codes, ["multi_index", "all_pairs"], max_distance=3, output="pairs"
    )
    assert (found["j"] - found["i"] == count - copies).sum() == copies


def clustered(bench, rng, count):
    for bits, limit, flips, clusters in [
        (64, 3, 12, 1000),
        (64, 3, 12, 2),
        (64, 3, 4, 50),
        (256, 15, 30, 200),
    ]:
        codes = near_copies(rng, count, bits // 8, flips, family=count // (clusters - 1))
        workload = f"{count:,} {bits}-bit codes in {clusters} clusters within {limit}"
        race(bench, workload, codes, ["multi_index", "all_pairs"], max_distance=limit)


def beside_faiss(bench, rng):
    needles, haystack = np.split(rng.integers(0, 256, (2**17 + 2**12, 32), dtype=np.uint8), [2**12])
    index = faiss.IndexBinaryFlat(256)
    index.add(haystack)
    (_, _, found), ms = bench.clock(lambda: index.range_search(needles, 86), runs=3)
    job = {"other": haystack, "max_distance": 85, "output": "pairs"}
    result = race(bench, "2^12 by 2^17 256-bit codes", needles, ["all_pairs"], {"faiss": ms}, **job)
    assert sorted(result["j"]) == sorted(found)


def run(bench):
    rng = np.random.default_rng(239)
    size_bits = 20 if bench.on_gpu else 15
    narrow(bench, rng)
    uniform(bench, rng, 32, 7, size_bits, ["all_pairs"])
    uniform(bench, rng, 64, 12, size_bits, ["all_pairs"])
    uniform(bench, rng, 256, 85, size_bits, ["all_pairs"])
    uniform(bench, rng, 256, 31, size_bits, ["all_pairs", "multi_index"])
    uniform(bench, rng, 2048, 900, size_bits - 2, ["all_pairs"])
    outputs(bench, rng, size_bits - 1)
    planted(bench, rng, 10**7 if bench.on_gpu else 10**5)
    clustered(bench, rng, 250_000 if bench.on_gpu else 30_000)
    if faiss:
        beside_faiss(bench, rng)
