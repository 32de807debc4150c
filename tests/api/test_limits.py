"""Past each limit, the refusal is clear and the daemon goes on."""

import contextlib
import gzip
import socket

from chores import answer, small, start_endless
from harness import SANITIZED_BINARY, until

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
