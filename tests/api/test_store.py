"""Backups and retention."""

import concurrent.futures
import os
import shutil
import subprocess
import threading

import numpy as np
import pytest
from chores import answer, column_files, command, has_no_orphans, large_values, small, sql
from harness import BINARY, until


def test_backup_while_serving_restores(start, tmp_path):
    daemon = start()
    values = large_values()
    record = daemon.job("scan", values=values)
    done = threading.Event()

    def churn():
        while not done.is_set():
            daemon.request("DELETE", f"/arrays/{daemon.upload(values)['id']}").expect(204)

    with concurrent.futures.ThreadPoolExecutor() as threads:
        churning = threads.submit(churn)
        run = command("backup", tmp_path / "copy", "--data", daemon.data)
        done.set()
        churning.result()
    assert run.returncode == 0, run.stderr
    assert "not empty" in command("backup", tmp_path / "copy", "--data", daemon.data).stderr

    restored = start(data=tmp_path / "copy")
    assert restored.get(f"/jobs/{record['id']}") == record
    assert np.array_equal(restored.result(record)["values"], values.cumsum())
    assert answer(restored.job(**small())) == [1, 3] and has_no_orphans(restored.data)


def test_retention_by_age_spares_what_is_needed(start):
    daemon = start()
    ended = daemon.job("scan", values=large_values())
    daemon.post("/queue/pause").expect(200)
    queued = daemon.submit("scan", values=large_values(1))
    daemon.stop()
    daemon = start("--retain-age", "0.1s", data=daemon.data)
    until(lambda: daemon.request("GET", f"/jobs/{ended['id']}").status == 404)
    until(lambda: len(column_files(daemon.data)) == 1)
    assert [array["id"] for array in daemon.get("/arrays")["arrays"]] == [
        queued["request"]["values"]
    ]
    assert daemon.get(f"/jobs/{queued['id']}")["status"] == "queued"


def test_retention_by_size_takes_the_oldest_first(start):
    daemon = start()
    ids = [daemon.upload(large_values(size=2**17))["id"] for _ in range(5)]
    daemon.stop()
    sql(daemon.data, "UPDATE arrays SET created_at = created_at - 3600000000")
    assert len(start(data=daemon.data).get("/arrays")["arrays"]) == 5, "it is off by default"
    shutil.copytree(daemon.data, daemon.data.with_name("limited"))
    limited = start("--retain-bytes", "2600K", data=daemon.data.with_name("limited"))
    until(lambda: len(column_files(limited.data)) < 5)
    assert [array["id"] for array in limited.get("/arrays")["arrays"]] == ids[:2:-1]


def as_reader(*arguments):
    """Runs a command that modes bind, as they do not bind root."""
    humble = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    prefix = humble if os.geteuid() == 0 else []
    return subprocess.run([*prefix, BINARY, *arguments], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("state", ["stopped", "killed", "copied without its index", "served"])
def test_a_read_only_folder_is_checked_and_backed_up(start, tmp_path, state):
    daemon = start(data=tmp_path / "odd ?name#%41")
    record = daemon.job("scan", values=large_values())
    if state == "stopped":
        daemon.stop()
    elif state != "served":
        daemon.kill()
    if state == "copied without its index":
        (daemon.data / "clerkd.db-shm").unlink()
    paths = [daemon.data, *daemon.data.rglob("*")]
    for path in paths:
        path.chmod(0o500)
    checked = as_reader("check", "--data", daemon.data)
    copied = as_reader("backup", tmp_path / "copy", "--data", daemon.data)
    assert [daemon.data, *daemon.data.rglob("*")] == paths
    for path in paths:
        path.chmod(0o700)
    assert checked.stdout.endswith("1 jobs, 2 columns, 0 faults\n"), checked.stderr
    assert copied.returncode == 0, copied.stderr
    assert start(data=tmp_path / "copy").get(f"/jobs/{record['id']}") == record
