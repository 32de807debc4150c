"""How soon each view opens over a million stored jobs, and what following /events costs."""

import contextlib
import itertools
import json
import os
import sqlite3
import statistics
import subprocess
import time
from pathlib import Path

from browser import Browser
from harness import Daemon, until

JOBS = 1_000_000
FLOOD = 100_000
UPLOADS = 1000
KINDS = ["bingo", "count_if", "join", "pair_match", "query", "reduce_by_key", "scan", "sort"]
VIEWS = [
    *("/", "/history?period=day", "/history?period=month", "/timings"),
    *("/jobs", "/jobs?status=failed", "/jobs?label=rare", "/jobs?search=rar", "/jobs?search=night"),
    *("/jobs/1", "/arrays", "/arrays?replaced=true", "/arrays/table_1"),
]

# Runs before the page's own scripts, and notes when the first view is complete and painted.
STOPWATCH = """new MutationObserver((_, observer) => {
    if (!document.querySelector(".view[aria-busy=false]")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.openedMs = performance.now())));
}).observe(document, {subtree: true, attributes: true})"""


def fill_history(db):
    """A month in which every kind ended jobs on two devices in every minute."""
    now_s = int(time.time())
    steps = [(60, now_s // 60 - i) for i in range(1, 48 * 60)]
    steps += [(3600, now_s // 3600 - i) for i in range(49, 31 * 24)]
    db.executemany(
        "INSERT OR IGNORE INTO history VALUES (?, ?, ?, ?, 99, 1, 0, 500, 20, 900)",
        (
            (seconds, step * seconds * 10**6, kind, device)
            for (seconds, step), kind, device in itertools.product(steps, KINDS, "AB")
        ),
    )


def fill(daemon):
    """Copies real records in SQL. One in 100 has failed, and the newest are as large as any.

    Most have a label of their own. Half of the uploads are replaced copies.
    """
    for number in range(UPLOADS):
        daemon.upload(b"shop,sales\na,1.5\nb,2\n", f"table_{number // 2}")
    daemon.job("bingo", cards=1000, label="rare")
    small = daemon.job("scan", values=[1, 2, 3], label="small")["id"]
    failed = daemon.job("scan", values=[2**62] * 3)["id"]
    large = daemon.job("scan", values=[2**52 + i for i in range(1000)])["id"]
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.data / "clerkd.db")) as db, db:
        names = ", ".join(row[1] for row in db.execute("PRAGMA table_info(jobs)") if row[1] != "id")
        db.execute(
            f"WITH RECURSIVE n(i) AS (SELECT {large + 1} UNION ALL SELECT i + 1 FROM n LIMIT ?)"
            f" INSERT INTO jobs ({names}) SELECT {names} FROM n CROSS JOIN jobs"
            " ON id = CASE WHEN i > ? THEN ? WHEN i % 100 = 0 THEN ? ELSE ? END",
            (JOBS - large, JOBS - 100, large, failed, small),
        )
        db.execute("UPDATE jobs SET label = 'nightly report ' || id WHERE label = 'small'")
        fill_history(db)
    daemon.start()
    assert sum(daemon.get("/stats")["jobs"].values()) == JOBS


def opening_ms(browser, url):
    browser.get("about:blank")
    browser.execute_cdp_cmd("Network.clearBrowserCache", {})
    browser.get(url)
    elapsed = until(lambda: browser.execute_script("return window.openedMs"))
    assert not browser.all("main .problem")
    return elapsed


def time_views(bench, daemon):
    paths = ["/stats", "/metrics", "/jobs?limit=25", "/jobs?limit=25&search=night"]
    for path in [*paths, "/stats/timings?kind=scan", "/stats/history?period=month", "/stats/disk"]:
        answer, ms = bench.clock(lambda path=path: daemon.request("GET", path))
        assert answer.status == 200
        bench.say(f"GET {path}", f"{ms:.1f} ms over {JOBS:,} jobs")
    with Browser() as browser:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
        for view in VIEWS:
            times = [opening_ms(browser, f"{daemon.url}/#{view}") for _ in range(3)]
            figures = f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
            bench.say(f"open {view} with an empty cache", figures)


def cpu_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def time_flood(bench, daemon, types):
    """Small jobs, as fast as they go, while curl follows these events."""
    body = json.dumps([{"kind": "scan", "values": [1, 2, 3]}] * 1000)
    path = bench.scratch / "events"
    command = ["curl", "-sN", "-m", "300", "-o", path, f"{daemon.url}/events?types={types}"]
    reader = subprocess.Popen(command) if types else None
    until(lambda: not reader or path.exists())
    started, used = time.perf_counter(), cpu_seconds(daemon)
    for _ in range(FLOOD // 1000):
        assert daemon.post("/jobs?wait=60", body).status == 200
    seconds, used = time.perf_counter() - started, cpu_seconds(daemon) - used
    if reader:
        until(lambda: types != "job" or path.read_bytes().count(b"event: job") == 3 * FLOOD)
        reader.terminate()
        reader.wait()
        path.unlink()
    figures = f"{FLOOD / seconds:,.0f} jobs/s, {used / FLOOD * 1e6:.1f} us of the front's CPU a job"
    bench.say(f"small jobs, following {types or 'no'} events", figures)


def run(bench):
    with Daemon(bench.scratch / "million") as daemon:
        fill(daemon)
        time_views(bench, daemon)
        for types in (None, "stats", "job"):
            time_flood(bench, daemon, types)
