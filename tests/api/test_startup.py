"""Flags, devices, and stopping."""

import concurrent.futures
import os
import socket
import subprocess

import pytest
from chores import command, small, sql, start_endless
from harness import SANITIZED_BINARY, until


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--lisen", "x"], "--help"),
        (["--max-bat=2"], "no flag --max-bat;"),
        (["--max-bat"], "no flag --max-bat;"),
        (["--vers"], "no flag --vers;"),
        (["-x"], "no flag -x;"),
        (["--max-batch="], "--max-batch: needs N"),
        (["-max-batch", "0"], "from 1"),
        (["--max-batch", "--help"], "from 1"),
        (["check", "--max-upload=1", "x", "y"], "no flag y;"),
        (["--listen", "8470"], "HOST:PORT"),
        (["--max-batch", "0"], "from 1"),
        (["--device-memory", "1Q"], "K, M, G"),
        (["--retain-age", "soon"], "30d"),
        (["--log-format"], "text|json"),
        (["--device", "abacus"], "matches none"),
        (["--tls-cert", "x"], "--tls-key"),
        (["backup"], "DIR"),
        (["restore"], "--help"),
    ],
    ids=str,
)
def test_bad_flags(tmp_path, arguments, advice):
    run = command("--listen=127.0.0.1:0", "--data", tmp_path / "data", *arguments)
    assert run.returncode == 1 and advice in run.stderr


def test_variables_stand_in_for_flags(start):
    env = {"CLERKD_MAX_LIST": "1"}
    start(env=env).post("/jobs", [small()] * 2).error(413)
    start("--max-list=2", env=env).post("/jobs", [small()] * 2).expect(202)


def test_help_and_version():
    assert "--device-memory" in command("--help").stdout
    assert command("worker", "-h").stdout == command("--help").stdout
    assert command("--version").stdout.startswith("clerkd 1.")


def test_one_daemon_per_folder_and_port(release, tmp_path):
    assert "another daemon" in command("--listen", "127.0.0.1:0", "--data", release.data).stderr
    assert (
        "--listen"
        in command("--listen", f"127.0.0.1:{release.port}", "--data", tmp_path / "x").stderr
    )


def test_the_log_names_the_device(release):
    device = release.get("/devices")["devices"][0]
    assert f"computing on {device['name']} ({device['type']})" in release.log
    assert "libpocl" not in open(f"/proc/{release.process.pid}/maps").read()  # noqa: SIM115


def test_without_a_device_it_says_what_to_install(tmp_path):
    run = command(
        "--listen",
        "127.0.0.1:0",
        "--data",
        tmp_path / "data",
        env={"OCL_ICD_VENDORS": str(tmp_path)},
    )
    assert run.returncode == 1 and "pocl-opencl-icd" in run.stderr


def test_nvidias_library_is_offered_to_the_loader_though_unregistered(start, tmp_path, monkeypatch):
    """A stand-in for the library notes that the loader asked it for its platforms."""
    source = f"""#include <stdio.h>
        void *clGetExtensionFunctionAddress(const char *name)
        {{ fclose(fopen("{tmp_path}/asked", "w")); return 0; }}"""
    library = tmp_path / "libnvidia-opencl.so.1"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source.encode(), check=True
    )
    monkeypatch.delenv("OCL_ICD_VENDORS", raising=False)
    daemon = start(env={"LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"})
    assert (tmp_path / "asked").exists()
    assert (
        daemon.get("/devices")["devices"][0]["type"] == "cpu"
    ), "the system's drivers should remain"


def test_sigterm_answers_waiters_and_puts_running_jobs_back(start):
    daemon = start("--max-waiters", "1", binary=SANITIZED_BINARY)
    record = start_endless(daemon)
    stalled = socket.create_connection(("127.0.0.1", daemon.port))
    with stalled, concurrent.futures.ThreadPoolExecutor() as threads:
        stalled.sendall(b"PUT /arrays/x HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n1")
        path = f"/jobs/{record['id']}?wait=60"
        waiter = threads.submit(until, lambda: daemon.request("GET", path).json.get("id"))
        until(lambda: daemon.request("GET", "/jobs/99?wait=1").status == 429)
        daemon.stop()
        assert waiter.result() == record["id"]
    assert "unfinished" not in daemon.log
    assert sql(daemon.data, "SELECT status, crashes FROM jobs") == [("queued", 0)]
