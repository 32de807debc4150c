"""What the record tells of the past and of the disk, and finding jobs and uploads in it."""

import contextlib
import sqlite3
from urllib.parse import quote

import numpy as np
import pytest
from harness import until

PERIODS = ("hour", "day", "week", "month")
HOUR_US = 3600 * 10**6
GOOD, BAD = ({"kind": "scan", "values": [value] * 3} for value in (1, 2**62))
LARGE = np.arange(20_000)


def sql(daemon, *statements):
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.data / "clerkd.db")) as db, db:
        for statement in statements:
            db.execute(statement)
    daemon.start()


def totals(daemon, period):
    history = daemon.get(f"/stats/history?period={period}")
    names = ("succeeded", "failed", "cancelled", "queue_ms", "device_ms")
    by_step, by_kind = (
        [sum(each[name] for each in history[part]) for name in names] for part in ("steps", "kinds")
    )
    assert by_step == pytest.approx(by_kind)
    return by_step


def test_history_sums_the_records_and_outlasts_them(start):
    daemon = start()
    jobs = [*daemon.jobs([GOOD] * 20 + [BAD] * 2), daemon.job("bingo", cards=5000, repeat=3)]
    daemon.post("/queue/pause")
    jobs.append(daemon.post(f"/jobs/{daemon.submit(**GOOD)['id']}/cancel").expect(200))
    waits = [job["timings_ms"]["queue"] for job in jobs]
    device_ms = sum(
        job["timings_ms"]["compute"] * job["request"].get("repeat", 1) / job["batch_size"]
        for job in jobs[:-1]
    )
    expected = pytest.approx([21, 2, 1, sum(waits), device_ms], abs=0.01)
    assert all(totals(daemon, period) == expected for period in PERIODS)
    kinds = daemon.get("/stats/history")["kinds"]
    assert max(each["longest_queue_ms"] for each in kinds) == pytest.approx(max(waits))
    assert [each["device"] for each in kinds if each["cancelled"]] == [None]

    for job in jobs:
        daemon.request("DELETE", f"/jobs/{job['id']}").expect(204)
    sql(daemon)
    assert totals(daemon, "day") == expected
    assert daemon.request("GET", "/stats/history?period=year").error()["field"] == "period"


def test_old_minutes_become_hours(start):
    daemon = start()
    daemon.job(**GOOD)
    copies = [
        f"INSERT INTO history SELECT 60, start / {HOUR_US} * {HOUR_US} - {int(hours * HOUR_US)},"
        " kind, device_name, 1, 0, 0, 1, 1, 1 FROM history ORDER BY start DESC LIMIT 1"
        for hours in (5, 100.25, 100.5, 500, 2000)
    ]
    sql(daemon, *copies)
    daemon.job(**GOOD)
    assert [totals(daemon, period)[0] for period in PERIODS] == [2, 3, 5, 6]
    with contextlib.closing(sqlite3.connect(daemon.data / "clerkd.db")) as db:
        hours = db.execute("SELECT succeeded FROM history WHERE seconds = 3600 ORDER BY start")
        assert hours.fetchall() == [(1,), (1,), (2,)]


def test_labels_and_names_are_searched_by_a_part(start):
    daemon = start()
    texts = ["Nightly sales", "nightly_5%!", "café", "sales"]
    daemon.jobs([{**GOOD, "label": text} for text in texts] + [GOOD, {**BAD, "label": "SALES"}])
    for text in texts:
        daemon.upload(b"[1]", text)

    def found(collection, field, part, more=""):
        page = daemon.get(f"/{collection}?search={quote(part)}{more}")
        return [each[field] for each in reversed(page[collection])]

    for part in ("NIGHT", "_", "%", "!", "é", "y s", "x", "'"):
        expected = [text for text in texts if part.lower() in text.lower()]
        assert found("jobs", "label", part) == found("arrays", "name", part) == expected
    assert found("jobs", "id", "sale", "&status=succeeded") == [1, 4]
    assert found("jobs", "id", "sale", "&label=sales") == [4]
    assert found("jobs", "id", "sale", "&limit=1&cursor=6") == [4]
    assert len(found("jobs", "id", "")) == 6
    assert daemon.request("GET", "/jobs?search=" + "x" * 1001).error()["field"] == "search"


def test_a_search_pages_newest_first_whatever_the_labels_order(start, rng):
    daemon = start()
    daemon.jobs([{**GOOD, "label": f"run {number}"} for number in rng.permutation(60)])
    ids, cursor = [], 61
    while cursor:
        page = daemon.get(f"/jobs?search=run&kind=scan&limit=4&cursor={cursor}")
        ids, cursor = ids + [job["id"] for job in page["jobs"]], page["next"]
    assert ids == list(range(60, 0, -1))
    assert daemon.get("/jobs?search=run&kind=sort")["jobs"] == []


