"""Small jobs, fully durable: throughput beside beanstalkd's, and latency."""

import concurrent.futures
import contextlib
import json
import os
import re
import resource
import shutil
import socket
import sqlite3
import statistics
import subprocess
import time
from pathlib import Path

from chores import sql, start_endless, worker_pid
from harness import BINARY, Daemon, until

BEANSTALKD = BINARY.with_name("beanstalkd")
SECONDS = 3
JOB = {
    "kind": "reduce_by_key",
    "keys": [1, 1, 2, 2, 2, 3, 4, 4],
    "values": [1, 2, 3, 4, 5, 6, 7, 8],
}
SUMS = "[3,12,6,15]"
MILLION = 10**6


def wrk(bench, daemon, path, jobs=None):
    """Requests a second over 64 connections. Afterwards, every job's stored answer is checked."""
    script = bench.scratch / "post.lua"
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{json.dumps(jobs)}'" if jobs else "")
    first = daemon.job(**JOB)["id"]
    flags = ["-t1", "-c64", f"-d{SECONDS}s", "--timeout", "30s", "-s", script]
    out = subprocess.run(["wrk", *flags, daemon.url + path], capture_output=True, text=True).stdout
    assert "Non-2xx" not in out and "Socket errors" not in out, out
    last = daemon.job(**JOB)["id"]
    wrong = "json_extract(result, '$.values.data') IS NOT ? AND id BETWEEN ? AND ?"
    assert sql(daemon.data, f"SELECT count(*) FROM jobs WHERE {wrong}", SUMS, first, last) == [(0,)]
    return float(re.search(r"Requests/sec:\s*([\d.]+)", out)[1])


def beanstalkd_cycles(port):
    body, cycles = json.dumps(JOB).encode(), 0
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as replies:
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            link.sendall(b"put 0 0 60 %d\r\n%s\r\nreserve\r\n" % (len(body), body))
            _, reserved, echoed = (replies.readline() for _ in range(3))
            link.sendall(b"delete %s\r\n" % reserved.split()[1])
            assert echoed.strip() == body and replies.readline() == b"DELETED\r\n"
            cycles += 1
    return cycles


def beanstalkd_rate(bench):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = bench.scratch / "beanstalkd"
    folder.mkdir()

    def is_up():
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([BEANSTALKD, "-l127.0.0.1", f"-p{port}", f"-b{folder}", "-f0"]) as server:
        try:
            until(is_up)
            with concurrent.futures.ThreadPoolExecutor(16) as threads:
                return sum(threads.map(beanstalkd_cycles, [port] * 16)) / SECONDS
        finally:
            server.terminate()


def copy_job(data, job_id):
    """Copies a job a million times, with its outputs, in a folder that is not being served."""
    copies = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {MILLION})"
    ((last,),) = sql(data, "SELECT max(id) FROM jobs")
    for table, key in (("jobs", "id"), ("columns", "job_id")):
        names = [row[1] for row in sql(data, f"PRAGMA table_info({table})")]
        rest = ", ".join(name for name in names if name not in ("id", key))
        select = f"SELECT {last} + i, {rest} FROM n CROSS JOIN {table} WHERE {key} = {job_id}"
        sql(data, f"{copies} INSERT INTO {table} ({key}, {rest}) {select}")


