"""What RFC 9110 and 9112 ask of any route: preconditions, codings, framing and targets."""

import concurrent.futures
import contextlib
import gzip
import http.client
import json
import socket
import zlib

import numpy as np
import pytest
from chores import answer, column_files, has_no_orphans, large_values, small
from cuts import CUTS, LONG_ANSWERS, prepare_long_answers
from harness import SANITIZED_BINARY, Response, npy_bytes, until
from samples import zstd


def exchange(daemon, request):
    """All that the daemon sends until it closes the connection."""
    with socket.create_connection(("127.0.0.1", daemon.port), timeout=60) as client:
        client.sendall(request)
        return client.makefile("rb").read()


def tag_of(daemon, ref):
    return daemon.request("HEAD", f"/arrays/{ref}").headers["ETag"]


@pytest.mark.parametrize("method, path", [("PUT", "/arrays/resumed"), ("POST", "/arrays")])
def test_a_range_is_not_taken_for_the_whole(server, method, path):
    whole = server.upload(b"1\n2\n3\n4\n", "resumed")
    refusal = server.request(method, path, b"3\n4\n", {"Content-Range": "bytes 4-7/8"})
    assert refusal.error()["field"] == "Content-Range"
    assert server.get("/arrays?limit=1")["arrays"] == [whole]


def test_conditional_put(server):
    def put(body, name, value):
        return server.request("PUT", "/arrays/guarded", body, {name: value})

    assert put(b"[0]", "If-Match", "*").error(412)["code"] == "precondition_failed"
    put(b"[1]", "If-None-Match", "*").expect(201)
    tag = tag_of(server, "guarded")
    for name, value in [
        ("If-None-Match", "*"),
        ("If-None-Match", f'"a,b", W/{tag}'),
        ("If-None-Match", tag.strip('"')),
        ("If-Match", f"W/{tag}"),
        ("If-Match", '"other"'),
        ("If-Match", '"*"'),
        ("If-Match", ""),
    ]:
        assert put(b"[2]", name, value).error(412)["field"] == name
    assert server.get("/arrays/guarded/data") == [1]
    put(b"[3]", "If-Match", f'"other", {tag}').expect(201)
    put(b"[4]", "If-Match", tag).expect(412)
    assert server.get("/arrays/guarded/data") == [3]


def test_a_precondition_is_checked_again_with_the_commit(start):
    daemon = start(binary=SANITIZED_BINARY)
    body = npy_bytes(large_values(size=200_000))
    with contextlib.closing(daemon.connect()) as slow:
        headers = {"If-None-Match": "*", "Content-Length": len(body)}
        slow.request("PUT", "/arrays/raced", body[:-1], headers)
        until(lambda: column_files(daemon.data))
        daemon.upload(b"[1]", "raced")
        slow.send(body[-1:])
        Response(slow.getresponse()).expect(412)
    assert daemon.get("/arrays/raced/data") == [1] and has_no_orphans(daemon.data)

    def replace(tag):
        return daemon.request("PUT", "/arrays/raced", b"[2]", {"If-Match": tag}).status

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(replace, [tag_of(daemon, "raced")] * 8)) == [201] + [412] * 7


def test_conditional_append(server):
    def append(headers):
        return server.post("/arrays/grown/append", b"[2]", headers)

    append({"If-None-Match": "*"}).expect(201)
    append({"If-None-Match": "*"}).expect(412)
    once = {"If-Match": tag_of(server, "grown"), "Idempotency-Key": "grown once"}
    assert append(once).expect(201) == append(once).expect(201)
    append({"If-Match": once["If-Match"]}).expect(412)
    assert server.get("/arrays/grown/data") == [2, 2]


def test_conditional_delete(server):
    server.upload(b"[1]", "doomed")
    stale = tag_of(server, "doomed")
    server.upload(b"[1]", "doomed")
    for headers, status in [
        ({"If-Match": stale}, 412),
        ({"If-None-Match": "*"}, 412),
        ({"If-Match": tag_of(server, "doomed")}, 204),
        ({"If-Match": stale}, 404),
    ]:
        server.request("DELETE", "/arrays/doomed", headers=headers).expect(status)


@pytest.mark.parametrize("suffix", ["", "/data?limit=1", "/data"])
def test_conditional_get(server, suffix):
    def get(ref, name, value):
        return server.request("GET", f"/arrays/{ref}{suffix}", headers={name: value})

    first = server.upload(np.arange(300_000), "cached")["id"]
    tag = get("cached", "If-Match", "*").headers["ETag"]
    unchanged = get("cached", "If-None-Match", f"W/{tag}")
    assert (unchanged.status, unchanged.headers["ETag"]) == (304, tag)
    server.upload(np.arange(300_000), "cached")
    assert get("cached", "If-None-Match", tag).status == 200
    assert get(first, "If-None-Match", tag).status == 200, "its description has lost its name"
    get("cached", "If-Match", tag).expect(412)
    get("absent", "If-Match", tag).expect(404)


def test_another_folder_has_other_tags(start):
    daemons = [start("--device", "none"), start("--device", "none")]
    assert len({tag_of(daemon, daemon.upload(b"[1]")["id"]) for daemon in daemons}) == 2


def test_what_has_no_tag_matches_none(server):
    path = f"/jobs/{server.job(**small())['id']}"
    for method, target in [("GET", path), ("DELETE", path), ("POST", "/queue/pause")]:
        server.request(method, target, headers={"If-Match": '"1"'}).expect(412)
    server.request("DELETE", path, headers={"If-Match": "*"}).expect(204)


