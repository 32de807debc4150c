"""Workers that crash, hang, lie, or run out of memory."""

import itertools
import os
import signal

import numpy as np
import pytest
from chores import answer, has_no_orphans, is_alive, large_values, small, start_endless, worker_pid
from faults import flip_a_bit, start_faulty
from harness import SANITIZED_BINARY, until

POISON = small(values={"random": {"n": 2, "max": 9}})


def test_a_job_that_kills_its_worker_fails_alone(start, tmp_path):
    daemon = start_faulty(start, tmp_path, binary=SANITIZED_BINARY)
    daemon.script.random_crashes = 1
    before, poison, after = daemon.jobs([small(1), POISON, small(2)])
    assert (answer(before), answer(after)) == ([2, 4], [3, 5])
    assert (poison["error"]["code"], poison["attempts"]) == ("worker_crashed", 1 + 3)
    assert daemon.get("/devices")["devices"][0]["restarts"] == 4


def test_a_hung_worker_is_replaced(start, tmp_path, release):
    release.jobs([POISON])  # so that no build outlasts the timeout
    daemon = start_faulty(start, tmp_path, "--hang-timeout", "2")
    daemon.script.random_hangs = 1
    hung = worker_pid(daemon)
    record = daemon.submit(**POISON)
    until(lambda: not is_alive(hung))
    daemon.script.random_hangs = 0
    assert daemon.wait(record)["status"] == "succeeded"
    assert "hung" in daemon.get("/devices")["devices"][0]["last_problem"]


def test_health_tells_the_truth_while_no_worker_can_start(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    daemon.script.no_platforms = 1
    os.kill(worker_pid(daemon), signal.SIGKILL)
    until(lambda: daemon.get("/devices")["devices"][0]["restarts"] >= 3)
    assert "no longer offers" in daemon.request("GET", "/health").error(503)["message"]
    record = daemon.submit(**small())
    daemon.script.no_platforms = 0
    assert answer(daemon.wait(record)) == [1, 3]
    daemon.get("/health")


def test_restarts_count_against_no_job(start):
    daemon = start()
    record = start_endless(daemon)
    for attempt in range(2, 6):
        worker = worker_pid(daemon)
        daemon.kill()
        until(lambda worker=worker: not is_alive(worker))
        daemon.start()
        until(lambda attempt=attempt: daemon.get(f"/jobs/{record['id']}")["attempts"] == attempt)
    assert daemon.get(f"/jobs/{record['id']}")["status"] == "running"


def test_repeat_catches_a_device_that_lies(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    daemon.script.reads_differ = 1
    error = daemon.failure("pair_match", values=[0, 3, 2, 1], repeat=2)
    assert error["code"] == "unstable_result"


def test_each_device_allocation_may_fail(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    values = large_values(size=100_000)
    ref, failures = daemon.upload(values)["id"], 0
    for nth in itertools.count(1):
        worker = worker_pid(daemon)
        os.kill(worker, signal.SIGKILL)  # a new one has no spare buffers
        until(lambda worker=worker: worker_pid(daemon) != worker)
        daemon.script.allocation_countdown = nth
        record = daemon.job("scan", values=ref)
        if record["error"]:
            assert record["error"]["code"] == "device_memory"
            failures += 1
        else:
            assert np.array_equal(daemon.result(record)["values"], values.cumsum())
        if daemon.script.allocation_countdown > 0:
            break
    assert failures > 0 and has_no_orphans(daemon.data)


@pytest.fixture
def cramped(start):
    return start("--device-memory", "4M")


def test_the_least_recently_used_array_is_evicted(cramped):
    a, b, c = (cramped.upload(large_values(seed, 180_000))["id"] for seed in range(3))

    def count(ref):
        return cramped.job("count_if", values=ref, where="x < 500")

    first = {ref: count(ref)["result"] for ref in (a, b, a, c)}
    for path in (cramped.data / "columns").iterdir():  # now only the device has sound copies
        flip_a_bit(path)
    assert [count(ref)["result"] for ref in (a, c)] == [first[a], first[c]]
    assert count(b)["error"]["code"] == "damaged_array"
    assert cramped.get("/devices")["devices"][0]["memory_used_bytes"] <= 4 << 20


def test_what_cannot_fit_fails_with_the_bytes(cramped):
    error = cramped.failure("sort", keys={"random": {"n": 10**6}})
    assert error["code"] == "device_memory"
    assert "8000000" in error["message"] and str(4 << 20) in error["message"]
