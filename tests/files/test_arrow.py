"""Parquet and Arrow, and the life of the program that reads and writes them.

Files from other tools are in tests/system/test_arrow_frames.py.
"""

import contextlib
import http.client
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import BINARY, until

pytestmark = pytest.mark.skipif(
    not (BINARY.parent / "arrow/clerkd-arrow").exists(), reason="built without Arrow"
)
both_formats = pytest.mark.parametrize("format", ["parquet", "arrow"])

TABLE = b"""n,x,word,ok,day,at
1,0.5,Oslo,true,2024-02-29,2024-12-31T23:59:30.250+01:00
,,,,,2024-01-01T00:00:00.000+01:00
-3,inf,Rome,false,1969-12-31,
"""
TYPES = "?dtype.n=int16&dtype.ok=bool&dtype.day=date&dtype.at=timestamp"


def fetch(daemon, ref, format, query=""):
    response = daemon.request("GET", f"/arrays/{ref}/data?format={format}{query}")
    assert response.status == 200, response.body
    return response.body


def programs(daemon):
    """The ids of the daemon's runs of clerkd-arrow."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it may end at any moment
            name, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
            if name.endswith("(clerkd-arrow") and int(rest.split()[1]) == daemon.process.pid:
                found.append(int(pid))
    return found


@contextlib.contextmanager
def stalled_download(daemon, ref, format):
    with contextlib.closing(daemon.connect()) as connection:
        connection.request("GET", f"/arrays/{ref}/data?format={format}")
        with connection.getresponse() as response:
            assert response.status == 200
            yield response


@pytest.fixture(scope="module")
def large(server):
    """More than the sockets on the way can hold."""
    return server.upload(np.random.default_rng(239).random(4_000_000))["id"]


@both_formats
def test_a_table_comes_back_as_it_went(server, format):
    first = server.upload(TABLE, query=TYPES)
    for query in ("", "&offset=1&limit=1", "&limit=0"):
        second = server.upload(fetch(server, first["id"], format, query))
        assert second["format"] == format and second["warnings"] == []
        assert fetch(server, second["id"], "json") == fetch(server, first["id"], "json", query)
        assert [c["dtype"] for c in second["columns"]] == [c["dtype"] for c in first["columns"]]


@both_formats
def test_an_array_goes_out_as_one_column_that_a_job_takes(server, rng, format):
    codes = rng.integers(0, 2**64, (40_000, 2), dtype=np.uint64)
    table = server.upload(fetch(server, server.upload(codes)["id"], format))
    assert np.array_equal(server.download(table["id"] + ":values"), codes.view(np.uint8))
    table = server.upload(fetch(server, server.upload(np.array([3, 1, 2]))["id"], format))
    assert server.run("sort", keys=table["id"])["keys"].tolist() == [1, 2, 3]


def test_a_column_keeps_its_name(server):
    content = fetch(server, server.upload(TABLE)["id"] + ":word", "arrow")
    assert [column["name"] for column in server.upload(content)["columns"]] == ["word"]


@both_formats
def test_missing_integers_can_become_floats(server, format):
    content = fetch(server, server.upload(TABLE, query=TYPES)["id"], format)
    table = server.upload(content, query="?dtype.n=float64")
    assert table["warnings"] == []
    assert server.get(f"/arrays/{table['id']}:n/data") == [1, "NaN", -3]


@both_formats
def test_what_is_not_a_whole_file_is_refused(server, format):
    content = fetch(server, server.upload(TABLE)["id"], format)
    assert "cut off" in server.post("/arrays", content[:-8]).error()["message"]
    assert server.post(f"/arrays?format={format}", TABLE).error()["field"] == "format"
    assert programs(server) == []


@both_formats
def test_a_client_that_goes_away_ends_the_program(server, large, format):
    with stalled_download(server, large, format) as response:
        response.read(1000)
        assert len(programs(server)) == 1
    until(lambda: programs(server) == [])


@both_formats
def test_a_download_whose_program_dies_does_not_look_whole(server, large, format):
    with stalled_download(server, large, format) as response:
        start = response.read(1000)
        os.kill(*programs(server), signal.SIGKILL)
        with pytest.raises(http.client.IncompleteRead) as cut:
            response.read()
    received = start + cut.value.partial
    assert len(received) % 8 != 0  # so it ends within a message, which any reader notices
    assert server.post("/arrays", received).error()["code"] == "bad_file"


def test_programs_that_hang_hold_up_no_one_else(server, large):
    with contextlib.ExitStack() as stack:
        for _ in range(10):  # more than the daemon has threads for such work
            stack.enter_context(stalled_download(server, large, "parquet"))
            for program in programs(server):
                os.kill(program, signal.SIGSTOP)
        assert server.get(f"/arrays/{large}/data?limit=0") == []
        for program in programs(server):
            os.kill(program, signal.SIGCONT)
    until(lambda: programs(server) == [])


@pytest.fixture
def moved(start, tmp_path):
    """A daemon that has no clerkd-arrow beside it."""
    return start("--device", "none", binary=shutil.copy(BINARY, tmp_path))


@both_formats
def test_without_the_program_the_mend_is_named(server, moved, large, format):
    upload = moved.post("/arrays", fetch(server, large, format, "&limit=1"))
    download = moved.request("GET", f"/arrays/{moved.upload(TABLE)['id']}/data?format={format}")
    for error in (upload.error(), download.error()):
        assert error["code"] == "unsupported_format" and "run make" in error["message"]


@pytest.mark.parametrize("method", ["PUT", "GET"])
def test_a_program_that_hangs_ends_once_its_client_has_gone(server, moved, large, tmp_path, method):
    program = tmp_path / "arrow/clerkd-arrow"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nkill -STOP $$\n")
    program.chmod(0o755)
    content = fetch(server, large, "parquet", "&limit=1") if method == "PUT" else None
    path = "/arrays/x" if content else f"/arrays/{moved.upload(TABLE)['id']}/data?format=arrow"
    with contextlib.closing(moved.connect()) as connection:
        connection.request(method, path, content)
        until(lambda: programs(moved))
    until(lambda: programs(moved) == [], seconds=20)


def test_a_crash_ends_one_upload(server, moved, large, tmp_path):
    program = tmp_path / "arrow/clerkd-arrow"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nulimit -c 0\nkill -SEGV $$\n")
    program.chmod(0o755)
    content = fetch(server, large, "parquet", "&limit=100000")
    assert "Segmentation fault" in moved.post("/arrays", content).error()["message"]
    assert moved.get("/arrays")["arrays"] == [] and not any((moved.data / "columns").iterdir())

    program.unlink()
    program.symlink_to(BINARY.parent / "arrow/clerkd-arrow")
    assert moved.upload(content)["rows"] == 100_000


@pytest.mark.parametrize("sign", [1, -1])
def test_seconds_that_overflow_parquets_milliseconds(server, sign):
    furthest = sign * ((2**63 - 1) // 1000)
    fits, beyond = (
        server.upload(np.array([0, seconds], "datetime64[s]"))["id"]
        for seconds in (furthest, furthest + sign)
    )
    again = server.upload(fetch(server, fits, "parquet"))["id"]
    assert np.frombuffer(fetch(server, again, "raw"), "int64").tolist() == [0, furthest * 1000]
    refusal = server.request("GET", f"/arrays/{beyond}/data?format=parquet")
    assert refusal.status == 400 and b"too far from 1970" in refusal.body
    assert fetch(server, beyond, "arrow")
