"""Writes a small data folder, and what it must read as, into a new folder under fixtures/."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from chores import ENDLESS, small
from harness import Daemon

TABLE = """name;price;code
Zürich;1,5;00ff00ff00ff00ff
Oslo;;00ff00ff00ff00fe
Oslo;4;ffff00ff00ff00ff
"""
TYPED = {
    "int16": [1, None, -3],
    "text": ["a", None, ""],
    "bool": [True, None, False],
    "date": ["2024-02-29", None, "1969-12-31"],
    "timestamp": ["2024-02-29T12:00:00.123456789+01:00", None, "1969-12-31T23:59:59Z"],
}


def fill(daemon):
    """Gives the jobs that are left queued, with their right results, and a repeatable POST."""
    ramp = np.arange(9000) % 7
    daemon.upload(ramp[:3], "ramp")  # loses its name to the next
    daemon.upload(ramp, "ramp")
    daemon.upload(TABLE.encode(), "table.csv")
    for dtype, values in TYPED.items():
        daemon.upload(values, dtype, f"?dtype={dtype}")
    daemon.upload(np.array([[1, 2], [1, 3]], np.uint8), "codes")
    daemon.upload(np.array([2**64 - 1, 0], np.uint64))
    for rows in ("n,word\n" + "1,b\n2,c\n" * 5000, "n,word\n0.5,a\n", "word,n\nb,3\n"):
        daemon.post("/arrays/grown/append", rows).expect(201)
    daemon.jobs([kind["example"] for kind in daemon.get("/kinds")["kinds"]])
    daemon.job(
        "reduce_by_key", keys="table.csv:name", values="table.csv:price", op=["mean", "count"]
    )
    daemon.job(**small(2**63 - 2, label="overflows"))
    daemon.job(**small(repeat=2))
    daemon.job("scan", values=[1] * 1001)  # a list that becomes an array of the job's
    daemon.job("sort", keys=daemon.upload(["b" * 66, "a" * 66] * 500)["id"])  # large text

    daemon.post("/queue/pause").expect(200)
    daemon.post(f"/jobs/{daemon.submit(**ENDLESS)['id']}/cancel").expect(200)
    repeat = {"body": json.dumps(small(values="ramp")), "headers": {"Idempotency-Key": "fixture"}}
    repeat["id"] = daemon.post("/jobs", repeat["body"], repeat["headers"]).expect(202)["id"]
    chained = daemon.submit("count_if", values=f"job_{repeat['id']}:values", where="x < 100")
    orphaned = daemon.submit("pair_match", values="codes", distance=1)
    daemon.request("DELETE", "/arrays/codes").expect(204)
    hexes = daemon.submit("pair_match", values="table.csv:code", max_distance=1)
    counts = {chained["id"]: int((ramp.cumsum() < 100).sum()), orphaned["id"]: 1, hexes["id"]: 1}
    steps = [
        {"name": "sums", "kind": "scan", "values": f"job_{repeat['id']}:values"},
        {"kind": "count_if", "values": "sums:values", "where": "x < 1000"},
    ]
    pipeline = daemon.submit("pipeline", steps=steps)
    counts[pipeline["id"]] = int((ramp.cumsum().cumsum() < 1000).sum())
    return {"results": {job: {"count": count} for job, count in counts.items()}, "repeat": repeat}


def reads(daemon):
    paths = ["/jobs", "/arrays"]
    paths += [f"/arrays/{array['id']}/data?limit=50" for array in daemon.get("/arrays")["arrays"]]
    succeeded = daemon.get("/jobs?status=succeeded")["jobs"]
    paths += [f"/arrays/job_{job['id']}/data?limit=100" for job in succeeded]
    return {path: daemon.get(path) for path in paths}


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        with Daemon(Path(scratch) / "data") as daemon:
            expected = {**fill(daemon), "reads": reads(daemon)}
        (daemon.data / "reserve").unlink()
        shutil.make_archive(str(target / "data"), "gztar", scratch, "data")
    (target / "expected.json").write_text(json.dumps(expected) + "\n")
