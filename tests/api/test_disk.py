"""Disks that fail, fill up or rot, and the order of writes and syncs."""

import concurrent.futures
import itertools
import time

import numpy as np
import pytest
from chores import (
    answer,
    column_files,
    command,
    has_no_orphans,
    large_values,
    small,
    sql,
    start_endless,
)
from faults import PLENTY, flip_a_bit, start_faulty
from harness import SANITIZED_BINARY, npy_bytes, until

WAL = "/clerkd.db-wal"


def test_nothing_is_acknowledged_before_it_is_synced(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    daemon.trace.write_text("")
    daemon.upload(large_values(), "x")
    daemon.post("/jobs?wait=60", small(values="x")).expect(200)
    daemon.post("/queue/pause").expect(200)
    daemon.submit(**small(values=large_values().tolist()))
    daemon.submit(**small())

    unsynced, files, replies = set(), set(), []
    for action, path in (line.split(" ", 1) for line in daemon.trace.read_text().splitlines()):
        if action == "write" and path == WAL:
            assert unsynced <= {WAL}, "a row was written before its file was safe"
        if action == "write" and path.endswith(".npy") and path not in files:
            files.add(path)
            unsynced.add("/columns")
        if action == "write" and (path == WAL or path in files):
            unsynced.add(path)
        elif action == "sync":
            unsynced.discard(path)
        elif action == "reply":
            assert not unsynced
            replies.append(path)
    assert replies == ["201", "200", "200", "202", "202"] and len(files) == 3


def test_a_large_file_is_synced_as_it_grows_and_more_often_while_short_jobs_come(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    values = np.arange(5 << 20)
    file, piece = npy_bytes(values), 1 << 20

    def syncs_of_upload(between_pieces):
        def pieces():
            for at in range(0, len(file), piece):
                between_pieces()
                yield file[at : at + piece]

        daemon.trace.write_text("")
        array = daemon.post("/arrays", pieces()).expect(201)
        assert np.array_equal(daemon.download(array["id"]), values)
        return daemon.trace.read_text().count("sync /columns/")

    assert syncs_of_upload(lambda: None) == 2
    assert 2 < syncs_of_upload(lambda: answer(daemon.job(**small()))) <= 6


def test_each_write_and_sync_may_fail(start, tmp_path):
    daemon = start_faulty(start, tmp_path, binary=SANITIZED_BINARY)
    values, kept, outcomes = large_values(), [], set()
    for nth in itertools.count(1):
        daemon.script.disk_countdown = nth
        response = daemon.post("/arrays", npy_bytes(values))
        if response.status == 201:
            kept.append(response.json["id"])
            response = daemon.post("/jobs", small(values=kept[-1]))
        record = daemon.wait(response.json) if response.status == 202 else response.expect(507)
        outcomes.add(record.get("status", "refused"))
        if record["error"]:
            assert record["error"]["code"] == "storage_error"
        else:
            assert np.array_equal(daemon.result(record)["values"], values.cumsum())
        if daemon.script.disk_countdown > 0:
            break
    daemon.script.disk_countdown = 0
    assert outcomes == {"refused", "failed", "succeeded"}
    assert has_no_orphans(daemon.data)
    daemon.stop()
    assert sql(daemon.data, "SELECT count(*) FROM arrays") == [(len(kept),)]
    assert command("check", "--data", daemon.data).returncode == 0


def test_a_full_disk_refuses_new_work_and_recovers(start, tmp_path):
    daemon = start_faulty(start, tmp_path, binary=SANITIZED_BINARY)
    large = daemon.upload(large_values(size=2_000_000))["id"]
    done = daemon.job(**small())
    running = start_endless(daemon)
    daemon.script.free_bytes = 0

    assert daemon.post("/arrays", npy_bytes(large_values())).error(507)["code"] == "storage_error"
    for _ in range(3):
        daemon.post("/jobs", small()).error(507)
    assert daemon.get(f"/jobs/{done['id']}") == done
    assert daemon.get(f"/arrays/{large}/data?limit=2") == large_values()[:2].tolist()
    assert daemon.post(f"/jobs/{running['id']}/cancel").expect(200)["status"] == "cancelled"
    daemon.post("/jobs", small()).error(507)
    daemon.request("DELETE", f"/arrays/{large}").expect(204)
    assert answer(daemon.job(**small())) == [1, 3]
    assert has_no_orphans(daemon.data)


def test_when_not_even_the_reserve_helps(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    blocker = start_endless(daemon)
    waiting = daemon.submit(**small(priority=-1))
    daemon.script.free_bytes = -PLENTY
    daemon.post(f"/jobs/{blocker['id']}/cancel").error(507)
    time.sleep(0.7)  # past a retry, which has nothing to write
    assert "free space" in daemon.request("GET", "/health").error(503)["message"]
    daemon.post("/jobs", small()).error(507)  # nor has the commit of a refusal
    daemon.request("GET", "/health").error(503)
    daemon.request("DELETE", "/jobs/999").error(404)
    daemon.request("GET", "/health").error(503)
    daemon.script.free_bytes = PLENTY
    until(lambda: daemon.request("GET", "/health").status == 200)
    daemon.post(f"/jobs/{blocker['id']}/cancel").expect(200)
    assert answer(daemon.wait(waiting)) == [1, 3]


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.unlink(),
    ],
    ids=["flipped", "truncated", "missing"],
)
def test_a_damaged_array_is_never_computed_on(start, damage):
    daemon = start()
    ref = daemon.upload(large_values())["id"]
    damage(daemon.data / "columns" / column_files(daemon.data)[0])
    assert daemon.failure("scan", values=ref)["code"] == "damaged_array"
    assert daemon.request("GET", f"/arrays/{ref}/data").error(500)["code"] == "damaged_array"
    checked = command("check", "--data", daemon.data)
    assert checked.returncode == 1 and f"{ref}:" in checked.stdout
    daemon.request("DELETE", f"/arrays/{ref}").expect(204)
    assert command("check", "--data", daemon.data).returncode == 0


@pytest.mark.parametrize(
    "refused",
    [
        "UPDATE ON jobs WHEN new.label = 'bad' AND new.status = 'running'",
        "UPDATE ON jobs WHEN new.label = 'bad' AND new.status = 'succeeded'",
        "INSERT ON columns WHEN (SELECT label FROM jobs WHERE id = new.job_id) = 'bad'",
    ],
    ids=["start", "result", "outputs"],
)
def test_a_record_that_cannot_be_committed_fails_its_job_alone(start, refused):
    daemon = start(binary=SANITIZED_BINARY)
    too_large = "SELECT zeroblob(2000000000)"
    sql(daemon.data, f"CREATE TRIGGER refuse BEFORE {refused} BEGIN {too_large}; END")
    texts = {"kind": "sort", "keys": ["b", "a"], "label": "bad"}  # its output has a row
    requests = [small(1), texts, small(2), small(values=large_values(), label="bad")]
    first, bad, second, large = daemon.jobs(requests)
    assert (answer(first), answer(second)) == ([2, 4], [3, 5])
    assert bad["error"] == large["error"] and bad["error"]["code"] == "too_large"
    assert "cannot be recorded" in bad["error"]["message"]
    daemon.get("/health")
    until(lambda: has_no_orphans(daemon.data))


def test_a_request_that_cannot_be_committed_fails_alone(start):
    daemon = start(binary=SANITIZED_BINARY)
    refusal = "WHEN new.label = 'bad' BEGIN SELECT zeroblob(2000000000); END"
    sql(daemon.data, f"CREATE TRIGGER refuse BEFORE INSERT ON jobs {refusal}")
    labels = ["good", "bad"] * 100
    with concurrent.futures.ThreadPoolExecutor(16) as threads:
        replies = threads.map(lambda label: daemon.post("/jobs", small(label=label)), labels)
        assert [reply.status for reply in replies] == [202, 413] * 100


def test_room_can_be_made_for_results_that_do_not_fit(start, tmp_path):
    daemon = start_faulty(start, tmp_path, "--max-batch", "4096")
    large = daemon.upload(large_values(size=4_000_000))["id"]
    ref = daemon.upload(np.arange(1000) + 2**40)["id"]
    daemon.post("/queue/pause").expect(200)
    records = daemon.post("/jobs", [small(values=ref)] * 700).expect(202)
    daemon.script.free_bytes = -(6 << 20)  # even with the reserve, 2 MiB
    daemon.post("/queue/resume").expect(200)
    until(lambda: daemon.request("GET", "/health").status == 503)
    daemon.request("DELETE", f"/arrays/{large}").expect(204)
    assert daemon.wait(records[-1])["status"] == "succeeded"