def test_the_disk_is_told_by_array_and_job_and_copies_are_found(start):
    daemon = start()
    first, second = (daemon.upload(LARGE[:rows], "ramp")["id"] for rows in (15_000, 10_000))
    daemon.upload(LARGE, "log")
    longer = daemon.post("/arrays/log/append", b"[1, 2]").expect(201)["id"]
    job = daemon.job("scan", values="log", label="sums")["id"]
    daemon.job(**GOOD)

    disk = daemon.get("/stats/disk")
    listed = [(each["id"], each["name"], each["replaced"]) for each in disk["arrays"]["largest"]]
    assert listed == [(longer, "log", False), (first, "ramp", True), (second, "ramp", False)]
    assert disk["arrays"]["bytes"] == pytest.approx(8 * 45_002, abs=100)
    assert disk["replaced"] == {"count": 1, "bytes": pytest.approx(8 * 15_000, abs=100)}
    assert disk["jobs"]["largest"] == [
        {"id": job, "kind": "scan", "label": "sums", "bytes": pytest.approx(8 * 20_002, abs=100)}
    ]
    [copy] = daemon.get("/arrays?replaced=true&search=ram")["arrays"]
    assert (copy["id"], copy["name"], copy["former_name"]) == (first, None, "ramp")
    assert daemon.get("/arrays?replaced=true")["arrays"] == [copy]
    assert daemon.request("GET", "/arrays?replaced=1").error()["field"] == "replaced"


def attach(daemon, array, job, more=""):
    return daemon.request("PUT", f"/arrays/{array}/attachment?job={job}{more}")


def test_an_attachment_goes_with_its_job(start):
    daemon = start()
    array, named = daemon.upload(LARGE)["id"], daemon.upload(b"[1]", "named")
    job, other = (daemon.job("scan", values=array)["id"] for _ in range(2))
    daemon.request("GET", f"/arrays/{array}/attachment").error(404)
    for _ in range(2):
        attach(daemon, array, job, "&file=r%C3%A9.npy").expect(204)
    assert daemon.get(f"/arrays/{array}/attachment") == {"job": job, "kept": True, "file": "ré.npy"}
    assert daemon.get("/arrays")["arrays"] == [named]
    assert daemon.run("count_if", values=array, where="x < 7")["count"] == 7

    attach(daemon, array, other).error(409)
    attach(daemon, named["id"], job).error(409)
    for refused in (("arr_99", job), ("named", job), (array, 99)):
        attach(daemon, *refused).error(404)
    attach(daemon, array, job, "&file=%FF").error(400)

    daemon.request("DELETE", f"/jobs/{job}").expect(204)
    for path in (f"/arrays/{array}", f"/arrays/{array}/attachment"):
        daemon.request("GET", path).error(404)


def test_older_attachments_give_way(start):
    daemon = start()
    job = daemon.job(**GOOD)["id"]
    arrays = [daemon.upload(b"[1]")["id"] for _ in range(4)]
    for array in arrays[:3]:
        attach(daemon, array, job).expect(204)
    most_of_the_room = daemon.get("/stats/disk")["free_bytes"] // 12
    sql(daemon, f"UPDATE attachments SET bytes = {most_of_the_room} WHERE array_id > 1")
    attach(daemon, arrays[3], job).expect(204)
    kept = [daemon.get(f"/arrays/{array}/attachment")["kept"] for array in arrays]
    assert kept == [True, False, True, True]
    daemon.request("GET", f"/arrays/{arrays[1]}").error(404)

    sql(daemon, "UPDATE attachments SET bytes = 1 << 60 WHERE array_id = 4")  # the disk has filled
    until(lambda: daemon.request("GET", f"/arrays/{arrays[3]}").status == 404)
    assert daemon.get(f"/arrays/{arrays[2]}/attachment")["kept"]


def test_attachments_are_the_first_to_go_over_the_size_limit(start):
    daemon = start()
    mebibyte = np.arange(2**17)
    daemon.upload(mebibyte, "older")
    job = daemon.job(**GOOD)["id"]
    sql(daemon, f"UPDATE arrays SET created_at = created_at - {HOUR_US}")
    arrays = [daemon.upload(mebibyte)["id"] for _ in range(2)]
    for array in arrays:
        attach(daemon, array, job).expect(204)
    daemon.stop()
    daemon = start("--retain-bytes", "2600K", data=daemon.data)
    until(lambda: daemon.get("/stats/disk")["jobs"]["bytes"] < 2 * mebibyte.nbytes, 10)
    assert [daemon.get(f"/arrays/{each}/attachment")["kept"] for each in arrays] == [False, True]
    assert daemon.get("/arrays/older")["name"] == "older"
