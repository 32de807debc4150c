"""/stats, /metrics, /events, the SQL views, and what /openapi.json and / say without a browser."""

import contextlib
import json
import re
import socket
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, SANITIZED_BINARY, until

SMALL = {"kind": "scan", "values": [1, 2, 3]}
OVERFLOWING = {"kind": "scan", "values": [2**62] * 3}
JOURNAL_ENTRIES = 2**17


class Events:
    def __init__(self, daemon, query="", after=None):
        self.connection = daemon.connect()
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        self.connection.request("GET", "/events" + query, headers=headers)
        self.response = self.connection.getresponse()
        assert self.response.headers["Content-Type"] == "text/event-stream"
        self.ready = self.next()
        assert self.ready["event"] == "ready"

    def next(self):
        """An event's fields, with a comment under ""; nothing at the stream's end."""
        fields = {}
        while line := self.response.readline().decode().rstrip("\n"):
            name, _, value = line.partition(": ")
            fields[name] = json.loads(value) if name in ("data", "id") else value
        return fields

    def take(self, count):
        events = (event for event in iter(self.next, {}) if "" not in event)
        return [next(events) for _ in range(count)]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.close()


def metrics(daemon):
    lines = daemon.request("GET", "/metrics").body.decode().splitlines()
    samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    assert all(name.startswith("clerkd_") for name, _ in samples)
    return {name.removeprefix("clerkd_"): float(value) for name, value in samples}


def query(daemon, sql):
    uri = f"file:{daemon.data}/clerkd.db?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
        return db.execute(sql).fetchall()


@pytest.fixture
def daemon(start):
    return start(binary=SANITIZED_BINARY)


@pytest.fixture
def records(daemon):
    """One job cancelled, then 40 that succeed in a batch, one that fails and 9 more alone."""
    daemon.post("/queue/pause")
    cancelled = daemon.post(f"/jobs/{daemon.submit(**SMALL)['id']}/cancel").expect(200)
    batch = daemon.post("/jobs", [SMALL] * 40).expect(202)
    daemon.post("/queue/resume")
    batch = [daemon.wait(record) for record in batch]
    alone = [daemon.job(**job) for job in [OVERFLOWING, *[SMALL] * 9]]
    return [cancelled, *batch, *alone]


def test_stats_and_metrics_agree_with_the_records(daemon, records):
    stats, samples = daemon.get("/stats"), metrics(daemon)
    stored = {"queued": 0, "running": 0, "succeeded": 49, "failed": 1, "cancelled": 1}
    assert stats["jobs"] == stats["kinds"]["scan"] == stored
    assert not any(stats["kinds"]["sort"].values())
    assert sum(stats["per_second"]["submitted"]) == sum(stats["per_second"]["ended"]) == 51
    activity = stats["since_start"]
    assert activity == stats["last_minute"]
    assert [activity[name] for name in ("submitted", "retried", "succeeded")] == [51, 0, 49]

    sizes = np.array([record["batch_size"] for record in records[1:]])
    compute = np.array([record["timings_ms"]["compute"] for record in records[1:]])
    for percent in (50, 90, 99):
        exact = np.percentile(compute, percent, method="inverted_cdf")
        assert exact - 0.001 <= activity["compute_ms"][f"p{percent}"] <= exact * 1.1 + 0.001
        exact = np.percentile(sizes, percent, method="inverted_cdf")
        assert activity["batch_size"][f"p{percent}"] == exact
    assert activity["compute_ms"]["mean"] == pytest.approx(compute.mean(), abs=0.002)

    below = 0
    for step in activity["jobs_by_batch_size"]:
        within = (sizes <= (step["up_to"] or np.inf)).sum()
        assert step["jobs"] == within - below
        bound = step["up_to"] or "+Inf"
        assert samples[f'job_batch_size_bucket{{kind="scan",le="{bound}"}}'] == within
        below = within
    for status, count in stored.items():
        assert samples[f'jobs{{kind="scan",status="{status}"}}'] == count
    assert samples['jobs_ended_total{kind="scan",status="failed"}'] == 1
    assert samples['job_duration_seconds_count{kind="scan"}'] == 50
    seconds = samples['job_compute_seconds_sum{kind="scan"}']
    assert seconds == pytest.approx(compute.sum() / 1e3, abs=1e-4)
    assert [value for name, value in samples.items() if name.startswith("device_up{")] == [1]

    daemon.stop()
    daemon.start()
    stats = daemon.get("/stats")
    assert stats["jobs"] == stored
    assert stats["since_start"]["submitted"] == 0 and stats["since_start"]["total_ms"] is None


