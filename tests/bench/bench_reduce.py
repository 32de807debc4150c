"""reduce_by_key and scan, beside CUB, Boost.Compute and NumPy."""

import numpy as np
from peers import agrees, time_peer

GROUPED_ROWS = 10_000_000


class Workload:
    """A job whose inputs are stored and whose answer, from NumPy, is known."""

    def __init__(self, bench, title, kind, inputs, answer, peer_workload=None, boost=False):
        self.bench, self.title, self.kind, self.inputs = bench, title, kind, inputs
        self.peer_workload, self.boost = peer_workload, boost
        self.fields = bench.daemon.with_uploads(inputs)
        self.answer = lambda: answer(**inputs)
        self.expected = self.answer()

    def peers_ms(self):
        def peer(name, expected):
            return time_peer(self.bench, name, self.peer_workload, self.inputs, expected)

        times = {}
        if self.peer_workload:
            times["CUB"] = peer("reduce_cub", self.expected)
        if self.boost:  # it sums in the values' own type
            narrow = {name: array.astype("int32") for name, array in self.expected.items()}
            times["Boost.Compute"] = peer("reduce_boost", narrow)
        if not self.bench.on_gpu:
            times["NumPy"] = self.bench.clock(self.answer, 3)[1]
        return times

    def check(self, record):
        daemon = self.bench.daemon
        for name, array in daemon.result(record).items():
            assert agrees(array, self.expected[name]), f"wrong {name} for {self.title}"
        daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)
        for array in self.fields.values():
            daemon.request("DELETE", f"/arrays/{array}").expect(204)

    def report(self):
        stores_gigabytes = self.expected["values"].nbytes > 1 << 30
        record, timings = self.bench.measure(self.kind, 1 if stores_gigabytes else 5, **self.fields)
        self.check(record)
        self.bench.report(self.title, timings, record["algorithm"], **self.peers_ms())


def running_sums(values):
    return {"values": np.cumsum(values, dtype="int64")}


def sums_of_runs(keys, values):
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    wide = "int64" if values.dtype.kind == "i" else "float64"
    return {"keys": keys[starts], "values": np.add.reduceat(values, starts, dtype=wide)}


def sums_of_groups(keys, values):
    distinct, codes = np.unique(keys, return_inverse=True)
    return {"keys": distinct, "values": np.bincount(codes, values)}


def runs(bench, rng, length, dtype):
    keys = np.cumsum(rng.integers(length, size=bench.size, dtype="uint16") == 0, dtype="int32")
    values = rng.integers(1000, size=bench.size, dtype="int32").astype(dtype, copy=False)
    title = f"reduce_by_key, {dtype} values, runs of {length}"
    inputs, boost = {"keys": keys, "values": values}, (length, dtype) == (16, "int32")
    return Workload(bench, title, "reduce_by_key", inputs, sums_of_runs, f"runs_{dtype}", boost)


def scan(bench, rng):
    inputs = {"values": rng.integers(1000, size=bench.size, dtype="int32")}
    return Workload(bench, "scan, int32 values", "scan", inputs, running_sums, "scan", boost=True)


def groups(bench, rng, distinct, dtype):
    spread = 1 if dtype == "int32" else 2**30
    keys = rng.integers(distinct, size=GROUPED_ROWS, dtype=dtype) * spread
    inputs = {"keys": keys, "values": rng.random(GROUPED_ROWS)}
    title = f"reduce_by_key, 10^7 unsorted, {distinct} {dtype} keys"
    return Workload(bench, title, "reduce_by_key", inputs, sums_of_groups)


WORKLOADS = [
    (groups, 400, "int32"),
    (groups, 40_000, "int32"),
    (groups, 400, "int64"),
    (groups, GROUPED_ROWS, "int64"),
    (runs, 4096, "int32"),
    (runs, 16, "int32"),
    (runs, 16, "float64"),
    (scan,),
    (runs, 1, "int32"),
]


def run(bench):
    for make, *arguments in WORKLOADS:
        make(bench, np.random.default_rng(239), *arguments).report()
