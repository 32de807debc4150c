"""The stored formats, and the way from each to the next."""

import contextlib
import itertools
import json
import shutil
import signal
import sqlite3

import numpy as np
import pytest
from chores import column_files, command, large_values, sql
from faults import prepare_faults
from harness import ROOT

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


def test_the_newest_fixture_has_the_schema_of_a_new_folder(start, tmp_path):
    daemon = start()
    schema = "SELECT sql FROM sqlite_schema ORDER BY name"
    fixture = unpack(FIXTURES[-1], tmp_path / "fixture")
    assert sql(fixture, schema) == sql(daemon.data, schema), "write it anew with make_fixture.py"


def refusal_to_start(data):
    run = command("--listen", "127.0.0.1:0", "--data", data)
    assert run.returncode == 1
    return run.stderr


def test_folders_that_are_not_ours_to_touch(start):
    daemon = start()
    daemon.upload(large_values())
    daemon.stop()
    sql(daemon.data, "INSERT INTO features VALUES ('teleporting')")
    assert '"teleporting", a feature of a newer release' in refusal_to_start(daemon.data)
    assert "teleporting" in command("check", "--data", daemon.data).stderr
    sql(daemon.data, "PRAGMA user_version = 999")
    assert "newer release" in refusal_to_start(daemon.data)
    sql(daemon.data, "PRAGMA application_id = 7")
    assert "another program" in refusal_to_start(daemon.data)
    (daemon.data / "clerkd.db").unlink()
    assert "is missing" in refusal_to_start(daemon.data)
    assert len(column_files(daemon.data)) == 1


def unpack(fixture, data):
    shutil.rmtree(data, ignore_errors=True)
    shutil.unpack_archive(fixture / "data.tar.gz", data.parent / "unpacked")
    return (data.parent / "unpacked/data").rename(data)


def contents(data):
    with contextlib.closing(sqlite3.connect(data / "clerkd.db")) as db:
        rows = [*sorted(db.iterdump()), *db.execute("PRAGMA user_version")]
    return rows, {name: (data / "columns" / name).read_bytes() for name in column_files(data)}


def views(data):
    """Each view's columns and rows, spelled so that 1 and 1.0 differ."""
    with contextlib.closing(sqlite3.connect(data / "clerkd.db")) as db:
        names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'view'").fetchall()
        cursors = {name: db.execute(f"SELECT * FROM {name}") for (name,) in names}
        return {name: repr((rows.description, rows.fetchall())) for name, rows in cursors.items()}


def test_a_migration_keeps_the_views_and_the_files(start, tmp_path):
    data = unpack(FIXTURES[0], tmp_path / "old")
    before, (_, files) = views(data), contents(data)
    inodes = [(data / "columns" / name).stat().st_ino for name in files]
    start(data=data).stop()
    assert views(data) == before and len(before) == 5
    assert contents(data)[1] == files
    assert [(data / "columns" / name).stat().st_ino for name in files] == inodes
    assert sql(data, "SELECT name FROM sqlite_schema WHERE sql LIKE '%bingo%'") == []
    sums = "SELECT sum({}), sum(failed), round(sum(device_ms), 6) FROM {}"
    history = sql(data, sums.format("succeeded + failed + cancelled", "history"))
    assert history == sql(data, sums.format("jobs", "daily_usage"))


def test_a_kind_gives_the_size_of_its_work(start):
    daemon = start()
    daemon.jobs([{"kind": "bingo", "cards": 7, "games": 3}, {"kind": "scan", "values": [1, 2]}])
    sizes = sql(daemon.data, "SELECT size, typeof(size) FROM job_timings ORDER BY id")
    assert sizes == [(21, "integer"), (2, "integer")]


@pytest.mark.parametrize("kills", [False, True], ids=["fails", "is-killed"])
def test_a_migration_may_stop_at_each_write_and_sync(tmp_path, kills):
    script, env = prepare_faults(tmp_path)
    script.no_platforms = True  # so that each daemon leaves once it has opened the folder
    script.disk_kills = kills
    data = tmp_path / "faulty"

    def open_folder(failing_step):
        script.disk_countdown = failing_step
        return command("--listen", "127.0.0.1:0", "--data", data, env=env)

    old = contents(unpack(FIXTURES[0], data))
    open_folder(0)
    new, outcomes = contents(data), set()
    for nth in itertools.count(1):
        unpack(FIXTURES[0], data)
        run = open_folder(nth)
        if script.disk_countdown > 0:
            break
        assert run.returncode == (-signal.SIGKILL if kills else 1), run.stderr
        shutil.rmtree(tmp_path / "seen", ignore_errors=True)
        outcomes.add([old, new].index(contents(shutil.copytree(data, tmp_path / "seen"))))
        open_folder(0)
        assert contents(data) == new, nth
    assert outcomes == {0, 1}


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_check_and_backup_leave_the_format_as_it_is(tmp_path, fixture):
    data = unpack(fixture, tmp_path / "old")
    before = contents(data)
    assert command("check", "--data", data).stdout.endswith(" 0 faults\n")
    assert command("backup", tmp_path / "copy", "--data", data).returncode == 0
    assert contents(data) == contents(tmp_path / "copy") == before
    sql(data, "UPDATE columns SET checksum = checksum + 1 WHERE id = 1")
    assert command("check", "--data", data).stdout.endswith(" 1 faults\n")


def test_a_column_file_is_laid_out_as_documented(start):
    daemon = start()
    words = ["b", "", "é", "b"] * 5000 + ["a"]
    daemon.upload(words)
    path = daemon.data / "columns" / column_files(daemon.data)[0]
    codes = np.array([2, 0, 3, 2] * 5000 + [1], "<u4")
    assert np.array_equal(np.load(path), codes)
    starts = np.array([0, 0, 1, 2, 4], "<u8")
    hashed = codes.tobytes() + bytes(4) + starts.tobytes() + "abé".encode() + bytes(4)
    assert path.read_bytes()[4096:-8] == hashed
    fields = "rows, words, word_bytes, shortest_word, longest_word, bytes"
    assert sql(daemon.data, f"SELECT {fields} FROM columns") == [
        (20001, 4, 4, 0, 2, len(hashed) + 8)
    ]