def test_timings_and_views(daemon, records):
    succeeded = [record for record in reversed(records) if record["status"] == "succeeded"]
    everything = daemon.get("/stats/timings?kind=scan")
    assert everything["succeeded"] == 49
    assert [(t["id"], t["size"], t["batch_size"]) for t in everything["timings"]] == [
        (record["id"], 3, record["batch_size"]) for record in succeeded
    ]
    ids = [timing["id"] for timing in daemon.get("/stats/timings?kind=scan&limit=8")["timings"]]
    assert ids[:4] == [51, 50, 49, 48] and ids[-1] == 2 and len(set(ids)) == 8
    assert daemon.get("/stats/timings?kind=sort") == {"succeeded": 0, "timings": []}
    assert daemon.request("GET", "/stats/timings").error()["field"] == "kind"
    assert daemon.request("GET", "/stats/timings?kind=scan&limit=10001").error()["field"] == "limit"

    daemon.upload(b"a,b\n1,2\n3,4\n5,6\n", "table.csv")
    assert query(daemon, "SELECT id, code FROM job_failures") == [(42, "overflow")]
    assert query(daemon, "SELECT sum(jobs), sum(failed) FROM daily_usage") == [(51, 1)]
    assert query(daemon, "SELECT id, columns, rows FROM stored_arrays WHERE name IS NOT NULL") == [
        ("arr_1", 2, 3)
    ]
    [(created, total)] = query(daemon, "SELECT created, total_ms FROM job_history WHERE id = 51")
    apart = np.datetime64(created) - np.datetime64(records[-1]["created_at"].rstrip("Z"))
    assert abs(apart) <= np.timedelta64(1, "ms")
    assert total == pytest.approx(records[-1]["timings_ms"]["total"])

    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.S)
    assert examples and all(query(daemon, example) for example in examples)


def test_events_follow_a_job_and_resume(daemon):
    with Events(daemon) as events:
        job = daemon.job(**SMALL)["id"]
        daemon.request("DELETE", f"/jobs/{job}").expect(204)
        seen = events.take(4)
    assert [event["data"] for event in seen] == [
        {"id": job, "kind": "scan", "status": status}
        for status in ("queued", "running", "succeeded", "deleted")
    ]
    assert [event["id"] - events.ready["id"] for event in seen] == [1, 2, 3, 4]
    with Events(daemon, after=seen[1]["id"]) as events:
        assert events.take(2) == seen[2:]

    with Events(daemon, "?types=stats") as events:
        assert events.next()["data"]["jobs"]["failed"] == 0
        daemon.job(**OVERFLOWING)
        until(lambda: events.next()["data"]["jobs"]["failed"] == 1)

    daemon.stop()
    daemon.start()
    with Events(daemon, after=seen[-1]["id"]) as events:
        reset = events.take(1)[0]
        assert reset["event"] == "reset" and reset["id"] > seen[-1]["id"]

    assert daemon.request("GET", "/events?types=all").error()["field"] == "types"
    refusal = daemon.request("GET", "/events", headers={"Last-Event-ID": "x"}).error()
    assert refusal["field"] == "Last-Event-ID"


def wakings(daemon):
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/status")
    counts = (re.findall(r"ctxt_switches:\s+(\d+)", thread.read_text()) for thread in threads)
    return sum(int(count) for both in counts for count in both)


def test_an_idle_stream_sleeps_between_heartbeats_and_ends_at_shutdown(daemon):
    with Events(daemon) as events:
        with Events(daemon):
            assert metrics(daemon)["event_streams"] == 2
        before = wakings(daemon)
        assert events.next() == {"": "heartbeat"}
        assert wakings(daemon) - before < 50
        daemon.stop()
        assert events.response.read() == b""  # raises if the stream was cut short
    assert "unfinished" not in daemon.log


