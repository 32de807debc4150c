"""npy and raw downloads have a length, and any stretch of their bytes can be had."""

import contextlib
import socket

import numpy as np
import pytest
from harness import until

MIB = 2**20


def part(server, path, wanted, **headers):
    return server.request("GET", path, headers={"Range": f"bytes={wanted}", **headers})


def appended(server, rng):
    for dtype in "int8", "int32", "int16":
        rows = rng.integers(0, 99, 1000).tolist()
        server.post(f"/arrays/ranged/append?format=json&dtype={dtype}", rows).expect(201)
    return {"id": "ranged"}


ARRAYS = {
    "numbers": lambda server, rng: server.upload(rng.random(MIB // 3)),
    "codes": lambda server, rng: server.upload(rng.integers(0, 256, (MIB // 9, 21), "uint8")),
    "text": lambda server, rng: server.upload(rng.choice(["", "é€😀", "longer"], 20_000)),
    "dates": lambda server, rng: server.upload(rng.integers(0, 9999, 999).astype("M8[D]")),
    "times": lambda server, rng: server.upload(np.array([5, "NaT", 7] * 99, "M8[ms]")),
    "appended": appended,
}


@pytest.mark.parametrize("array", ARRAYS)
def test_a_range_is_those_bytes_of_the_whole(server, rng, array):
    ref = ARRAYS[array](server, rng)["id"]
    formats = ["npy"] if array in ("text", "times") else ["npy", "raw"]
    for query in [*formats, "npy&offset=7&limit=100001"]:
        path = f"/arrays/{ref}/data?format={query}"
        whole = server.request("GET", path)
        size = len(whole.body)
        assert whole.status == 200 and whole.headers["Accept-Ranges"] == "bytes"
        assert server.request("HEAD", path).headers["Content-Length"] == str(size)
        edges = [at for at in (0, 127, 128, 129, MIB, MIB + 127, size - 1) if at < size]
        for _ in range(12):
            first, last = sorted(rng.choice([*edges, *rng.integers(0, size, 4)], 2))
            got = part(server, path, f"{first}-{last}")
            assert got.status == 206 and got.body == whole.body[first : last + 1]
            assert got.headers["Content-Range"] == f"bytes {first}-{last}/{size}"


def test_each_way_to_write_a_range(server):
    path = f"/arrays/{server.upload(np.arange(10, dtype='uint8'))['id']}/data?format=raw"
    for wanted, first in ("7-", 7), ("-4", 6), ("-99", 0), (f"2-{10**30}", 2):
        got = part(server, path, wanted)
        assert got.status == 206 and list(got.body) == list(range(first, 10))
    for ignored in "", "-", "3", "5-2", "0-1,4-5", "a-b", "+1-2", "1--2":
        got = part(server, path, ignored)
        assert got.status == 200 and len(got.body) == 10
    for beyond in "10-", "-0", f"{10**30}-":
        got = part(server, path, beyond)
        assert got.error(416)["field"] == "Range" and got.headers["Content-Range"] == "bytes */10"
    assert part(server, path + "&limit=0", "0-").status == 416
    assert part(server, path.replace("raw", "json"), "1-2").expect(200) == list(range(10))


def test_a_range_is_only_of_the_array_that_the_client_knows(server):
    path = "/arrays/renamed/data?format=raw"
    server.upload(np.array([1, 2, 3], "uint8"), "renamed")
    tag = server.request("GET", path).headers["ETag"]
    assert part(server, path, "1-", **{"If-Range": tag}).body == b"\2\3"
    assert part(server, path, "1-", **{"If-Range": "W/" + tag}).status == 200
    assert part(server, path, "1-", **{"If-None-Match": tag}).status == 304
    server.upload(np.array([4, 5, 6], "uint8"), "renamed")
    for wanted in "1-", "9-":
        again = part(server, path, wanted, **{"If-Range": tag})
        assert again.status == 200 and again.body == b"\4\5\6"
        assert part(server, path, wanted, **{"If-Match": tag}).status == 412


def test_a_damaged_block_is_never_sent_and_a_dropped_download_frees_its_place(start, rng):
    daemon = start("--max-downloads", "1")
    values = rng.integers(0, 256, 24 * MIB, "uint8")
    path = f"/arrays/{daemon.upload(values)['id']}/data?format=raw"

    def once_free(wanted):
        return until(lambda: (got := part(daemon, path, wanted)).status != 429 and got)

    for taken in range(0, 4 * MIB, MIB // 2):
        with socket.create_connection(("127.0.0.1", daemon.port)) as link:
            link.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            link.recv(taken + 1)
        assert once_free("0-0").status == 206

    [file] = (daemon.data / "columns").iterdir()
    with open(file, "r+b") as stored:
        stored.seek(4096 + 3 * MIB + 99)
        stored.write(bytes([values[3 * MIB + 99] ^ 1]))
    with contextlib.closing(daemon.connect()) as link:
        link.request("GET", path)
        assert link.getresponse().read(len(values)) == values[: 3 * MIB].tobytes()
    assert once_free(f"{3 * MIB + 500}-").error(500)["code"] == "damaged_array"
    assert once_free(f"{3 * MIB - 5}-{3 * MIB - 1}").body == values[3 * MIB - 5 : 3 * MIB].tobytes()
    assert once_free(f"{4 * MIB}-").body == values[4 * MIB :].tobytes()
