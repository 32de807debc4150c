"""Jobs and checks that the tests of the queue share. They keep to few programs, to build few."""

import contextlib
import os
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
from harness import BINARY, until

ENDLESS = {"kind": "bingo", "cards": 10**13}


def small(number=0, **fields):
    """A job that can be batched. Its values are [1 + number, 3 + number]."""
    return {"kind": "scan", "values": [1 + number, 2], **fields}


def answer(record):
    assert record["status"] == "succeeded", record["error"]
    return record["result"]["values"]["data"]


def large_values(seed=0, size=20_000):
    """Enough to be a file of their own, and for a scan of them to make another."""
    return np.random.default_rng(seed).integers(0, 1000, size)


def start_endless(daemon, **fields):
    """Submits a job that will not end by itself, and waits until it is computing."""
    record = daemon.post("/jobs", {**ENDLESS, **fields}).expect(202)
    until(lambda: daemon.get(f"/jobs/{record['id']}")["status"] == "running")
    return record


def latest(daemon, record):
    return daemon.get(f"/jobs/{record['id']}")


def cancel(daemon, record):
    return daemon.post(f"/jobs/{record['id']}/cancel").expect(200)


def worker_pid(daemon):
    def running():
        device = daemon.get("/devices")["devices"][0]
        return device["status"] in ("idle", "busy") and device["pid"]

    return until(running)


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    return False


def sql(data, statement, *values):
    with contextlib.closing(sqlite3.connect(data / "clerkd.db")) as db, db:
        return db.execute(statement, values).fetchall()


def column_files(data):
    return sorted(os.listdir(data / "columns"))


def has_no_orphans(data):
    rows = sql(data, "SELECT printf('%016x.npy', file) FROM columns WHERE file != 0 ORDER BY 1")
    return column_files(data) == [name for (name,) in rows]


def command(*arguments, env=None):
    return subprocess.run(
        [BINARY, *arguments],
        capture_output=True,
        text=True,
        timeout=120,
        env={**os.environ, **(env or {})},
    )
