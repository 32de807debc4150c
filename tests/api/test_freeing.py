"""A deleted array's file is freed in steps, but never under someone who can still read it."""

import ctypes
import fcntl
import mmap
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from chores import column_files, command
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


@pytest.fixture
def on_ext4(tmp_path):
    if subprocess.check_output(["stat", "-f", "-c%t", tmp_path], text=True).strip() != "ef53":
        pytest.skip("files shrink only on ext4")


def delete(daemon, file):
    def is_held():
        links = subprocess.run(["ls", "-l", f"/proc/{daemon.process.pid}/fd"], capture_output=True)
        return file.name.encode() in links.stdout

    daemon.request("DELETE", "/arrays/x").expect(204)
    until(lambda: not file.exists() and not is_held())


def test_a_file_shrinks_before_it_goes(on_ext4, daemon, file):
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


def test_an_open_while_it_shrinks_does_not_kill_the_daemon(daemon, file):
    watcher = os.open(file, os.O_PATH)
    with ThreadPoolExecutor() as threads:
        deleting = threads.submit(delete, daemon, file)
        while os.fstat(watcher).st_size > 3 * STEP and not deleting.done():
            pass
        os.close(os.open(f"/proc/self/fd/{watcher}", os.O_RDONLY))
        deleting.result()
    os.close(watcher)
    assert daemon.request("GET", "/health").status == 200


def test_a_backup_passes_over_a_file_that_shrank_as_it_opened_it(on_ext4, daemon, file, tmp_path):
    """The test stands in for the janitor, so that it can hold the backup in its open."""
    with ThreadPoolExecutor() as threads, file.open("r+b") as held:
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        backup = threads.submit(command, "backup", tmp_path / "copy", "--data", daemon.data)
        until(lambda: fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        delete(daemon, file)
        held.truncate(STEP)
    assert backup.result().returncode == 0, backup.result().stderr
    assert not column_files(tmp_path / "copy")
