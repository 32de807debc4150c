"""Kills the daemon and its worker under load, then watches one daemon for leaks. `make soak`."""

import argparse
import os
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from chores import small, worker_pid
from harness import Daemon
from load import Load, kill_something
from mix import EVERYTHING


def footprint(pid):
    """
    Megabytes of the process's own memory, and open descriptors. Most of the front's is free space
    that malloc keeps for each thread, which drifts by a few MB while the heap in use is flat.
    """
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def build_programs(daemon):
    """Kills come too often for a build to end between two."""
    load, rng = Load(daemon, seed=1, clients=0), random.Random(1)
    for start in [*EVERYTHING] * 3:
        work = start(load, rng)
        load.verify(work)
        load.discard(work)
    load.finish()


def fill_caches(daemon):
    """
    The front's journal of events takes up to 3 MB, and its writer's page cache 8. Left to the load,
    whose idempotency keys are all that stays in the database, those take an hour to fill.
    """
    for _ in range(50):
        daemon.post("/jobs?wait=60", [small()] * 1000).expect(200)


def kill_round(daemon, kills):
    load, rng = Load(daemon, seed=2, mix=EVERYTHING), random.Random(2)
    try:
        for _ in range(kills):
            kill_something(daemon, rng)
            load.check_clients()
    finally:
        print(f"{kills} kills: {load.finish()} jobs checked", flush=True)


def steady_round(daemon, seconds):
    fill_caches(daemon)
    pids = {"front": daemon.process.pid, "worker": worker_pid(daemon)}
    load, samples = Load(daemon, seed=3, mix=EVERYTHING), []
    try:
        for _ in range(400):
            time.sleep(seconds / 400)
            samples.append([value for pid in pids.values() for value in footprint(pid)])
            load.check_clients()
    finally:
        print(f"{seconds} s of load: {load.finish()} jobs checked")
    names = [f"{name} {unit}" for name in pids for unit in ("MB", "descriptors")]
    for name, series in zip(names, zip(*samples)):
        early, late = statistics.median(series[100:200]), statistics.median(series[300:])
        print(f"{name}: {early:.0f} in the second quarter, {late:.0f} in the last")
        assert late < 1.2 * early + 8, f"{name} keep growing"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=3600)
    arguments = parser.parse_args()
    flags = ["--device-memory", "128M"]  # a CPU keeps arrays in the worker's own memory, up to this
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch) / "data", *flags) as daemon:
        build_programs(daemon)
        if arguments.kills:
            kill_round(daemon, arguments.kills)
        if arguments.seconds:
            steady_round(daemon, arguments.seconds)
