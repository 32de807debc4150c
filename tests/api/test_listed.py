"""Small outputs that only their job's result holds, and that must seem stored like any other."""

import numpy as np
import pytest
from chores import sql
from harness import DTYPES, typed

SUMS = {"kind": "reduce_by_key", "keys": [1, 1, 2], "values": [1, 2, 3]}


def is_listed(daemon, job):
    [(listed, rows)] = sql(
        daemon.data,
        "SELECT listed_bytes, (SELECT count(*) FROM columns WHERE job_id = jobs.id) FROM jobs"
        " WHERE id = ?",
        job["id"],
    )
    assert bool(listed) != bool(rows)
    return bool(listed)


def seen_of(daemon, job):
    """All that users can tell of a job's outputs."""
    name = f"job_{job['id']}"
    paths = [
        f"/arrays/{name}{column}{rest}"
        for column in ("", ":keys", ":2", ":3", ":0", ":nothing", ":%23%20values")
        for rest in ("", "/data", "/data?format=csv&offset=1")
    ]
    replies = [daemon.request("GET", path) for path in paths]
    stored = sql(daemon.data, "SELECT * FROM stored_arrays WHERE id = ?", name)
    return stored, [(each.status, each.headers["ETag"], each.body) for each in replies]


def test_outputs_are_the_same_before_and_after_they_get_rows(server):
    job = server.job(**SUMS)
    assert is_listed(server, job)
    before = seen_of(server, job)
    assert before[0] == [(f"job_{job['id']}", None, 2, 2, 48)]
    assert {status for status, _, _ in before[1]} == {200, 404}
    sums = server.job("scan", values=f"job_{job['id']}:values")
    assert sums["result"]["values"]["data"] == [3, 6]
    assert not is_listed(server, job)
    assert seen_of(server, job) == before


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_bit_comes_back(server, rng, dtype):
    values = np.frombuffer(rng.bytes(7000), dtype)[:800]
    if values.dtype.kind == "f":
        limits = np.finfo(dtype)
        edges = [-0.0, np.inf, -np.inf, limits.smallest_subnormal]
    else:
        limits, edges = np.iinfo(dtype), []
    values = np.append(
        values[values == values][:400], np.array([limits.min, limits.max, *edges], dtype)
    )
    job = server.job("sort", keys=typed(values))
    assert is_listed(server, job)
    raw = server.request("GET", f"/arrays/job_{job['id']}:keys/data?format=raw").body
    assert raw == np.sort(values).tobytes()


@pytest.mark.parametrize(
    "keys", [[1.5, "NaN"], ["b", "a"], list(range(1001)), [-1.2345678901234567e-300] * 1000]
)
def test_what_a_short_result_cannot_stand_for_has_rows(server, keys):
    assert not is_listed(server, server.job("sort", keys=keys))


def test_an_empty_output_keeps_its_type(server):
    job = server.job("sort", keys=typed(np.zeros(0, np.int16)))
    described = server.get(f"/arrays/job_{job['id']}:keys")
    assert (described["dtype"], described["shape"]) == ("int16", [0])


@pytest.mark.parametrize("waits", [False, True], ids=["ended", "queued"])
def test_a_reader_outlasts_the_job_that_it_reads(start, waits):
    daemon = start()
    if waits:
        daemon.post("/queue/pause").expect(200)
    source = daemon.submit(**SUMS) if waits else daemon.job(**SUMS)
    daemon.post("/queue/pause").expect(200)
    name = f"job_{source['id']}"
    total = daemon.submit("query", table=name, select={"sum": "sum(values)"})
    sums = daemon.submit("scan", values=f"{name}:values")
    if not waits:
        daemon.request("DELETE", f"/jobs/{source['id']}").expect(204)
    daemon.post("/queue/resume").expect(200)
    assert daemon.get(f"/jobs/{total['id']}?wait=60")["result"]["sum"]["data"] == [6]
    assert daemon.get(f"/jobs/{sums['id']}?wait=60")["result"]["values"]["data"] == [3, 6]


def test_a_damaged_result_stops_only_its_readers(start):
    daemon = start()
    job = daemon.job(**SUMS)
    sql(daemon.data, "UPDATE jobs SET result = replace(result, '[3,3]', '[3,x]')")
    refusal = daemon.post("/jobs", {"kind": "scan", "values": f"job_{job['id']}:values"}).error(500)
    assert f"the result of job {job['id']} is damaged" in refusal["message"]
    assert daemon.job(**SUMS)["status"] == "succeeded"
