"""count_if, symmetric difference and sort, beside CUB or Thrust, Boost.Compute and NumPy."""

import numpy as np
from peers import time_peer

RUNS = 3  # each stores its output


def compare(bench, workload, title, fields, inputs, answer_name, with_numpy):
    """`with_numpy` gives the answer, and on a CPU it is a peer too."""
    expected, numpy_ms = (with_numpy(), None) if bench.on_gpu else bench.clock(with_numpy, RUNS)
    record, timings = bench.measure(runs=RUNS, **fields, **inputs)
    answer = bench.daemon.result(record)[answer_name]
    assert np.array_equal(answer, expected), f"wrong answer for {title}"
    bench.daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)

    answers = {answer_name: np.atleast_1d(expected)}
    peers = {"NumPy": numpy_ms}
    if workload:
        peers["CUB/Thrust"] = time_peer(bench, "sets_cub", workload, inputs, answers)
        peers["Boost.Compute"] = time_peer(bench, "sets_boost", workload, inputs, answers)
    bench.report(title, timings, **peers)


def count_if(bench, rng):
    values = rng.integers(0, 1000, bench.size, dtype="int32")
    fields = {"kind": "count_if", "where": "x < 500"}
    inputs = {"values": values}
    title = "count_if, int32"
    compare(
        bench, "count_if", title, fields, inputs, "count", lambda: np.count_nonzero(values < 500)
    )


def symmetric_difference(bench, rng):
    steps = (rng.integers(0, 4, bench.size // 2, dtype="int8") for _ in "ab")
    a, b = (np.cumsum(side, dtype="int32") for side in steps)

    def with_repeats():
        """NumPy has no such function; counting is its quickest way for values as dense as these."""
        end = max(a[-1], b[-1]) + 1
        copies = np.abs(np.bincount(a, minlength=end) - np.bincount(b, minlength=end))
        return np.repeat(np.arange(end, dtype="int32"), copies)

    fields, inputs = {"kind": "set_op", "op": "symmetric_difference"}, {"a": a, "b": b}
    title = "symmetric difference, int32"
    repeats = fields | {"repeats": True}
    compare(bench, fields["op"], f"{title}, repeats", repeats, inputs, "values", with_repeats)
    if not bench.on_gpu:
        compare(bench, None, title, fields, inputs, "values", lambda: np.setxor1d(a, b))


def sort(bench, rng):
    keys = rng.integers(-(2**31), 2**31, bench.size, dtype="int32")
    fields, inputs = {"kind": "sort"}, {"keys": keys}
    compare(bench, "sort", "sort, int32", fields, inputs, "keys", lambda: np.sort(keys))


def run(bench):
    for workload in (count_if, symmetric_difference, sort):
        workload(bench, np.random.default_rng(239))
