"""Formats, backups and retention."""

import concurrent.futures
import json
import shutil
import threading

import numpy as np
import pytest
from chores import answer, column_files, command, has_no_orphans, large_values, small, sql
from harness import ROOT, until

FIXTURES = sorted((ROOT / "tests/fixtures").glob("format-*"))


def contains(actual, expected):
    """Later releases may add members, and nothing else."""
    if isinstance(expected, dict):
        return all(name in actual and contains(actual[name], expected[name]) for name in expected)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(contains, actual, expected))
    return actual == expected


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_every_released_format_opens_whole(start, tmp_path, fixture):
    shutil.unpack_archive(fixture / "data.tar.gz", tmp_path)
    expected = json.loads((fixture / "expected.json").read_text())
    daemon = start(data=tmp_path / "data")
    for path, content in expected["reads"].items():
        assert contains(daemon.get(path), content), path
    repeat = expected["repeat"]
    assert daemon.post("/jobs", repeat["body"], repeat["headers"]).expect(202)["id"] == repeat["id"]
    daemon.post("/queue/resume").expect(200)
    for job_id, result in expected["results"].items():
        assert contains(daemon.wait(daemon.get(f"/jobs/{job_id}"))["result"], result)
    assert command("check", "--data", daemon.data).returncode == 0


def refusal_to_start(data):
    run = command("--listen", "127.0.0.1:0", "--data", data)
    assert run.returncode == 1
    return run.stderr


def test_folders_that_are_not_ours_to_touch(start):
    daemon = start()
    daemon.upload(large_values())
    daemon.stop()
    sql(daemon.data, "PRAGMA user_version = 999")
    assert "newer release" in refusal_to_start(daemon.data)
    sql(daemon.data, "PRAGMA application_id = 7")
    assert "another program" in refusal_to_start(daemon.data)
    (daemon.data / "clerkd.db").unlink()
    assert "is missing" in refusal_to_start(daemon.data)
    assert len(column_files(daemon.data)) == 1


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
