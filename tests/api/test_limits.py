"""Past each limit, the refusal is clear and the daemon goes on."""

import contextlib
import gzip
import json
import select
import socket
import sqlite3
import subprocess

import numpy as np
import pytest
from bingo_rules import deal_cards
from chores import answer, column_files, has_no_orphans, small, start_endless
from harness import SANITIZED_BINARY, npy_bytes, until

BINGO = {"kind": "bingo", "own_cards": "cards"}
ASKING_UPLOAD = (
    "POST /arrays HTTP/1.1\nHost: localhost\nExpect: 100-continue\nContent-Length: {}\n\n"
)


def raw_request(stack, daemon, text):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), timeout=60))
    client.sendall(text.replace("\n", "\r\n").encode())
    return client


def refused_for(response, status, flag):
    return flag in response.error(status)["message"]


def test_sizes(start):
    flags = "--max-body 4K --max-list 3 --max-upload 1M --max-queue 4 --max-depth 3".split()
    daemon = start(*flags, binary=SANITIZED_BINARY)
    assert refused_for(daemon.post("/jobs", " " * 5000), 413, "--max-body")
    assert refused_for(daemon.post("/jobs", iter([b" " * 3000] * 99)), 413, "--max-body")
    assert refused_for(daemon.post("/jobs", [small()] * 4), 413, "--max-list")
    assert daemon.post("/jobs", [small(values=[[["x"]]])]).error()["code"] == "invalid_json"
    for body in (b"1\n" * 10**6, iter([b"1\n" * 10**5] * 20), gzip.compress(b"1\n" * 10**6)):
        assert daemon.post("/arrays", body).error(413)["code"] == "too_large"
    with contextlib.ExitStack() as stack:
        head = ASKING_UPLOAD.format(9_999_999)
        assert raw_request(stack, daemon, head).recv(12) == b"HTTP/1.1 413"

    daemon.post("/queue/pause").expect(200)
    records = daemon.post("/jobs", [small()] * 3).expect(202)
    response = daemon.post("/jobs", [small()] * 2)
    assert refused_for(response, 429, "--max-queue") and response.headers["Retry-After"]
    daemon.post("/queue/resume").expect(200)
    assert answer(daemon.wait(records[-1])) == answer(daemon.job(**small())) == [1, 3]


def test_waiters_uploads_and_connections(start):
    flags = "--max-waiters 5 --max-uploads 2 --max-connections 20".split()
    daemon = start(*flags, binary=SANITIZED_BINARY)
    path = f"/jobs/{start_endless(daemon)['id']}"
    with contextlib.ExitStack() as stack:
        waiting = f"GET {path}?wait=60 HTTP/1.1\nHost: localhost\n\n"
        waiters = [raw_request(stack, daemon, waiting) for _ in range(5)]
        until(lambda: daemon.request("GET", "/jobs/99?wait=1").status == 429)
        assert refused_for(daemon.post("/jobs?wait=1", small()), 429, "--max-waiters")
        assert len(daemon.get("/jobs")["jobs"]) == 1

        for _ in range(2):
            assert raw_request(stack, daemon, ASKING_UPLOAD.format(99)).recv(12) == b"HTTP/1.1 100"
        assert refused_for(daemon.post("/arrays", b"[1]"), 429, "--max-uploads")

        daemon.post(path + "/cancel").expect(200)
        assert {waiter.recv(12) for waiter in waiters} == {b"HTTP/1.1 200"}
        for _ in range(20):
            raw_request(stack, daemon, "")
        assert refused_for(daemon.request("GET", "/jobs"), 429, "--max-connections")
        daemon.get("/health")
    until(lambda: daemon.post("/arrays", b"[1]").status == 201)


def test_a_stalled_upload_is_dropped(start):
    daemon = start("--idle-timeout", "1", "--max-uploads", "1")
    with contextlib.ExitStack() as stack:
        head = "PUT /arrays/x HTTP/1.1\nHost: localhost\nContent-Length: 99\n\n1,2"
        assert raw_request(stack, daemon, head).recv(1) == b""
    until(lambda: daemon.post("/arrays", b"[1]").status == 201)
    daemon.request("GET", "/arrays/x").error(404)


def test_cut_off_bodies_give_up_their_room(start):
    daemon = start("--max-body", "100K")
    body = " " * 90_000 + "[]"
    head = f"POST /jobs HTTP/1.1\nHost: localhost\nContent-Length: {len(body)}\n\n"
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            client = raw_request(stack, daemon, head + body[:-2])
            daemon.get("/jobs")  # by now it has read so far
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
            client.sendall(b"[")  # which arrives together with the hang-up
            client.close()
        until(lambda: daemon.post("/jobs", body).status == 202, seconds=20)

        client = raw_request(stack, daemon, head + body)
        client.shutdown(socket.SHUT_WR)
        assert client.recv(12) == b"HTTP/1.1 202"


