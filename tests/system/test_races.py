"""The front under ThreadSanitizer."""

import os
import signal

from chores import large_values, small, start_endless, worker_pid
from harness import BINARY, until
from load import Load


def test_the_front_has_no_data_races(start, tmp_path):
    # The reports of workers would be about PoCL, so each process logs apart.
    env = {"TSAN_OPTIONS": f"log_path={tmp_path}/tsan exitcode=0"}
    daemon = start("--retain-age", "1h", binary=BINARY.with_name("clerkd-tsan"), env=env)
    daemon.jobs([small(), small(values=large_values())])
    endless = start_endless(daemon, priority=-1)
    load = Load(daemon, seed=4)

    def browse_until(job_id):
        for path in ("/health", "/devices", "/arrays", "/stats", "/metrics"):
            daemon.request("GET", path)
        return daemon.get("/jobs?limit=1")["jobs"][0]["id"] > job_id

    try:
        until(lambda: browse_until(300))
        daemon.post(f"/jobs/{endless['id']}/cancel").expect(200)
        os.kill(worker_pid(daemon), signal.SIGKILL)
        until(lambda: browse_until(1000))
    finally:
        jobs = load.finish()
    daemon.stop()
    report = tmp_path / f"tsan.{daemon.process.pid}"
    assert jobs > 0 and not report.exists(), report.read_text()


def test_a_parallel_load_has_no_data_races(start, tmp_path):
    env = {"TSAN_OPTIONS": f"log_path={tmp_path}/tsan exitcode=0", "CLERKD_CSV_BLOCK": "20000"}
    daemon = start(binary=BINARY.with_name("clerkd-tsan"), env=env)
    rows = "".join(f"{i},word {i % 1000},{i % 7 / 2}\n" for i in range(150_000))
    # Each odd line sends the reader back: for a new type, and for a cell that spans blocks.
    content = f'a,b,c\n{rows}0.5,"{"x," * 9000}\n{"y" * 30000}",NA\n{rows}'
    assert daemon.post("/arrays", content).expect(201)["rows"] == 300_001
    daemon.stop()
    report = tmp_path / f"tsan.{daemon.process.pid}"
    assert not report.exists(), report.read_text()