def test_a_stalled_reader_holds_up_neither_jobs_nor_shutdown(start):
    daemon = start()
    daemon.post("/queue/pause")
    with Events(daemon) as events:
        first = events.ready["id"]
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", daemon.port))
        stalled.sendall(b"GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        body = json.dumps([{"kind": "bingo", "cards": 1}] * 8192)
        for _ in range(JOURNAL_ENTRIES // 8192):
            assert daemon.post("/jobs", body).status == 202
        with Events(daemon, after=first) as events:
            assert [event["data"]["id"] for event in events.take(2000)] == list(range(1, 2001))
        daemon.post("/jobs", SMALL).expect(202)
        with Events(daemon, after=first) as events:
            reset = events.take(1)[0]
        assert (reset["event"], reset["id"]) == ("reset", first + JOURNAL_ENTRIES + 1)
        daemon.stop()
    assert "unfinished" not in daemon.log


def test_streams_are_limited_and_those_that_leave_make_room(daemon):
    with contextlib.ExitStack() as stack:
        for _ in range(256):
            stack.enter_context(Events(daemon))
        assert daemon.request("GET", "/events").error(429)["code"] == "overloaded"
    daemon.post("/queue/pause")
    until(lambda: daemon.submit(**SMALL) and metrics(daemon)["event_streams"] == 0)


def test_every_route_is_described(server):
    """The workers' own routes, in cluster.c, are no part of the API."""
    document = server.get("/openapi.json")
    described = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            parameters = [
                document["components"]["parameters"].get(each.get("$ref", "").split("/")[-1], each)
                for each in operation.get("parameters", [])
            ]
            arguments = {each["name"] for each in parameters if each["in"] == "query"}
            route = method.upper(), re.sub(r"\{\w+\}", "*", path)
            described[route] = arguments, operation.get("security") == []

    table = (ROOT / "server/http/routes.c").read_text()
    rows = re.findall(
        r'\{"([A-Z]+)",\s+"(.+?)",\s+\w+,\s+\w+,\s+(?:NULL|"(.*?)")(.*?)\}', table, re.S
    )
    assert len(rows) == len(re.findall(r"\bROUTE_[A-Z]+,", table))
    assert {row[:2] for row in rows} == set(described)
    for method, path, arguments, rest in rows:
        names, public = described[method, path]
        assert public == ("is_public" in rest), path
        assert not arguments or names == set(arguments.split()), path


def test_job_schemas_follow_the_descriptors(server):
    schemas, listing = server.get("/openapi.json")["components"]["schemas"], server.get("/kinds")
    assert schemas["KindName"]["enum"] == [kind["name"] for kind in listing["kinds"]]
    for kind in listing["kinds"]:
        schema, params = schemas[kind["name"]], kind["params"] + listing["common_params"]
        assert set(schema["properties"]) == {param["name"] for param in params}
        assert set(schema["required"]) == {param["name"] for param in params if param["required"]}
    assert schemas["bingo"]["properties"]["seed"]["maximum"] == 2**64 - 1


def test_only_the_dashboards_files_need_no_token(start, tmp_path):
    (tmp_path / "tokens").write_text("a-token-for-this-test\n")
    daemon = start("--token-file", tmp_path / "tokens", binary=SANITIZED_BINARY)
    for path in ("/stats", "/stats/timings?kind=sort", "/metrics", "/events", "/openapi.json"):
        daemon.request("GET", path).error(401)
    page = daemon.request("GET", "/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert daemon.request("GET", "/", headers={"If-None-Match": page.headers["ETag"]}).status == 304
    files = re.findall(r'"(dashboard/.+?)"', page.body.decode())
    assert files and all(daemon.request("GET", "/" + name).status == 200 for name in files)
    for name in ("absent.js", "dashboard.mk", "..%2F..%2Fschema.sql"):
        daemon.request("GET", "/dashboard/" + name).error(404)
