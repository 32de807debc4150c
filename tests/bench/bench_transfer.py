"""Getting a stored array onto the device, and a program out of the cache."""

import statistics
import subprocess

import numpy as np
from harness import Daemon


def run(bench):
    values = np.random.default_rng(1).integers(0, 1000, 2 * bench.size, np.int32)
    job = {"kind": "count_if", "values": "values", "where": "x < 500"}
    expected = np.count_nonzero(values < 500)
    with Daemon(bench.scratch / "transfer") as daemon:
        daemon.upload(values, "values")
        daemon.job(**job)

    uploads, builds = [], []
    for _ in range(3):
        daemon.start()
        with daemon:
            warm_up = daemon.job(**{**job, "values": values[: 1 << 25]})  # pins the staging memory
            record = daemon.job(**job)
            assert record["result"]["count"] == expected
            uploads.append(record["timings_ms"]["upload"])
            builds.append(warm_up["timings_ms"]["build"])

    rate = values.nbytes / statistics.median(uploads) / 1e6
    pinned = float(subprocess.check_output([bench.peer("pinned")]))
    note = f"upload {statistics.median(uploads):.1f} ms, {rate:.1f} GB/s"
    bench.say(
        f"a stored array of {values.nbytes >> 20} MiB",
        f"{note}; pinned {pinned:.1f} GB/s ({rate / pinned:.2f}x)",
    )
    bench.say("count_if's program after a restart", f"build {statistics.median(builds):.1f} ms")
