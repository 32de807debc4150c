"""Which devices are taken, and what is said of the GPUs that are not."""

import functools
import os
import re
import subprocess

import pretend
import pytest
from harness import BINARY, ROOT, on_gpu
from pretend import AMD, NVIDIA

NVIDIA_FILES = ["nvidiactl", "nvidia0", "nvidia-uvm"]


@pytest.fixture
def machine(release, tmp_path):
    if on_gpu(release):
        pytest.skip("needs PoCL alone")
    return functools.partial(pretend.machine, tmp_path / "root")


def only_unused(daemon):
    (unused,) = daemon.get("/devices")["unused"]
    assert daemon.log.count(f"not using {unused['name']}: {unused['reason']}\n") == 1
    return unused["name"], unused["reason"]


@pytest.mark.parametrize(
    "lack, words", [("atomics", "64-bit atomics"), ("1.2", "OpenCL 1.2"), ("float64", "float64")]
)
def test_a_gpu_that_cannot_run_the_kernels_is_passed_over(start, machine, lack, words):
    daemon = start(env=machine([(NVIDIA, "nvidia")], NVIDIA_FILES, lack))
    assert [device["type"] for device in daemon.get("/devices")["devices"]] == ["cpu"]
    name, reason = only_unused(daemon)
    assert name == "Pretend <GPU>" and words in reason
    assert daemon.run("pair_match", values=[0, 3, 2, 1], k=1) == {"count": 4}


def test_a_daemon_that_cannot_start_says_what_it_passed_over(machine, tmp_path):
    run = subprocess.run(
        [BINARY, "--listen", "127.0.0.1:0", "--data", tmp_path / "data", "--device", "gpu"],
        env={**os.environ, **machine(gpu_lacks="atomics")},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert run.returncode == 1 and "64-bit atomics" in run.stderr


def test_a_gpu_at_work_is_not_mentioned(start, machine):
    daemon = start(env=machine([(NVIDIA, "nvidia")], NVIDIA_FILES, "nothing"))
    assert on_gpu(daemon) and daemon.get("/devices")["unused"] == []


def test_a_gpu_that_the_flag_leaves_out(start, machine):
    daemon = start("--device", "cpu", env=machine([(NVIDIA, "nvidia")], NVIDIA_FILES, "nothing"))
    assert only_unused(daemon) == ("Pretend <GPU>", "--device leaves it out")


def test_gpus_that_the_driver_hides(start, machine):
    daemon = start(env=machine([(NVIDIA, "nvidia")] * 3, NVIDIA_FILES, "nothing"))
    assert only_unused(daemon)[0] == "2 of the 3 NVIDIA GPUs"


@pytest.mark.parametrize(
    "card, files, words",
    [
        ((NVIDIA, None), [], "no kernel driver"),
        ((NVIDIA, "nouveau"), [], "nouveau"),
        ((NVIDIA, "nvidia"), ["nvidia-uvm"], "/dev/nvidiactl is missing"),
        ((NVIDIA, "nvidia"), ["nvidiactl", "nvidia3"], "/dev/nvidia-uvm is missing"),
        ((NVIDIA, "nvidia"), NVIDIA_FILES, "nvidia-opencl-icd"),
        ((AMD, "amdgpu"), [], "/dev/dri/renderD* is missing"),
        ((AMD, "amdgpu"), ["dri/renderD128"], "no registered OpenCL driver"),
    ],
)
def test_a_gpu_that_no_driver_offers(start, machine, card, files, words):
    name, reason = only_unused(start(env=machine([card], files)))
    assert name.endswith(" GPU at 0000:00:00.0") and words in reason


def test_the_unit_makes_each_of_nvidias_device_files(tmp_path):
    unit = (ROOT / "server/packaging/clerkd.service").read_text().replace("\\\n", " ")
    script = re.search(r"^ExecStartPre=\S+ -c '(.*)'$", unit, re.M)[1].replace("$$", "$")
    for gpu in ("0000:01:00.0", "0000:02:00.0"):
        (tmp_path / "gpus" / gpu).mkdir(parents=True)
    (tmp_path / "nvidia-modprobe").write_text('#!/bin/sh\necho "$*"\n')
    (tmp_path / "nvidia-modprobe").chmod(0o700)
    calls = subprocess.check_output(
        ["sh", "-c", script.replace("/proc/driver/nvidia", str(tmp_path))],
        env={"PATH": f"{tmp_path}:{os.defpath}"},
        text=True,
    )
    assert calls.splitlines() == ["-c 255", "-c 0", "-c 1", "-u -c 0"]


def test_the_memory_metric_is_what_jobs_may_use(start, release):
    def metric(daemon):
        text = daemon.request("GET", "/metrics").body.decode()
        return int(re.search(r"^clerkd_device_memory_bytes{.*} (\d+)$", text, re.M)[1])

    assert metric(start("--device-memory", "3M")) == 3 << 20
    assert 0 < metric(release) < release.get("/devices")["devices"][0]["memory_bytes"]
