import itertools
import sys

import numpy as np
import pytest
from harness import BINARY, ROOT, SANITIZED_BINARY, Daemon
from hypothesis import HealthCheck, settings

sys.path.append(str(ROOT / "build/duckdb"))  # last, so that an installed one wins

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A shared daemon under ASan and UBSan, with its kernels in their GPU shape."""
    data = tmp_path_factory.mktemp("sanitized") / "data"
    with Daemon(data, "--kernel-shape", "gpu", binary=SANITIZED_BINARY) as daemon:
        yield daemon


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A shared daemon as users run it: on a CPU, its kernels are in their CPU shape."""
    with Daemon(tmp_path_factory.mktemp("release") / "data") as daemon:
        yield daemon


@pytest.fixture(scope="session", params=["release", "server"], ids=["native", "gpu-shape"])
def clerkd(request):
    """Each of the two in turn, for tests of kernels."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def start(tmp_path):
    """Starts daemons of a test's own, and stops them afterwards."""
    daemons = []
    numbers = itertools.count()

    def start_daemon(*flags, binary=BINARY, data=None, **options):
        data = data or tmp_path / f"data{next(numbers)}"
        daemons.append(Daemon(data, *flags, binary=binary, **options))
        return daemons[-1]

    yield start_daemon
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def rng():
    return np.random.default_rng(239)
