"""The routes under /jobs, and the queue's order."""

import concurrent.futures
import json
import re

import numpy as np
import pytest
from chores import answer, large_values, small, start_endless
from harness import until


def plain(result):
    return {k: v["data"] if isinstance(v, dict) and "id" in v else v for k, v in result.items()}


def test_every_kinds_example_gives_its_known_result(clerkd):
    kinds = clerkd.get("/kinds")["kinds"]
    assert {"pair_match", "bingo", "reduce_by_key"} <= {kind["name"] for kind in kinds}
    for kind, record in zip(kinds, clerkd.jobs([kind["example"] for kind in kinds])):
        result = plain(record["result"])
        assert {name: result[name] for name in kind["example_result"]} == kind["example_result"]


def test_record(server):
    response = server.post("/jobs?wait=60", small(label="naïve <b>"))
    record = response.expect(200)
    assert response.headers["Location"] == f"/jobs/{record['id']}"
    assert record["request"] == small(label="naïve <b>")
    assert record["result"] == {
        "values": {
            "id": f"job_{record['id']}:values",
            "dtype": "int64",
            "shape": [2],
            "data": [1, 3],
        }
    }
    assert (record["progress"], record["attempts"], record["batch_size"]) == (1, 1, 1)
    assert record["device"]["name"] == server.get("/devices")["devices"][0]["name"]
    assert list(record["timings_ms"]) == [
        "queue",
        "build",
        "upload",
        "compute",
        "download",
        "total",
    ]
    assert 0 < record["timings_ms"]["compute"] <= record["timings_ms"]["total"]
    times = [record[name] for name in ("created_at", "started_at", "finished_at")]
    assert times == sorted(times)
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", time) for time in times)
    assert server.get(f"/jobs/{record['id']}") == record


def test_waiting_small_jobs_share_a_launch(server):
    records = server.jobs([small(i) for i in range(50)])
    assert [answer(record) for record in records] == [[1 + i, 3 + i] for i in range(50)]
    assert {record["batch_size"] for record in records} == {50}


def test_max_batch_1_turns_batching_off(start):
    records = start("--max-batch", "1").jobs([small(i) for i in range(5)])
    assert {record["batch_size"] for record in records} == {1}


