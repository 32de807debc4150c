"""A deleted array's file is freed in steps, but never under someone who can still read it."""

import ctypes
import mmap
import os
import subprocess

import numpy as np
import pytest
from harness import until

STEP = 8 << 20


@pytest.fixture
def daemon(start):
    return start()


@pytest.fixture
def file(daemon):
    daemon.upload(np.arange(3 * STEP // 8), "x")
    (path,) = (daemon.data / "columns").iterdir()
    return path


def delete(daemon, file):
    def is_held():
        links = subprocess.run(["ls", "-l", f"/proc/{daemon.process.pid}/fd"], capture_output=True)
        return file.name.encode() in links.stdout

    daemon.request("DELETE", "/arrays/x").expect(204)
    until(lambda: not file.exists() and not is_held())


def test_a_file_shrinks_before_it_goes(daemon, file):
    if subprocess.check_output(["stat", "-f", "-c%t", file], text=True).strip() != "ef53":
        pytest.skip("only on ext4")
    watcher = os.open(file, os.O_PATH)
    delete(daemon, file)
    assert os.fstat(watcher).st_size <= STEP
    os.close(watcher)


def test_an_open_file_stays_whole(daemon, file):
    whole = file.read_bytes()
    with file.open("rb") as reader:
        delete(daemon, file)
        assert reader.read() == whole


def test_a_mapped_file_stays_whole(daemon, file):
    size, watcher = file.stat().st_size, os.open(file, os.O_PATH)
    libc = ctypes.CDLL(None)  # the module mmap would keep a descriptor too
    libc.mmap.restype = ctypes.c_void_p
    with file.open("rb") as reader:
        at = libc.mmap(
            None, size, mmap.PROT_READ, mmap.MAP_SHARED, reader.fileno(), ctypes.c_long()
        )
    delete(daemon, file)
    assert os.fstat(watcher).st_size == size
    assert libc.munmap(ctypes.c_void_p(at), size) == 0
    os.close(watcher)


def test_a_hard_link_stays_whole(daemon, file, tmp_path):
    whole, copy = file.read_bytes(), tmp_path / "copy.npy"
    copy.hardlink_to(file)
    delete(daemon, file)
    assert copy.read_bytes() == whole
