"""Getting a stored array to a client, beside the same bytes through a bare loopback socket."""

import contextlib
import multiprocessing
import socket
import sys
import timeit

import numpy as np
from harness import ROOT

sys.path.insert(0, str(ROOT / "clients/python"))
import clerkd  # noqa: E402

LEAST_BYTES = 1 << 29  # so that no cache holds them
ROUNDS = 31  # of each in turn, since single times differ by half


def serve(listener, values):
    with listener.accept()[0] as link:
        while link.recv(1):
            link.sendall(values.data)


def fill(reader, array):
    assert reader.readinto(array.view(np.uint8).data) == array.nbytes
    return array


@contextlib.contextmanager
def bare_socket(values):
    """Gives a function that fills an array with the values, which another process sends."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sender = multiprocessing.get_context("fork").Process(target=serve, args=(listener, values))
        sender.start()
        with socket.create_connection(listener.getsockname()) as link, link.makefile("rb") as bare:
            yield lambda array: link.send(b"?") and fill(bare, array)
        sender.join()


def run(bench):
    values = np.random.default_rng(1).integers(0, 1 << 31, max(bench.size, LEAST_BYTES // 4), "i4")
    ref = bench.daemon.upload(values)["id"]
    room = np.empty_like(values)

    def compare(what, ours, bare):
        room.fill(0)
        assert np.array_equal(ours(), values)
        rounds = [[timeit.timeit(each, number=1) for each in (ours, bare)] for _ in range(ROUNDS)]
        ms, bare_ms = np.median(rounds, axis=0) * 1e3
        note = f"{ms:.0f} ms; a bare socket {bare_ms:.0f} ms ({ms / bare_ms:.2f} times as long)"
        bench.say(f"download {values.nbytes >> 20} MiB {what}", note)

    with bare_socket(values) as receive, contextlib.closing(bench.daemon.connect()) as link:

        def download():
            link.request("GET", f"/arrays/{ref}/data?format=raw")
            return fill(link.getresponse(), room)

        compare("into memory in use", download, lambda: receive(room))
        with clerkd.Client(bench.daemon.url) as client:
            compare(
                "with Python's client",
                lambda: client.download(ref),
                lambda: receive(np.empty_like(values)),
            )
    bench.daemon.request("DELETE", f"/arrays/{ref}").expect(204)