def test_a_failure_leaves_its_neighbours_alone(server):
    first, overflowing, last = server.jobs([small(1), small(2**63 - 2), small(2)])
    assert overflowing["error"]["code"] == "overflow" and overflowing["result"] is None
    assert (answer(first), answer(last)) == ([2, 4], [3, 5])


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ("", "invalid_json", None),
        ('{"kind":"scan"} x', "invalid_json", None),
        ("[" * 40 + "]" * 40, "invalid_json", None),
        ("3", "invalid_request", None),
        ({}, "invalid_request", "kind"),
        ({"kind": "fold"}, "unknown_kind", "kind"),
        ({"kind": "scan"}, "invalid_request", "values"),
        (small(valeus=[1]), "unknown_field", "valeus"),
        (small(op="median"), "invalid_request", "op"),
        (small(exclusive=1), "invalid_request", "exclusive"),
        (small(priority=1.5), "invalid_request", "priority"),
        (small(repeat=0), "invalid_request", "repeat"),
        (small(timeout_s=0), "invalid_request", "timeout_s"),
        (small(timeout_s="soon"), "invalid_request", "timeout_s"),
        (small(label=7), "invalid_request", "label"),
        (small(device="abacus"), "invalid_request", "device"),
        (small(values=7), "invalid_request", "values"),
        (small(values="nothing"), "unknown_array", "values"),
        (small(values="job_99999999:values"), "unknown_array", "values"),
        (small(values=[2**64]), "invalid_request", "values"),
        (small(values={"dtype": "int8", "data": [128]}), "invalid_request", "values"),
        (small(values={"dtype": "int9", "data": []}), "invalid_request", "values"),
        (small(values={"dtype": "int8", "date": []}), "unknown_field", "values.date"),
        (small(values={"random": {"n": -1}}), "invalid_request", "values.random.n"),
        (
            small(values={"random": {"n": 1, "min": 2, "max": 1}}),
            "invalid_request",
            "values.random.max",
        ),
        ([small(values=list(range(20_000))), small(op="median")], "invalid_request", "op"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_requests_name_the_field_and_store_nothing(server, body, code, field):
    def stored():
        files = sorted((server.data / "columns").iterdir())
        return server.get("/jobs?limit=1"), server.get("/arrays?limit=1"), files

    before = stored()
    error = server.post("/jobs", body).error()
    assert (error["code"], error.get("field")) == (code, field)
    assert stored() == before


def test_bad_routes(server):
    assert server.request("GET", "/nowhere").error(404)["code"] == "not_found"
    assert server.request("GET", "/jobs/987654321?wait=30").error(404)["code"] == "not_found"
    assert server.request("GET", "/jobs/first").error(404)["code"] == "not_found"
    assert server.post("/jobs/987654321/cancel").error(404)["code"] == "not_found"
    response = server.request("PUT", "/jobs", "{}")
    assert (response.status, response.headers["Allow"]) == (405, "POST, GET")
    for query in ("stauts=failed", "status=done", "kind=fold", "limit=0", "cursor=x"):
        assert server.request("GET", "/jobs?" + query).error()["field"] == query.split("=")[0]
    assert server.post("/jobs?wait=-1", small()).error()["field"] == "wait"
    assert server.post("/jobs", []).expect(202) == []


def test_numbers_cross_exactly(server):
    for values in (
        [2**64 - 1, 2**53 + 1],
        [-(2**63), 2**63 - 1],
        [0.30000000000000004, 5e-324, 1e22],
    ):
        record = server.job("scan", values=values, op="min")
        assert record["request"]["values"] == values
        assert answer(record) == [min(values[: i + 1]) for i in range(len(values))]


def test_a_long_list_becomes_an_array_that_goes_with_its_job(server):
    values = large_values().tolist()
    record = server.job("scan", values=values)
    ref = record["request"]["values"]
    assert server.get(f"/arrays/{ref}/data") == values
    assert "data" not in record["result"]["values"]
    assert server.result(record)["values"].tolist() == np.cumsum(values).tolist()
    server.request("DELETE", f"/jobs/{record['id']}").expect(204)
    for path in (f"/jobs/{record['id']}", f"/arrays/{ref}", f"/arrays/job_{record['id']}"):
        server.request("GET", path).error(404)
    assert server.job(**small())["id"] > record["id"]


def test_listing_filters_and_pages(server):
    label = "it's a label; --"
    ids = [record["id"] for record in server.jobs([small(i, label=label) for i in range(7)])]
    query = "/jobs?label=it%27s+a%20label;%20--&kind=scan&limit=3"
    pages = [server.get(query)]
    while pages[-1]["next"]:
        pages.append(server.get(f"{query}&cursor={pages[-1]['next']}"))
    assert [[job["id"] for job in page["jobs"]] for page in pages] == [
        ids[:3:-1],
        ids[3:0:-1],
        ids[:1],
    ]
    assert server.get(query + "&status=failed") == {"jobs": [], "next": None}
    assert server.get("/jobs?limit=1")["jobs"][0]["id"] == ids[-1]


def test_pause_priority_and_cancel_while_queued(start):
    daemon = start("--max-batch", "1")
    daemon.post("/queue/pause").expect(200)
    response = daemon.post("/jobs?wait=0.05", [small(priority=p) for p in (0, 5, -1, 5, 9)])
    records = response.expect(202)
    daemon.request("DELETE", f"/jobs/{records[4]['id']}").error(409)
    cancelled = daemon.post(f"/jobs/{records[4]['id']}/cancel").expect(200)
    assert (cancelled["status"], cancelled["attempts"]) == ("cancelled", 0)

    daemon.kill()
    daemon.start()
    assert daemon.get("/jobs/1?wait=0.2")["status"] == "queued"
    daemon.post("/queue/resume").expect(200)
    ended = [daemon.wait(record) for record in records[:4]]
    assert [job["id"] for job in sorted(ended, key=lambda job: job["started_at"])] == [2, 4, 1, 3]
    assert daemon.post("/jobs/1/cancel").expect(200) == ended[0]
    assert daemon.get("/jobs/5") == cancelled


def test_a_long_job_lets_urgent_ones_through_and_can_be_cancelled(server):
    server.job("bingo", cards=10**5)  # or the next would wait for the compiler, and be passed
    long = start_endless(server)
    patient = server.submit(**small(priority=-1))
    assert answer(server.job(**small(priority=1))) == [1, 3]
    assert server.get(f"/jobs/{patient['id']}")["status"] == "queued"
    with concurrent.futures.ThreadPoolExecutor() as threads:
        waiter = threads.submit(server.wait, long)
        assert server.post(f"/jobs/{long['id']}/cancel").expect(200)["status"] == "cancelled"
        assert waiter.result()["status"] == "cancelled"
    assert answer(server.wait(patient)) == [1, 3]
    assert server.get("/devices")["devices"][0]["restarts"] == 0


def test_progress_grows(server):
    record = server.submit(**small(repeat=100_000))
    first = until(lambda: server.get(f"/jobs/{record['id']}")["progress"])
    until(lambda: server.get(f"/jobs/{record['id']}")["progress"] > first)
    assert first < 1
    server.post(f"/jobs/{record['id']}/cancel").expect(200)


def test_timeout(server):
    assert server.failure("bingo", cards=10**13, timeout_s=0.2)["code"] == "timed_out"
    assert answer(server.job(**small(timeout_s=100))) == [1, 3]


def test_repeat(server):
    values = large_values()
    record = server.job("scan", values=values, repeat=3)
    runs = record["runs_ms"]
    assert runs["count"] == 3 and 0 < runs["min"] <= runs["mean"] <= runs["max"]
    assert np.array_equal(server.result(record)["values"], np.cumsum(values))


def test_chained_jobs_wait_and_outlive_their_sources(server):
    values = large_values()
    array = server.upload(values, "chained")
    server.post("/queue/pause").expect(200)
    first = server.submit("scan", values="chained")
    second = server.submit("scan", values=f"job_{first['id']}:values", priority=9)
    misnamed = server.submit("scan", values=f"job_{first['id']}:keys")
    server.upload(values + 1, "chained")
    server.request("DELETE", f"/arrays/{array['id']}").expect(204)
    server.post("/queue/resume").expect(200)
    second = server.wait(second)
    assert np.array_equal(server.result(second)["values"], values.cumsum().cumsum())
    assert second["timings_ms"]["upload"] == 0, "the output should have stayed on the device"
    assert server.wait(misnamed)["error"]["code"] == "unknown_array"

    server.post("/queue/pause").expect(200)
    third = server.submit("scan", values=f"job_{first['id']}:1")
    server.request("DELETE", f"/jobs/{first['id']}").expect(204)
    server.post("/queue/resume").expect(200)
    assert np.array_equal(server.result(server.wait(third))["values"], values.cumsum().cumsum())


def test_failure_runs_down_a_chain(server):
    chain = [start_endless(server)]
    for _ in range(30):
        chain.append(server.submit("scan", values=f"job_{chain[-1]['id']}:values"))
    server.post(f"/jobs/{chain[0]['id']}/cancel").expect(200)
    late = server.post("/jobs?wait=60", small(values=f"job_{chain[0]['id']}:draws")).expect(200)
    for record in [*chain[1:], late]:
        error = server.wait(record)["error"]
        assert (error["code"], error["field"]) == ("dependency_failed", "values")


def test_idempotency_key(start):
    daemon = start()
    daemon.upload(large_values(), "x")
    body, key = json.dumps([small(values="x"), small()]), {"Idempotency-Key": "once"}
    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: daemon.post("/jobs?wait=60", body, key), range(8)))
    records = replies[0].expect(200)
    assert all(reply.json == records for reply in replies)
    daemon.request("DELETE", "/arrays/x").expect(204)
    daemon.kill()
    daemon.start()
    assert daemon.post("/jobs?wait=60", body, key).expect(200) == records
    assert daemon.post("/jobs", small(), key).error(409)["code"] == "conflict"
    assert len(daemon.get("/jobs")["jobs"]) == 2


def test_a_batch_with_gaps_in_its_ids_gives_each_job_its_own_ending(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    cancelled, overflowing, read = {0, 63, 64, 66, 199}, {1, 65, 130, 198}, 100
    requests = [small(2**63 - 2 if n in overflowing else n) for n in range(200)]
    records = daemon.post("/jobs", requests).expect(202)
    reader = daemon.submit(**small(values=f"job_{records[read]['id']}:values"))
    for n in cancelled:
        daemon.post(f"/jobs/{records[n]['id']}/cancel").expect(200)
    daemon.post("/queue/resume").expect(200)
    for n, record in enumerate(map(daemon.wait, records)):
        if n in cancelled:
            assert (record["status"], record["attempts"]) == ("cancelled", 0)
        elif n in overflowing:
            assert (record["error"]["code"], record["result"]) == ("overflow", None)
        else:
            assert (answer(record), record["attempts"]) == ([1 + n, 3 + n], 1)
            assert record["batch_size"] == 195
    assert answer(daemon.wait(reader)) == [1 + read, 4 + 2 * read]