def peak_mb(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def throughput(bench):
    with Daemon(bench.scratch / "queue") as daemon:
        health = wrk(bench, daemon, "/health")
        single = wrk(bench, daemon, "/jobs?wait=60", JOB)
        listed = 100 * wrk(bench, daemon, "/jobs?wait=60", [JOB] * 100)
        peak = peak_mb(daemon.process.pid)
    with Daemon(bench.scratch / "unbatched", "--max-batch", "1") as unbatched:
        alone = wrk(bench, unbatched, "/jobs?wait=60", JOB)
    peer = beanstalkd_rate(bench)
    bench.say("small jobs", f"{single:.0f}/s; /health {health:.0f}/s ({single / health:.2f}x)")
    bench.say("small jobs, --max-batch 1", f"{alone:.0f}/s (batching gives {single / alone:.1f}x)")
    bench.say(
        "small jobs in lists of 100",
        f"{listed:.0f}/s; beanstalkd {peer:.0f}/s ({listed / peer:.1f}x)",
    )

    copy_job(daemon.data, 1)
    daemon.start()
    with daemon:
        full = wrk(bench, daemon, "/jobs?wait=60", JOB)
        bench.say("small jobs, a million stored", f"{full:.0f}/s ({full / single:.2f}x)")
        bench.say("the front's peak memory", f"{max(peak, peak_mb(daemon.process.pid)):.0f} MB")


def timed_requests(daemon, method, path, body=None, count=200):
    """Round trips in ms, sorted, on one connection."""
    times, text = [], body and json.dumps(body).encode()
    with contextlib.closing(daemon.connect()) as link:
        for _ in range(count):
            started = time.perf_counter()
            link.request(method, path, text)
            response = link.getresponse()
            content = response.read()
            times.append((time.perf_counter() - started) * 1e3)
            assert response.status == 200 and (not body or SUMS.encode() in content), content
    return sorted(times)


def synced_commit_ms(bench):
    with contextlib.closing(sqlite3.connect(bench.scratch / "sync.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (x)")
        return bench.clock(lambda: db.execute("INSERT INTO t VALUES (1)"), runs=200)[1]


def cpu_ticks(pids):
    fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in fields)


def latency(bench):
    daemon = bench.daemon
    daemon.job(**JOB)
    lone = statistics.median(timed_requests(daemon, "POST", "/jobs?wait=60", JOB))
    bench.say(
        "a lone small job, round trip",
        f"{lone:.2f} ms; a synced commit {synced_commit_ms(bench):.2f} ms",
    )

    endless = start_endless(daemon)
    until(lambda: daemon.job(**JOB, priority=1)["timings_ms"]["total"] < 200)  # past its build
    time.sleep(2)
    urgent = timed_requests(daemon, "POST", "/jobs?wait=60", {**JOB, "priority": 1}, count=40)
    bench.say(
        "an urgent small job during a long one",
        f"median {urgent[20]:.1f} ms, worst {urgent[-1]:.1f} ms",
    )
    started = time.perf_counter()
    daemon.post(f"/jobs/{endless['id']}/cancel").expect(200)
    daemon.job(**JOB)
    bench.say(
        "cancelling it, until the next job has ended",
        f"{(time.perf_counter() - started) * 1e3:.0f} ms",
    )

    pids = [daemon.process.pid, worker_pid(daemon)]
    time.sleep(0.5)
    before = cpu_ticks(pids)
    time.sleep(2)
    bench.say(
        "CPU time while idle for 2 s",
        f"{(cpu_ticks(pids) - before) / os.sysconf('SC_CLK_TCK'):.2f} s",
    )


def overload(bench):
    """A million queued jobs, 5,000 waiting clients and 100 stalled uploads, all at once."""
    with Daemon(bench.scratch / "crowded") as daemon:
        daemon.post("/queue/pause").expect(200)
        daemon.submit(**JOB)
    copy_job(daemon.data, 1)
    daemon.start()
    waits = [f"GET /jobs/{i}?wait=60 HTTP/1.1\r\n" for i in range(1000, 6000)]
    stalls = ["POST /arrays HTTP/1.1\r\nContent-Length: 999\r\n"] * 100
    with contextlib.ExitStack() as stack, daemon:
        for head in waits + stalls:
            link = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            link.sendall(f"{head}Host: localhost\r\n\r\n".encode())
        time.sleep(1)
        paths = ["/health", "/jobs", "/jobs?status=queued&kind=bingo", "/jobs?status=failed"]
        worst = max(timed_requests(daemon, "GET", path, count=20)[-1] for path in paths)
        cancel = max(
            timed_requests(daemon, "POST", f"/jobs/{i}/cancel", count=1)[0] for i in range(1, 20)
        )
        memory = peak_mb(daemon.process.pid)
        started = time.perf_counter()
        daemon.stop()
    bench.say(
        "overloaded: worst /health or listing; cancel",
        f"{worst:.1f} ms; {cancel:.1f} ms; front {memory:.0f} MB",
    )
    bench.say("overloaded: SIGTERM to exit", f"{time.perf_counter() - started:.2f} s")


def run(bench):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    latency(bench)
    if shutil.which("wrk") and BEANSTALKD.exists():
        throughput(bench)
    overload(bench)
