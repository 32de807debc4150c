"""Several devices in one machine: PoCL's threaded one, and its plain one."""

import os
import signal

import numpy as np
import pytest
from harness import SANITIZED_BINARY, Daemon, until
from machines import ONE_THREAD, answer, parts_of

CARDS = 10_000_000  # enough to be split between CPUs
ENDLESS = 10**12


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    data = tmp_path_factory.mktemp("devices") / "data"
    env = {"POCL_DEVICES": "pthread basic", **ONE_THREAD}
    with Daemon(data, "--device", "all", binary=SANITIZED_BINARY, env=env) as daemon:
        if [device["type"] for device in daemon.get("/devices")["devices"]] != ["cpu", "cpu"]:
            pytest.skip("needs PoCL alone")
        yield daemon


def devices(daemon):
    return daemon.get("/devices")["devices"]


@pytest.fixture
def names(daemon):
    """Of the two devices, once both are idle."""
    until(lambda: all(device["status"] == "idle" for device in devices(daemon)))
    return [device["name"] for device in devices(daemon)]


@pytest.fixture(scope="module")
def whole(daemon):
    record = daemon.job("bingo", cards=CARDS, device=devices(daemon)[0]["name"])
    assert "shares" not in record
    return answer(record)


def occupy(daemon, name):
    record = daemon.submit("bingo", cards=ENDLESS, device=name)
    until(lambda: any(d["status"] == "busy" and d["name"] == name for d in devices(daemon)))
    return record


def cancel(daemon, record):
    assert daemon.post(f"/jobs/{record['id']}/cancel").expect(200)["status"] == "cancelled"


def test_a_job_runs_on_the_device_that_it_names(daemon, names):
    for name in names:
        assert daemon.job("bingo", cards=10**6, device=name)["device"]["name"] == name
    assert daemon.refusal("bingo", device="gpu")["field"] == "device"


def test_a_free_device_takes_what_a_busy_one_cannot(daemon, names):
    blocker = occupy(daemon, names[0])
    waiting = daemon.submit("bingo", cards=10**6, repeat=2, device=names[0])
    assert daemon.job("bingo", cards=10**6)["device"]["name"] == names[1]
    assert daemon.get(f"/jobs/{waiting['id']}")["status"] == "queued"
    cancel(daemon, blocker)
    assert daemon.wait(waiting)["device"]["name"] == names[0]


def test_a_job_goes_to_the_device_that_holds_its_array(daemon, names, rng):
    arrays = {name: rng.integers(0, 1000, 300_000) for name in names}
    refs = {name: daemon.upload(values)["id"] for name, values in arrays.items()}
    for name in names:
        daemon.run("count_if", values=refs[name], where="x < 500", device=name)
    for name in names * 2:
        record = daemon.job("count_if", values=refs[name], where="x < 500")
        assert record["device"]["name"] == name
        assert answer(record) == {"count": np.sum(arrays[name] < 500)}


def test_a_split_job_gives_one_devices_answer(daemon, whole, names):
    record = daemon.job("bingo", cards=CARDS)
    assert answer(record) == whole
    assert parts_of(record) >= 2 and record["attempts"] == 1
    assert sorted(share["device"]["name"] for share in record["shares"]) == sorted(names)
    assert record["timings_ms"]["compute"] >= max(s["compute_ms"] for s in record["shares"]) - 0.01


def test_a_failed_device_hands_its_part_on(daemon, whole, names):
    victim = devices(daemon)[1]
    os.kill(victim["pid"], signal.SIGSTOP)
    record = daemon.submit("bingo", cards=CARDS)
    until(lambda: [device["status"] for device in devices(daemon)] == ["idle", "busy"])
    os.kill(victim["pid"], signal.SIGKILL)
    assert answer(daemon.wait(record)) == whole
    until(lambda: devices(daemon)[1]["restarts"] == victim["restarts"] + 1)


@pytest.mark.parametrize("ending", ["cancelled", "timed_out"])
def test_a_split_job_that_is_stopped_frees_every_device(daemon, names, ending):
    record = daemon.submit("bingo", cards=ENDLESS, timeout_s=0.5 if ending == "timed_out" else 99)
    until(lambda: all(device["status"] == "busy" for device in devices(daemon)))
    if ending == "cancelled":
        cancel(daemon, record)
    else:
        assert daemon.wait(record)["error"]["code"] == "timed_out"
    until(lambda: all(device["status"] == "idle" for device in devices(daemon)))