CODINGS = {
    "gzip": gzip.compress,
    "X-Gzip, identity": gzip.compress,
    "deflate": zlib.compress,
    "zstd": lambda body: zstd(body[:5]) + zstd(body[5:]),
    "identity": bytes,
}


@pytest.mark.parametrize("coding", CODINGS)
def test_content_encoding_is_undone(server, coding):
    def post(path, body):
        return server.post(path, CODINGS[coding](body), {"Content-Encoding": coding})

    assert answer(post("/jobs?wait=60", json.dumps(small()).encode()).expect(200)) == [1, 3]
    values = large_values()
    for query, body in [
        ("?format=raw&dtype=int64", values.tobytes()),
        ("", gzip.compress(npy_bytes(values))),
    ]:
        stored = post("/arrays" + query, body).expect(201)
        assert np.array_equal(server.download(stored["id"]), values)


def test_the_option_and_the_header_may_name_one_gzip(server):
    body, headers = gzip.compress(b"\1\2"), {"Content-Encoding": "gzip"}
    stored = server.post("/arrays?format=raw&dtype=int8&gzip=true", body, headers).expect(201)
    assert server.get(f"/arrays/{stored['id']}/data") == [1, 2]


@pytest.mark.parametrize("path", ["/jobs", "/arrays"])
def test_codings_that_cannot_be_undone(start, path):
    daemon = start("--max-body", "1M", "--max-upload", "1M", binary=SANITIZED_BINARY)
    for coding in ["br", "gzip, gzip"]:
        refusal = daemon.post(path, b"[1]", {"Content-Encoding": coding})
        assert refusal.error(415)["code"] == "unsupported_encoding"
        assert refusal.headers["Accept-Encoding"] == "gzip, deflate, zstd"
    for coding in ["gzip", "deflate", "zstd"]:
        headers, compress = {"Content-Encoding": coding}, CODINGS[coding]
        for body in [b"[1, 2, 3]", compress(b"[1, 2, 3]")[:-1]]:
            assert coding in daemon.post(path, body, headers).error()["message"]
        daemon.post(path, compress(b" " * 2**21), headers).expect(413)


@pytest.mark.parametrize(
    "start_of_request",
    [
        b"HEAD /events HTTP/1.1",
        b"HEAD /arrays/long/data HTTP/1.1",
        b"HEAD /arrays/long/data HTTP/1.0",
        b"GET /arrays/long/data HTTP/1.1\r\nIf-None-Match: *",
    ],
)
def test_no_body_follows_where_none_may(server, start_of_request):
    server.upload(np.arange(300_000), "long")
    head, body = exchange(server, start_of_request + b"\r\nHost: localhost\r\n\r\n").split(
        b"\r\n\r\n", 1
    )
    assert head[9:12] in (b"200", b"304") and b"Connection: close" in head and body == b""


def test_head_leaves_a_client_able_to_go_on(server):
    server.upload(np.arange(300_000), "long")
    with contextlib.closing(server.connect()) as connection:
        for path in ["/arrays/long", "/arrays/long/data", "/arrays/long/data?limit=3", "/absent"]:
            connection.request("HEAD", path)
            head = Response(connection.getresponse())
            connection.request("GET", path)
            got = Response(connection.getresponse())
            for name in ["Content-Type", "Content-Length", "ETag"]:
                assert (head.status, head.headers[name]) == (got.status, got.headers[name])


def test_a_whole_url_as_the_target(server):
    def status(target, host):
        return server.request("GET", target, headers={"Host": host}).status

    assert status(f"{server.url}/jobs?limit=1", "elsewhere.example") == 200
    assert status("HTTP://localhost?x", "localhost") == 200
    assert status("http://elsewhere.example/jobs", "localhost") == 403
    assert status("http://localhost:x@elsewhere.example/jobs", "localhost") == 400


def test_allow_has_head_beside_get(server):
    for path, methods in [("/jobs", "POST, GET, HEAD"), ("/queue/pause", "POST")]:
        assert ", ".join(server.request("PATCH", path).headers.get_all("Allow")) == methods


@pytest.mark.parametrize(
    "headers",
    [
        b"Content-Length: 2\r\nContent-Length: 4",
        b"Content-Length: 4\r\nTransfer-Encoding: chunked",
        b"Transfer-Encoding: gzip, chunked",
        b"Content-Length : 4",
        b"Content-Length: 4\r\nHost: localhost",
    ],
)
def test_doubtful_framing_is_refused(server, headers):
    request = b"PUT /arrays/doubtful HTTP/1.1\r\nHost: localhost\r\n%b\r\n\r\n" % headers
    assert exchange(server, request).startswith(b"HTTP/1.1 400 ")


def ask_in_http_1_0(daemon, path):
    client = socket.create_connection(("127.0.0.1", daemon.port), timeout=60)
    with client:
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        response = http.client.HTTPResponse(client)
        response.begin()
    return response


@pytest.mark.parametrize("cut", CUTS)
def test_http_1_0_can_tell_a_cut_from_the_end(start, cut):
    daemon = start("--device", "none")
    prepare_long_answers(daemon)
    paths = LONG_ANSWERS[cut]
    for path in paths:
        assert ask_in_http_1_0(daemon, path).read() == daemon.request("GET", path).body
    responses = [ask_in_http_1_0(daemon, path) for path in paths]
    CUTS[cut](daemon)
    for response in responses:
        sign = http.client.IncompleteRead if response.length else ConnectionResetError
        with response, pytest.raises(sign):
            response.read()
