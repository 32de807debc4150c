"""Answers too long for a socket's buffers, and the ways in which one gets cut off."""

import numpy as np
from harness import Daemon

DOWNLOADS = [f"/arrays/long/data?format={name}" for name in ("json", "csv", "npy", "raw")]


def prepare_long_answers(daemon):
    daemon.upload(np.arange(4_000_000) + 10**6, "long")
    daemon.post("/queue/pause").expect(200)
    daemon.post("/jobs", [{"kind": "sort", "keys": ["x" * 60_000]}] * 400).expect(202)


def damage_the_end(daemon):
    for path in (daemon.data / "columns").iterdir():
        with open(path, "r+b") as file:
            file.seek(31_000_000)
            file.write(b"damage")


CUTS = {"damage": damage_the_end, "stop": Daemon.stop, "kill": Daemon.kill}
LONG_ANSWERS = {
    "damage": DOWNLOADS,
    "stop": [DOWNLOADS[-1], "/jobs?limit=400"],
    "kill": [DOWNLOADS[-1], "/jobs?limit=400"],
}
