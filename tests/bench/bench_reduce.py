"""reduce_by_key and scan, beside CUB, Boost.Compute and NumPy."""

import numpy as np
from peers import agrees, time_peer

RUNS = 3


def peers(bench, workload, inputs, expected):
    """Boost.Compute sums in the values' own type, so its int32 answers wrap."""
    narrow = {name: array.astype(inputs[name].dtype) for name, array in expected.items()}
    return {
        "CUB": time_peer(bench, "reduce_cub", workload, inputs, expected),
        "Boost.Compute": time_peer(bench, "reduce_boost", workload, inputs, narrow),
    }


def compare(bench, title, kind, fields, answer, workload=None, inputs=None):
    """Reports one job. NumPy's answer is the one to match, and its time counts on a CPU."""
    expected, numpy_ms = (answer(), None) if bench.on_gpu else bench.clock(answer, RUNS)
    record, timings = bench.measure(kind, RUNS, **fields)
    for name, array in bench.daemon.result(record).items():
        assert agrees(array, expected[name]), f"wrong {name} for {title}"
    bench.daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)
    others = peers(bench, workload, inputs, expected) if workload else {}
    bench.report(title, timings, record["algorithm"], **others, NumPy=numpy_ms)


def sums_of_runs(keys, values):
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    wide = "int64" if values.dtype.kind == "i" else "float64"
    return {"keys": keys[starts], "values": np.add.reduceat(values, starts, dtype=wide)}


def bench_runs(bench, rng, integers, stored):
    for length in (1, 16, 4096):
        keys = np.cumsum(rng.integers(length, size=bench.size, dtype="uint16") == 0, dtype="int32")
        fields = bench.daemon.with_uploads({"keys": keys, "values": stored})
        variants = [(integers, fields)]
        if length == 16:
            floats = rng.random(bench.size)
            variants.append((floats, fields | {"values": floats}))
        for values, job in variants:
            compare(
                bench,
                f"reduce_by_key, {values.dtype} values, runs of {length}",
                "reduce_by_key",
                job,
                lambda keys=keys, values=values: sums_of_runs(keys, values),
                f"runs_{values.dtype}",
                {"keys": keys, "values": values},
            )


def bench_groups(bench, rng, rows=10_000_000):
    values = rng.random(rows)
    stored = bench.daemon.upload(values)["id"]
    for distinct, spread in ((400, 1), (40_000, 1), (400, 2**40), (rows, 2**20)):
        keys = rng.integers(distinct, size=rows) * spread
        keys = keys.astype("int32" if spread == 1 else "int64")

        def answer(keys=keys):
            found, codes = np.unique(keys, return_inverse=True)
            return {"keys": found, "values": np.bincount(codes, values)}

        title = f"reduce_by_key, 10^7 unsorted {keys.dtype} of {distinct}"
        compare(bench, title, "reduce_by_key", {"keys": keys, "values": stored}, answer)


def run(bench):
    rng = np.random.default_rng(239)
    values = rng.integers(1000, size=bench.size, dtype="int32")
    stored = bench.daemon.upload(values)["id"]
    bench_runs(bench, rng, values, stored)
    compare(
        bench,
        "scan, int32 values",
        "scan",
        {"values": stored},
        lambda: {"values": np.cumsum(values, dtype="int64")},
        "scan",
        {"values": values},
    )
    bench_groups(bench, rng)
