"""Mixed load on a daemon that may be killed at any moment, and the audit afterwards."""

import concurrent.futures
import contextlib
import dataclasses
import http.client
import json
import os
import random
import signal
import threading
import time
from collections import Counter

import numpy as np
from chores import command, has_no_orphans, is_alive, large_values, small, sql, worker_pid
from harness import npy_bytes, until


@dataclasses.dataclass
class Work:
    """What the daemon has acknowledged, and must therefore keep."""

    jobs: list = dataclasses.field(default_factory=list)  # (record, its right outputs by name)
    arrays: list = dataclasses.field(default_factory=list)  # (id, its rows)


def small_scans(load, rng):
    numbers = [rng.randrange(1000) for _ in range(rng.randint(1, 20))]
    records = load.submit(rng, map(small, numbers))
    return Work([(record, {"values": [1 + n, 3 + n]}) for record, n in zip(records, numbers)])


def chained_scans(load, rng):
    values = large_values(rng.getrandbits(32), rng.randint(10_000, 400_000))
    ref = load.upload(npy_bytes(values))
    (first,) = load.submit(rng, [small(values=ref)])
    (second,) = load.submit(rng, [small(values=f"job_{first['id']}:values", priority=1)])
    jobs = [(first, {"values": values.cumsum()}), (second, {"values": values.cumsum().cumsum()})]
    return Work(jobs, [(ref, len(values))])


SCANS = {small_scans: 7, chained_scans: 3}


class Load:
    """Clients that note what was acknowledged, and check and delete it a little later."""

    def __init__(self, daemon, seed, clients=4, mix=SCANS):
        """`mix` says how often each way of starting some Work is taken."""
        self.daemon = daemon
        self.mix = mix
        self.stopping = threading.Event()
        self.threads = concurrent.futures.ThreadPoolExecutor(max(clients, 1))
        self.clients = [self.threads.submit(self.client, f"{seed}/{i}") for i in range(clients)]

    def insist(self, method, path, body=None, headers=None):
        while True:
            with contextlib.suppress(OSError, http.client.HTTPException):
                return self.daemon.request(method, path, body, headers)
            time.sleep(0.01)

    def submit(self, rng, jobs):
        key = f"{rng.getrandbits(64):x}"
        body = json.dumps([{**job, "label": key} for job in jobs])
        return self.insist("POST", "/jobs", body, {"Idempotency-Key": key}).expect(202)

    def upload(self, content):
        return self.insist("POST", "/arrays", content).expect(201)["id"]

    def check_output(self, output, expected):
        if not isinstance(output, dict) or "id" not in output:
            assert output == expected
        elif isinstance(expected, list):
            assert self.insist("GET", f"/arrays/{output['id']}/data").expect(200) == expected
        else:
            data = self.insist("GET", f"/arrays/{output['id']}/data?format=raw").body
            assert np.array_equal(np.frombuffer(data, output["dtype"]), expected)

    def verify(self, work):
        for record, outputs in work.jobs:
            while record["status"] in ("queued", "running"):
                record = self.insist("GET", f"/jobs/{record['id']}?wait=60").expect(200)
            if record["error"]:  # killing its worker three times over is a job's rightful end
                assert record["error"]["code"] in ("worker_crashed", "dependency_failed"), record
                assert record["attempts"] >= 3 or record["error"]["code"] == "dependency_failed"
                continue
            for name, expected in outputs.items():
                self.check_output(record["result"][name], expected)
            assert self.insist("GET", f"/jobs/{record['id']}").json == record, "it ended twice"
        for label, count in Counter(record["label"] for record, _ in work.jobs).items():
            assert len(self.insist("GET", f"/jobs?label={label}").json["jobs"]) == count
        for ref, rows in work.arrays:
            array = self.insist("GET", f"/arrays/{ref}").expect(200)
            assert (array["rows"] if "columns" in array else array["shape"][0]) == rows

    def discard(self, work):
        paths = [f"/jobs/{record['id']}" for record, _ in work.jobs]
        for path in paths + [f"/arrays/{ref}" for ref, _ in work.arrays]:
            assert self.insist("DELETE", path).status in (204, 404)  # 404 if the reply was lost

    def client(self, seed):
        rng, owed, jobs = random.Random(seed), [], 0
        while owed or not self.stopping.is_set():
            if not self.stopping.is_set():
                (start,) = rng.choices(list(self.mix), list(self.mix.values()))
                owed.append(start(self, rng))
            if len(owed) > 5 or self.stopping.is_set():
                work = owed.pop(0)
                self.verify(work)
                self.discard(work)
                jobs += len(work.jobs)
        return jobs

    def check_clients(self):
        for client in self.clients:
            if client.done():
                client.result()

    def finish(self):
        """Checks all that is still owed. Gives the number of jobs that were checked."""
        self.stopping.set()
        jobs = sum(client.result() for client in self.clients)
        self.threads.shutdown()
        assert sql(self.daemon.data, "SELECT id FROM jobs WHERE label IS NOT NULL") == []
        until(lambda: has_no_orphans(self.daemon.data))
        assert command("check", "--data", self.daemon.data).returncode == 0
        return jobs


def kill_something(daemon, rng):
    worker = worker_pid(daemon)
    time.sleep(rng.uniform(0, 0.4))
    if rng.random() < 0.5:
        os.kill(worker, signal.SIGKILL)
    else:
        daemon.kill()
        daemon.start()
    until(lambda: not is_alive(worker) and worker_pid(daemon) != worker)