def csv_of(rows):
    lines = [[f"c{i}" for i in range(len(rows[0]))], *rows]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()


def ones(columns, rows):
    return csv_of([[1] * columns]) + (b"1," * (columns - 1) + b"1\n") * (rows - 1)


def test_a_wide_upload_counts_for_its_columns(start):
    daemon = start("--max-uploads", "8")
    wide = ones(200, 60_000)
    head = f"POST /arrays HTTP/1.1\nHost: localhost\nContent-Length: {len(wide)}\n\n"
    with contextlib.ExitStack() as stack:
        client = raw_request(stack, daemon, head)
        client.sendall(wide[:-1])
        until(lambda: column_files(daemon.data))
        assert refused_for(daemon.post("/arrays", wide), 429, "--max-uploads")
        assert daemon.upload(ones(2, 2_000_000))["rows"] == 2_000_000
        client.sendall(wide[-1:])
        assert client.recv(12) == b"HTTP/1.1 201"
    until(lambda: daemon.post("/arrays", wide).status == 201)
    assert has_no_orphans(daemon.data)


def test_uploads_and_checks_keep_to_their_descriptors(start):
    daemon = start(wrapper=["prlimit", "--nofile=400"], binary=SANITIZED_BINARY)
    assert refused_for(daemon.post("/arrays", ones(250, 9000)), 429, "200 open files")
    assert column_files(daemon.data) == []
    daemon.upload(ones(150, 9000))

    daemon.post("/queue/pause").expect(200)
    upload_cards(daemon, 9000)
    daemon.submit("pipeline", steps=[BINGO] * 32)


def upload_cards(daemon, count):
    daemon.upload(csv_of(deal_cards(np.arange(count), seed=1, balls=75).tolist()), "cards")


def post_without_waiting(stack, daemon, jobs):
    body = json.dumps(jobs)
    head = f"POST /jobs HTTP/1.1\nHost: localhost\nContent-Length: {len(body)}\n\n"
    return raw_request(stack, daemon, head + body)


def test_long_checks_let_others_have_a_turn(start):
    daemon = start()
    upload_cards(daemon, 10_000)
    with contextlib.ExitStack() as stack:
        # There are more than there are threads, and each has 100 million cards to check.
        clients = [post_without_waiting(stack, daemon, [BINGO] * 10_000) for _ in range(9)]
        for _ in range(10):
            daemon.submit(**small())
        assert select.select(clients, [], [], 0)[0] == []
        daemon.stop()
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 503"}


def test_the_arrays_that_all_posts_read_are_limited(start):
    daemon = start("--max-list", "400")
    daemon.post("/queue/pause").expect(200)
    upload_cards(daemon, 9)
    with contextlib.ExitStack() as stack:
        with contextlib.closing(sqlite3.connect(daemon.data / "clerkd.db")) as db:
            db.execute("BEGIN IMMEDIATE")  # so the writer takes none of them
            clients = [post_without_waiting(stack, daemon, [BINGO] * 400) for _ in range(16)]
            first = select.select(clients, [], [], 60)[0][0]
            assert first.recv(12) == b"HTTP/1.1 429"
        assert b"HTTP/1.1 202" in {client.recv(12) for client in clients}
    until(lambda: daemon.post("/jobs", [BINGO] * 400).status == 202)


def test_arrays_leave_room_on_the_disk(start, tmp_path):
    data = tmp_path / "small"
    data.mkdir()
    mount = 'mount -t tmpfs -o size=48M small "$0" && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, data]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("no small disk can be mounted here")
    daemon = start("--device-memory", "8M", data=data, wrapper=wrapper)

    def assert_room_is_back():
        array = daemon.upload(np.zeros(2**20, np.int64))
        daemon.request("DELETE", f"/arrays/{array['id']}").expect(204)

    values = {"random": {"n": 10**8, "max": 9}}
    matches = {"kind": "count_if", "values": values, "where": "x > 0", "output": "matches"}
    steps = [
        {"name": "most", **matches},
        {"kind": "count_if", "values": "most:1", "where": "x > 1"},
    ]
    for job in (matches, {"kind": "pipeline", "steps": steps}):
        error = daemon.failure(**job)
        assert error["code"] == "storage_error" and "kept for the records" in error["message"]
        assert_room_is_back()
    many = np.zeros(6 * 10**6, np.int64)
    for path, body in [
        ("/arrays", npy_bytes(many)),
        ("/arrays", b"0\n" * len(many)),
        ("/arrays?format=parquet", b"PAR1" + many.tobytes()),
        ("/arrays/grown/append", npy_bytes(many)),
        ("/jobs", {"kind": "sort", "keys": many.tolist()}),
    ]:
        assert "kept for the records" in daemon.post(path, body).error(507)["message"]
        assert_room_is_back()
    values["random"]["n"] = 10**6
    assert daemon.job(**matches)["status"] == "succeeded"
