"""What a look-up waits for on a shared server: alone, beside each kind of load, and beside all."""

import contextlib
import itertools
import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from bench_cluster import open_cluster
from harness import Daemon, npy_bytes, until

SECONDS = 10
RUNS = 5
GAP_S = 0.01  # between a client's look-ups
CODES = 1 << 16
# Few enough for its progress to show, and too many to end.
BINGO_CARDS = {True: 10**13, False: 10**11}


class Mix:
    def __init__(self, bench, daemon):
        self.bench, self.daemon = bench, daemon
        self.rng = np.random.default_rng(239)
        self.codes = self.rng.integers(0, 2**64, (CODES, 4), dtype=np.uint64)
        self.stored = daemon.upload(self.codes)["id"]
        keys = self.rng.integers(0, 2**31, bench.size, dtype=np.int32)
        self.file, self.keys = npy_bytes(keys), daemon.upload(keys)["id"]
        self.expressions = itertools.count(1)
        self.loads = {
            "cards": self.bingo,
            "sorts": self.sorts,
            "uploads": self.uploads,
            "new expressions": self.expression,
        }

    def warm_up(self):
        self.daemon.job("bingo", cards=10**7), self.daemon.job("sort", keys=self.keys)
        with contextlib.closing(self.daemon.connect()) as connection:
            self.look_up(connection, priority=0)

    def finish(self, stopping, **job):
        """Runs a job, and leaves nothing of it. False if the time was up first."""
        record = self.daemon.submit(**job)
        path = f"/jobs/{record['id']}"
        while record["status"] in ("queued", "running") and not stopping.is_set():
            record = self.daemon.get(path + "?wait=0.5")
        record = self.daemon.post(path + "/cancel").expect(200)
        assert record["status"] != "failed", record["error"]
        self.daemon.request("DELETE", path).expect(204)
        return record["status"] == "succeeded"

    def bingo(self, stopping):
        cards = BINGO_CARDS[self.bench.on_gpu]
        record = self.daemon.submit("bingo", cards=cards)
        stopping.wait()
        progress = self.daemon.get(f"/jobs/{record['id']}")["progress"]
        self.daemon.post(f"/jobs/{record['id']}/cancel").expect(200)
        return int(progress * cards)

    def sorts(self, stopping):
        """They are urgent, since at the bingo's priority they would never start."""
        return self.finish(stopping, kind="sort", keys=self.keys, priority=1)

    def uploads(self, _):
        self.daemon.request("DELETE", f"/arrays/{self.daemon.upload(self.file)['id']}").expect(204)
        return 1

    def expression(self, stopping):
        number = next(self.expressions)
        terms = "".join(" + x" if bit == "1" else " - x" for bit in f"{number:b}")
        return self.finish(stopping, kind="count_if", values=[1, 2, 3], where=f"x{terms} > 0")

    def look_up(self, connection, priority):
        row = int(self.rng.integers(CODES))
        job = {
            "kind": "pair_match",
            "values": {"dtype": "uint64", "data": [self.codes[row].tolist()]},
            "other": self.stored,
            "top": 1,
            "priority": priority,
        }
        started = time.perf_counter()
        connection.request("POST", "/jobs?wait=60", json.dumps(job))
        record = json.loads(connection.getresponse().read())
        ms = (time.perf_counter() - started) * 1e3
        assert record.get("status") == "succeeded", record
        assert record["result"]["j"]["data"] == [row]
        return ms

    def behind_a_sort(self):
        """A less urgent job starts once the sort has left the device, so its wait shows when."""
        jobs = [
            {"kind": "sort", "keys": self.keys, "priority": 1},
            {"kind": "count_if", "values": self.keys, "where": "x >= 0"},
        ]
        waits = []
        for _ in range(1 + RUNS):
            started = time.perf_counter()
            sort, count = self.daemon.post("/jobs", jobs).expect(202)
            assert self.daemon.result(self.daemon.wait(count))["count"] == self.bench.size
            counted = time.perf_counter()
            assert self.daemon.wait(sort)["status"] == "succeeded"
            waits.append([counted - started, time.perf_counter() - started])
            self.daemon.request("DELETE", f"/jobs/{sort['id']}").expect(204)
        count_ms, sort_ms = np.median(waits[1:], axis=0) * 1e3
        text = f"wait {count_ms:.1f} ms, and {sort_ms:.0f} ms for the sort"
        self.bench.say(f"a count behind a sort of {4 * self.bench.size >> 20:,} MiB", text)

    def measure(self, name, loads, seconds=SECONDS):
        """The look-ups are as urgent as the most urgent load, and no more."""
        stopping, done, times = threading.Event(), dict.fromkeys(loads, 0), []

        def keep_at(unit):
            while not stopping.is_set():
                done[unit] += loads[unit](stopping)

        with ThreadPoolExecutor() as pool, contextlib.closing(self.daemon.connect()) as connection:
            futures = [pool.submit(keep_at, unit) for unit in loads]
            try:
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline:
                    times.append(self.look_up(connection, priority=int("sorts" in loads)))
                    time.sleep(GAP_S)
            finally:
                stopping.set()
            for future in futures:
                future.result()
        until(lambda: self.daemon.get("/devices")["devices"][0]["status"] == "idle")
        text = f"median {statistics.median(times):.1f} ms, 99% {np.percentile(times, 99):.1f} ms"
        text += f", worst {max(times):.1f} ms of {len(times)}"
        self.bench.say(name, text + "".join(f"; {n:,} {unit}" for unit, n in done.items()))


def empty_cache(bench, name):
    """So that the expressions are new to the driver too."""
    return {"XDG_CACHE_HOME": str(bench.scratch / f"{name}-cache"), "CUDA_CACHE_DISABLE": "1"}


def on_one_machine(bench):
    with Daemon(bench.scratch / "mixed", env=empty_cache(bench, "mixed")) as daemon:
        mix = Mix(bench, daemon)
        mix.warm_up()
        mix.behind_a_sort()
        mix.measure("look-ups alone", {}, seconds=SECONDS / 5)
        for unit, load in mix.loads.items():
            mix.measure(f"look-ups beside {unit}", {unit: load})
        mix.measure("look-ups beside all four", mix.loads, seconds=3 * SECONDS)


def on_a_remote_worker(bench):
    with open_cluster(bench, "mixed-remote") as cluster:
        cluster.add_worker(env=empty_cache(bench, "mixed-remote"))
        mix = Mix(bench, cluster.front)
        mix.warm_up()
        mix.measure("look-ups beside all four, by NATS", mix.loads, seconds=3 * SECONDS)


def run(bench):
    on_one_machine(bench)
    on_a_remote_worker(bench)
