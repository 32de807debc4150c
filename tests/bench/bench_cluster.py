"""Several devices: a slow one beside a fast one, and workers that are reached through NATS."""

import os
import statistics
import time
from pathlib import Path

import numpy as np
from harness import Daemon
from machines import ONE_THREAD, Cluster, answer

SMALL_JOB = {"kind": "count_if", "values": [1, 2, 3], "where": "x > 1"}
CPU = ("--device", "cpu")
CORES = sorted(os.sched_getaffinity(0))


def show(workload, text):
    print(f"{workload:<48}", text, flush=True)


def on_core(number):
    return {"wrapper": ("taskset", "-c", str(CORES[number % len(CORES)])), "env": ONE_THREAD}


def cards_a_second(daemon):
    """Also builds the kernel."""
    cards = 10**6
    while (ms := daemon.job("bingo", cards=cards)["timings_ms"]["compute"]) < 50:
        cards *= 8
    return int(cards / ms * 1e3)


def time_bingo(daemons, cards, runs=3):
    """Takes the daemons in turn. Gives each one's median total, having compared the answers."""
    rounds = [[daemon.job("bingo", cards=cards) for daemon in daemons] for _ in range(runs)]
    assert all(answer(record) == answer(rounds[0][0]) for each in rounds for record in each)
    return [statistics.median(r["timings_ms"]["total"] for r in each) for each in zip(*rounds)]


def jobs_a_second(daemon, count):
    started = time.perf_counter()
    last = daemon.post("/jobs", [SMALL_JOB] * count).expect(202)[-1]
    daemon.wait(last)
    while daemon.get("/jobs?status=running&limit=1")["jobs"]:
        pass
    seconds = time.perf_counter() - started
    sample = daemon.get("/jobs?limit=100")["jobs"]
    assert all(answer(record) == {"count": 2} for record in sample)
    return count / seconds


def open_cluster(bench, name, *flags):
    cluster = Cluster(bench.scratch / name)
    cluster.folder.mkdir()
    cluster.add_nats()
    cluster.add_front(*flags)
    return cluster


def beside_a_cpu(bench):
    with Daemon(bench.scratch / "all", "--device", "all") as both:
        if len({device["type"] for device in both.get("/devices")["devices"]}) < 2:
            return
        second = cards_a_second(bench.daemon)
        both.job("bingo", cards=10**6, device="gpu"), both.job("bingo", cards=10**6, device="cpu")
        for cards in (second // 20, second):
            alone, together = time_bingo([bench.daemon, both], cards)
            show(f"bingo, {cards:,} cards", f"GPU {alone:.1f} ms, with a CPU {together:.1f} ms")
        alone, together = (
            statistics.median(jobs_a_second(daemon, 5000) for _ in range(3))
            for daemon in (bench.daemon, both)
        )
        show("small jobs", f"GPU {alone:,.0f} jobs/s, with a CPU {together:,.0f} jobs/s")


def cost_of_nats(bench):
    with open_cluster(bench, "cost") as cluster:
        cluster.add_worker()
        cluster.front.job("bingo", cards=10**6)
        cards = cards_a_second(bench.daemon)
        here, there = time_bingo([bench.daemon, cluster.front], cards)
        extra = f"{(there / here - 1) * 100:+.1f}%"
        show(f"bingo, {cards:,} cards", f"local {here:.1f} ms, by NATS {there:.1f} ms ({extra})")
        here, there = (
            statistics.median(daemon.job(**SMALL_JOB)["timings_ms"]["total"] for _ in range(200))
            for daemon in (bench.daemon, cluster.front)
        )
        show("a small job alone", f"local {here:.2f} ms, by NATS {there:.2f} ms")


def two_workers(bench):
    with open_cluster(bench, "scaling") as cluster:
        cluster.add_worker(*CPU, **on_core(-1))
        cards = 2 * cards_a_second(cluster.front)
        (one,) = time_bingo([cluster.front], cards)
        cluster.add_worker(*CPU, **on_core(-2))
        cluster.await_idle(2)
        cluster.front.job("bingo", cards=cards // 4)
        (two,) = time_bingo([cluster.front], cards)
        text = f"one worker {one:.0f} ms, two {two:.0f} ms ({one / two:.2f}x)"
        show(f"bingo, {cards:,} cards, a core each", text)


def query_on_two_workers(bench, rows=3 * 10**7):
    """By the client's clock. A first run fetches the columns and builds the program."""
    rng = np.random.default_rng(239)
    keys, values = rng.integers(0, 100, rows, np.int8), rng.random(rows)
    wanted = np.bincount(keys, values) / np.bincount(keys)
    with open_cluster(bench, "query") as cluster:
        table = cluster.front.with_uploads({"columns": {"k": keys, "v": values}})
        job = {"kind": "query", "table": table, "by": "k", "select": {"mean": "mean(v)"}}
        times, answers = [], []
        for workers in (1, 2):
            cluster.add_worker(*CPU, **on_core(-workers))
            cluster.await_idle(workers)
            for _ in range(8):
                started = time.perf_counter()
                answers.append(answer(cluster.front.post("/jobs?wait=60", job).expect(200)))
                times.append((time.perf_counter() - started) * 1e3)
    assert all(each == answers[0] for each in answers) and np.allclose(answers[0]["mean"], wanted)
    one, two = statistics.median(times[1:8]), statistics.median(times[9:])
    text = (
        f"one worker {one:.0f} ms, two {two:.0f} ms ({one / two:.2f}x); the first {times[8]:.0f} ms"
    )
    show(f"a mean by 100 keys, {rows:,} rows, a core each", text)


def busiest_thread(pid):
    """Its name and its seconds so far."""
    seconds = {}
    for path in Path(f"/proc/{pid}/task").glob("*/stat"):
        name, fields = path.read_text().split("(", 1)[1].rsplit(")", 1)
        seconds[path, name] = sum(map(int, fields.split()[11:13])) / os.sysconf("SC_CLK_TCK")
    return max((spent, name) for (_, name), spent in seconds.items())


def task_rate(bench):
    with open_cluster(bench, "rate", "--max-batch", "1") as cluster:
        started = []
        for workers in (1, 4, 12) if len(CORES) >= 16 else (1, 2):
            for _ in range(workers - len(started)):
                started.append(cluster.add_worker(*CPU, env=ONE_THREAD))
            cluster.await_idle(workers)
            jobs_a_second(cluster.front, 100)
            rate = jobs_a_second(cluster.front, 500 * workers)
            show(f"tasks of one small job, {workers} workers", f"{rate:,.0f} tasks/s")
        seconds, name = busiest_thread(cluster.front.process.pid)
        tasks = cluster.front.get("/jobs?limit=1")["jobs"][0]["id"]
        show("the front's busiest thread", f"{name}, {seconds / tasks * 1e6:.0f} us a task")
        for worker in started:
            worker.process.terminate()  # together, since each takes up to a second


def run(bench):
    beside_a_cpu(bench)
    cost_of_nats(bench)
    two_workers(bench)
    query_on_two_workers(bench)
    task_rate(bench)
