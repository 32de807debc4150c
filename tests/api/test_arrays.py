"""The routes under /arrays, and random inputs. Reading files is tested in test_files*.py."""

import fcntl
import signal
import socket
import termios
from fractions import Fraction
from urllib.parse import quote

import numpy as np
import pytest
from chores import column_files, has_no_orphans, large_values
from harness import npy_bytes, until


def test_description_and_round_trip(server):
    values = large_values(size=500_000)
    described = server.upload(values, "round trip.npy")
    assert (described["dtype"], described["shape"], described["bytes"]) == (
        "int64",
        [500_000],
        4_000_000,
    )
    assert (
        server.get("/arrays/round%20trip.npy")
        == server.get(f"/arrays/{described['id']}")
        == described
    )
    assert np.array_equal(server.download("round trip.npy"), values)
    assert server.get(f"/arrays/{described['id']}/data?offset=7&limit=2") == values[7:9].tolist()
    assert (
        server.request("GET", f"/arrays/{described['id']}/data?format=xml").error()["field"]
        == "format"
    )


def test_a_second_put_moves_the_name(server):
    old, new = server.upload(b"[1]", "moved"), server.upload(b"[2]", "moved")
    assert server.get("/arrays/moved")["id"] == new["id"]
    assert server.get(f"/arrays/{old['id']}/data") == [1]
    server.request("DELETE", "/arrays/moved").expect(204)
    server.request("DELETE", "/arrays/moved").error(404)


def test_columns_by_name_then_by_position(server):
    server.upload(b"2,a:b/c,x\n1,2,3\n", "table", "?header=true")
    for column, expected in (("2", [1]), ("3", [3]), ("a:b/c", [2])):
        assert server.get(f"/arrays/table:{quote(column, safe='')}/data") == expected
    assert "a:b/c, x" in server.request("GET", "/arrays/table:4").error(404)["message"]
    assert "a:b/c, x" in server.refusal("scan", values="table")["message"]
    server.request("DELETE", "/arrays/table:x").error(409)


@pytest.mark.parametrize(
    "name", ["a:b", "a%2Fb", "a%00b", "a%0Ab", "%FF", "job_17", "arr_5", "x" * 201]
)
def test_bad_names(server, name):
    assert server.request("PUT", "/arrays/" + name, b"[1]").error()["code"] == "invalid_request"


@pytest.mark.parametrize(
    "name", ["..", "a+b c%", "'; DROP TABLE arrays; --", "名前", "job_x", "x" * 200]
)
def test_odd_names(server, name):
    assert server.upload(b"[1]", name)["name"] == name
    assert server.download(name).tolist() == [1]


def test_a_put_without_a_name_says_so(server):
    assert (
        "needs a name" in server.request("PUT", "/arrays/?header=false", b"1").error(405)["message"]
    )


def test_listing_pages(server):
    ids = [server.upload(b"[1]")["id"] for _ in range(3)]
    first = server.get("/arrays?limit=2")
    second = server.get(f"/arrays?limit=1&cursor={first['next']}")
    assert [array["id"] for array in first["arrays"] + second["arrays"]] == ids[::-1]


def test_a_cut_off_upload_leaves_nothing(server):
    files, newest = column_files(server.data), server.get("/arrays?limit=1")
    body = npy_bytes(large_values(size=1_000_000))
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(
            b"PUT /arrays/cut HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        client.sendall(body[:-1000])
        until(lambda: column_files(server.data) != files)
        # The last bytes and the hang-up reach it together, as they may on a busy machine.
        until(lambda: fcntl.ioctl(client, termios.TIOCOUTQ, bytes(4)) == bytes(4))
        server.process.send_signal(signal.SIGSTOP)
        client.sendall(body[-1000:-500])
    server.process.send_signal(signal.SIGCONT)
    until(lambda: column_files(server.data) == files)
    assert server.get("/arrays?limit=1") == newest


def test_a_file_goes_when_its_last_user_does(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    daemon.upload(large_values(), "x")
    job = daemon.submit("scan", values="x")
    daemon.request("DELETE", "/arrays/x").expect(204)
    assert len(column_files(daemon.data)) == 1
    daemon.post(f"/jobs/{job['id']}/cancel").expect(200)
    assert column_files(daemon.data) == [] and has_no_orphans(daemon.data)


def philox(counter, seed):
    """Philox4x32-10 on Python's integers: 128 bits in and out."""
    mask = 2**32 - 1
    c = [counter >> 32 * i & mask for i in range(4)]
    k0, k1 = seed & mask, seed >> 32
    for _ in range(10):
        p0, p1 = 0xD2511F53 * c[0], 0xCD9E8D57 * c[2]
        c = [p1 >> 32 ^ c[1] ^ k0, p1 & mask, p0 >> 32 ^ c[3] ^ k1, p0 & mask]
        k0, k1 = k0 + 0x9E3779B9 & mask, k1 + 0xBB67AE85 & mask
    return sum(word << 32 * i for i, word in enumerate(c))


def test_the_reference_philox_gives_the_published_vector():
    assert philox(0, 0) == 0x9B00DBD8_BC57AC4C_E169C58D_6627E8D5


def random_values(daemon, **spec):
    """The input itself: sorting under equal keys is stable, so it changes nothing."""
    keys = np.zeros(spec["n"], np.int64)
    return daemon.run("sort", keys=keys, values={"random": spec})["values"]


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("int8", -128, 127), ("uint16", 3, 5), ("int32", -7, 10_000), ("uint64", 0, 2**64 - 1)],
)
def test_random_integers(server, dtype, low, high):
    seed = 2**63 + 239
    values = random_values(server, n=1100, min=low, max=high, seed=seed, dtype=dtype)
    assert values.dtype == dtype
    assert values.tolist() == [
        low + (philox(i, seed) * (high - low + 1) >> 128) for i in range(1100)
    ]


def test_random_values_go_on_across_slices(release):
    """Finds the places of one value, and checks those around a CPU's first slice end."""
    values = {"random": {"n": 2**21 + 2000, "max": 99, "dtype": "uint8"}}
    found = release.run("count_if", values=values, where="x == 0", output="matches")["indices"]
    around = range(2**21 - 2000, 2**21 + 2000)
    assert found[found >= around[0]].tolist() == [
        i for i in around if philox(i, 0) * 100 >> 128 == 0
    ]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_random_floats(server, dtype):
    steps = [float(Fraction(philox(i, 1) * (2**53 + 1) >> 128, 2**53)) for i in range(100)]
    expected = np.array([-2.5 * (1 - t) + 7 * t for t in steps]).astype(dtype)
    assert np.array_equal(
        random_values(server, n=100, min=-2.5, max=7, seed=1, dtype=dtype), expected
    )
