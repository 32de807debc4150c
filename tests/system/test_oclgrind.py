"""Each kind's kernels, in both shapes, under Oclgrind's checks for races and overruns."""

import importlib
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import BINARY, ROOT

pytestmark = pytest.mark.skipif(
    not shutil.which("oclgrind"), reason="oclgrind is not installed; Debian 13 has no package of it"
)

LOCK = ROOT / "build/one_call_at_a_time.so"
# Oclgrind puts its own library first, so the lock is added after it has started.
PRELOAD_LOCK = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', LOCK]
MODULES = [
    path.stem
    for path in sorted(ROOT.glob("tests/kinds/test_*.py"))
    if "OCLGRIND_JOBS" in path.read_text()
]


def assert_same_results(checked, native):
    assert checked.keys() == native.keys()
    for name, value in native.items():
        if np.asarray(value).dtype.kind == "f":  # the two may add in different orders
            np.testing.assert_allclose(checked[name], value, rtol=1e-9, atol=1e-9)
        else:
            np.testing.assert_equal(checked[name], value)


def opencl_calls(binary):
    symbols = subprocess.check_output(["nm", "--dynamic", binary], text=True)
    return set(re.findall(r"\bcl[A-Z]\w+", symbols))


def test_every_call_takes_the_lock():
    assert "clBuildProgram" in opencl_calls(BINARY)
    assert opencl_calls(BINARY) <= opencl_calls(LOCK)


@pytest.mark.parametrize("shape", ["auto", "gpu"])
@pytest.mark.parametrize("module", MODULES)
def test_kernels_run_clean(start, tmp_path, release, module, shape):
    log = tmp_path / "oclgrind.log"
    # Oclgrind cannot run an inlined function that returns a struct.
    wrapper = ["oclgrind", "--data-races", "--build-options", "-fno-inline", "--log", log]
    # A small cap keeps buffers from being rounded up, which would hide overruns.
    flags = ["--kernel-shape", shape, "--device-memory", "2M", "--hang-timeout", "10m"]
    daemon = start(*flags, wrapper=[*wrapper, *PRELOAD_LOCK])
    assert "Oclgrind" in daemon.get("/devices")["devices"][0]["name"]
    jobs = importlib.import_module(module).OCLGRIND_JOBS
    for checked, native in zip(daemon.jobs(jobs), release.jobs(jobs)):
        assert checked["attempts"] == 1, daemon.log
        assert_same_results(daemon.result(checked), release.result(native))
    assert log.read_text() == ""
