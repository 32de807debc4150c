"""Jobs on an array of 10,000 small appends, beside one upload of the same rows."""

import json
import time

import numpy as np
from harness import npy_bytes

APPENDS = 10_000
RUNS = 31


def sales(rng):
    rows = zip(rng.integers(500, size=200), rng.integers(1000, size=200))
    return "".join(f"city {city},{sold}\n" for city, sold in rows)


def append_all(bench, name, bodies):
    started = time.perf_counter()
    for body in bodies:
        bench.daemon.post(f"/arrays/{name}/append", body).expect(201)
    ms = (time.perf_counter() - started) * 1e3 / len(bodies)
    bench.say(f"{len(bodies)} appends to {name}", f"{ms:.2f} ms each")


def compare(bench, title, job):
    """The job names its array as ARRAY. The two take turns, so that noise falls on both."""
    daemon, times, results = bench.daemon, {"grown": [], "whole": []}, {}
    for _ in range(1 + RUNS):
        for name, runs in times.items():
            body = json.dumps(job).replace("ARRAY", name)
            started = time.perf_counter()
            results[name] = daemon.wait(daemon.post("/jobs?wait=60", body).json)
            runs.append((time.perf_counter() - started) * 1e3)
    np.testing.assert_equal(*(daemon.result(record) for record in results.values()))
    grown, whole = (np.median(runs[1:]) for runs in times.values())
    first = f"first {times['grown'][0]:.1f} against {times['whole'][0]:.1f} ms"
    bench.say(title, f"{grown:.2f} ms; one upload {whole:.2f} ms ({grown / whole:.2f}x); {first}")


def run(bench):
    daemon, rng = bench.daemon, np.random.default_rng(239)
    header, pieces = "city,sold\n", [sales(rng) for _ in range(APPENDS)]
    append_all(bench, "grown.csv", [header + piece for piece in pieces])
    daemon.upload((header + "".join(pieces)).encode(), "whole.csv")
    daemon.run("count_if", values="whole.csv:sold", where="x > 500")
    count = {"kind": "count_if", "values": "ARRAY.csv:sold", "where": "x > 500"}
    compare(bench, "count_if, 2,000,000 rows", count)
    columns = {"keys": "ARRAY.csv:city", "values": "ARRAY.csv:sold"}
    compare(bench, "sum by 500 texts", {"kind": "reduce_by_key", **columns, "op": "sum"})

    codes = rng.integers(256, size=(APPENDS * 20, 16), dtype="uint8")
    append_all(bench, "grown.npy", [npy_bytes(piece) for piece in np.split(codes, APPENDS)])
    daemon.upload(codes, "whole.npy")
    match = {"kind": "pair_match", "values": "ARRAY.npy", "max_distance": 3}
    compare(bench, "pair_match, 200,000 codes", match)
