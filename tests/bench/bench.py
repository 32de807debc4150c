"""Prints clerkd beside its peers, checking every answer. Usage: bench.py [FLAG...] [SUITE...]

A suite is a module named bench_NAME.py with a function run(bench).
"""

import argparse
import functools
import importlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "support"))

from harness import BINARY, Daemon  # noqa: E402

RUNS = 5


class Bench:
    def __init__(self, scratch, size_bits, only=()):
        self.scratch = Path(scratch)
        self.daemon = Daemon(self.scratch / "data")
        self.device = self.daemon.get("/devices")["devices"][0]
        self.on_gpu = self.device["type"] == "gpu"
        self.size = 1 << (size_bits or (28 if self.on_gpu else 24))
        self.table_rows = self.size if size_bits else 10 ** (8 if self.on_gpu else 7)
        self.only = set(only)

    def peer(self, name):
        """A peer's program, or None where it could not be built."""
        path = BINARY.parent / "peers" / name
        return path if path.exists() else None

    def measure(self, kind, runs=RUNS, **fields):
        """Runs a job after a warm-up. Gives its last record, and the median wait and timings."""
        submit = functools.partial(self.daemon.job, kind, **self.daemon.with_uploads(fields))
        record, timings = submit(), []
        for _ in range(runs):
            assert record["status"] == "succeeded", record["error"]
            self.daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)
            started = time.perf_counter()
            record = submit()
            timings.append(record["timings_ms"] | {"wait": (time.perf_counter() - started) * 1e3})
        return record, {name: statistics.median(t[name] for t in timings) for name in timings[0]}

    @staticmethod
    def clock(function, runs=RUNS):
        """Calls a function after a warm-up. Gives its answer and its median time in ms."""
        answer, times = function(), []
        for _ in range(runs):
            started = time.perf_counter()
            answer = function()
            times.append((time.perf_counter() - started) * 1e3)
        return answer, statistics.median(times)

    @staticmethod
    def say(workload, text):
        print(f"{workload:<48}", text, flush=True)

    def report(self, workload, timings, note="", **peers_ms):
        """One line: our times, then each peer's and how many times faster our compute is."""
        compute = timings["compute"]
        parts = [
            f"{clock} {timings[clock]:.1f} ms" for clock in ("wait", "total") if clock in timings
        ]
        parts += [f"compute {compute:.3f} ms", note]
        parts += [
            f"{name} {ms:.3f} ms ({ms / compute:.2f}x)" for name, ms in peers_ms.items() if ms
        ]
        self.say(workload, ", ".join(filter(None, parts)))


def main():
    suites = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, metavar="BITS", help="log2 of the element count")
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        default=[],
        metavar="PART,...",
        help="of the suite query: g1, sorted, k2, k10, missing, tpch, join; and q1 to q10",
    )
    parser.add_argument("suites", nargs="*", help=", ".join(suites))
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(scratch, arguments.size, arguments.only)
        with bench.daemon:
            print("device:", bench.device["name"], flush=True)
            for suite in arguments.suites or suites:
                importlib.import_module(f"bench_{suite}").run(bench)


if __name__ == "__main__":
    main()
