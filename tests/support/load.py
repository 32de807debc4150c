"""Mixed load on a daemon that may be killed at any moment, and the audit afterwards."""

import concurrent.futures
import contextlib
import http.client
import json
import os
import random
import signal
import threading
import time

import numpy as np
from chores import command, has_no_orphans, is_alive, large_values, small, sql, worker_pid
from harness import npy_bytes, until


class Load:
    """Clients that note what was acknowledged, and check and delete it a little later."""

    def __init__(self, daemon, seed, clients=4):
        self.daemon = daemon
        self.stopping = threading.Event()
        self.threads = concurrent.futures.ThreadPoolExecutor(clients)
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

    def act(self, rng):
        """Starts some work. Gives its records, their right answers, and its array's name."""
        if rng.random() < 0.7:
            numbers = [rng.randrange(1000) for _ in range(rng.randint(1, 20))]
            return self.submit(rng, map(small, numbers)), [[1 + n, 3 + n] for n in numbers], None
        values = large_values(rng.getrandbits(32), rng.randint(10_000, 400_000))
        ref = self.insist("POST", "/arrays", npy_bytes(values)).expect(201)["id"]
        (first,) = self.submit(rng, [small(values=ref)])
        (second,) = self.submit(rng, [small(values=f"job_{first['id']}:values", priority=1)])
        return [first, second], [values.cumsum(), values.cumsum().cumsum()], ref

    def verify(self, records, answers, ref):
        for record, expected in zip(records, answers):
            while record["status"] in ("queued", "running"):
                record = self.insist("GET", f"/jobs/{record['id']}?wait=60").expect(200)
            if record["error"]:  # killing its worker three times over is a job's rightful end
                assert record["error"]["code"] in ("worker_crashed", "dependency_failed")
                assert record["attempts"] >= 3 or record["error"]["code"] == "dependency_failed"
                continue
            data = self.insist("GET", f"/arrays/job_{record['id']}:values/data?format=raw").body
            assert np.array_equal(np.frombuffer(data, np.int64), expected)
            assert self.insist("GET", f"/jobs/{record['id']}").json == record, "it ended twice"
        twins = self.insist("GET", f"/jobs?label={records[0]['label']}").json["jobs"]
        assert len(twins) == (1 if ref else len(records))
        if ref:
            self.insist("GET", f"/arrays/{ref}").expect(200)

    def discard(self, records, ref):
        for path in [f"/jobs/{record['id']}" for record in records] + [f"/arrays/{ref}"] * bool(
            ref
        ):
            assert self.insist("DELETE", path).status in (204, 404)  # 404 if the reply was lost

    def client(self, seed):
        rng, owed, jobs = random.Random(seed), [], 0
        while owed or not self.stopping.is_set():
            if not self.stopping.is_set():
                owed.append(self.act(rng))
            if len(owed) > 5 or self.stopping.is_set():
                records, answers, ref = owed.pop(0)
                self.verify(records, answers, ref)
                self.discard(records, ref)
                jobs += len(records)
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
